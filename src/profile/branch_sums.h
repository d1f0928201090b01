/* The hardware's branch records, summed by edge and by the code that ran between two of them. */
#pragma once

#include "base/table.h"
#include "recording/events.h"

#include <glib.h>

struct profile;

/** From one location to another: a taken branch, or straight code up to the next such branch. */
struct branch_sum {
    uint32_t from, to;
    uint64_t count;
    uint64_t judged, mispredicted; /* of an edge: the records that say either way, and the misses */
    uint64_t timed, cycles;        /* of a block: the records with a cycle count, and their sum */
};

struct branch_sums {
    GArray *edges, *blocks;               /* struct branch_sum */
    struct table edge_index, block_index; /* by both locations: 1 + the index */
    GHashTable *paths;                    /* see profile/branch_paths.h */
    bool recorded;                        /* there were records, even if the filter took none */
    bool partial;                         /* some were of certain kinds of branch only */
};

void branch_sums_init(struct branch_sums *sums);
void branch_sums_deinit(struct branch_sums *sums);

/** For intake.c. False, with nothing changed, if the event makes no sense. */
bool branch_sums_take(struct profile *profile, const struct event_branches *event, bool chosen);
