#include "model/window.h"

#include "model/renaming.h"
#include "model/window_memory.h"
#include "model/window_state.h"

enum {
    LAST_TIME = 1 << 30,
    /* Typical cycles: */
    FETCH_LEAD = 8, /* the front end's queue covers a delay this long */
    LONG_WAIT = 6,  /* a wait that counts against the scheduler's room */
    REPEAT_START = 20,
    PLAIN_DIVIDE = 3,    /* the multiplication that would replace one */
    LOOKUP_LATENCY = 15, /* before a counting phase knows where an indirect branch goes */
    LOOKUP_DELAY = 4,    /* what a counting phase loses on a return, on average */
};

#define LANE(name) (1U << (name))
enum {
    CORE_LANES =
        LANE(CORE_AS_IS) | LANE(CORE_NO_DIVIDES) | LANE(CORE_NO_LATENCY) | LANE(CORE_NO_PORT_LIMIT),
    FLOW_IS_PERFECT = CORE_LANES | LANE(PERFECT_FLOW),
    MEMORY_IS_PERFECT = CORE_LANES | LANE(PERFECT_MEMORY),
};

static void init_masks(struct window *w)
{
    w->has.mispredicts = lanes_mask(~(FLOW_IS_PERFECT | LANE(NO_MISPREDICTS)));
    w->has.fetch = lanes_mask(~(FLOW_IS_PERFECT | LANE(NO_FETCH_DELAYS)));
    w->has.misses = lanes_mask(~(MEMORY_IS_PERFECT | LANE(NO_MISSES)));
    w->has.streams = lanes_mask(~(MEMORY_IS_PERFECT | LANE(NO_STREAM_LIMIT)));
    w->has.hazards = lanes_mask(~(MEMORY_IS_PERFECT | LANE(NO_HAZARDS)));
    w->has.divides = lanes_mask(~LANE(CORE_NO_DIVIDES));
    w->has.latency = lanes_mask(~(LANE(CORE_NO_LATENCY) | LANE(NO_LATENCY)));
    w->has.ports = lanes_mask(~LANE(CORE_NO_PORT_LIMIT));
    w->has.slowest_streams = lanes_mask(LANE(SLOWEST_STREAMS));
    w->has.slowest_fetch = lanes_mask(LANE(SLOWEST_FETCH));
    w->has.counting = lanes_mask(LANE(WHILE_COUNTING));
}

static void init(struct window *w, struct conditions conditions)
{
    const struct core *core = w->core;
    // A busy sibling takes turns at the front end, and half of each queue.
    double share = conditions.width / core->width;
    init_masks(w);
    w->parts_per_ns = conditions.ghz * CYCLE_PARTS;
    w->slot = parts(1 / conditions.width);
    w->decode_slot = parts(1 / MIN(conditions.width, core->decode_width));
    w->taken_branch = parts(1 / (share * core->taken_branches));
    w->redirect = MAX(parts(w->calibration->jump_slots / conditions.width) - w->taken_branch, 0);
    w->line_store = parts(MIN(w->calibration->access[1][STRADDLES_NOTHING], 1));
    w->in_flight.room = (unsigned)(core->window * share);
    w->waiting.room = (unsigned)(core->scheduler * share);
    w->loads.room = core->load_queue;
    w->stores.room = (unsigned)(core->store_queue * share);
    w->misses.room = core->miss_slots;
}

/** Takes the instruction into the window, once it has been fetched and there is room. */
static void dispatch(struct window *w, const struct step *step, struct tally *tally)
{
    const struct op *op = step->op;
    int32_t slots = w->fused ? 0 : op->timing->uops + renaming_splits(w->core, op);
    tally->stat[INSN_SLOT_TIME] += (uint32_t)(slots * w->slot);
    struct lanes at = lanes_max(w->dispatched, lanes_max(w->fetched, w->branched));
    at = lanes_max(at, lanes_max(queue_room(&w->in_flight), queue_room(&w->waiting)));
    for (unsigned i = 0; i < op->insn.access_count; i++)
        at = lanes_max(at, queue_room(op->insn.accesses[i].writes ? &w->stores : &w->loads));
    at = lanes_max(at, lanes_only(w->in_flight.left[(w->in_flight.count - w->counting_room) % RING],
                                  w->has.counting));
    at = lanes_delay(at, op->counting_slots * w->slot, w->has.counting);
    if (op->insn.is_repeated)
        at = lanes_delay(at, parts(REPEAT_START), w->has.ports);
    w->dispatched = lanes_plus(at, slots * w->slot);
    w->fetched = lanes_max(w->fetched, lanes_plus(at, -parts(FETCH_LEAD)));
    w->fetched = lanes_delay(w->fetched, slots * (step->decoded ? w->decode_slot : w->slot * 2 / 3),
                             w->has.fetch);
    // Counting adds long instructions, which decode at half the rate.
    if (op->counting_slots)
        w->fetched = lanes_delay(w->fetched,
                                 op->counting_slots *
                                     (step->decoded_if_counting ? 2 * w->decode_slot : w->slot),
                                 w->has.counting);
}

