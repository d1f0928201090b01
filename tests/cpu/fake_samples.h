/* Runs a thread on a fake host, and writes its events' samples into their rings as the kernel
 * does. Groups of counters take turns. */
#pragma once

#include "cpu/fake_pmu.h"

enum {
    FAKE_TICK_NS = 1000000
};

/** What the thread does for a tick. */
struct fake_work {
    uint64_t ip;                   /* where timers find it, and its instructions are */
    uint64_t culprit;              /* where its other precise events are */
    const struct fake_rate *rates; /* as for a core; other events count nothing */
    unsigned kind;                 /* of core */
    uint64_t address;              /* that the culprit loads, from memory */
    uint32_t latency;
    const struct perf_branch_entry *branches;
    size_t branch_count;
};

/** `held` counters are the sampler's, for time. */
void fake_samples_tick(struct fake_pmu *fake, pid_t tid, uint64_t time, unsigned held,
                       const struct fake_work *work);
