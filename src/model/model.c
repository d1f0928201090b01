#include "model/model.h"

#include "base/order.h"
#include "base/table.h"
#include "model/caches.h"
#include "model/frontend.h"

enum {
    LINE = 64,
    MIN_LINE_WRITES = 4,
    MAX_LINES = 48,
};

struct model {
    const struct core *core;
    const struct calibration *calibration;
    struct frontend frontend;
    struct caches caches;
    struct paths paths;
    struct line_sample touched;
    uint32_t trace;
    GArray *steps;
    struct model_result result;
    struct table edge_index; /* a hash of both ends to 1 + the index */
};

struct model *model_create(const struct core *core, const struct calibration *calibration)
{
    struct model *model = g_new0(struct model, 1);
    model->core = core;
    model->calibration = calibration;
    model->steps = g_array_new(false, false, sizeof(struct step));
    frontend_init(&model->frontend, core, calibration);
    caches_init(&model->caches, core);
    return model;
}

void model_destroy(struct model *model)
{
    frontend_deinit(&model->frontend);
    caches_deinit(&model->caches);
    paths_deinit(&model->paths);
    line_sample_deinit(&model->touched);
    table_deinit(&model->edge_index);
    g_array_unref(model->steps);
    g_free(model);
}

void model_begin(struct model *model)
{
    model->trace++;
    model->result = (struct model_result){
        .tallies = g_array_new(false, true, sizeof(struct tally)),
        .edges = g_array_new(false, false, sizeof(struct model_edge)),
    };
    g_array_set_size(model->steps, 0);
    table_clear(&model->edge_index);
    paths_begin(&model->paths);
    line_sample_begin(&model->touched);
    frontend_restart(&model->frontend);
    caches_clear(&model->caches);
}

static struct tally *tally_of(struct model *model, struct op *op)
{
    GArray *tallies = model->result.tallies;
    if (op->trace != model->trace) {
        op->trace = model->trace;
        op->tally = tallies->len;
        g_array_set_size(tallies, tallies->len + 1);
        g_array_index(tallies, struct tally, op->tally).address = op->insn.address;
    }
    return &g_array_index(tallies, struct tally, op->tally);
}

static bool is_taken(const struct insn *insn, uint64_t next)
{
    return insn->flow != FLOW_NEXT && (insn->flow != FLOW_CONDITIONAL || next != insn_end(insn));
}

static void tally_branch(struct model *model, struct op *op, uint64_t next, bool mispredicted)
{
    struct tally *tally = tally_of(model, op);
    tally->stat[INSN_PREDICTED]++;
    tally->stat[INSN_MISPREDICTED] += mispredicted;
    if (!is_taken(&op->insn, next))
        return;
    paths_follow(&model->paths, op->insn.flow, op->insn.address, next);
    GArray *edges = model->result.edges;
    uint64_t *index = table_at(&model->edge_index, table_hash(op->insn.address) + next);
    if (!*index) {
        g_array_append_val(edges, ((struct model_edge){.from = op->insn.address, .to = next}));
        *index = edges->len;
    }
    struct model_edge *edge = &g_array_index(edges, struct model_edge, *index - 1);
    edge->count++;
    edge->mispredicted += mispredicted;
}

/** Goes on from an instruction to the one at `next`. */
static struct fetch advance(struct model *model, struct op *op, uint64_t next, bool warm)
{
    struct fetch fetch = {0};
    if (op->insn.flow != FLOW_NEXT) {
        frontend_branch(&model->frontend, &op->insn, next, &fetch);
        if (warm)
            tally_branch(model, op, next, fetch.mispredicted);
    } else if (next / LINE == op->insn.address / LINE) {
        return fetch;
    }
    frontend_fetch(&model->frontend, next, &fetch);
    return fetch;
}

static uint64_t next_after(const struct stretch *stretch, unsigned i)
{
    return i + 1 < stretch->count ? insn_end(&stretch->ops[i].insn) : stretch->next;
}

static struct fetch go_on(struct model *model, const struct stretch *stretch, unsigned i, bool warm)
{
    struct op *op = &stretch->ops[i];
    if (i + 1 < stretch->count || stretch->sequel == SEQUEL_AT_ONCE)
        return advance(model, op, next_after(stretch, i), warm);
    if (warm && op->insn.flow == FLOW_RETURN)
        paths_follow(&model->paths, FLOW_RETURN, op->insn.address, stretch->next);
    if (warm && stretch->sequel == SEQUEL_ENTERED)
        paths_follow(&model->paths, FLOW_CALL, op->insn.address, stretch->next);
    struct fetch fetch = {0};
    frontend_skip(&model->frontend, stretch->next, &fetch);
    return fetch;
}

void model_warm(struct model *model, const struct stretch *stretch, bool warm)
{
    const uint64_t *words = stretch->words;
    line_sample_add(&model->touched, stretch);
    for (unsigned i = 0; i < stretch->count; i++) {
        struct op *op = &stretch->ops[i];
        for (unsigned access = 0; access < op->insn.access_count; access++)
            caches_touch(&model->caches, op, access, words[access]);
        words += op_words(op);
        go_on(model, stretch, i, warm);
    }
}