/** When its ports can take it. Each serves instructions in the order they were dispatched. */
static struct lanes take_ports(struct window *w, const struct timing *timing, bool *divides)
{
    struct lanes free = w->dispatched;
    for (unsigned i = 0; i < timing->use_count; i++) {
        const struct timing_use *use = &timing->uses[i];
        if (!renaming_leaves(w->core, use, w->fuses))
            continue;
        bool divider = w->core->resources[use->resource].divider;
        struct lanes at = lanes_max(w->ports[use->resource], w->dispatched);
        free = lanes_max(free, at);
        w->ports[use->resource] = lanes_delay(at, (int32_t)(use->cycles * CYCLE_PARTS + 0.5F),
                                              divider ? w->has.divides : w->has.ports);
        *divides |= divider;
    }
    return free;
}

static struct lanes execute(struct window *w, const struct op *op, struct lanes ready, bool divides)
{
    if (renaming_finishes(&op->insn))
        return ready;
    int32_t latency = (int32_t)(op->timing->latency * CYCLE_PARTS);
    if (!divides)
        return lanes_delay(ready, latency, w->has.latency);
    int32_t plain = MIN(latency, parts(PLAIN_DIVIDE));
    return lanes_delay(lanes_plus(ready, plain), latency - plain, w->has.divides);
}

static void retire(struct window *w, struct lanes done, struct tally *tally)
{
    struct lanes before = w->retired;
    w->retired = lanes_max(before, done);
    for (int i = 0; i < WHAT_IFS; i++)
        tally->time[i] += w->retired.at[i] - before.at[i];
    tally->stat[INSN_MODELLED]++;
    queue_add(&w->in_flight, w->retired);
}

/** Sets when the front end can deliver the instruction after this one. */
static void steer(struct window *w, const struct step *step, struct lanes resolved,
                  struct tally *tally)
{
    if (step->mispredicted || step->mispredicted_if_counting) {
        struct lanes refilled = lanes_plus(resolved, parts(w->calibration->mispredict));
        if (flow_is_indirect(step->op->insn.flow))
            refilled = lanes_delay(refilled, parts(LOOKUP_LATENCY), w->has.counting);
        w->fetched =
            lanes_max(w->fetched, lanes_only(refilled, step->mispredicted ? w->has.mispredicts
                                                                          : w->has.counting));
    }
    if (step->ends_line)
        w->branched =
            lanes_delay(lanes_max(w->branched, lanes_plus(w->dispatched, -parts(FETCH_LEAD))),
                        w->taken_branch, w->has.fetch);
    if (step->taken) {
        w->branched = lanes_max(w->branched, lanes_plus(w->dispatched, -parts(FETCH_LEAD)));
        w->branched = lanes_delay(w->branched, w->taken_branch, w->has.ports);
        // A loop with one taken branch is fetched at the core's best rate.
        int32_t redirect = step->op == w->last_taken ? 0 : w->redirect;
        w->branched = lanes_delay(w->branched, redirect, w->has.fetch);
        w->branched =
            lanes_delay(w->branched, redirect ? w->taken_branch : 0, w->has.slowest_fetch);
        tally->stat[INSN_FETCH_TIME] += (uint32_t)redirect;
        w->last_taken = step->op;
    }
    if (flow_is_indirect(step->op->insn.flow))
        w->fetched = lanes_delay(w->fetched, parts(LOOKUP_DELAY), w->has.counting);
    if (!step->slowest_fetch_cycles)
        return;
    w->fetched = lanes_delay(w->fetched, parts(step->fetch_cycles), w->has.fetch);
    w->fetched = lanes_delay(w->fetched, parts(step->slowest_fetch_cycles - step->fetch_cycles),
                             w->has.slowest_fetch);
}

