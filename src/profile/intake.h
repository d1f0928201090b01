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
