/* The recordings of a merge, and the imbalance between the ranks of a job. */
#pragma once

#include "report/json_values.h"
#include "report/report.h"

/** For the summary: what was merged, and whether the ranks' work is even. True if it is not. */
bool ranks_print_lead(struct page *page, const struct report *report);

/** Work by rank and its spread by function; or with `function`, the work in that by rank. */
report_view report_by_rank;

/** The members "ranks" and "imbalance". */
void ranks_put_json(json_object *document, const struct report *report);
