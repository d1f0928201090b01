/* Why the time went where it did: the model's results, reconciled with the native samples.
 * A figure that is unavailable is NAN. */
#pragma once

#include "profile/profile.h"

enum {
    DIAGNOSIS_MIN_RUN_SAMPLES = 100,
    DIAGNOSIS_MIN_SAMPLES = 5 /* for a function to have a CPI and classes of its own */
};

enum topdown_class {
    CLASS_RETIRING,
    CLASS_BAD_SPECULATION,
    CLASS_FRONTEND_BOUND,
    CLASS_MEMORY_BOUND,
    CLASS_CORE_BOUND,
    CLASS_UNEXPLAINED,
    CLASS_COUNT
};

enum cause {
    CAUSE_MEMORY_LATENCY,
    CAUSE_MEMORY_BANDWIDTH,
    CAUSE_TLB,
    CAUSE_SHARING,
    CAUSE_STORE_FORWARDING,
    CAUSE_SPLIT_ACCESS,
    CAUSE_ATOMIC, /* locked instructions and fences, even with no other thread near */
    CAUSE_BRANCH_MISPREDICT,
    CAUSE_DEPENDENCY_CHAIN,
    CAUSE_DIVIDER,
    CAUSE_PORT_PRESSURE,
    CAUSE_FRONTEND,
    CAUSE_INSTRUCTION_COUNT,
    CAUSE_KERNEL,
    CAUSE_COUNT
};

/** The names that JSON and `explain` use. */
const char *class_name(enum topdown_class class);
const char *cause_name(enum cause cause);

/** The class that a cause is part of; CLASS_COUNT for the kernel. */
enum topdown_class cause_class(enum cause cause);

/** Shares of some user time. Where they are measured, one that the CPU cannot tell is NAN. */
struct topdown {
    bool available;
    double share[CLASS_COUNT]; /* sum to 1 */
    bool matters[CLASS_COUNT]; /* large enough to act on */
    double
        cause_share[CAUSE_COUNT]; /* the next level: a class's causes sum to its estimated share */
    bool measured;   /* the classes are, by counters; the causes are still estimates, or NAN */
    double backend;  /* if so: memory and core together, which some CPUs do not tell apart */
    double coverage; /* and the least part of the time in which a class was counted */
};

struct function_diagnosis {
    double instructions;
    double cpi, cpi_low, cpi_high;
    struct topdown
        topdown; /* of its own time, and of the waits that its branches cause elsewhere */
    const struct profile_function *counted; /* the same function in `counts`, if it ran there */
    bool measured;                          /* its instructions and CPI are, by counters */
};

struct finding {
    const struct profile_function *function; /* NULL for a cause spread over the whole program */
    enum cause cause;
    double cost;       /* the share of the run's CPU time that removing the cause would save */
    bool measured;     /* the cost is sampled time, not an estimate */
    bool located;      /* the fields below are set */
    uint32_t offset;   /* of the guilty instruction */
    char *instruction; /* NULL without stored code */
    const struct source_frame *source; /* NULL without debug information */
    char *evidence, *advice;           /* lower-case phrases with no final full stop */
};

static inline const char *finding_scope(const struct finding *finding)
{
    return finding->function ? finding->function->name : "(all user code)";
}

extern const char DIAGNOSIS_NO_BURSTS[]; /* one value of `no_verdict` */

struct diagnosis {
    const char *no_verdict; /* NULL, or a sentence on why bursts give no classes or causes */
    double cpu_seconds;     /* of the run, as it would be without stallmap */
    double kernel_share;    /* of that */
    double instructions, cpi;
    bool untimed;           /* those rest mostly on the model, as few bursts could be timed */
    double assumed_share;   /* of the instructions: for functions that no burst met */
    struct topdown topdown; /* of all user time */
    struct function_diagnosis *functions; /* at id - 1 */
    GArray *findings;                     /* struct finding, costliest first */
    /* Hot functions of files, in user mode, that bursts saw too little of to judge: */
    struct unmet {
        const struct profile_function *hottest; /* NULL if they matter little */
        unsigned count;
        double share; /* of sampled time */
    } unmet;
    double burst_scale;            /* from what ran outside bursts to the whole run */
    const struct profile *counts;  /* the exact run that all instructions come from, or NULL */
    double estimated_instructions; /* what bursts made them, before those */
    bool measured;                 /* `instructions` and `cpi` are, by counters */
    struct metered *metered;       /* see analysis/metered.h; NULL without counters */
};

/** The result refers to `profile`, which must outlive it. */
struct diagnosis *diagnosis_create(const struct profile *profile);
void diagnosis_destroy(struct diagnosis *diagnosis);
DEFINE_AUTO(diagnosis)

/** One row of a function's listing. */
struct insn_diagnosis {
    uint32_t offset;
    double time;        /* share of the function's own time, moved back to the slow instruction */
    double kernel_time; /* share of the run spent in the kernel on its behalf */
    double executions;  /* in the whole run; estimated, unless there are counts */
    double latency_ns;  /* mean timed latency of its memory access */
    double mispredict_rate; /* simulated, for a branch */
};

/** A `struct insn_diagnosis` for each instruction of a function with stored code, in order. */
GArray *diagnosis_listing(const struct diagnosis *diagnosis, const struct profile *profile,
                          const struct profile_function *function);
