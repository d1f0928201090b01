/* One thread under ptrace. The calling thread must block SIGCHLD, and must end soon after it is
 * done with a tracee: only the tracer's end detaches a thread that never stopped without disturbing
 * it. Whenever the tracer dies, the thread runs on. */
#pragma once

#include "base/error.h"
#include "host/host.h"
#include "process/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/ptrace.h>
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

enum {
    MAX_BREAKPOINTS = 4 /* as an x86 core has */
};

struct tracee {
    pid_t tid;
    int timer;        /* counts the thread's CPU time: a perf event, or else its schedstat */
    bool interrupted; /* it was stopped with no perf event */
    int signal;       /* delivered on release */
    int triggers[MAX_BREAKPOINTS + 1]; /* further perf events that may stop it just now */
    unsigned trigger_count;
    enum stop stop;
    struct user_regs_struct regs; /* read at each stop, and written back on resuming */
};

/** Waits for a stop of a thread that is attached, and sets `stop`. */
enum stop tracee_await(struct tracee *tracee, uint64_t timeout_ns);

/** Stops it wherever it is; after an exec, at the new program's first instruction. */
void tracee_interrupt(struct tracee *tracee);

/** Lets it go on from `regs`, with `signal`. */
bool tracee_resume(struct tracee *tracee, enum __ptrace_request how);

/** Runs the thread, from the first call until it stops or the second's timeout passes. A system
 * call stops it and is skipped, so it must run only code that makes none in earnest. Only on
 * x86-64. */
void tracee_start(struct tracee *tracee);
enum stop tracee_finish(struct tracee *tracee, uint64_t timeout_ns);

/** Runs the thread to the next entry to or exit from a system call. */
enum stop tracee_run_to_syscall(struct tracee *tracee);

/** The same in the tracer's own code, whose faults the program must not get. */
enum stop tracee_step_syscall(struct tracee *tracee);

/** The path of its program, which the caller frees. NULL, with errno, if it has none or we may not
 * know. */
char *tracee_executable(const struct tracee *tracee);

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
