/* Checks events and copies them into a profile, whose strings and bytes it then owns. */
#pragma once

#include "profile/profile.h"

struct intake *intake_create(void);
void intake_destroy(struct intake *intake);

/** Sends on each sample that is counted in `sampled_ns`, if `tap` has a function. */
void intake_tap(struct intake *intake, struct event_sink tap);

/** An event sink's function; the context is a profile. */
void intake_take(void *context, const struct event *event);

/** Whether there was a first and a last event, and none had to be dropped. */
bool intake_is_whole(const struct intake *intake);

/* For the files that take in one family of events. Copies live as long as the profile. */

const char *intake_keep_string(struct profile *profile, const char *text);
void *intake_keep_block(struct profile *profile, const void *block, size_t size);

/** Whether the profile's filter takes in what a thread did at that time. */
bool intake_passes(struct profile *profile, uint32_t pid, uint32_t tid, uint64_t time);
