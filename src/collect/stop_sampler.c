#include "collect/stop_sampler.h"

#include "base/clock.h"
#include "binary/elf_file.h"
#include "process/stops.h"

#include <errno.h>

enum {
    // A new process may be about to ask its parent to trace it.
    YOUNG_PROCESS_NS = 2000000,
    // On a busy machine, or with a call to mend, a stop is long. They then come less often.
    FREE_TO_HELD = 12,
    CENSUS_COST_FACTOR = 100,
    MAX_OBJECTIONS = 16,
    LASTING_REFUSALS = 4,
};

struct stop_sampler {
    const struct host *host;
    uint64_t period_ns;
    struct bursts *bursts;
    struct stops *stops;
    GPtrArray *records;
    GHashTable *asked;      /* struct watched, by tid */
    GHashTable *objections; /* the notices given */
    unsigned own_seccomp;
    struct stop_totals totals;
};

struct stop_sampler *stop_sampler_create(const struct host *host, pid_t child, uint64_t period_ns,
                                         struct bursts *bursts, GPtrArray *records)
{
    struct thread_status own = {0};
    status_read(host, getpid(), &own);
    struct stop_sampler *sampler = g_new(struct stop_sampler, 1);
    *sampler = (struct stop_sampler){
        .host = host,
        .period_ns = period_ns,
        .bursts = bursts,
        .stops = stops_create(host, child),
        .records = records,
        .asked = g_hash_table_new(NULL, NULL),
        .objections = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .own_seccomp = own.seccomp};
    return sampler;
}

static void object(struct stop_sampler *sampler, const struct watched *thread, const char *reason)
{
    if (g_hash_table_size(sampler->objections) == MAX_OBJECTIONS)
        return;
    char *text = g_strdup_printf("some or all of %s was not sampled, as that takes stopping it: %s",
                                 thread->name, reason);
    struct perf_record fields = {.type = RECORD_NOTICE, .time = clock_now(), .notice = text};
    if (g_hash_table_add(sampler->objections, text))
        g_ptr_array_add(sampler->records, perf_record_copy(&fields));
}

static bool calls_ptrace(const struct host *host, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("%s/proc/%d/exe", host->root, pid);
    return pid != getpid() && elf_file_links_name(path, "ptrace");
}

static void take_census(struct stop_sampler *sampler, struct watched *thread, uint64_t time)
{
    struct watched_process *process = thread->process;
    const struct thread_status *status = &thread->glance.status;
    uint64_t start = clock_now();
    bool exec = census_take(&process->census, sampler->host, thread->id, status->name, time,
                            sampler->records);
    process->census_due = start + MIN((clock_now() - start) * CENSUS_COST_FACTOR, 1000000000);
    process->code_kb = status->code_kb;
    if (exec)
        process->objection = calls_ptrace(sampler->host, status->parent)
                                 ? "its parent uses ptrace, and could not attach meanwhile"
                                 : NULL;
    if (regions_show_sanitizer(&process->census.regions))
        process->objection = "it runs under a sanitizer, which needs ptrace for itself";
}

static void record_changes(struct stop_sampler *sampler, struct watched *thread, uint64_t time)
{
    const struct thread_status *status = &thread->glance.status;
    bool renamed = !g_str_equal(thread->name, status->name);
    bool is_main = thread->id.tid == thread->id.pid;
    if ((renamed && is_main) || status->code_kb != thread->process->code_kb)
        take_census(sampler, thread, time);
    if (renamed) {
        g_strlcpy(thread->name, status->name, sizeof thread->name);
        g_ptr_array_add(sampler->records, census_name(thread->id, thread->name, time));
    }
}

static const char *objection_to(const struct stop_sampler *sampler, struct watched *thread,
                                uint64_t time)
{
    // Restarting a call is itself a call, which a filter may punish.
    if (thread->glance.status.seccomp > sampler->own_seccomp)
        return "it has a seccomp filter of its own";
    if (bystanders_at_risk(&thread->bystanders, sampler->host, thread->id, &thread->glance.status,
                           time))
        return BYSTANDERS_REASON;
    return thread->process->objection;
}

static bool claim(struct stop_sampler *sampler, struct watched *thread)
{
    return !sampler->bursts ||
           bursts_claim(sampler->bursts, (uint32_t)thread->id.tid, &thread->was_traced);
}

static void unclaim(struct stop_sampler *sampler, const struct watched *thread)
{
    if (sampler->bursts)
        bursts_unclaim(sampler->bursts, (uint32_t)thread->id.tid);
}

