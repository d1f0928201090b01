/* Three-way comparisons of numbers of any type, for sorting and searching. Chain them with ?:. */
#pragma once

/** Negative if `a` is the smaller, positive if `b` is, and otherwise 0. Evaluates each once. */
#define rising(a, b)                                                                               \
    ({                                                                                             \
        __auto_type rising_a = (a);                                                                \
        __auto_type rising_b = (b);                                                                \
        (rising_a > rising_b) - (rising_a < rising_b);                                             \
    })

#define falling(a, b) rising(b, a)
