#pragma once

#include "recording/events.h"

/** Emits this host's name, the date, and this process's place in a parallel job. */
void origin_emit(const struct event_sink *sink);
