/* Two exact runs are compared in instructions, which a busy machine does not move. */
#pragma once

#include "analysis/diff.h"

/** Fills the functions, and sets the totals. The stacks get one level, as counts have no
 * callers. `rows` are from diff_names_pair. */
void diff_counts_compare(struct diff *diff, GPtrArray *const rows[SIDES]);

/** Whether so much of a side ran natively that its counts support no verdict. */
bool diff_counts_are_partial(const struct diff *diff, enum diff_side side);
