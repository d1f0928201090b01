/* What a thread is doing, learnt from procfs and so without disturbing it. */
#pragma once

#include "process/status.h"

/** The scheduler's account of a thread. While it is on a CPU, `run_ns` lags by up to a tick. */
struct activity {
    uint64_t run_ns;
    uint64_t queued_ns; /* ready, but waiting for a CPU */
    uint64_t arrivals;  /* on a CPU */
};

/** A descriptor for activity_read, or -1. */
int activity_open(const struct host *host, pid_t tid);

/** False when the thread is gone. */
bool activity_read(int fd, struct activity *out);

static inline bool activity_equal(const struct activity *a, const struct activity *b)
{
    return a->run_ns == b->run_ns && a->arrivals == b->arrivals;
}

/** Both accounts of a thread. The activity must be read first. */
struct glance {
    struct activity activity;
    struct thread_status status;
};

bool glance_is_on_cpu(const struct glance *glance);

/** Whether a thread is at work: on a CPU, or pushed off one since `before`. One that has just been
 * woken, and is still at the end of a long system call, is not. */
bool glance_is_working(const struct glance *before, const struct glance *now);

/** Where a blocked thread entered the kernel. */
struct blockage {
    bool in_syscall;
    bool fragile; /* the call fails with EINTR when any signal wakes it, even an ignored one */
    uint64_t number, arguments[6], sp, pc;
};

/** By the number of its call. */
bool blockage_is_fragile(long call);

/** False if it runs, or if we may not know. */
bool blockage_read(const struct host *host, pid_t tid, struct blockage *out);
