#include "analysis/culprit.h"

#include "analysis/shared_lines.h"

enum {
    ENOUGH_SAMPLES = 20
};

/* Samples choose only among the instructions with at least this much of the best one's evidence. */
static const double CONTENDER = 0.05;

const struct core_resource *culprit_busiest_ports(const struct listing *listing)
{
    double busy[CORE_MAX_RESOURCES] = {0}, most = 0;
    const struct core_resource *busiest = NULL;
    for (const struct row *row = listing->rows; row < listing->rows + listing->count; row++)
        for (unsigned i = 0; row->timing && !row->insn.is_move && i < row->timing->use_count; i++) {
            const struct timing_use *use = &row->timing->uses[i];
            const struct core_resource *resource = &listing->core->resources[use->resource];
            busy[use->resource] += use->cycles * row_stat(row, INSN_MODELLED);
            if (!resource->divider && busy[use->resource] > most) {
                most = busy[use->resource];
                busiest = resource;
            }
        }
    return busiest;
}

static double cycles_on(const struct listing *listing, const struct row *row,
                        const struct core_resource *resource)
{
    for (unsigned i = 0; row->timing && !row->insn.is_move && i < row->timing->use_count; i++)
        if (&listing->core->resources[row->timing->uses[i].resource] == resource)
            return row->timing->uses[i].cycles;
    return 0;
}

static double miss_evidence(const struct row *row, enum insn_stat latency)
{
    // A store's miss holds up some later instruction, so its own wait says nothing.
    double overlapped = row_stat(row, latency) * CYCLE_PARTS / NS_PARTS / 4;
    return overlapped > 0 ? overlapped + row_stat(row, INSN_MISS_TIME) : 0;
}

static double evidence(const struct listing *listing, const struct row *row, enum cause cause,
                       const struct core_resource *ports)
{
    double executions = row_stat(row, INSN_MODELLED);
    switch (cause) {
    case CAUSE_MEMORY_LATENCY:
    case CAUSE_TLB:
        return miss_evidence(row, INSN_MISS_LATENCY);
    case CAUSE_SHARING:
        return miss_evidence(row, INSN_LOST_LATENCY);
    case CAUSE_MEMORY_BANDWIDTH:
        return row->insn.is_repeated ? row->time * (listing_total(listing, INSN_STREAM_LINES) + 1)
                                     : row_stat(row, INSN_STREAM_LINES);
    case CAUSE_STORE_FORWARDING:
        return row_stat(row, INSN_BLOCKED_TIME);
    case CAUSE_SPLIT_ACCESS:
        return row_stat(row, INSN_SPLIT_TIME);
    case CAUSE_ATOMIC:
        return row_stat(row, INSN_ATOMIC_TIME);
    case CAUSE_BRANCH_MISPREDICT:
        return row_stat(row, INSN_MISPREDICTED);
    case CAUSE_DEPENDENCY_CHAIN:
        return row_stat(row, INSN_CORE_TIME) > row_stat(row, INSN_SLOT_TIME)
                   ? row_stat(row, INSN_CORE_TIME) - row_stat(row, INSN_SLOT_TIME)
                   : 0;
    case CAUSE_DIVIDER:
        return executions * row_divider_cycles(listing, row);
    case CAUSE_PORT_PRESSURE:
        return executions * cycles_on(listing, row, ports);
    case CAUSE_FRONTEND:
        return row_stat(row, INSN_FETCH_TIME);
    case CAUSE_INSTRUCTION_COUNT:
        return row_stat(row, INSN_COUNTED) + executions;
    default:
        return (double)(row->seen->sampled.syscall_ns + row->seen->sampled.trap_ns +
                        row->seen->sampled.faults);
    }
}

/** Whether the instruction with the cause is also the one that holds up retirement. */
static bool waits_itself(enum cause cause)
{
    return cause_class(cause) == CLASS_MEMORY_BOUND || cause == CAUSE_DEPENDENCY_CHAIN ||
           cause == CAUSE_DIVIDER;
}

struct culprit culprit_find(const struct listing *listing, enum cause cause)
{
    if (cause == CAUSE_SHARING && !(listing_total(listing, INSN_LOST) > 0)) {
        const struct event_line *victim = shared_lines_victim(listing->profile, listing->function);
        return (struct culprit){victim ? listing_row_at(listing, victim->offset) : NULL, 1};
    }
    const struct core_resource *ports =
        cause == CAUSE_PORT_PRESSURE ? culprit_busiest_ports(listing) : NULL;
    g_autofree double *weights = g_new(double, listing->count);
    double total = 0, most = 0, sampled = 0, best = 0;
    for (size_t i = 0; i < listing->count; i++) {
        total += weights[i] = evidence(listing, &listing->rows[i], cause, ports);
        most = MAX(most, weights[i]);
    }
    for (size_t i = 0; i < listing->count; i++)
        sampled += weights[i] > most * CONTENDER ? listing->rows[i].time : 0;
    bool ask_samples = waits_itself(cause) &&
                       sampled * (double)listing->function->sampled.samples >= ENOUGH_SAMPLES;
    struct culprit culprit = {0};
    for (size_t i = 0; i < listing->count; i++) {
        if (weights[i] <= most * CONTENDER)
            continue;
        double share = weights[i] / total;
        if (ask_samples)
            share = (share + 2 * listing->rows[i].time / sampled) / 3;
        if (share > best)
            culprit = (struct culprit){&listing->rows[i], best = share};
    }
    return culprit;
}
