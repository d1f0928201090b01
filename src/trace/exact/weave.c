#include "trace/exact/weave.h"

enum {
    TABLE_BYTES = LOOKUP_ENTRIES * 8,
    SALT_STEP = 40503, /* odd, so that no two blocks of one table get the same salt */
    CONDITIONS = 16,
    DISCOVERED_INSNS = 4000, /* at a time */
};

/** What the ledger must be told of a thread that is taken out from here up to the next mark. */
struct mark {
    uint64_t address;
    uint32_t index;
    enum {
        MARK_MISSED,  /* in the routines: it has taken the branch of `missed_site`, if any */
        MARK_INSIDE,  /* the block of that index */
        MARK_OWING,   /* it has gone through the passage of that index, but has yet to count it */
        MARK_LOOKING, /* the same, for the indirect branch of `site` */
        MARK_ARRIVED, /* at its pc, with nothing left to count */
    } kind;
};

/* Serves the indirect branches of LOOKUP_ENTRIES blocks. A branch's slot is its target plus its
 * block's salt, so an entry that knows the slot and checks the target also knows the branch. */
struct lookup_table {
    uint64_t address, miss;
};

struct loom {
    struct weave *weave;
    struct batch batch;
    GArray *marks;
};

void weave_init(struct weave *weave, struct image *image, struct core *core,
                struct injector injector)
{
    *weave = (struct weave){.tables = g_array_new(false, false, sizeof(struct lookup_table))};
    cache_init(&weave->cache, image, core, injector);
    weave->cache.blocks.moves_flags = true;
    ledger_init(&weave->ledger);
    for (int i = 0; i < MAX_ARENAS; i++)
        weave->marks[i] = g_array_new(false, false, sizeof(struct mark));
}

void weave_deinit(struct weave *weave)
{
    cache_deinit(&weave->cache);
    ledger_deinit(&weave->ledger);
    for (int i = 0; i < MAX_ARENAS; i++)
        g_array_unref(weave->marks[i]);
    g_array_unref(weave->tables);
    table_deinit(&weave->chains);
}

void weave_flush(struct weave *weave)
{
    cache_flush(&weave->cache);
    weave->cache.blocks.moves_flags = true;
    for (int i = 0; i < MAX_ARENAS; i++)
        g_array_set_size(weave->marks[i], 0);
    g_array_set_size(weave->tables, 0);
    table_clear(&weave->chains);
}

bool weave_is_crowded(const struct weave *weave)
{
    return cache_is_crowded(&weave->cache) || weave->ledger.passages->len > TALLY_COUNTERS * 3 / 4;
}

uint64_t weave_find(const struct weave *weave, uint64_t pc)
{
    const struct block *block = blocks_find(&weave->cache.blocks, pc);
    return block && !weave->cache.broken ? block->translated[MODE_COUNT] : 0;
}

static struct arena *arena_of(struct weave *weave, uint64_t pc)
{
    return arenas_near(&weave->cache.arenas, &weave->cache.blocks.image->regions, pc);
}

static void mark(struct loom *loom, int kind, uint32_t index)
{
    struct mark mark = {assembler_here(&loom->batch.in.assembler), index, kind};
    g_array_append_val(loom->marks, mark);
}

static struct loom loom_begin(struct weave *weave, struct arena *arena)
{
    return (struct loom){weave, cache_begin(&weave->cache, arena),
                         weave->marks[arena - weave->cache.arenas.all]};
}

/** The ways out of the cache come last. */
static void loom_commit(struct loom *loom)
{
    mark(loom, MARK_ARRIVED, 0);
    cache_commit(&loom->batch);
}

/*      miss: mov ecx, [site]; mov [missed_site], ecx; jmp lookup_miss */
static void add_table(struct weave *weave, struct arena *arena)
{
    struct loom loom = loom_begin(weave, arena);
    struct assembler *a = &loom.batch.in.assembler;
    struct lookup_table table = {.miss = assembler_here(a)};
    a->state = (struct state){.resume = RESUME_AT_RAX, .saved = 1U << RAX | 1U << RCX};
    mark(&loom, MARK_LOOKING, 0);
    emit_move(a, reg32(RCX), slot(4, CONTROL(head.site)));
    emit_move(a, slot(4, CONTROL(head.missed_site)), reg32(RCX));
    mark(&loom, MARK_MISSED, 0);
    emit_jump(a, arena->routines.lookup_miss);
    loom_commit(&loom);

    table.address = (arena->top + TABLE_BYTES - 1) / TABLE_BYTES * TABLE_BYTES;
    arena->top = table.address + TABLE_BYTES;
    g_autofree uint64_t *slots = g_malloc(TABLE_BYTES);
    for (size_t i = 0; i < LOOKUP_ENTRIES; i++)
        slots[i] = table.miss;
    weave->cache.broken |=
        !memory_write(weave->cache.arenas.injector.memory, table.address, slots, TABLE_BYTES);
    g_array_append_val(weave->tables, table);
}

