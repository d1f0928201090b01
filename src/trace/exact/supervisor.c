/* Answers each stop of each thread. */
#include "trace/exact.h"

#include "base/clock.h"
#include "cpu/core.h"
#include "host/perf_access.h"
#include "process/abi.h"
#include "process/mend.h"
#include "process/status.h"
#include "trace/exact/calls.h"
#include "trace/exact/objection.h"

#include <linux/sched.h>
#include <sys/syscall.h>

enum {
    PATIENCE_NS = 1000000000, /* with a thread that does not stop to be let go */
    TICK_NS = 1000000,        /* the longest that a thread strays before it is called back */
    SPIN_NS = 100000,         /* a thread that has just stopped is likely to stop again soon */
};

struct exact {
    struct setting setting;
    GHashTable *threads; /* struct thread, by tid */
    pid_t child;
    bool child_ended;
    uint64_t period_ns, next_sample, next_tick, spin_ns;
    bool has_idled; /* since the last tick */
};

static void thread_destroy(void *pointer)
{
    struct thread *thread = pointer;
    if (thread->space)
        thread_part(thread);
    fd_release(&thread->tracee.timer);
    g_free(thread);
}

struct error *exact_create(const struct host *host, const struct exact_observer *observer,
                           uint32_t frequency, struct exact **out)
{
    struct core *core;
    g_autofree char *cpu_name = NULL;
    TRY(core_create_for_host(host, &core, &cpu_name));
    *out = g_new(struct exact, 1);
    **out = (struct exact){.setting = {host, observer, core},
                           .threads = g_hash_table_new_full(NULL, NULL, NULL, thread_destroy),
                           .period_ns = 1000000000 / frequency,
                           .spin_ns = g_get_num_processors() > 1 ? SPIN_NS : 0};
    return NULL;
}

void exact_destroy(struct exact *exact)
{
    g_hash_table_unref(exact->threads);
    core_destroy(exact->setting.core);
    g_free(exact);
}

static struct thread *find(const struct exact *exact, pid_t tid)
{
    return g_hash_table_lookup(exact->threads, GINT_TO_POINTER(tid));
}

