/* Finds the frames of a sample, and builds the tree of stacks. */
#pragma once

#include "base/table.h"
#include "binary/unwind.h"
#include "collect/perf_record.h"

/** Set the first two members, and zero the rest. */
struct stacks {
    struct event_sink sink;
    size_t most_remembered; /* nodes; past it, the tree is forgotten and defined afresh */
    struct table ids;       /* by caller and location */
    uint32_t count;
};

/** The node for a location below `caller`, which may be 0. Emits it if it is new. */
uint32_t stacks_push(struct stacks *stacks, uint32_t caller, uint32_t location);

void stacks_deinit(struct stacks *stacks);

enum sample_kind stacks_kind_of(const struct address_space *space,
                                const struct perf_sample *sample);

/** By unwinding if the sample has registers, else from its call chain. */
void stacks_trace_user(const struct address_space *space, const struct perf_sample *sample,
                       struct backtrace *trace);
