#include "profile/intake.h"

#include "profile/counts.h"
#include "profile/definitions.h"
#include "profile/heap.h"
#include "profile/meters.h"
#include "profile/parts.h"
#include "profile/regions.h"
#include "profile/sums.h"
#include "profile/tasks.h"
#include "profile/timeline.h"
#include "profile/waits.h"

/** How long a function's arrays were when their equal elements were last summed. */
struct summed_lengths {
    unsigned insns, edges;
};

struct intake {
    GStringChunk *strings;
    GPtrArray *blocks; /* copies of the arrays in events */
    GArray *summed;    /* struct summed_lengths, at function id - 1 */
    struct event_sink tap;
    bool begun, ended, dropped;
};

struct intake *intake_create(void)
{
    struct intake *intake = g_new0(struct intake, 1);
    intake->strings = g_string_chunk_new(1 << 16);
    intake->blocks = g_ptr_array_new_with_free_func(g_free);
    intake->summed = g_array_new(false, true, sizeof(struct summed_lengths));
    return intake;
}

void intake_destroy(struct intake *intake)
{
    g_string_chunk_free(intake->strings);
    g_ptr_array_unref(intake->blocks);
    g_array_unref(intake->summed);
    g_free(intake);
}

void intake_tap(struct intake *intake, struct event_sink tap)
{
    intake->tap = tap;
}

bool intake_is_whole(const struct intake *intake)
{
    return intake->begun && intake->ended && !intake->dropped;
}

const char *intake_keep_string(struct profile *profile, const char *text)
{
    return g_string_chunk_insert_const(profile->intake->strings, text);
}

void *intake_keep_block(struct profile *profile, const void *block, size_t size)
{
    void *copy = size ? g_memdup2(block, size) : g_malloc(1); // C lets nothing be added to NULL
    g_ptr_array_add(profile->intake->blocks, copy);
    return copy;
}

static uint64_t since_start(const struct profile *profile, uint64_t time)
{
    return time - MIN(time, profile->run.time);
}

/** The thread of an event, or NULL if the filter leaves the event out. */
static struct profile_task *chosen(struct profile *profile, uint32_t pid, uint32_t tid,
                                   uint64_t time)
{
    return filter_covers(&profile->filter, since_start(profile, time)) &&
                   region_sums_pass(profile, tid, time)
               ? tasks_find(profile, pid, tid)
               : NULL;
}

bool intake_passes(struct profile *profile, uint32_t pid, uint32_t tid, uint64_t time)
{
    return !filter_is_set(&profile->filter) || chosen(profile, pid, tid, time);
}

/* Each take_ function returns false, and changes nothing, if its event makes no sense. */

static bool take_run(struct profile *profile, const struct event_run *run)
{
    if (profile->intake->begun)
        return false;
    profile->intake->begun = true;
    profile->run = *run;
    profile->run.command = intake_keep_string(profile, run->command);
    profile->run.architecture = intake_keep_string(profile, run->architecture);
    profile->run.sample_event = intake_keep_string(profile, run->sample_event);
    return true;
}

static bool take_machine(struct profile *profile, const struct event_machine *machine)
{
    profile->machine = *machine;
    profile->machine.cpu_name = intake_keep_string(profile, machine->cpu_name);
    profile->machine.core_name =
        *machine->core_name ? intake_keep_string(profile, machine->core_name) : NULL;
    return true;
}

static bool take_thread(struct profile *profile, const struct event_thread *event)
{
    tasks_name(profile, event->pid, event->tid, intake_keep_string(profile, event->name));
    return true;
}

static void count_time(struct profile *profile, struct profile_task *thread,
                       const struct event_sample *sample)
{
    parts_take_sample(profile, sample);
    if (profile->intake->tap.take)
        event_emit(&profile->intake->tap, &(struct event){EVENT_SAMPLE, .sample = *sample});
    timeline_add_sample(profile, sample);
    thread->samples++;
    region_sums_count(profile, sample);
    profile->time_samples++;
    profile->whole_stacks += sample->whole;
    sum_add(&thread->self_ns, sample->weight);
    sum_add(&profile->sampled_ns, sample->weight);
    if (sample->kind != SAMPLE_USER) {
        sum_add(&thread->kernel_ns, sample->weight);
        sum_add(&profile->kernel_ns, sample->weight);
    }
}

