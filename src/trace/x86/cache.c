#include "trace/x86/cache.h"

enum {
    /* A counter in memory takes some 8 cycles to update, more than a small loop's turn. Such a loop
     * is translated several times over, each copy with its own counters and leading to the next. */
    SMALL_LOOP_INSNS = 40,
    MAX_LOOP_COPIES = 8,
    DISCOVERED_INSNS = 160, /* at a time: most of a function never runs, and a thread waits */
    LOGGING_BATCH = 256, /* blocks: few enough for their code to stay cached until it is written */
    LOGGING_LOOKAHEAD = 12, /* blocks translated along with one that a trace runs into */
};

struct branch {
    uint64_t end;
    uint32_t next; /* 1 + the index of another with the same target, or 0 */
};

static void init_tables(struct cache *cache)
{
    cache->counted = g_ptr_array_new();
    cache->branches = g_array_new(false, false, sizeof(struct branch));
}

static void deinit_tables(struct cache *cache)
{
    blocks_deinit(&cache->blocks);
    g_ptr_array_unref(cache->counted);
    g_array_unref(cache->branches);
    g_clear_pointer(&cache->lookups, g_free);
    paged_table_deinit(&cache->waiting);
}

void cache_init(struct cache *cache, struct image *image, struct core *core,
                struct injector injector)
{
    *cache = (struct cache){.arenas.injector = injector};
    blocks_init(&cache->blocks, image, core);
    init_tables(cache);
}

void cache_deinit(struct cache *cache)
{
    deinit_tables(cache);
    arenas_deinit(&cache->arenas);
}

void cache_flush(struct cache *cache)
{
    deinit_tables(cache);
    blocks_init(&cache->blocks, cache->blocks.image, cache->blocks.core);
    init_tables(cache);
    arenas_empty(&cache->arenas);
    cache->broken = cache->focused = false;
}

bool cache_is_crowded(const struct cache *cache)
{
    for (unsigned i = 0; i < cache->arenas.count; i++)
        if (cache->arenas.all[i].top - cache->arenas.all[i].base > ARENA_SIZE * 3 / 4)
            return true;
    return cache->counted->len > MAX_COUNTERS / 2;
}

static uint64_t lookup_miss(const struct cache *cache)
{
    return cache->arenas.all[0].routines.lookup_miss;
}

static struct arena *arena_for(struct cache *cache, uint64_t pc)
{
    struct arena *arena = arenas_near(&cache->arenas, &cache->blocks.image->regions, pc);
    if (!arena || !cache->arenas.control)
        return NULL;
    if (!cache->lookups) {
        cache->lookups = lookups_create(lookup_miss(cache));
        cache->broken |= !lookups_write(cache->lookups, &cache->arenas);
        arenas_fault_in(&cache->arenas);
    }
    return arena;
}

struct batch cache_begin(struct cache *cache, struct arena *arena)
{
    struct batch batch = {
        .cache = cache,
        .arena = arena,
        .in = {.assembler = arenas_begin(&cache->arenas, arena),
               .routines = &arena->routines,
               .blocks = &cache->blocks,
               .focused = cache->focused,
               .links = g_array_new(false, false, sizeof(struct link)),
               .literals = g_array_new(false, false, sizeof(struct literal))},
        .placed = g_ptr_array_new(),
    };
    assembler_align(&batch.in.assembler, 16);
    return batch;
}

static uint64_t link_key(uint64_t pc, enum mode mode)
{
    return pc * (MODES + 1) + mode;
}

static bool in_reach(uint64_t end, uint64_t target)
{
    return (int64_t)(target - end) == (int32_t)(target - end);
}

static void add_entry(struct batch *batch, struct block *block, enum mode mode)
{
    uint64_t next = lookups_push(batch->cache->lookups, mode, block->address,
                                 assembler_here(&batch->in.assembler));
    instrument_entry(&batch->in, block->address,
                     next == lookup_miss(batch->cache) ? batch->arena->routines.lookup_miss : next);
    block->looked_up[mode] = true;
}

