#include "report/html.h"

#include "report/heap.h"
#include "report/html_page.h"
#include "report/json_report.h"
#include "report/memory.h"

enum {
    PAGE_BYTES = 9000000, /* of all data; the code gets no more than the other parts leave */
    FUNCTION_BYTES = 1200 << 10,
    RANK_BYTES = 400 << 10,
    LIST_BYTES = 80 << 10, /* of each other list in the report */
    MEMORY_BYTES = 150 << 10,
    HEAP_BYTES = 200 << 10,
    HEAP_SITES = 200,
    HEAP_STACKS = 3,
    HEAP_STEPS = 400,
};

/** Every field of the type, where the view lists only those that were used. */
static void put_layout(json_object *object, const struct event_data_type *type)
{
    json_object *list = json_put_list(object, "layout");
    for (size_t i = 0; type && i < type->field_count; i++) {
        json_object *field = json_append_object(list);
        json_put_count(field, "offset", type->fields[i].offset);
        json_put_count(field, "bytes", type->fields[i].size);
        json_put_text(field, "name", type->fields[i].name);
    }
}

void html_put_memory(json_object *object, const struct report *report, size_t bytes)
{
    // The page joins bins of one cycle into any width.
    AUTO(memory_summary)
    summary = memory_summary_create(report->diagnosis, report->profile, report->function, 1);
    json_object *view = html_parse(memory_json(report, summary));
    json_object *objects = json_object_object_get(view, "objects");
    for (unsigned i = 0; i < summary->items->len; i++)
        put_layout(json_object_array_get_idx(objects, i),
                   g_array_index(summary->items, struct data_item, i).shape.type);
    json_object_object_del(view, "function");
    json_object_object_del(view, "findings");
    json_object_object_del(view, "notices");
    json_object *latency = html_take(view, "latency");
    html_fit_all(view, bytes);
    json_object_object_add(view, "latency", latency);
    json_object_object_add(object, "memory", view);
}

static uint64_t high_of(json_object *step)
{
    return json_object_get_uint64(json_object_object_get(step, "high_bytes"));
}

/** Keeps the highest of each few steps, so that no peak is lost. */
static json_object *thinned(json_object *steps)
{
    json_object *kept = json_object_new_array(), *highest = NULL;
    size_t length = json_object_array_length(steps), stride = length / HEAP_STEPS + 1;
    for (size_t i = 0; i < length; i++) {
        json_object *step = json_object_array_get_idx(steps, i);
        if (!highest || high_of(step) >= high_of(highest))
            highest = step;
        if ((i + 1) % stride && i + 1 < length)
            continue;
        html_fit_all(highest, HEAP_BYTES / HEAP_STEPS * 2);
        json_object_array_add(kept, json_object_get(g_steal_pointer(&highest)));
    }
    json_object_put(steps);
    return kept;
}

static void put_heap(json_object *data, const struct report *report)
{
    json_object *view = heap_json_first(report, HEAP_SITES, HEAP_STACKS);
    json_object *steps = thinned(html_take(view, "timeline"));
    html_fit_all(view, HEAP_BYTES);
    json_object_object_add(view, "timeline", steps);
    json_put_count(view, "site_count",
                   report->profile->heap ? report->profile->heap->sites->len : 0);
    json_object_object_add(data, "heap", view);
}

/** The chart shows every recording, however few of their rows fit. A lone recording has no view,
 * so its host and job stay out of the page. */
static void put_ranks(json_object *data, json_object *view, const struct profile *profile)
{
    if (!json_object_object_get(view, "imbalance"))
        json_put_list(view, "ranks");
    json_object *ranks = json_object_object_get(view, "ranks"),
                *list = json_put_list(data, "loads");
    const char *work = profile->run.traits & RUN_WEIGHS_EVENTS ? "self" : "work_seconds";
    for (size_t i = 0; i < json_object_array_length(ranks); i++) {
        json_object *rank = json_object_array_get_idx(ranks, i), *load = json_append_object(list);
        json_object_object_add(load, "rank", json_object_get(json_object_object_get(rank, "rank")));
        json_object_object_add(load, "work", json_object_get(json_object_object_get(rank, work)));
    }
    html_fit(view, "ranks", RANK_BYTES);
}

/** Returns its list of functions. */
static json_object *put_report(json_object *data, const struct report *report)
{
    json_object *view = html_parse(json_report(report));
    json_object_object_add(data, "report", view);
    json_put_count(data, "function_count",
                   json_object_array_length(json_object_object_get(view, "functions")));
    html_fit(view, "functions", FUNCTION_BYTES);
    put_ranks(data, view, report->profile);
    json_object *functions = html_take(view, "functions"), *ranks = html_take(view, "ranks");
    html_fit_all(view, LIST_BYTES);
    json_object_object_add(view, "functions", functions);
    json_object_object_add(view, "ranks", ranks);
    return functions;
}

static unsigned count_quoted(json_object *sources)
{
    unsigned count = 0;
    for (size_t i = 0; i < json_object_array_length(sources); i++)
        count += json_object_array_length(
                     json_object_object_get(json_object_array_get_idx(sources, i), "lines")) > 0;
    return count;
}

char *html_report(const struct report *report, const struct html_options *options,
                  unsigned *source_files)
{
    // The page travels, so its hints name no path of this machine.
    struct report whole = *report;
    whole.path = whole.symfs = NULL;
    whole.function = NULL;
    json_object *data = json_object_new_object();
    json_put_count(data, "opens_on", report->function ? report->function->id : 0);
    json_put_flag(data, "imported", report->profile->run.traits & RUN_IMPORTED);
    json_put_flag(data, "no_source", options->no_source);
    html_put_tree(data, report->profile, put_report(data, &whole));
    html_put_counters(data, &whole);
    html_put_calls(data, report->profile);
    html_put_timeline(data, report->profile);
    html_put_memory(data, &whole, MEMORY_BYTES);
    if (heap_was_asked_for(report->profile))
        put_heap(data, &whole);
    whole.function = report->function;
    data = html_pack(data);
    html_put_code(data, &whole, options, PAGE_BYTES - MIN(PAGE_BYTES, html_size(data)));
    *source_files = count_quoted(json_object_object_get(data, "sources"));
    return html_page(data);
}