static void charge_stack(struct profile *profile, const struct event_sample *sample)
{
    struct profile_stack *stack = profile_stack_at(profile, sample->stack);
    struct profile_location *leaf = profile_location_at(profile, stack->location);
    if (sample->kind != SAMPLE_FAULT) {
        sum_add(&stack->total_ns, sample->weight);
        // Kernel time is never a user function's own, even when the kernel's frames are missing.
        if (sample->kind == SAMPLE_USER || sample->kind == SAMPLE_KERNEL ||
            leaf->function->module->kernel) {
            leaf->sampled.samples++;
            sum_add(&leaf->sampled.self_ns, sample->weight);
        }
    }
    if (!stack->user_location)
        return;
    struct sampled *entry = &profile_location_at(profile, stack->user_location)->sampled;
    if (sample->kind == SAMPLE_SYSCALL)
        sum_add(&entry->syscall_ns, sample->weight);
    else if (sample->kind == SAMPLE_TRAP)
        sum_add(&entry->trap_ns, sample->weight);
    else if (sample->kind == SAMPLE_FAULT)
        sum_add(&entry->faults, sample->weight);
}

static bool take_sample(struct profile *profile, struct event_sample *sample)
{
    if (sample->stack > profile->stacks->len || sample->kind >= SAMPLE_KIND_COUNT ||
        sample->meter > profile->meters->len)
        return false;
    if (profile->meters->len || profile->filter.event)
        meters_take_sample(profile, sample,
                           intake_passes(profile, sample->pid, sample->tid, sample->time));
    if (sample->kind == SAMPLE_OTHER) {
        profile->samples += intake_passes(profile, sample->pid, sample->tid, sample->time);
        return true;
    }
    struct profile_task *thread = chosen(profile, sample->pid, sample->tid, sample->time);
    if (!thread) {
        sum_add(&profile->left_out_ns, sample->kind == SAMPLE_FAULT ? 0 : sample->weight);
        return true;
    }
    profile->samples++;
    if (sample->kind != SAMPLE_FAULT)
        count_time(profile, thread, sample);
    if (sample->stack)
        charge_stack(profile, sample);
    return true;
}

static bool take_wait(struct profile *profile, const struct event_wait *event)
{
    if (event->stack > profile->stacks->len || event->reason >= WAIT_REASON_COUNT)
        return false;
    struct event_wait wait = *event;
    wait.duration_ns =
        filter_overlap(&profile->filter, since_start(profile, wait.time), wait.duration_ns);
    struct profile_task *thread = tasks_find(profile, wait.pid, wait.tid);
    if (thread && wait.duration_ns && region_sums_pass_wait(profile, &wait)) {
        sum_add(&thread->waited_ns, wait.duration_ns);
        waits_add(profile, &wait);
        timeline_add_wait(profile, &wait);
    }
    return true;
}

static bool take_notice(struct profile *profile, const struct event_notice *event)
{
    struct event_notice notice = {event->topic, intake_keep_string(profile, event->text)};
    g_array_append_val(profile->notices, notice);
    return true;
}

static bool take_end(struct profile *profile, const struct event_end *end)
{
    profile->intake->ended = true;
    profile->end = *end;
    return true;
}

static bool take_rate(struct profile *profile, const struct event_rate *event)
{
    for (size_t i = 0; i < event->count; i++)
        if (event->counts[i].function > profile->functions->len)
            return false;
    if (!intake_passes(profile, event->pid, event->tid, event->time))
        return true;
    struct function_count *counts =
        intake_keep_block(profile, event->counts, event->count * sizeof *counts);
    struct event_rate rate = *event;
    rate.counts = counts;
    rate.count = 0;
    for (size_t i = 0; i < event->count; i++)
        if (counts[i].function)
            counts[rate.count++] = counts[i];
    g_array_append_val(profile->rates, rate);
    return true;
}

/** Summing each time an array has doubled bounds both its size and the total work. */
static void sum_if_doubled(GArray *array, unsigned *summed_length, void (*sum)(GArray *))
{
    if (array->len / 2 > *summed_length) {
        sum(array);
        *summed_length = array->len;
    }
}

