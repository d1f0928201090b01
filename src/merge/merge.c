#include "merge/merge.h"

#include "import/any_file.h"
#include "merge/heaps.h"
#include "merge/ids.h"
#include "merge/plan.h"
#include "merge/totals.h"
#include "profile/sums.h"

#include <math.h>

struct merge {
    const struct plan *plan;
    const struct plan_part *part; /* that is being read */
    const struct event_sink *sink;
    struct ids *ids;
    struct heaps *heaps;
    struct totals *totals;
    GRand *random;
    struct event_end end;
    uint64_t hidden; /* of the bursts left out since the last that was kept */
    bool ended, damaged;
};

/** Gives an event's thread and time as the merge has them. `time` may be NULL. */
static void place(struct merge *merge, uint32_t *pid, uint32_t *tid, uint64_t *time)
{
    ids_map_task(merge->ids, pid, tid);
    if (time)
        *time = *time - MIN(*time, merge->part->run.time) + merge->plan->run.time;
}

static uint64_t scaled(uint64_t amount, double scale)
{
    return scale == 1 ? amount : (uint64_t)fmin(round((double)amount * scale), 0x1p63);
}

/** A weight of 0 has a meaning of its own, which must neither come nor go. */
static uint32_t scaled_weight(const struct merge *merge, uint32_t weight)
{
    return weight ? CLAMP(scaled(weight, merge->part->weight_scale), 1, UINT32_MAX) : 0;
}

static void scale_all(uint64_t *amounts, size_t count, double scale)
{
    for (size_t i = 0; i < count; i++)
        amounts[i] = scaled(amounts[i], scale);
}

static void take_sample(struct merge *merge, struct event *event)
{
    struct event_sample *sample = &event->sample;
    bool in_kernel = sample->kind == SAMPLE_SYSCALL || sample->kind == SAMPLE_TRAP ||
                     sample->kind == SAMPLE_KERNEL;
    if (in_kernel && merge->part->run.kernel_sampled && !merge->plan->run.kernel_sampled)
        return;
    place(merge, &sample->pid, &sample->tid, &sample->time);
    ids_map(merge->ids, IDS_STACK, &sample->stack);
    ids_map(merge->ids, IDS_METER, &sample->meter);
    event_emit(merge->sink, event);
}

static void take_rate(struct merge *merge, struct event *event)
{
    struct event_rate *rate = &event->rate;
    sum_add(&merge->hidden, rate->hidden);
    if (g_rand_double(merge->random) >= merge->plan->rates_kept)
        return;
    g_autofree struct function_count *counts =
        g_memdup2(rate->counts, rate->count * sizeof *counts);
    for (size_t i = 0; i < rate->count; i++)
        ids_map(merge->ids, IDS_FUNCTION, &counts[i].function);
    place(merge, &rate->pid, &rate->tid, &rate->time);
    rate->counts = counts;
    rate->weight = scaled_weight(merge, rate->weight);
    rate->hidden = merge->hidden;
    merge->hidden = 0;
    event_emit(merge->sink, event);
}

static void take_behaviour(struct merge *merge, struct event *event)
{
    struct event_behaviour *seen = &event->behaviour;
    double scale = merge->part->sum_scale;
    g_autofree struct insn_behaviour *insns =
        g_memdup2(seen->insns, seen->insn_count * sizeof *insns);
    g_autofree struct edge *edges = g_memdup2(seen->edges, seen->edge_count * sizeof *edges);
    ids_map(merge->ids, IDS_FUNCTION, &seen->function);
    scale_all(seen->stat, FUNCTION_STAT_COUNT, scale);
    for (size_t i = 0; i < seen->insn_count; i++)
        scale_all(insns[i].stat, INSN_STAT_COUNT, scale);
    for (size_t i = 0; i < seen->edge_count; i++) {
        ids_map(merge->ids, IDS_FUNCTION, &edges[i].to_function);
        edges[i].count = scaled(edges[i].count, scale);
        edges[i].mispredicted = scaled(edges[i].mispredicted, scale);
    }
    seen->insns = insns;
    seen->edges = edges;
    event_emit(merge->sink, event);
}

