#include "base/reader.h"

#include <string.h>

static uint64_t read_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = reader_u8(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        return reader->failed ? 0 : value;
    }
    reader->failed = true;
    return 0;
}

uint64_t reader_varint(struct reader *reader)
{
    return read_leb128(reader, false);
}

int64_t reader_signed_varint(struct reader *reader)
{
    return (int64_t)read_leb128(reader, true);
}

const char *reader_string(struct reader *reader)
{
    size_t left = reader_left(reader);
    size_t length = left ? strnlen((const char *)reader->at, left) : 0;
    const char *text = reader_bytes(reader, length + 1);
    return text ? text : "";
}
