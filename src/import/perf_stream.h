/* The records in a stretch of a perf.data file, one at a time and decompressed, in the order in
 * which they were written. Payloads that follow a record are skipped. */
#pragma once

#include "base/scope.h"
#include "collect/perf_fields.h"

/** The records that the perf tool adds to the kernel's. */
enum {
    TOOL_RECORD_ATTR = 64,
    TOOL_RECORD_TRACING_DATA = 66,
    TOOL_RECORD_BUILD_ID = 67,
    TOOL_RECORD_FINISHED_ROUND = 68,
    TOOL_RECORD_AUXTRACE = 71,
    TOOL_RECORD_EVENT_UPDATE = 78,
    TOOL_RECORD_FEATURE = 80,
    TOOL_RECORD_COMPRESSED = 81,
    TOOL_RECORD_FINISHED_INIT = 82,
    TOOL_RECORD_COMPRESSED2 = 83,
};

struct perf_stream;

/** Borrows the descriptor, which must be of a regular file. */
struct perf_stream *perf_stream_create(int fd, uint64_t start, uint64_t end);

/** False at the end, or where the rest cannot be read. The record lasts until the next call. */
bool perf_stream_next(struct perf_stream *stream, struct raw_record *record);

/** Whether it ended early, or inside a record. */
bool perf_stream_is_damaged(const struct perf_stream *stream);

void perf_stream_destroy(struct perf_stream *stream);
DEFINE_AUTO(perf_stream)
