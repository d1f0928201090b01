/* Perf events that raise a signal when a thread does something in user mode. Each function returns
 * a disabled event's descriptor, or -1 with errno. */
#pragma once

#include "host/host.h"

#include <stdint.h>

/** Who gets which signal. */
struct recipient {
    pid_t tid;
    int signal;
};

/** Fires once the thread has run for `cpu_ns`. Reading it gives the thread's CPU time. */
int trigger_on_time(const struct host *host, pid_t tid, uint64_t cpu_ns,
                    struct recipient recipient);

/** Fires when the thread comes to an instruction. It takes one of the CPU's debug registers. */
int trigger_on_arrival(const struct host *host, pid_t tid, uint64_t address,
                       struct recipient recipient);
