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

/** The same, if the thread comes to one of some instructions in the next few milliseconds. Two may
 * raise the signal, so it must be one that is ignored. Does nothing where the machine offers no
 * breakpoints. */
struct error *catch_arriving(struct tracee *tracee, const struct host *host, pid_t tid, int signal,
                             const struct breakpoints *breakpoints);

/** For a thread that sleeps in a call which can be restarted unnoticed. Only on x86-64. */
void catch_sleeping(struct tracee *tracee, const struct host *host, pid_t tid);
