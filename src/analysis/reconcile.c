#include "analysis/reconcile.h"

#include "analysis/rates.h"
#include "analysis/shared_lines.h"

#include <math.h>

enum {
    MIN_MODELLED = 300,
    MIN_PAGE_READINGS = 16,
    LONG_REPEAT_CYCLES = 150,
};

/* The instruction rate is this uncertain, so a model above the measured time by less is not cut. */
static const double RATE_TOLERANCE = 1.1;
/* An instruction stands for a cause that takes this much of its modelled time, and this many
 * cycles an execution. */
static const double DOMINANT = 0.3, LEAST_CYCLES = 0.01, OFTEN_FAR = 0.005, MOSTLY = 0.5;
static const double NEGLIGIBLE = 0.005;

/** The model's own, coarser causes. */
enum part {
    PART_SLOTS,
    PART_LATENCY,
    PART_DIVIDES,
    PART_PORTS,
    PART_MISPREDICTS,
    PART_FETCH,
    PART_MISSES,
    PART_STREAMS,
    PART_HAZARDS,
    PART_CONTENTION, /* known only from samples */
    PARTS
};

/** Sets of parts, by what they rest on. */
enum {
    FROM_TABLES = 1 << PART_LATENCY | 1 << PART_DIVIDES | 1 << PART_PORTS,
    SIMULATED = 1 << PART_MISPREDICTS | 1 << PART_FETCH | 1 << PART_MISSES | 1 << PART_STREAMS,
    CALIBRATED = 1 << PART_HAZARDS,
    ALL_PARTS = (1 << PARTS) - 1,
};

/* How far beyond the model's figure a part may grow, as a multiple of it: at once, since
 * calibration finds the best case, and when samples on its own instructions bear it out. */
static const struct {
    double free, sampled;
} headroom[PARTS] = {
    [PART_LATENCY] = {0, 0.75},    [PART_DIVIDES] = {0.25, 1}, [PART_PORTS] = {0.25, 0.25},
    [PART_MISPREDICTS] = {0.4, 1}, [PART_MISSES] = {0, 20},    [PART_HAZARDS] = {0.4, 2},
};

/** In cycles an instruction. */
struct split {
    double cycles[PARTS]; /* which add up */
    double saving[PARTS]; /* each removed alone */
};

static double saved(const struct profile_function *function, enum what_if from, enum what_if to)
{
    return MAX(function_cpi(function, from) - function_cpi(function, to), 0);
}

/** Shares `cycles` among the parts from `first` to `last`, as their savings stand. */
static void share_out(struct split *split, double cycles, enum part first, enum part last)
{
    double sum = 0;
    for (enum part part = first; part <= last; part++)
        sum += split->saving[part];
    for (enum part part = first; part <= last && sum > 0; part++)
        split->cycles[part] = cycles * split->saving[part] / sum;
}

static double sum_parts(const struct split *split, unsigned parts)
{
    double sum = 0;
    for (enum part part = 0; part < PARTS; part++)
        sum += parts >> part & 1 ? split->cycles[part] : 0;
    return sum;
}

/** Takes up to `excess` from some parts, in proportion. Returns what is left to take. */
static double shrink(struct split *split, unsigned parts, double excess)
{
    double sum = sum_parts(split, parts), taken = MIN(excess, sum);
    for (enum part part = 0; part < PARTS && sum > 0; part++) {
        double kept = parts >> part & 1 ? 1 - taken / sum : 1;
        split->cycles[part] *= kept;
        split->saving[part] *= kept;
    }
    return excess - taken;
}

