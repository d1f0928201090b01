#include "analysis/listing.h"

#include "analysis/rates.h"
#include "base/order.h"
#include "binary/arch.h"
#include "binary/arm64.h"
#include "binary/disassemble.h"
#include "binary/vectors.h"

static const struct profile_insn unseen;

bool listing_is_arm64(const struct profile *profile)
{
    return arch_named(profile->run.architecture) == ARCH_ARM64;
}

static void decode_rows(struct listing *listing, struct core *core)
{
    const struct profile_function *function = listing->function;
    GArray *rows = g_array_sized_new(false, false, sizeof(struct row), 1);
    bool is_arm64 = listing_is_arm64(listing->profile);
    unsigned next_seen = 0, next_edge = 0;
    for (uint32_t at = 0; at < function->code_size;) {
        struct row row = {.offset = at, .seen = &unseen};
        struct decoding decoding;
        bool valid = !is_arm64 && insn_decode(function->code + at, function->code_size - at,
                                              function->address + at, &row.insn, &decoding);
        row.packed = valid && vectors_use(&row.insn, &decoding).packed;
        if (!valid)
            row.insn = (struct insn){.length = is_arm64 ? ARM64_INSN_SIZE : 1, .flow = FLOW_OTHER};
        else if (core)
            row.timing = core_timing(core, core_form(&decoding.insn, decoding.operands));
        for (; next_seen < function->insns->len; next_seen++) {
            const struct profile_insn *seen =
                &g_array_index(function->insns, struct profile_insn, next_seen);
            if (seen->offset > at)
                break;
            row.seen = seen->offset == at ? seen : row.seen;
        }
        for (; next_edge < function->edges->len; next_edge++) {
            uint32_t from = g_array_index(function->edges, struct edge, next_edge).offset;
            if (from > at)
                break;
            if (from == at && !row.edge_count++)
                row.first_edge = next_edge;
        }
        g_array_append_val(rows, row);
        at += row.insn.length;
    }
    listing->count = rows->len;
    listing->rows = (struct row *)g_array_free(rows, false);
}

static int compare_offset(const void *key, const void *element)
{
    uint64_t offset = *(const uint64_t *)key;
    const struct row *row = element;
    return rising(offset, row->offset);
}

struct row *listing_row_at(const struct listing *listing, uint64_t offset)
{
    return bsearch(&offset, listing->rows, listing->count, sizeof *listing->rows, compare_offset);
}

/** One way to arrive at an instruction, and how much of the wait there it accounts for. */
struct arrival {
    struct row *from, *to;
    double weight;
};

struct arrivals {
    const struct listing *listing;
    GArray *all;
    double penalty; /* of a misprediction, in the model's units */
};

/* A compare retires together with its branch, so its wait shows beyond the branch. */
static void arrive(struct arrivals *arrivals, struct row *from, struct row *to, double share,
                   double mispredicted)
{
    double executions = MAX(row_stat(from, INSN_PREDICTED), 1);
    double missed = mispredicted / executions * row_stat(from, INSN_MODELLED);
    double own = row_stat(from, INSN_TIME) + row_stat(from, INSN_FETCH_TIME) + 1;
    to->after_mispredict += missed;
    g_array_append_val(arrivals->all,
                       ((struct arrival){from, to, own * share + missed * arrivals->penalty}));
    struct row *before = from - (from > arrivals->listing->rows);
    if (from->insn.flow == FLOW_CONDITIONAL && before->insn.fuses && before->insn.access_count)
        g_array_append_val(
            arrivals->all,
            ((struct arrival){before, to, row_stat(before, INSN_MISS_TIME) * share}));
}

static void arrive_from(struct arrivals *arrivals, struct row *row)
{
    const struct listing *listing = arrivals->listing;
    const struct profile_function *function = listing->function;
    // Padding lies before a jump's target, and must not take its time.
    if (listing->profile->run.exact && !row->seen->stat[INSN_COUNTED])
        return;
    double executions = row_stat(row, listing_decisions(listing)), stayed = executions,
           stayed_wrongly = row_stat(row, INSN_MISPREDICTED);
    const struct edge *end, *edge = listing_edges(listing, row, &end);
    for (; edge < end; edge++) {
        struct row *to =
            edge->to_function == function->id ? listing_row_at(listing, edge->to_offset) : NULL;
        stayed -= (double)edge->count;
        stayed_wrongly -= (double)edge->mispredicted;
        if (to && executions > 0)
            arrive(arrivals, row, to, (double)edge->count / executions, (double)edge->mispredicted);
    }
    bool direct = row->insn.flow == FLOW_JUMP || row->insn.flow == FLOW_CONDITIONAL;
    struct row *target =
        direct ? listing_row_at(listing, row->insn.operand - function->address) : NULL;
    if (target && executions <= 0)
        arrive(arrivals, row, target, 0.5, 0);
    bool runs_on = row->insn.flow == FLOW_NEXT || row->insn.flow == FLOW_CONDITIONAL;
    if (runs_on && row + 1 < listing->rows + listing->count)
        arrive(arrivals, row, row + 1, executions > 0 ? MAX(stayed, 0) / executions : 1,
               MAX(stayed_wrongly, 0));
}

