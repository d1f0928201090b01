/* One thread under ptrace. The calling thread must block SIGCHLD, and must end soon after it is
 * done with a tracee: only the tracer's end detaches a thread that never stopped without disturbing
 * it. Whenever the tracer dies, the thread runs on. */
#pragma once

#include "base/error.h"
#include "host/host.h"
#include "process/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

enum stop {
    STOP_NONE,    /* it has not stopped */
    STOP_ASKED,   /* by the tracer */
    STOP_SYSCALL, /* at a system call */
    STOP_FAULT,   /* an instruction faulted; running it again faults again */
    STOP_SIGNAL,  /* for a signal or job control, which must now take its course */
    STOP_EXEC,    /* seen only while catching */
    STOP_GONE,
};

struct tracee {
    pid_t tid;
    int timer;        /* counts the thread's CPU time: a perf event, or else its schedstat */
    bool interrupted; /* it was stopped with no perf event */
    int signal;       /* delivered on release */
    enum stop stop;
    struct user_regs_struct regs; /* read at each stop, and written back on resuming */
};

/** Attaches, and stops the thread by raising `signal` while it runs in user mode, so that no system
 * call is broken; without perf events it interrupts the thread, and mends any call that this
 * broke. `tracee->stop` is STOP_ASKED if that worked. Fails when it is not permitted.
 * Call tracee_release in either case. */
struct error *tracee_catch(struct tracee *tracee, const struct host *host, pid_t tid, int signal);

/** Attaches to a thread that sleeps in a call which can be restarted unnoticed, and stops it.
 * Only on x86-64, like tracee_run. */
void tracee_catch_sleeper(struct tracee *tracee, const struct host *host, pid_t tid);

/** Sets `stop` for a thread that is attached already. Never waits. */
enum stop tracee_poll(struct tracee *tracee);

/** Runs the thread until it stops or `timeout_ns` passes. A system call stops it and is skipped, so
 * it must run only code that makes none in earnest. */
enum stop tracee_run(struct tracee *tracee, uint64_t timeout_ns);

/** Runs the thread to the next entry to or exit from a system call. */
enum stop tracee_step_syscall(struct tracee *tracee);

/** Writes `regs` back now, so that they hold even if the tracer dies. */
bool tracee_store(const struct tracee *tracee);

/** Whether a handler of its own will run as soon as it is resumed, or it is gone. */
bool tracee_has_handler_due(const struct tracee *tracee, const struct host *host);

/** Whether it is in a stop that the tracer may resume as it likes. */
static inline bool tracee_is_held(const struct tracee *tracee)
{
    return tracee->stop == STOP_ASKED || tracee->stop == STOP_SYSCALL;
}

/** Nanoseconds that the stopped thread has run, from an arbitrary start. */
uint64_t tracee_cpu_time(const struct tracee *tracee);

/** Whether it has the kernel turn system calls into SIGSYS. Kernels before 6.4 do not tell. */
bool tracee_diverts_calls(const struct tracee *tracee);

/** What stands before the thread's abort handlers; 0 if it has no restartable sequences. */
uint32_t tracee_rseq_signature(const struct tracee *tracee);

/** Whether the kernel may yet have to abort a restartable sequence that the thread is in. */
bool tracee_is_in_sequence(const struct tracee *tracee, const struct memory *memory);

void tracee_release(struct tracee *tracee);

/** Calls `run` on a thread of its own, whose end detaches from any tracee that never stopped. */
void tracee_supervise(void (*run)(void *context), void *context);
