/* What each thread did when. Its size does not grow with the run's length: slots widen, and the
 * smallest cells lose their function. No time is ever dropped. A reader that has no use for it
 * may destroy it before the first event, and leave NULL. */
#pragma once

#include "profile/profile.h"

enum {
    TIMELINE_SLOTS = 512,     /* at most */
    TIMELINE_LANES = 512,     /* threads with a lane of their own; the others share one more */
    TIMELINE_CELLS = 1 << 16, /* at most */
};

enum activity {
    ACTIVITY_USER,
    ACTIVITY_KERNEL,
    ACTIVITY_BLOCKED,
    ACTIVITY_READY, /* waiting for a CPU */
};

struct timeline_cell {
    uint32_t lane; /* an index into the profile's threads, or TIMELINE_LANES */
    uint32_t slot; /* counted from the start of the run, or of the filter's part of it */
    enum activity activity;
    uint32_t function; /* whose own time it is; 0 outside user code, or for the rest */
    uint64_t ns;
};

struct timeline {
    uint64_t slot_ns;
    GArray *cells; /* struct timeline_cell, by lane and slot, once the profile is finished */
    struct timeline_sums *sums; /* private */
};

struct timeline *timeline_create(void);
void timeline_destroy(struct timeline *timeline);

/** Each takes a valid event that passed the filter. */
void timeline_add_sample(struct profile *profile, const struct event_sample *sample);
void timeline_add_wait(struct profile *profile, const struct event_wait *wait);

/** For profile_finish, once the threads are in order. */
void timeline_finish(struct profile *profile);
