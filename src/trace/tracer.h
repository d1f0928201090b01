/* Takes bursts: stops a running thread, has it run instrumented copies of its code for a few
 * milliseconds, lets it go, and reduces what it logged. */
#pragma once

#include "model/model.h"
#include "process/regions.h"
#include "recording/events.h"
#include "trace/aim.h"

enum {
    COUNTED_RUN_INSNS = 19
};

/** Consecutive instructions, and how often they ran in a counting phase. */
struct counted_run {
    uint64_t address;
    uint32_t executions;
    uint8_t count, lengths[COUNTED_RUN_INSNS];
};

struct burst {
    uint32_t pid, tid;
    uint64_t start, end; /* the thread did not run natively between these; 0 if it never stopped */
    struct aim aim;
    uint64_t aimed_at;   /* the address of the mark in whose function it began, or 0 */
    uint64_t cpu_ns;     /* that the thread and the tracer used between them */
    uint64_t counted_ns; /* CPU time of the counting phase, or 0 if it could not be timed */
    uint64_t hidden;     /* instructions in the whole burst */
    double weight; /* set by the caller: how much of the run it stands for, beside other bursts */
    double traced_share; /* of the instructions that ran during the modelled slice */
    bool hindered;       /* it kept stopping for new code */
    bool threaded;
    bool forks; /* set by the caller: the thread has started a process lately */
    struct conditions conditions;
    GArray *counted; /* struct counted_run */
    struct model_result model;
    struct regions regions; /* of the process, as the burst began */
    uint64_t stack_pointer, thread_base;
    uint32_t node, node_count; /* set by the caller, as in event_accesses */
    char *refusal; /* why this process or some of its code is not traced; each is given once */
};

struct tracer;

/** Fails where there is no tracer for the machine. */
struct error *tracer_create(const struct host *host, struct tracer **out);
void tracer_destroy(struct tracer *tracer);
DEFINE_AUTO(tracer)

/** Must come before the first burst. Only the first call takes time. */
void tracer_calibrate(struct tracer *tracer);

/** The machine, as calibrated and as bursts have found it so far. Lives as long as the tracer. */
struct event_machine tracer_machine(const struct tracer *tracer);

/** Takes a burst, if the thread is running, can be traced, and soon comes to any mark. With
 * `spare_cpu` the tracer may keep one busy meanwhile. The caller sets the ids and the aim, and may
 * watch `start` from another thread. */
void tracer_take(struct tracer *tracer, struct burst *burst, bool spare_cpu);

/** Fills in the counts and the model's results of the burst just taken. */
void tracer_reduce(struct tracer *tracer, struct burst *burst);

/** Then gets ready for the next burst of that process, which may take some milliseconds. */
void tracer_prepare(struct tracer *tracer);

/** Unmaps the tracer's memory from each process that still runs, where that can be done safely. */
void tracer_withdraw(struct tracer *tracer);

void burst_deinit(struct burst *burst);
