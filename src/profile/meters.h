/* What each meter saw, summed by location. */
#pragma once

#include "base/table.h"
#include "recording/events.h"

#include <glib.h>

struct profile;

enum {
    METERS_MOST_NAMES = 64
};

struct meter_tally {
    uint32_t location;          /* the innermost, or 0 */
    enum reading_course course; /* in a group */
    uint64_t samples, weight;
};

struct profile_meter {
    struct event_meter event;
    char **names; /* of a group's counters */
    unsigned name_count;
    bool weighed; /* its samples take the place of those of time */
    uint64_t samples, weight;
    GArray *tallies; /* struct meter_tally */
    GArray *values;  /* uint64_t: `name_count` for each tally */
    struct table index;
};

/** Of struct profile_meter, at id - 1. */
GPtrArray *meters_create(void);

/* For intake.c. Each returns false, with nothing changed, if its event makes no sense. */
bool meters_define(struct profile *profile, const struct event_meter *event, GStringChunk *strings);
bool meters_take_reading(struct profile *profile, const struct event_reading *event, bool chosen);

/** Tallies a sample with a valid stack and meter, and gives it the kind that it has for the views:
 * SAMPLE_OTHER, unless it is of what they weigh. */
void meters_take_sample(struct profile *profile, struct event_sample *sample, bool chosen);

/** Whether the views weigh some meter, or are to, and not the run's own event. */
bool meters_replace_time(const struct profile *profile);

/** Whether a meter's samples can be weighed. */
static inline bool meter_is_sampled(const struct profile_meter *meter)
{
    enum meter_role role = meter->event.role;
    return role == METER_ASKED || role == METER_INSTRUCTIONS || role == METER_LOCATOR;
}