static const struct lookup_table *table_of(const struct weave *weave, uint32_t block)
{
    return &g_array_index(weave->tables, struct lookup_table, block / LOOKUP_ENTRIES);
}

static uint16_t salt_of(uint32_t block)
{
    return (uint16_t)(block * SALT_STEP);
}

static struct operand counter_at(uint32_t counter)
{
    return slot(8, (int32_t)(offsetof(struct tally_area, counters) + counter * sizeof(uint64_t)));
}

/*      mov rcx, [counter]; lea rcx, [rcx + 1]; mov [counter], rcx */
static void emit_count_in_rcx(struct loom *loom, uint32_t counter)
{
    struct assembler *a = &loom->batch.in.assembler;
    emit_move(a, reg64(RCX), counter_at(counter));
    emit_advance(a, RCX, 1);
    emit_move(a, counter_at(counter), reg64(RCX));
    mark(loom, MARK_ARRIVED, 0);
}

/** What follows a branch that has gone to `pc`. `counter` is plus one, or 0 for none. */
static void emit_passage(struct loom *loom, uint64_t pc, uint32_t counter)
{
    struct assembler *a = &loom->batch.in.assembler;
    assembler_at(a, pc);
    mark(loom, counter ? MARK_OWING : MARK_ARRIVED, counter - 1);
    if (!counter)
        return;
    if (blocks_flags_dead(loom->batch.in.blocks, pc)) {
        emit(a, ZYDIS_MNEMONIC_ADD, counter_at(counter - 1), immediate(1, 1));
        mark(loom, MARK_ARRIVED, 0);
    } else {
        emit_save(a, RCX);
        emit_count_in_rcx(loom, counter - 1);
        emit_restore(a, RCX);
    }
}

static void emit_go(struct loom *loom, uint64_t pc, uint32_t counter)
{
    emit_passage(loom, pc, counter);
    instrument_link(&loom->batch.in, pc, MODE_COUNT);
}

static ZydisMnemonic opposite_of(ZydisMnemonic branch)
{
    static const ZydisMnemonic pairs[CONDITIONS] = {
        ZYDIS_MNEMONIC_JO, ZYDIS_MNEMONIC_JNO, ZYDIS_MNEMONIC_JB,  ZYDIS_MNEMONIC_JNB,
        ZYDIS_MNEMONIC_JZ, ZYDIS_MNEMONIC_JNZ, ZYDIS_MNEMONIC_JBE, ZYDIS_MNEMONIC_JNBE,
        ZYDIS_MNEMONIC_JS, ZYDIS_MNEMONIC_JNS, ZYDIS_MNEMONIC_JP,  ZYDIS_MNEMONIC_JNP,
        ZYDIS_MNEMONIC_JL, ZYDIS_MNEMONIC_JNL, ZYDIS_MNEMONIC_JLE, ZYDIS_MNEMONIC_JNLE};
    int i = 0;
    while (i < CONDITIONS - 1 && pairs[i] != branch)
        i++;
    return pairs[i ^ 1];
}

/* forward:             jcc target; count
 * backward:            jncc past; count; jmp target; past:
 * jrcxz and loop:      it, to taken; jmp past; taken: jmp target; past: */
static void emit_conditional(struct loom *loom, const struct block *block, const struct insn *insn,
                             uint32_t counter)
{
    struct assembler *a = &loom->batch.in.assembler;
    bool backward = ledger_counts_taken(block->address, block->target);
    if (insn->touched) {
        emit_bytes(a, insn->bytes, insn->length);
        uint64_t taken = assembler_here(a);
        emit_passage(loom, block->end, backward ? 0 : counter);
        uint64_t past = emit_branch(a, ZYDIS_MNEMONIC_JMP, 1);
        assembler_aim(a, taken, 1, assembler_here(a));
        emit_go(loom, block->target, backward ? counter : 0);
        assembler_aim(a, past, 1, assembler_here(a));
    } else if (backward) {
        uint64_t past = emit_branch(a, opposite_of(insn->mnemonic), 1);
        emit_go(loom, block->target, counter);
        assembler_aim(a, past, 1, assembler_here(a));
    } else {
        instrument_branch(&loom->batch.in, insn->mnemonic, block->target, MODE_COUNT);
        emit_passage(loom, block->end, counter);
    }
}