void model_observe(struct model *model, const struct stretch *stretch, const struct probe *probes)
{
    const uint64_t *words = stretch->words;
    line_sample_add(&model->touched, stretch);
    for (unsigned i = 0; i < stretch->count; i++) {
        struct op *op = &stretch->ops[i];
        struct step step = {.op = op,
                            .decoded = model->frontend.decoding,
                            .decoded_if_counting = model->frontend.decoding_if_counting};
        for (unsigned access = 0; access < op->insn.access_count; access++, probes++) {
            step.touches[access] = caches_touch(&model->caches, op, access, words[access]);
            step.touches[access].latency_ns = probes->ns;
            step.touches[access].page_warm = probes->page_warm;
        }
        words += op_words(op);
        struct fetch fetch = go_on(model, stretch, i, true);
        uint32_t *stat = tally_of(model, op)->stat;
        stat[INSN_FETCH_TIME] += fetch.cycles * CYCLE_PARTS;
        stat[INSN_CODE_MISSES] += fetch.code_miss;
        stat[INSN_TARGET_MISSES] += fetch.target_miss;
        step.tally = op->tally;
        step.taken = is_taken(&op->insn, next_after(stretch, i));
        stat[INSN_TAKEN] += step.taken;
        step.mispredicted = fetch.mispredicted;
        step.mispredicted_if_counting = fetch.mispredicted_if_counting;
        step.fetch_cycles = fetch.cycles;
        step.slowest_fetch_cycles = fetch.slowest_cycles;
        g_array_append_val(model->steps, step);
    }
}

static void note_line(struct model_line *line, const struct step *step, unsigned which)
{
    const struct access *access = &step->op->insn.accesses[which];
    const struct touch *touch = &step->touches[which];
    uint64_t bytes = UINT64_MAX >> (LINE - access->size) << touch->address % LINE;
    line->read_bytes |= access->reads ? bytes : 0;
    line->written_bytes |= access->writes ? bytes : 0;
    line->writes += access->writes;
    if (touch->lost || (access->writes && !line->lost))
        line->instruction = step->op->insn.address;
    line->lost += touch->lost;
}

static int compare_lines(const void *a, const void *b)
{
    const struct model_line *first = a, *second = b;
    return falling(first->lost, second->lost) ?: falling(first->writes, second->writes);
}

static GArray *busiest_lines(const GArray *steps)
{
    GArray *lines = g_array_new(false, false, sizeof(struct model_line));
    struct table index = {0};
    for (unsigned i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        for (unsigned which = 0; which < step->op->insn.access_count; which++) {
            const struct access *access = &step->op->insn.accesses[which];
            if (access->base == RSP || !(access->writes || step->touches[which].lost))
                continue;
            uint64_t address = step->touches[which].address / LINE * LINE;
            uint64_t *at = table_at(&index, address);
            if (!*at) {
                g_array_append_val(lines, ((struct model_line){.address = address}));
                *at = lines->len;
            }
            note_line(&g_array_index(lines, struct model_line, *at - 1), step, which);
        }
    }
    table_deinit(&index);
    g_array_sort(lines, compare_lines);
    unsigned kept = 0;
    for (; kept < MIN(lines->len, MAX_LINES); kept++) {
        const struct model_line *line = &g_array_index(lines, struct model_line, kept);
        if (!line->lost && line->writes < MIN_LINE_WRITES)
            break;
    }
    return g_array_set_size(lines, kept);
}

struct model_result model_end(struct model *model, struct conditions conditions)
{
    struct model_result result = model->result;
    caches_settle(model->steps, result.tallies, model->calibration, conditions);
    window_run(model->steps, result.tallies, model->core, model->calibration, conditions);
    for (unsigned i = 0; i < result.tallies->len; i++) {
        struct tally *tally = &g_array_index(result.tallies, struct tally, i);
        tally->stat[INSN_TIME] = (uint32_t)tally->time[AS_IS];
        tally->stat[INSN_MISS_TIME] = (uint32_t)MAX(tally->time[AS_IS] - tally->time[NO_MISSES], 0);
        tally->stat[INSN_CORE_TIME] = (uint32_t)tally->time[CORE_AS_IS];
    }
    result.lines = busiest_lines(model->steps);
    result.paths = model->paths.found;
    result.usage = usage_reduce(&model->touched, model->steps, result.tallies, model->core,
                                model->calibration, conditions);
    return result;
}

void model_result_deinit(struct model_result *result)
{
    g_clear_pointer(&result->tallies, g_array_unref);
    g_clear_pointer(&result->edges, g_array_unref);
    g_clear_pointer(&result->lines, g_array_unref);
    g_clear_pointer(&result->paths, g_array_unref);
    usage_sample_deinit(&result->usage);
}
