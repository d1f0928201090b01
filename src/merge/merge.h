/* Reads any number of recordings as one. docs/ranks.md says how each figure is joined. */
#pragma once

#include "base/error.h"
#include "recording/events.h"

/** As any_file_read, which is all that it does with one path. With more, `sink` gets the events of
 * one run in which all of them start together. They come a recording at a time, each after its
 * origin, so times go back there. `tick`, unless NULL, sees the events of a first pass. */
struct error *merge_read(const GPtrArray *paths, const char *symfs, const struct event_sink *sink,
                         const struct event_sink *tick, bool *damaged);
