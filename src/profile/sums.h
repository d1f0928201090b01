/* Sums of weights, and of arrays' equal elements. */
#pragma once

#include "base/order.h"
#include "profile/profile.h"

/** Saturates, so that absurd weights cannot make a part larger than its whole. */
static inline void sum_add(uint64_t *sum, uint64_t amount)
{
    if (__builtin_add_overflow(*sum, amount, sum))
        *sum = UINT64_MAX;
}

void sum_add_all(uint64_t *sums, const uint64_t *amounts, size_t count);
void sum_add_sampled(struct sampled *sum, const struct sampled *amount);

/** Sorts an array, and leaves one element, the sum, of each run of equal ones. */
void sum_equal(GArray *array, GCompareFunc compare, void (*add)(void *sum, const void *amount));

/** sum_equal for an array of struct profile_insn, and for one of struct edge. */
void sum_insns(GArray *insns);
void sum_edges(GArray *edges);

/** The same for struct event_path, which it leaves commonest first. */
void sum_paths(GArray *paths);

/** Standard errors on each side of a 95% interval. */
#define Z_95 1.96
