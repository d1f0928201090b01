/* Which function of one recording is which of another. */
#pragma once

#include "analysis/diff.h"

/** Fills `diff->functions` and `diff->unnamed`. Each of `rows` gets a new array that holds the
 * struct diff_function of each of a side's functions, at id - 1. */
void diff_names_pair(struct diff *diff, GPtrArray *rows[SIDES]);
