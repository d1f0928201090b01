#include "trace/x86/blocks.h"

#include "base/order.h"

enum {
    CHUNK_BYTES = 1 << 20,
    SHORT_RUN = 16,
    FLAGS_LOOKAHEAD = 14,
    /* An arena lies within NEAR of its code, so operands within NEAR of the code are in reach. */
    NEAR = 1 << 30,
};

/** Stands in for the timing of an instruction that cannot be moved. */
static const struct timing immovable;

/** Low code has its operands rewritten as absolute, where an extended index would take effect. */
static bool can_rewrite_operand(const ZydisDecodedInstruction *insn)
{
    if (insn->length == ZYDIS_MAX_INSTRUCTION_LENGTH)
        return false;
    switch (insn->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_LEGACY:
        return !insn->raw.rex.X;
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        return insn->raw.vex.X;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return insn->raw.evex.X;
    default:
        return false;
    }
}

static const void *time_shape(void *core, const struct insn *insn, const struct decoding *decoding)
{
    if (insn->flow == FLOW_OTHER || (insn->relative_at && !can_rewrite_operand(&decoding->insn)))
        return &immovable;
    return core_timing(core, core_form(&decoding->insn, decoding->operands));
}

void blocks_init(struct blocks *blocks, struct image *image, struct core *core)
{
    *blocks = (struct blocks){.image = image,
                              .core = core,
                              .all = g_ptr_array_new(),
                              .fresh = g_array_new(false, false, sizeof(struct insn))};
    obstack_specify_allocation(&blocks->memory, CHUNK_BYTES, 0, g_malloc, g_free);
    decoder_init(&blocks->decoder, time_shape, core);
}

void blocks_deinit(struct blocks *blocks)
{
    obstack_free(&blocks->memory, NULL);
    g_ptr_array_unref(blocks->all);
    g_array_unref(blocks->fresh);
    paged_table_deinit(&blocks->by_address);
    table_deinit(&blocks->return_sites);
    decoder_deinit(&blocks->decoder);
}

/** Decodes an instruction and returns its timing, or NULL if it cannot be translated. */
static const struct timing *fetch(struct blocks *blocks, uint64_t address, struct insn *insn)
{
    uint8_t copy[ZYDIS_MAX_INSTRUCTION_LENGTH] = {0};
    const uint8_t *in_place = image_peek(blocks->image, address, sizeof copy);
    const uint8_t *bytes = in_place ? in_place : copy;
    size_t size = in_place ? sizeof copy : image_fetch(blocks->image, address, copy, sizeof copy);
    const struct timing *timing =
        size ? decoder_decode(&blocks->decoder, bytes, size, address, insn) : NULL;
    if (timing && blocks->moves_flags &&
        (insn->mnemonic == ZYDIS_MNEMONIC_PUSHFQ || insn->mnemonic == ZYDIS_MNEMONIC_POPFQ)) {
        insn->flow = FLOW_NEXT;
        insn->reads_flags = true;
        return timing;
    }
    if (!timing || timing == &immovable)
        return NULL;
    return !insn->relative_at || llabs((int64_t)(insn->operand - address)) < NEAR ? timing : NULL;
}

/** A block's start, and what has been decoded from there among the fresh instructions. */
struct leader {
    uint64_t address;
    unsigned first, count;
};

struct discovery {
    struct blocks *blocks;
    const struct region *region;
    struct table is_leader;
    GArray *leaders; /* struct leader */
};

static void add_leader(struct discovery *discovery, struct leader leader)
{
    if (leader.address < discovery->region->start || leader.address >= discovery->region->end)
        return;
    uint64_t *known = table_at(&discovery->is_leader, leader.address);
    if (!*known && !blocks_find(discovery->blocks, leader.address))
        g_array_append_val(discovery->leaders, leader);
    *known = true;
}

/** Looking up every address would be slow, and a short block may as well overlap an older one. */
static bool ends_run(const struct discovery *discovery, uint64_t address, unsigned length)
{
    return address >= discovery->region->end || table_find(&discovery->is_leader, address) ||
           (length >= SHORT_RUN && blocks_find(discovery->blocks, address));
}

/** Decodes up to the next branch or leader, or until `most` instructions are fresh. */
static void walk(struct discovery *discovery, unsigned index, unsigned most)
{
    GArray *fresh = discovery->blocks->fresh;
    struct leader leader = g_array_index(discovery->leaders, struct leader, index);
    struct insn insn;
    leader.first = fresh->len;
    for (uint64_t address = leader.address; fetch(discovery->blocks, address, &insn);) {
        g_array_append_val(fresh, insn);
        leader.count++;
        address = insn_end(&insn);
        if (insn.flow == FLOW_CONDITIONAL || flow_is_call(insn.flow))
            add_leader(discovery, (struct leader){.address = address});
        if (insn.flow == FLOW_JUMP || insn.flow == FLOW_CONDITIONAL)
            add_leader(discovery, (struct leader){.address = insn.operand});
        if (insn.flow != FLOW_NEXT || ends_run(discovery, address, leader.count) ||
            (fresh->len >= most && leader.count % BLOCK_MAX_INSNS == 0))
            break;
    }
    g_array_index(discovery->leaders, struct leader, index) = leader;
}

