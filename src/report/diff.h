/* The views of `stallmap diff`. */
#pragma once

#include "analysis/diff.h"
#include "report/figure.h"
#include "report/page.h"

struct diff_report {
    const struct diff *diff;
    const char *paths[SIDES];
    unsigned limit; /* the most rows in a list; 0 for the default */
};

void diff_print(struct page *page, const struct diff_report *report);

/** The caller frees it. */
char *diff_json(const struct diff_report *report);

/** Sentences that the reader must know to trust it. The array owns them. */
GPtrArray *diff_notices(const struct diff_report *report);

/** "gone", "new" or "kept"; "unknown" when a side could not judge the function. */
const char *diff_finding_status(const struct diff_finding *pair);
