/* The views of noise: a machine's, and a command's under each control. */
#pragma once

#include "analysis/steadiness.h"
#include "host/noise_sources.h"
#include "report/json_values.h"
#include "report/page.h"

struct machine_noise {
    const struct noise_sources *sources;
    struct spread work; /* of the times of some fixed work; NAN if it was not timed */
};

void noise_print_machine(struct page *page, const struct machine_noise *noise);
void noise_put_machine(json_object *object, const struct machine_noise *noise);

void noise_print_command(struct page *page, const struct steadiness *steadiness);

/** The caller frees it. */
char *noise_command_json(const struct steadiness *steadiness);

/* Parts that a comparison's views share. */

/** "pinned, no ASLR", or "none". The caller frees it. */
char *noise_controls(unsigned controls);

void noise_print_notes(struct page *page, const GPtrArray *notes);
void noise_put_controls(json_object *object, unsigned controls);
void noise_put_spread(json_object *object, struct spread spread);
