#include "base/table.h"
#include "profile/call_graph.h"
#include "profile/timeline.h"
#include "report/html.h"
#include "report/html_page.h"

enum {
    MOST_NODES = 30000,
    MOST_SYMBOLS = 10000,
    MOST_PAIRS = 10000,
    SYMBOL_BYTES = 900 << 10,
    PAIR_BYTES = 900 << 10,
};

static void append_count(json_object *list, uint64_t value)
{
    json_object_array_add(list, json_object_new_uint64(value));
}

static int compare_totals(const void *left, const void *right)
{
    const struct profile_function *const *a = left, *const *b = right;
    return ((*a)->total_ns < (*b)->total_ns) - ((*a)->total_ns > (*b)->total_ns);
}

static void put_symbols(json_object *object, const struct profile *profile, json_object *listed)
{
    struct table ids = {0};
    for (size_t i = 0; listed && i < json_object_array_length(listed); i++)
        *table_at(&ids, json_object_get_uint64(json_object_object_get(
                            json_object_array_get_idx(listed, i), "id"))) = 1;
    g_autoptr(GPtrArray) functions = profile_hottest_functions(profile);
    g_ptr_array_sort(functions, compare_totals);
    json_object *list = json_put_list(object, "symbols");
    for (unsigned i = 0; i < functions->len && json_object_array_length(list) < MOST_SYMBOLS; i++) {
        const struct profile_function *function = functions->pdata[i];
        if (table_get(&ids, function->id))
            continue;
        json_object *symbol = json_append_object(list);
        json_put_count(symbol, "id", function->id);
        json_put_text(symbol, "name", function->name);
        json_put_text(symbol, "module", function->module->name);
        json_put_number(symbol, "self", profile_share(profile, function->sampled.self_ns));
        json_put_number(symbol, "total", profile_share(profile, function->total_ns));
    }
    table_deinit(&ids);
    html_fit(object, "symbols", SYMBOL_BYTES);
}

void html_put_tree(json_object *object, const struct profile *profile, json_object *listed)
{
    g_autoptr(GArray) nodes = call_graph_tree(profile);
    json_object *tree = json_put_object(object, "tree");
    json_put_count(tree, "weight", profile->sampled_ns);
    json_put_flag(tree, "timed", !(profile->run.traits & RUN_WEIGHS_EVENTS));
    json_put_count(tree, "left_out", nodes->len - MIN(nodes->len, MOST_NODES));
    json_object *list = json_put_list(tree, "nodes");
    for (unsigned i = 0; i < MIN(nodes->len, MOST_NODES); i++) {
        const struct call_node *node = &g_array_index(nodes, struct call_node, i);
        json_object *entry = json_append_object(list);
        json_put_count(entry, "parent", node->parent);
        json_put_count(entry, "function", node->function);
        json_put_count(entry, "total", node->total_ns);
        json_put_count(entry, "own", node->own_ns);
    }
    put_symbols(object, profile, listed);
}

void html_put_calls(json_object *data, const struct profile *profile)
{
    g_autoptr(GArray) pairs = call_graph_pairs(profile);
    json_object *list = json_put_list(data, "calls");
    for (unsigned i = 0; i < MIN(pairs->len, MOST_PAIRS); i++) {
        const struct call_pair *pair = &g_array_index(pairs, struct call_pair, i);
        json_object *entry = json_append_object(list);
        json_put_count(entry, "caller", pair->caller);
        json_put_count(entry, "callee", pair->callee);
        json_put_number(entry, "total", profile_share(profile, pair->total_ns));
        json_put_count(entry, "count", pair->count);
        json_put_position(entry, pair->site && pair->site->frame_count ? pair->site->frames : NULL);
        json_object_object_del(entry, "path");
    }
    html_fit(data, "calls", PAIR_BYTES);
    json_put_flag(data, "all_calls", json_object_array_length(list) == pairs->len);
}

static json_object *append_lane(json_object *lanes, const struct profile *profile, unsigned index)
{
    json_object *lane = json_append_object(lanes);
    if (index >= TIMELINE_LANES) {
        json_put_count(lane, "others", profile->threads->len - TIMELINE_LANES);
        return lane;
    }
    const struct profile_task *thread =
        &g_array_index(profile->threads, struct profile_task, index);
    json_put_count(lane, "pid", thread->pid);
    json_put_count(lane, "tid", thread->tid);
    json_put_text(lane, "name", thread->name);
    return lane;
}

/* A lane's cells are flat, three numbers each: the slot, the function and the weight. The
 * activities outside user code take the place of the function, as -1, -2 and -3. */
void html_put_timeline(json_object *data, const struct profile *profile)
{
    const GArray *cells = profile->timeline->cells;
    json_object *timeline = json_put_object(data, "timeline");
    json_put_count(timeline, "from_ns", profile->filter.from_ns);
    json_put_count(timeline, "slot_ns", profile->timeline->slot_ns);
    json_object *lanes = json_put_list(timeline, "lanes"), *list = NULL;
    for (unsigned i = 0; i < cells->len; i++) {
        const struct timeline_cell *cell = &g_array_index(cells, struct timeline_cell, i);
        if (!i || cell->lane != cell[-1].lane)
            list = json_put_list(append_lane(lanes, profile, cell->lane), "cells");
        append_count(list, cell->slot);
        json_object_array_add(list,
                              json_object_new_int64((int64_t)cell->function - cell->activity));
        append_count(list, cell->ns);
    }
}