/** Aims each branch at its target's translation, or else at a way out of the cache. */
static void resolve_links(struct batch *batch)
{
    struct cache *cache = batch->cache;
    struct table exits = {0};
    for (unsigned i = 0; i < batch->in.links->len; i++) {
        struct link link = g_array_index(batch->in.links, struct link, i);
        const struct block *block = blocks_find(&cache->blocks, link.pc);
        if (cache->focused && link.mode == MODE_TIME && !(block && block->translated[MODE_TIME]))
            link.mode = MODE_COUNT;
        uint64_t target = block && link.mode < MODES ? block->translated[link.mode] : 0;
        if (link.aimed)
            target = link.aimed;
        if (!target && link.mode < MODES) {
            uint64_t *first = paged_table_at(&cache->waiting, link_key(link.pc, link.mode));
            g_array_append_val(cache->branches, ((struct branch){link.end, (uint32_t)*first}));
            *first = cache->branches->len;
        }
        if (!target || !in_reach(link.end, target)) {
            uint64_t *exit = table_at(&exits, link.pc);
            if (!*exit) {
                *exit = assembler_here(&batch->in.assembler);
                instrument_exit(&batch->in, link.pc);
            }
            target = *exit;
        }
        assembler_aim(&batch->in.assembler, link.end, 4, target);
    }
    table_deinit(&exits);
}

static void place_literals(struct instrumenter *in)
{
    struct assembler *a = &in->assembler;
    assembler_align(a, 8);
    for (unsigned i = 0; i < in->literals->len; i++) {
        const struct literal *literal = &g_array_index(in->literals, struct literal, i);
        assembler_aim(a, literal->end, 4, assembler_here(a));
        emit_bytes(a, &literal->value, sizeof literal->value);
    }
}

/** Aims at a new translation the earlier branches that were waiting for it. */
static bool link_waiting(struct cache *cache, const struct block *block, enum mode mode)
{
    uint64_t *first = paged_table_find(&cache->waiting, link_key(block->address, mode));
    bool written = true;
    while (first && *first && block->translated[mode]) {
        const struct branch *branch = &g_array_index(cache->branches, struct branch, *first - 1);
        uint32_t displacement = (uint32_t)(block->translated[mode] - branch->end);
        if (in_reach(branch->end, block->translated[mode]))
            written &= memory_write(cache->arenas.injector.memory, branch->end - 4, &displacement,
                                    sizeof displacement);
        *first = branch->next;
    }
    return written;
}

void cache_begin_ahead(struct cache *cache)
{
    cache->ahead = true;
}

void cache_end_ahead(struct cache *cache)
{
    cache->ahead = false;
    if (cache->lookups && !cache->broken)
        cache->broken = !lookups_write(cache->lookups, &cache->arenas);
    arenas_grow_ahead(&cache->arenas);
}

void cache_commit(struct batch *batch)
{
    struct cache *cache = batch->cache;
    place_literals(&batch->in);
    resolve_links(batch);
    bool written =
        arenas_commit(&cache->arenas, batch->arena, &batch->in.assembler) &&
        cache->counted->len <= MAX_COUNTERS &&
        (cache->ahead || !cache->lookups || lookups_write(cache->lookups, &cache->arenas));
    for (unsigned i = 0; i < batch->placed->len; i++)
        for (enum mode mode = 0; written && mode < MODES; mode++)
            written = link_waiting(cache, batch->placed->pdata[i], mode);
    cache->broken |= !written;
    g_array_unref(batch->in.links);
    g_array_unref(batch->in.literals);
    g_ptr_array_unref(batch->placed);
}

static void place_counted(struct batch *batch, struct block *block)
{
    instrument_counted(&batch->in, block, batch->cache->counted->len);
    g_ptr_array_add(batch->cache->counted, block);
}

/** Emits the blocks in order, each running into the next where the originals do. */
static void place_all(struct batch *batch, struct block *const *blocks, unsigned count,
                      enum mode mode)
{
    for (unsigned i = 0; i < count; i++) {
        struct block *block = blocks[i];
        bool run_into =
            i && block_falls_through(blocks[i - 1]) && blocks[i - 1]->end == block->address;
        if (block->entered_indirectly && !run_into &&
            (mode == MODE_COUNT || !batch->cache->focused))
            add_entry(batch, block, mode);
        block->translated[mode] = assembler_here(&batch->in.assembler);
        if (mode == MODE_COUNT)
            place_counted(batch, block);
        else
            instrument_logged(&batch->in, block, mode);
        if (block_falls_through(block) && (i + 1 == count || blocks[i + 1]->address != block->end))
            instrument_link(&batch->in, block->end, mode);
        g_ptr_array_add(batch->placed, block);
    }
}

/** How many blocks up to `last` make a small loop with no call in it, or 0. */
static unsigned small_loop(struct block *const *blocks, unsigned last, unsigned *insns)
{
    uint64_t head = blocks[last]->target;
    if (blocks[last]->flow != FLOW_JUMP && blocks[last]->flow != FLOW_CONDITIONAL)
        return 0;
    *insns = 0;
    for (unsigned i = last + 1; i-- > 0 && blocks[i]->address >= head;) {
        *insns += blocks[i]->count;
        if (*insns > SMALL_LOOP_INSNS || flow_is_call(blocks[i]->flow))
            return 0;
        if (blocks[i]->address == head)
            return last + 1 - i;
    }
    return 0;
}

