/* Lets one thread read a perf.data's records while another takes them. */
#pragma once

#include "import/perf_order.h"

/** Gives each record to `take`, with `taker`. */
typedef void perf_source(void *source, perf_order_taker *take, void *taker);

/** Does what `read(source, take, taker)` does. `take` runs on the calling thread, and `read` on
 * another, at most a few megabytes ahead. */
void perf_relay(perf_source *read, void *source, perf_order_taker *take, void *taker);
