#include "analysis/flow.h"

#include "analysis/counted.h"
#include "analysis/graph.h"
#include "analysis/rates.h"
#include "base/order.h"

#include <math.h>

enum {
    MIN_BLOCK_SAMPLES = 3
};

struct surveyed {
    struct flow_summary *flow;
    const struct diagnosis *diagnosis;
    const struct profile *profile;
    const struct profile_function *function;
    struct listing listing;    /* with times and predictions */
    struct listing counts;     /* the same rows, from an exact run if there is one */
    struct graph graph;        /* over `counts` */
    double each;               /* executions in the run for each one counted */
    struct flow_block *blocks; /* by node */
};

const char *branch_kind_name(enum branch_kind kind)
{
    static const char *const names[] = {"conditional",   "jump",          "call",
                                        "indirect_jump", "indirect_call", "return"};
    return names[kind];
}

enum branch_kind branch_kind_of(enum flow flow)
{
    switch (flow) {
    case FLOW_CONDITIONAL:
        return BRANCH_CONDITIONAL;
    case FLOW_CALL:
        return BRANCH_CALL;
    case FLOW_INDIRECT_JUMP:
        return BRANCH_INDIRECT_JUMP;
    case FLOW_INDIRECT_CALL:
        return BRANCH_INDIRECT_CALL;
    case FLOW_RETURN:
        return BRANCH_RETURN;
    default:
        return BRANCH_JUMP;
    }
}

static const struct row *timed_row(const struct surveyed *s, const struct row *counted)
{
    return &s->listing.rows[counted - s->counts.rows];
}

static const struct profile_function *target_of(const struct listing *listing,
                                                const struct edge *edge)
{
    if (!edge->to_function)
        return NULL;
    return listing->profile->functions->pdata[edge->to_function - 1];
}

/** The mispredictions that bursts saw on an edge of `counts`, for each execution of its branch. */
static double mispredicted_share(const struct surveyed *s, const struct row *timed,
                                 const struct edge *counted)
{
    if (s->counts.profile == s->profile)
        return (double)counted->mispredicted / row_stat(timed, INSN_PREDICTED);
    const struct edge *end, *edge = listing_edges(&s->listing, timed, &end);
    for (; edge < end; edge++)
        if (edge->to_function && edge->to_offset == counted->to_offset &&
            s->diagnosis->functions[edge->to_function - 1].counted ==
                target_of(&s->counts, counted))
            return (double)edge->mispredicted / row_stat(timed, INSN_PREDICTED);
    return NAN;
}

static void add_edges(struct surveyed *s, const struct row *row)
{
    const struct row *timed = timed_row(s, row);
    double seen = row_branchings(row), predicted = row_stat(timed, INSN_PREDICTED);
    double executions = row_stat(row, INSN_COUNTED) * s->each;
    const struct edge *end, *edge = listing_edges(&s->counts, row, &end);
    for (; edge < end && executions > 0; edge++) {
        double share = MIN((double)edge->count / seen, 1);
        const struct profile_function *to = target_of(&s->counts, edge);
        struct flow_edge out = {
            .from = {s->function, row->offset},
            .to = {to == s->counts.function ? s->function : to, edge->to_offset},
            .kind = branch_kind_of(row->insn.flow),
            .count = share * executions,
            .mispredicted = predicted > 0 ? mispredicted_share(s, timed, edge) * executions : NAN,
            .share = share,
            .mispredict_rate = row_stat(timed, INSN_MISPREDICTED) / predicted,
        };
        if (out.count >= 0.5)
            g_array_append_val(s->flow->edges, out);
    }
}

static struct flow_block block_of(const struct surveyed *s, const struct node *node)
{
    double time = 0;
    for (const struct row *row = node->first; row <= node->last; row++)
        time += timed_row(s, row)->time;
    // The last row may follow a call that threw. A burst, though, may start after the first.
    const struct row *counted = s->flow->exact ? node->first : node->last;
    return (struct flow_block){
        .start = {s->function, node->first->offset},
        .size = node->last->offset + node->last->insn.length - node->first->offset,
        .instructions = (uint32_t)(node->last - node->first + 1),
        .executions = row_stat(counted, INSN_COUNTED) * s->each,
        .time = time * profile_share(s->profile, s->function->sampled.self_ns),
    };
}

