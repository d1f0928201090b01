/* The events that were sampled besides the one that a profile weighs, by function. */
#pragma once

#include "profile/profile.h"

struct function_share {
    const struct profile_function *function;
    double share;
};

/** The meters of one name, on every kind of core. */
struct sampled_event {
    const char *name;
    const char *locates; /* a class, or NULL */
    bool asked, precise;
    uint64_t samples;
    double count;      /* of the events that the samples stand for */
    GArray *functions; /* struct function_share, largest first */
};

/** Of struct sampled_event, in the order in which they were defined. */
GArray *sampled_events_list(const struct profile *profile);
