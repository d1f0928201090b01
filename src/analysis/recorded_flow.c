#include "analysis/recorded_flow.h"

#include "analysis/recorded_paths.h"
#include "base/order.h"

#include <math.h>

static bool decode_at(const struct profile *profile, const struct profile_function *function,
                      uint64_t address, struct insn *insn)
{
    struct decoding decoding;
    uint64_t offset = address - function->address;
    return offset < function->code_size && g_str_equal(profile->run.architecture, "x86_64") &&
           insn_decode(function->code + offset, function->code_size - offset, address, insn,
                       &decoding);
}

static void measure_code(const struct profile *profile, struct recorded_block *block)
{
    uint64_t at = block->first->address, count = 0;
    for (struct insn insn; decode_at(profile, block->first->function, at, &insn);
         at += insn.length) {
        count++;
        if (at == block->last->address) {
            block->instructions = (double)count;
            block->bytes = (double)(at + insn.length - block->first->address);
        }
        if (at >= block->last->address)
            return;
    }
}

static void add_blocks(struct recorded_flow *flow, const struct profile *profile,
                       const struct profile_function *function)
{
    const GArray *sums = profile->branches.blocks;
    double all_cycles = 0;
    for (unsigned i = 0; i < sums->len; i++)
        all_cycles += (double)g_array_index(sums, struct branch_sum, i).cycles;
    for (unsigned i = 0; i < sums->len; i++) {
        const struct branch_sum *sum = &g_array_index(sums, struct branch_sum, i);
        struct recorded_block block = {profile_location_at(profile, sum->from),
                                       profile_location_at(profile, sum->to),
                                       sum->count,
                                       NAN,
                                       NAN,
                                       NAN,
                                       NAN};
        if (function && block.first->function != function)
            continue;
        if (sum->timed) {
            block.cycles = (double)sum->cycles / (double)sum->timed;
            block.time = (double)sum->cycles / all_cycles;
        }
        measure_code(profile, &block);
        g_array_append_val(flow->blocks, block);
    }
}

/** Where the count of the blocks that cover an address changes. */
struct boundary {
    uint32_t function;
    uint64_t address;
    int64_t change; /* then, once summed, the count from here on */
};

static int compare_boundaries(const void *left, const void *right)
{
    const struct boundary *a = left, *b = right;
    return rising(a->function, b->function) ?: rising(a->address, b->address);
}

/** Counts the blocks that ran through each address without a taken branch there. */
static GArray *list_passings(const GArray *blocks)
{
    GArray *all = g_array_new(false, false, sizeof(struct boundary));
    for (unsigned i = 0; i < blocks->len; i++) {
        const struct recorded_block *block = &g_array_index(blocks, struct recorded_block, i);
        uint32_t function = block->first->function->id;
        struct boundary ends[] = {{function, block->first->address, (int64_t)block->count},
                                  {function, block->last->address, -(int64_t)block->count}};
        g_array_append_vals(all, ends, G_N_ELEMENTS(ends));
    }
    g_array_sort(all, compare_boundaries);
    for (unsigned i = 1; i < all->len; i++)
        g_array_index(all, struct boundary, i).change +=
            g_array_index(all, struct boundary, i - 1).change;
    return all;
}

static double passings_at(const GArray *passings, const struct profile_location *location)
{
    struct boundary wanted = {location->function->id, location->address, 0};
    unsigned low = 0;
    for (unsigned high = passings->len; low < high;) {
        unsigned middle = low + (high - low) / 2;
        if (compare_boundaries(&g_array_index(passings, struct boundary, middle), &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? (double)g_array_index(passings, struct boundary, low - 1).change : 0;
}

static double falls_into(const void *passings, const struct profile_location *location)
{
    return passings_at(
        passings, &(struct profile_location){location->function, .address = location->address - 1});
}

/** By location. */
static uint64_t *count_by(const struct profile *profile, const GArray *sums, bool by_end)
{
    uint64_t *counts = g_new0(uint64_t, profile->locations->len + 1);
    for (unsigned i = 0; i < sums->len; i++) {
        const struct branch_sum *sum = &g_array_index(sums, struct branch_sum, i);
        counts[by_end ? sum->to : sum->from] += sum->count;
    }
    return counts;
}

static void add_edges(struct recorded_flow *flow, const struct profile *profile,
                      const struct profile_function *function, const GArray *passings)
{
    const GArray *sums = profile->branches.edges;
    g_autofree uint64_t *endings = count_by(profile, profile->branches.blocks, true);
    g_autofree uint64_t *takings = count_by(profile, sums, false);
    for (unsigned i = 0; i < sums->len; i++) {
        const struct branch_sum *sum = &g_array_index(sums, struct branch_sum, i);
        struct recorded_edge edge = {profile_location_at(profile, sum->from),
                                     profile_location_at(profile, sum->to), .count = sum->count};
        if (function && edge.from->function != function)
            continue;
        edge.mispredicted = sum->judged ? (double)sum->mispredicted : NAN;
        edge.mispredict_rate = edge.mispredicted / (double)sum->judged;
        double ended = endings[sum->from] ? (double)endings[sum->from] : NAN;
        edge.share = ended / (ended + passings_at(passings, edge.from)) * (double)sum->count /
                     (double)takings[sum->from];
        struct insn insn;
        edge.decoded = decode_at(profile, edge.from->function, edge.from->address, &insn) &&
                       insn.flow != FLOW_NEXT && insn.flow != FLOW_OTHER;
        edge.kind = edge.decoded ? branch_kind_of(insn.flow) : BRANCH_JUMP;
        g_array_append_val(flow->edges, edge);
    }
}

static int compare_edges(const void *left, const void *right)
{
    return falling(((const struct recorded_edge *)left)->count,
                   ((const struct recorded_edge *)right)->count);
}

static int compare_blocks(const void *left, const void *right)
{
    const struct recorded_block *a = left, *b = right;
    double first = fmax(a->time, 0), second = fmax(b->time, 0);
    return falling(first, second) ?: falling(a->count, b->count);
}

struct recorded_flow *recorded_flow_create(const struct profile *profile,
                                           const struct profile_function *function)
{
    struct recorded_flow *flow = g_new(struct recorded_flow, 1);
    *flow =
        (struct recorded_flow){g_array_new(false, false, sizeof(struct recorded_edge)),
                               .blocks = g_array_new(false, false, sizeof(struct recorded_block))};
    add_blocks(flow, profile, function);
    g_autoptr(GArray) passings = list_passings(flow->blocks);
    add_edges(flow, profile, function, passings);
    recorded_paths_add(flow, profile, function, falls_into, passings);
    g_array_sort(flow->edges, compare_edges);
    g_array_sort(flow->blocks, compare_blocks);
    return flow;
}

void recorded_flow_destroy(struct recorded_flow *flow)
{
    g_array_unref(flow->edges);
    g_array_unref(flow->blocks);
    g_array_unref(flow->loops);
    g_array_unref(flow->paths);
    g_free(flow);
}
