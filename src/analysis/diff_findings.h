/* Pairs the findings of two recordings, by function and cause. */
#pragma once

#include "analysis/diff_noise.h"

/** Fills `diff->findings`, once all else has its verdict. `homes` hold the row that has most of the
 * time of each function, at id - 1. */
void diff_findings_pair(struct diff *diff, const struct noise *noise,
                        GPtrArray *const homes[SIDES]);
