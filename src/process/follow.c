#include "process/follow.h"

#include "process/activity.h"
#include "process/ptrace.h"

#include <signal.h>
#include <sys/wait.h>

enum {
    OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXIT | PTRACE_O_TRACEEXEC |
              PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK,
    SYSCALL_TRAP = SIGTRAP | 0x80,
    /* A tracer is told of stops without asking, and so is not told of an untraced child's. */
    PEEK = WEXITED | WNOWAIT | __WALL,
    PATIENCE_NS = 2000000,
};

static long request(const struct tracee *tracee, enum __ptrace_request what, uintptr_t data)
{
    return ptrace_request(what, tracee->tid, 0, data);
}

struct error *follow_launch(struct launch *launch, int *status)
{
    struct tracee tracee = {.tid = launch_pid(launch)};
    if (request(&tracee, PTRACE_SEIZE, PTRACE_O_TRACEEXEC) < 0)
        return error_from_errno("cannot use ptrace on the program");
    launch_let_run(launch);
    for (siginfo_t child; waitid(P_PID, (id_t)tracee.tid, &child, PEEK) == 0;) {
        enum halt halt =
            child.si_code == CLD_TRAPPED ? follow_poll(&tracee, tracee.tid) : HALT_GONE;
        if (halt == HALT_EXEC || halt == HALT_GONE)
            break;
        request(&tracee, halt == HALT_JOB ? PTRACE_LISTEN : PTRACE_CONT, (uintptr_t)tracee.signal);
    }
    request(&tracee, PTRACE_SETOPTIONS, OPTIONS);
    return launch_start(launch, status);
}

void follow_init(struct tracee *tracee, const struct host *host, pid_t tid)
{
    *tracee = (struct tracee){.tid = tid, .timer = activity_open(host, tid), .interrupted = true};
}

pid_t follow_next(void)
{
    siginfo_t child = {0};
    return waitid(P_ALL, 0, &child, PEEK | WNOHANG) == 0 ? child.si_pid : 0;
}

void follow_wait(uint64_t timeout_ns)
{
    sigset_t child_changed;
    sigemptyset(&child_changed);
    sigaddset(&child_changed, SIGCHLD);
    struct timespec timeout = {(time_t)(timeout_ns / 1000000000), (long)(timeout_ns % 1000000000)};
    sigtimedwait(&child_changed, NULL, &timeout);
}

static enum halt classify(struct tracee *tracee, int status)
{
    int signal = status & 0xff;
    switch (status >> 8) {
    case 0:
        tracee->signal = signal == SYSCALL_TRAP ? 0 : signal;
        return tracee->signal ? HALT_SIGNAL : HALT_CALL;
    case PTRACE_EVENT_STOP:
        return signal == SIGTRAP ? HALT_PAUSE : HALT_JOB;
    case PTRACE_EVENT_EXEC:
        return HALT_EXEC;
    case PTRACE_EVENT_EXIT:
        return HALT_EXIT;
    default:
        return HALT_BIRTH;
    }
}

enum halt follow_poll(struct tracee *tracee, pid_t child)
{
    siginfo_t info = {0};
    tracee->signal = 0;
    if (waitid(P_PID, (id_t)tracee->tid, &info, PEEK | WNOHANG) < 0)
        return HALT_GONE;
    if (!info.si_pid)
        return HALT_NONE;
    if (info.si_code != CLD_TRAPPED) {
        if (tracee->tid != child)
            waitid(P_PID, (id_t)tracee->tid, &info, WEXITED | WNOHANG | __WALL);
        return HALT_GONE;
    }
    // Newer kernels take no request for a thread whose id an exec changed, until it is waited for.
    if (info.si_status >> 8 == PTRACE_EVENT_EXEC &&
        request(tracee, PTRACE_GETSIGINFO, (uintptr_t) & (siginfo_t){0}) < 0)
        follow_set_aside(tracee);
    // If this fails it has just been killed, and will stop again.
    if (request(tracee, PTRACE_GETREGS, (uintptr_t)&tracee->regs) < 0)
        return HALT_NONE;
    // A kill can also have moved it on to its exit since the stop was seen.
    siginfo_t again = {0};
    waitid(P_PID, (id_t)tracee->tid, &again, PEEK | WNOHANG);
    return classify(tracee, again.si_code == CLD_TRAPPED ? again.si_status : info.si_status);
}

enum halt follow_await(struct tracee *tracee, const struct host *host)
{
    enum halt halt;
    for (bool waited = false; (halt = follow_poll(tracee, tracee->tid)) == HALT_NONE;
         waited = true) {
        // A dead main thread is not reported while other threads live.
        struct thread_status status;
        if (waited && (!status_read(host, tracee->tid, &status) || status.state == 'Z'))
            return HALT_GONE;
        follow_wait(PATIENCE_NS);
    }
    return halt;
}

void follow_set_aside(const struct tracee *tracee)
{
    waitid(P_PID, (id_t)tracee->tid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);
}

pid_t follow_message(const struct tracee *tracee)
{
    unsigned long message = 0;
    request(tracee, PTRACE_GETEVENTMSG, (uintptr_t)&message);
    return (pid_t)message;
}

void follow_interrupt(const struct tracee *tracee)
{
    request(tracee, PTRACE_INTERRUPT, 0);
}

void follow_resume(const struct tracee *tracee)
{
    request(tracee, PTRACE_SYSCALL, (uintptr_t)tracee->signal);
}

void follow_listen(const struct tracee *tracee)
{
    follow_set_aside(tracee);
    request(tracee, PTRACE_LISTEN, 0);
}

void follow_move_fault(const struct tracee *tracee, uint64_t from, uint64_t to)
{
    siginfo_t info;
    if (request(tracee, PTRACE_GETSIGINFO, (uintptr_t)&info) < 0 || info.si_code <= 0 ||
        (uintptr_t)info.si_addr != from)
        return;
    info.si_addr = GSIZE_TO_POINTER(to);
    request(tracee, PTRACE_SETSIGINFO, (uintptr_t)&info);
}

void follow_detach(const struct tracee *tracee)
{
    request(tracee, PTRACE_DETACH, (uintptr_t)tracee->signal);
}