static struct split split_model(const struct profile_function *f)
{
    struct split split = {0};
    double core = function_cpi(f, CORE_AS_IS), stalls = saved(f, AS_IS, CORE_AS_IS);
    double slots =
        function_total(f, INSN_SLOT_TIME) / CYCLE_PARTS / function_total(f, INSN_MODELLED);
    // Misses and mispredictions lengthen each other: take the mean of removing either first.
    double memory = (saved(f, AS_IS, PERFECT_MEMORY) + saved(f, PERFECT_FLOW, CORE_AS_IS)) / 2;
    split.cycles[PART_SLOTS] = split.saving[PART_SLOTS] = slots;
    split.saving[PART_LATENCY] = saved(f, CORE_AS_IS, CORE_NO_LATENCY);
    split.saving[PART_DIVIDES] = saved(f, CORE_AS_IS, CORE_NO_DIVIDES);
    split.saving[PART_PORTS] = saved(f, CORE_AS_IS, CORE_NO_PORT_LIMIT);
    split.saving[PART_MISPREDICTS] = saved(f, AS_IS, NO_MISPREDICTS);
    split.saving[PART_FETCH] = saved(f, AS_IS, NO_FETCH_DELAYS);
    split.saving[PART_MISSES] = saved(f, AS_IS, NO_MISSES);
    split.saving[PART_STREAMS] = saved(f, AS_IS, NO_STREAM_LIMIT);
    // A hazard that keeps misses from overlapping is charged only what it costs without them.
    split.saving[PART_HAZARDS] =
        MIN(saved(f, AS_IS, NO_HAZARDS), saved(f, NO_MISSES, PERFECT_MEMORY));
    share_out(&split, MAX(core - slots, 0), PART_LATENCY, PART_PORTS);
    // Where either alone saves nothing, a handful of mispredictions must not get it all.
    split.saving[PART_FETCH] += NEGLIGIBLE * core;
    share_out(&split, MAX(stalls - memory, 0), PART_MISPREDICTS, PART_FETCH);
    share_out(&split, MIN(memory, stalls), PART_MISSES, PART_HAZARDS);
    split.saving[PART_LATENCY] = MIN(split.saving[PART_LATENCY], saved(f, AS_IS, NO_LATENCY));
    double inflated =
        function_cpi(f, AS_IS) - rates_likely_cycles(f) / function_total(f, INSN_MODELLED);
    shrink(&split, 1 << PART_MISSES | 1 << PART_STREAMS, MAX(inflated, 0));
    return split;
}

static bool keeps_missing(const struct row *row)
{
    return row_stat(row, INSN_MISSES) > MOSTLY * row_stat(row, INSN_MODELLED);
}

/** The cycles an instruction if the accesses that nearly always miss L1 all waited for memory. */
static double constant_misses_at_worst(const struct listing *listing)
{
    double misses = 0;
    for (const struct row *row = listing->rows; row < listing->rows + listing->count; row++)
        misses += keeps_missing(row) ? row_stat(row, INSN_MISSES) : 0;
    double ns = 1e-3 * (double)listing->profile->machine.stat[MACHINE_MEMORY_PS];
    return misses * ns * profile_ghz(listing->profile) /
           MAX(listing_total(listing, INSN_MODELLED), 1);
}

static bool stands_for(const struct listing *listing, const struct row *row, enum part part)
{
    double enough = MAX(DOMINANT * row_stat(row, INSN_TIME),
                        LEAST_CYCLES * CYCLE_PARTS * row_stat(row, INSN_MODELLED));
    switch (part) {
    case PART_DIVIDES:
        return row_divider_cycles(listing, row) > 0;
    case PART_LATENCY:
        return row_stat(row, INSN_CORE_TIME) - row_stat(row, INSN_SLOT_TIME) > enough;
    case PART_STREAMS:
        return row_stat(row, INSN_STREAM_LINES) > 0;
    case PART_MISPREDICTS:
        return row_stat(row, INSN_MISPREDICTED) > 0.02 * row_stat(row, INSN_PREDICTED) ||
               row->after_mispredict > 0.02 * row_stat(row, INSN_MODELLED) ||
               (!row->offset && row_stat(row, INSN_TIME) - row_stat(row, INSN_CORE_TIME) -
                                        row_stat(row, INSN_MISS_TIME) >
                                    enough);
    case PART_MISSES:
        return row_stat(row, INSN_MISS_TIME) > enough || keeps_missing(row) ||
               row_stat(row, INSN_FAR_MISSES) > OFTEN_FAR * row_stat(row, INSN_MODELLED);
    case PART_HAZARDS:
        return row_stat(row, INSN_BLOCKED_TIME) + row_stat(row, INSN_SPLIT_TIME) +
                   row_stat(row, INSN_ATOMIC_TIME) >
               enough;
    default:
        return false;
    }
}

/** The cycles by which samples on a row exceed the model's time on it, out of `modelled`
 * instructions. Negative if they fall short. */
static double excess_on(const struct row *row, double cpi, double modelled)
{
    return row->time * cpi - row_stat(row, INSN_TIME) / CYCLE_PARTS / MAX(modelled, 1);
}

/** The same for a part's own instructions together, but never negative. */
static double unmodelled_on(const struct listing *listing, enum part part, double cpi)
{
    double modelled = listing_total(listing, INSN_MODELLED), total = 0;
    for (const struct row *row = listing->rows; row < listing->rows + listing->count; row++)
        total += stands_for(listing, row, part) ? excess_on(row, cpi, modelled) : 0;
    return MAX(total, 0);
}