static void run_step(struct window *w, const struct step *step, struct tally *tally)
{
    const struct insn *insn = &step->op->insn;
    bool divides = false;
    dispatch(w, step, tally);
    unsigned missed_at = follow_misses(w, step, tally);
    struct lanes issued =
        renaming_finishes(insn) ? w->dispatched : take_ports(w, step->op->timing, &divides);
    struct lanes ready = issued, asked[INSN_MAX_ACCESSES];
    for (unsigned i = 0; i < insn->source_count; i++)
        ready = lanes_max(ready, w->regs[insn->sources[i]]);
    for (unsigned i = 0; i < insn->access_count; i++) {
        const struct access *access = &insn->accesses[i];
        asked[i] = lanes_max(issued, lanes_max(w->regs[access->base], w->regs[access->index]));
        if (insn->is_prefetch)
            fetch_line(w, &step->touches[i], asked[i]);
        else if (access->reads)
            ready = lanes_max(ready, load(w, step, i, asked[i], tally));
        else
            ready = lanes_max(ready, asked[i]);
    }
    if (insn->is_atomic)
        ready = fence(w, ready, tally);
    if (ready.at[AS_IS] - w->dispatched.at[AS_IS] > parts(LONG_WAIT))
        queue_add(&w->waiting, ready);
    struct lanes done = execute(w, step->op, ready, divides);
    for (unsigned i = 0; i < insn->result_count; i++) {
        w->regs[insn->results[i]] = done;
        w->written_at[insn->results[i]] = w->step;
        w->missed_at[insn->results[i]] = missed_at;
    }
    if (divides && insn->result_count > 1 && insn->results[1] == RDX)
        w->regs[RDX] = lanes_delay(done, parts(w->core->remainder_latency), w->has.divides);
    retire(w, done, tally);
    if (w->moments) {
        struct moment *moment = &w->moments[w->step - 1];
        moment->dispatched = w->dispatched.at[AS_IS];
        moment->started = ready.at[AS_IS];
        moment->done = done.at[AS_IS];
        moment->retired = w->retired.at[AS_IS];
    }
    for (unsigned i = 0; i < insn->access_count; i++)
        if (insn->accesses[i].writes)
            store(w, step, i, asked[i], done, tally);
        else
            queue_add(&w->loads, w->retired);
    steer(w, step, done, tally);
}

// Clang refuses the two together, and with a sanitizer they take minutes to compile.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
__attribute__((target_clones("avx512f", "avx2", "default"), flatten))
#endif
static void
run_steps(struct window *w, const GArray *steps, GArray *tallies)
{
    for (unsigned i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        w->step = i + 1;
        w->fused = w->fuses;
        w->fuses =
            i + 1 < steps->len && renaming_fuses(w->core, &step->op->insn, &step[1].op->insn);
        run_step(w, step, &g_array_index(tallies, struct tally, step->tally));
        if (MAX(w->retired.at[SLOWEST_STREAMS], w->retired.at[SLOWEST_FETCH]) > LAST_TIME)
            break;
    }
}

void window_run(const GArray *steps, GArray *tallies, const struct core *core,
                const struct calibration *calibration, struct conditions conditions)
{
    window_watch(steps, tallies, core, calibration, conditions, NULL);
}

void window_watch(const GArray *steps, GArray *tallies, const struct core *core,
                  const struct calibration *calibration, struct conditions conditions,
                  struct moment *moments)
{
    g_autofree struct window *w = g_new0(struct window, 1);
    w->core = core;
    w->moments = moments;
    w->calibration = calibration;
    init(w, conditions);
    uint64_t slots = steps->len + 1;
    for (unsigned i = 0; i < steps->len; i++)
        slots += g_array_index(steps, struct step, i).op->counting_slots;
    w->counting_room = (unsigned)MAX((uint64_t)w->in_flight.room * steps->len / slots, 1);
    run_steps(w, steps, tallies);
}
