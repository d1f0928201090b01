/* Turns the records of a perf.data, taken in time order, into events. */
#pragma once

#include "import/perf_binaries.h"
#include "import/perf_order.h"

struct perf_samples;

/** The samples of `leading` are the run's own. Those of other events are their meters'. Takes
 * `kallsyms`, the host's list if it has been read ahead. */
struct perf_samples *perf_samples_create(const struct perf_header *header,
                                         const struct perf_places *places, char *kallsyms,
                                         const struct perf_event *leading,
                                         const struct event_sink *sink);

/** The context is a struct perf_samples. */
perf_order_taker perf_samples_take;

/** Emits the notices. False if some record was malformed. */
bool perf_samples_finish(struct perf_samples *samples);

void perf_samples_destroy(struct perf_samples *samples);
DEFINE_AUTO(perf_samples)

/** Whether an event's periods are nanoseconds. */
bool perf_samples_are_time(const struct perf_event_attr *attr);