/*      mov [site], id + 1; take the target; mov rcx, table / 8; lea cx, [rax + salt]; jmp [rcx * 8]
 */
static void emit_indirect(struct loom *loom, const struct block *block, const struct insn *insn)
{
    struct assembler *a = &loom->batch.in.assembler;
    struct operand cx = {.kind = OPERAND_REG, .size = 2, .reg = RCX};
    emit_move(a, slot(4, CONTROL(head.site)), immediate(block->id + 1, 4));
    instrument_take_target(&loom->batch.in, insn);
    // The branch has taken effect before the last of those instructions.
    g_array_append_val(loom->marks, ((struct mark){a->arena + a->state.offset, 0, MARK_LOOKING}));
    emit_move(a, reg64(RCX),
              immediate((int64_t)(table_of(loom->weave, block->id)->address / 8), 8));
    emit(a, ZYDIS_MNEMONIC_LEA, cx, memory_at(8, RAX, NO_REG, 1, salt_of(block->id)));
    emit(a, ZYDIS_MNEMONIC_JMP, memory_at(8, NO_REG, RCX, 8, 0), NOTHING);
}

static void emit_block(struct loom *loom, struct block *block)
{
    struct assembler *a = &loom->batch.in.assembler;
    uint32_t counter = ledger_add_block(&loom->weave->ledger, block);
    const struct insn *last = &block->fresh[block->count - 1];
    block->translated[MODE_COUNT] = assembler_here(a);
    g_ptr_array_add(loom->batch.placed, block);
    a->state = (struct state){.pc = block->address};
    mark(loom, MARK_INSIDE, block->id);
    for (const struct insn *insn = block->fresh; insn <= last && insn->flow == FLOW_NEXT; insn++)
        instrument_copy(a, insn);
    if (block->flow == FLOW_CALL)
        instrument_push_return(&loom->batch.in, block->end);
    if (block->flow == FLOW_CONDITIONAL)
        emit_conditional(loom, block, last, counter);
    else if (flow_is_indirect(block->flow))
        emit_indirect(loom, block, last);
    else if (block->flow != FLOW_NEXT)
        emit_go(loom, block->target, counter);
}

uint64_t weave_translate(struct weave *weave, uint64_t pc)
{
    struct arena *arena = arena_of(weave, pc);
    g_autoptr(GPtrArray) found = blocks_discover(&weave->cache.blocks, pc, DISCOVERED_INSNS);
    if (!found->len)
        return 0;
    while (weave->tables->len * LOOKUP_ENTRIES < weave->cache.blocks.all->len)
        add_table(weave, arena);
    struct loom loom = loom_begin(weave, arena);
    for (unsigned i = 0; i < found->len; i++) {
        struct block *block = found->pdata[i],
                     *next = i + 1 < found->len ? found->pdata[i + 1] : NULL;
        emit_block(&loom, block);
        if (block_falls_through(block) && (!next || next->address != block->end))
            emit_go(&loom, block->end, 0);
    }
    loom_commit(&loom);
    return weave_find(weave, pc);
}

/*      mov rcx, -pc; lea rcx, [rcx + rax]; jrcxz found; mov rcx, next; jmp rcx; found: */
static void emit_check_target(struct assembler *a, uint64_t pc, uint64_t next)
{
    a->state = (struct state){.resume = RESUME_AT_RAX, .saved = 1U << RAX | 1U << RCX};
    emit_move(a, reg64(RCX), immediate(-(int64_t)pc, 8));
    emit(a, ZYDIS_MNEMONIC_LEA, reg64(RCX), memory_at(8, RCX, RAX, 1, 0));
    uint64_t found = emit_branch(a, ZYDIS_MNEMONIC_JRCXZ, 1);
    if (llabs((int64_t)(next - found)) < INT32_MAX / 2) {
        emit_jump(a, next);
    } else {
        emit_move(a, reg64(RCX), immediate((int64_t)next, 8));
        emit(a, ZYDIS_MNEMONIC_JMP, reg64(RCX), NOTHING);
    }
    assembler_aim(a, found, 1, assembler_here(a));
}

