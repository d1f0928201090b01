/* A table for keys that come in clusters, such as addresses in code. Neighbouring keys share a
 * small table, which stays cached while they are in use. A zeroed struct is empty. */
#pragma once

#include "base/table.h"

enum {
    PAGED_TABLE_BITS = 12
};

struct paged_table {
    struct table pages; /* to a struct table */
};

/** As table_find. */
static inline uint64_t *paged_table_find(const struct paged_table *table, uint64_t key)
{
    uint64_t page = table_get(&table->pages, key >> PAGED_TABLE_BITS);
    return page ? table_find((const struct table *)(uintptr_t)page, key) : NULL;
}

/** As table_at. */
uint64_t *paged_table_at(struct paged_table *table, uint64_t key);

void paged_table_deinit(struct paged_table *table);
