#include "collect/exact_recorder.h"

#include "base/clock.h"
#include "collect/census.h"
#include "collect/exact_sums.h"
#include "collect/origin.h"
#include "collect/transcriber.h"
#include "collect/untraced.h"
#include "process/memory.h"
#include "process/shield.h"
#include "process/status.h"

#include <sys/utsname.h>

enum {
    DEFAULT_FREQUENCY = 199, /* each sample stops a thread, and its times are perturbed anyway */
    STACK_SIZE = 65536,
    CHECK_INTERVAL_NS = 8000000,
    FLUSH_INTERVAL_NS = 900000000,
};

struct exact_recorder {
    const struct host *host;
    const struct recorder_options *options;
    struct target *target;
    struct exact_observer observer;
    struct exact *exact;
    uint64_t start_time;
    GHashTable *censuses; /* struct census, by pid */
    struct untraced *untraced;
    struct transcriber *transcriber; /* NULL until it runs, like the sums */
    struct exact_sums *sums;
    uint8_t stack[STACK_SIZE];
};

static void census_destroy(void *census)
{
    census_deinit(census);
    g_free(census);
}

static void transcribe(struct exact_recorder *recorder, struct perf_record *record)
{
    transcriber_take(recorder->transcriber, record);
    perf_record_destroy(record);
}

static void on_mapped(void *context, struct thread_id thread, bool exec)
{
    struct exact_recorder *recorder = context;
    void *pid = GINT_TO_POINTER(thread.pid);
    if (exec || !g_hash_table_contains(recorder->censuses, pid))
        g_hash_table_insert(recorder->censuses, pid, g_new0(struct census, 1));
    struct thread_status status = {0};
    if (exec)
        status_read(recorder->host, thread.tid, &status);
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    census_take(g_hash_table_lookup(recorder->censuses, pid), recorder->host, thread, status.name,
                clock_now(), records);
    for (unsigned i = 0; i < records->len; i++)
        transcribe(recorder, records->pdata[i]);
}

static void on_born(void *context, struct thread_id thread, struct thread_id parent)
{
    struct perf_record record = {PERF_RECORD_FORK, (uint32_t)thread.pid, (uint32_t)thread.tid,
                                 clock_now(),
                                 .parent = {(uint32_t)parent.pid, (uint32_t)parent.tid}};
    transcriber_take(((struct exact_recorder *)context)->transcriber, &record);
    if (thread.pid != parent.pid)
        on_mapped(context, thread, true);
}

static void on_ended(void *context, struct thread_id thread)
{
    struct exact_recorder *recorder = context;
    struct thread_status status;
    bool seen = status_read(recorder->host, thread.tid, &status);
    if (seen)
        transcribe(recorder, census_name(thread, status.name, clock_now()));
    if (seen && status.threads == 1)
        g_hash_table_remove(recorder->censuses, GINT_TO_POINTER(thread.pid));
    transcribe(recorder, census_exit(thread, clock_now()));
}

static void on_sampled(void *context, struct thread_id thread, const struct exact_sample *sample)
{
    struct exact_recorder *recorder = context;
    uint64_t top = sample->registers.value[ARCH_SP];
    struct perf_record record = {
        PERF_RECORD_SAMPLE, (uint32_t)thread.pid, (uint32_t)thread.tid, clock_now(),
        .sample = {.in_kernel = sample->in_kernel,
                   .weight = sample->cpu_ns,
                   .abi = PERF_SAMPLE_REGS_ABI_64,
                   .registers = sample->registers,
                   .stack = {top, recorder->stack,
                             memory_copy(thread.tid, top, recorder->stack, STACK_SIZE)}}};
    transcriber_take(recorder->transcriber, &record);
}

static void on_counted(void *context, pid_t pid, const struct exact_counts *counts)
{
    exact_sums_add(((struct exact_recorder *)context)->sums, (uint32_t)pid, counts);
}

static void on_strayed(void *context, pid_t pid, uint64_t address, const char *reason,
                       uint64_t cpu_ns)
{
    struct exact_recorder *recorder = context;
    struct names *names = transcriber_names(recorder->transcriber);
    untraced_add_stretch(recorder->untraced, names_function_or_gap(names, (uint32_t)pid, address),
                         reason, cpu_ns);
}

