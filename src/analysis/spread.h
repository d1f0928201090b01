/* Where repeated measurements lie, and how much they vary. */
#pragma once

#include "base/trials.h"

/** All NAN if there are no values, or any is NAN. */
struct spread {
    double least, median, most, mean;
    double deviation; /* the standard one; NAN for a single value */
    double noise;     /* the mean distance from the median, as a share of it; likewise */
};

void spread_sort(double *values, unsigned count);

/** Sorts the values. */
struct spread spread_of(double *values, unsigned count);

struct spread spread_of_arm(const struct trials *trials, unsigned arm, enum measure measure);
