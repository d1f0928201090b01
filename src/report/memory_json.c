#include "analysis/data_names.h"
#include "report/json_report.h"
#include "report/memory.h"

#include <math.h>

static void put_figures(json_object *object, const struct data_figures *figures)
{
    json_put_number(object, "accesses", figures->accesses);
    json_put_rounded(object, "count", figures->count);
    json_put_count(object, "samples", figures->samples);
    json_put_number(object, "stall", figures->stall);
    json_put_number(object, "dtlb_misses", figures->dtlb_misses);
    json_put_number(object, "dtlb_miss_rate", figures->dtlb_miss_rate);
    json_put_number(object, "writes", figures->writes);
    json_put_number(object, "remote", figures->remote);
    json_put_number(object, "latency_ns", figures->latency_ns);
    json_put_number(object, "latency_cycles", figures->latency_cycles);
    json_put_number(object, "line_bytes_used", figures->line_bytes);
    json_object *levels = json_put_object(object, "levels");
    for (enum data_level level = 0; level < LEVEL_COUNT; level++)
        json_put_number(levels, level_name(level), figures->levels[level]);
}

static void put_stack(json_object *object, const char *key, const struct profile *profile,
                      uint32_t stack)
{
    g_autoptr(GPtrArray) locations = data_stack(profile, stack);
    json_object *list = json_put_list(object, key);
    for (unsigned i = 0; i < locations->len; i++) {
        const struct profile_location *location = locations->pdata[i];
        json_object *frame = json_append_object(list);
        json_put_text(frame, "function", location->function->name);
        json_put_position(frame, data_own_source(location)
                                     ?: location->frame_count ? location->frames
                                                              : NULL);
    }
}

static void put_shape(json_object *object, const struct data_shape *shape)
{
    json_object *list = json_put_list(object, "strides");
    for (unsigned i = 0; i < shape->strides->len; i++) {
        const struct stride_share *stride = &g_array_index(shape->strides, struct stride_share, i);
        json_object *entry = json_append_object(list);
        json_object_object_add(entry, "bytes", json_object_new_int64(stride->bytes));
        json_put_number(entry, "share", stride->share);
    }
    json_put_number(object, "irregular_strides", shape->irregular);
    json_put_text(object, "type", shape->type ? shape->type->name : NULL);
    json_put_nonzero(object, "element_bytes", shape->element_bytes);
    json_put_flag(object, "offsets_from_start", shape->anchored);
    list = json_put_list(object, "fields");
    for (unsigned i = 0; i < shape->fields->len; i++) {
        const struct field_share *field = &g_array_index(shape->fields, struct field_share, i);
        json_object *entry = json_append_object(list);
        json_put_count(entry, "offset", field->offset);
        json_put_nonzero(entry, "bytes", field->size);
        json_put_text(entry, "name", field->name);
        json_put_number(entry, "share", field->share);
    }
}

static void put_placement(json_object *object, const struct profile *profile,
                          const struct data_item *item)
{
    json_object *list = json_put_list(object, "threads");
    for (unsigned i = 0; i < item->threads->len; i++) {
        const struct thread_use *thread = &g_array_index(item->threads, struct thread_use, i);
        json_object *entry = json_append_object(list);
        json_put_count(entry, "tid", thread->tid);
        json_put_rounded(entry, "node", thread->node);
        json_put_number(entry, "accesses", thread->figures.accesses);
        json_put_number(entry, "remote", thread->figures.remote);
        json_put_number(entry, "latency_ns", thread->figures.latency_ns);
    }
    if (!item->first_toucher) {
        json_put_null(object, "first_toucher");
        return;
    }
    json_object *toucher = json_put_object(object, "first_toucher");
    json_put_count(toucher, "tid", item->first_toucher->tid);
    json_put_number(toucher, "share", item->first_toucher->share);
    put_stack(toucher, "stack", profile, item->first_toucher->stack);
}

static void append_item(json_object *list, const struct profile *profile,
                        const struct data_item *item)
{
    json_object *object = json_append_object(list);
    json_put_text(object, "name", item->name);
    json_put_text(object, "region", region_name(item->region));
    json_put_nonzero(object, "bytes", item->object ? item->object->bytes : 0);
    put_figures(object, &item->figures);
    put_shape(object, &item->shape);
    put_stack(object, "allocated", profile, item->object ? item->object->stack : 0);
    put_placement(object, profile, item);
}

