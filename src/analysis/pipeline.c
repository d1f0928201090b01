#include "analysis/pipeline.h"

#include "analysis/counted.h"
#include "analysis/metered.h"
#include "base/order.h"
#include "binary/loops.h"
#include "model/steady.h"

#include <math.h>

static const double NOTABLY_SLOWER = 1.2, NOTABLY_NARROWER = 0.85;

struct survey {
    const struct diagnosis *diagnosis;
    struct listing listing;
    struct listing counts; /* the same rows, from an exact run if there is one */
    struct loops *loops;
    double counted; /* instructions of the function, in counting phases */
};

static int compare_offset(const void *key, const void *element)
{
    uint32_t offset = *(const uint32_t *)key, other = ((const struct row *)element)->offset;
    return rising(offset, other);
}

/** The index of the instruction that starts there, or -1. */
static int index_at(const struct listing *listing, uint32_t offset)
{
    const struct row *row =
        bsearch(&offset, listing->rows, listing->count, sizeof *row, compare_offset);
    return row ? (int)(row - listing->rows) : -1;
}

static struct loops *find_loops(const struct listing *listing)
{
    const struct profile_function *function = listing->function;
    g_autofree struct insn *insns = g_new(struct insn, listing->count);
    g_autofree double *decisions = g_new(double, listing->count);
    for (size_t i = 0; i < listing->count; i++) {
        insns[i] = listing->rows[i].insn;
        insns[i].address = function->address + listing->rows[i].offset;
        decisions[i] = row_stat(&listing->rows[i], listing_decisions(listing));
    }
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(struct loops_edge));
    for (unsigned i = 0; i < function->edges->len; i++) {
        const struct edge *edge = &g_array_index(function->edges, struct edge, i);
        int from = index_at(listing, edge->offset);
        int to = edge->to_function == function->id ? index_at(listing, edge->to_offset) : -1;
        if (from >= 0 && to >= 0)
            g_array_append_val(edges, ((struct loops_edge){from, to, (double)edge->count}));
    }
    return loops_create(&(struct loops_code){insns, (unsigned)listing->count, decisions,
                                             (const void *)edges->data, edges->len});
}

/** Consumes the indexes. */
static GArray *insns_of(const struct listing *listing, GArray *indexes)
{
    GArray *insns = g_array_new(false, false, sizeof(struct insn));
    for (unsigned i = 0; i < indexes->len; i++) {
        const struct row *row = &listing->rows[g_array_index(indexes, unsigned, i)];
        struct insn insn = row->insn;
        insn.address = listing->function->address + row->offset;
        insn.bytes[0] = listing->function->code[row->offset];
        g_array_append_val(insns, insn);
    }
    g_array_unref(indexes);
    return insns;
}

static const struct finding *finding_in(const struct survey *survey, int loop)
{
    const GArray *findings = survey->diagnosis->findings;
    for (unsigned i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        enum topdown_class class = cause_class(finding->cause);
        if (finding->function != survey->listing.function || !finding->located ||
            class == CLASS_CORE_BOUND || class == CLASS_RETIRING || class == CLASS_COUNT)
            continue;
        int at = index_at(&survey->listing, finding->offset);
        if (at >= 0 && loops_holds(survey->loops, loop, (unsigned)at))
            return finding;
    }
    return NULL;
}

static struct pipeline_loop measure(const struct survey *survey, int loop)
{
    const struct listing *listing = &survey->listing;
    const struct code_loop *found = &g_array_index(survey->loops->all, struct code_loop, loop);
    const struct function_diagnosis *whole =
        &survey->diagnosis->functions[listing->function->id - 1];
    double turns = row_stat(&survey->counts.rows[found->header], INSN_COUNTED), own = 0, once = 0;
    for (unsigned i = 0; i < listing->count; i++) {
        const struct row *row = &listing->rows[i];
        if (survey->loops->innermost[i] == loop)
            own += row->time;
        // The prediction has one trip of each inner loop, so that is what it is compared with.
        else if (row->time > 0 && loops_holds(survey->loops, loop, i))
            once += row->time * fmin(turns / row_stat(&survey->counts.rows[i], INSN_COUNTED), 1);
    }
    double samples = (own + once) * (double)listing->function->sampled.samples;
    double part = turns > 0 ? turns / survey->counted : NAN;
    double insns_worth = samples >= DIAGNOSIS_MIN_SAMPLES ? (own + once) / part : NAN;
    // The function's interval covers the number of its samples, but not the loop's share of them.
    double doubt =
        exp(hypot(log(whole->cpi_high / whole->cpi), 2 * sqrt(fmax(1 - own - once, 0) / samples)));
    return (struct pipeline_loop){.offset = listing->rows[found->header].offset,
                                  .innermost = !found->height,
                                  .time = listing->function->sampled.self_ns ? own : NAN,
                                  .iterations = part * whole->instructions,
                                  .measured = insns_worth * whole->cpi,
                                  .measured_low = insns_worth * whole->cpi / doubt,
                                  .measured_high = insns_worth * whole->cpi * doubt,
                                  .finding = finding_in(survey, loop)};
}

