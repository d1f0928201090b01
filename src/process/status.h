/* What procfs says of a thread. */
#pragma once

#include "host/host.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct thread_status {
    char name[16];
    char state; /* as ps shows it */
    pid_t pid, parent;
    pid_t tracer; /* a thread, or 0 */
    bool running; /* or waiting for a CPU */
    bool shadow_stack;
    bool locks_memory;
    bool can_queue_signal;
    unsigned threads;
    unsigned seccomp;                           /* 0 with no restriction; grows with each filter */
    uint64_t blocked, caught, ignored, pending; /* signal n is bit n - 1 */
    uint64_t sleeps, preemptions;               /* the times that it has left a CPU */
    uint64_t code_kb;                           /* of executable mappings */
};

/** False when the thread is gone. */
bool status_read(const struct host *host, pid_t tid, struct thread_status *out);

static inline bool signals_have(uint64_t set, int signal)
{
    return set >> (signal - 1) & 1;
}

/** Whether its tracer is in another process. One of ours can come by a thread through an exec. */
bool status_has_other_tracer(const struct thread_status *status);

/** Whether the SIGCHLD of a child's end would be dropped, but kept if the thread were traced. */
bool status_drops_child_signal(const struct thread_status *status);

/** Whether a child of this thread could raise a SIGCHLD that is dropped unless it is traced. */
bool status_expects_idle_signal(const struct host *host, pid_t tid,
                                const struct thread_status *status);

struct usage {
    uint64_t user_ns, system_ns; /* to a hundredth of a second, with the children waited for */
    uint64_t faults;
    bool has_reaped;  /* its process has waited for a child */
    uint64_t started; /* nanoseconds since boot */
};

/** Of one thread, or of the whole process if `tid` is 0. False when it is gone. */
bool usage_read(const struct host *host, pid_t pid, pid_t tid, struct usage *out);
/** The CPU that a thread last ran on, or -1. */
int status_cpu(const struct host *host, pid_t tid);
