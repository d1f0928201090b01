#include "profile/data.h"

#include "profile/regions.h"
#include "profile/tasks.h"

void profile_data_init(struct profile_data *data)
{
    *data = (struct profile_data){
        .objects = g_array_new(false, false, sizeof(struct event_object)),
        .types = g_array_new(false, false, sizeof(struct event_data_type)),
        .batches = g_array_new(false, false, sizeof(struct event_accesses)),
        .footprints = g_array_new(false, false, sizeof(struct event_footprint)),
        .faults = g_array_new(false, false, sizeof(struct event_fault)),
        .strings = g_string_chunk_new(1 << 12),
        .blocks = g_ptr_array_new_with_free_func(g_free),
    };
}

void profile_data_deinit(struct profile_data *data)
{
    g_array_unref(data->objects);
    g_array_unref(data->types);
    g_array_unref(data->batches);
    g_array_unref(data->footprints);
    g_array_unref(data->faults);
    g_string_chunk_free(data->strings);
    g_ptr_array_unref(data->blocks);
}

static void *keep(struct profile_data *data, const void *block, size_t size)
{
    void *copy = size ? g_memdup2(block, size) : g_malloc(1); // C lets nothing be added to NULL
    g_ptr_array_add(data->blocks, copy);
    return copy;
}

static bool is_chosen(struct profile *profile, uint32_t pid, uint32_t tid, uint64_t time)
{
    return !filter_is_set(&profile->filter) ||
           (filter_covers(&profile->filter, time - MIN(time, profile->run.time)) &&
            region_sums_pass(profile, tid, time) && tasks_find(profile, pid, tid));
}

static bool take_object(struct profile *profile, struct event_object object)
{
    GArray *objects = profile->data.objects;
    if (!object.id || object.id > objects->len + 1 || object.stack > profile->stacks->len ||
        object.region >= REGION_COUNT)
        return false;
    object.name = g_string_chunk_insert_const(profile->data.strings, object.name);
    g_array_set_size(objects, MAX(objects->len, object.id));
    g_array_index(objects, struct event_object, object.id - 1) = object;
    return true;
}

static bool take_type(struct profile_data *data, struct event_data_type type)
{
    if (type.id != data->types->len + 1 || !type.size)
        return false;
    struct data_field *fields = keep(data, type.fields, type.field_count * sizeof *fields);
    for (size_t i = 0; i < type.field_count; i++)
        fields[i].name = g_string_chunk_insert_const(data->strings, fields[i].name);
    type.name = g_string_chunk_insert_const(data->strings, type.name);
    type.fields = fields;
    g_array_append_val(data->types, type);
    return true;
}

static bool take_accesses(struct profile *profile, struct event_accesses batch)
{
    struct profile_data *data = &profile->data;
    for (size_t i = 0; i < batch.count; i++) {
        const struct sampled_access *access = &batch.accesses[i];
        if (access->function > profile->functions->len || access->object > data->objects->len ||
            access->type > data->types->len || access->level >= LEVEL_COUNT)
            return false;
    }
    if (is_chosen(profile, batch.pid, batch.tid, batch.time)) {
        batch.accesses = keep(data, batch.accesses, batch.count * sizeof *batch.accesses);
        g_array_append_val(data->batches, batch);
    }
    return true;
}

static bool take_footprint(struct profile *profile, struct event_footprint footprint)
{
    struct profile_data *data = &profile->data;
    for (size_t i = 0; i < footprint.count; i++)
        if (footprint.lines[i].function > profile->functions->len ||
            footprint.lines[i].object > data->objects->len ||
            footprint.lines[i].number > UINT64_MAX / DATA_LINE_BYTES)
            return false;
    if (is_chosen(profile, footprint.pid, footprint.tid, footprint.time)) {
        footprint.lines = keep(data, footprint.lines, footprint.count * sizeof *footprint.lines);
        g_array_append_val(data->footprints, footprint);
    }
    return true;
}

static bool take_fault(struct profile *profile, const struct event_fault *fault)
{
    if (fault->object > profile->data.objects->len || fault->stack > profile->stacks->len)
        return false;
    if (is_chosen(profile, fault->pid, fault->tid, fault->time))
        g_array_append_vals(profile->data.faults, fault, 1);
    return true;
}

bool profile_data_take(struct profile *profile, const struct event *event)
{
    switch (event->type) {
    case EVENT_OBJECT:
        return take_object(profile, event->object);
    case EVENT_DATA_TYPE:
        return take_type(&profile->data, event->data_type);
    case EVENT_ACCESSES:
        return take_accesses(profile, event->accesses);
    case EVENT_FOOTPRINT:
        return take_footprint(profile, event->footprint);
    default:
        return take_fault(profile, &event->fault);
    }
}