static void take_accesses(struct merge *merge, struct event *event)
{
    struct event_accesses *batch = &event->accesses;
    if (g_rand_double(merge->random) >= merge->plan->accesses_kept)
        return;
    // Bursts' accesses are scaled to the CPU time later. Plain counts must stand for those left
    // out.
    double scale = batch->weight ? merge->part->weight_scale : 1 / merge->plan->accesses_kept;
    g_autofree struct sampled_access *all = g_memdup2(batch->accesses, batch->count * sizeof *all);
    for (size_t i = 0; i < batch->count; i++) {
        ids_map(merge->ids, IDS_FUNCTION, &all[i].function);
        ids_map(merge->ids, IDS_OBJECT, &all[i].object);
        ids_map(merge->ids, IDS_TYPE, &all[i].type);
        all[i].weight = scaled(all[i].weight, scale);
    }
    place(merge, &batch->pid, &batch->tid, &batch->time);
    batch->accesses = all;
    batch->weight = scaled_weight(merge, batch->weight);
    event_emit(merge->sink, event);
}

static void take_footprint(struct merge *merge, struct event *event)
{
    struct event_footprint *print = &event->footprint;
    if (!merge->plan->footprints_kept)
        return;
    g_autofree struct touched_line *lines = g_memdup2(print->lines, print->count * sizeof *lines);
    for (size_t i = 0; i < print->count; i++) {
        ids_map(merge->ids, IDS_FUNCTION, &lines[i].function);
        ids_map(merge->ids, IDS_OBJECT, &lines[i].object);
    }
    place(merge, &print->pid, &print->tid, &print->time);
    print->lines = lines;
    print->weight = scaled_weight(merge, print->weight);
    event_emit(merge->sink, event);
}

static void take_branches(struct merge *merge, struct event *event)
{
    struct event_branches *branches = &event->branches;
    g_autofree struct branch_record *records =
        g_memdup2(branches->records, branches->count * sizeof *records);
    for (size_t i = 0; i < branches->count; i++) {
        ids_map(merge->ids, IDS_LOCATION, &records[i].from);
        ids_map(merge->ids, IDS_LOCATION, &records[i].to);
    }
    place(merge, &branches->pid, &branches->tid, &branches->time);
    branches->records = records;
    event_emit(merge->sink, event);
}

static void take_end(struct merge *merge, const struct event_end *end)
{
    merge->ended = true;
    sum_add(&merge->end.user_ns, end->user_ns);
    sum_add(&merge->end.system_ns, end->system_ns);
    sum_add(&merge->end.lost, end->lost);
    merge->end.status = merge->end.status ?: end->status;
    merge->end.detached |= end->detached;
    merge->end.delayed |= end->delayed;
}

static void take_heap(struct merge *merge, struct event_heap *step)
{
    uint32_t none = 0;
    g_autofree struct function_bytes *holders =
        g_memdup2(step->holders, step->holder_count * sizeof *holders);
    for (size_t i = 0; i < step->holder_count; i++)
        ids_map(merge->ids, IDS_FUNCTION, &holders[i].function);
    place(merge, &none, &none, &step->time);
    step->holders = holders;
    heaps_take_step(merge->heaps, step);
}

/** Takes the events that are held back, to be summed. False for any other. */
static bool hold(struct merge *merge, struct event *event)
{
    uint32_t own_stack;
    switch (event->type) {
    case EVENT_END:
        take_end(merge, &event->end);
        return true;
    case EVENT_NOTICE:
        totals_add_notice(merge->totals, &event->notice, merge->part->origin.file);
        return true;
    case EVENT_PATH:
        ids_map(merge->ids, IDS_FUNCTION, &event->path.function);
        event->path.count = scaled(event->path.count, merge->part->sum_scale);
        totals_add_path(merge->totals, &event->path);
        return true;
    case EVENT_CALLS:
        ids_map(merge->ids, IDS_FUNCTION, &event->calls.caller);
        ids_map(merge->ids, IDS_FUNCTION, &event->calls.callee);
        totals_add_calls(merge->totals, &event->calls);
        return true;
    case EVENT_UNTRACED:
        ids_map(merge->ids, IDS_FUNCTION, &event->untraced.function);
        totals_add_untraced(merge->totals, &event->untraced);
        return true;
    case EVENT_HEAP:
        take_heap(merge, &event->heap);
        return true;
    case EVENT_HEAP_STACK:
        own_stack = event->heap_stack.stack;
        ids_map(merge->ids, IDS_STACK, &event->heap_stack.stack);
        heaps_take_stack(merge->heaps, &event->heap_stack, own_stack);
        return true;
    default:
        return false;
    }
}

