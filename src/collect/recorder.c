#include "collect/recorder.h"

#include "base/clock.h"
#include "collect/backlog.h"
#include "collect/coverage.h"
#include "collect/metering.h"
#include "collect/modules.h"
#include "collect/notice.h"
#include "collect/origin.h"
#include "collect/region_recorder.h"
#include "collect/watcher.h"
#include "host/elbow_room.h"
#include "host/perf_access.h"
#include "host/priority.h"
#include "process/shield.h"
#include "process/stops.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/utsname.h>

enum {
    DRAIN_INTERVAL_MS = 8,
    // The kernel stamps a record before it writes it, so one may turn up this much later.
    REORDER_NS = 4000000,
    BUSY_LATELY_NS = 20000000,
    FLUSH_INTERVAL_NS = 900000000,
    // Primes, so as not to fall in step with a program's timers. A stop costs more than a sample.
    DEFAULT_FREQUENCY = 997,
    DEFAULT_STOP_FREQUENCY = 499,
    MAX_STOP_FREQUENCY = 5000,
    LEAST_MAPPED_BYTES = 2 << 20,
    MOST_IDLE_HEAP_BYTES = 16 << 20,
    MAX_BACKLOG_BYTES = 128 << 20,
    UNINTERRUPTED_FINISH_SECONDS = 3
};

struct recorder {
    const struct host *host;
    const struct recorder_options *options;
    struct target *target;
    struct meter_plan *plan;
    struct metering *metering;
    struct sampler *sampler; /* NULL if perf events are refused */
    char *perf_remedy;       /* for that */
    struct watcher *watcher;
    struct region_recorder *regions;
    struct bursts *bursts;    /* or NULL */
    struct error *not_traced; /* why it is NULL */
    struct backlog *backlog;
    struct elbow_room room;
    uint64_t start_time;
    struct coverage coverage; /* its stops and end are filled in before the backlog closes */

    struct writer *writer; /* the writing thread's, like the failure */
    struct error *failure;
    _Atomic pid_t writer_tid;
};

static bool joins_late(const struct recorder *recorder)
{
    return !recorder->target->launch || recorder->options->delay_ns;
}

static struct error *fall_back_to_stops(struct recorder *recorder, const struct error *refusal)
{
    const struct host *host = recorder->host;
    recorder->perf_remedy =
        refusal->code ? perf_access_remedy(host, refusal->code) : g_strdup(refusal->message);
    AUTO(error) no_stops = stops_probe(host, recorder->target->pid);
    AUTO_FD int activity = activity_open(host, recorder->target->pid);
    if (!no_stops && activity < 0)
        no_stops = error_create("ptrace cannot stand in without /proc/PID/schedstat");
    if (no_stops) {
        g_autofree char *remedy =
            no_stops->code ? perf_access_ptrace_remedy(host) : g_strdup(no_stops->message);
        return error_create("cannot sample without perf events or ptrace; %s; %s",
                            recorder->perf_remedy, remedy);
    }
    recorder->coverage.perf_remedy = recorder->perf_remedy;
    recorder->coverage.sampling =
        (struct sampling){.stops = true,
                          .kernel = true,
                          .frequency = MIN(recorder->options->frequency ?: DEFAULT_STOP_FREQUENCY,
                                           MAX_STOP_FREQUENCY),
                          .stack_size = STOPS_STACK_SIZE};
    return NULL;
}

