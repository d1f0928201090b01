/* A process's results, as text or JSON. */
#pragma once

#include "store.h"

#include <stdio.h>

struct results {
    const struct plan *plan;
    const struct store *store; /* its board may be NULL */
    uint64_t mistakes;         /* wrong uses of regions */
    const char *first_mistake;
};

void results_print_text(const struct results *results, FILE *stream);
void results_print_json(const struct results *results, FILE *stream);
