#include "recording/file.h"

#include "base/scope.h"
#include "recording/capacity.h"
#include "recording/chunk.h"
#include "recording/codec.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

enum {
    READ_SIZE = 1 << 16,
    START_CHUNKS = 2
};

/** A few bytes can claim any loss, so what stands in for it is bounded. */
static const uint32_t MAX_STAND_INS[ID_KIND_COUNT] = {
    [ID_MODULE] = 1 << 14, [ID_FUNCTION] = 1 << 16, [ID_LOCATION] = 1 << 20, [ID_STACK] = 1 << 22};

/** A window on the file. It never seeks, so that pipes can be read. */
struct input {
    int fd;
    int failure; /* an errno */
    GByteArray *bytes;
    size_t at;
    uint64_t total; /* read so far */
};

struct reading {
    struct input input;
    const struct event_sink *sink;
    struct codec codec;
    ZSTD_DCtx *decompressor;
    uint64_t defined[ID_KIND_COUNT];
    uint64_t stand_ins[ID_KIND_COUNT];
    struct capacity used;
    struct error *excess;
    uint32_t chunks; /* the most to read */
    bool damaged;
};

/** The next `size` bytes, or NULL if the file ends first. Valid until the next call. */
static const uint8_t *peek(struct input *input, size_t size)
{
    GByteArray *bytes = input->bytes;
    while (bytes->len - input->at < size) {
        if (input->at > bytes->len / 2) {
            g_byte_array_remove_range(bytes, 0, input->at);
            input->at = 0;
        }
        size_t held = bytes->len;
        g_byte_array_set_size(bytes, held + READ_SIZE);
        ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, bytes->data + held, READ_SIZE));
        if (got < 0)
            input->failure = errno;
        g_byte_array_set_size(bytes, held + MAX(got, 0));
        if (got <= 0)
            return NULL;
        input->total += got;
    }
    return bytes->data + input->at;
}

static struct event stand_in(enum id_kind kind, uint32_t id)
{
    switch (kind) {
    case ID_MODULE:
        return (struct event){EVENT_MODULE, .module = {id, .path = "[unknown]", .build_id = ""}};
    case ID_FUNCTION:
        return (struct event){EVENT_FUNCTION, .function = {id, UNKNOWN_ID, .name = "[unknown]"}};
    case ID_LOCATION:
        return (struct event){EVENT_LOCATION, .location = {id, .function = UNKNOWN_ID}};
    default:
        return (struct event){EVENT_STACK, .stack = {id, .location = UNKNOWN_ID}};
    }
}

/** Defines the ids that lost chunks held, so that ids stay dense and later chunks still count. */
static void replace_lost_definitions(struct reading *reading)
{
    for (int kind = 0; kind < ID_KIND_COUNT; kind++) {
        uint64_t *defined = &reading->defined[kind];
        while (*defined < MIN(reading->codec.last.id[kind], UINT32_MAX) &&
               reading->stand_ins[kind]++ < MAX_STAND_INS[kind]) {
            struct event event = stand_in(kind, ++*defined);
            event_emit(reading->sink, &event);
        }
    }
}

static bool read_events(struct reading *reading, struct reader chunk)
{
    codec_decode_start(&reading->codec, &chunk);
    if (reading->damaged)
        replace_lost_definitions(reading);
    while (reader_left(&chunk) && !chunk.failed) {
        struct event event;
        if (!codec_decode(&reading->codec, &chunk, &event))
            continue;
        reading->excess = capacity_count(&reading->used, event.type);
        if (reading->excess)
            break;
        event_emit(reading->sink, &event);
        memcpy(reading->defined, reading->codec.last.id, sizeof reading->defined);
    }
    return !chunk.failed;
}

static bool read_frame(struct reading *reading, const uint8_t *frame, size_t frame_size)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame, frame_size);
    if (size == 0 || size > CHUNK_MAX_SIZE)
        return false;
    g_autofree uint8_t *events = g_malloc(size);
    if (ZSTD_decompressDCtx(reading->decompressor, events, size, frame, frame_size) != size)
        return false;
    reading->damaged |= !read_events(reading, reader_over(events, size));
    return true;
}

