#include "trace/tracer.h"

#include "base/clock.h"
#include "host/elbow_room.h"
#include "host/priority.h"
#include "process/catch.h"
#include "trace/eligible.h"
#include "trace/x86/reducer.h"
#include "trace/x86/withdraw.h"

#include <errno.h>
#include <sys/prctl.h>

enum {
    MAX_PROCESSES = 64,
    MAX_HALVINGS = 10,
    APPROACH_NS = 8000000,
    WARY_NS = 1000000000,
    USER_CODE_SEGMENT = 0x33,
    TRAP_FLAG = 1 << 8,
    ALIGNMENT_CHECK_FLAG = 1 << 18,
};

/* A note begins with a capital, which a program's name must not be given. */
static const char ALL_OF_IT[] = "The program ";
static const char NO_CALLS[] = "it diverts system calls, or would not map the tracer's memory";

_Static_assert((int)AIM_MAX_MARKS <= MAX_BREAKPOINTS, "each mark gets a breakpoint");

struct process {
    struct memory memory;
    struct image image;
    struct cache cache;
    struct pacing pacing;
    struct table wary_until; /* by tid: what kept a thread from being held is likely to recur */
    const char *refusal;     /* why it is never traced again */
};

struct tracer {
    const struct host *host;
    struct reducer reducer;
    struct thread_status own;
    struct elbow_room room;
    GHashTable *processes; /* by pid */
    GHashTable *refusals;  /* those given already */
    unsigned halvings;
    /* Of the burst in hand: */
    struct burst *burst;
    bool spare_cpu;
    struct process *process;
    struct tracee tracee;
    struct phases phases;
    int signal;
};

static void process_destroy(void *pointer)
{
    struct process *process = pointer;
    table_deinit(&process->wary_until);
    pacing_deinit(&process->pacing);
    cache_deinit(&process->cache);
    image_deinit(&process->image);
    memory_deinit(&process->memory);
    g_free(process);
}

struct error *tracer_create(const struct host *host, struct tracer **out)
{
    struct reducer reducer;
    TRY(reducer_init(&reducer, host));
    struct tracer *tracer = g_new0(struct tracer, 1);
    tracer->host = host;
    tracer->reducer = reducer;
    tracer->processes = g_hash_table_new_full(NULL, NULL, NULL, process_destroy);
    tracer->refusals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *halvings = g_getenv("STALLMAP_BURST_HALVINGS");
    tracer->halvings = halvings ? MIN(g_ascii_strtoull(halvings, NULL, 10), MAX_HALVINGS) : 0;
    status_read(host, getpid(), &tracer->own);
    elbow_room_init(&tracer->room);
    *out = tracer;
    return NULL;
}

void tracer_calibrate(struct tracer *tracer)
{
    reducer_calibrate(&tracer->reducer);
}

void tracer_destroy(struct tracer *tracer)
{
    phases_deinit(&tracer->phases);
    g_hash_table_unref(tracer->processes);
    g_hash_table_unref(tracer->refusals);
    reducer_deinit(&tracer->reducer);
    g_free(tracer);
}

struct event_machine tracer_machine(const struct tracer *tracer)
{
    return reducer_machine(&tracer->reducer);
}

static void refuse(struct tracer *tracer, const char *what, const char *reason)
{
    g_autofree char *name = host_read(tracer->host, "/proc/%u/comm", tracer->burst->pid);
    if (!name || tracer->burst->refusal)
        return;
    char *text = g_strdup_printf("%s%s was sampled but not traced, so it has no causes: %s.", what,
                                 g_strchomp(name), reason);
    if (g_hash_table_add(tracer->refusals, text))
        tracer->burst->refusal = g_strdup(text);
}

static void refuse_for_good(struct tracer *tracer, const char *reason)
{
    refuse(tracer, ALL_OF_IT, reason);
    tracer->process->refusal = reason;
}

static void refuse_on_error(struct tracer *tracer, struct error *error)
{
    if (error->code == EPERM || error->code == EACCES)
        error_advise(error, "ptrace must be allowed, and the process must not be set-uid");
    if (error->code != ESRCH && error->code != ENOENT)
        refuse(tracer, ALL_OF_IT, error->message);
    error_destroy(error);
}

