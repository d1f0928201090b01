/* Gives the things of many recordings one set of ids. Code joins by its build id and address, and
 * data by its name or allocation site. Processes and threads never join. */
#pragma once

#include "base/scope.h"
#include "recording/events.h"

enum ids_kind {
    IDS_MODULE,
    IDS_FUNCTION,
    IDS_LOCATION,
    IDS_STACK,
    IDS_OBJECT,
    IDS_TYPE,
    IDS_METER,
    IDS_REGION,
    IDS_KIND_COUNT
};

enum {
    IDS_FIRST_SPARE_TASK = 5000000 /* above any that Linux gives */
};

/** `sink` gets each merged definition once. */
struct ids *ids_create(const struct event_sink *sink);
void ids_destroy(struct ids *ids);
DEFINE_AUTO(ids)

/** Forgets the ids of the last recording. */
void ids_next_recording(struct ids *ids);

/** Takes an event that defines an id, or a late name. False if it makes no sense. */
bool ids_define(struct ids *ids, const struct event *event);

/** Replaces an id of the present recording. 0 stays, and an undefined one stays undefined. */
void ids_map(const struct ids *ids, enum ids_kind kind, uint32_t *id);

/** Replaces a pid and a tid where an earlier recording had them. */
void ids_map_task(struct ids *ids, uint32_t *pid, uint32_t *tid);
