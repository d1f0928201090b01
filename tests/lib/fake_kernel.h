/* A kernel and a processor for libstallmap to count on. /proc and /sys are those in the current
 * folder. */
#pragma once

#include "kernel.h"

struct fake_event {
    struct perf_event_attr attr;
    int leader;
    bool open, enabled, mapped;
    uint64_t count, enabled_ns, running_ns;
    struct perf_event_mmap_page page;
};

extern struct fake_machine {
    /* A test sets these: */
    unsigned group_limit; /* the counters that a group may take */
    int refusal;          /* the errno of every open, or 0 */
    bool user_reads, user_time, reads_fail;
    unsigned switches; /* how many counter reads are cut into by a context switch */

    struct fake_event events[64]; /* by descriptor */
    unsigned count, system_reads;
    uint64_t ticks; /* two to a nanosecond */
} fake_machine;

extern const struct kernel fake_kernel;

/** Lets time pass. In the part of it that is `running_ns`, every event of that unit, or of all
 * with a `type` of 0, counts `amount`. */
void fake_kernel_run(uint32_t type, uint64_t amount, uint64_t ns, uint64_t running_ns);

/** Has the kernel write the control pages, as when it schedules the thread. */
void fake_kernel_schedule(bool on_counters);
