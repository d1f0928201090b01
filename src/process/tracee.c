#include "process/tracee.h"

#include "base/clock.h"
#include "base/scope.h"
#include "process/abi.h"
#include "process/activity.h"
#include "process/ptrace.h"
#include "process/status.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/rseq.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SYSCALL_TRAP = SIGTRAP | 0x80,
    GET_DISPATCH_CONFIG = 0x4211, /* the kernel's PTRACE_GET_SYSCALL_USER_DISPATCH_CONFIG */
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

static bool is_from_trigger(const struct tracee *tracee, const siginfo_t *info)
{
    bool ours = info->si_fd == tracee->timer;
    for (unsigned i = 0; i < tracee->trigger_count; i++)
        ours |= info->si_fd == tracee->triggers[i];
    return info->si_code == POLL_HUP && ours && info->si_signo == fcntl(info->si_fd, F_GETSIG);
}

static enum stop classify_signal(struct tracee *tracee, int signal)
{
    siginfo_t info;
    if (request(tracee, PTRACE_GETSIGINFO, 0, (uintptr_t)&info) < 0)
        return STOP_GONE;
    if (is_from_trigger(tracee, &info)) {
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

enum stop tracee_await(struct tracee *tracee, uint64_t timeout_ns)
{
    sigset_t child_changed;
    sigemptyset(&child_changed);
    sigaddset(&child_changed, SIGCHLD);
    for (uint64_t deadline = clock_now() + timeout_ns;;) {
        // WNOWAIT leaves an exit for the parent, and a signal for the thread should the tracer die.
        // __WNOTHREAD tells our thread from one that took over its id in an exec.
        siginfo_t child = {0};
        if (waitid(P_PID, (id_t)tracee->tid, &child,
                   WSTOPPED | WEXITED | WNOWAIT | WNOHANG | __WALL | __WNOTHREAD) < 0)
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

char *tracee_executable(const struct tracee *tracee)
{
    char link[64], target[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/exe", tracee->tid);
    ssize_t length = readlink(link, target, sizeof target);
    return length < 0 ? NULL : g_strndup(target, (size_t)length);
}

/** Waits for a stop that is sure to come, unless the thread dies. */
static enum stop await_stop(struct tracee *tracee)
{
    while (tracee_await(tracee, 50000000) == STOP_NONE) {
        // A dead main thread is not reported while other threads live, but it has no executable.
        g_autofree char *executable = tracee_executable(tracee);
        if (!executable && errno == ENOENT)
            return tracee->stop = STOP_GONE;
    }
    return tracee->stop;
}

bool tracee_resume(struct tracee *tracee, enum __ptrace_request how)
{
    bool resumed = tracee_store(tracee) && request(tracee, how, 0, (uintptr_t)tracee->signal) == 0;
    tracee->stop = resumed ? STOP_NONE : STOP_GONE;
    tracee->signal = 0;
    return resumed;
}

void tracee_interrupt(struct tracee *tracee)
{
    do {
        request(tracee, PTRACE_INTERRUPT, 0, 0);
        if (tracee->stop == STOP_EXEC)
            tracee_resume(tracee, PTRACE_CONT);
    } while (await_stop(tracee) == STOP_EXEC);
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
void tracee_start(struct tracee *tracee)
{
    tracee->regs.orig_rax = UINT64_MAX;
    tracee_resume(tracee, PTRACE_SYSEMU);
}

enum stop tracee_finish(struct tracee *tracee, uint64_t timeout_ns)
{
    if (tracee->stop == STOP_NONE && tracee_await(tracee, timeout_ns) == STOP_NONE) {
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

enum stop tracee_run_to_syscall(struct tracee *tracee)
{
    return tracee_resume(tracee, PTRACE_SYSCALL) ? await_stop(tracee) : tracee->stop;
}

enum stop tracee_step_syscall(struct tracee *tracee)
{
    if (tracee_run_to_syscall(tracee) == STOP_FAULT)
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
    if (tracee->stop != STOP_NONE && tracee->stop != STOP_GONE)
        tracee_resume(tracee, PTRACE_DETACH);
    fd_release(&tracee->timer);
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
