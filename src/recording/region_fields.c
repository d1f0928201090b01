#include "recording/region_fields.h"

#include "recording/fields.h"

void region_fields_region(struct codec *codec, struct event *event)
{
    field_u32(codec, &event->region.id);
    field_u32(codec, &event->region.parent);
    field_string(codec, &event->region.name);
}

void region_fields_switch(struct codec *codec, struct event *event)
{
    struct event_region_switch *change = &event->region_switch;
    struct codec_history last = codec->last;
    field_delta32(codec, &change->pid, &last.pid);
    field_delta32(codec, &change->tid, &last.tid);
    field_delta(codec, &change->time, &last.time);
    field_u32(codec, &change->region);
}

void region_fields_totals(struct codec *codec, struct event *event)
{
    struct event_region_totals *totals = &event->region_totals;
    field_u32(codec, &totals->region);
    field_u64(codec, &totals->calls);
    field_u64(codec, &totals->wall_ns);
    struct region_count *counts =
        field_array(codec, totals->counts, &totals->count, sizeof *counts);
    for (size_t i = 0; i < totals->count; i++) {
        field_string(codec, &counts[i].event);
        field_u64(codec, &counts[i].sum.count);
        field_u64(codec, &counts[i].sum.enabled_ns);
        field_u64(codec, &counts[i].sum.missed_ns);
    }
    totals->counts = counts;
}

void region_fields_limit(struct codec *codec, struct event *event)
{
    field_string(codec, &event->region_limit.list);
}
