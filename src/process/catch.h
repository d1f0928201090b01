/* Attaches to a thread and stops it, in ways that the program cannot notice. `tracee->stop` is
 * STOP_ASKED if that worked, and an error means that it is not permitted. Call tracee_release in
 * any case. */
#pragma once

#include "process/tracee.h"

struct breakpoints {
    uint64_t addresses[MAX_BREAKPOINTS];
    unsigned count;
};

/** Raises `signal` while the thread runs in user mode, so that no system call is broken. Without
 * perf events it interrupts the thread, and mends any call that this broke. */
struct error *catch_running(struct tracee *tracee, const struct host *host, pid_t tid, int signal);

/** Lets a caught thread run its own code until it comes to a breakpoint, or has run for `cpu_ns`.
 * False if it must be released instead: the machine offers no breakpoints, a signal came, or it
 * made a system call, which could have blocked `signal`. That must be one that is ignored, as it
 * may be raised twice. Only on x86-64. */
bool catch_again(struct tracee *tracee, const struct host *host, int signal, uint64_t cpu_ns,
                 const struct breakpoints *breakpoints);

/** For a thread that sleeps in a call which can be restarted unnoticed. Only on x86-64. */
void catch_sleeping(struct tracee *tracee, const struct host *host, pid_t tid);
