/* A first pass over the recordings of a merge: whether they can be added up, and with what weights.
 */
#pragma once

#include "base/scope.h"
#include "recording/events.h"

/** One recording. Its strings live as long as the plan. */
struct plan_part {
    struct event_run run; /* its `command` is NULL if it has no such event */
    struct event_origin origin;
    struct event_machine machine;
    bool complete, has_heap;
    const char *regions; /* that it is limited to, or NULL */
    uint64_t last_time;
    uint64_t meters;        /* a hash of their names */
    double user_ns;         /* sampled */
    double bursts, weights; /* how many it has, and the sum of their weights */
    double counts, accesses, touched_lines;
    /* A long run has fewer bursts a second than a short one. These bring each recording's sums
     * over bursts, and its bursts' weights, into proportion with its CPU time. */
    double sum_scale, weight_scale;
};

struct plan {
    GArray *parts; /* struct plan_part, by job and rank */
    struct event_run run;
    struct event_machine machine; /* the commonest core, with the mean of all machines' figures */
    uint64_t wall_ns;             /* of the longest */
    /* The share of each that is kept, at random, so that memory stays bounded: */
    double rates_kept, accesses_kept;
    bool footprints_kept;
    GStringChunk *strings;
};

/** Fails if a file cannot be read, or measures something else than the others. `tick` sees every
 * event, for showing progress. */
struct error *plan_create(const GPtrArray *paths, const char *symfs, const struct event_sink *tick,
                          struct plan **out);
void plan_destroy(struct plan *plan);
DEFINE_AUTO(plan)

static inline struct plan_part *plan_part(const struct plan *plan, unsigned index)
{
    return &g_array_index(plan->parts, struct plan_part, index);
}

/** Emits what a reader must know of the merge. */
void plan_emit_notices(const struct plan *plan, const struct event_sink *sink);
