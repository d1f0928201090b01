/* Lays two recordings' stacks over each other. A call that only one side inlines is taken as
 * inlined on both. */
#pragma once

#include "analysis/diff.h"

/** The part of a function's own time that counts in one row. */
struct diff_part {
    const struct profile_function *function;
    struct diff_function *row;
    double weight; /* as the profile weighs */
};

/** Fills `diff->stacks`, and each row's `absorbed`. `rows` are from diff_names_pair, and `scales`
 * turn weights into the diff's unit. Each of `parts` gets a new array of struct diff_part. */
void diff_stacks_merge(struct diff *diff, GPtrArray *const rows[SIDES], const double scales[SIDES],
                       GArray *parts[SIDES]);
