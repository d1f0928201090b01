#include "analysis/prediction.h"

#include "base/order.h"
#include "binary/vectors.h"
#include "model/ports.h"
#include "model/renaming.h"
#include "model/steady.h"

#include <math.h>

G_STATIC_ASSERT((int)PREDICTION_TIMELINE <= (int)STEADY_FEWEST_TURNS);

static const double NOTABLE = 1.1; /* a ratio of times that is worth a different explanation */
static const double TIE = 1.001;
static const double ROUNDING = 1.04; /* the window rounds each slot to a part of a cycle */

/** As "2*p0/1 p2/3". */
static char *describe_work(const struct core *core, const double *work)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < core->resource_count; i++) {
        if (work[i] <= 0)
            continue;
        g_string_append(text, text->len ? " " : "");
        if (work[i] > TIE || work[i] < 1 / TIE)
            g_string_append_printf(text, "%.3g*", work[i]);
        const char *last = NULL;
        for (const char *port = core->resources[i].ports; *port; port++) {
            const char *name = core_port_name(core, *port);
            size_t stem = strcspn(name, G_CSET_DIGITS);
            g_string_append_printf(text, "%s%s", last ? "/" : "",
                                   last && strncmp(name, last, stem) == 0 ? name + stem : name);
            last = name;
        }
    }
    return g_string_free(text, false);
}

static bool fuses_with_next(const struct core *core, const struct steady *steady, unsigned i)
{
    return renaming_fuses(core, &steady->ops[i].insn, &steady->ops[(i + 1) % steady->length].insn);
}

/** Adds its work to `all_work`. */
static struct predicted_insn describe_insn(const struct core *core, const struct steady *steady,
                                           unsigned i, double *all_work)
{
    const struct op *op = &steady->ops[i];
    const struct access *access = op->insn.accesses;
    bool first = fuses_with_next(core, steady, i);
    bool second = fuses_with_next(core, steady, (i + steady->length - 1) % steady->length);
    struct predicted_insn insn = {.address = op->insn.address,
                                  .known = op->timing->known,
                                  .macro_fused = first || second,
                                  .split = renaming_splits(core, op),
                                  .eliminated = renaming_finishes(&op->insn),
                                  .calls = flow_is_call(op->insn.flow)};
    disassemble(op->insn.bytes, op->insn.length, op->insn.address, insn.text);
    insn.uops = second ? 0 : op->timing->uops + insn.split;
    insn.latency = insn.eliminated ? 0 : op->timing->latency;
    double work[CORE_MAX_RESOURCES] = {0}, executed = 0;
    if (!insn.eliminated)
        ports_add_work(core, op->timing, first, work);
    for (unsigned r = 0; r < core->resource_count; r++) {
        all_work[r] += work[r];
        executed += core->resources[r].divider ? 0 : work[r];
    }
    insn.micro_fused = op->insn.access_count && (access->writes || op->timing->latency > 0) &&
                       executed + first > insn.uops * TIE;
    insn.ports = describe_work(core, work);
    return insn;
}

static void count_vectors(struct prediction *prediction, const struct steady *steady)
{
    prediction->vector_bits = NAN;
    for (unsigned i = 0; i < steady->length; i++) {
        struct vector_use use = vectors_use(&steady->ops[i].insn, &steady->decodings[i]);
        if (!use.bits)
            continue;
        prediction->packed += use.packed;
        prediction->scalar += !use.packed;
        prediction->vector_bits = fmax(prediction->vector_bits, use.bits);
    }
}

static int compare_loads(const void *a, const void *b)
{
    const struct port_load *first = a, *second = b;
    return falling(first->cycles, second->cycles);
}