/** For a block with too few samples to time it. */
static double modelled_cycles(const struct surveyed *s, const struct node *node)
{
    const struct row *last = timed_row(s, node->last);
    double time = 0;
    for (const struct row *row = timed_row(s, node->first); row <= last; row++)
        time += MAX(row_stat(row, INSN_TIME), row_stat(row, INSN_SLOT_TIME));
    double executions = row_stat(last, INSN_MODELLED);
    return executions > 0 ? time / CYCLE_PARTS / executions : NAN;
}

static void add_blocks(struct surveyed *s, const struct function_diagnosis *measured)
{
    double cycles = measured->cpi * measured->instructions;
    double own = profile_share(s->profile, s->function->sampled.self_ns);
    for (unsigned i = 0; i < s->graph.nodes->len; i++) {
        struct flow_block *block = &s->blocks[i];
        *block = block_of(s, graph_node(&s->graph, i));
        double samples = block->time / own * (double)s->function->sampled.samples;
        block->cycles = samples >= MIN_BLOCK_SAMPLES && block->executions > 0
                            ? block->time / own * cycles / block->executions
                            : modelled_cycles(s, graph_node(&s->graph, i));
        if (block->executions > 0 || block->time > 0)
            g_array_append_val(s->flow->blocks, *block);
    }
}

static void add_loops(struct surveyed *s)
{
    g_autofree struct inflow {
        double back, forward;
    } *inflows = g_new0(struct inflow, s->graph.nodes->len);
    for (unsigned i = 0; i < s->graph.arcs->len; i++) {
        const struct arc *arc = &g_array_index(s->graph.arcs, struct arc, i);
        const struct row *branch = graph_node(&s->graph, arc->from)->last;
        double count = arc->share * row_stat(branch, INSN_COUNTED) * s->each;
        if (count > 0)
            *(arc->back ? &inflows[arc->to].back : &inflows[arc->to].forward) += count;
    }
    for (unsigned i = 0; i < s->graph.nodes->len; i++) {
        double turns = s->blocks[i].executions;
        double entries = i ? inflows[i].forward : turns - inflows[i].back;
        struct flow_loop loop = {s->blocks[i].start, turns, entries > 0 ? turns / entries : NAN};
        if (inflows[i].back > 0 && turns > 0)
            g_array_append_val(s->flow->loops, loop);
    }
}

static void add_lines(const struct surveyed *s, const struct node *node, GArray *lines)
{
    for (const struct row *row = node->first; row <= node->last; row++) {
        const struct source_frame *source = profile_source_at(s->function, row->offset);
        const struct source_frame *last =
            lines->len ? g_array_index(lines, const struct source_frame *, lines->len - 1) : NULL;
        if (source &&
            !(last && last->line == source->line && g_str_equal(last->file, source->file)))
            g_array_append_val(lines, source);
    }
}

static struct flow_path path_of(const struct surveyed *s, const struct event_path *seen)
{
    struct flow_path path = {.function = s->function,
                             .blocks = g_array_new(false, false, sizeof(uint32_t)),
                             .lines = g_array_new(false, false, sizeof(struct source_frame *))};
    for (const struct offset_run *run = seen->runs; run < seen->runs + seen->run_count; run++) {
        unsigned last = graph_find(&s->graph, run->last);
        for (unsigned i = graph_find(&s->graph, run->first); i <= last; i++) {
            g_array_append_val(path.blocks, s->blocks[i].start.offset);
            add_lines(s, graph_node(&s->graph, i), path.lines);
            path.cycles += s->blocks[i].cycles;
            path.instructions += s->blocks[i].instructions;
        }
    }
    return path;
}

