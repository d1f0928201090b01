/* A time on each of the what-if machines. The window model is all sums and maxima, so it runs them
 * side by side in vector registers for little more than the cost of one. */
#pragma once

#include "base/stats.h"

#include <stdint.h>

struct lanes {
    int32_t at[WHAT_IFS];
};

#define LANES(expression)                                                                          \
    struct lanes result;                                                                           \
    for (int i = 0; i < WHAT_IFS; i++)                                                             \
        result.at[i] = (expression);                                                               \
    return result

static inline struct lanes lanes_max(struct lanes a, struct lanes b)
{
    LANES(a.at[i] > b.at[i] ? a.at[i] : b.at[i]);
}

static inline struct lanes lanes_plus(struct lanes a, int32_t time)
{
    LANES(a.at[i] + time);
}

/** `a` in the lanes of `mask`, and 0 in the rest. */
static inline struct lanes lanes_only(struct lanes a, struct lanes mask)
{
    LANES(a.at[i] & mask.at[i]);
}

/** `a`, later by `time` in the lanes of `mask`. */
static inline struct lanes lanes_delay(struct lanes a, int32_t time, struct lanes mask)
{
    LANES(a.at[i] + (time & mask.at[i]));
}

/** The mask of the lanes that have a bit in `set`. */
static inline struct lanes lanes_mask(unsigned set)
{
    LANES(-(int32_t)(set >> i & 1));
}
