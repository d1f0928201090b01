#include "binary/symbols.h"

#include "base/order.h"

#include <string.h>

// How far back to look for a function that encloses smaller ones.
enum {
    MAX_NESTED = 8
};

struct symbols {
    GArray *sorted;
    GStringChunk *names;
};

struct symbols *symbols_create(void)
{
    struct symbols *table = g_new(struct symbols, 1);
    table->sorted = g_array_new(false, false, sizeof(struct symbol));
    table->names = g_string_chunk_new(1 << 16);
    return table;
}

void symbols_add(struct symbols *table, struct symbol symbol)
{
    if (symbol.name)
        symbol.name = g_string_chunk_insert(table->names, symbol.name);
    g_array_append_val(table->sorted, symbol);
}

/** Of aliases, prefers the one that a programmer would write: `write`, not `__libc_write`. */
static int compare_aliases(const struct symbol *a, const struct symbol *b)
{
    int order = (int)a->origin - (int)b->origin;
    if (a->origin > SYMBOL_LOCAL || b->origin > SYMBOL_LOCAL) {
        if (order || !a->name)
            return order;
    }
    int underscores = (int)strspn(a->name, "_") - (int)strspn(b->name, "_");
    if (underscores || order)
        return underscores ? underscores : order;
    int length = (int)strlen(a->name) - (int)strlen(b->name);
    return length ? length : strcmp(a->name, b->name);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    return rising(a->address, b->address) ?: compare_aliases(a, b);
}

/** Whether `next` adds a function to those kept, of which `last` is the highest. */
static bool settle(struct symbol *last, const struct symbol *next)
{
    uint64_t distance = next->address - last->address;
    if (distance == 0) {
        if (last->origin == SYMBOL_LABEL && next->origin == SYMBOL_UNWIND)
            last->size = next->size;
        return false;
    }
    if (last->origin >= SYMBOL_LABEL)
        last->size = MIN(last->size, distance);
    return distance >= last->size || next->origin < SYMBOL_LABEL;
}

/** The kernel's long list, and a table that was sealed before, come nearly in order. */
static void sort(GArray *symbols)
{
    struct symbol *all = (struct symbol *)symbols->data;
    size_t steps = symbols->len;
    for (size_t i = 1; i < symbols->len; i++) {
        struct symbol moved = all[i];
        size_t at = i;
        for (; at && steps && compare_symbols(&all[at - 1], &moved) > 0; at--, steps--)
            all[at] = all[at - 1];
        all[at] = moved;
    }
    if (!steps)
        g_array_sort(symbols, compare_symbols);
}

void symbols_seal(struct symbols *table)
{
    sort(table->sorted);
    struct symbol *all = (struct symbol *)table->sorted->data;
    size_t kept = 0;
    for (size_t i = 0; i < table->sorted->len; i++)
        if (!kept || settle(&all[kept - 1], &all[i]))
            all[kept++] = all[i];
    g_array_set_size(table->sorted, kept);
}

const struct symbol *symbols_find(const struct symbols *table, uint64_t address)
{
    const struct symbol *all = (const struct symbol *)table->sorted->data;
    size_t after = 0;
    for (size_t high = table->sorted->len; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (all[middle].address <= address)
            after = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= MIN(after, MAX_NESTED); back++)
        if (address - all[after - back].address < all[after - back].size)
            return &all[after - back];
    return NULL;
}

const GArray *symbols_all(const struct symbols *table)
{
    return table->sorted;
}

void symbols_destroy(struct symbols *table)
{
    g_array_unref(table->sorted);
    g_string_chunk_free(table->names);
    g_free(table);
}
