#include "collect/behaviour.h"

#include "base/order.h"
#include "base/table.h"
#include "collect/path_sums.h"

#include <math.h>

enum {
    LISTED_SHARE =
        5000 /* a burst's rate lists functions with at least 1/this of its instructions */
};

/* A slice that was cut shorter than this counts for less than a whole one. */
static const double SHORTEST_SLICE = 10000.0 * CYCLE_PARTS;
/* How far a function's weighted counts may stray from the number of instructions behind them. */
static const double MAX_DRIFT = 8;

struct insn_sums {
    uint32_t offset;
    double stat[INSN_STAT_COUNT];
};

struct edge_sums {
    uint32_t offset;
    struct place to;
    double count, mispredicted;
};

/* Bursts start evenly in time, so a slice of slow code stands for fewer instructions than one of
 * fast code. Each is weighted to stand for the same time. */
struct function_sums {
    double stat[FUNCTION_STAT_COUNT];
    GArray *insns, *edges; /* struct insn_sums, struct edge_sums */
    struct table insn_index, edge_index;
    struct path_sums paths;
    uint64_t modelled; /* instructions, unweighted */
    uint64_t in_burst; /* instructions counted in the burst being added */
};

struct behaviour {
    GPtrArray *functions; /* struct function_sums by id, or NULL */
    GArray *scales;       /* double by id: from weighted sums to the counts stored, or 0 */
};

static void sums_destroy(void *pointer)
{
    struct function_sums *sums = pointer;
    if (!sums)
        return;
    g_array_unref(sums->insns);
    g_array_unref(sums->edges);
    table_deinit(&sums->insn_index);
    table_deinit(&sums->edge_index);
    path_sums_deinit(&sums->paths);
    g_free(sums);
}

struct behaviour *behaviour_create(void)
{
    struct behaviour *behaviour = g_new0(struct behaviour, 1);
    behaviour->functions = g_ptr_array_new_with_free_func(sums_destroy);
    behaviour->scales = g_array_new(false, true, sizeof(double));
    return behaviour;
}

void behaviour_destroy(struct behaviour *behaviour)
{
    g_ptr_array_unref(behaviour->functions);
    g_array_unref(behaviour->scales);
    g_free(behaviour);
}

static struct function_sums *sums_of(struct behaviour *behaviour, uint32_t function)
{
    if (function >= behaviour->functions->len)
        g_ptr_array_set_size(behaviour->functions, (int)function + 1);
    struct function_sums **sums = (struct function_sums **)&behaviour->functions->pdata[function];
    if (!*sums) {
        *sums = g_new0(struct function_sums, 1);
        (*sums)->insns = g_array_new(false, true, sizeof(struct insn_sums));
        (*sums)->edges = g_array_new(false, true, sizeof(struct edge_sums));
    }
    return *sums;
}

/** The element of `array` for a key, added as zeros if it is new. */
static void *element_for(GArray *array, struct table *index, uint64_t key)
{
    uint64_t *position = table_at(index, key);
    if (!*position)
        *position = g_array_set_size(array, array->len + 1)->len;
    return array->data + (*position - 1) * g_array_get_element_size(array);
}

static double *insn_stats(struct function_sums *sums, uint32_t offset)
{
    struct insn_sums *insn = element_for(sums->insns, &sums->insn_index, offset);
    insn->offset = offset;
    return insn->stat;
}

static void add_counts(struct behaviour *behaviour, const struct burst *burst, struct names *names,
                       const struct event_sink *sink)
{
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(struct function_count));
    uint64_t total = 0;
    for (unsigned i = 0; i < burst->counted->len; i++) {
        const struct counted_run *run = &g_array_index(burst->counted, struct counted_run, i);
        struct place place = names_place(names, burst->pid, run->address);
        uint64_t instructions = (uint64_t)run->count * run->executions;
        total += instructions;
        if (!place.function)
            continue;
        struct function_sums *sums = sums_of(behaviour, place.function);
        if (!sums->in_burst)
            g_array_append_val(counts, ((struct function_count){.function = place.function}));
        sums->in_burst += instructions;
        sums->stat[FUNCTION_TOTAL + INSN_COUNTED] += (double)instructions;
        if (!names_is_hot(names, place.function))
            continue;
        for (unsigned j = 0; j < run->count; place.offset += run->lengths[j++])
            insn_stats(sums, place.offset)[INSN_COUNTED] += run->executions;
    }
    struct function_count *listed = (struct function_count *)counts->data;
    size_t count = 0;
    for (unsigned i = 0; i < counts->len; i++) {
        struct function_sums *sums = sums_of(behaviour, listed[i].function);
        if (sums->in_burst >= total / LISTED_SHARE)
            listed[count++] = (struct function_count){listed[i].function, sums->in_burst};
        sums->in_burst = 0;
    }
    event_emit(sink, &(struct event){.type = EVENT_RATE,
                                     .rate = {.pid = burst->pid,
                                              .tid = burst->tid,
                                              .time = burst->start,
                                              .duration_ns = burst->counted_ns,
                                              .instructions = total,
                                              .hidden = burst->hidden,
                                              .counts = listed,
                                              .count = count,
                                              .weight = (uint32_t)(100 * burst->weight)}});
}