static bool take_behaviour(struct profile *profile, const struct event_behaviour *event)
{
    struct profile_function *function = definitions_function(profile, event->function);
    if (!function)
        return false;
    for (size_t i = 0; i < event->edge_count; i++)
        if (event->edges[i].to_function > profile->functions->len)
            return false;
    sum_add_all(function->stat, event->stat, FUNCTION_STAT_COUNT);
    for (size_t i = 0; i < event->insn_count; i++) {
        struct profile_insn insn = {.offset = event->insns[i].offset};
        memcpy(insn.stat, event->insns[i].stat, sizeof insn.stat);
        g_array_append_val(function->insns, insn);
    }
    g_array_append_vals(function->edges, event->edges, event->edge_count);

    g_array_set_size(profile->intake->summed, profile->functions->len);
    struct summed_lengths *summed =
        &g_array_index(profile->intake->summed, struct summed_lengths, function->id - 1);
    sum_if_doubled(function->insns, &summed->insns, sum_insns);
    sum_if_doubled(function->edges, &summed->edges, sum_edges);
    return true;
}

static bool take_path(struct profile *profile, const struct event_path *event)
{
    struct profile_function *function = definitions_function(profile, event->function);
    if (!function)
        return false;
    struct event_path path = *event;
    path.runs = intake_keep_block(profile, event->runs, event->run_count * sizeof *event->runs);
    g_array_append_val(function->paths, path);
    return true;
}

static bool take_line(struct profile *profile, const struct event_line *line)
{
    if (line->function > profile->functions->len)
        return false;
    if (line->function)
        g_array_append_vals(profile->shared_lines, line, 1);
    return true;
}

static bool take(struct profile *profile, const struct event *event)
{
    switch (event->type) {
    case EVENT_RUN:
        return take_run(profile, &event->run);
    case EVENT_ORIGIN:
        return parts_take_origin(profile, &event->origin);
    case EVENT_MACHINE:
        return take_machine(profile, &event->machine);
    case EVENT_MODULE:
    case EVENT_FUNCTION:
    case EVENT_LOCATION:
    case EVENT_LATE_NAME:
    case EVENT_STACK:
    case EVENT_CODE:
        return definitions_take(profile, event);
    case EVENT_THREAD:
        return take_thread(profile, &event->thread);
    case EVENT_SAMPLE: {
        struct event_sample sample = event->sample;
        return take_sample(profile, &sample);
    }
    case EVENT_NOTICE:
        return take_notice(profile, &event->notice);
    case EVENT_END:
        return take_end(profile, &event->end);
    case EVENT_RATE:
        return take_rate(profile, &event->rate);
    case EVENT_BEHAVIOUR:
        return take_behaviour(profile, &event->behaviour);
    case EVENT_LINE:
        return take_line(profile, &event->line);
    case EVENT_PATH:
        return take_path(profile, &event->path);
    case EVENT_CALLS:
        return counts_take_calls(profile, &event->calls);
    case EVENT_UNTRACED:
        return counts_take_untraced(profile, &event->untraced, profile->intake->strings);
    case EVENT_OBJECT:
    case EVENT_DATA_TYPE:
    case EVENT_ACCESSES:
    case EVENT_FOOTPRINT:
    case EVENT_FAULT:
        return profile_data_take(profile, event);
    case EVENT_HEAP:
        return heap_take_step(profile, &event->heap);
    case EVENT_HEAP_STACK:
        return heap_take_stack(profile, &event->heap_stack);
    case EVENT_BRANCHES:
        return branch_sums_take(
            profile, &event->branches,
            intake_passes(profile, event->branches.pid, event->branches.tid, event->branches.time));
    case EVENT_METER:
        return meters_define(profile, &event->meter, profile->intake->strings);
    case EVENT_READING:
        return meters_take_reading(
            profile, &event->reading,
            intake_passes(profile, event->reading.pid, event->reading.tid, event->reading.time));
    case EVENT_REGION:
    case EVENT_REGION_SWITCH:
    case EVENT_REGION_TOTALS:
    case EVENT_REGION_LIMIT:
        return region_sums_take(profile, event, profile->intake->strings);
    case EVENT_WAIT:
        return meters_replace_time(profile) || take_wait(profile, &event->wait);
    }
    return true;
}

void intake_take(void *context, const struct event *event)
{
    struct profile *profile = context;
    if (!take(profile, event))
        profile->intake->dropped = true;
}
