/* The regions that a program marked with libstallmap. */
#pragma once

#include "report/json_values.h"
#include "report/report.h"

/** Sampled time by region, and what the library counted in each. */
report_view report_by_region;

/** For the summary: the first few, or nothing if there are none. */
report_view regions_print_lead;

void regions_put_json(json_object *document, const struct profile *profile);
