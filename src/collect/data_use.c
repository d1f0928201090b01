#include "collect/data_use.h"

#include "binary/type_flow.h"
#include "collect/behaviour.h"
#include "collect/objects.h"

#include <math.h>

struct data_use {
    struct names *names;
    struct processes *processes;
    struct objects *objects;
    struct event_sink sink;
    GHashTable *flows;    /* arrays of struct typed_access, by function id */
    GHashTable *type_ids; /* by a description: each unit has its own copy of a type */
};

struct data_use *data_use_create(const struct host *host, struct names *names,
                                 struct processes *processes, const struct heap_blocks *heap,
                                 const struct event_sink *sink)
{
    struct data_use *use = g_new(struct data_use, 1);
    *use = (struct data_use){
        .names = names,
        .processes = processes,
        .objects = objects_create(host, heap, sink),
        .sink = *sink,
        .flows = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .type_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return use;
}

void data_use_destroy(struct data_use *use)
{
    objects_destroy(use->objects);
    g_hash_table_unref(use->flows);
    g_hash_table_unref(use->type_ids);
    g_free(use);
}

static uint32_t type_id(struct data_use *use, struct type *type)
{
    if (type->id)
        return type->id;
    g_autofree struct data_field *fields = g_new(struct data_field, type->fields->len);
    g_autoptr(GString) description = g_string_new(type->name);
    g_string_append_printf(description, " %u", type->size);
    for (unsigned i = 0; i < type->fields->len; i++) {
        const struct type_field *field = &g_array_index(type->fields, struct type_field, i);
        fields[i] = (struct data_field){field->offset, field->size, field->name};
        g_string_append_printf(description, " %u %s", field->offset, field->name);
    }
    type->id = GPOINTER_TO_UINT(g_hash_table_lookup(use->type_ids, description->str));
    if (type->id)
        return type->id;
    type->id = g_hash_table_size(use->type_ids) + 1;
    g_hash_table_insert(use->type_ids, g_strdup(description->str), GUINT_TO_POINTER(type->id));
    event_emit(&use->sink,
               &(struct event){EVENT_DATA_TYPE, .data_type = {type->id, type->name, type->size,
                                                              fields, type->fields->len}});
    return type->id;
}

/** Only hot functions are worth reading the variables of. */
static const struct typed_access *typed_at(struct data_use *use, const struct process *process,
                                           uint64_t instruction, struct place place)
{
    if (!names_is_hot(use->names, place.function))
        return NULL;
    GArray *flow = g_hash_table_lookup(use->flows, GUINT_TO_POINTER(place.function));
    if (!flow) {
        const struct mapping *mapping = address_space_find(process->space, instruction);
        uint64_t linked = 0;
        if (!mapping_link_address(mapping, instruction, &linked))
            return NULL;
        flow = type_flow_find(mapping->image, linked - place.offset, place.size);
        g_hash_table_insert(use->flows, GUINT_TO_POINTER(place.function), flow);
    }
    return type_flow_at(flow, place.offset);
}

static bool bears_out(const struct sampled_access *access, const struct typed_access *typed)
{
    return !typed->by_index ||
           (access->flags & ACCESS_STRIDED && access->stride % (int64_t)typed->type->size == 0);
}

static struct sampled_access name_access(struct data_use *use, const struct process *process,
                                         const struct model_access *picked, uint64_t time)
{
    struct sampled_access access = picked->seen;
    struct place place = names_place(use->names, process->pid, picked->instruction);
    access.function = place.function;
    access.offset = place.offset;
    if (picked->on_stack || picked->per_thread) {
        access.object = (picked->on_stack ? objects_stack : objects_thread_storage)(use->objects);
        return access;
    }
    struct whereabouts found = objects_find(use->objects, process, access.address, time);
    const struct typed_access *typed =
        found.on_stack ? NULL : typed_at(use, process, picked->instruction, place);
    access.object = found.object;
    access.inner = found.offset;
    struct type *declared =
        names_is_hot(use->names, place.function) ? whereabouts_type(&found) : NULL;
    // An array of bytes is mostly a pool, for things of other types.
    if (declared && (declared->size > 1 || !typed)) {
        access.type = type_id(use, declared);
        access.inner = found.offset % declared->size;
    } else if (typed && bears_out(&access, typed)) {
        access.type = type_id(use, typed->type);
        access.inner = typed->offset;
    }
    return access;
}

static void emit_accesses(struct data_use *use, const struct process *process,
                          const struct burst *burst)
{
    const GArray *picked = burst->model.usage.accesses;
    g_autofree struct sampled_access *accesses = g_new(struct sampled_access, picked->len);
    double slices_a_second = behaviour_weight(burst) * CYCLE_PARTS * burst->conditions.ghz * 1e9;
    for (unsigned i = 0; i < picked->len; i++) {
        const struct model_access *one = &g_array_index(picked, struct model_access, i);
        accesses[i] = name_access(use, process, one, burst->start);
        accesses[i].weight = (uint64_t)llround(one->count * slices_a_second);
    }
    event_emit(&use->sink,
               &(struct event){EVENT_ACCESSES,
                               .accesses = {burst->pid, burst->tid, burst->start, false, accesses,
                                            picked->len, (uint32_t)(100 * burst->weight),
                                            burst->node, burst->node_count}});
}

/** The whole trace, at the pace of its modelled slice. */
static uint64_t native_ns(const struct burst *burst)
{
    double modelled = 0;
    for (unsigned i = 0; i < burst->model.tallies->len; i++)
        modelled += g_array_index(burst->model.tallies, struct tally, i).stat[INSN_MODELLED];
    double slice_ns =
        burst->weight / (behaviour_weight(burst) * CYCLE_PARTS * burst->conditions.ghz);
    return (uint64_t)(slice_ns * (double)burst->model.usage.instructions / MAX(modelled, 1));
}

static void emit_footprint(struct data_use *use, const struct process *process,
                           const struct burst *burst)
{
    const struct usage_sample *usage = &burst->model.usage;
    g_autofree struct touched_line *lines = g_new(struct touched_line, usage->touched->len);
    size_t count = 0;
    for (unsigned i = 0; i < usage->touched->len; i++) {
        struct model_touched touched = g_array_index(usage->touched, struct model_touched, i);
        uint32_t function = names_place(use->names, burst->pid, touched.instruction).function;
        const struct touched_line *last =
            count && lines[count - 1].number == touched.line ? &lines[count - 1] : NULL;
        if (last && last->function == function)
            continue;
        uint32_t object =
            last ? last->object
                 : objects_find(use->objects, process, touched.line * DATA_LINE_BYTES, burst->start)
                       .object;
        lines[count++] = (struct touched_line){touched.line, object, function};
    }
    event_emit(&use->sink, &(struct event){EVENT_FOOTPRINT,
                                           .footprint = {burst->pid, burst->tid, burst->start,
                                                         native_ns(burst), usage->shift, lines,
                                                         count, (uint32_t)(100 * burst->weight)}});
}

void data_use_add_burst(struct data_use *use, struct burst *burst)
{
    const struct process *process = processes_find(use->processes, burst->pid);
    if (!process || !burst->model.usage.accesses->len)
        return;
    objects_see_regions(use->objects, process, &burst->regions);
    objects_see_thread(use->objects, process, burst->stack_pointer, burst->thread_base);
    emit_accesses(use, process, burst);
    emit_footprint(use, process, burst);
}

static void see_data_mapping(struct data_use *use, const struct process *process, uint64_t address)
{
    const struct mapping *mapping = address_space_find(process->data, address);
    struct regions regions = {.all = g_new(struct region, 1), .count = mapping != NULL};
    if (mapping) {
        const char *path = ((const struct module *)mapping->owner)->path;
        *regions.all = (struct region){mapping->start, mapping->end, .readable = true,
                                       .path = g_str_equal(path, "//anon") ? "" : path};
    }
    objects_see_regions(use->objects, process, &regions);
}

static void emit_measured(struct data_use *use, const struct process *process, uint64_t instruction,
                          struct event_accesses one)
{
    struct model_access picked = {.seen = *one.accesses, .instruction = instruction};
    struct sampled_access access = name_access(use, process, &picked, one.time);
    access.function = access.function ?: one.accesses->function;
    one.accesses = &access;
    event_emit(&use->sink, &(struct event){EVENT_ACCESSES, .accesses = one});
}

void data_use_add_measured(struct data_use *use, const struct process *process,
                           uint64_t instruction, struct event_accesses one)
{
    see_data_mapping(use, process, one.accesses->address);
    emit_measured(use, process, instruction, one);
}

void data_use_add_live(struct data_use *use, const struct process *process, uint64_t instruction,
                       struct event_accesses one)
{
    objects_refresh(use->objects, process, one.accesses->address);
    emit_measured(use, process, instruction, one);
}

void data_use_add_fault(struct data_use *use, struct event_fault fault)
{
    const struct process *process = processes_find(use->processes, fault.pid);
    if (!process)
        return;
    objects_refresh(use->objects, process, fault.address);
    fault.object = objects_find(use->objects, process, fault.address, fault.time).object;
    event_emit(&use->sink, &(struct event){EVENT_FAULT, .fault = fault});
}
