/* The bounded reader, through which all outside bytes pass. A read past the end gives zeros and
 * sets `failed` for good, so a decoder reads a whole record and checks once. Little-endian. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct reader {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct reader reader_over(const void *bytes, size_t size)
{
    return (struct reader){.at = bytes, .end = (const uint8_t *)bytes + size};
}

static inline size_t reader_left(const struct reader *reader)
{
    return (size_t)(reader->end - reader->at);
}

/** The next `size` bytes in place, or NULL if there are fewer. */
static inline const void *reader_bytes(struct reader *reader, size_t size)
{
    if (reader->failed || size > reader_left(reader)) {
        reader->failed = true;
        reader->at = reader->end;
        return NULL;
    }
    reader->at += size;
    return reader->at - size;
}

/** Likewise, as a reader of their own, which is empty if there are fewer. */
static inline struct reader reader_part(struct reader *reader, size_t size)
{
    const void *bytes = reader_bytes(reader, size);
    return bytes ? reader_over(bytes, size) : reader_over("", 0);
}

/** A number of at most 8 bytes. */
static inline uint64_t reader_fixed(struct reader *reader, size_t size)
{
    uint64_t value = 0;
    const void *bytes = reader_bytes(reader, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

static inline uint8_t reader_u8(struct reader *reader)
{
    return (uint8_t)reader_fixed(reader, 1);
}

static inline uint16_t reader_u16(struct reader *reader)
{
    return (uint16_t)reader_fixed(reader, 2);
}

static inline uint32_t reader_u32(struct reader *reader)
{
    return (uint32_t)reader_fixed(reader, 4);
}

static inline uint64_t reader_u64(struct reader *reader)
{
    return reader_fixed(reader, 8);
}

/** LEB128, unsigned and signed. */
uint64_t reader_varint(struct reader *reader);
int64_t reader_signed_varint(struct reader *reader);

/** A NUL-terminated string in place; "" on failure. */
const char *reader_string(struct reader *reader);
