#include "profile/data.h"

#include "profile/intake.h"

void profile_data_init(struct profile_data *data)
{
    *data = (struct profile_data){
        .objects = g_array_new(false, false, sizeof(struct event_object)),
        .types = g_array_new(false, false, sizeof(struct event_data_type)),
        .batches = g_array_new(false, false, sizeof(struct event_accesses)),
        .footprints = g_array_new(false, false, sizeof(struct event_footprint)),
        .faults = g_array_new(false, false, sizeof(struct event_fault)),
    };
}

void profile_data_deinit(struct profile_data *data)
{
    g_array_unref(data->objects);
    g_array_unref(data->types);
    g_array_unref(data->batches);
    g_array_unref(data->footprints);
    g_array_unref(data->faults);
}

static bool take_object(struct profile *profile, struct event_object object)
{
    GArray *objects = profile->data.objects;
    if (!object.id || object.id > objects->len + 1 || object.stack > profile->stacks->len ||
        object.region >= REGION_COUNT)
        return false;
    object.name = intake_keep_string(profile, object.name);
    g_array_set_size(objects, MAX(objects->len, object.id));
    g_array_index(objects, struct event_object, object.id - 1) = object;
    return true;
}

static bool take_type(struct profile *profile, struct event_data_type type)
{
    struct profile_data *data = &profile->data;
    if (type.id != data->types->len + 1 || !type.size)
        return false;
    struct data_field *fields =
        intake_keep_block(profile, type.fields, type.field_count * sizeof *fields);
    for (size_t i = 0; i < type.field_count; i++)
        fields[i].name = intake_keep_string(profile, fields[i].name);
    type.name = intake_keep_string(profile, type.name);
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
    if (intake_passes(profile, batch.pid, batch.tid, batch.time)) {
        batch.accesses =
            intake_keep_block(profile, batch.accesses, batch.count * sizeof *batch.accesses);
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
    if (intake_passes(profile, footprint.pid, footprint.tid, footprint.time)) {
        footprint.lines =
            intake_keep_block(profile, footprint.lines, footprint.count * sizeof *footprint.lines);
        g_array_append_val(data->footprints, footprint);
    }
    return true;
}

static bool take_fault(struct profile *profile, const struct event_fault *fault)
{
    if (fault->object > profile->data.objects->len || fault->stack > profile->stacks->len)
        return false;
    if (intake_passes(profile, fault->pid, fault->tid, fault->time))
        g_array_append_vals(profile->data.faults, fault, 1);
    return true;
}

bool profile_data_take(struct profile *profile, const struct event *event)
{
    switch (event->type) {
    case EVENT_OBJECT:
        return take_object(profile, event->object);
    case EVENT_DATA_TYPE:
        return take_type(profile, event->data_type);
    case EVENT_ACCESSES:
        return take_accesses(profile, event->accesses);
    case EVENT_FOOTPRINT:
        return take_footprint(profile, event->footprint);
    default:
        return take_fault(profile, &event->fault);
    }
}