static void add_ports(struct prediction *prediction, const struct core *core, const double *work)
{
    double load[PORT_LETTERS], most = 0;
    bool listed[PORT_LETTERS] = {0};
    ports_balance(core, work, load);
    for (unsigned i = 0; i < core->resource_count; i++) {
        const struct core_resource *resource = &core->resources[i];
        double least = INFINITY;
        for (const unsigned char *port = (const void *)resource->ports; *port; port++) {
            least = fmin(least, load[*port]);
            listed[*port] = true;
        }
        double *limit =
            &prediction->limits[resource->divider ? CAUSE_DIVIDER : CAUSE_PORT_PRESSURE];
        if (work[i] > 0)
            *limit = fmax(*limit, least);
        // Of those that are as busy, the widest says most.
        double claim = least * pow(TIE, (double)strlen(resource->ports));
        if (!resource->divider && work[i] > 0 && claim > most) {
            most = claim;
            prediction->busiest = resource->name;
        }
    }
    for (int port = 0; port < PORT_LETTERS; port++) {
        if (!listed[port])
            continue;
        struct port_load entry = {core_port_name(core, (char)port), load[port]};
        g_array_append_val(prediction->ports, entry);
        if (port != 'D' && port != 'F')
            prediction->limits[CAUSE_PORT_PRESSURE] =
                fmax(prediction->limits[CAUSE_PORT_PRESSURE], load[port]);
    }
    g_array_sort(prediction->ports, compare_loads);
}

static void add_insns(struct prediction *prediction, const struct core *core,
                      const struct steady *steady)
{
    double work[CORE_MAX_RESOURCES] = {0};
    for (unsigned i = 0; i < steady->length; i++) {
        struct predicted_insn insn = describe_insn(core, steady, i, work);
        g_array_append_val(prediction->insns, insn);
        prediction->uops += insn.uops;
        prediction->macro_fused += insn.macro_fused && !insn.uops;
        prediction->micro_fused += insn.micro_fused;
        prediction->split += insn.split;
        prediction->eliminated += insn.eliminated;
        prediction->unknown += !insn.known;
        prediction->calls += insn.calls;
        prediction->taken += g_array_index(steady->steps, struct step, i).taken;
        prediction->crossings += g_array_index(steady->steps, struct step, i).ends_line;
    }
    add_ports(prediction, core, work);
    bool decoded = g_array_index(steady->steps, struct step, 0).decoded;
    prediction->limits[CAUSE_INSTRUCTION_COUNT] = (double)prediction->uops / core->width;
    prediction->limits[CAUSE_FRONTEND] =
        fmax((double)(prediction->taken + prediction->crossings) / core->taken_branches,
             decoded ? (double)prediction->uops / core->decode_width : 0);
}

static bool is_mostly_division(const struct chain *chain, const struct core *core,
                               const struct steady *steady)
{
    double dividing = 0;
    for (unsigned i = 0; i < chain->links->len; i++) {
        const struct timing *timing =
            steady->ops[g_array_index(chain->links, struct chain_link, i).insn].timing;
        for (unsigned use = 0; use < timing->use_count; use++)
            dividing += core->resources[timing->uses[use].resource].divider ? timing->latency : 0;
    }
    return 2 * dividing > chain->cycles;
}

static enum cause worst_hazard(const struct steady *steady)
{
    double blocked = steady->stat[INSN_BLOCKED_TIME], split = steady->stat[INSN_SPLIT_TIME];
    if (steady->stat[INSN_ATOMIC_TIME] > fmax(blocked, split))
        return CAUSE_ATOMIC;
    return blocked >= split ? CAUSE_STORE_FORWARDING : CAUSE_SPLIT_ACCESS;
}

static enum cause tightest_limit(const double *limits)
{
    static const enum cause preferred[] = {CAUSE_DIVIDER, CAUSE_PORT_PRESSURE,
                                           CAUSE_INSTRUCTION_COUNT, CAUSE_FRONTEND};
    // Any loop's counter is a chain of one cycle.
    enum cause tightest =
        limits[CAUSE_DEPENDENCY_CHAIN] > TIE ? CAUSE_DEPENDENCY_CHAIN : CAUSE_INSTRUCTION_COUNT;
    for (size_t i = 0; i < G_N_ELEMENTS(preferred); i++)
        if (limits[preferred[i]] > limits[tightest] * TIE)
            tightest = preferred[i];
    return limits[CAUSE_DEPENDENCY_CHAIN] > limits[tightest] * TIE ? CAUSE_DEPENDENCY_CHAIN
                                                                   : tightest;
}

