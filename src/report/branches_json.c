#include "report/branches.h"
#include "report/json_report.h"

#include <inttypes.h>
#include <math.h>

static json_object *append_at(json_object *list, const char *address_key, struct flow_place place)
{
    json_object *object = json_append_object(list);
    json_put_text(object, "function", place.function->name);
    json_put_address(object, address_key, place.function->address + place.offset);
    json_put_position(object, profile_source_at(place.function, place.offset));
    return object;
}

static void append_edge(json_object *list, const struct flow_edge *edge)
{
    json_object *object = append_at(list, "from", edge->from);
    const struct profile_function *to = edge->to.function;
    if (to)
        json_put_address(object, "to", to->address + edge->to.offset);
    else
        json_put_null(object, "to");
    json_put_text(object, "to_function", to ? to->name : NULL);
    json_put_text(object, "kind", branch_kind_name(edge->kind));
    json_put_rounded(object, "count", edge->count);
    json_put_rounded(object, "mispredicted", edge->mispredicted);
    json_put_number(object, "share", edge->share);
    json_put_number(object, "mispredict_rate", edge->mispredict_rate);
}

static void append_block(json_object *list, const struct flow_block *block)
{
    json_object *object = append_at(list, "address", block->start);
    json_put_count(object, "bytes", block->size);
    json_put_count(object, "instructions", block->instructions);
    json_put_rounded(object, "count", block->executions);
    json_put_number(object, "time", block->time);
    json_put_number(object, "cycles", block->cycles);
}

static void append_loop(json_object *list, const struct flow_loop *loop)
{
    json_object *object = append_at(list, "address", loop->head);
    json_put_rounded(object, "iterations", loop->turns);
    json_put_number(object, "trip_count", loop->trips);
}

static void append_path(json_object *list, const struct flow_path *path)
{
    json_object *object = json_append_object(list);
    json_put_text(object, "function", path->function->name);
    json_put_number(object, "share", path->share);
    json_put_number(object, "time", path->time);
    json_put_number(object, "cycles", path->cycles);
    json_put_count(object, "instructions", path->instructions);
    json_object *blocks = json_put_list(object, "blocks"), *lines = json_put_list(object, "lines");
    for (unsigned i = 0; i < path->blocks->len; i++) {
        g_autofree char *address = g_strdup_printf(
            "0x%" PRIx64, path->function->address + g_array_index(path->blocks, uint32_t, i));
        json_object_array_add(blocks, json_object_new_string(address));
    }
    for (unsigned i = 0; i < path->lines->len; i++)
        json_put_position(json_append_object(lines),
                          g_array_index(path->lines, const struct source_frame *, i));
}

char *branches_json(const struct report *report, const struct flow_summary *flow)
{
    json_object *document = json_object_new_object();
    json_report_put_verdict(document, report);
    json_put_text(document, "basis", flow->exact ? "measured" : "estimated");
    json_object *list = json_put_list(document, "branches");
    for (unsigned i = 0; i < flow->edges->len; i++)
        append_edge(list, &g_array_index(flow->edges, struct flow_edge, i));
    list = json_put_list(document, "loops");
    for (unsigned i = 0; i < flow->loops->len; i++)
        append_loop(list, &g_array_index(flow->loops, struct flow_loop, i));
    list = json_put_list(document, "blocks");
    for (unsigned i = 0; i < flow->blocks->len; i++)
        append_block(list, &g_array_index(flow->blocks, struct flow_block, i));
    list = json_put_list(document, "paths");
    for (unsigned i = 0; i < flow->paths->len; i++)
        append_path(list, &g_array_index(flow->paths, struct flow_path, i));
    return json_finish(document);
}
