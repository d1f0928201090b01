#include "process/catch.h"

#include "base/clock.h"
#include "base/scope.h"
#include "process/abi.h"
#include "process/activity.h"
#include "process/alarm.h"
#include "process/bystanders.h"
#include "process/mend.h"
#include "process/ptrace.h"
#include "process/sleeper.h"
#include "process/trigger.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>

enum {
    SOON_NS = 40000,
    CATCH_PATIENCE_NS = 1000000,
    CATCH_EXTENSIONS = 4, /* for a thread that is busy in the kernel, or waits for a CPU */
    HANDLER_PATIENCE_NS = 1000000000,
    OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXIT,
    /* A child born while the thread is attached is held, so that its end raises no signal yet. */
    CATCH_OPTIONS = OPTIONS | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK,
    SECOND_GLANCE_US = 100,
};

static bool seize(const struct tracee *tracee, uintptr_t options)
{
    return ptrace_request(PTRACE_SEIZE, tracee->tid, 0, options) == 0;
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
    return status_read(host, tracee->tid, &status) &&
           bystanders_await_child(host, tracee->tid, &status);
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
    if (!seize(tracee, OPTIONS))
        return error_from_errno("cannot use ptrace on it");
    tracee_interrupt(tracee);
    settle(tracee, host);
    return NULL;
}

static void await_trigger(struct tracee *tracee, const struct host *host)
{
    struct thread_status status;
    for (int i = 0; tracee_await(tracee, CATCH_PATIENCE_NS) == STOP_NONE && i < CATCH_EXTENSIONS;
         i++)
        if (!status_read(host, tracee->tid, &status) || status.state == 'S')
            return;
}

/* Once the signal is raised, letting the thread go would hand it to the program's handler. */
static void await_raised_signal(struct tracee *tracee, const struct host *host, int signal)
{
    struct thread_status status;
    for (uint64_t deadline = clock_now() + HANDLER_PATIENCE_NS;
         (tracee->stop == STOP_NONE || tracee->signal) && clock_now() < deadline &&
         status_read(host, tracee->tid, &status) &&
         signals_have(status.pending & status.caught, signal);) {
        if (tracee->signal) {
            settle(tracee, host);
            tracee_resume(tracee, PTRACE_CONT);
        }
        tracee_await(tracee, CATCH_PATIENCE_NS);
    }
}

/* A thread that is left to be detached unstopped could yet have a call broken, with nobody to mend
 * it. That is worth a stop only if a signal is due, or is to be expected and would not then go to
 * another thread. */
static bool is_signal_likely(const struct tracee *tracee, const struct host *host)
{
    struct thread_status status;
    return status_read(host, tracee->tid, &status) &&
           ((status.threads == 1 && status_expects_idle_signal(host, tracee->tid, &status)) ||
            (status_read(host, tracee->tid, &status) && (status.pending & ~status.blocked)));
}

/* An exec that is under way has lost its privileges already. Attaching again fails, but only once
 * any such exec has changed the executable. */
static bool is_in_exec(struct tracee *tracee, const char *program)
{
    struct alarm alarm;
    alarm_init(&alarm);
    while (tracee_await(tracee, 0) == STOP_NONE && !alarm_try_attach(&alarm, tracee->tid) &&
           errno == ETIMEDOUT)
        continue;
    alarm_deinit(&alarm);
    g_autofree char *now = tracee_executable(tracee);
    return g_strcmp0(now, program) != 0;
}

/* Waits until the thread runs in user mode, without stopping it. The signal stays blocked, and goes
 * with the calling thread. */
static bool await_user_mode(struct tracee *tracee, const struct host *host)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGIO);
    sigaddset(&awaited, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);
    AUTO_FD int timer =
        trigger_on_time(host, tracee->tid, SOON_NS, (struct recipient){gettid(), SIGIO});
    if (timer < 0 || ioctl(timer, PERF_EVENT_IOC_REFRESH, 1) < 0)
        return false;
    int signal = SIGCHLD;
    for (uint64_t deadline = clock_now() + CATCH_PATIENCE_NS;
         signal == SIGCHLD && clock_now() < deadline && tracee_await(tracee, 0) == STOP_NONE;)
        signal = sigtimedwait(&awaited, NULL, &(struct timespec){.tv_nsec = CATCH_PATIENCE_NS});
    return signal == SIGIO;
}

/* A fork that began before the attach is not reported, and its child is listed only at its end.
 * And the thread may have blocked the signal since the caller looked. */