static gboolean has_ended(G_GNUC_UNUSED void *pid, void *process, G_GNUC_UNUSED void *unused)
{
    return !memory_is_current(&((struct process *)process)->memory);
}

static struct process *find_process(struct tracer *tracer, uint32_t pid, uint32_t tid)
{
    g_hash_table_foreach_remove(tracer->processes, has_ended, NULL);
    struct process *process = g_hash_table_lookup(tracer->processes, GUINT_TO_POINTER(pid));
    if (process)
        return process;
    if (g_hash_table_size(tracer->processes) == MAX_PROCESSES) {
        refuse(tracer, "Some of ", "at most 64 processes are traced at a time");
        return NULL;
    }
    struct memory memory;
    struct error *error = memory_init(&memory, (pid_t)tid);
    if (error) {
        refuse_on_error(tracer, error);
        return NULL;
    }
    process = g_new0(struct process, 1);
    process->memory = memory;
    image_init(&process->image, &process->memory);
    cache_init(&process->cache, &process->image, tracer->reducer.core,
               (struct injector){.tracee = &tracer->tracee, .memory = &process->memory});
    if (!regions_init(&process->image.regions, tracer->host, (pid_t)tid)) {
        process_destroy(process);
        return NULL;
    }
    process->refusal = eligible_program(tracer->host, (pid_t)tid, &process->image.regions);
    g_hash_table_insert(tracer->processes, GUINT_TO_POINTER(pid), process);
    return process;
}

/** Looks again at all that could have changed while the thread ran. False: leave it alone. */
static bool check_stopped(struct tracer *tracer)
{
    struct process *process = tracer->process;
    const struct user_regs_struct *regs = &tracer->tracee.regs;
    pid_t tid = tracer->tracee.tid;
    struct thread_status status;
    struct regions regions;
    if (regs->cs != USER_CODE_SEGMENT)
        refuse_for_good(tracer, "it runs 32-bit code");
    else if (regs->gs_base || regs->gs)
        refuse_for_good(tracer, "it uses the gs register");
    else if (tracee_diverts_calls(&tracer->tracee))
        refuse_for_good(tracer, NO_CALLS);
    if (process->refusal || (regs->eflags & (TRAP_FLAG | ALIGNMENT_CHECK_FLAG)) ||
        !memory_is_current(&process->memory) || !status_read(tracer->host, tid, &status) ||
        status.pid != (pid_t)tracer->burst->pid ||
        eligible_to_hold(tracer->host, tid, &status, &tracer->own))
        return false;
    if (tracee_is_in_sequence(&tracer->tracee, &process->memory)) {
        refuse(tracer, "Some code of ", "it has restartable sequences");
        return false;
    }
    bool mapped = regions_init(&regions, tracer->host, tid);
    if (mapped && !arenas_intact(&process->cache.arenas, &regions))
        refuse_for_good(tracer, "it mapped over the tracer's memory");
    else if (mapped && !injector_aim(&process->cache.arenas.injector, &regions))
        refuse_for_good(tracer, "its vDSO has no room to spare");
    if (!mapped || process->refusal) {
        regions_deinit(&regions);
        return false;
    }
    if (!image_refresh(&process->image, &regions, status.threads > 1,
                       tracee_rseq_signature(&tracer->tracee)) ||
        process->cache.broken || cache_is_crowded(&process->cache))
        cache_flush(&process->cache);
    return true;
}

static void explain_giving_up(struct tracer *tracer)
{
    const struct phases *phases = &tracer->phases;
    if (!phases->gave_up_at || phases->counted || phases->logged ||
        (!tracee_is_held(&tracer->tracee) && tracer->tracee.stop != STOP_FAULT))
        return;
    const char *reason = image_objection(&tracer->process->image, phases->gave_up_at);
    if (reason)
        refuse(tracer, "Some code of ", reason);
    else if (!tracer->process->cache.arenas.control)
        refuse(tracer, ALL_OF_IT, NO_CALLS);
    if (!reason && !tracer->process->cache.arenas.control && tracer->tracee.stop == STOP_FAULT)
        tracer->process->refusal = NO_CALLS;
}