/** Takes the chunk at the window's start. False if there is no whole one. */
static bool read_chunk(struct reading *reading, uint32_t *sequence)
{
    struct chunk_header header;
    const uint8_t *bytes = peek(&reading->input, CHUNK_HEADER_SIZE);
    if (!bytes || !chunk_header_decode(bytes, &header))
        return false;
    bytes = peek(&reading->input, CHUNK_HEADER_SIZE + header.size);
    if (!bytes || header.sequence < *sequence)
        return false;
    reading->damaged |= header.sequence != *sequence;
    if (header.type == CHUNK_EVENTS && !read_frame(reading, bytes + CHUNK_HEADER_SIZE, header.size))
        return false;
    reading->input.at += CHUNK_HEADER_SIZE + header.size;
    *sequence = header.sequence + 1;
    return true;
}

/** Moves on by a byte at least, to where a chunk could start. */
static void skip_to_mark(struct input *input)
{
    const uint8_t *bytes = input->bytes->data;
    input->at++;
    const uint8_t *mark = memchr(bytes + input->at, CHUNK_MARK[0], input->bytes->len - input->at);
    input->at = mark ? (size_t)(mark - bytes) : input->bytes->len;
}

static struct error *read_file_header(struct input *input, const char *path)
{
    const uint8_t *bytes = peek(input, FILE_HEADER_SIZE);
    if (input->failure)
        return NULL;
    if (!bytes || memcmp(bytes, FILE_MAGIC, FILE_MAGIC_SIZE) != 0)
        return error_create(
            "%s is not a stallmap recording or a perf.data; `stallmap record` makes one", path);
    struct reader rest = reader_over(bytes + FILE_MAGIC_SIZE, FILE_HEADER_SIZE - FILE_MAGIC_SIZE);
    uint32_t version = reader_u32(&rest);
    if (version != FILE_VERSION)
        return error_create("%s has format version %u, and this stallmap reads version %d; use the "
                            "stallmap that recorded it",
                            path, version, FILE_VERSION);
    input->at += FILE_HEADER_SIZE;
    return NULL;
}

static struct error *read_file(struct reading *reading, const char *path)
{
    struct input *input = &reading->input;
    TRY(read_file_header(input, path));
    struct stat status;
    uint64_t size = fstat(input->fd, &status) == 0 ? status.st_size : 0;
    uint32_t sequence = 0;
    while (!input->failure && !reading->excess && sequence < reading->chunks && peek(input, 1)) {
        reading->excess = capacity_check_size(MAX(size, input->total));
        if (reading->excess)
            break;
        if (!read_chunk(reading, &sequence)) {
            reading->damaged = true;
            skip_to_mark(input);
        }
    }
    if (reading->excess)
        return error_create("%s is too large: stallmap neither writes nor reads a recording of %s",
                            path, reading->excess->message);
    errno = input->failure;
    return input->failure ? error_from_errno("cannot read %s", path) : NULL;
}

static struct error *read_chunks(int fd, struct reader start, const char *name, uint32_t chunks,
                                 const struct event_sink *sink, bool *damaged)
{
    struct reading reading = {.input = {.fd = fd, .bytes = g_byte_array_new()},
                              .sink = sink,
                              .chunks = chunks,
                              .decompressor = ZSTD_createDCtx()};
    codec_init(&reading.codec, true);
    g_byte_array_append(reading.input.bytes, start.at, reader_left(&start));
    struct error *error = read_file(&reading, name);
    *damaged = reading.damaged;
    error_destroy(reading.excess);
    codec_deinit(&reading.codec);
    ZSTD_freeDCtx(reading.decompressor);
    g_byte_array_unref(reading.input.bytes);
    return error;
}

struct error *recording_read_rest(int fd, struct reader start, const char *name,
                                  const struct event_sink *sink, bool *damaged)
{
    return read_chunks(fd, start, name, UINT32_MAX, sink, damaged);
}

static struct error *read_path(const char *path, uint32_t chunks, const struct event_sink *sink,
                               bool *damaged)
{
    *damaged = false;
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno("cannot read %s", path);
    return read_chunks(fd, reader_over("", 0), path, chunks, sink, damaged);
}

struct error *recording_read(const char *path, const struct event_sink *sink, bool *damaged)
{
    return read_path(path, UINT32_MAX, sink, damaged);
}

struct error *recording_read_start(const char *path, const struct event_sink *sink)
{
    bool damaged;
    return read_path(path, START_CHUNKS, sink, &damaged);
}