static void put_working_set(json_object *document, const struct working_set *set)
{
    json_object *object = json_put_object(document, "working_set");
    json_put_rounded(object, "bytes", set->bytes);
    json_put_rounded(object, "seen_bytes", set->seen_bytes);
    json_put_count(object, "bursts", set->bursts);
    json_put_text(object, "method", isnan(set->bytes) ? NULL : working_method_name(set->method));
    json_object *list = json_put_list(object, "over_time");
    for (unsigned i = 0; i < set->windows->len; i++) {
        const struct working_window *window =
            &g_array_index(set->windows, struct working_window, i);
        json_object *entry = json_append_object(list);
        json_put_number(entry, "from_seconds", window->from);
        json_put_number(entry, "to_seconds", window->to);
        json_put_rounded(entry, "bytes", window->bytes);
    }
}

static void put_latency(json_object *document, const struct memory_summary *summary)
{
    json_object *object = json_put_object(document, "latency");
    json_put_text(object, "unit", "cycles");
    json_put_number(object, "mean_cycles", summary->whole.latency_cycles);
    json_put_number(object, "mean_ns", summary->whole.latency_ns);
    json_object *list = json_put_list(object, "bins");
    for (unsigned i = 0; i < summary->bins->len; i++) {
        const struct latency_bin *bin = &g_array_index(summary->bins, struct latency_bin, i);
        json_object *entry = json_append_object(list);
        json_put_rounded(entry, "from", bin->from);
        json_put_rounded(entry, "to", bin->to);
        json_put_rounded(entry, "count", ceil(bin->count));
        json_put_number(entry, "share", bin->share);
    }
}

static void append_side(json_object *list, const struct line_side *side)
{
    json_object *object = json_append_object(list);
    json_put_count(object, "tid", side->tid);
    json_put_count(object, "offset", line_side_offset(side));
    json_put_count(object, "bytes", (unsigned)__builtin_popcountll(line_side_bytes(side)));
    json_put_flag(object, "writes", side->written_bytes);
    json_put_text(object, "type", side->type ? side->type->name : NULL);
    json_put_text(object, "field", side->field ? side->field->name : NULL);
    json_put_text(object, "function", side->function ? side->function->name : NULL);
    json_put_position(object,
                      side->function ? profile_own_source_at(side->function, side->offset) : NULL);
}

static void append_line(json_object *list, const struct profile *profile,
                        const struct shared_line *line)
{
    json_object *object = json_append_object(list);
    const struct line_side *sides = (const struct line_side *)line->sides->data;
    g_autofree char *name = data_name(profile, line->object, sides->type);
    json_put_count(object, "pid", line->pid);
    json_put_address(object, "address", line->address);
    json_put_text(object, "sharing", line->is_false ? "false" : "true");
    json_put_text(object, "object", name);
    json_put_number(object, "accesses", line->accesses);
    json_object *threads = json_put_list(object, "threads");
    for (unsigned i = 0; i < line->sides->len; i++)
        append_side(threads, &sides[i]);
}

static void put_faults(json_object *list, const struct profile *profile, const GArray *sums,
                       bool with_stacks)
{
    for (unsigned i = 0; i < sums->len; i++) {
        const struct fault_sum *sum = &g_array_index(sums, struct fault_sum, i);
        g_autofree char *name = data_name(profile, sum->object, NULL);
        json_object *object = json_append_object(list);
        json_put_text(object, "object", name);
        json_put_text(object, "region",
                      region_name(sum->object ? sum->object->region : REGION_OTHER));
        json_put_rounded(object, "count", sum->count);
        json_put_number(object, "share", sum->share);
        if (with_stacks)
            put_stack(object, "stack", profile, sum->stack);
    }
}

char *memory_json(const struct report *report, const struct memory_summary *summary)
{
    const struct profile *profile = report->profile;
    json_object *document = json_object_new_object();
    json_report_put_verdict(document, report);
    json_put_text(document, "basis", summary->measured ? "measured" : "estimated");
    json_put_nonzero(document, "nodes", summary->node_count);
    put_figures(json_put_object(document, "total"), &summary->whole);
    json_object *list = json_put_list(document, "regions");
    for (unsigned i = 0; i < REGION_COUNT; i++) {
        json_object *region = json_append_object(list);
        json_put_text(region, "name", region_name(summary->regions[i].region));
        put_figures(region, &summary->regions[i].figures);
    }
    list = json_put_list(document, "objects");
    for (unsigned i = 0; i < summary->items->len; i++)
        append_item(list, profile, &g_array_index(summary->items, struct data_item, i));
    put_working_set(document, &summary->working_set);
    put_latency(document, summary);
    list = json_put_list(document, "shared_lines");
    for (unsigned i = 0; i < summary->shared_lines->len; i++)
        append_line(list, profile, &g_array_index(summary->shared_lines, struct shared_line, i));
    json_object *faults = json_put_object(document, "page_faults");
    put_faults(json_put_list(faults, "objects"), profile, summary->object_faults, false);
    put_faults(json_put_list(faults, "stacks"), profile, summary->stack_faults, true);
    return json_finish(document);
}