/** A thread also refuses, for a moment, at an exit or an exec and after a burst. */
static void note_refusal(struct stop_sampler *sampler, struct watched *thread)
{
    struct thread_status status;
    if (!status_read(sampler->host, thread->id.tid, &status) || !status.code_kb)
        return;
    if (status_has_other_tracer(&status))
        object(sampler, thread, "a debugger or tracer is attached to it");
    else if (!status.tracer && ++thread->refusals >= LASTING_REFUSALS)
        object(sampler, thread, "it is set-uid, or otherwise closed to ptrace");
}

void stop_sampler_look(struct stop_sampler *sampler, struct watched *thread,
                       const struct glance *before, uint64_t time)
{
    record_changes(sampler, thread, time);
    bool young =
        thread->id.tid == thread->id.pid && thread->glance.activity.run_ns < YOUNG_PROCESS_NS;
    if (young || thread->asked || time < thread->rest_until ||
        !glance_is_working(before, &thread->glance))
        return;
    const char *objection = objection_to(sampler, thread, time);
    if (objection) {
        object(sampler, thread, objection);
        // No later sample is to stand for this time.
        thread->sampled_ns = thread->glance.activity.run_ns;
        return;
    }
    if (!claim(sampler, thread))
        return;
    thread->asked = stops_ask(sampler->stops, thread->id.tid);
    if (thread->asked) {
        thread->refusals = 0;
        g_hash_table_insert(sampler->asked, GINT_TO_POINTER(thread->id.tid), thread);
        return;
    }
    if (errno == EPERM && !thread->was_traced)
        note_refusal(sampler, thread);
    unclaim(sampler, thread);
}

static uint64_t weigh(struct stop_sampler *sampler, struct watched *thread)
{
    struct activity activity;
    if (!activity_read(thread->activity_fd, &activity))
        return 0;
    uint64_t used = activity.run_ns - MIN(thread->sampled_ns, activity.run_ns);
    uint64_t native = thread->was_traced ? MIN(used, sampler->period_ns) : used;
    sampler->totals.traced_ns += used - native;
    thread->sampled_ns = activity.run_ns;
    thread->was_traced = false;
    // The stop is no sleep of its own.
    thread->glance.activity = activity;
    thread->glance.status.sleeps++;
    return native;
}

static void add_sample(struct stop_sampler *sampler, struct watched *thread,
                       const struct stopped *stopped)
{
    struct perf_record fields = {.type = PERF_RECORD_SAMPLE,
                                 .pid = (uint32_t)thread->id.pid,
                                 .tid = (uint32_t)thread->id.tid,
                                 .time = stopped->time};
    struct perf_sample *sample = &fields.sample;
    sample->weight = weigh(sampler, thread);
    sample->abi = stopped->wide ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32;
    sample->in_kernel =
        fault_mark_holds(stopped->fault, sampler->host, thread->id, &thread->faults) ||
        stopped->in_syscall;
    struct reader registers = reader_over(stopped->registers, sizeof stopped->registers);
    arch_read_registers(&registers, &sample->registers);
    sample->stack =
        (struct stack_copy){sample->registers.value[ARCH_SP], stopped->stack, stopped->stack_size};

    struct watched_process *process = thread->process;
    const struct region *code =
        regions_find(&process->census.regions, sample->registers.value[ARCH_PC]);
    if (!code || !code->executable || fields.time > process->census_due)
        take_census(sampler, thread, fields.time);
    if (!stopped->wide)
        process->objection = "it runs 32-bit code, whose system calls a stop could break";
    thread->rest_until = fields.time + FREE_TO_HELD * stopped->held_ns;
    if (sample->weight)
        g_ptr_array_add(sampler->records, perf_record_copy(&fields));
    sampler->totals.stops++;
    sampler->totals.held_ns += stopped->held_ns;
}

void stop_sampler_collect(struct stop_sampler *sampler, uint64_t deadline)
{
    for (const struct stopped *stopped; (stopped = stops_next(sampler->stops, deadline));) {
        struct watched *thread = g_hash_table_lookup(sampler->asked, GINT_TO_POINTER(stopped->tid));
        if (!thread)
            continue;
        g_hash_table_remove(sampler->asked, GINT_TO_POINTER(stopped->tid));
        if (stopped->seen)
            add_sample(sampler, thread, stopped);
        thread->asked = false;
        unclaim(sampler, thread);
    }
}

struct stop_totals stop_sampler_totals(const struct stop_sampler *sampler)
{
    return sampler->totals;
}

void stop_sampler_destroy(struct stop_sampler *sampler)
{
    stops_destroy(sampler->stops);
    g_hash_table_unref(sampler->asked);
    g_hash_table_unref(sampler->objections);
    g_free(sampler);
}
