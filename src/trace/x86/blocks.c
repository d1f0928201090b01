#include "trace/x86/blocks.h"

#include "base/order.h"

enum {
    DISCOVERY_MAX_INSNS = 4000, /* a stopped thread may be waiting */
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

struct discovery {
    struct blocks *blocks;
    const struct region *region;
    struct table is_leader;
    GArray *leaders; /* uint64_t */
    unsigned walked; /* instructions */
};

static void add_leader(struct discovery *discovery, uint64_t address)
{
    if (address < discovery->region->start || address >= discovery->region->end)
        return;
    uint64_t *known = table_at(&discovery->is_leader, address);
    if (!*known && !blocks_find(discovery->blocks, address))
        g_array_append_val(discovery->leaders, address);
    *known = true;
}

/** Looking up every address would be slow, and a short block may as well overlap an older one. */
static bool ends_run(const struct discovery *discovery, uint64_t address, unsigned length)
{
    return address >= discovery->region->end || table_find(&discovery->is_leader, address) ||
           (length >= SHORT_RUN && blocks_find(discovery->blocks, address));
}

/** Decodes up to the next branch or leader. */
static void walk(struct discovery *discovery, uint64_t address)
{
    struct insn insn;
    for (unsigned length = 1; fetch(discovery->blocks, address, &insn); length++) {
        address = insn_end(&insn);
        if (insn.flow == FLOW_CONDITIONAL || flow_is_call(insn.flow))
            add_leader(discovery, address);
        if (insn.flow == FLOW_JUMP || insn.flow == FLOW_CONDITIONAL)
            add_leader(discovery, insn.operand);
        if (++discovery->walked >= DISCOVERY_MAX_INSNS || insn.flow != FLOW_NEXT ||
            ends_run(discovery, address, length))
            return;
    }
}

static bool leaves_scratch(uint16_t touched)
{
    return __builtin_popcount(touched | 1U << RSP) <= GENERAL_REGS - 2;
}

/** Appends the block's instructions to the fresh ones, so that they lie in a row. */
static struct block *cut_block(struct discovery *discovery, uint64_t address)
{
    struct block block = {.address = address, .end = address, .flow = FLOW_NEXT};
    for (struct insn insn; block.flow == FLOW_NEXT;) {
        if ((block.count && ends_run(discovery, block.end, block.count)) ||
            !fetch(discovery->blocks, block.end, &insn))
            break;
        if (block.count == BLOCK_MAX_INSNS || !leaves_scratch(block.touched | insn.touched)) {
            add_leader(discovery, block.end);
            break;
        }
        g_array_append_val(discovery->blocks->fresh, insn);
        block.count++;
        block.words += insn.access_count + insn.is_repeated;
        block.thread_local |= insn.accesses[0].thread_local || insn.accesses[1].thread_local;
        block.touched |= insn.touched;
        block.end = insn_end(&insn);
        block.flow = insn.flow;
        block.target = insn.operand;
    }
    return block.count ? obstack_copy(&discovery->blocks->memory, &block, sizeof block) : NULL;
}

int blocks_compare(const void *a, const void *b)
{
    const struct block *first = *(struct block *const *)a, *second = *(struct block *const *)b;
    return rising(first->address, second->address);
}

/** Cuts a block at each of the first `count` leaders, and at those that cutting adds. */
static GPtrArray *cut_blocks(struct discovery *discovery, unsigned count)
{
    struct blocks *blocks = discovery->blocks;
    GPtrArray *found = g_ptr_array_sized_new(count);
    g_array_set_size(blocks->fresh, 0);
    g_array_set_size(discovery->leaders, count);
    for (unsigned i = 0;
         i < discovery->leaders->len && blocks->fresh->len < 2 * DISCOVERY_MAX_INSNS; i++) {
        uint64_t address = g_array_index(discovery->leaders, uint64_t, i);
        struct block *block = blocks_find(blocks, address) ? NULL : cut_block(discovery, address);
        if (!block)
            continue;
        block->id = blocks->all->len;
        g_ptr_array_add(blocks->all, block);
        g_ptr_array_add(found, block);
        *paged_table_at(&blocks->by_address, address) = (uintptr_t)block;
    }
    for (unsigned i = 0, at = 0; i < found->len; i++) {
        struct block *block = found->pdata[i];
        struct block *after = flow_is_call(block->flow) ? blocks_find(blocks, block->end) : NULL;
        block->fresh = &g_array_index(blocks->fresh, struct insn, at);
        at += block->count;
        if (after)
            after->entered_indirectly = after->after_call = true;
    }
    return found;
}

GPtrArray *blocks_discover(struct blocks *blocks, uint64_t address)
{
    g_autoptr(GArray) leaders = g_array_new(false, false, sizeof(uint64_t));
    struct discovery discovery = {.blocks = blocks,
                                  .region = regions_find(&blocks->image->regions, address),
                                  .leaders = leaders};
    // A burst starts anywhere. Its start splits no block, which would add a counter to a hot loop.
    if (!discovery.region)
        return g_ptr_array_new();
    g_array_append_val(leaders, address);
    unsigned count = 0;
    while (count < leaders->len && discovery.walked < DISCOVERY_MAX_INSNS)
        walk(&discovery, g_array_index(leaders, uint64_t, count++));
    GPtrArray *found = cut_blocks(&discovery, count);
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

uint64_t blocks_after_padding(struct blocks *blocks, uint64_t address)
{
    for (struct insn insn; fetch(blocks, address, &insn) && insn.mnemonic == ZYDIS_MNEMONIC_NOP;)
        address = insn_end(&insn);
    return address;
}