struct error *recorder_create(const struct host *host, const struct recorder_options *options,
                              struct target *target, struct recorder **out)
{
    // On a VM a fresh page takes microseconds. So large arrays grow in place, and the rest is
    // reused.
    mallopt(M_MMAP_THRESHOLD, LEAST_MAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, MOST_IDLE_HEAP_BYTES);
    AUTO(recorder) recorder = g_new(struct recorder, 1);
    *recorder = (struct recorder){.host = host,
                                  .options = options,
                                  .target = target,
                                  .backlog = backlog_create(MAX_BACKLOG_BYTES)};
    uint32_t frequency = options->frequency ?: DEFAULT_FREQUENCY;
    TRY(meter_plan_create(host, options->events, frequency, &recorder->plan));
    recorder->metering = metering_create(recorder->plan);
    AUTO(error)
    refusal = sampler_create(host, joins_late(recorder) ? 0 : target->pid, frequency,
                             recorder->plan, &recorder->sampler);
    if (refusal)
        TRY(fall_back_to_stops(recorder, refusal));
    else
        recorder->coverage.sampling = *sampler_settings(recorder->sampler);
    recorder->not_traced =
        options->trace ? bursts_create(host, &recorder->bursts)
                       : error_create("recorded with --no-trace, so there are no instruction "
                                      "counts, causes or findings; record without it to get them");
    if (options->heap)
        heap_recorder_prepare(options->heap, target->pid, recorder->sampler);
    elbow_room_init(&recorder->room);
    recorder->start_time = clock_now();
    *out = g_steal_pointer(&recorder);
    return NULL;
}

static void emit_run(const struct recorder *recorder, const struct event_sink *sink)
{
    const struct sampling *sampling = &recorder->coverage.sampling;
    g_autofree char *command = target_command(recorder->target);
    struct utsname system = {0};
    uname(&system);
    struct event_run run = {.command = command,
                            .architecture = system.machine,
                            .sample_event = sampling->stops    ? "ptrace"
                                            : sampling->cycles ? "cycles"
                                                               : "cpu-clock",
                            .time = recorder->start_time,
                            .frequency = sampling->frequency,
                            .kernel_sampled = sampling->kernel};
    event_emit(sink, &(struct event){EVENT_RUN, .run = run});
    origin_emit(recorder->host, sink);
    if (sampling->frequency < recorder->options->frequency)
        notice_emit(sink, NOTICE_SAMPLING, "sampled at %u Hz, not %u; %s", sampling->frequency,
                    recorder->options->frequency,
                    sampling->stops ? "ptrace can do no more"
                                    : "raise kernel.perf_event_max_sample_rate for more");
    if (recorder->plan->has_asked && recorder->bursts)
        notice_emit(
            sink, NOTICE_SAMPLING,
            "the counts of -e leave out what happened inside bursts; --no-trace gives whole "
            "ones");
    if (recorder->plan->take_turns)
        notice_emit(sink, NOTICE_SAMPLING,
                    "the events of -e did not all fit the counters and took turns, so their totals "
                    "are too low; name fewer for true totals");
    if (recorder->not_traced)
        notice_emit(sink, NOTICE_TRACING, "%s", recorder->not_traced->message);
}

static void transcribe_backlog(struct recorder *recorder, struct transcriber *transcriber)
{
    struct event_sink sink = writer_sink(recorder->writer);
    uint64_t flush_time = 0;
    for (uint64_t horizon = 0; horizon != UINT64_MAX;) {
        if (clock_now() >= flush_time) {
            writer_flush(recorder->writer);
            flush_time = clock_now() + FLUSH_INTERVAL_NS;
        }
        g_autoptr(GPtrArray) batch = backlog_take(recorder->backlog, &horizon);
        for (unsigned i = 0; i < batch->len; i++) {
            region_recorder_introduce(recorder->regions, batch->pdata[i], &sink);
            transcriber_take(transcriber, batch->pdata[i]);
        }
        transcriber_advance(transcriber, horizon);
    }
}

