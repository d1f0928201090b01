/* The samples that a profile took in, kept apart by thread and perhaps by time. */
#pragma once

#include "profile/profile.h"

/** One sample, or all that share a thread and a stack. */
struct export_sample {
    uint32_t pid, tid;
    uint32_t stack; /* the profile's, or 0 */
    bool in_kernel; /* its time is not that of a user function at the stack's end */
    uint64_t time;  /* of the first */
    uint64_t count, weight;
};

/** Unless `timed`, its size goes by the number of stacks, and not of samples. */
struct samples *samples_create(bool timed);
void samples_destroy(struct samples *samples);
DEFINE_AUTO(samples)

/** For intake_tap. */
struct event_sink samples_sink(struct samples *samples);

/** struct export_sample, in the order that they came in. A format may sort them. */
GArray *samples_list(const struct samples *samples);
