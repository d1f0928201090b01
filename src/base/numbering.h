/* Dense numbers for sparse keys. */
#pragma once

#include "base/table.h"

/** One key for two numbers of 32 bits. It is never the key that a table cannot hold. */
static inline uint64_t table_pair(uint32_t high, uint32_t low)
{
    uint64_t key = (uint64_t)high << 32 | low;
    return key - (key == UINT64_MAX);
}

/** Numbers keys from 1, as they first come. The table must hold nothing else. */
static inline uint32_t table_number(struct table *table, uint64_t key)
{
    uint64_t *number = table_at(table, key);
    if (!*number)
        *number = table->count;
    return (uint32_t)*number;
}
