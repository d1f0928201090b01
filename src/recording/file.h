/* The recording file; docs/format.md describes its bytes. */
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "recording/events.h"

/** Sends every event of every whole chunk to `sink`. `*damaged` tells whether anything was cut or
 * failed its checksum. Fails when the file cannot be read, is no recording, or holds more than
 * recording/capacity.h allows. Every string is
 * printable UTF-8, whatever the file holds. */
struct error *recording_read(const char *path, const struct event_sink *sink, bool *damaged);

/** Likewise, but only the first chunks, which say what was recorded and where. */
struct error *recording_read_start(const char *path, const struct event_sink *sink);

/** As recording_read, for an open file from which `start` has been read already. */
struct error *recording_read_rest(int fd, struct reader start, const char *name,
                                  const struct event_sink *sink, bool *damaged);