/* A sample lands on the instruction after the one that held up retirement. Where several lead
 * there, the model says which did. A repeated string instruction is interrupted part-way. */
static void move_time_back(struct listing *listing)
{
    const struct profile *profile = listing->profile;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct arrival));
    g_autofree double *inflow = g_new0(double, listing->count);
    struct arrivals arrivals = {listing, all,
                                (double)profile->machine.stat[MACHINE_MISPREDICT_PS] * 1e-3 *
                                    profile_ghz(profile) * CYCLE_PARTS};
    double total = MAX((double)listing->function->sampled.self_ns, 1);
    for (size_t i = 0; i < listing->count; i++)
        arrive_from(&arrivals, &listing->rows[i]);
    for (unsigned i = 0; i < all->len; i++) {
        const struct arrival *arrival = &g_array_index(all, struct arrival, i);
        if (!arrival->to->insn.is_repeated)
            inflow[arrival->to - listing->rows] += arrival->weight;
    }
    for (unsigned i = 0; i < all->len; i++) {
        const struct arrival *arrival = &g_array_index(all, struct arrival, i);
        double sum = inflow[arrival->to - listing->rows];
        if (sum > 0)
            arrival->from->time +=
                (double)arrival->to->seen->sampled.self_ns / total * arrival->weight / sum;
    }
    for (size_t i = 0; i < listing->count; i++)
        if (inflow[i] <= 0)
            listing->rows[i].time += (double)listing->rows[i].seen->sampled.self_ns / total;
}

void listing_init(struct listing *listing, const struct profile *profile,
                  const struct profile_function *function, struct core *core)
{
    *listing = (struct listing){.profile = profile, .function = function, .core = core};
    if (!function->code || arch_named(profile->run.architecture) == ARCH_OTHER) {
        listing->rows = g_new0(struct row, 1);
        return;
    }
    decode_rows(listing, core);
    if (!(profile->run.traits & RUN_PRECISE)) {
        move_time_back(listing);
        return;
    }
    for (struct row *row = listing->rows; row < listing->rows + listing->count; row++)
        row->time = (double)row->seen->sampled.self_ns / MAX((double)function->sampled.self_ns, 1);
}

char *listing_instruction_at(const struct profile *profile, const struct profile_function *function,
                             uint32_t offset)
{
    if (!listing_is_arm64(profile))
        return profile_instruction_at(function, offset);
    char text[DISASSEMBLY_SIZE];
    disassemble_arm64(function->code + offset, function->code_size - offset,
                      function->address + offset, text);
    return g_strdup(text);
}

const char *listing_shortfall(const struct profile *profile)
{
    if (!listing_is_arm64(profile))
        return NULL;
    return disassemble_knows_arm64() ? "on arm64, time is shown where samples landed, which is "
                                       "often just after the slow instruction"
                                     : "arm64 instructions are shown by their encodings; install "
                                       "Capstone (libcapstone) for their text";
}

void listing_deinit(struct listing *listing)
{
    g_free(listing->rows);
}

const struct edge *listing_edges(const struct listing *listing, const struct row *row,
                                 const struct edge **end)
{
    if (!row->edge_count)
        return *end = NULL;
    const struct edge *first =
        &g_array_index(listing->function->edges, struct edge, row->first_edge);
    *end = first + row->edge_count;
    return first;
}

enum insn_stat listing_decisions(const struct listing *listing)
{
    return listing->profile->run.exact ? INSN_COUNTED : INSN_PREDICTED;
}

double listing_total(const struct listing *listing, enum insn_stat stat)
{
    double total = 0;
    for (size_t i = 0; i < listing->count; i++)
        total += row_stat(&listing->rows[i], stat);
    return total;
}

double row_divider_cycles(const struct listing *listing, const struct row *row)
{
    for (unsigned i = 0; row->timing && i < row->timing->use_count; i++)
        if (listing->core->resources[row->timing->uses[i].resource].divider)
            return row->timing->uses[i].cycles;
    return 0;
}
