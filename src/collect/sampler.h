/* Samples threads, and all that they start, with perf events. Inherited events need one ring for
 * each CPU. */
#pragma once

#include "base/scope.h"
#include "collect/meter_plan.h"
#include "collect/perf_record.h"
#include "host/host.h"

#include <sched.h>

struct sampler;

/** What the machine allowed. */
struct sampling {
    bool stops;  /* through ptrace, with no perf events */
    bool cycles; /* or else cpu-clock */
    bool kernel; /* or else page faults are sampled */
    uint32_t frequency;
    uint32_t stack_size; /* the most that a sample copies */
    size_t ring_size;
};

/** Samples `pid` from its next exec on. With a `pid` of 0 it samples nothing until sampler_join.
 * It samples the plan's events of -e too, and borrows it. An error has a code if the events were
 * refused. */
struct error *sampler_create(const struct host *host, pid_t pid, uint32_t frequency,
                             const struct meter_plan *plan, struct sampler **out);

/** Starts sampling a running process and its descendants, and appends the records that describe
 * them. An error says how many threads are left out; the others are sampled. */
struct error *sampler_join(struct sampler *sampler, pid_t pid, GPtrArray *records);

const struct sampling *sampler_settings(const struct sampler *sampler);

/** Sleeps until a ring needs draining, `other_fd` is readable, or the time is up. */
void sampler_wait(struct sampler *sampler, int other_fd, int milliseconds);

/** Appends the waiting records (struct perf_record), which are in order only within each CPU. */
void sampler_drain(struct sampler *sampler, GPtrArray *records);

/** The CPUs on which a sample that was drained fell since some time. */
cpu_set_t sampler_busy_cpus(const struct sampler *sampler, uint64_t since);

void sampler_destroy(struct sampler *sampler);
DEFINE_AUTO(sampler)
