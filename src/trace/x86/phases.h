/* What a stopped thread goes through in a burst: a counting phase to warm the code up, a timed one,
 * then a trace whose last part has its loads timed. Any of them may be the last, since the thread
 * goes back to its own code at a system call, a signal or an instruction that cannot be moved. */
#pragma once

#include "trace/x86/cache.h"

/** What bursts have learnt of a process. A zeroed struct is right for a new one. */
struct pacing {
    bool has_calmed;     /* its cache was focused, until that was no longer needed */
    bool trace_first;    /* the last burst ended before its trace */
    unsigned trace_cuts; /* how many times the warm-up trace is halved, to reach its timed part */
    uint64_t resume_ns;  /* the least CPU time that a stop and a resumption have taken, or 0 */
    unsigned hindered;   /* bursts in a row that kept running into new code */
    unsigned calm;       /* the same for those that met hardly any */
    GArray *counters;    /* uint32_t: as last read */
};

struct executions {
    struct block *block;
    uint32_t count;
};

struct phases {
    struct tracee *tracee;
    struct cache *cache;
    struct pacing *pacing;
    bool may_probe, spare_cpu;
    struct range aimed_at; /* the function that it was caught in, if by a breakpoint */
    bool brief;            /* see struct aim */
    unsigned halvings;     /* of each phase's length, for soak tests */
    /* Results: */
    GArray *counted; /* struct executions; a block may recur */
    uint64_t counted_ns;
    uint64_t uncounted_insns; /* run in a counting phase other than that one */
    uint64_t gauge_ticks, gauges;
    int64_t log_start[LOGS];  /* each cursor's first value */
    struct control_head head; /* at the end */
    bool logged;
    GPtrArray *unlogged; /* struct block: counted, but not yet translated for logging */
    unsigned misses;     /* of code that was not yet translated */
    uint64_t waiting_ns; /* for its translation */
    uint64_t gave_up_at; /* where the thread had to leave the cache, or 0 */
};

/** The tracee must be held, and is left with the program's own registers. */
void phases_run(struct phases *phases);

/** Translates for logging what was only counted, while the process runs its own code. */
void phases_prepare_next(struct phases *phases);

bool phases_were_hindered(const struct phases *phases);

/** Whether a burst that ran so many instructions shows mostly the effects of being traced. */
bool phases_are_spoilt(const struct phases *phases, uint64_t instructions);

void phases_deinit(struct phases *phases);
void pacing_deinit(struct pacing *pacing);
