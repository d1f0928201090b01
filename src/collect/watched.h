/* What the watcher keeps of each thread and process. */
#pragma once

#include "collect/census.h"
#include "collect/wait_sampler.h"
#include "process/bystanders.h"

/** Shared by its threads, in a GRcBox. Used only where there are no perf events. */
struct watched_process {
    struct census census;
    uint64_t code_kb;      /* at the last census */
    uint64_t census_due;   /* even if that is unchanged */
    const char *objection; /* to stopping it, or NULL */
};

struct watched {
    struct thread_id id;
    struct watched_process *process;
    int activity_fd;
    struct glance glance; /* the latest */
    struct wait_sampler waits;

    /* For collect/stop_sampler.c. */
    char name[16];       /* as recorded */
    uint64_t sampled_ns; /* its CPU time up to the last sample */
    uint64_t rest_until;
    struct bystanders bystanders;
    uint64_t faults;   /* at the last sample, if that was in a string instruction; else 0 */
    unsigned refusals; /* to be attached to, in a row */
    bool asked;        /* to stop */
    bool was_traced;   /* by a burst, since the last sample */
};
