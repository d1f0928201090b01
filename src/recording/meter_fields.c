#include "recording/meter_fields.h"

#include "recording/fields.h"

void meter_fields_meter(struct codec *codec, struct event *event)
{
    struct event_meter *meter = &event->meter;
    field_u32(codec, &meter->id);
    meter->role = field_choice(codec, meter->role, METER_ROLE_COUNT);
    field_string(codec, &meter->name);
    field_string(codec, &meter->model);
    field_string(codec, &meter->locates);
    field_u32(codec, &meter->kind);
    field_bool(codec, &meter->smt);
    field_bool(codec, &meter->precise);
    field_bool(codec, &meter->unwound);
    field_bool(codec, &meter->leads);
}

void meter_fields_reading(struct codec *codec, struct event *event)
{
    struct event_reading *reading = &event->reading;
    field_delta32(codec, &reading->pid, &codec->last.pid);
    field_delta32(codec, &reading->tid, &codec->last.tid);
    field_delta(codec, &reading->time, &codec->last.time);
    field_delta(codec, &reading->weight, &codec->last.weight);
    field_u32(codec, &reading->meter);
    field_u32(codec, &reading->location);
    reading->course = field_choice(codec, reading->course, COURSE_COUNT);
    uint64_t *values = field_array(codec, reading->values, &reading->count, sizeof *values);
    for (size_t i = 0; i < reading->count; i++)
        field_u64(codec, &values[i]);
    reading->values = values;
}