struct loop {
    struct block *const *blocks;
    unsigned count;
};

/** Aims the branches from link number `from` on that stay in the loop at the copy's own blocks,
 * and those that go round again at `next_head`. The rest stay to be resolved. */
static void link_copy(struct batch *batch, const struct loop *loop, const uint64_t *placed,
                      unsigned from, uint64_t next_head)
{
    for (unsigned i = from; i < batch->in.links->len; i++) {
        struct link *link = &g_array_index(batch->in.links, struct link, i);
        for (unsigned j = 0; link->mode == MODE_COUNT && j < loop->count; j++)
            if (loop->blocks[j]->address == link->pc)
                link->aimed = j ? placed[j] : next_head;
    }
}

/** Emits a further copy of a loop, which goes round to `next_head`. Returns its head. */
static uint64_t place_copy(struct batch *batch, const struct loop *loop, uint64_t next_head)
{
    uint64_t placed[SMALL_LOOP_INSNS] = {0};
    unsigned from = batch->in.links->len;
    assembler_align(&batch->in.assembler, 32);
    for (unsigned i = 0; i < loop->count; i++) {
        struct block *block = loop->blocks[i];
        placed[i] = assembler_here(&batch->in.assembler);
        place_counted(batch, block);
        if (block_falls_through(block) &&
            (i + 1 == loop->count || loop->blocks[i + 1]->address != block->end))
            instrument_link(&batch->in, block->end, MODE_COUNT);
    }
    link_copy(batch, loop, placed, from, next_head);
    return placed[0];
}

/** Sends the first translation's branches back to the loop's head through the copies instead. */
static void add_copies(struct batch *batch, const struct loop *loop, unsigned copies,
                       unsigned first_links)
{
    const struct block *head = loop->blocks[0], *last = loop->blocks[loop->count - 1];
    uint64_t next = head->translated[MODE_COUNT];
    for (unsigned i = 1; i < copies; i++)
        next = place_copy(batch, loop, next);
    // Those links are in the order of their code, so the first past the head is found by halving.
    struct link *links = &g_array_index(batch->in.links, struct link, 0);
    unsigned low = 0;
    for (unsigned high = first_links; low < high;) {
        unsigned middle = (low + high) / 2;
        if (links[middle].end <= head->translated[MODE_COUNT])
            low = middle + 1;
        else
            high = middle;
    }
    for (bool done = false; !done && low < first_links; low++) {
        if (links[low].pc != head->address || links[low].mode != MODE_COUNT)
            continue;
        links[low].aimed = next;
        done = links[low].end > last->translated[MODE_COUNT];
    }
}

static void translate_counted(struct cache *cache, struct arena *arena, uint64_t pc, bool looked_up)
{
    g_autoptr(GPtrArray) found = blocks_discover(&cache->blocks, pc, DISCOVERED_INSNS);
    struct block *const *blocks = (struct block *const *)found->pdata;
    if (!found->len)
        return;
    blocks_find(&cache->blocks, pc)->entered_indirectly |= looked_up;
    struct batch batch = cache_begin(cache, arena);
    place_all(&batch, blocks, found->len, MODE_COUNT);
    unsigned first_links = batch.in.links->len;
    for (unsigned i = 0, free_from = 0, insns; i < found->len; i++) {
        unsigned count = small_loop(blocks, i, &insns);
        if (!count || i + 1 - count < free_from)
            continue;
        struct loop loop = {blocks + i + 1 - count, count};
        add_copies(&batch, &loop, MIN(MAX_LOOP_COPIES, SMALL_LOOP_INSNS / insns + 1), first_links);
        free_from = i + 1;
    }
    cache_commit(&batch);
}

void cache_focus(struct cache *cache)
{
    cache->focused = true;
    for (unsigned i = 0; i < cache->blocks.all->len; i++) {
        struct block *block = cache->blocks.all->pdata[i];
        block->translated[MODE_TRACE] = block->translated[MODE_TIME] = 0;
    }
}

/** Overwrites the start of each block's counting translation with a jump to its logging one. */
static void divert(struct cache *cache, const GPtrArray *blocks)
{
    g_autoptr(GByteArray) code = g_byte_array_new();
    for (unsigned i = 0; i < blocks->len && !cache->broken; i++) {
        const struct block *block = blocks->pdata[i];
        struct assembler a = {.encodings = &cache->arenas.encodings,
                              .origin = block->translated[MODE_COUNT],
                              .code = g_byte_array_set_size(code, 0)};
        if (!in_reach(a.origin, block->translated[MODE_TIME]))
            continue;
        emit_jump(&a, block->translated[MODE_TIME]);
        cache->broken =
            !memory_write(cache->arenas.injector.memory, a.origin, code->data, code->len);
    }
}

