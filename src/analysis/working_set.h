/* The bytes of distinct cache lines that a run touched, estimated from the slices that bursts saw.
 * docs/memory.md gives the method. */
#pragma once

#include "profile/profile.h"

/** What an estimate rests on. */
enum working_method {
    WORKING_RECAPTURE, /* how often bursts met the same lines again */
    WORKING_EXTENT,    /* the range that they fell in, and how densely */
    WORKING_FLOW,      /* the rate at which they met lines, and the time */
    WORKING_FAULTS,    /* the pages that were touched for the first time */
    WORKING_METHOD_COUNT
};

struct working_window {
    double from, to; /* seconds since the run began */
    double bytes;
};

struct working_set {
    double bytes, seen_bytes;   /* NAN without bursts */
    enum working_method method; /* behind most of `bytes` */
    unsigned bursts;            /* that met the function, if there is one */
    GArray *windows;            /* struct working_window, in order */
};

/** Of one function, or of the run if that is NULL. */
void working_set_init(struct working_set *set, const struct profile *profile,
                      const struct profile_function *function);
void working_set_deinit(struct working_set *set);

/** The name that JSON uses. */
const char *working_method_name(enum working_method method);