static const struct mark *mark_around(const struct aim *aim, uint64_t pc)
{
    for (unsigned i = 0; i < aim->count; i++)
        if (pc - aim->marks[i].function < aim->marks[i].size)
            return &aim->marks[i];
    return NULL;
}

/** Lets the caught thread run on to a mark. NULL if it comes to none, and must be released. */
static const struct mark *approach(struct tracer *tracer)
{
    const struct aim *aim = &tracer->burst->aim;
    struct tracee *tracee = &tracer->tracee;
    const struct mark *mark = mark_around(aim, tracee->regs.rip);
    if (mark || tracee->regs.cs != USER_CODE_SEGMENT)
        return mark;
    struct breakpoints breakpoints = {.count = aim->count};
    for (unsigned i = 0; i < aim->count; i++)
        breakpoints.addresses[i] = aim->marks[i].address;
    if (!catch_again(tracee, tracer->host, tracer->signal, APPROACH_NS, &breakpoints))
        return NULL;
    mark = mark_around(aim, tracee->regs.rip);
    if (!mark || !mark->dwell_ns)
        return mark;
    bool caught =
        catch_again(tracee, tracer->host, tracer->signal, mark->dwell_ns, &(struct breakpoints){0});
    return caught && mark_around(aim, tracee->regs.rip) == mark ? mark : NULL;
}

/** `mark` may be NULL. */
static void run_burst(struct tracer *tracer, const struct mark *mark)
{
    struct process *process = tracer->process;
    struct burst *burst = tracer->burst;
    __atomic_store_n(&burst->start, clock_now(), __ATOMIC_RELAXED);
    burst->aimed_at = mark ? mark->address : 0;
    uint64_t cpu_before = clock_thread_cpu() + tracee_cpu_time(&tracer->tracee);
    if (check_stopped(tracer)) {
        bool may_probe = !eligible_maps_device(&process->image.regions);
        tracer->phases = (struct phases){
            .tracee = &tracer->tracee,
            .cache = &process->cache,
            .pacing = &process->pacing,
            .aimed_at = mark ? (struct range){mark->function, mark->function + mark->size}
                             : (struct range){0},
            .brief = mark && may_probe && (burst->aim.brief || process->cache.focused),
            .spare_cpu = tracer->spare_cpu,
            .halvings = tracer->halvings,
            .may_probe = may_probe};
        phases_run(&tracer->phases);
        explain_giving_up(tracer);
    }
    uint64_t cpu_after = clock_thread_cpu() + tracee_cpu_time(&tracer->tracee);
    burst->cpu_ns = cpu_after - MIN(cpu_before, cpu_after);
    burst->end = clock_now();
}

/** An attach is also refused by a thread that an exit or an exec has just ended. */
static bool is_unchanged(const struct tracer *tracer, pid_t tid)
{
    struct thread_status status;
    return status_read(tracer->host, tid, &status) && status.code_kb &&
           memory_is_current(&tracer->process->memory);
}

static void supervise(void *pointer)
{
    struct tracer *tracer = pointer;
    pid_t tid = (pid_t)tracer->burst->tid;
    prctl(PR_SET_TIMERSLACK, 1);
    priority_raise(0); // the program waits for this thread
    // Translating on the thread's own CPU would empty the caches that the burst is to observe.
    elbow_room_step_aside(&tracer->room, status_cpu(tracer->host, tid));
    struct error *error = catch_running(&tracer->tracee, tracer->host, tid, tracer->signal);
    if (error && is_unchanged(tracer, tid))
        refuse_on_error(tracer, error);
    else
        error_destroy(error);
    bool caught = tracer->tracee.stop == STOP_ASKED, aimed = tracer->burst->aim.count;
    const struct mark *mark = caught && aimed ? approach(tracer) : NULL;
    if (aimed ? mark != NULL : caught)
        run_burst(tracer, mark);
    tracee_release(&tracer->tracee);
}

