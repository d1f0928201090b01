#include "merge/ids.h"

#include "base/table.h"
#include "collect/notice.h"

#include <inttypes.h>

static const uint32_t UNDEFINED = UINT32_MAX;

/** How the functions of a module are known from one process to the next. */
enum code_kind {
    CODE_IN_FILE,  /* by their link-time address */
    CODE_KERNEL,   /* by name, as each boot moves them */
    CODE_GENERATED /* by name; its addresses mean nothing elsewhere */
};

/** An id of the present recording. */
struct own {
    uint32_t id;    /* in the merge */
    uint32_t kind;  /* enum code_kind */
    uint64_t shift; /* from a function's addresses to those of the merge */
};

struct ids {
    struct event_sink sink;
    GArray *own[IDS_KIND_COUNT]; /* struct own, at id - 1 */
    uint32_t last[IDS_KIND_COUNT];
    GHashTable *named;     /* by a description, which starts with the kind: the id */
    GHashTable *namesakes; /* by an object's description: how many the present recording has */
    GHashTable *builds;    /* by a module's path: how many builds of it there are */
    struct table placed, locations, stacks;
    GArray *starts, *object_bytes; /* uint64_t, of functions and objects, at id - 1 */
    struct table own_tasks, taken_tasks;
    uint32_t spare_task;
};

static GHashTable *descriptions_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

struct ids *ids_create(const struct event_sink *sink)
{
    struct ids *ids = g_new(struct ids, 1);
    *ids = (struct ids){.sink = *sink,
                        .named = descriptions_create(),
                        .namesakes = descriptions_create(),
                        .builds = descriptions_create(),
                        .starts = g_array_new(false, false, sizeof(uint64_t)),
                        .object_bytes = g_array_new(false, true, sizeof(uint64_t)),
                        .spare_task = IDS_FIRST_SPARE_TASK};
    for (enum ids_kind kind = 0; kind < IDS_KIND_COUNT; kind++)
        ids->own[kind] = g_array_new(false, false, sizeof(struct own));
    return ids;
}

void ids_destroy(struct ids *ids)
{
    for (enum ids_kind kind = 0; kind < IDS_KIND_COUNT; kind++)
        g_array_unref(ids->own[kind]);
    g_hash_table_unref(ids->named);
    g_hash_table_unref(ids->namesakes);
    g_hash_table_unref(ids->builds);
    g_array_unref(ids->starts);
    g_array_unref(ids->object_bytes);
    table_deinit(&ids->placed);
    table_deinit(&ids->locations);
    table_deinit(&ids->stacks);
    table_deinit(&ids->own_tasks);
    table_deinit(&ids->taken_tasks);
    g_free(ids);
}

void ids_next_recording(struct ids *ids)
{
    for (enum ids_kind kind = 0; kind < IDS_KIND_COUNT; kind++)
        g_array_set_size(ids->own[kind], 0);
    g_hash_table_remove_all(ids->namesakes);
    table_clear(&ids->own_tasks);
}

static const struct own *own_at(const struct ids *ids, enum ids_kind kind, uint32_t id)
{
    return id - 1 < ids->own[kind]->len ? &g_array_index(ids->own[kind], struct own, id - 1) : NULL;
}

void ids_map(const struct ids *ids, enum ids_kind kind, uint32_t *id)
{
    const struct own *own = own_at(ids, kind, *id);
    *id = own ? own->id : *id ? UNDEFINED : 0;
}

static uint32_t task_id(struct ids *ids, uint32_t id)
{
    uint64_t *mapped = table_at(&ids->own_tasks, id);
    if (*mapped || !id)
        return (uint32_t)*mapped;
    while (table_get(&ids->taken_tasks, id))
        id = ids->spare_task++;
    *table_at(&ids->taken_tasks, id) = true;
    *mapped = id;
    return id;
}

void ids_map_task(struct ids *ids, uint32_t *pid, uint32_t *tid)
{
    *pid = task_id(ids, *pid);
    *tid = task_id(ids, *tid);
}

/* These set `*id`, and tell whether it is new. */

static bool find_named(struct ids *ids, enum ids_kind kind, const char *description, uint32_t *id)
{
    g_autofree char *key = g_strdup_printf("%d %s", kind, description);
    *id = GPOINTER_TO_UINT(g_hash_table_lookup(ids->named, key));
    if (*id)
        return false;
    *id = ++ids->last[kind];
    g_hash_table_insert(ids->named, g_steal_pointer(&key), GUINT_TO_POINTER(*id));
    return true;
}

