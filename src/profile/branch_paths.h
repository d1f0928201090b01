/* The ways through functions that the hardware's branch records show whole: from an entry or a
 * jump back, to a return or the next jump back. */
#pragma once

#include "recording/events.h"

#include <glib.h>

struct profile;

/** Straight code, between two locations. */
struct location_run {
    uint32_t first, last;
};

struct branch_path {
    const struct location_run *runs;
    size_t run_count;
    uint64_t count;
    uint64_t repeats;       /* how often it ended with a jump back to its own start */
    uint64_t timed, cycles; /* those with cycle counts, and their sum without what they called */
};

/** A set of struct branch_path. */
GHashTable *branch_paths_create(void);

/** The event's locations are valid, and it leaves no kind of branch out. */
void branch_paths_take(GHashTable *paths, const struct profile *profile,
                       const struct event_branches *event);