/** Why a thread may not be held just now, or NULL. The reason is likely to recur. */
static const char *check_holding(struct tracer *tracer, const struct thread_status *status)
{
    uint32_t tid = tracer->burst->tid;
    const char *reason = eligible_to_hold(tracer->host, (pid_t)tid, status, &tracer->own);
    if (!reason && tracer->burst->forks)
        reason = eligible_between_children(tracer->host, status);
    if (reason) {
        *table_at(&tracer->process->wary_until, tid) = clock_now() + WARY_NS;
        refuse(tracer, "Some of ", reason);
    }
    return reason;
}

/* Aiming ends at system calls, which a child's end could then break. And a process's first burst
 * only maps memory. */
static bool may_aim(const struct tracer *tracer, const struct thread_status *status)
{
    const struct burst *burst = tracer->burst;
    return tracer->process->cache.lookups && !signals_have(status->caught, tracer->signal) &&
           !(burst->forks && status_drops_child_signal(status)) &&
           !status_expects_idle_signal(tracer->host, (pid_t)burst->tid, status);
}

/** Looks at all that can change while a thread runs. False: leave it alone. */
static bool check_running(struct tracer *tracer, const struct thread_status *status)
{
    struct process *process = tracer->process;
    pid_t tid = (pid_t)tracer->burst->tid;
    const char *reason = eligible_for_memory(tracer->host, tid, status);
    if (reason)
        withdraw_through(&process->cache, tracer->host, tid, &tracer->own);
    else if (status_has_other_tracer(status))
        reason = "a debugger or tracer is attached to it";
    if (reason)
        refuse(tracer, ALL_OF_IT, reason);
    if (reason || status->tracer)
        return false;
    tracer->signal = eligible_signal(status, &process->image.regions);
    if (check_holding(tracer, status))
        return false;
    if (!tracer->signal) {
        refuse(tracer, "Some of ", "a thread blocks every signal that could stop it safely");
        return false;
    }
    if (tracer->burst->aim.count && !may_aim(tracer, status))
        return false;
    return clock_now() > table_get(&process->wary_until, (uint64_t)tid);
}

void tracer_take(struct tracer *tracer, struct burst *burst, bool spare_cpu)
{
    uint32_t pid = burst->pid, tid = burst->tid;
    tracer->spare_cpu = spare_cpu;
    phases_deinit(&tracer->phases);
    tracer->phases = (struct phases){0};
    tracer->burst = burst;
    struct process *process = tracer->process = find_process(tracer, pid, tid);
    struct thread_status status;
    if (!process || !status_read(tracer->host, (pid_t)tid, &status) || !status.running)
        return;
    burst->threaded = status.threads > 1;
    if (process->refusal)
        refuse(tracer, ALL_OF_IT, process->refusal);
    if (process->refusal || !check_running(tracer, &status))
        return;
    tracee_supervise(supervise, tracer);
    if (!tracer->phases.tracee && status_read(tracer->host, (pid_t)tid, &status))
        check_holding(tracer, &status);
}

void tracer_withdraw(struct tracer *tracer)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, tracer->processes);
    for (void *pid, *process; g_hash_table_iter_next(&all, &pid, &process);)
        withdraw(&((struct process *)process)->cache, tracer->host, GPOINTER_TO_INT(pid),
                 &tracer->own);
}

void tracer_reduce(struct tracer *tracer, struct burst *burst)
{
    burst->regions = regions_copy(&tracer->process->image.regions);
    burst->stack_pointer = tracer->tracee.regs.rsp;
    burst->thread_base = tracer->tracee.regs.fs_base;
    reducer_reduce(&tracer->reducer, &tracer->phases, burst);
}

void tracer_prepare(struct tracer *tracer)
{
    struct process *process = tracer->process;
    struct regions regions;
    if (!tracer->phases.unlogged || !regions_init(&regions, tracer->host, tracer->tracee.tid))
        return;
    tracer->tracee.stop = STOP_NONE;
    if (arenas_intact(&process->cache.arenas, &regions))
        phases_prepare_next(&tracer->phases);
    regions_deinit(&regions);
}