void cache_prepare_logging(struct cache *cache, GPtrArray *blocks)
{
    g_ptr_array_sort(blocks, blocks_compare);
    g_autoptr(GPtrArray) group = g_ptr_array_new();
    for (unsigned i = 0; i < blocks->len;) {
        struct arena *arena = arena_for(cache, ((struct block *)blocks->pdata[i])->address);
        g_ptr_array_set_size(group, 0);
        for (; i < blocks->len && group->len < LOGGING_BATCH; i++) {
            struct block *block = blocks->pdata[i];
            if (arena_for(cache, block->address) != arena)
                break;
            bool repeated = i && block == blocks->pdata[i - 1];
            if (!repeated && !block->translated[MODE_TIME] && blocks_ops(&cache->blocks, block))
                g_ptr_array_add(group, block);
        }
        if (!arena || !group->len)
            continue;
        struct batch batch = cache_begin(cache, arena);
        for (enum mode mode = cache->focused ? MODE_TIME : MODE_TRACE; mode < LOGS; mode++)
            place_all(&batch, (struct block *const *)group->pdata, group->len, mode);
        cache_commit(&batch);
        if (cache->focused)
            divert(cache, group);
    }
}

static void translate_logged(struct cache *cache, struct block *first)
{
    g_autoptr(GPtrArray) near = g_ptr_array_new();
    g_ptr_array_add(near, first);
    for (unsigned i = 0; i < near->len && near->len < LOGGING_LOOKAHEAD; i++) {
        const struct block *block = near->pdata[i];
        bool goes_on = block_falls_through(block) || flow_is_call(block->flow);
        bool jumps = block->flow != FLOW_NEXT && !flow_is_indirect(block->flow);
        struct block *next[] = {goes_on ? blocks_find(&cache->blocks, block->end) : NULL,
                                jumps ? blocks_find(&cache->blocks, block->target) : NULL};
        for (size_t j = 0; j < G_N_ELEMENTS(next); j++)
            if (next[j] && !next[j]->translated[MODE_TRACE])
                g_ptr_array_add(near, next[j]);
    }
    cache_prepare_logging(cache, near);
}

/** Adds a block to the lookup table of each mode that it has been translated for. */
static void add_late_entries(struct cache *cache, struct arena *arena, struct block *block)
{
    struct batch batch = cache_begin(cache, arena);
    for (enum mode mode = 0; mode < MODES; mode++) {
        if (!block->translated[mode] || block->looked_up[mode] ||
            (cache->focused && mode != MODE_COUNT))
            continue;
        add_entry(&batch, block, mode);
        instrument_link(&batch.in, block->address, mode);
    }
    cache_commit(&batch);
}

bool cache_map(struct cache *cache, uint64_t pc)
{
    uint8_t first_byte;
    struct image *image = cache->blocks.image;
    return image_fetch(image, pc, &first_byte, 1) &&
           witness_holds(image->memory, image_witness(image, pc)) &&
           arenas_near(&cache->arenas, &image->regions, pc);
}

bool cache_map_all(struct cache *cache, uint64_t pc)
{
    const struct image *image = cache->blocks.image;
    if (image_objection(image, pc) || !arenas_near(&cache->arenas, &image->regions, pc))
        return false;
    for (size_t i = 0; i < image->regions.count; i++)
        if (image->regions.all[i].inode && !image_objection(image, image->regions.all[i].start))
            arenas_near(&cache->arenas, &image->regions, image->regions.all[i].start);
    return true;
}

uint64_t cache_enter(struct cache *cache, uint64_t pc, enum mode mode, bool looked_up)
{
    struct arena *arena = cache_map(cache, pc) ? arena_for(cache, pc) : NULL;
    if (!arena || cache->broken)
        return 0;
    if (!blocks_find(&cache->blocks, pc))
        translate_counted(cache, arena, pc, looked_up);
    struct block *block = blocks_find(&cache->blocks, pc);
    if (!block)
        return 0;
    block->entered_indirectly |= looked_up;
    if (!block->translated[mode])
        translate_logged(cache, block);
    if (looked_up && !block->looked_up[mode])
        add_late_entries(cache, arena, block);
    return cache->broken ? 0 : block->translated[mode];
}
