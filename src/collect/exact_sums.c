#include "collect/exact_sums.h"

#include "base/order.h"
#include "base/table.h"

#include <string.h>

struct function_sums {
    uint64_t instructions;
    struct table executions; /* by offset */
    GArray *edges;           /* struct edge */
    struct table edge_index;
};

struct exact_sums {
    struct names *names;
    GPtrArray *functions; /* struct function_sums by id, or NULL */
    struct table calls;   /* by caller and callee */
};

static void function_destroy(void *pointer)
{
    struct function_sums *function = pointer;
    if (!function)
        return;
    table_deinit(&function->executions);
    table_deinit(&function->edge_index);
    g_array_unref(function->edges);
    g_free(function);
}

struct exact_sums *exact_sums_create(struct names *names)
{
    struct exact_sums *sums = g_new0(struct exact_sums, 1);
    sums->names = names;
    sums->functions = g_ptr_array_new_with_free_func(function_destroy);
    return sums;
}

void exact_sums_destroy(struct exact_sums *sums)
{
    g_ptr_array_unref(sums->functions);
    table_deinit(&sums->calls);
    g_free(sums);
}

static struct function_sums *function_at(struct exact_sums *sums, uint32_t id)
{
    if (id >= sums->functions->len)
        g_ptr_array_set_size(sums->functions, (int)id + 1);
    struct function_sums **function = (struct function_sums **)&sums->functions->pdata[id];
    if (!*function) {
        *function = g_new0(struct function_sums, 1);
        (*function)->edges = g_array_new(false, false, sizeof(struct edge));
        names_store_code(sums->names, id);
    }
    return *function;
}

static void add_edge(struct function_sums *function, struct edge edge)
{
    uint64_t key =
        (table_hash((uint64_t)edge.to_function << 32 | edge.to_offset) + edge.offset) >> 1;
    uint64_t *position = table_at(&function->edge_index, key);
    struct edge *known =
        *position ? &g_array_index(function->edges, struct edge, *position - 1) : NULL;
    if (known && known->offset == edge.offset && known->to_function == edge.to_function &&
        known->to_offset == edge.to_offset)
        known->count += edge.count;
    else
        *position = g_array_append_val(function->edges, edge)->len;
}

/** A jump to the start of another function is a tail call, unless that is a part of its own. */
static bool is_call(const struct exact_sums *sums, const struct exact_edge *edge, struct place from,
                    struct place to)
{
    return edge->kind == EXACT_CALL ||
           (edge->kind == EXACT_JUMP && to.function && !to.offset && to.function != from.function &&
            !strstr(names_of_function(sums->names, to.function), ".cold"));
}

void exact_sums_add(struct exact_sums *sums, uint32_t pid, const struct exact_counts *counts)
{
    struct names *names = sums->names;
    for (unsigned i = 0; i < counts->insns->len; i++) {
        const struct exact_insn *insn = &g_array_index(counts->insns, struct exact_insn, i);
        struct place place = names_place(names, pid, insn->address);
        struct function_sums *function =
            function_at(sums, place.function ?: names_function_or_gap(names, pid, insn->address));
        function->instructions += insn->count;
        if (place.function)
            *table_at(&function->executions, place.offset) += insn->count;
    }
    for (unsigned i = 0; i < counts->edges->len; i++) {
        const struct exact_edge *edge = &g_array_index(counts->edges, struct exact_edge, i);
        struct place from = names_place(names, pid, edge->from),
                     to = names_place(names, pid, edge->to);
        if (from.function)
            add_edge(function_at(sums, from.function),
                     (struct edge){from.offset, to.function, to.offset, edge->count, 0});
        if (!is_call(sums, edge, from, to))
            continue;
        uint64_t caller = names_function_or_gap(names, pid, edge->from);
        *table_at(&sums->calls, caller << 32 | names_function_or_gap(names, pid, edge->to)) +=
            edge->count;
    }
}

/** For a struct insn_behaviour or a struct edge: each begins with its offset. */
static int compare_offsets(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return rising(first, second);
}

static void emit_function(uint32_t id, const struct function_sums *function,
                          const struct event_sink *sink)
{
    g_autoptr(GArray) insns = g_array_new(false, false, sizeof(struct insn_behaviour));
    uint64_t offset, count;
    for (size_t at = 0; table_next(&function->executions, &at, &offset, &count);)
        g_array_append_val(insns, ((struct insn_behaviour){offset, {[INSN_COUNTED] = count}}));
    g_array_sort(insns, compare_offsets);
    g_array_sort(function->edges, compare_offsets);
    struct event_behaviour behaviour = {
        .function = id,
        .stat = {[FUNCTION_TOTAL + INSN_COUNTED] = function->instructions},
        .insns = (const struct insn_behaviour *)insns->data,
        .insn_count = insns->len,
        .edges = (const struct edge *)function->edges->data,
        .edge_count = function->edges->len};
    event_emit(sink, &(struct event){EVENT_BEHAVIOUR, .behaviour = behaviour});
}

void exact_sums_flush(struct exact_sums *sums, const struct event_sink *sink)
{
    for (uint32_t id = 0; id < sums->functions->len; id++)
        if (sums->functions->pdata[id])
            emit_function(id, sums->functions->pdata[id], sink);
    uint64_t pair, count;
    for (size_t at = 0; table_next(&sums->calls, &at, &pair, &count);)
        event_emit(sink,
                   &(struct event){EVENT_CALLS, .calls = {pair >> 32, (uint32_t)pair, count}});
    g_ptr_array_set_size(sums->functions, 0);
    table_clear(&sums->calls);
}