static void on_released(void *context, pid_t pid, const char *reason)
{
    untraced_add_process(((struct exact_recorder *)context)->untraced, pid, reason);
}

struct error *exact_recorder_start(const struct host *host, const struct recorder_options *options,
                                   struct target *target, int *status, struct exact_recorder **out)
{
    AUTO(exact_recorder) recorder = g_new0(struct exact_recorder, 1);
    recorder->host = host;
    recorder->options = options;
    recorder->target = target;
    recorder->observer = (struct exact_observer){recorder,   on_born,    on_mapped,  on_ended,
                                                 on_sampled, on_counted, on_strayed, on_released};
    recorder->censuses = g_hash_table_new_full(NULL, NULL, NULL, census_destroy);
    recorder->untraced = untraced_create(host);
    TRY(exact_create(host, &recorder->observer, options->frequency ?: DEFAULT_FREQUENCY,
                     &recorder->exact));
    recorder->start_time = clock_now();
    TRY(exact_start(recorder->exact, target->launch, status));
    *out = g_steal_pointer(&recorder);
    return NULL;
}

static void emit_run(const struct exact_recorder *recorder, const struct event_sink *sink)
{
    g_autofree char *command = target_command(recorder->target);
    struct utsname system = {0};
    uname(&system);
    struct event_run run = {.command = command,
                            .architecture = system.machine,
                            .sample_event = "ptrace",
                            .time = recorder->start_time,
                            .frequency = recorder->options->frequency ?: DEFAULT_FREQUENCY,
                            .kernel_sampled = true,
                            .exact = true};
    event_emit(sink, &(struct event){EVENT_RUN, .run = run});
    origin_emit(recorder->host, sink);
}

static void follow(struct exact_recorder *recorder, struct writer *writer)
{
    struct event_sink sink = writer_sink(writer);
    for (uint64_t flush_time = 0;
         !target_is_over(recorder->target) && !shield_has_fallen(recorder->options->shield);) {
        if (clock_now() >= flush_time) {
            exact_sums_flush(recorder->sums, &sink);
            writer_flush(writer);
            flush_time = clock_now() + FLUSH_INTERVAL_NS;
        }
        exact_run(recorder->exact, clock_now() + CHECK_INTERVAL_NS);
        untraced_watch(recorder->untraced);
        if (exact_is_stopped(recorder->exact))
            shield_suspend(recorder->options->shield);
    }
}

struct error *exact_recorder_run(struct exact_recorder *recorder, struct writer *writer)
{
    struct event_sink sink = writer_sink(writer);
    pid_t shield = recorder->options->shield;
    emit_run(recorder, &sink);
    recorder->transcriber = transcriber_create(recorder->host, NULL, STACK_SIZE, &sink);
    recorder->sums = exact_sums_create(transcriber_names(recorder->transcriber));
    shield_raise(shield);
    follow(recorder, writer);
    uint64_t end_time = clock_now();
    exact_finish(recorder->exact);
    untraced_watch(recorder->untraced);
    exact_sums_flush(recorder->sums, &sink);
    untraced_emit(recorder->untraced, &sink);
    transcriber_finish(recorder->transcriber);
    writer_flush(writer);
    shield_lower(shield);
    struct launch_outcome outcome = target_finish(recorder->target);
    event_emit(&sink, &(struct event){EVENT_END, .end = {.time = end_time,
                                                         .user_ns = outcome.user_ns,
                                                         .system_ns = outcome.system_ns,
                                                         .status = (uint32_t)outcome.status}});
    return writer_finish(writer);
}

void exact_recorder_destroy(struct exact_recorder *recorder)
{
    g_clear_pointer(&recorder->exact, exact_destroy);
    g_clear_pointer(&recorder->sums, exact_sums_destroy);
    g_clear_pointer(&recorder->transcriber, transcriber_destroy);
    untraced_destroy(recorder->untraced);
    g_hash_table_unref(recorder->censuses);
    g_free(recorder);
}
