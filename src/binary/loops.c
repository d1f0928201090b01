#include "binary/loops.h"

#include "base/order.h"

#include <math.h>

/* Compilers lay out the likely side of a branch to fall through, and put calls on rare paths. */
static const double FALLS_THROUGH = 0.6, AVOIDS_CALL = 0.5;
static const double NEVER_SEEN = 1e-6;

struct arc {
    unsigned from, to;
    double chance;
    int next_out, next_in; /* in the lists of its ends, or -1 */
};

struct node {
    int first_out, first_in;
    unsigned entered, left; /* the clock of the depth-first search; 0 if it was not reached */
    bool calls;
};

struct flow_graph {
    struct node *nodes;
    GArray *arcs;     /* struct arc */
    GArray *finished; /* the nodes reached, each after those it leads to, but for back arcs */
    unsigned count;
};

static struct arc *arc_at(const struct flow_graph *graph, int index)
{
    return index < 0 ? NULL : &g_array_index(graph->arcs, struct arc, index);
}

static void add_arc(struct flow_graph *graph, unsigned from, unsigned to, double chance)
{
    struct arc arc = {from, to, CLAMP(chance, NEVER_SEEN, 1), graph->nodes[from].first_out,
                      graph->nodes[to].first_in};
    graph->nodes[from].first_out = graph->nodes[to].first_in = (int)graph->arcs->len;
    g_array_append_val(graph->arcs, arc);
}

static int compare_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key, other = ((const struct insn *)element)->address;
    return rising(address, other);
}

static bool runs_on(const struct insn *insn)
{
    if (insn->flow == FLOW_OTHER)
        return insn->mnemonic != ZYDIS_MNEMONIC_UD2 && insn->mnemonic != ZYDIS_MNEMONIC_INT3 &&
               insn->mnemonic != ZYDIS_MNEMONIC_HLT;
    return insn->flow == FLOW_NEXT || insn->flow == FLOW_CONDITIONAL || flow_is_call(insn->flow);
}

static void add_direct_arcs(struct flow_graph *graph, const struct loops_code *code)
{
    g_autofree double *taken = g_new0(double, code->count);
    for (unsigned i = 0; i < code->edge_count; i++)
        taken[code->edges[i].from] += code->edges[i].count;
    for (unsigned i = 0; i < code->count; i++) {
        const struct insn *insn = &code->insns[i], *target = NULL;
        double leaves = insn->flow == FLOW_JUMP;
        if (insn->flow == FLOW_CONDITIONAL)
            leaves = code->decisions && code->decisions[i] > 0 ? taken[i] / code->decisions[i]
                                                               : 1 - FALLS_THROUGH;
        if (insn->flow == FLOW_JUMP || insn->flow == FLOW_CONDITIONAL)
            target =
                bsearch(&insn->operand, code->insns, code->count, sizeof *insn, compare_address);
        if (target == insn + 1)
            leaves = 0;
        if (target && (target != insn + 1 || !runs_on(insn)))
            add_arc(graph, i, (unsigned)(target - code->insns), runs_on(insn) ? leaves : 1);
        if (runs_on(insn) && i + 1 < code->count)
            add_arc(graph, i, i + 1, 1 - leaves);
        graph->nodes[i].calls =
            flow_is_call(insn->flow) && !(code->decisions && code->decisions[i] > 0);
    }
}

static void add_indirect_arcs(struct flow_graph *graph, const struct loops_code *code)
{
    for (unsigned i = 0; i < code->edge_count; i++) {
        const struct loops_edge *edge = &code->edges[i];
        if (code->insns[edge->from].flow == FLOW_INDIRECT_JUMP)
            add_arc(graph, edge->from, edge->to, edge->count / MAX(code->decisions[edge->from], 1));
    }
    int jump = -1;
    bool orphan = false;
    for (unsigned i = 1; i < code->count; i++) {
        const struct insn *before = &code->insns[i - 1];
        jump = before->flow == FLOW_INDIRECT_JUMP ? (int)i - 1 : jump;
        // Padding runs on into a case, but is not a way to it.
        const struct arc *in = arc_at(graph, graph->nodes[i].first_in);
        bool padded = orphan && before->mnemonic == ZYDIS_MNEMONIC_NOP;
        orphan = !in || (padded && in->from == i - 1 && in->next_in < 0);
        if (orphan && jump >= 0 && code->insns[i].mnemonic != ZYDIS_MNEMONIC_NOP)
            add_arc(graph, (unsigned)jump, i,
                    code->decisions && code->decisions[jump] > 0 ? 0 : 1 - FALLS_THROUGH);
    }
}

static void search(struct flow_graph *graph)
{
    struct visit {
        unsigned node;
        int arc;
    };
    g_autofree struct visit *stack = g_new(struct visit, graph->count);
    unsigned depth = 0, clock = 0;
    graph->nodes[0].entered = ++clock;
    stack[depth++] = (struct visit){0, graph->nodes[0].first_out};
    while (depth) {
        struct visit *top = &stack[depth - 1];
        const struct arc *arc = arc_at(graph, top->arc);
        if (!arc) {
            graph->nodes[top->node].left = ++clock;
            g_array_append_val(graph->finished, top->node);
            depth--;
            continue;
        }
        top->arc = arc->next_out;
        if (!graph->nodes[arc->to].entered) {
            graph->nodes[arc->to].entered = ++clock;
            stack[depth++] = (struct visit){arc->to, graph->nodes[arc->to].first_out};
        }
    }
}