static struct thread *add(struct exact *exact, pid_t tid)
{
    struct thread *thread = g_new0(struct thread, 1);
    follow_init(&thread->tracee, exact->setting.host, tid);
    thread->pid = tid;
    g_hash_table_insert(exact->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static void forget(struct exact *exact, struct thread *thread)
{
    const struct exact_observer *observer = exact->setting.observer;
    bool known = thread->space;
    if (known)
        thread_part(thread);
    if (known)
        observer->ended(observer->context, thread_id_of(thread));
    g_hash_table_remove(exact->threads, GINT_TO_POINTER(thread->tracee.tid));
}

struct error *exact_start(struct exact *exact, struct launch *launch, int *status)
{
    exact->child = launch_pid(launch);
    int own_status = *status;
    struct error *error = follow_launch(launch, status);
    if (!error || *status != own_status)
        return error;
    g_autofree char *remedy = perf_access_ptrace_remedy(exact->setting.host);
    return error_advise(error, "--exact needs it: %s", remedy);
}

static void start_space(struct exact *exact, struct thread *thread, bool refused)
{
    const char *objection;
    thread_join(thread, space_create(&exact->setting, thread->pid, &objection));
    if (refused || objection)
        thread_release_all(thread->space, refused ? "" : objection);
}

static void sample(struct exact *exact, struct thread *thread, bool in_syscall)
{
    uint64_t cpu_ns = tracee_cpu_time(&thread->tracee);
    struct user_regs_struct r = thread->tracee.regs;
    thread->sample_due = false;
    if (cpu_ns < thread->sampled_ns + exact->period_ns / 2 ||
        (thread->in_cache && !weave_peek(&thread->space->weave, thread->tally, &r)))
        return;
    bool in_fault = fault_mark_holds(abi_fault_mark(thread->tracee.tid, &thread->tracee.regs),
                                     exact->setting.host, thread_id_of(thread), &thread->faults);
    struct exact_sample sample = {cpu_ns - thread->sampled_ns,
                                  in_syscall || in_fault,
                                  {{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                                    r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
                                   r.eflags,
                                   ARCH_X86_64}};
    thread->sampled_ns = cpu_ns;
    exact->setting.observer->sampled(exact->setting.observer->context, thread_id_of(thread),
                                     &sample);
}

static gboolean is_departing(G_GNUC_UNUSED void *tid, void *pointer, G_GNUC_UNUSED void *unused)
{
    const struct thread *thread = pointer;
    return thread->space && thread->space->refusal && !thread->lingers_until;
}

/** Lets go of a paused or returning thread. One that is about to use ptrace makes its call again
 * and again, to no effect, until the threads that it may want are free. */
static void depart(struct exact *exact, struct thread *thread)
{
    struct tracee *tracee = &thread->tracee;
    tracee->stop = STOP_ASKED;
    if (clock_now() < thread->lingers_until &&
        g_hash_table_find(exact->threads, is_departing, NULL)) {
        tracee_store(tracee);
        follow_resume(tracee);
        return;
    }
    if (!calls_is_broken(&tracee->regs))
        space_unmap(thread->space, tracee);
    if (!tracee_is_held(tracee) && tracee->stop != STOP_FAULT)
        return;
    tracee_store(tracee);
    follow_detach(tracee);
    forget(exact, thread);
}

/** Sends a paused or returning thread on its way. */
static void carry_on(struct exact *exact, struct thread *thread, bool from_call)
{
    struct space *space = thread->space;
    struct user_regs_struct *regs = &thread->tracee.regs;
    bool was_in_cache = thread->in_cache, broken = !was_in_cache && calls_is_broken(regs);
    if (!was_in_cache && !broken && space_is_stub(space, regs->rip))
        mend_leave_stub(&space->memory, &thread->tracee);
    if (thread->sample_due && !space->refusal)
        sample(exact, thread, from_call);
    if (!was_in_cache && !broken && !space->refusal && !thread_enter(thread))
        return;
    if (space->refusal) {
        depart(exact, thread);
        return;
    }
    if (!was_in_cache && thread->in_cache)
        thread->call.restarting = false;
    if (!was_in_cache)
        tracee_store(&thread->tracee);
    follow_resume(&thread->tracee);
}

static void on_call(struct exact *exact, struct thread *thread)
{
    const char *objection = calls_begin(thread);
    const struct user_regs_struct *regs = &thread->tracee.regs;
    if (objection) {
        struct thread *wanted = regs->rax == SYS_ptrace ? find(exact, (pid_t)regs->rsi) : NULL;
        thread->lingers_until = clock_now() + PATIENCE_NS;
        thread_release_all(thread->space, objection);
        if (wanted && wanted->space)
            thread_release_all(wanted->space, "a debugger or tracer is attached to it");
    }
    thread->interrupted = false;
    tracee_store(&thread->tracee);
    follow_resume(&thread->tracee);
    // A thread that this killed while it was being served would be resumed past its last stop.
    if (regs->orig_rax == SYS_exit_group)
        follow_await(&thread->tracee, exact->setting.host);
}

/** The handler, if there is one, is entered at the pause that follows. */
static void on_signal(struct exact *exact, struct thread *thread)
{
    thread_leave(thread);
    tracee_store(&thread->tracee);
    if (thread->space->refusal) {
        follow_detach(&thread->tracee);
        forget(exact, thread);
    } else if (thread->halt == HALT_JOB) {
        thread->listening = true;
        follow_listen(&thread->tracee);
    } else {
        follow_interrupt(&thread->tracee);
        follow_resume(&thread->tracee);
    }
}

static void answer(struct exact *exact, struct thread *thread);

static void on_birth(struct exact *exact, struct thread *parent)
{
    const struct exact_observer *observer = exact->setting.observer;
    pid_t tid = follow_message(&parent->tracee);
    g_assert(parent->space);
    uint64_t flags = objection_clone_flags(&parent->tracee.regs, &parent->space->memory);
    struct thread *early = find(exact, tid), *child = early || !tid ? early : add(exact, tid);
    if (child) {
        child->pid = flags & CLONE_THREAD ? parent->pid : tid;
        observer->born(observer->context, thread_id_of(child), thread_id_of(parent));
        if (flags & CLONE_VM)
            thread_join(child, parent->space);
        else
            start_space(exact, child, parent->space->refusal);
    }
    follow_resume(&parent->tracee);
    if (early) {
        early->lingers_until = 0;
        answer(exact, early);
    }
}

static void on_exec(struct exact *exact, struct thread *leader)
{
    const struct exact_observer *observer = exact->setting.observer;
    struct thread *former = find(exact, follow_message(&leader->tracee));
    bool refused = former && former->space && former->space->refusal;
    if (former && former != leader) {
        leader->sampled_ns = former->sampled_ns;
        forget(exact, former);
        fd_release(&leader->tracee.timer);
        struct user_regs_struct regs = leader->tracee.regs;
        follow_init(&leader->tracee, exact->setting.host, leader->tracee.tid);
        leader->tracee.regs = regs;
    }
    leader->in_cache = false;
    if (leader->space)
        thread_part(leader);
    leader->call = (struct call){.asked = leader->tracee.regs, .active = true};
    observer->mapped(observer->context, thread_id_of(leader), true);
    start_space(exact, leader, refused);
    follow_resume(&leader->tracee);
}

static void answer(struct exact *exact, struct thread *thread)
{
    enum halt halt = thread->halt;
    thread->listening = false;
    if (halt == HALT_CALL && !thread->call.active) {
        on_call(exact, thread);
        return;
    }
    thread->interrupted = false;
    if (halt == HALT_CALL || halt == HALT_PAUSE) {
        carry_on(exact, thread, halt == HALT_CALL && calls_end(thread));
    } else if (halt == HALT_SIGNAL || halt == HALT_JOB) {
        on_signal(exact, thread);
    } else if (halt == HALT_BIRTH) {
        on_birth(exact, thread);
    } else if (halt == HALT_EXEC) {
        on_exec(exact, thread);
    } else {
        struct tracee ending = thread->tracee;
        forget(exact, thread);
        if (halt == HALT_EXIT)
            follow_detach(&ending);
    }
}

static void serve(struct exact *exact, pid_t tid)
{
    struct thread *thread = find(exact, tid);
    if (!thread)
        thread = add(exact, tid);
    enum halt halt = follow_poll(&thread->tracee, exact->child);
    exact->child_ended |= halt == HALT_GONE && tid == exact->child;
    if (halt == HALT_NONE)
        return;
    thread->halt = halt;
    if (thread->space || (halt != HALT_PAUSE && halt != HALT_JOB)) {
        answer(exact, thread);
        return;
    }
    // It has stopped before its parent, which will say whose memory it has.
    thread->lingers_until = clock_now() + PATIENCE_NS;
    follow_set_aside(&thread->tracee);
}

/** The kernel offers stops in a fixed order, so a busy thread could keep a later one waiting. */
static void serve_all(struct exact *exact)
{
    guint count;
    g_autofree void **tids = g_hash_table_get_keys_as_array(exact->threads, &count);
    for (guint i = 0; i < count; i++)
        if (find(exact, GPOINTER_TO_INT(tids[i])))
            serve(exact, GPOINTER_TO_INT(tids[i]));
}

/** Stops a thread for a sample, or to bring it back if it has strayed. True for a newborn
 * whose parent was killed before it could tell of it. */
static gboolean tick_thread(G_GNUC_UNUSED void *tid, void *pointer, void *samples)
{
    struct thread *thread = pointer;
    if (!thread->space) {
        bool orphan = thread->lingers_until && clock_now() > thread->lingers_until;
        if (orphan)
            follow_detach(&thread->tracee);
        return orphan;
    }
    thread->sample_due |= samples != NULL;
    if (!thread->call.active && !thread->listening && (samples || !thread->in_cache))
        thread_interrupt(thread);
    return false;
}

static void tick(struct exact *exact)
{
    if (!exact->has_idled)
        serve_all(exact);
    uint64_t now = clock_now();
    bool samples = now >= exact->next_sample;
    g_hash_table_foreach_remove(exact->threads, tick_thread, GINT_TO_POINTER(samples));
    if (samples)
        exact->next_sample = now + exact->period_ns;
    exact->has_idled = false;
    exact->next_tick = MIN(clock_now() + TICK_NS, exact->next_sample);
}

void exact_run(struct exact *exact, uint64_t deadline)
{
    for (uint64_t now, spin_until = 0; !exact->child_ended && (now = clock_now()) < deadline;) {
        if (now >= exact->next_tick)
            tick(exact);
        pid_t tid = follow_next();
        struct thread *thread = find(exact, tid);
        bool is_sampled = thread && thread->interrupted;
        if (tid) {
            serve(exact, tid);
            spin_until = is_sampled ? 0 : clock_now() + exact->spin_ns;
            continue;
        }
        exact->has_idled = true;
        if (now >= spin_until)
            follow_wait(MIN(deadline, exact->next_tick) - now);
    }
}

static gboolean is_stopped(G_GNUC_UNUSED void *tid, void *pointer, void *pid)
{
    const struct thread *thread = pointer;
    return thread->listening && thread->pid == GPOINTER_TO_INT(pid);
}

bool exact_is_stopped(const struct exact *exact)
{
    struct thread_status status;
    return g_hash_table_find(exact->threads, is_stopped, GINT_TO_POINTER(exact->child)) ||
           (!find(exact, exact->child) && status_read(exact->setting.host, exact->child, &status) &&
            status.state == 'T');
}

void exact_finish(struct exact *exact)
{
    for (uint64_t deadline = clock_now() + PATIENCE_NS;
         g_hash_table_size(exact->threads) && clock_now() < deadline;) {
        GHashTableIter each;
        g_hash_table_iter_init(&each, exact->threads);
        for (struct thread *thread; g_hash_table_iter_next(&each, NULL, (void **)&thread);)
            if (thread->space)
                thread_release_all(thread->space, "");
        serve_all(exact);
        pid_t tid = follow_next();
        if (tid && !(tid == exact->child && exact->child_ended))
            serve(exact, tid);
        else if (g_hash_table_size(exact->threads))
            follow_wait(TICK_NS);
    }
}
