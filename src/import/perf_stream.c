#include "import/perf_stream.h"

#include <linux/perf_event.h>
#include <string.h>
#include <zstd.h>

enum {
    WINDOW_SIZE = 1 << 17, /* twice the largest record */
};

struct window {
    size_t at, end;
    uint8_t bytes[WINDOW_SIZE];
};

struct perf_stream {
    int fd;
    uint64_t next, end; /* in the file: what `plain` has not yet taken */
    bool damaged;
    /* One zstd stream runs across all compressed records, and is cut anywhere. */
    ZSTD_DCtx *decompressor;
    ZSTD_inBuffer packed; /* inside `plain` */
    bool draining;        /* the decompressor may hold more */
    struct window plain, unpacked;
};

struct perf_stream *perf_stream_create(int fd, uint64_t start, uint64_t end)
{
    struct perf_stream *stream = g_new0(struct perf_stream, 1);
    stream->fd = fd;
    stream->next = MIN(start, end);
    stream->end = end;
    return stream;
}

void perf_stream_destroy(struct perf_stream *stream)
{
    ZSTD_freeDCtx(stream->decompressor);
    g_free(stream);
}

bool perf_stream_is_damaged(const struct perf_stream *stream)
{
    return stream->damaged;
}

/** False if the window does not start with a whole record. */
static bool take_record(struct window *window, struct raw_record *record)
{
    struct perf_event_header header;
    if (window->end - window->at < sizeof header)
        return false;
    memcpy(&header, window->bytes + window->at, sizeof header);
    if (header.size < sizeof header || header.size > window->end - window->at)
        return false;
    *record = (struct raw_record){
        header.type, header.misc,
        reader_over(window->bytes + window->at + sizeof header, header.size - sizeof header)};
    window->at += header.size;
    return true;
}

static void slide(struct window *window)
{
    memmove(window->bytes, window->bytes + window->at, window->end - window->at);
    window->end -= window->at;
    window->at = 0;
}

static bool read_more(struct perf_stream *stream)
{
    struct window *window = &stream->plain;
    slide(window);
    size_t wanted = MIN(WINDOW_SIZE - window->end, stream->end - stream->next);
    ssize_t got = pread(stream->fd, window->bytes + window->end, wanted, (off_t)stream->next);
    if (got <= 0)
        return false;
    window->end += got;
    stream->next += got;
    return true;
}

static bool unpack_more(struct perf_stream *stream)
{
    struct window *window = &stream->unpacked;
    slide(window);
    if (!stream->decompressor)
        stream->decompressor = ZSTD_createDCtx();
    ZSTD_outBuffer out = {window->bytes, WINDOW_SIZE, window->end};
    if (window->end == WINDOW_SIZE ||
        ZSTD_isError(ZSTD_decompressStream(stream->decompressor, &out, &stream->packed)))
        return false;
    window->end = out.pos;
    stream->draining = out.pos == out.size || stream->packed.pos < stream->packed.size;
    return true;
}

static void start_unpacking(struct perf_stream *stream, struct raw_record *record)
{
    struct reader *body = &record->body;
    uint64_t size = record->type == TOOL_RECORD_COMPRESSED2 ? reader_u64(body) : reader_left(body);
    stream->packed = (ZSTD_inBuffer){body->at, MIN(size, reader_left(body)), 0};
    stream->draining = true;
}

static void skip_payload(struct perf_stream *stream, const struct raw_record *record)
{
    if (record->type != TOOL_RECORD_AUXTRACE && record->type != TOOL_RECORD_TRACING_DATA)
        return;
    struct reader body = record->body;
    uint64_t size = record->type == TOOL_RECORD_AUXTRACE ? reader_u64(&body) : reader_u32(&body);
    size_t held = MIN(size, stream->plain.end - stream->plain.at);
    stream->plain.at += held;
    stream->damaged |= size - held > stream->end - stream->next;
    stream->next += MIN(size - held, stream->end - stream->next);
}

bool perf_stream_next(struct perf_stream *stream, struct raw_record *record)
{
    while (!take_record(&stream->unpacked, record)) {
        if (stream->draining) {
            if (unpack_more(stream))
                continue;
            stream->damaged = true;
            return false;
        }
        if (!take_record(&stream->plain, record)) {
            if (read_more(stream))
                continue;
            stream->damaged |= stream->next < stream->end || stream->plain.end ||
                               stream->unpacked.at < stream->unpacked.end;
            return false;
        }
        if (record->type != TOOL_RECORD_COMPRESSED && record->type != TOOL_RECORD_COMPRESSED2) {
            skip_payload(stream, record);
            break;
        }
        start_unpacking(stream, record);
    }
    return true;
}