void weave_look_up(struct weave *weave, uint32_t counter)
{
    struct passage *passage = ledger_passage(&weave->ledger, counter);
    const struct lookup_table *table = table_of(weave, passage->block);
    uint64_t slot = table->address + (uint16_t)(passage->to + salt_of(passage->block)) * 8UL;
    uint64_t *chain = table_at(&weave->chains, slot), next = *chain ? *chain : table->miss;
    struct loom loom = loom_begin(weave, arena_of(weave, passage->to));
    struct assembler *a = &loom.batch.in.assembler;
    *chain = assembler_here(a);
    mark(&loom, MARK_LOOKING, 0);
    emit_check_target(a, passage->to, next);
    emit_count_in_rcx(&loom, counter);
    assembler_at(a, passage->to);
    emit_restore(a, RAX);
    emit_restore(a, RCX);
    instrument_link(&loom.batch.in, passage->to, MODE_COUNT);
    loom_commit(&loom);
    passage->looked_up = true;
    if (!weave->cache.broken)
        memory_write(weave->cache.arenas.injector.memory, slot, chain, sizeof *chain);
}

static struct mark find_mark(const struct weave *weave, uint64_t address)
{
    const struct arenas *arenas = &weave->cache.arenas;
    for (unsigned i = 0; i < arenas->count; i++) {
        const struct mark *marks = (const struct mark *)weave->marks[i]->data;
        size_t low = 0,
               high = address - arenas->all[i].base < ARENA_SIZE ? weave->marks[i]->len : 0;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (marks[middle].address <= address)
                low = middle + 1;
            else
                high = middle;
        }
        if (low)
            return marks[low - 1];
    }
    return (struct mark){.kind = MARK_MISSED};
}

static bool recover(const struct weave *weave, uint64_t tally, struct user_regs_struct *regs,
                    struct control_head *head)
{
    struct arenas as_seen = weave->cache.arenas;
    as_seen.control = tally;
    regs->gs_base = 0;
    return arenas_recover(&as_seen, regs, head);
}

bool weave_peek(const struct weave *weave, uint64_t tally, struct user_regs_struct *regs)
{
    return recover(weave, tally, regs, &(struct control_head){0});
}

bool weave_leave(struct weave *weave, uint64_t tally, struct user_regs_struct *regs,
                 uint32_t *passage)
{
    struct ledger *ledger = &weave->ledger;
    struct mark mark = find_mark(weave, regs->rip);
    struct control_head head;
    *passage = 0;
    if (!recover(weave, tally, regs, &head))
        return false;
    if (mark.kind == MARK_INSIDE) {
        ledger_cut(ledger, mark.index, regs->rip);
        return true;
    }
    uint32_t site = mark.kind == MARK_LOOKING ? head.site : head.missed_site;
    if (site - 1 < ledger->blocks->len)
        *passage = ledger_indirect(ledger, site - 1, regs->rip) + 1;
    if (*passage || mark.kind == MARK_OWING)
        ledger_passage(ledger, *passage ? *passage - 1 : mark.index)->count++;
    ledger_arrive(ledger, regs->rip, -1);
    return !head.missed_site ||
           memory_write(weave->cache.arenas.injector.memory, tally + CONTROL(head.missed_site),
                        &(uint32_t){0}, sizeof head.missed_site);
}

bool weave_harvest(struct weave *weave, uint64_t tally)
{
    enum {
        PAGE_COUNTERS = 512
    };
    static const uint64_t zeros[PAGE_COUNTERS];
    const struct memory *memory = weave->cache.arenas.injector.memory;
    size_t count = MIN(weave->ledger.passages->len, TALLY_COUNTERS);
    for (size_t first = 0; first < count; first += PAGE_COUNTERS) {
        uint64_t page[PAGE_COUNTERS], at = tally + offsetof(struct tally_area, counters[first]);
        if (!memory_read(memory, at, page, sizeof page))
            return false;
        if (memcmp(page, zeros, sizeof page) == 0)
            continue;
        for (size_t i = first; i < MIN(count, first + PAGE_COUNTERS); i++)
            ledger_passage(&weave->ledger, i)->count += page[i - first];
        memory_write(memory, at, zeros, sizeof zeros);
    }
    return true;
}
