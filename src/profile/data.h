/* What a recording says of data: its objects and types, and the sampled accesses, lines and faults
 * that its filter takes in. Every id in them is valid or 0. */
#pragma once

#include "recording/events.h"

#include <glib.h>

struct profile;

struct profile_data {
    GArray *objects;    /* struct event_object, at id - 1 */
    GArray *types;      /* struct event_data_type, at id - 1 */
    GArray *batches;    /* struct event_accesses */
    GArray *footprints; /* struct event_footprint */
    GArray *faults;     /* struct event_fault */
};

void profile_data_init(struct profile_data *data);
void profile_data_deinit(struct profile_data *data);

/** For intake.c. False, with nothing changed, if the event makes no sense. */
bool profile_data_take(struct profile *profile, const struct event *event);

/** NULL for 0. */
static inline const struct event_object *profile_object(const struct profile_data *data,
                                                        uint32_t id)
{
    return id ? &g_array_index(data->objects, struct event_object, id - 1) : NULL;
}

static inline const struct event_data_type *profile_type(const struct profile_data *data,
                                                         uint32_t id)
{
    return id ? &g_array_index(data->types, struct event_data_type, id - 1) : NULL;
}
