#include "collect/transcriber.h"

#include "collect/data_use.h"
#include "collect/frame_guess.h"
#include "collect/heap_blocks.h"
#include "collect/meter.h"
#include "collect/meter_scribe.h"
#include "collect/names_owner.h"
#include "collect/notice.h"
#include "collect/stack_holes.h"
#include "collect/stacks.h"

enum {
    // Past this, the tree of stacks is forgotten and defined afresh, to keep memory flat.
    MAX_REMEMBERED_STACKS = 1000000,
    // The kernel trims a copy, by the rest of its record, to keep the record within 64 KiB.
    MAX_RECORD_OVERHEAD = 1536
};

struct transcriber {
    struct event_sink sink;
    struct bursts *bursts;
    struct modules *modules;
    struct processes *processes;
    struct names *names;
    struct heap_blocks *heap_blocks; /* empty without --heap */
    struct data_use *data;
    struct heap_recorder *heap; /* or NULL */
    uint32_t stack_size;
    struct stacks stacks;
    struct meter_scribe scribe;
    GHashTable *waiting; /* the stack ids of waits that go on, by tid */
    struct transcriber_totals totals;
    struct backtrace trace;
};

struct transcriber *transcriber_create(const struct host *host, struct bursts *bursts,
                                       uint32_t stack_size, const struct event_sink *sink)
{
    struct transcriber *transcriber = g_new0(struct transcriber, 1);
    transcriber->sink = *sink;
    transcriber->stacks = (struct stacks){.sink = *sink, .most_remembered = MAX_REMEMBERED_STACKS};
    transcriber->bursts = bursts;
    transcriber->stack_size = stack_size;
    transcriber->waiting = g_hash_table_new(NULL, NULL);
    transcriber->heap_blocks = heap_blocks_create();
    transcriber->modules = modules_create(host);
    transcriber->processes = processes_create(host, transcriber->modules, sink);
    transcriber->names = names_create(host, transcriber->modules, transcriber->processes, sink);
    transcriber->data = data_use_create(host, transcriber->names, transcriber->processes,
                                        transcriber->heap_blocks, sink);
    transcriber->scribe =
        (struct meter_scribe){transcriber->names, &transcriber->stacks, .data = transcriber->data};
    return transcriber;
}

struct names *transcriber_names(const struct transcriber *transcriber)
{
    return transcriber->names;
}

static uint32_t push_heap_frame(void *context, uint32_t caller, uint32_t location)
{
    struct transcriber *transcriber = context;
    return stacks_push(&transcriber->stacks, caller, location);
}

void transcriber_follow_heap(struct transcriber *transcriber, struct heap_recorder *heap)
{
    transcriber->heap = heap;
    heap_recorder_start(heap, &(struct heap_services){transcriber->processes, transcriber->names,
                                                      transcriber->heap_blocks, transcriber->sink,
                                                      push_heap_frame, transcriber});
}

static uint32_t push_user_frames(struct transcriber *transcriber, struct process *process,
                                 uint64_t time, bool running)
{
    const struct backtrace *trace = &transcriber->trace;
    uint32_t stack = 0;
    uint32_t location = UNKNOWN_ID;
    for (size_t i = trace->depth; i-- > 0;) {
        location = names_location(transcriber->names, process, trace->addresses[i], time);
        stack = stacks_push(&transcriber->stacks, stack, location);
    }
    if (running)
        names_count_sample(transcriber->names, location);
    return stack;
}

static uint32_t push_kernel_frames(struct transcriber *transcriber, uint32_t stack,
                                   const struct perf_sample *sample)
{
    struct call_chain chain =
        sample->kernel.depth ? sample->kernel : (struct call_chain){&sample->ip, 1};
    for (size_t i = chain.depth; i-- > 0;)
        stack = stacks_push(&transcriber->stacks, stack,
                            names_kernel_location(transcriber->names, call_chain_site(&chain, i)));
    return stack;
}

static void take_sample(struct transcriber *transcriber, const struct perf_record *record)
{
    const struct perf_sample *sample = &record->sample;
    struct transcriber_totals *totals = &transcriber->totals;
    bool is_time = perf_sample_is_time(sample);
    if (is_time) {
        totals->samples++;
        totals->sampled_ns += sample->weight;
    }
    if (transcriber->bursts && bursts_cover(transcriber->bursts, record->tid, record->time))
        return;
    struct process *process = processes_for_sample(transcriber->processes, record);
    stacks_trace_user(process->space, sample, &transcriber->trace);
    bool whole = transcriber->trace.whole;
    if (!whole && is_time && sample->abi == PERF_SAMPLE_REGS_ABI_64)
        stack_holes_fill((pid_t)record->tid, &sample->stack, transcriber->stack_size,
                         &transcriber->trace);
    totals->overflowed +=
        !whole && is_time && sample->stack.size + MAX_RECORD_OVERHEAD >= transcriber->stack_size;

    uint32_t stack = push_user_frames(transcriber, process, record->time, !sample->only_for_data);
    if (sample->is_fault)
        data_use_add_fault(transcriber->data,
                           (struct event_fault){record->pid, record->tid, record->time,
                                                sample->address, .stack = stack,
                                                .count = (uint32_t)sample->weight});
    if (sample->only_for_data)
        return;
    if (transcriber->bursts && is_time && !sample->in_kernel && transcriber->trace.depth) {
        uint64_t address = transcriber->trace.addresses[0];
        bursts_learn(transcriber->bursts,
                     &(struct heat_sample){record->pid, record->tid, record->time, address,
                                           names_place(transcriber->names, record->pid, address)});
    }
    // A stop by ptrace shows that a thread was in the kernel, but not where.
    if (sample->in_kernel && sample->ip)
        stack = push_kernel_frames(transcriber, stack, sample);
    enum sample_kind kind =
        sample->is_asked ? SAMPLE_OTHER : stacks_kind_of(process->space, sample);
    struct event_sample event = {record->pid, record->tid, record->time, sample->weight,
                                 stack,       kind,        whole,        sample->meter};
    event_emit(&transcriber->sink, &(struct event){EVENT_SAMPLE, .sample = event});
}

