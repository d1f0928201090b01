#include "collect/heap_blocks.h"

#include "base/order.h"
#include "base/table.h"

enum {
    // Blocks up to this size are many, so they stay out of the tree and are found by probing.
    PROBED_BYTES = 2048,
    MIN_ALIGNMENT = 8,
    STRIP_BYTES = 512,
    // A burst is reduced a little after it ends, by when its data may have been freed.
    KEPT_BYTES = 64 << 10,
    KEPT_BLOCKS = 256
};

/** The blocks that start in a stretch of addresses. Neighbours are mostly allocated and freed
 * together, so this misses the cache far less than a table of single blocks. */
struct strip {
    uint32_t count;
    uint32_t indexes[STRIP_BYTES / MIN_ALIGNMENT]; /* into the pool */
};

struct heap {
    struct table strips; /* by address / STRIP_BYTES */
    GTree *ordered;      /* indexes of the blocks above PROBED_BYTES */
};

struct freed_block {
    struct heap_block block;
    uint64_t time;
    uint32_t pid;
};

struct heap_blocks {
    GHashTable *heaps; /* by pid */
    struct heap *recent;
    uint32_t recent_pid;
    GArray *pool;     /* struct heap_block; index 0 is not used */
    uint32_t *vacant; /* indexes; it has room for all of the pool */
    size_t vacant_count, vacant_room;
    struct freed_block freed[KEPT_BLOCKS];
    size_t freed_count;
};

static void heap_destroy(void *pointer)
{
    struct heap *heap = pointer;
    uint64_t key, strip;
    for (size_t cursor = 0; table_next(&heap->strips, &cursor, &key, &strip);)
        g_free(GSIZE_TO_POINTER(strip));
    table_deinit(&heap->strips);
    g_tree_unref(heap->ordered);
    g_free(heap);
}

struct heap_blocks *heap_blocks_create(void)
{
    struct heap_blocks *blocks = g_new0(struct heap_blocks, 1);
    blocks->heaps = g_hash_table_new_full(NULL, NULL, NULL, heap_destroy);
    blocks->pool = g_array_new(false, true, sizeof(struct heap_block));
    g_array_set_size(blocks->pool, 1);
    return blocks;
}

static int compare_starts(const void *a, const void *b)
{
    return rising((uintptr_t)a, (uintptr_t)b);
}

static struct heap *heap_of(struct heap_blocks *blocks, uint32_t pid)
{
    if (blocks->recent && blocks->recent_pid == pid)
        return blocks->recent;
    struct heap *heap = g_hash_table_lookup(blocks->heaps, GUINT_TO_POINTER(pid));
    if (!heap) {
        heap = g_new0(struct heap, 1);
        heap->ordered = g_tree_new(compare_starts);
        g_hash_table_insert(blocks->heaps, GUINT_TO_POINTER(pid), heap);
    }
    blocks->recent_pid = pid;
    blocks->recent = heap;
    return heap;
}

static struct heap_block *block_at(const struct heap_blocks *blocks, uint64_t index)
{
    return index ? &g_array_index(blocks->pool, struct heap_block, index) : NULL;
}

static inline struct strip *strip_of(const struct heap *heap, uint64_t address)
{
    return GSIZE_TO_POINTER(table_get(&heap->strips, address / STRIP_BYTES));
}

static uint32_t *entry_of(struct strip *strip, uint64_t address)
{
    return &strip->indexes[address % STRIP_BYTES / MIN_ALIGNMENT];
}

static uint32_t index_at(const struct heap *heap, uint64_t start)
{
    struct strip *strip = strip_of(heap, start);
    return strip ? *entry_of(strip, start) : 0;
}

static bool holds(const struct heap_block *block, uint64_t address, uint64_t time)
{
    return block && address - block->start < block->size && block->time <= time;
}

static const struct heap_block *find_live(const struct heap_blocks *blocks, const struct heap *heap,
                                          uint64_t address, uint64_t time)
{
    GTreeNode *after = g_tree_upper_bound(heap->ordered, GSIZE_TO_POINTER(address));
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(heap->ordered);
    const struct heap_block *block =
        node ? block_at(blocks, GPOINTER_TO_SIZE(g_tree_node_value(node))) : NULL;
    if (holds(block, address, time))
        return block;
    block = NULL;
    for (uint64_t back = address % MIN_ALIGNMENT; !block && back < PROBED_BYTES;
         back += MIN_ALIGNMENT)
        block = block_at(blocks, index_at(heap, address - back));
    return holds(block, address, time) ? block : NULL;
}

