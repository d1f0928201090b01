#include "report/heap.h"
#include "report/json_values.h"

#include <math.h>

/** All null if `heap` is NULL. */
static void put_sum(json_object *object, const struct profile_heap *heap,
                    const struct event_heap_stack *sum)
{
    bool leaks_known = heap && heap->last.leaks_known;
    json_put_count_if(object, "allocations", heap, sum->allocations);
    json_put_count_if(object, "bytes", heap, sum->bytes);
    json_put_count_if(object, "bytes_error", heap, sum->bytes_error);
    json_put_count_if(object, "short_lived", heap, sum->short_lived);
    json_put_count_if(object, "peak_bytes", heap, sum->peak_bytes);
    json_put_count_if(object, "leaked_blocks", leaks_known, sum->leaked_blocks);
    json_put_count_if(object, "leaked_bytes", leaks_known, sum->leaked_bytes);
}

static void put_frame(json_object *object, const struct profile_location *location)
{
    json_put_text(object, "function", location ? location->function->name : "[unknown]");
    json_put_text(object, "module", location ? location->function->module->name : NULL);
    json_put_position(object, location && location->frame_count
                                  ? &location->frames[location->frame_count - 1]
                                  : NULL);
}

/** Frames are listed once and stacks refer to them, or a compiler's would fill gigabytes. */
struct frames {
    json_object *list;
    GHashTable *indexes; /* plus one, by location */
};

static void put_stack(json_object *object, const struct profile *profile, uint32_t stack,
                      struct frames *frames)
{
    json_object *list = json_put_list(object, "frames");
    while (stack) {
        const struct profile_location *location = heap_frame(profile, stack, &stack);
        unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(frames->indexes, location));
        if (!number) {
            put_frame(json_append_object(frames->list), location);
            number = json_object_array_length(frames->list);
            g_hash_table_insert(frames->indexes, (void *)location, GUINT_TO_POINTER(number));
        }
        json_object_array_add(list, json_object_new_uint64(number - 1));
    }
}

static void put_sites(json_object *document, const struct profile *profile, unsigned most_sites,
                      unsigned most_stacks)
{
    const struct profile_heap *heap = profile->heap;
    json_object *list = json_put_list(document, "sites");
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    struct frames frames = {json_put_list(document, "frames"), indexes};
    for (unsigned i = 0; heap && i < MIN(heap->sites->len, most_sites); i++) {
        const struct heap_site *site = &g_array_index(heap->sites, struct heap_site, i);
        json_object *object = json_append_object(list);
        put_frame(object, heap_frame(profile, site->sum.stack, NULL));
        put_sum(object, heap, &site->sum);
        json_object *stacks = json_put_list(object, "stacks");
        for (size_t j = 0; j < MIN(site->stack_count, most_stacks); j++) {
            json_object *stack = json_append_object(stacks);
            put_sum(stack, heap, &site->stacks[j]);
            put_stack(stack, profile, site->stacks[j].stack, &frames);
        }
    }
}

static void put_step(json_object *object, const struct profile *profile,
                     const struct event_heap *step)
{
    json_put_number(object, "seconds", profile_seconds_at(profile, step->time));
    json_put_count(object, "live_bytes", step->live_bytes);
    json_put_count(object, "high_bytes", step->high_bytes);
    json_object *list = json_put_list(object, "sites");
    for (size_t i = 0; i < step->holder_count; i++) {
        uint32_t id = step->holders[i].function;
        const struct profile_function *function = id ? profile->functions->pdata[id - 1] : NULL;
        json_object *site = json_append_object(list);
        json_put_text(site, "function", function ? function->name : "[unknown]");
        json_put_count(site, "live_bytes", step->holders[i].bytes);
    }
}

json_object *heap_json_first(const struct report *report, unsigned sites, unsigned stacks)
{
    const struct profile *profile = report->profile;
    const struct profile_heap *heap = profile->heap;
    json_object *document = json_object_new_object();
    json_put_text(document, "basis", !heap ? NULL : heap->last.exact ? "measured" : "estimated");
    struct event_heap_stack total = {0};
    if (heap) {
        total = heap->sum;
        total.peak_bytes = heap->last.peak_bytes;
    }
    put_sum(document, heap, &total);
    json_put_number(document, "peak_seconds",
                    heap ? profile_seconds_at(profile, heap->last.peak_time) : NAN);
    put_sites(document, profile, sites, stacks);
    json_object *list = json_put_list(document, "timeline");
    for (unsigned i = 0; heap && i < heap->steps->len; i++)
        put_step(json_append_object(list), profile,
                 &g_array_index(heap->steps, struct event_heap, i));
    list = json_put_list(document, "notices");
    g_autoptr(GPtrArray) notices = heap_notices(profile);
    for (unsigned i = 0; i < notices->len; i++) {
        json_object *notice = json_append_object(list);
        json_put_text(notice, "topic", "heap");
        json_put_text(notice, "text", notices->pdata[i]);
    }
    return document;
}

char *heap_json(const struct report *report)
{
    return json_finish(heap_json_first(report, UINT_MAX, UINT_MAX));
}