static void take_metered(struct transcriber *transcriber, const struct perf_record *record)
{
    if (!transcriber->bursts ||
        !bursts_touch(transcriber->bursts, record->tid, record->metered.since, record->time))
        meter_scribe_take(&transcriber->scribe,
                          processes_for_sample(transcriber->processes, record), record);
}

static uint32_t push_waiting_frames(struct transcriber *transcriber,
                                    const struct perf_record *record)
{
    const struct perf_sample *place = &record->wait.place;
    struct backtrace *trace = &transcriber->trace;
    if (!place->ip)
        return 0;
    struct process *process = processes_for_sample(transcriber->processes, record);
    trace->depth = 1;
    trace->addresses[0] = place->ip;
    if (ARCH_UNWINDS)
        frame_guess_unwind(process->space, place->registers, record->wait.in_syscall, &place->stack,
                           trace);
    return push_user_frames(transcriber, process, record->time, false);
}

static void take_wait(struct transcriber *transcriber, const struct perf_record *record)
{
    const struct perf_wait *wait = &record->wait;
    struct event_wait event = {record->pid, record->tid, record->time, wait->place.weight,
                               .reason = wait->reason};
    void *tid = GUINT_TO_POINTER(record->tid);
    if (wait->stage == WAIT_BEGINS) {
        event.stack = push_waiting_frames(transcriber, record);
        g_hash_table_insert(transcriber->waiting, tid, GUINT_TO_POINTER(event.stack));
    } else if (wait->reason != WAIT_CPU) {
        event.stack = GPOINTER_TO_UINT(g_hash_table_lookup(transcriber->waiting, tid));
        if (wait->stage == WAIT_ENDS)
            g_hash_table_remove(transcriber->waiting, tid);
    }
    if (event.duration_ns)
        event_emit(&transcriber->sink, &(struct event){EVENT_WAIT, .wait = event});
}

void transcriber_advance(struct transcriber *transcriber, uint64_t time)
{
    if (transcriber->heap)
        heap_recorder_advance(transcriber->heap, time);
    if (transcriber->bursts)
        bursts_emit(transcriber->bursts, time, transcriber->names, transcriber->data,
                    &transcriber->sink);
}

void transcriber_take(struct transcriber *transcriber, struct perf_record *record)
{
    if (transcriber->heap)
        heap_recorder_advance(transcriber->heap, record->time);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        take_sample(transcriber, record);
        return;
    case RECORD_METER:
        event_emit(&transcriber->sink,
                   &(struct event){EVENT_METER, .meter = record->metered.meter->event});
        return;
    case RECORD_METERED:
        take_metered(transcriber, record);
        return;
    case RECORD_WAIT:
        take_wait(transcriber, record);
        return;
    case RECORD_NOTICE:
        notice_emit(&transcriber->sink, NOTICE_SAMPLING, "%s", record->notice);
        return;
    }
    if (record->type == PERF_RECORD_LOST)
        transcriber->totals.lost += record->lost;
    // Earlier bursts are named by the mappings that this record may take away.
    transcriber_advance(transcriber, record->time);
    processes_apply(transcriber->processes, record);
    if (transcriber->heap)
        heap_recorder_observe(transcriber->heap, record);
}

struct transcriber_totals transcriber_finish(struct transcriber *transcriber)
{
    if (transcriber->bursts)
        bursts_finish(transcriber->bursts, transcriber->names, transcriber->data,
                      &transcriber->sink);
    if (transcriber->heap)
        heap_recorder_finish(transcriber->heap);
    processes_finish(transcriber->processes);
    return transcriber->totals;
}

void transcriber_destroy(struct transcriber *transcriber)
{
    heap_blocks_destroy(transcriber->heap_blocks);
    data_use_destroy(transcriber->data);
    names_destroy(transcriber->names);
    processes_destroy(transcriber->processes);
    modules_destroy(transcriber->modules);
    meter_scribe_deinit(&transcriber->scribe);
    stacks_deinit(&transcriber->stacks);
    g_hash_table_unref(transcriber->waiting);
    g_free(transcriber);
}