/** Passes on the events that need only their ids replaced. Nothing else may pass as it is. */
static void renumber(struct merge *merge, struct event *event)
{
    switch (event->type) {
    case EVENT_THREAD:
        place(merge, &event->thread.pid, &event->thread.tid, NULL);
        break;
    case EVENT_CODE:
        ids_map(merge->ids, IDS_FUNCTION, &event->code.function);
        break;
    case EVENT_LINE:
        place(merge, &event->line.pid, &event->line.tid, NULL);
        ids_map(merge->ids, IDS_FUNCTION, &event->line.function);
        break;
    case EVENT_WAIT:
        place(merge, &event->wait.pid, &event->wait.tid, &event->wait.time);
        ids_map(merge->ids, IDS_STACK, &event->wait.stack);
        break;
    case EVENT_READING:
        place(merge, &event->reading.pid, &event->reading.tid, &event->reading.time);
        ids_map(merge->ids, IDS_METER, &event->reading.meter);
        ids_map(merge->ids, IDS_LOCATION, &event->reading.location);
        break;
    case EVENT_REGION_SWITCH:
        place(merge, &event->region_switch.pid, &event->region_switch.tid,
              &event->region_switch.time);
        ids_map(merge->ids, IDS_REGION, &event->region_switch.region);
        break;
    case EVENT_REGION_TOTALS:
        ids_map(merge->ids, IDS_REGION, &event->region_totals.region);
        break;
    case EVENT_REGION_LIMIT:
        if (merge->part != plan_part(merge->plan, 0))
            return;
        break;
    case EVENT_FAULT:
        place(merge, &event->fault.pid, &event->fault.tid, &event->fault.time);
        ids_map(merge->ids, IDS_STACK, &event->fault.stack);
        ids_map(merge->ids, IDS_OBJECT, &event->fault.object);
        break;
    default:
        return;
    }
    event_emit(merge->sink, event);
}

static void take(void *context, const struct event *original)
{
    struct merge *merge = context;
    struct event event = *original;
    switch (event.type) {
    case EVENT_MODULE:
    case EVENT_FUNCTION:
    case EVENT_LOCATION:
    case EVENT_LATE_NAME:
    case EVENT_STACK:
    case EVENT_OBJECT:
    case EVENT_DATA_TYPE:
    case EVENT_REGION:
    case EVENT_METER:
        merge->damaged |= !ids_define(merge->ids, &event);
        break;
    case EVENT_SAMPLE:
        take_sample(merge, &event);
        break;
    case EVENT_RATE:
        take_rate(merge, &event);
        break;
    case EVENT_BEHAVIOUR:
        take_behaviour(merge, &event);
        break;
    case EVENT_ACCESSES:
        take_accesses(merge, &event);
        break;
    case EVENT_FOOTPRINT:
        take_footprint(merge, &event);
        break;
    case EVENT_BRANCHES:
        take_branches(merge, &event);
        break;
    default:
        if (!hold(merge, &event))
            renumber(merge, &event);
    }
}

static struct error *read_parts(struct merge *merge, const char *symfs)
{
    for (unsigned i = 0; i < merge->plan->parts->len; i++) {
        const struct plan_part *part = merge->part = plan_part(merge->plan, i);
        bool damaged = false;
        event_emit(merge->sink, &(struct event){EVENT_ORIGIN, .origin = part->origin});
        TRY(any_file_read(part->origin.file, symfs, &(struct event_sink){take, merge}, &damaged));
        merge->damaged |= damaged || !part->complete;
        ids_next_recording(merge->ids);
        heaps_end_recording(merge->heaps);
    }
    return NULL;
}

static void ignore(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const struct event *event)
{
}

struct error *merge_read(const GPtrArray *paths, const char *symfs, const struct event_sink *sink,
                         const struct event_sink *tick, bool *damaged)
{
    if (paths->len == 1)
        return any_file_read(paths->pdata[0], symfs, sink, damaged);
    AUTO(plan) plan = NULL;
    TRY(plan_create(paths, symfs, tick ?: &(struct event_sink){ignore, NULL}, &plan));
    AUTO(ids) ids = ids_create(sink);
    AUTO(heaps) heaps = heaps_create(plan->run.time, plan->wall_ns);
    AUTO(totals) totals = totals_create();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct merge merge = {.plan = plan,
                          .sink = sink,
                          .ids = ids,
                          .heaps = heaps,
                          .totals = totals,
                          .random = random,
                          .end = {.time = plan->run.time + plan->wall_ns}};
    event_emit(sink, &(struct event){EVENT_RUN, .run = plan->run});
    if (plan->machine.cpu_name)
        event_emit(sink, &(struct event){EVENT_MACHINE, .machine = plan->machine});
    plan_emit_notices(plan, sink);
    TRY(read_parts(&merge, symfs));
    totals_emit(totals, plan->parts->len, sink);
    heaps_emit(heaps, sink);
    if (merge.ended)
        event_emit(sink, &(struct event){EVENT_END, .end = merge.end});
    *damaged = merge.damaged;
    return NULL;
}
