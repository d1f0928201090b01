#pragma once

#include "host/host.h"
#include "recording/events.h"

/** Emits this host's name and CPU, the date, and this process's place in a parallel job. */
void origin_emit(const struct host *host, const struct event_sink *sink);
