/* What `record --heap` saw, summed by the function that called the allocator. */
#pragma once

#include "profile/profile.h"

struct heap_site {
    const struct profile_function *function; /* NULL if unknown */
    struct event_heap_stack sum;             /* its `stack` is the one with the most bytes */
    const struct event_heap_stack *stacks;   /* most bytes first */
    size_t stack_count;
};

struct profile_heap {
    struct event_heap last;
    struct event_heap_stack sum;
    GArray *steps;  /* struct event_heap, in order, whose holders are valid and largest first */
    GArray *sites;  /* struct heap_site, most bytes first */
    GArray *stacks; /* private */
    GHashTable *indexes; /* private: into `stacks` plus one, by stack id */
};

/** Each is false if its event makes no sense. */
bool heap_take_step(struct profile *profile, const struct event_heap *event);
bool heap_take_stack(struct profile *profile, const struct event_heap_stack *event);

/** Adds every figure but the stack. */
void heap_add(struct event_heap_stack *sum, const struct event_heap_stack *amount);

void heap_finish(struct profile *profile);
void heap_destroy(struct profile_heap *heap);

/** The innermost location of a stack, and its caller's stack. NULL for a stack of 0. */
const struct profile_location *heap_frame(const struct profile *profile, uint32_t stack,
                                          uint32_t *caller);

/** Half the width of a 95% interval for the bytes, as a share of them. */
double heap_margin(const struct event_heap_stack *sum);

/** Fills `highs` with the most live bytes in each of `count` equal parts of the run. */
void heap_highs(const struct profile *profile, uint64_t *highs, size_t count);

/** Whether it is the library that --heap preloads. */
bool heap_is_shim(const struct profile_module *module);

/** The sampled time that was spent in the shim's own code. */
uint64_t heap_shim_ns(const struct profile *profile);
