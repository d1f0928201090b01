/* Records the regions that a program marks with libstallmap. A thread's marks last only some tens
 * of milliseconds, so the draining thread gives each sample its region at once, and the writing
 * thread makes events of them. */
#pragma once

#include "base/scope.h"
#include "collect/perf_record.h"
#include "host/host.h"

/** Borrows `limit`, the list of regions outside which nothing is to be recorded; or NULL. */
struct region_recorder *region_recorder_create(const struct host *host, const char *limit,
                                               uint64_t start_time);

/** For the draining thread: sets the `region` of fresh records. Those outside the limit are marked,
 * and lose their stacks. */
void region_recorder_label(struct region_recorder *recorder, GPtrArray *records);

/** For the draining thread, after its last record. */
void region_recorder_stop(struct region_recorder *recorder);

/** For the writing thread: emits what must come before a record's own events. */
void region_recorder_introduce(struct region_recorder *recorder, const struct perf_record *record,
                               const struct event_sink *sink);

/** For the writing thread, after region_recorder_stop: emits the totals, and any notices. */
void region_recorder_finish(struct region_recorder *recorder, const struct event_sink *sink);

void region_recorder_destroy(struct region_recorder *recorder);
DEFINE_AUTO(region_recorder)
