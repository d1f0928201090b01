#include "process/tracee.h"

#include "base/clock.h"
#include "base/scope.h"
#include "process/abi.h"
#include "process/activity.h"
#include "process/mend.h"
#include "process/ptrace.h"
#include "process/sleeper.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/rseq.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TIMER_PERIOD_NS = 40000,
    CATCH_PATIENCE_NS = 1000000,
    CATCH_EXTENSIONS = 4, /* for a thread that is busy in the kernel, or waits for a CPU */
    HANDLER_PATIENCE_NS = 1000000000,
    OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXIT,
    /* A child born while the thread is attached is held, so that its end raises no signal yet. */
    CATCH_OPTIONS = OPTIONS | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK,
    SYSCALL_TRAP = SIGTRAP | 0x80,
    GET_DISPATCH_CONFIG = 0x4211, /* the kernel's PTRACE_GET_SYSCALL_USER_DISPATCH_CONFIG */
    SECOND_GLANCE_US = 100,
    EXIT_POLL_US = 20,
};

static long request(const struct tracee *tracee, enum __ptrace_request what, uintptr_t address,
                    uintptr_t data)
{
    return ptrace_request(what, tracee->tid, address, data);
}

/** Keeps the signal that stopped the thread from being delivered, even if the tracer dies. */
static void cancel_signal(struct tracee *tracee)
{
    waitid(P_PID, (id_t)tracee->tid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
    tracee->signal = 0;
}

static enum stop classify_signal(struct tracee *tracee, int signal)
{
    siginfo_t info;
    if (request(tracee, PTRACE_GETSIGINFO, 0, (uintptr_t)&info) < 0)
        return STOP_GONE;
    if (signal == fcntl(tracee->timer, F_GETSIG) && info.si_code == POLL_HUP &&
        info.si_fd == tracee->timer) {
        cancel_signal(tracee);
        return STOP_ASKED;
    }
    tracee->signal = signal;
    bool synchronous = signal == SIGSEGV || signal == SIGFPE || signal == SIGILL ||
                       signal == SIGSYS || (signal == SIGBUS && info.si_code != BUS_MCEERR_AO);
    return synchronous && info.si_code > 0 ? STOP_FAULT : STOP_SIGNAL;
}

static enum stop classify(struct tracee *tracee, const siginfo_t *child)
{
    int signal = child->si_status & 0xff, event = child->si_status >> 8;
    if (child->si_code != CLD_TRAPPED || event == PTRACE_EVENT_EXIT ||
        !abi_load(tracee->tid, &tracee->regs))
        return STOP_GONE;
    if (event == PTRACE_EVENT_EXEC)
        return STOP_EXEC;
    if (event)
        return event == PTRACE_EVENT_STOP && signal == SIGTRAP ? STOP_ASKED : STOP_SIGNAL;
    return signal == SYSCALL_TRAP ? STOP_SYSCALL : classify_signal(tracee, signal);
}

static enum stop await(struct tracee *tracee, uint64_t timeout_ns)
{
    sigset_t child_changed;
    sigemptyset(&child_changed);
    sigaddset(&child_changed, SIGCHLD);
    for (uint64_t deadline = clock_now() + timeout_ns;;) {
        // WNOWAIT leaves an exit for the parent, and a signal for the thread should the tracer die.
        siginfo_t child = {0};
        if (waitid(P_PID, (id_t)tracee->tid, &child,
                   WSTOPPED | WEXITED | WNOWAIT | WNOHANG | __WALL) < 0)
            return tracee->stop = STOP_GONE;
        if (child.si_pid)
            return tracee->stop = classify(tracee, &child);
        uint64_t now = clock_now();
        if (now >= deadline)
            return tracee->stop = STOP_NONE;
        struct timespec left = {.tv_nsec = (long)MIN(deadline - now, 10000000)};
        sigtimedwait(&child_changed, NULL, &left);
    }
}

/** NULL, with errno, if it has none or we may not know. The caller frees it. */
static char *executable_of(const struct tracee *tracee)
{
    char link[64], target[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/exe", tracee->tid);
    ssize_t length = readlink(link, target, sizeof target);
    return length < 0 ? NULL : g_strndup(target, (size_t)length);
}

/** Waits for a stop that is sure to come, unless the thread dies. */
static enum stop await_stop(struct tracee *tracee)
{
    while (await(tracee, 50000000) == STOP_NONE) {
        // A dead main thread is not reported while other threads live, but it has no executable.
        g_autofree char *executable = executable_of(tracee);
        if (!executable && errno == ENOENT)
            return tracee->stop = STOP_GONE;
    }
    return tracee->stop;
}

static bool resume(struct tracee *tracee, enum __ptrace_request how)
{
    bool resumed = tracee_store(tracee) && request(tracee, how, 0, (uintptr_t)tracee->signal) == 0;
    tracee->stop = resumed ? STOP_NONE : STOP_GONE;
    tracee->signal = 0;
    return resumed;
}

/** Stops the thread wherever it is; after an exec, at the new program's first instruction. */
static void interrupt(struct tracee *tracee)
{
    do {
        request(tracee, PTRACE_INTERRUPT, 0, 0);
        if (tracee->stop == STOP_EXEC)
            resume(tracee, PTRACE_CONT);
    } while (await_stop(tracee) == STOP_EXEC);
}

/* A traced thread is woken even by a signal that it ignores. A call that this broke began only a
 * moment ago, as the thread was running when it was attached. Such a thread is not held. */
static void settle(struct tracee *tracee, const struct host *host)
{
    if (tracee->stop == STOP_NONE || tracee->stop == STOP_GONE)
        return;
    struct user_regs_struct own;
    mend_call(tracee, host, &own);
    if (tracee->stop == STOP_FAULT || abi_call(tracee->tid, &own).number >= 0)
        tracee->stop = STOP_SIGNAL;
}

/* The caller has looked, but what came since can take long enough for a child to be born. */
static bool endangers_others(const struct tracee *tracee, const struct host *host)
{
    struct thread_status status;
    return status_read(host, tracee->tid, &status) && status.threads > 1 &&
           status_expects_idle_signal(host, tracee->tid, &status);
}

static struct error *open_timer(struct tracee *tracee, const struct host *host, int signal)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = TIMER_PERIOD_NS,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = tracee->tid};
    tracee->timer = host->perf_open(host, &attr, tracee->tid, -1);
    if (tracee->timer < 0 || fcntl(tracee->timer, F_SETOWN_EX, &owner) < 0 ||
        fcntl(tracee->timer, F_SETSIG, signal) < 0 || fcntl(tracee->timer, F_SETFL, O_ASYNC) < 0)
        return error_from_errno("cannot set a timer on its threads");
    return NULL;
}