/** The same for the blocks with a store that keeps missing. It fills the store queue, and the wait
 * then shows on any instruction near it. */
static double unmodelled_near_stores(const struct listing *listing, double cpi)
{
    double modelled = listing_total(listing, INSN_MODELLED), total = 0, block = 0;
    bool stalls = false;
    for (const struct row *row = listing->rows; row < listing->rows + listing->count; row++) {
        const struct access *access = row->insn.accesses;
        stalls |= keeps_missing(row) && access->writes && !access->reads;
        block += excess_on(row, cpi, modelled);
        if (row->insn.flow == FLOW_NEXT)
            continue;
        total += stalls ? block : 0;
        block = 0;
        stalls = false;
    }
    return total;
}

/* Threads on one core's two hyperthreads share its caches. A line that both write is then never
 * slow when timed, and yet each write undoes the other's work. */
static double contention(const struct listing *listing, double cpi)
{
    const struct event_line *victim = shared_lines_victim(listing->profile, listing->function);
    const struct row *row = victim ? listing_row_at(listing, victim->offset) : NULL;
    return row ? fmax(excess_on(row, cpi, listing_total(listing, INSN_MODELLED)), 0) : 0;
}

/** Gives up to `missing` cycles to some parts, as their room stands. Returns what is left. */
static double fill(struct split *split, const double *room, unsigned parts, double missing)
{
    double sum = 0;
    for (enum part part = 0; part < PARTS; part++)
        sum += parts >> part & 1 ? room[part] : 0;
    for (enum part part = 0; part < PARTS && sum > 0; part++) {
        double added = parts >> part & 1 ? room[part] * MIN(missing / sum, 1) : 0;
        split->cycles[part] += added;
        split->saving[part] += added;
    }
    return MAX(missing - sum, 0);
}

static void grow(struct split *split, const struct listing *listing, double cpi, double missing)
{
    const struct profile_function *f = listing->function;
    double room[PARTS];
    for (enum part part = 0; part < PARTS; part++)
        room[part] =
            CLAMP(unmodelled_on(listing, part, cpi), split->cycles[part] * headroom[part].free,
                  split->cycles[part] * headroom[part].sampled);
    // Timing a load gives a prefetcher time that it lacks in the program. Samples overrule it.
    double on_misses =
        MAX(unmodelled_on(listing, PART_MISSES, cpi), unmodelled_near_stores(listing, cpi));
    room[PART_MISSES] = MAX(room[PART_MISSES], MIN(on_misses, constant_misses_at_worst(listing)));
    room[PART_FETCH] = saved(f, SLOWEST_FETCH, AS_IS);
    // A stream of stores holds up whatever comes next, so only some of its samples are its own.
    room[PART_STREAMS] =
        MIN(saved(f, SLOWEST_STREAMS, AS_IS), 2 * unmodelled_on(listing, PART_STREAMS, cpi));
    room[PART_CONTENTION] = contention(listing, cpi);
    missing = fill(split, room, 1 << PART_CONTENTION, missing);
    // What rests on tables is the less likely to be wrong.
    fill(split, room, FROM_TABLES, fill(split, room, SIMULATED | CALIBRATED, missing));
}

/** Returns the cycles that the parts are shares of. */
static double fit_to(struct split *split, const struct listing *listing, double cpi)
{
    double modelled = sum_parts(split, ALL_PARTS);
    if (modelled < cpi) {
        grow(split, listing, cpi, cpi - modelled);
        return cpi;
    }
    double excess = MAX(modelled - cpi * RATE_TOLERANCE, 0);
    shrink(split, FROM_TABLES | CALIBRATED, shrink(split, SIMULATED, excess));
    return sum_parts(split, ALL_PARTS);
}

/** What a TLB miss adds: the difference that touching the page first makes, if it is clear. */
static double translation_ns(const struct profile_function *f)
{
    double cold = function_total(f, INSN_COLD_PAGES), warm = function_total(f, INSN_WARMED_PAGES);
    if (cold < MIN_PAGE_READINGS || warm < MIN_PAGE_READINGS)
        return 0;
    double cold_ns = function_total(f, INSN_COLD_PAGE_LATENCY) / NS_PARTS / cold;
    double warm_ns = function_total(f, INSN_WARMED_PAGE_LATENCY) / NS_PARTS / warm;
    // Readings are a few far misses among many near ones, so they scatter more than their mean.
    double doubt = 2 * sqrt(MAX(cold_ns, 1) * 100 / warm);
    return cold_ns - warm_ns > doubt ? cold_ns - warm_ns : 0;
}