static bool find_keyed(struct ids *ids, enum ids_kind kind, uint64_t *slot, uint32_t *id)
{
    bool is_new = !*slot;
    if (is_new)
        *slot = ++ids->last[kind];
    *id = (uint32_t)*slot;
    return is_new;
}

static uint64_t pair_key(uint64_t first, uint64_t second)
{
    return table_hash(table_hash(first) + second) >> 1;
}

/** Ends a definition. */
static bool settle(struct ids *ids, enum ids_kind kind, struct own own, const struct event *news)
{
    g_array_append_val(ids->own[kind], own);
    if (news)
        event_emit(&ids->sink, news);
    return true;
}

static bool is_next(const struct ids *ids, enum ids_kind kind, uint32_t id)
{
    return id == ids->own[kind]->len + 1;
}

/** Counts one more of a description, and gives the count. */
static unsigned count_up(GHashTable *counts, const char *description)
{
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, description)) + 1;
    g_hash_table_insert(counts, g_strdup(description), GUINT_TO_POINTER(count));
    return count;
}

static bool define_module(struct ids *ids, struct event event)
{
    struct event_module *module = &event.module;
    if (!is_next(ids, IDS_MODULE, module->id))
        return false;
    g_autofree char *description =
        *module->build_id
            ? g_strdup_printf("%d %s", module->kernel, module->build_id)
            : g_strdup_printf("%d %" PRIu64 " %s", module->kernel, module->modified, module->path);
    bool has_file = *module->build_id || (module->path[0] == '/' && module->path[1] != '/') ||
                    g_str_equal(module->path, "[unknown]");
    bool is_new = find_named(ids, IDS_MODULE, description, &module->id);
    if (is_new && count_up(ids->builds, module->path) == 2)
        notice_emit(
            &ids->sink, NOTICE_SAMPLING,
            "there is more than one build of %s, so each build's functions have rows of their own",
            module->path);
    struct own own = {module->id,
                      module->kernel ? CODE_KERNEL
                      : has_file     ? CODE_IN_FILE
                                     : CODE_GENERATED,
                      0};
    return settle(ids, IDS_MODULE, own, is_new ? &event : NULL);
}

static bool define_function(struct ids *ids, struct event event)
{
    struct event_function *function = &event.function;
    const struct own *module = own_at(ids, IDS_MODULE, function->module);
    if (!module || !is_next(ids, IDS_FUNCTION, function->id))
        return false;
    function->module = module->id;
    bool in_file = module->kind == CODE_IN_FILE, is_new;
    // One host may have the symbols that another lacks, so names must not matter in a file.
    if (in_file && function->size) {
        uint64_t key = pair_key(pair_key(module->id, function->address), function->size);
        is_new = find_keyed(ids, IDS_FUNCTION, table_at(&ids->placed, key), &function->id);
    } else {
        g_autofree char *description = g_strdup_printf(
            "%u %" PRIx64 " %s", module->id, in_file ? function->address : 0, function->name);
        is_new = find_named(ids, IDS_FUNCTION, description, &function->id);
    }
    if (is_new)
        g_array_append_val(ids->starts, function->address);
    struct own own = {function->id, module->kind,
                      g_array_index(ids->starts, uint64_t, function->id - 1) - function->address};
    return settle(ids, IDS_FUNCTION, own, is_new ? &event : NULL);
}

static bool define_location(struct ids *ids, struct event event)
{
    struct event_location *location = &event.location;
    const struct own *function = own_at(ids, IDS_FUNCTION, location->function);
    if (!function || !is_next(ids, IDS_LOCATION, location->id))
        return false;
    location->function = function->id;
    location->address += function->shift;
    // A late name must move the samples of one recording only.
    uint64_t apart = 0;
    uint64_t *slot = function->kind == CODE_GENERATED
                         ? &apart
                         : table_at(&ids->locations, pair_key(function->id, location->address));
    bool is_new = find_keyed(ids, IDS_LOCATION, slot, &location->id);
    return settle(ids, IDS_LOCATION, (struct own){location->id, function->kind, 0},
                  is_new ? &event : NULL);
}

static bool name_late(struct ids *ids, struct event event)
{
    const struct own *location = own_at(ids, IDS_LOCATION, event.late_name.location);
    if (!location)
        return false;
    event.late_name.location = location->id;
    ids_map(ids, IDS_FUNCTION, &event.late_name.function);
    if (location->kind == CODE_GENERATED)
        event_emit(&ids->sink, &event);
    return true;
}