static bool take_glance(const struct tracee *tracee, const struct host *host, struct glance *glance)
{
    return activity_read(tracee->timer, &glance->activity) &&
           status_read(host, tracee->tid, &glance->status);
}

static bool is_working(const struct tracee *tracee, const struct host *host)
{
    struct glance before, now;
    if (!take_glance(tracee, host, &before))
        return false;
    if (glance_is_on_cpu(&before))
        return true;
    // It may be waiting for this very CPU.
    g_usleep(SECOND_GLANCE_US);
    return take_glance(tracee, host, &now) && glance_is_working(&before, &now);
}

static struct error *catch_by_interrupt(struct tracee *tracee, const struct host *host)
{
    tracee->interrupted = true;
    tracee->timer = activity_open(host, tracee->tid);
    if (tracee->timer < 0)
        return error_from_errno("cannot read the CPU time of its threads");
    if (!is_working(tracee, host) || endangers_others(tracee, host))
        return NULL;
    if (request(tracee, PTRACE_SEIZE, 0, OPTIONS) < 0)
        return error_from_errno("cannot use ptrace on it");
    interrupt(tracee);
    settle(tracee, host);
    return NULL;
}

static void await_timer(struct tracee *tracee, const struct host *host)
{
    struct thread_status status;
    for (int i = 0; await(tracee, CATCH_PATIENCE_NS) == STOP_NONE && i < CATCH_EXTENSIONS; i++)
        if (!status_read(host, tracee->tid, &status) || status.state == 'S')
            return;
}