/** Whether the search met `node` on its way from `ancestor`, or they are the same. */
static bool descends(const struct flow_graph *graph, unsigned node, unsigned ancestor)
{
    return graph->nodes[node].entered >= graph->nodes[ancestor].entered &&
           graph->nodes[node].left <= graph->nodes[ancestor].left;
}

static struct code_loop *loop_at(const struct loops *loops, int loop)
{
    return &g_array_index(loops->all, struct code_loop, loop);
}

static void push_sources(const struct flow_graph *graph, unsigned node, unsigned header,
                         GArray *pending)
{
    for (const struct arc *arc = arc_at(graph, graph->nodes[node].first_in); arc;
         arc = arc_at(graph, arc->next_in)) {
        if (descends(graph, arc->from, header))
            g_array_append_val(pending, arc->from);
    }
}

/** Walks back from the arcs that return to `header`. A loop found earlier is taken in whole. */
static void gather(struct loops *loops, unsigned header, GArray *pending)
{
    push_sources(loops->graph, header, header, pending);
    if (!pending->len)
        return;
    int loop = loops->innermost[header] = (int)loops->all->len;
    g_array_append_val(loops->all, ((struct code_loop){header, NO_LOOP, 0}));
    while (pending->len) {
        unsigned node = g_array_index(pending, unsigned, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        int outermost = loops->innermost[node];
        while (outermost != NO_LOOP && loop_at(loops, outermost)->parent != NO_LOOP)
            outermost = loop_at(loops, outermost)->parent;
        if (outermost == loop)
            continue;
        if (outermost == NO_LOOP) {
            loops->innermost[node] = loop;
        } else {
            struct code_loop *inner = loop_at(loops, outermost), *own = loop_at(loops, loop);
            inner->parent = loop;
            own->height = MAX(own->height, inner->height + 1);
            node = inner->header;
        }
        push_sources(loops->graph, node, header, pending);
    }
}

struct loops *loops_create(const struct loops_code *code)
{
    struct loops *loops = g_new(struct loops, 1);
    struct flow_graph *graph = loops->graph = g_new(struct flow_graph, 1);
    *graph = (struct flow_graph){g_new(struct node, code->count),
                                 g_array_new(false, false, sizeof(struct arc)),
                                 g_array_new(false, false, sizeof(unsigned)), code->count};
    loops->all = g_array_new(false, false, sizeof(struct code_loop));
    loops->innermost = g_new(int, code->count);
    if (!code->count)
        return loops;
    for (unsigned i = 0; i < code->count; i++) {
        graph->nodes[i] = (struct node){.first_out = -1, .first_in = -1};
        loops->innermost[i] = NO_LOOP;
    }
    add_direct_arcs(graph, code);
    add_indirect_arcs(graph, code);
    search(graph);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(unsigned));
    for (unsigned i = 0; i < graph->finished->len; i++)
        gather(loops, g_array_index(graph->finished, unsigned, i), pending);
    return loops;
}

void loops_destroy(struct loops *loops)
{
    g_array_unref(loops->graph->arcs);
    g_array_unref(loops->graph->finished);
    g_free(loops->graph->nodes);
    g_free(loops->graph);
    g_array_unref(loops->all);
    g_free(loops->innermost);
    g_free(loops);
}

bool loops_holds(const struct loops *loops, int loop, unsigned insn)
{
    int holder = loops->innermost[insn];
    while (holder != NO_LOOP && holder < loop)
        holder = loop_at(loops, holder)->parent;
    return holder == loop;
}

/** The ways from one instruction to `goal`, by their first step. Chances are logarithms. */
struct way {
    double best, all;
    unsigned next;
};

static double add_logarithms(double a, double b)
{
    return MAX(a, b) + log1p(exp(-fabs(a - b)));
}

/** The likeliest path from `start` up to, but without, `goal`, that takes no other back arc. */
static GArray *likeliest_path(const struct flow_graph *graph, unsigned start, unsigned goal,
                              double *share)
{
    g_autofree struct way *ways = g_new0(struct way, graph->count);
    for (unsigned i = 0; i < graph->finished->len; i++) {
        unsigned node = g_array_index(graph->finished, unsigned, i);
        struct way way = {-INFINITY, -INFINITY, goal};
        for (const struct arc *arc = arc_at(graph, graph->nodes[node].first_out); arc;
             arc = arc_at(graph, arc->next_out)) {
            if (arc->to != goal && descends(graph, node, arc->to))
                continue;
            struct way rest = arc->to == goal ? (struct way){0} : ways[arc->to];
            if (isinf(rest.best))
                continue;
            double chance = log(arc->chance * (graph->nodes[node].calls ? AVOIDS_CALL : 1));
            way.all = add_logarithms(way.all, chance + rest.all);
            if (chance + rest.best > way.best)
                way = (struct way){chance + rest.best, way.all, arc->to};
        }
        ways[node] = way;
        if (node == start)
            break;
    }
    *share = exp(ways[start].best - ways[start].all);
    GArray *path = g_array_new(false, false, sizeof(unsigned));
    unsigned node = start;
    do
        g_array_append_val(path, node);
    while ((node = ways[node].next) != goal);
    return path;
}

GArray *loops_iteration(const struct loops *loops, int loop, double *share)
{
    unsigned header = loop_at(loops, loop)->header;
    return likeliest_path(loops->graph, header, header, share);
}

GArray *loops_approach(const struct loops *loops, int loop)
{
    const struct code_loop *own = loop_at(loops, loop);
    unsigned start = own->parent == NO_LOOP ? 0 : loop_at(loops, own->parent)->header;
    double share;
    return start == own->header ? g_array_new(false, false, sizeof(unsigned))
                                : likeliest_path(loops->graph, start, own->header, &share);
}