static void *write_recording(void *context)
{
    struct recorder *recorder = context;
    pthread_setname_np(pthread_self(), "writer");
    recorder->writer_tid = gettid();
    struct coverage *coverage = &recorder->coverage;
    struct event_sink sink = writer_sink(recorder->writer);
    emit_run(recorder, &sink);
    AUTO(transcriber)
    transcriber =
        transcriber_create(recorder->host, recorder->bursts, coverage->sampling.stack_size, &sink);
    if (recorder->options->heap)
        transcriber_follow_heap(transcriber, recorder->options->heap);
    transcribe_backlog(recorder, transcriber);

    coverage->totals = transcriber_finish(transcriber);
    coverage->end.lost = coverage->totals.lost + backlog_dropped(recorder->backlog);
    region_recorder_finish(recorder->regions, &sink);
    coverage_emit(coverage, &sink);
    event_emit(&sink, &(struct event){EVENT_END, .end = coverage->end});
    recorder->failure = writer_finish(recorder->writer);
    return NULL;
}

/** Does at once what cannot wait for a record's turn. */
static void greet(const struct recorder *recorder, struct perf_record *record)
{
    if (record->type == PERF_RECORD_MMAP2)
        record->mapping.fd = modules_open_early(recorder->host, record->pid, record->mapping.path);
    if (record->type == PERF_RECORD_SAMPLE && perf_sample_is_time(&record->sample) &&
        recorder->bursts && !record->outside)
        bursts_saw(recorder->bursts, record->pid, record->tid, record->time);
    if (record->type == PERF_RECORD_FORK && record->pid != record->parent.pid && recorder->bursts)
        bursts_saw_fork(recorder->bursts, record->parent.tid, record->time);
}

static void drain(struct recorder *recorder, GPtrArray *records)
{
    uint64_t horizon = clock_now() - REORDER_NS;
    if (recorder->sampler) {
        sampler_drain(recorder->sampler, records);
        metering_drain(recorder->metering, records);
    }
    watcher_drain(recorder->watcher, records);
    region_recorder_label(recorder->regions, records);
    for (unsigned i = 0; i < records->len; i++)
        greet(recorder, records->pdata[i]);
    backlog_put(recorder->backlog, records, horizon);
}

static void make_room(struct recorder *recorder)
{
    cpu_set_t busy = {0};
    if (recorder->sampler)
        busy = sampler_busy_cpus(recorder->sampler, clock_now() - BUSY_LATELY_NS);
    elbow_room_leave(&recorder->room, &busy);
}

static void pause_briefly(struct recorder *recorder, uint64_t deadline)
{
    uint64_t left = deadline - MIN(clock_now(), deadline);
    int exit_fd = target_exit_fd(recorder->target), ms = MIN(left / 1000000 + 1, DRAIN_INTERVAL_MS);
    if (recorder->sampler)
        sampler_wait(recorder->sampler, exit_fd, ms);
    else
        poll(&(struct pollfd){exit_fd, POLLIN, 0}, 1, ms);
}

static void add_notice(GPtrArray *records, const char *text)
{
    g_ptr_array_add(records,
                    perf_record_copy(&(struct perf_record){RECORD_NOTICE, .notice = text}));
}

/** Waits out the delay, and starts every source of records. */
static void begin(struct recorder *recorder, GPtrArray *records)
{
    struct target *target = recorder->target;
    const struct sampling *sampling = &recorder->coverage.sampling;
    if (joins_late(recorder)) {
        uint64_t start = recorder->start_time + recorder->options->delay_ns;
        while (clock_now() < start && !target_is_over(target))
            pause_briefly(recorder, start);
        recorder->start_time = clock_now();
        if (recorder->start_time < start)
            add_notice(records, "the run was over before the delay, so nothing was recorded");
        AUTO(error)
        missed = recorder->sampler ? sampler_join(recorder->sampler, target->pid, records) : NULL;
        if (missed)
            add_notice(records, missed->message);
    }
    recorder->regions =
        region_recorder_create(recorder->host, recorder->options->regions, recorder->start_time);
    shield_raise(recorder->options->shield);
    if (recorder->bursts)
        bursts_start(recorder->bursts, target->pid);
    recorder->watcher = watcher_create(
        recorder->host,
        (struct watcher_options){.pid = target->pid,
                                 .launched = target->launch,
                                 .joined_late = joins_late(recorder),
                                 .stop_period_ns =
                                     sampling->stops ? 1000000000U / sampling->frequency : 0,
                                 .bursts = recorder->bursts});
}

