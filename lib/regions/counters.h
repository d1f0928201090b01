/* One thread's counters, for the events of a plan. They run from opening to closing. */
#pragma once

#include "plan.h"

enum {
    // So many fit any core's counters, even beside the NMI watchdog. The kernel accepts a larger
    // group there, and then never runs it.
    GROUP_SIZE = MAX_TERMS
};

struct group {
    unsigned kind; /* of core */
    enum source source;
    unsigned count;
    struct member {
        int fd;
        struct perf_event_mmap_page *page; /* if it may be read in user mode */
        uint32_t event, weight;
        bool opens_event; /* it is the event's first member in this group */
    } members[GROUP_SIZE];
};

struct counters {
    const struct plan *plan;
    bool needs_usage;
    unsigned group_count;
    struct group groups[BOARD_EVENTS * MAX_CORE_KINDS];
};

/** The running totals at one moment. */
struct snapshot {
    uint32_t valid; /* a bit for each event */
    struct board_count events[BOARD_EVENTS];
};

/** Gives each event that cannot be opened its obstacle. */
void counters_init(struct counters *counters, struct plan *plan);
void counters_deinit(struct counters *counters);

/** For the child of a fork, which has the descriptors but not the pages. */
void counters_disown(struct counters *counters);

/** Starts a snapshot afresh. */
static inline void snapshot_clear(struct snapshot *snapshot, const struct plan *plan)
{
    snapshot->valid = 0;
    for (unsigned i = 0; i < plan->count; i++)
        snapshot->events[i] = (struct board_count){0};
}

/* A snapshot is taken in two halves, so that the cores' counters need not count the other. */
void counters_read_kernel(const struct counters *counters, struct snapshot *snapshot);
void counters_read_cores(const struct counters *counters, struct snapshot *snapshot);

/** Adds one call. An event that either snapshot lacks has missed all its time. */
void snapshot_add_call(const struct plan *plan, const struct snapshot *begin,
                       const struct snapshot *end, uint64_t wall_ns, struct board_totals *totals);