static double fraction(double part, double whole)
{
    return whole > 0 ? MIN(part / whole, 1) : 0;
}

/** Spreads the parts over the causes. */
static void name_causes(const struct profile_function *f, const double *parts, double whole,
                        double translation, double *causes)
{
    double pages = function_total(f, INSN_COLD_PAGES) + function_total(f, INSN_WARMED_PAGES);
    double lost =
        fraction(function_total(f, INSN_LOST_LATENCY), function_total(f, INSN_MISS_LATENCY));
    double tlb =
        MIN(fraction(translation * pages * NS_PARTS, function_total(f, INSN_LATENCY)), 1 - lost);
    double blocked = function_total(f, INSN_BLOCKED_TIME),
           split = function_total(f, INSN_SPLIT_TIME), atomic = function_total(f, INSN_ATOMIC_TIME),
           hazards = blocked + split + atomic;
    causes[CAUSE_INSTRUCTION_COUNT] = parts[PART_SLOTS];
    causes[CAUSE_DEPENDENCY_CHAIN] = parts[PART_LATENCY];
    causes[CAUSE_DIVIDER] = parts[PART_DIVIDES];
    causes[CAUSE_PORT_PRESSURE] = parts[PART_PORTS];
    causes[CAUSE_BRANCH_MISPREDICT] = parts[PART_MISPREDICTS];
    causes[CAUSE_FRONTEND] = parts[PART_FETCH];
    causes[CAUSE_MEMORY_BANDWIDTH] = parts[PART_STREAMS];
    causes[CAUSE_SHARING] = parts[PART_MISSES] * lost + parts[PART_CONTENTION];
    causes[CAUSE_TLB] = parts[PART_MISSES] * tlb;
    causes[CAUSE_MEMORY_LATENCY] = parts[PART_MISSES] * (1 - lost - tlb);
    causes[CAUSE_STORE_FORWARDING] = parts[PART_HAZARDS] * fraction(blocked, hazards);
    causes[CAUSE_SPLIT_ACCESS] = parts[PART_HAZARDS] * fraction(split, hazards);
    causes[CAUSE_ATOMIC] = parts[PART_HAZARDS] * fraction(atomic, hazards);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        causes[cause] /= whole;
}

/** The share of the time in long repeated string instructions, which only samples can measure. */
static double in_long_repeats(const struct listing *listing, double cpi)
{
    double share = 0, counted = listing_total(listing, INSN_COUNTED);
    for (const struct row *row = listing->rows; row < listing->rows + listing->count; row++) {
        double cycles_each = row->time * cpi * counted / row_stat(row, INSN_COUNTED);
        if (row->insn.is_repeated && !(cycles_each < LONG_REPEAT_CYCLES))
            share += row->time;
    }
    return MIN(share, 1);
}

/** Fixing every stall cannot save more than the stalls take. */
static void bound_savings(struct verdict *verdict)
{
    double stalls = 0, savings = 0;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        stalls += cause == CAUSE_INSTRUCTION_COUNT ? 0 : verdict->share[cause];
        savings += cause == CAUSE_INSTRUCTION_COUNT ? 0 : verdict->saving[cause];
    }
    for (enum cause cause = 0; cause < CAUSE_COUNT && savings > stalls; cause++)
        verdict->saving[cause] *= cause == CAUSE_INSTRUCTION_COUNT ? 1 : stalls / savings;
}

struct verdict reconcile(const struct listing *listing, double cpi)
{
    const struct profile_function *function = listing->function;
    struct verdict verdict = {.translation_ns = translation_ns(function)};
    double repeats = in_long_repeats(listing, cpi);
    bool modelled = function_total(function, INSN_MODELLED) >= MIN_MODELLED && isfinite(cpi) &&
                    cpi > 0 && repeats < 1;
    if (!modelled && repeats < 0.5)
        return verdict;
    if (modelled) {
        struct split split = split_model(function);
        double whole = fit_to(&split, listing, cpi * (1 - repeats)) / (1 - repeats);
        name_causes(function, split.cycles, whole, verdict.translation_ns, verdict.share);
        name_causes(function, split.saving, whole, verdict.translation_ns, verdict.saving);
    }
    verdict.share[CAUSE_MEMORY_BANDWIDTH] += repeats;
    verdict.saving[CAUSE_MEMORY_BANDWIDTH] += repeats;
    verdict.available = true;
    bound_savings(&verdict);
    return verdict;
}
