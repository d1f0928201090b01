#include "import/perf_samples.h"

#include "collect/data_use.h"
#include "collect/perf_accesses.h"
#include "collect/perf_branches.h"
#include "import/perf_stacks.h"

struct perf_samples {
    struct event_sink sink;
    const struct perf_event *leading;
    struct perf_tasks tasks;
    struct perf_stacks *stacks;
    struct heap_blocks *no_blocks;
    struct data_use *data;
    struct table counters; /* the last value that was read of each */
    bool damaged;
};

struct perf_samples *perf_samples_create(const struct perf_header *header,
                                         const struct perf_places *places, char *kallsyms,
                                         const struct perf_event *leading,
                                         const struct event_sink *sink)
{
    struct perf_samples *samples = g_new(struct perf_samples, 1);
    *samples =
        (struct perf_samples){.sink = *sink, .leading = leading, .no_blocks = heap_blocks_create()};
    struct perf_tasks *tasks = &samples->tasks;
    perf_tasks_init(tasks, places, kallsyms, header, sink);
    samples->stacks = perf_stacks_create(tasks, header->architecture, sink);
    samples->data =
        data_use_create(places->host, tasks->names, tasks->processes, samples->no_blocks, sink);
    return samples;
}

void perf_samples_destroy(struct perf_samples *samples)
{
    data_use_destroy(samples->data);
    heap_blocks_destroy(samples->no_blocks);
    perf_stacks_destroy(samples->stacks);
    perf_tasks_deinit(&samples->tasks);
    table_deinit(&samples->counters);
    g_free(samples);
}

bool perf_samples_are_time(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static uint64_t period_of(const struct perf_event_attr *attr, const struct perf_fields *fields)
{
    if (attr->sample_type & PERF_SAMPLE_PERIOD)
        return fields->period;
    uint64_t fixed = MAX(attr->sample_period, 1);
    return attr->freq && perf_samples_are_time(attr) ? 1000000000 / fixed : fixed;
}

/** As in perf, a sample that read its own counter weighs what that has counted since the last. */
static uint64_t weight_of(struct perf_samples *samples, const struct perf_event_attr *attr,
                          const struct perf_fields *fields)
{
    if (!fields->counter_id)
        return period_of(attr, fields);
    uint64_t thread = attr->inherit ? (uint64_t)fields->tid << 32 : 0;
    uint64_t *last = table_at(&samples->counters, (fields->counter_id ^ thread) & INT64_MAX);
    uint64_t before = *last;
    *last = fields->counter_value;
    return *last >= before ? *last - before : period_of(attr, fields);
}

struct branch_naming {
    struct perf_tasks *tasks;
    struct process *process;
};

static uint32_t locate_branch(void *context, uint64_t address)
{
    const struct branch_naming *naming = context;
    return perf_tasks_any_location(naming->tasks, naming->process, address);
}

static void emit_branches(struct perf_samples *samples, const struct perf_event_attr *attr,
                          const struct perf_fields *fields)
{
    struct branch_naming naming = {&samples->tasks,
                                   perf_tasks_process(&samples->tasks, fields->pid, fields->time)};
    perf_branches_emit(attr, fields, locate_branch, &naming, &samples->sink);
}

static void emit_access(struct perf_samples *samples, const struct perf_fields *fields)
{
    struct sampled_access access;
    if (!perf_accesses_decode(fields, &access))
        return;
    struct process *process = perf_tasks_process(&samples->tasks, fields->pid, fields->time);
    access.function = names_function_at(
        samples->tasks.names, perf_tasks_any_location(&samples->tasks, process, fields->ip));
    data_use_add_measured(
        samples->data, process, fields->ip,
        (struct event_accesses){fields->pid, fields->tid, fields->time, true, &access, .count = 1});
}

static void take_sample(struct perf_samples *samples, const struct perf_event *event,
                        const struct raw_record *record)
{
    struct perf_fields fields;
    if (!event || !perf_fields_parse(&event->attr, record, &fields)) {
        samples->damaged = true;
        return;
    }
    struct event_sample sample = {fields.pid, fields.tid, .time = fields.time};
    sample.weight = weight_of(samples, &event->attr, &fields);
    perf_stacks_find(samples->stacks, &event->attr, &fields, &sample);
    if (event != samples->leading) {
        sample.kind = SAMPLE_OTHER;
        sample.meter = event->meter;
    }
    event_emit(&samples->sink, &(struct event){EVENT_SAMPLE, .sample = sample});
    if (reader_left(&fields.branches) && !perf_branches_are_calls(&event->attr))
        emit_branches(samples, &event->attr, &fields);
    if (fields.source || fields.latency)
        emit_access(samples, &fields);
}

void perf_samples_take(void *context, const struct perf_event *event,
                       const struct raw_record *record, uint64_t time)
{
    struct perf_samples *samples = context;
    if (record->type == PERF_RECORD_SAMPLE)
        take_sample(samples, event, record);
    else
        samples->damaged |= !perf_tasks_apply(&samples->tasks, *record, time);
}

bool perf_samples_finish(struct perf_samples *samples)
{
    processes_finish(samples->tasks.processes);
    perf_binaries_emit_notices(&samples->tasks.binaries, &samples->sink);
    perf_stacks_emit_notices(samples->stacks);
    return !samples->damaged;
}