static bool is_safe_to_stop(struct tracee *tracee, const struct host *host, int signal)
{
    struct thread_status status;
    if (!status_read(host, tracee->tid, &status))
        return false;
    bool is_current = !bystanders_exist(&status) ||
                      (await_user_mode(tracee, host) && status_read(host, tracee->tid, &status));
    return is_current && !signals_have(status.blocked, signal) &&
           !bystanders_await_child(host, tracee->tid, &status);
}

/** Mends a thread that has stopped. One that has not is left to the tracer's end, unless it would
 * come to harm. */
static void conclude(struct tracee *tracee, const struct host *host, const char *program)
{
    bool must_stop = tracee->stop == STOP_NONE &&
                     (is_signal_likely(tracee, host) || is_in_exec(tracee, program));
    if (tracee->stop == STOP_NONE)
        tracee_await(tracee, 0);
    if (tracee->stop == STOP_EXEC || (tracee->stop == STOP_NONE && must_stop))
        tracee_interrupt(tracee);
    settle(tracee, host);
}

static struct error *catch_by_trigger(struct tracee *tracee, const struct host *host, int signal)
{
    g_autofree char *program = tracee_executable(tracee);
    if (endangers_others(tracee, host))
        return NULL;
    if (!seize(tracee, CATCH_OPTIONS))
        return error_from_errno("cannot use ptrace on it");
    if (is_safe_to_stop(tracee, host, signal)) {
        ioctl(tracee->timer, PERF_EVENT_IOC_REFRESH, 1);
        await_trigger(tracee, host);
        ioctl(tracee->timer, PERF_EVENT_IOC_DISABLE, 0);
    }
    if (tracee->stop != STOP_ASKED)
        await_raised_signal(tracee, host, signal);
    conclude(tracee, host, program);
    if (tracee->stop == STOP_ASKED) {
        uint64_t never = INT64_MAX / 2;
        fcntl(tracee->timer, F_SETFL, 0);
        ioctl(tracee->timer, PERF_EVENT_IOC_PERIOD, &never);
        ioctl(tracee->timer, PERF_EVENT_IOC_ENABLE, 0);
    }
    return NULL;
}

struct error *catch_running(struct tracee *tracee, const struct host *host, pid_t tid, int signal)
{
    *tracee = (struct tracee){
        .tid = tid, .timer = trigger_on_time(host, tid, SOON_NS, (struct recipient){tid, signal})};
    return tracee->timer < 0 ? catch_by_interrupt(tracee, host)
                             : catch_by_trigger(tracee, host, signal);
}

#ifdef __x86_64__
static bool add_trigger(struct tracee *tracee, int fd)
{
    if (fd >= 0)
        tracee->triggers[tracee->trigger_count++] = fd;
    return fd >= 0 && ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) == 0;
}

/* Detaching would break the call as a signal does. Only an exec is better off so: it starts again,
 * and must not go ahead while attached. */
static void leave_at_call(struct tracee *tracee, const struct host *host, const char *program)
{
    long call = abi_call(tracee->tid, &tracee->regs).number;
    if (call == SYS_execve || call == SYS_execveat)
        tracee_resume(tracee, PTRACE_DETACH);
    else if (tracee_resume(tracee, PTRACE_CONT))
        conclude(tracee, host, program);
}

bool catch_again(struct tracee *tracee, const struct host *host, int signal, uint64_t cpu_ns,
                 const struct breakpoints *breakpoints)
{
    struct recipient itself = {tracee->tid, signal};
    g_autofree char *program = tracee_executable(tracee);
    bool armed = !breakpoints->count;
    for (unsigned i = 0; i < breakpoints->count; i++)
        armed |= add_trigger(
            tracee, trigger_on_arrival(host, tracee->tid, breakpoints->addresses[i], itself));
    armed = armed && add_trigger(tracee, trigger_on_time(host, tracee->tid, cpu_ns, itself));
    if (armed)
        tracee_run_to_syscall(tracee);
    while (tracee->trigger_count)
        close(tracee->triggers[--tracee->trigger_count]);
    bool caught = armed && tracee->stop == STOP_ASKED;
    if (tracee->stop == STOP_SYSCALL)
        leave_at_call(tracee, host, program);
    return caught;
}

void catch_sleeping(struct tracee *tracee, const struct host *host, pid_t tid)
{
    *tracee = (struct tracee){.tid = tid, .timer = -1, .interrupted = true};
    if (!sleeper_can_restart(host, tid) || !seize(tracee, OPTIONS))
        return;
    tracee_interrupt(tracee);
    struct user_regs_struct own;
    if (tracee->stop != STOP_GONE)
        mend_call(tracee, host, &own);
}
#endif