static struct event_end describe_end(struct recorder *recorder, uint64_t time, bool exited,
                                     const struct watcher_totals *watched)
{
    struct event_end end = {.time = time,
                            .user_ns = watched->after.user_ns,
                            .system_ns = watched->after.system_ns,
                            .detached = !exited,
                            .delayed = recorder->options->delay_ns > 0};
    if (exited) {
        struct launch_outcome outcome = target_finish(recorder->target);
        end.user_ns = outcome.user_ns;
        end.system_ns = outcome.system_ns;
        end.status = outcome.status;
    }
    end.user_ns -= MIN(end.user_ns, watched->before.user_ns);
    end.system_ns -= MIN(end.system_ns, watched->before.system_ns);
    return end;
}

static void follow(struct recorder *recorder, GPtrArray *records)
{
    uint64_t duration = recorder->options->duration_ns;
    uint64_t deadline = duration ? recorder->start_time + duration : UINT64_MAX;
    bool over = false, raised = false;
    while (!over && clock_now() < deadline && !shield_has_fallen(recorder->options->shield)) {
        uint64_t due = clock_now() + DRAIN_INTERVAL_MS * UINT64_C(1000000);
        drain(recorder, records);
        make_room(recorder);
        pause_briefly(recorder, deadline);
        if (!raised && recorder->writer_tid && priority_is_starved(due)) {
            priority_raise(0);
            priority_raise(recorder->writer_tid);
            raised = true;
        }
        over = target_is_over(recorder->target);
    }
    uint64_t end_time = clock_now();
    // Closing the events is what stops them.
    drain(recorder, records);
    g_clear_pointer(&recorder->sampler, sampler_destroy);
    g_clear_pointer(&recorder->metering, metering_destroy);
    make_room(recorder);
    struct watcher_totals watched = watcher_stop(recorder->watcher);
    if (recorder->bursts)
        bursts_stop(recorder->bursts);
    shield_lower(recorder->options->shield);
    drain(recorder, records);
    region_recorder_stop(recorder->regions);
    recorder->coverage.stops = watched.stops;
    recorder->coverage.end =
        describe_end(recorder, end_time, over && recorder->target->launch, &watched);
    backlog_close(recorder->backlog);
}

/** An impatient second Ctrl-C must not cost the recording, but a stuck pipe must not hold the
 * user for ever. */
static void await_writer(struct recorder *recorder, pthread_t thread)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += UNINTERRUPTED_FINISH_SECONDS;
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0) {
        target_restore_signals(recorder->target);
        pthread_join(thread, NULL);
    }
}

struct error *recorder_run(struct recorder *recorder, struct writer *writer)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    begin(recorder, records);
    recorder->writer = writer;
    pthread_t thread;
    int code = pthread_create(&thread, NULL, write_recording, recorder);
    follow(recorder, records);
    if (code) {
        errno = code;
        return error_from_errno("cannot start the thread that writes the recording");
    }
    await_writer(recorder, thread);
    return g_steal_pointer(&recorder->failure);
}

void recorder_destroy(struct recorder *recorder)
{
    g_clear_pointer(&recorder->watcher, watcher_destroy);
    g_clear_pointer(&recorder->regions, region_recorder_destroy);
    g_free(recorder->perf_remedy);
    g_clear_pointer(&recorder->bursts, bursts_destroy);
    g_clear_pointer(&recorder->sampler, sampler_destroy);
    g_clear_pointer(&recorder->metering, metering_destroy);
    backlog_destroy(recorder->backlog);
    g_clear_pointer(&recorder->plan, meter_plan_destroy);
    error_destroy(recorder->not_traced);
    g_free(recorder);
}
