#include "trace/exact/ledger.h"

#include "base/order.h"

struct entry {
    uint64_t address, end, target;
    uint32_t id, lengths;
    uint32_t counter; /* plus one, or 0 */
    uint8_t count, flow;
    bool was_cut;
};

void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){.blocks = g_array_new(false, true, sizeof(struct entry)),
                              .lengths = g_byte_array_new(),
                              .passages = g_array_new(false, false, sizeof(struct passage))};
}

void ledger_deinit(struct ledger *ledger)
{
    g_array_unref(ledger->blocks);
    g_byte_array_unref(ledger->lengths);
    g_array_unref(ledger->passages);
    table_deinit(&ledger->indirect);
    table_deinit(&ledger->arrivals);
    table_deinit(&ledger->cuts);
    table_deinit(&ledger->calls);
}

static struct entry *entry_of(const struct ledger *ledger, uint32_t block)
{
    return &g_array_index(ledger->blocks, struct entry, block);
}

static bool is_direct(enum flow flow)
{
    return flow != FLOW_NEXT && !flow_is_indirect(flow);
}

uint32_t ledger_add_block(struct ledger *ledger, const struct block *block)
{
    bool taken = is_direct(block->flow) && ledger_counts_taken(block->address, block->target);
    bool counted = taken || block->flow == FLOW_CONDITIONAL;
    struct passage passage = {block->id, !taken, .to = taken ? block->target : block->end};
    if (counted)
        g_array_append_val(ledger->passages, passage);
    g_array_set_size(ledger->blocks, MAX(ledger->blocks->len, block->id + 1));
    *entry_of(ledger, block->id) = (struct entry){.address = block->address,
                                                  .end = block->end,
                                                  .target = block->target,
                                                  .id = block->id,
                                                  .lengths = ledger->lengths->len,
                                                  .counter = counted ? ledger->passages->len : 0,
                                                  .count = block->count,
                                                  .flow = block->flow};
    for (unsigned i = 0; i < block->count; i++)
        g_byte_array_append(ledger->lengths, &block->fresh[i].length, 1);
    return entry_of(ledger, block->id)->counter;
}

uint32_t ledger_indirect(struct ledger *ledger, uint32_t block, uint64_t to)
{
    // The pair does not fit in a key, so another pair may hold the first that is tried.
    for (uint64_t key = (table_hash(to) + block) >> 1;; key++) {
        uint64_t *known = table_at(&ledger->indirect, key);
        if (!*known)
            *known = g_array_append_val(ledger->passages, ((struct passage){block, .to = to}))->len;
        const struct passage *passage = ledger_passage(ledger, (uint32_t)*known - 1);
        if (passage->block == block && passage->to == to)
            return (uint32_t)*known - 1;
    }
}

void ledger_arrive(struct ledger *ledger, uint64_t address, int threads)
{
    if (address != UINT64_MAX)
        *table_at(&ledger->arrivals, address) += (uint64_t)threads;
}

static uint64_t cut_key(const struct entry *entry, uint64_t pc)
{
    return (uint64_t)entry->id << 32 | (uint32_t)(pc - entry->address);
}

void ledger_cut(struct ledger *ledger, uint32_t block, uint64_t pc)
{
    entry_of(ledger, block)->was_cut = true;
    ++*table_at(&ledger->cuts, cut_key(entry_of(ledger, block), pc));
}

void ledger_system_call(struct ledger *ledger, uint64_t address)
{
    ++*table_at(&ledger->calls, address);
}

static void add_edge(const struct ledger *ledger, const struct entry *entry, uint64_t to,
                     uint64_t count, struct exact_counts *counts)
{
    struct exact_edge edge = {.from = entry->end -
                                      ledger->lengths->data[entry->lengths + entry->count - 1],
                              .to = to,
                              .count = count,
                              .kind = flow_is_call(entry->flow)    ? EXACT_CALL
                                      : entry->flow == FLOW_RETURN ? EXACT_RETURN
                                                                   : EXACT_JUMP};
    g_array_append_val(counts->edges, edge);
}

/** Returns how many of the threads that entered a block ran all of it. */
static int64_t run_block(const struct ledger *ledger, const struct entry *entry, int64_t flow,
                         struct exact_counts *counts)
{
    uint64_t pc = entry->address;
    for (unsigned i = 0;; pc += ledger->lengths->data[entry->lengths + i++]) {
        if (entry->was_cut)
            flow -= (int64_t)table_get(&ledger->cuts, cut_key(entry, pc));
        if (i == entry->count || flow <= 0)
            return flow;
        g_array_append_val(counts->insns, ((struct exact_insn){pc, (uint64_t)flow}));
    }
}

static void settle_block(struct ledger *ledger, const struct entry *entry,
                         struct exact_counts *counts)
{
    int64_t flow =
        run_block(ledger, entry, (int64_t)table_get(&ledger->arrivals, entry->address), counts);
    if (entry->counter)
        flow -= (int64_t)ledger_passage(ledger, entry->counter - 1)->count;
    if (flow <= 0 || flow_is_indirect(entry->flow))
        return;
    bool taken = entry->flow != FLOW_NEXT && !ledger_counts_taken(entry->address, entry->target);
    *table_at(&ledger->arrivals, taken ? entry->target : entry->end) += (uint64_t)flow;
    if (taken)
        add_edge(ledger, entry, entry->target, (uint64_t)flow, counts);
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *first = a, *second = b;
    return rising(first->address, second->address);
}

void ledger_settle(struct ledger *ledger, struct exact_counts *counts)
{
    for (unsigned i = 0; i < ledger->passages->len; i++) {
        const struct passage *passage = ledger_passage(ledger, i);
        if (passage->count && passage->to != UINT64_MAX)
            *table_at(&ledger->arrivals, passage->to) += passage->count;
        if (passage->count && !passage->falls)
            add_edge(ledger, entry_of(ledger, passage->block), passage->to, passage->count, counts);
    }
    g_array_sort(ledger->blocks, compare_entries);
    for (unsigned i = 0; i < ledger->blocks->len; i++)
        settle_block(ledger, entry_of(ledger, i), counts);
    struct exact_insn call;
    for (size_t at = 0; table_next(&ledger->calls, &at, &call.address, &call.count);)
        g_array_append_val(counts->insns, call);
    ledger_deinit(ledger);
    ledger_init(ledger);
}