/** A path's time is its part of the time of each of its blocks. */
static void add_paths(struct surveyed *s)
{
    const GArray *paths = s->function->paths;
    double total = 0, traced = 0, executed = 0;
    for (unsigned i = 0; i < paths->len; i++)
        total += (double)g_array_index(paths, struct event_path, i).count;
    for (size_t i = 0; i < s->listing.count; i++) {
        double predicted = row_stat(&s->listing.rows[i], INSN_PREDICTED);
        traced += predicted;
        executed += predicted > 0 ? row_stat(&s->counts.rows[i], INSN_COUNTED) * s->each : 0;
    }
    for (unsigned i = 0; i < paths->len; i++) {
        const struct event_path *seen = &g_array_index(paths, struct event_path, i);
        if (!seen->run_count || !seen->count)
            continue;
        struct flow_path path = path_of(s, seen);
        double count = (double)seen->count * executed / traced;
        path.share = (double)seen->count / total;
        for (unsigned j = 0; j < path.blocks->len; j++) {
            const struct flow_block *block =
                &s->blocks[graph_find(&s->graph, g_array_index(path.blocks, uint32_t, j))];
            path.time += block->time * (count < block->executions ? count / block->executions : 1);
        }
        g_array_append_val(s->flow->paths, path);
    }
}

static void survey(struct flow_summary *flow, const struct diagnosis *diagnosis,
                   const struct profile *profile, const struct profile_function *function)
{
    const struct function_diagnosis *measured = &diagnosis->functions[function->id - 1];
    struct surveyed s = {
        .flow = flow, .diagnosis = diagnosis, .profile = profile, .function = function};
    listing_init(&s.listing, profile, function, NULL);
    counted_listing_init(&s.counts, diagnosis, profile, function);
    s.each = measured->instructions / listing_total(&s.counts, INSN_COUNTED);
    if (isfinite(s.each) && s.counts.profile->run.exact == flow->exact) {
        s.each = flow->exact ? 1 : s.each;
        graph_init(&s.graph, &s.counts);
        s.blocks = g_new(struct flow_block, s.graph.nodes->len);
        for (size_t i = 0; i < s.listing.count; i++)
            add_edges(&s, &s.counts.rows[i]);
        add_blocks(&s, measured);
        add_loops(&s);
        add_paths(&s);
        g_free(s.blocks);
        graph_deinit(&s.graph);
    }
    listing_deinit(&s.counts);
    listing_deinit(&s.listing);
}

/** Orders elements by the falling value of the double at an offset in each. */
static int compare_at(const void *a, const void *b, void *offset)
{
    double first = *(const double *)((const char *)a + GPOINTER_TO_SIZE(offset));
    double second = *(const double *)((const char *)b + GPOINTER_TO_SIZE(offset));
    return falling(first, second);
}

#define SORT_BY(array, type, member)                                                               \
    g_array_sort_with_data(array, compare_at, GSIZE_TO_POINTER(offsetof(type, member)))

static void path_clear(void *pointer)
{
    struct flow_path *path = pointer;
    g_array_unref(path->blocks);
    g_array_unref(path->lines);
}

struct flow_summary *flow_summary_create(const struct diagnosis *diagnosis,
                                         const struct profile *profile,
                                         const struct profile_function *function)
{
    struct flow_summary *flow = g_new(struct flow_summary, 1);
    *flow = (struct flow_summary){diagnosis->counts != NULL,
                                  g_array_new(false, false, sizeof(struct flow_edge)),
                                  g_array_new(false, false, sizeof(struct flow_block)),
                                  g_array_new(false, false, sizeof(struct flow_loop)),
                                  g_array_new(false, false, sizeof(struct flow_path))};
    g_array_set_clear_func(flow->paths, path_clear);
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct profile_function *each = profile->functions->pdata[i];
        if (each->code && (!function || each == function))
            survey(flow, diagnosis, profile, each);
    }
    SORT_BY(flow->edges, struct flow_edge, count);
    SORT_BY(flow->blocks, struct flow_block, executions);
    SORT_BY(flow->blocks, struct flow_block, time);
    SORT_BY(flow->loops, struct flow_loop, turns);
    SORT_BY(flow->paths, struct flow_path, time);
    return flow;
}

void flow_summary_destroy(struct flow_summary *flow)
{
    g_array_unref(flow->edges);
    g_array_unref(flow->blocks);
    g_array_unref(flow->loops);
    g_array_unref(flow->paths);
    g_free(flow);
}