static void add_loop(struct pipeline *pipeline, const struct survey *survey, struct core *core,
                     int index)
{
    struct pipeline_loop loop = measure(survey, index);
    if (loop.time == 0 && isnan(loop.iterations)) {
        pipeline->cold++;
        return;
    }
    g_autoptr(GArray) path =
        insns_of(&survey->listing, loops_iteration(survey->loops, index, &loop.path_share));
    if (path->len > STEADY_LONGEST) {
        pipeline->too_long++;
        return;
    }
    bool traced = false;
    for (unsigned i = 0; i < path->len; i++) {
        uint64_t address = g_array_index(path, struct insn, i).address;
        int at =
            index_at(&survey->listing, (uint32_t)(address - survey->listing.function->address));
        traced |= row_stat(&survey->counts.rows[at], listing_decisions(&survey->counts)) > 0;
    }
    if (!traced && loop.path_share < 1)
        loop.path_share = NAN;
    g_autoptr(GArray) approach = insns_of(&survey->listing, loops_approach(survey->loops, index));
    prediction_init(&loop.prediction, core, approach, path);
    loop.slower = loop.measured_low > loop.prediction.cycles * NOTABLY_SLOWER;
    loop.faster = loop.measured_high * NOTABLY_SLOWER < loop.prediction.cycles;
    if (loop.finding && loop.finding->cause == loop.prediction.bound)
        loop.finding = NULL;
    g_array_append_val(pipeline->loops, loop);
}

static int compare_loops(const void *a, const void *b)
{
    const struct pipeline_loop *first = a, *second = b;
    return falling(first->time, second->time) ?: falling(first->innermost, second->innermost)
        ?: falling(first->prediction.insns->len, second->prediction.insns->len) ?: rising(first->offset, second->offset);
}

static double predicted_use(const struct pipeline *pipeline, char **numbers)
{
    if (!pipeline->loops->len)
        return NAN;
    const struct prediction *hottest = &((struct pipeline_loop *)pipeline->loops->data)->prediction;
    double cycles = 0;
    for (unsigned i = 0; i < hottest->ports->len; i++) {
        const struct port_load *port = &g_array_index(hottest->ports, struct port_load, i);
        if (*port->name == 'p' && g_strv_contains((const char **)numbers, port->name + 1))
            cycles += port->cycles;
    }
    return cycles / hottest->cycles;
}

static void add_port_uses(struct pipeline *pipeline, const struct metered *metered,
                          const struct profile_function *function)
{
    AUTO(metered_part) part = metered_part_create(metered, function);
    const GPtrArray *metrics = part ? part->breakdown->main->pmu->table->metrics : NULL;
    for (unsigned i = 0; metrics && i < metrics->len; i++) {
        const struct pmu_metric *metric = metrics->pdata[i];
        double measured = pmu_metric_is_port(metric) ? metered_evaluate(part, metric) : NAN;
        if (isnan(measured))
            continue;
        g_auto(GStrv) words = g_strsplit(metric->name, "_", -1);
        g_autofree char *numbers = g_strjoinv("+p", words + 1);
        struct port_use use = {g_strconcat("p", numbers, NULL), measured,
                               predicted_use(pipeline, words + 1)};
        g_array_append_val(pipeline->port_uses, use);
    }
}

static void clear_port_use(void *use)
{
    g_free(((struct port_use *)use)->ports);
}

struct pipeline *pipeline_create(const struct profile *profile, const struct diagnosis *diagnosis,
                                 const struct profile_function *function, struct core *core)
{
    struct pipeline *pipeline = g_new0(struct pipeline, 1);
    pipeline->core = core;
    pipeline->loops = g_array_new(false, false, sizeof(struct pipeline_loop));
    double usable = (double)profile->machine.stat[MACHINE_USABLE_WIDTH] / 100;
    bool narrower =
        usable > 0 && usable < (double)profile->machine.stat[MACHINE_WIDTH] * NOTABLY_NARROWER;
    pipeline->usable_width = narrower ? usable : NAN;

    struct survey survey = {.diagnosis = diagnosis};
    listing_init(&survey.listing, profile, function, NULL);
    counted_listing_init(&survey.counts, diagnosis, profile, function);
    pipeline->exact = survey.counts.profile->run.exact;
    survey.loops = find_loops(&survey.counts);
    survey.counted = listing_total(&survey.counts, INSN_COUNTED);
    for (unsigned i = 0; i < survey.loops->all->len; i++)
        add_loop(pipeline, &survey, core, (int)i);
    g_array_sort(pipeline->loops, compare_loops);
    pipeline->port_uses = g_array_new(false, false, sizeof(struct port_use));
    g_array_set_clear_func(pipeline->port_uses, clear_port_use);
    const char *recorded_core = profile->machine.core_name ?: core->name;
    if (diagnosis && diagnosis->metered && g_str_equal(recorded_core, core->name))
        add_port_uses(pipeline, diagnosis->metered, function);
    loops_destroy(survey.loops);
    listing_deinit(&survey.counts);
    listing_deinit(&survey.listing);
    return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    for (unsigned i = 0; i < pipeline->loops->len; i++)
        prediction_deinit(&g_array_index(pipeline->loops, struct pipeline_loop, i).prediction);
    g_array_unref(pipeline->loops);
    g_array_unref(pipeline->port_uses);
    g_free(pipeline);
}
