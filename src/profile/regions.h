/* The regions that a program marked with libstallmap. */
#pragma once

#include "profile/profile.h"

struct profile_region {
    const struct profile_region *parent; /* or NULL */
    char *name, *path;
    bool chosen;                /* by the filter, as it or a region around it is named */
    uint64_t self_ns, total_ns; /* sampled: without and with the regions inside it */
    const struct profile_function *hottest; /* in its self time; or NULL */
    uint64_t hottest_ns;
    struct region_tally tally; /* empty if unknown, as under a filter of threads or times */
};

/** The chosen ones, or all if none is. Each is followed by those inside it, and otherwise the
 * hottest come first. Lives as long as the profile. */
const GPtrArray *profile_regions(const struct profile *profile);

/** The sampled time that was in no region. */
uint64_t profile_regions_outside_ns(const struct profile *profile);

/* For the files of this folder: */

struct region_sums *region_sums_create(void);
void region_sums_destroy(struct region_sums *sums);

/** Takes any event of recording/region_events.h. False if it makes no sense. */
bool region_sums_take(struct profile *profile, const struct event *event, GStringChunk *strings);

/** Whether the filter's regions take in a thread at a time. */
bool region_sums_pass(const struct profile *profile, uint32_t tid, uint64_t time);

/** Waiting for a CPU is summed over long stretches, so it is in no one region. */
bool region_sums_pass_wait(const struct profile *profile, const struct event_wait *wait);

/** For a sample of time that has passed the filter. */
void region_sums_count(struct profile *profile, const struct event_sample *sample);

void region_sums_finish(struct profile *profile);