/* Once the timer's signal is raised, letting the thread go would hand it to the program's handler.
 */
static void await_raised_signal(struct tracee *tracee, const struct host *host, int signal)
{
    struct thread_status status;
    for (uint64_t deadline = clock_now() + HANDLER_PATIENCE_NS;
         (tracee->stop == STOP_NONE || tracee->signal) && clock_now() < deadline &&
         status_read(host, tracee->tid, &status) &&
         signals_have(status.pending & status.caught, signal);) {
        if (tracee->signal) {
            settle(tracee, host);
            resume(tracee, PTRACE_CONT);
        }
        await(tracee, CATCH_PATIENCE_NS);
    }
}

/* A thread that is left to be detached unstopped could yet have a call broken, with nobody to mend
 * it. That is worth a stop only if a signal is due, or to be expected. */
static bool is_signal_likely(const struct tracee *tracee, const struct host *host)
{
    struct thread_status status;
    return status_read(host, tracee->tid, &status) &&
           (status_expects_idle_signal(host, tracee->tid, &status) ||
            (status_read(host, tracee->tid, &status) && (status.pending & ~status.blocked)));
}

/* An exec that is under way has lost its privileges already. Attaching again fails, but only once
 * any such exec has changed the executable. */
static bool is_in_exec(const struct tracee *tracee, const char *program)
{
    request(tracee, PTRACE_SEIZE, 0, 0);
    g_autofree char *now = executable_of(tracee);
    return g_strcmp0(now, program) != 0;
}

struct error *tracee_catch(struct tracee *tracee, const struct host *host, pid_t tid, int signal)
{
    *tracee = (struct tracee){.tid = tid, .timer = -1};
    struct error *error = open_timer(tracee, host, signal);
    if (error && tracee->timer < 0 && error->code != ESRCH) {
        error_destroy(error);
        return catch_by_interrupt(tracee, host);
    }
    TRY(error);
    g_autofree char *program = executable_of(tracee);
    if (endangers_others(tracee, host))
        return NULL;
    if (request(tracee, PTRACE_SEIZE, 0, CATCH_OPTIONS) < 0)
        return error_from_errno("cannot use ptrace on it");
    ioctl(tracee->timer, PERF_EVENT_IOC_REFRESH, 1);
    await_timer(tracee, host);
    ioctl(tracee->timer, PERF_EVENT_IOC_DISABLE, 0);
    if (tracee->stop != STOP_ASKED)
        await_raised_signal(tracee, host, signal);
    bool must_stop = tracee->stop == STOP_NONE &&
                     (is_signal_likely(tracee, host) || is_in_exec(tracee, program));
    if (tracee->stop == STOP_NONE)
        await(tracee, 0);
    if (tracee->stop == STOP_EXEC || (tracee->stop == STOP_NONE && must_stop))
        interrupt(tracee);
    settle(tracee, host);
    if (tracee->stop == STOP_ASKED) {
        uint64_t never = INT64_MAX / 2;
        fcntl(tracee->timer, F_SETFL, 0);
        ioctl(tracee->timer, PERF_EVENT_IOC_PERIOD, &never);
        ioctl(tracee->timer, PERF_EVENT_IOC_ENABLE, 0);
    }
    return NULL;
}

#ifdef __x86_64__
void tracee_catch_sleeper(struct tracee *tracee, const struct host *host, pid_t tid)
{
    *tracee = (struct tracee){.tid = tid, .timer = -1, .interrupted = true};
    if (!sleeper_can_restart(host, tid) || request(tracee, PTRACE_SEIZE, 0, OPTIONS) < 0)
        return;
    interrupt(tracee);
    struct user_regs_struct own;
    if (tracee->stop != STOP_GONE)
        mend_call(tracee, host, &own);
}
#endif

enum stop tracee_poll(struct tracee *tracee)
{
    return await(tracee, 0);
}