/* The window knows limits that no single sum shows: hazards, its own size, and the rate at which
 * stores reach the cache. */
static void find_bound(struct prediction *prediction, const struct core *core,
                       const struct steady *steady)
{
    double cycles = steady->cycles[AS_IS], *limits = prediction->limits;
    prediction->bound = tightest_limit(limits);
    prediction->cycles =
        cycles > limits[prediction->bound] * ROUNDING ? cycles : limits[prediction->bound];
    if (prediction->cycles >
            fmax(steady->cycles[NO_HAZARDS], limits[CAUSE_PORT_PRESSURE]) * NOTABLE &&
        cycles > steady->cycles[NO_HAZARDS] * NOTABLE) {
        prediction->bound = worst_hazard(steady);
        limits[prediction->bound] = cycles;
    } else if (cycles > limits[prediction->bound] * NOTABLE) {
        bool waits = steady->cycles[CORE_NO_LATENCY] < steady->cycles[CORE_NO_PORT_LIMIT];
        prediction->bound = waits ? CAUSE_DEPENDENCY_CHAIN : CAUSE_PORT_PRESSURE;
        limits[prediction->bound] = cycles;
        if (waits) {
            g_array_unref(prediction->chain.links);
            prediction->chain =
                chain_find(core, steady->steps, steady->moments, steady->length, false);
        } else {
            prediction->busiest = "stores to different lines, or a repeated string";
        }
    }
    if (prediction->bound == CAUSE_DEPENDENCY_CHAIN &&
        is_mostly_division(&prediction->chain, core, steady)) {
        prediction->bound = CAUSE_DIVIDER;
        limits[CAUSE_DIVIDER] = limits[CAUSE_DEPENDENCY_CHAIN];
    }
}

static void add_timeline(struct prediction *prediction, const struct core *core,
                         const struct steady *steady)
{
    // The window counts from the end of an instruction's slots, and the chart from their cycle.
    double slot = 1.0 / core->width;
    for (unsigned s = 0; s < PREDICTION_TIMELINE * steady->length; s++) {
        const struct moment *moment = &steady->moments[s];
        // A load is under way before its operation starts.
        int32_t started = MAX(moment->dispatched, moment->started - moment->load_latency);
        int32_t times[] = {moment->dispatched, started, moment->done, moment->retired};
        double cycles[G_N_ELEMENTS(times)];
        for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
            cycles[i] = floor(fmax((double)times[i] / CYCLE_PARTS - slot / 2, 0));
        struct timeline_entry entry = {s / steady->length, s % steady->length, cycles[0],
                                       cycles[1],          cycles[2],          cycles[3]};
        g_array_append_val(prediction->timeline, entry);
    }
}

static void insn_clear(void *insn)
{
    g_free(((struct predicted_insn *)insn)->ports);
}

void prediction_init(struct prediction *prediction, struct core *core, const GArray *approach,
                     const GArray *path)
{
    struct steady steady;
    steady_init(&steady, core, approach, path);
    *prediction = (struct prediction){
        .insns = g_array_new(false, false, sizeof(struct predicted_insn)),
        .chain = chain_find(core, steady.steps, steady.moments, steady.length, true),
        .ports = g_array_new(false, false, sizeof(struct port_load)),
        .timeline = g_array_new(false, false, sizeof(struct timeline_entry)),
    };
    g_array_set_clear_func(prediction->insns, insn_clear);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        prediction->limits[cause] = NAN;
    if (prediction->chain.iterations)
        prediction->limits[CAUSE_DEPENDENCY_CHAIN] =
            prediction->chain.cycles / prediction->chain.iterations;
    add_insns(prediction, core, &steady);
    count_vectors(prediction, &steady);
    find_bound(prediction, core, &steady);
    add_timeline(prediction, core, &steady);
    steady_deinit(&steady);
}

void prediction_deinit(struct prediction *prediction)
{
    g_array_unref(prediction->insns);
    g_array_unref(prediction->chain.links);
    g_array_unref(prediction->ports);
    g_array_unref(prediction->timeline);
}
