/* The recordings that a profile was merged from, and the time of each.
 *
 * An MPI rank waits by spinning, so all ranks use about the same CPU time however uneven their
 * work. Time is therefore divided by its stack: what lies under a call of MPI is not work. */
#pragma once

#include "profile/profile.h"

struct profile_part {
    struct event_origin origin;
    uint32_t pid; /* of its first process, as the profile has it; or 0 */
    uint64_t samples, sampled_ns;
    uint64_t mpi_ns;
    uint64_t work_ns; /* neither in MPI, nor waiting in an OpenMP runtime */
};

/** The work of one part in one function, with the kernel and the C library on its behalf. */
struct part_work {
    uint32_t function, part; /* an id, and an index */
    uint64_t ns;
};

struct profile_parts {
    GArray *all;  /* struct profile_part, by job and rank; one with no times, unless merged */
    GArray *work; /* struct part_work, by function and part; none of 0 */
    /* Private: */
    GArray *owners;       /* for mpi_owner_of */
    struct table pending; /* by location: work of the last part */
    GStringChunk *strings;
};

/** How many recordings were merged; 1 for a plain one. */
static inline unsigned parts_count(const struct profile *profile)
{
    return profile->parts ? profile->parts->all->len : 1;
}

static inline const struct profile_part *parts_at(const struct profile *profile, unsigned index)
{
    return &g_array_index(profile->parts->all, struct profile_part, index);
}

/** Whether the parts are different ranks of one job. */
bool parts_are_one_job(const struct profile *profile);

/* For intake.c and profile.c. A sample stands for time, and has passed the filter. */
bool parts_take_origin(struct profile *profile, const struct event_origin *origin);
void parts_take_sample(struct profile *profile, const struct event_sample *sample);
void parts_finish(struct profile *profile);
void parts_destroy(struct profile_parts *parts);
