/* How control flows, by the hardware's branch records. Counts are of records, and not of the whole
 * run. A figure that is unavailable is NAN. */
#pragma once

#include "analysis/flow.h"

struct recorded_edge {
    const struct profile_location *from, *to;
    uint64_t count;
    double mispredicted, mispredict_rate; /* of the times that it went this way */
    double share; /* of the times that a block reached the branch: how often it went this way */
    bool decoded; /* the branch's code is at hand, and it has a `kind` */
    enum branch_kind kind;
};

/** The code from a branch's target to the next taken branch. */
struct recorded_block {
    const struct profile_location *first, *last;
    uint64_t count;
    double cycles; /* an execution */
    double time;   /* its share of all blocks' cycles */
    double bytes, instructions;
};

struct recorded_loop {
    const struct profile_location *head;
    uint64_t count; /* records of branches back to it */
    double trips;   /* turns each time it is entered; NAN if no record shows it start */
};

/** From a function's entry or a jump back, to a return or the next jump back. */
struct recorded_path {
    GPtrArray *blocks; /* struct profile_location: where each starts */
    uint64_t count;
    double share;  /* of the recorded paths of its function */
    double cycles; /* an execution, without what it calls */
};

static inline const struct profile_location *recorded_path_start(const struct recorded_path *path)
{
    return path->blocks->pdata[0];
}

struct recorded_flow {
    GArray *edges;  /* struct recorded_edge, commonest first */
    GArray *blocks; /* struct recorded_block, by time, then count */
    GArray *loops;  /* struct recorded_loop, commonest first */
    GArray *paths;  /* struct recorded_path, likewise */
};

/** Of the branches in one function, or with NULL of all. */
struct recorded_flow *recorded_flow_create(const struct profile *profile,
                                           const struct profile_function *function);
void recorded_flow_destroy(struct recorded_flow *flow);
DEFINE_AUTO(recorded_flow)