static bool leaves_scratch(uint16_t touched)
{
    return __builtin_popcount(touched | 1U << RSP) <= GENERAL_REGS - 2;
}

/** Ends at a leader that was found only after the walk. What is too long for a block leads one. */
static struct block *cut_block(struct discovery *discovery, struct leader leader)
{
    const struct insn *insns = &g_array_index(discovery->blocks->fresh, struct insn, leader.first);
    struct block block = {.address = leader.address, .end = leader.address, .fresh = insns};
    for (const struct insn *insn = insns; insn < insns + leader.count; insn++) {
        if (block.count && table_find(&discovery->is_leader, block.end))
            break;
        if (block.count == BLOCK_MAX_INSNS || !leaves_scratch(block.touched | insn->touched)) {
            add_leader(discovery, (struct leader){block.end, leader.first + block.count,
                                                  leader.count - block.count});
            break;
        }
        block.count++;
        block.words += insn->access_count + insn->is_repeated;
        block.thread_local |= insn->accesses[0].thread_local || insn->accesses[1].thread_local;
        block.touched |= insn->touched;
        block.end = insn_end(insn);
        block.flow = insn->flow;
        block.target = insn->operand;
    }
    return block.count ? obstack_copy(&discovery->blocks->memory, &block, sizeof block) : NULL;
}

int blocks_compare(const void *a, const void *b)
{
    const struct block *first = *(struct block *const *)a, *second = *(struct block *const *)b;
    return rising(first->address, second->address);
}

/** The block after a call may be discovered before it, with it or later. */
static void mark_return_sites(struct blocks *blocks, struct block *block)
{
    if (table_find(&blocks->return_sites, block->address))
        block->entered_indirectly = block->after_call = true;
    if (!flow_is_call(block->flow))
        return;
    struct block *after = blocks_find(blocks, block->end);
    if (after)
        after->entered_indirectly = after->after_call = true;
    else
        table_at(&blocks->return_sites, block->end);
}

/** Cuts a block at each leader that has been walked from, and at those that cutting adds. */
static GPtrArray *cut_blocks(struct discovery *discovery)
{
    struct blocks *blocks = discovery->blocks;
    GPtrArray *found = g_ptr_array_sized_new(discovery->leaders->len);
    for (unsigned i = 0; i < discovery->leaders->len; i++) {
        struct leader leader = g_array_index(discovery->leaders, struct leader, i);
        struct block *block = leader.count && !blocks_find(blocks, leader.address)
                                  ? cut_block(discovery, leader)
                                  : NULL;
        if (!block)
            continue;
        block->id = blocks->all->len;
        g_ptr_array_add(blocks->all, block);
        g_ptr_array_add(found, block);
        *paged_table_at(&blocks->by_address, leader.address) = (uintptr_t)block;
    }
    for (unsigned i = 0; i < found->len; i++)
        mark_return_sites(blocks, found->pdata[i]);
    return found;
}

GPtrArray *blocks_discover(struct blocks *blocks, uint64_t address, unsigned most_insns)
{
    g_autoptr(GArray) leaders = g_array_sized_new(false, false, sizeof(struct leader), 64);
    struct discovery discovery = {.blocks = blocks,
                                  .region = regions_find(&blocks->image->regions, address),
                                  .leaders = leaders};
    if (!discovery.region)
        return g_ptr_array_new();
    // A burst starts anywhere. Its start splits no block, which would add a counter to a hot loop.
    g_array_append_val(leaders, ((struct leader){.address = address}));
    g_array_set_size(blocks->fresh, 0);
    for (unsigned i = 0; i < leaders->len && blocks->fresh->len < most_insns; i++)
        walk(&discovery, i, most_insns);
    GPtrArray *found = cut_blocks(&discovery);
    unsigned first = !table_find(&discovery.is_leader, address);
    if (found->len > first)
        qsort(found->pdata + first, found->len - first, sizeof(void *), blocks_compare);
    table_deinit(&discovery.is_leader);
    return found;
}

struct op *blocks_ops(struct blocks *blocks, struct block *block)
{
    if (block->ops)
        return block->ops;
    struct op ops[BLOCK_MAX_INSNS];
    memset(ops, 0, block->count * sizeof *ops);
    uint64_t address = block->address;
    for (unsigned i = 0; i < block->count; i++) {
        ops[i].timing = fetch(blocks, address, &ops[i].insn);
        if (!ops[i].timing)
            return NULL;
        address = insn_end(&ops[i].insn);
    }
    ops[0].counting_slots = block->counting_slots;
    return block->ops = obstack_copy(&blocks->memory, ops, block->count * sizeof *ops);
}

bool blocks_flags_dead(struct blocks *blocks, uint64_t address)
{
    struct insn insn;
    for (int i = 0; i < FLAGS_LOOKAHEAD && fetch(blocks, address, &insn); i++) {
        if (insn.kills_flags)
            return true;
        if (insn.reads_flags || insn.flow == FLOW_CONDITIONAL || flow_is_indirect(insn.flow))
            return false;
        address = insn.flow == FLOW_NEXT ? insn_end(&insn) : insn.operand;
    }
    return false;
}
