/* Sampled accesses, each with the accesses and the stall time that it stands for, and their sums.
 */
#pragma once

#include "analysis/diagnosis.h"

struct data_sample {
    const struct sampled_access *access;
    const struct event_accesses *batch;
    double count; /* of accesses in the run */
    double stall; /* as a share of the run; NAN without a verdict */
};

/** A struct data_sample for each access of a function, or of the run if that is NULL, with those of
 * one item together. `diagnosis` may be NULL. */
GArray *data_samples_list(const struct profile *profile, const struct diagnosis *diagnosis,
                          const struct profile_function *function);

/** An item is an object or, in a mapping that may hold many things, what is of one type. */
uint64_t data_item_key(const struct profile *profile, const struct sampled_access *access);

/** Counts of accesses, but for the members that say otherwise. Zeroed, it is empty. */
struct data_sums {
    unsigned samples, measured; /* samples, and those that hardware took */
    double count, writes, tlb_unknown, tlb_misses;
    double huge;  /* with ACCESS_HUGE_PAGE */
    double stall; /* share of the run */
    double levels[LEVEL_COUNT];
    double timed, latency_ps, latency_cycles; /* loads, and the sum of their latencies */
    double fetches, line_bytes;               /* of lines, and the sum of the bytes used */
    double local, remote;
};

void data_sums_add(struct data_sums *sums, const struct data_sample *sample);

/** The figures that views give of some accesses. Each is NAN if nothing tells it. */
struct data_figures {
    unsigned samples;
    double count;
    double accesses, dtlb_misses;                               /* shares of those of the whole */
    double stall;                                               /* share of the run */
    double dtlb_miss_rate, writes, remote, levels[LEVEL_COUNT]; /* shares of its own accesses */
    double latency_ns, latency_cycles;                          /* means */
    double line_bytes;                                          /* used, of each line fetched */
};

struct data_figures data_figures_of(const struct profile *profile, const struct data_sums *part,
                                    const struct data_sums *whole);

static inline bool access_is_timed_load(const struct sampled_access *access)
{
    return (access->latency_ps || access->latency_cycles) && access->flags & ACCESS_READS;
}

/** The names that JSON uses. */
const char *region_name(enum data_region region);
const char *level_name(enum data_level level);

/** Whether there are accesses from the hardware, or else from bursts. */
bool data_samples_has(const struct profile *profile, bool measured);