double behaviour_weight(const struct burst *burst)
{
    const struct model_result *model = &burst->model;
    double time = 0;
    for (unsigned i = 0; i < model->tallies->len; i++)
        time += g_array_index(model->tallies, struct tally, i).time[AS_IS];
    return burst->weight / MAX(time / MAX(burst->traced_share, 0.01), SHORTEST_SLICE);
}

static void add_tally(struct function_sums *sums, const struct tally *tally, double weight,
                      double *own)
{
    sums->modelled += tally->stat[INSN_MODELLED];
    for (int i = 0; i < WHAT_IFS; i++)
        sums->stat[FUNCTION_TIME + i] += weight * tally->time[i];
    for (int i = 0; i < INSN_STAT_COUNT; i++) {
        sums->stat[FUNCTION_TOTAL + i] += weight * tally->stat[i];
        if (own)
            own[i] += weight * tally->stat[i];
    }
}

static void add_edge(struct function_sums *sums, uint32_t offset, struct place to,
                     const struct model_edge *seen, double weight)
{
    uint64_t key = table_hash((uint64_t)to.function << 32 | to.offset) + offset;
    struct edge_sums *edge = element_for(sums->edges, &sums->edge_index, key);
    *edge = (struct edge_sums){offset, to, edge->count + weight * seen->count,
                               edge->mispredicted + weight * seen->mispredicted};
}

/** A path goes on into the function that it tail-calls, and is split there. */
static void add_path(struct behaviour *behaviour, struct names *names, uint32_t pid,
                     const struct path *path, double weight)
{
    struct offset_run runs[PATH_MAX_RUNS];
    struct place first = names_place(names, pid, path->runs[0].first);
    for (unsigned i = 0, count = 0; i < path->run_count; i++) {
        struct place last = names_place(names, pid, path->runs[i].last), next = {0};
        if (last.function != first.function)
            return;
        runs[count++] = (struct offset_run){first.offset, last.offset};
        if (i + 1 < path->run_count)
            next = names_place(names, pid, path->runs[i + 1].first);
        if (next.function != first.function || !next.function) {
            if (first.function && names_is_hot(names, first.function))
                path_sums_add(&sums_of(behaviour, first.function)->paths, runs, count,
                              weight * path->count);
            count = 0;
        }
        first = next;
    }
}

static void emit_lines(const struct burst *burst, struct names *names,
                       const struct event_sink *sink)
{
    for (unsigned i = 0; i < burst->model.lines->len; i++) {
        const struct model_line *line = &g_array_index(burst->model.lines, struct model_line, i);
        struct place place = names_place(names, burst->pid, line->instruction);
        if (place.function && (burst->threaded || line->lost))
            event_emit(sink, &(struct event){.type = EVENT_LINE,
                                             .line = {.pid = burst->pid,
                                                      .tid = burst->tid,
                                                      .address = line->address,
                                                      .read_bytes = line->read_bytes,
                                                      .written_bytes = line->written_bytes,
                                                      .function = place.function,
                                                      .offset = place.offset,
                                                      .lost = line->lost}});
    }
}

