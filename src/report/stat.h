/* The views of `stallmap stat`. */
#pragma once

#include "analysis/breakdown.h"
#include "report/json_values.h"
#include "report/page.h"

/** Shows every class down to `level` or, if that is 0, those that are relevant. */
void stat_print(struct page *page, const struct breakdown *breakdown, unsigned level);

/** Only the relevant classes and the ratios, of each kind of core. */
void stat_print_trees(struct page *page, const struct breakdown *breakdown);

/** The members "cpu" and "cores". */
void stat_put_cores(json_object *document, const struct breakdown *breakdown);

/** The caller frees it. */
char *stat_json(const struct breakdown *breakdown);

/** "counted", "not counted" or "not supported". */
const char *stat_state_name(enum pmu_state state);