bool tracee_store(const struct tracee *tracee)
{
    return abi_store(tracee->tid, &tracee->regs);
}

bool tracee_has_handler_due(const struct tracee *tracee, const struct host *host)
{
    struct thread_status status;
    uint64_t arriving = tracee->signal ? UINT64_C(1) << (tracee->signal - 1) : 0;
    return !status_read(host, tracee->tid, &status) ||
           ((status.pending | arriving) & status.caught & ~status.blocked);
}

#ifdef __x86_64__
enum stop tracee_run(struct tracee *tracee, uint64_t timeout_ns)
{
    tracee->regs.orig_rax = UINT64_MAX;
    if (resume(tracee, PTRACE_SYSEMU) && await(tracee, timeout_ns) == STOP_NONE) {
        // Safe here, unlike in the program's own code: there is no system call to break.
        request(tracee, PTRACE_INTERRUPT, 0, 0);
        await_stop(tracee);
    }
    if (tracee->stop == STOP_FAULT)
        cancel_signal(tracee);
    tracee->regs.orig_rax = UINT64_MAX;
    return tracee->stop;
}
#endif

enum stop tracee_step_syscall(struct tracee *tracee)
{
    if (resume(tracee, PTRACE_SYSCALL) && await_stop(tracee) == STOP_FAULT)
        cancel_signal(tracee);
    return tracee->stop;
}

uint64_t tracee_cpu_time(const struct tracee *tracee)
{
    struct activity activity;
    if (tracee->interrupted)
        return activity_read(tracee->timer, &activity) ? activity.run_ns : 0;
    uint64_t time = 0;
    return read(tracee->timer, &time, sizeof time) == sizeof time ? time : 0;
}

bool tracee_diverts_calls(const struct tracee *tracee)
{
    struct {
        uint64_t mode, selector, offset, length;
    } dispatch = {0};
    request(tracee, (enum __ptrace_request)GET_DISPATCH_CONFIG, sizeof dispatch,
            (uintptr_t)&dispatch);
    return dispatch.mode;
}

static struct __ptrace_rseq_configuration read_rseq(const struct tracee *tracee)
{
    struct __ptrace_rseq_configuration rseq = {0};
    request(tracee, PTRACE_GET_RSEQ_CONFIGURATION, sizeof rseq, (uintptr_t)&rseq);
    return rseq;
}

uint32_t tracee_rseq_signature(const struct tracee *tracee)
{
    return read_rseq(tracee).signature;
}

bool tracee_is_in_sequence(const struct tracee *tracee, const struct memory *memory)
{
    uint64_t area = read_rseq(tracee).rseq_abi_pointer, descriptor = 0;
    struct rseq_cs sequence = {0};
    return area &&
           memory_read(memory, area + offsetof(struct rseq, rseq_cs), &descriptor,
                       sizeof descriptor) &&
           descriptor && memory_read(memory, descriptor, &sequence, sizeof sequence) &&
           abi_call(tracee->tid, &tracee->regs).pc - sequence.start_ip <
               sequence.post_commit_offset;
}

void tracee_release(struct tracee *tracee)
{
    if (tracee->timer >= 0)
        close(tracee->timer);
    if (tracee->stop != STOP_NONE && tracee->stop != STOP_GONE)
        resume(tracee, PTRACE_DETACH);
}

struct supervision {
    void (*run)(void *context);
    void *context;
};

static void *supervise(void *pointer)
{
    const struct supervision *supervision = pointer;
    supervision->run(supervision->context);
    return GINT_TO_POINTER(gettid());
}

void tracee_supervise(void (*run)(void *context), void *context)
{
    struct supervision supervision = {run, context};
    GThread *thread = g_thread_try_new("tracer", supervise, &supervision, NULL);
    pid_t tid = thread ? GPOINTER_TO_INT(g_thread_join(thread)) : 0;
    // A join returns before the kernel has detached the thread's tracees.
    while (tid && tgkill(getpid(), tid, 0) == 0)
        g_usleep(EXIT_POLL_US);
}