void behaviour_add(struct behaviour *behaviour, const struct burst *burst, struct names *names,
                   const struct event_sink *sink)
{
    if (burst->hidden)
        add_counts(behaviour, burst, names, sink);
    emit_lines(burst, names, sink);
    double weight = behaviour_weight(burst);
    for (unsigned i = 0; i < burst->model.tallies->len; i++) {
        const struct tally *tally = &g_array_index(burst->model.tallies, struct tally, i);
        struct place place = names_place(names, burst->pid, tally->address);
        if (!place.function)
            continue;
        struct function_sums *sums = sums_of(behaviour, place.function);
        sums->stat[FUNCTION_HINDERED] += burst->hindered * weight * tally->stat[INSN_MODELLED];
        add_tally(sums, tally, weight,
                  names_is_hot(names, place.function) ? insn_stats(sums, place.offset) : NULL);
    }
    for (unsigned i = 0; i < burst->model.edges->len; i++) {
        const struct model_edge *edge = &g_array_index(burst->model.edges, struct model_edge, i);
        struct place from = names_place(names, burst->pid, edge->from);
        if (from.function && names_is_hot(names, from.function))
            add_edge(sums_of(behaviour, from.function), from.offset,
                     names_place(names, burst->pid, edge->to), edge, weight);
    }
    for (unsigned i = 0; i < burst->model.paths->len; i++)
        add_path(behaviour, names, burst->pid, &g_array_index(burst->model.paths, struct path, i),
                 weight);
}

static int compare_insns(const void *a, const void *b)
{
    const struct insn_sums *first = a, *second = b;
    return rising(first->offset, second->offset);
}

/** Keeps a function's counts about as large as what was seen, which is how analysis tells whether
 * they are enough, and on one scale from flush to flush, so that they add up. */
static double scale_for(struct behaviour *behaviour, uint32_t id, const struct function_sums *sums)
{
    g_array_set_size(behaviour->scales, MAX(behaviour->scales->len, id + 1));
    double *scale = &g_array_index(behaviour->scales, double, id);
    if (!sums->modelled)
        return *scale > 0 ? *scale : SHORTEST_SLICE;
    double own = (double)sums->modelled / sums->stat[FUNCTION_TOTAL + INSN_MODELLED];
    return *scale = *scale > 0 ? CLAMP(*scale, own / MAX_DRIFT, own * MAX_DRIFT) : own;
}

static void scale_stats(uint64_t *out, const double *stat, double scale)
{
    for (int i = 0; i < INSN_STAT_COUNT; i++)
        out[i] = (uint64_t)llround(stat[i] * (i == INSN_COUNTED ? 1 : scale));
}

static void emit_sums(uint32_t id, struct function_sums *sums, double scale,
                      const struct event_sink *sink)
{
    g_array_sort(sums->insns, compare_insns);
    g_autofree struct insn_behaviour *insns = g_new(struct insn_behaviour, sums->insns->len);
    g_autofree struct edge *edges = g_new(struct edge, sums->edges->len);
    struct event_behaviour out = {.function = id,
                                  .insns = insns,
                                  .insn_count = sums->insns->len,
                                  .edges = edges,
                                  .edge_count = sums->edges->len};
    for (int i = 0; i < FUNCTION_TOTAL; i++)
        out.stat[i] = (uint64_t)llround(sums->stat[i] * scale);
    scale_stats(out.stat + FUNCTION_TOTAL, sums->stat + FUNCTION_TOTAL, scale);
    for (unsigned i = 0; i < sums->insns->len; i++) {
        const struct insn_sums *insn = &g_array_index(sums->insns, struct insn_sums, i);
        insns[i].offset = insn->offset;
        scale_stats(insns[i].stat, insn->stat, scale);
    }
    for (unsigned i = 0; i < sums->edges->len; i++) {
        const struct edge_sums *edge = &g_array_index(sums->edges, struct edge_sums, i);
        edges[i] = (struct edge){edge->offset, edge->to.function, edge->to.offset,
                                 (uint64_t)llround(edge->count * scale),
                                 (uint64_t)llround(edge->mispredicted * scale)};
    }
    event_emit(sink, &(struct event){EVENT_BEHAVIOUR, .behaviour = out});
    path_sums_emit(&sums->paths, id, scale, sink);
}

void behaviour_flush(struct behaviour *behaviour, const struct event_sink *sink)
{
    for (uint32_t id = 0; id < behaviour->functions->len; id++) {
        struct function_sums *sums = behaviour->functions->pdata[id];
        // A function that was only counted has nothing to add to the rates.
        if (sums && (sums->insns->len || sums->modelled))
            emit_sums(id, sums, scale_for(behaviour, id, sums), sink);
    }
    g_ptr_array_set_size(behaviour->functions, 0);
}
