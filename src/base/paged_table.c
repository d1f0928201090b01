#include "base/paged_table.h"

#include <glib.h>

uint64_t *paged_table_at(struct paged_table *table, uint64_t key)
{
    uint64_t *page = table_at(&table->pages, key >> PAGED_TABLE_BITS);
    if (!*page)
        *page = (uintptr_t)g_new0(struct table, 1);
    return table_at((struct table *)(uintptr_t)*page, key);
}

void paged_table_deinit(struct paged_table *table)
{
    uint64_t number, page;
    for (size_t at = 0; table_next(&table->pages, &at, &number, &page);) {
        table_deinit((struct table *)(uintptr_t)page);
        g_free((void *)(uintptr_t)page);
    }
    table_deinit(&table->pages);
}
