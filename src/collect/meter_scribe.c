#include "collect/meter_scribe.h"

#include "collect/meter.h"
#include "collect/perf_accesses.h"
#include "collect/perf_branches.h"

enum {
    MOST_COURSES = 1 << 16 /* then they are forgotten, those of ended threads among them */
};

struct naming {
    struct names *names;
    struct process *process;
    uint64_t time;
};

static uint32_t locate(void *context, uint64_t address)
{
    const struct naming *naming = context;
    return names_location(naming->names, naming->process, address, naming->time);
}

static enum reading_course follow(struct meter_scribe *scribe, const struct event_reading *reading)
{
    if (scribe->courses.count > MOST_COURSES)
        table_clear(&scribe->courses);
    uint32_t function = names_function_at(scribe->names, reading->location);
    uint64_t *last = table_at(&scribe->courses, (uint64_t)reading->meter << 32 | reading->tid);
    enum reading_course course = (uint32_t)*last == function ? COURSE_STAYED
                                 : *last >> 32 == function   ? COURSE_RETURNED
                                                             : COURSE_ARRIVED;
    *last = *last << 32 | function;
    return course;
}

static void emit_reading(struct meter_scribe *scribe, const struct perf_record *record,
                         uint32_t location)
{
    const struct perf_metered *metered = &record->metered;
    struct event_reading reading = {record->pid,
                                    record->tid,
                                    record->time,
                                    metered->fields.period,
                                    metered->meter->event.id,
                                    location,
                                    .values = metered->values,
                                    .count = metered->meter->group.count};
    reading.course = follow(scribe, &reading);
    event_emit(&scribe->stacks->sink, &(struct event){EVENT_READING, .reading = reading});
}

static void emit_sample(struct meter_scribe *scribe, const struct perf_record *record,
                        uint32_t location)
{
    struct event_sample sample = {record->pid,
                                  record->tid,
                                  record->time,
                                  record->metered.fields.period,
                                  stacks_push(scribe->stacks, 0, location),
                                  SAMPLE_OTHER,
                                  .meter = record->metered.meter->event.id};
    event_emit(&scribe->stacks->sink, &(struct event){EVENT_SAMPLE, .sample = sample});
}

static void emit_access(struct meter_scribe *scribe, struct naming *naming,
                        const struct perf_fields *fields)
{
    struct sampled_access access;
    if (!perf_accesses_decode(fields, &access))
        return;
    access.function = names_function_at(scribe->names, locate(naming, fields->ip));
    data_use_add_live(
        scribe->data, naming->process, fields->ip,
        (struct event_accesses){fields->pid, fields->tid, fields->time, true, &access, .count = 1});
}

void meter_scribe_take(struct meter_scribe *scribe, struct process *process,
                       const struct perf_record *record)
{
    const struct meter *meter = record->metered.meter;
    const struct perf_fields *fields = &record->metered.fields;
    struct naming naming = {scribe->names, process, record->time};
    if (meter->event.role == METER_GROUP)
        emit_reading(scribe, record, locate(&naming, fields->ip));
    else if (meter->event.role == METER_BRANCHES)
        perf_branches_emit(&meter->attr, fields, locate, &naming, &scribe->stacks->sink);
    else if (meter->event.role == METER_ACCESSES)
        emit_access(scribe, &naming, fields);
    else
        emit_sample(scribe, record, locate(&naming, fields->ip));
}

void meter_scribe_deinit(struct meter_scribe *scribe)
{
    table_deinit(&scribe->courses);
}