const struct heap_block *heap_blocks_find(const struct heap_blocks *blocks, uint32_t pid,
                                          uint64_t address, uint64_t time)
{
    if (!blocks)
        return NULL;
    const struct heap *heap = g_hash_table_lookup(blocks->heaps, GUINT_TO_POINTER(pid));
    const struct heap_block *live = heap ? find_live(blocks, heap, address, time) : NULL;
    for (size_t i = 0; !live && i < MIN(blocks->freed_count, KEPT_BLOCKS); i++) {
        const struct freed_block *freed = &blocks->freed[i];
        if (freed->pid == pid && time < freed->time && holds(&freed->block, address, time))
            return &freed->block;
    }
    return live;
}

const struct heap_block *heap_blocks_at(struct heap_blocks *blocks, uint32_t pid, uint64_t start)
{
    return block_at(blocks, index_at(heap_of(blocks, pid), start));
}

void heap_blocks_expect(const struct heap_blocks *blocks, uint64_t far, uint64_t nearer,
                        uint64_t near)
{
    const struct heap *heap = blocks->recent;
    if (!heap || !heap->strips.count)
        return;
    table_prefetch(&heap->strips, far / STRIP_BYTES);
    struct strip *strip = strip_of(heap, nearer);
    if (strip) {
        __builtin_prefetch(strip);
        __builtin_prefetch(entry_of(strip, nearer));
    }
    const struct heap_block *block = block_at(blocks, index_at(heap, near));
    if (block) {
        __builtin_prefetch(block);
        __builtin_prefetch(&block->clock);
    }
}

static uint32_t take_vacant(struct heap_blocks *blocks)
{
    if (blocks->vacant_count)
        return blocks->vacant[--blocks->vacant_count];
    g_array_set_size(blocks->pool, blocks->pool->len + 1);
    if (blocks->vacant_room < blocks->pool->len) {
        blocks->vacant_room = 2 * (size_t)blocks->pool->len;
        blocks->vacant = g_renew(uint32_t, blocks->vacant, blocks->vacant_room);
    }
    return blocks->pool->len - 1;
}

void heap_blocks_add(struct heap_blocks *blocks, uint32_t pid, const struct heap_block *block)
{
    uint32_t index = take_vacant(blocks);
    g_array_index(blocks->pool, struct heap_block, index) = *block;
    struct heap *heap = heap_of(blocks, pid);
    struct strip *strip = strip_of(heap, block->start);
    if (!strip) {
        strip = g_new0(struct strip, 1);
        *table_at(&heap->strips, block->start / STRIP_BYTES) = GPOINTER_TO_SIZE(strip);
    }
    strip->count++;
    *entry_of(strip, block->start) = index;
    if (block->size > PROBED_BYTES)
        g_tree_insert(heap->ordered, GSIZE_TO_POINTER(block->start), GSIZE_TO_POINTER(index));
}

static void retire(struct heap_blocks *blocks, uint32_t pid, uint64_t index, uint64_t time)
{
    struct heap_block *block = &g_array_index(blocks->pool, struct heap_block, index);
    if (block->size >= KEPT_BYTES)
        blocks->freed[blocks->freed_count++ % KEPT_BLOCKS] =
            (struct freed_block){*block, time, pid};
    blocks->vacant[blocks->vacant_count++] = index;
}

void heap_blocks_remove(struct heap_blocks *blocks, uint32_t pid, const struct heap_block *block,
                        uint64_t time)
{
    struct heap *heap = heap_of(blocks, pid);
    struct strip *strip = strip_of(heap, block->start);
    *entry_of(strip, block->start) = 0;
    if (!--strip->count) {
        table_remove(&heap->strips, block->start / STRIP_BYTES);
        g_free(strip);
    }
    if (block->size > PROBED_BYTES)
        g_tree_remove(heap->ordered, GSIZE_TO_POINTER(block->start));
    retire(blocks, pid, block - (const struct heap_block *)blocks->pool->data, time);
}

void heap_blocks_end(struct heap_blocks *blocks, uint32_t pid, uint64_t time,
                     void (*visit)(void *context, const struct heap_block *block), void *context)
{
    const struct heap *heap = heap_of(blocks, pid);
    uint64_t key, value;
    for (size_t cursor = 0; table_next(&heap->strips, &cursor, &key, &value);) {
        const struct strip *strip = GSIZE_TO_POINTER(value);
        for (size_t i = 0; i < G_N_ELEMENTS(strip->indexes); i++) {
            if (strip->indexes[i]) {
                visit(context, block_at(blocks, strip->indexes[i]));
                retire(blocks, pid, strip->indexes[i], time);
            }
        }
    }
    g_hash_table_remove(blocks->heaps, GUINT_TO_POINTER(pid));
    blocks->recent = NULL;
}

void heap_blocks_destroy(struct heap_blocks *blocks)
{
    g_hash_table_unref(blocks->heaps);
    g_array_unref(blocks->pool);
    g_free(blocks->vacant);
    g_free(blocks);
}