static bool define_stack(struct ids *ids, struct event event)
{
    struct event_stack *stack = &event.stack;
    ids_map(ids, IDS_STACK, &stack->caller);
    ids_map(ids, IDS_LOCATION, &stack->location);
    if (!is_next(ids, IDS_STACK, stack->id) || stack->caller == UNDEFINED || !stack->location ||
        stack->location == UNDEFINED)
        return false;
    uint64_t *slot = table_at(&ids->stacks, (uint64_t)stack->caller << 32 | stack->location);
    bool is_new = find_keyed(ids, IDS_STACK, slot, &stack->id);
    return settle(ids, IDS_STACK, (struct own){.id = stack->id}, is_new ? &event : NULL);
}

/** Objects that one recording keeps apart stay apart: its second of a kind joins others' second. */
static void place_object(struct ids *ids, const struct event_object *object)
{
    bool known_by_size = !object->stack && (object->single || !*object->name);
    g_autofree char *kind =
        g_strdup_printf("%d %d %u %" PRIu64 " %s", object->region, object->single, object->stack,
                        known_by_size ? object->bytes : 0, object->name);
    g_autofree char *description = g_strdup_printf("%u %s", count_up(ids->namesakes, kind), kind);
    struct own own = {0};
    if (find_named(ids, IDS_OBJECT, description, &own.id))
        g_array_set_size(ids->object_bytes, own.id);
    settle(ids, IDS_OBJECT, own, NULL);
}

static bool define_object(struct ids *ids, struct event event)
{
    struct event_object *object = &event.object;
    ids_map(ids, IDS_STACK, &object->stack);
    if (object->stack == UNDEFINED || object->region >= REGION_COUNT)
        return false;
    if (is_next(ids, IDS_OBJECT, object->id))
        place_object(ids, object);
    if (!own_at(ids, IDS_OBJECT, object->id))
        return false;
    ids_map(ids, IDS_OBJECT, &object->id);
    uint64_t *largest = &g_array_index(ids->object_bytes, uint64_t, object->id - 1);
    object->bytes = *largest = MAX(*largest, object->bytes);
    event_emit(&ids->sink, &event);
    return true;
}

static bool define_type(struct ids *ids, struct event event)
{
    struct event_data_type *type = &event.data_type;
    if (!is_next(ids, IDS_TYPE, type->id) || !type->size)
        return false;
    g_autoptr(GString) layout = g_string_new(NULL);
    g_string_printf(layout, "%u %s", type->size, type->name);
    for (size_t i = 0; i < type->field_count; i++)
        g_string_append_printf(layout, "\n%u %u %s", type->fields[i].offset, type->fields[i].size,
                               type->fields[i].name);
    bool is_new = find_named(ids, IDS_TYPE, layout->str, &type->id);
    return settle(ids, IDS_TYPE, (struct own){.id = type->id}, is_new ? &event : NULL);
}

static bool define_meter(struct ids *ids, struct event event)
{
    struct event_meter *meter = &event.meter;
    if (!is_next(ids, IDS_METER, meter->id))
        return false;
    g_autofree char *description =
        g_strdup_printf("%d %u %d %d\n%s\n%s\n%s", meter->role, meter->kind, meter->smt,
                        meter->precise, meter->name, meter->model, meter->locates);
    bool is_new = find_named(ids, IDS_METER, description, &meter->id);
    return settle(ids, IDS_METER, (struct own){.id = meter->id}, is_new ? &event : NULL);
}

static bool define_region(struct ids *ids, struct event event)
{
    struct event_region *region = &event.region;
    ids_map(ids, IDS_REGION, &region->parent);
    if (!is_next(ids, IDS_REGION, region->id) || region->parent == UNDEFINED)
        return false;
    g_autofree char *description = g_strdup_printf("%u %s", region->parent, region->name);
    bool is_new = find_named(ids, IDS_REGION, description, &region->id);
    return settle(ids, IDS_REGION, (struct own){.id = region->id}, is_new ? &event : NULL);
}

bool ids_define(struct ids *ids, const struct event *event)
{
    switch (event->type) {
    case EVENT_MODULE:
        return define_module(ids, *event);
    case EVENT_FUNCTION:
        return define_function(ids, *event);
    case EVENT_LOCATION:
        return define_location(ids, *event);
    case EVENT_LATE_NAME:
        return name_late(ids, *event);
    case EVENT_STACK:
        return define_stack(ids, *event);
    case EVENT_METER:
        return define_meter(ids, *event);
    case EVENT_REGION:
        return define_region(ids, *event);
    case EVENT_OBJECT:
        return define_object(ids, *event);
    default:
        return define_type(ids, *event);
    }
}
