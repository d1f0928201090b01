#include "report/json_report.h"
#include "report/recorded_branches.h"

#include <inttypes.h>

static json_object *append_at(json_object *list, const char *key,
                              const struct profile_location *location)
{
    json_object *object = json_append_object(list);
    json_put_text(object, "function", location->function->name);
    json_put_text(object, "module", location->function->module->name);
    json_put_address(object, key, location->address);
    json_put_position(object, recorded_source(location));
    return object;
}

static void append_edge(json_object *list, const struct recorded_edge *edge)
{
    json_object *object = append_at(list, "from", edge->from);
    json_put_address(object, "to", edge->to->address);
    json_put_text(object, "to_function", edge->to->function->name);
    json_put_text(object, "to_module", edge->to->function->module->name);
    json_put_text(object, "kind", edge->decoded ? branch_kind_name(edge->kind) : NULL);
    json_put_count(object, "count", edge->count);
    json_put_rounded(object, "mispredicted", edge->mispredicted);
    json_put_number(object, "share", edge->share);
    json_put_number(object, "mispredict_rate", edge->mispredict_rate);
}

static void append_block(json_object *list, const struct recorded_block *block)
{
    json_object *object = append_at(list, "address", block->first);
    json_put_address(object, "last", block->last->address);
    json_put_rounded(object, "bytes", block->bytes);
    json_put_rounded(object, "instructions", block->instructions);
    json_put_count(object, "count", block->count);
    json_put_number(object, "time", block->time);
    json_put_number(object, "cycles", block->cycles);
}

static void append_loop(json_object *list, const struct recorded_loop *loop)
{
    json_object *object = append_at(list, "address", loop->head);
    json_put_count(object, "iterations", loop->count);
    json_put_number(object, "trip_count", loop->trips);
}

static void append_path(json_object *list, const struct recorded_path *path)
{
    json_object *object = append_at(list, "address", recorded_path_start(path));
    json_put_count(object, "count", path->count);
    json_put_number(object, "share", path->share);
    json_put_number(object, "cycles", path->cycles);
    json_object *blocks = json_put_list(object, "blocks"), *lines = json_put_list(object, "lines");
    for (unsigned i = 0; i < path->blocks->len; i++) {
        const struct profile_location *block = path->blocks->pdata[i];
        g_autofree char *address = g_strdup_printf("0x%" PRIx64, block->address);
        json_object_array_add(blocks, json_object_new_string(address));
        if (recorded_source(block))
            json_put_position(json_append_object(lines), recorded_source(block));
    }
}

char *recorded_branches_json(const struct report *report, const struct recorded_flow *flow)
{
    json_object *document = json_object_new_object();
    json_report_put_verdict(document, report);
    json_put_text(document, "basis", "measured");
    json_put_flag(document, "branch_records", true);
    json_object *list = json_put_list(document, "branches");
    for (unsigned i = 0; i < flow->edges->len; i++)
        append_edge(list, &g_array_index(flow->edges, struct recorded_edge, i));
    list = json_put_list(document, "loops");
    for (unsigned i = 0; i < flow->loops->len; i++)
        append_loop(list, &g_array_index(flow->loops, struct recorded_loop, i));
    list = json_put_list(document, "blocks");
    for (unsigned i = 0; i < flow->blocks->len; i++)
        append_block(list, &g_array_index(flow->blocks, struct recorded_block, i));
    list = json_put_list(document, "paths");
    for (unsigned i = 0; i < flow->paths->len; i++)
        append_path(list, &g_array_index(flow->paths, struct recorded_path, i));
    return json_finish(document);
}
