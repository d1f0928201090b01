/* What changed from one recording, A, to another, B. Every amount is in the diff's unit, and is NAN
 * where it is unavailable. */
#pragma once

#include "analysis/diagnosis.h"

enum diff_side {
    SIDE_A,
    SIDE_B,
    SIDES
};

enum diff_unit {
    UNIT_SECONDS, /* of CPU time */
    UNIT_EVENTS,  /* both files count the same event */
    UNIT_SHARE,   /* they weigh different things, so each side sums to 1 */
};

enum diff_verdict {
    DIFF_WITHIN_NOISE,
    DIFF_FASTER, /* B has less */
    DIFF_SLOWER,
};

struct change {
    double amount[SIDES];
    double difference; /* B less A */
    double noise;      /* how far the difference may lie from what the machine's drift explains */
    enum diff_verdict verdict;
};

/** A function of both sides, with the compiler's copies of it. */
struct diff_function {
    const char *name, *module;
    const char *former_name; /* in A, if it was renamed; or NULL */
    bool kernel;
    struct change self;
    double samples[SIDES];
    double cycles[SIDES], instructions[SIDES];
    double classes[SIDES][CLASS_COUNT]; /* its own time, divided */
    double judged[SIDES];               /* the part of it that those rest on */
    /* Its hottest part on each side; NULL where no stack has it. */
    const struct profile_function *hottest[SIDES];
    /* Names of the callees that count here because one side inlines them; NULL if none do. */
    GPtrArray *absorbed;
};

static inline bool diff_function_has_time(const struct diff_function *function)
{
    return function->self.amount[SIDE_A] + function->self.amount[SIDE_B] > 0;
}

/** A node of the tree that holds both sides' stacks. Its caller comes before it. */
struct diff_stack {
    uint32_t caller; /* its index plus one; 0 for an outermost frame */
    const struct diff_function *function;
    double self[SIDES], total[SIDES];
};

/** One cause in one function. The amounts are what removing it would save. */
struct diff_finding {
    const struct diff_function *function; /* NULL for a cause spread over the whole program */
    enum cause cause;
    const struct finding *finding[SIDES]; /* NULL on a side that does not report it */
    struct change cost;
};

struct diff_input {
    const struct profile *profile;
    const struct diagnosis *diagnosis;
};

struct diff {
    struct diff_input input[SIDES];
    enum diff_unit unit;
    bool exact;          /* both are exact runs, and the events are their instructions */
    bool with_kernel;    /* both sides sampled it; otherwise only user code is compared */
    bool other_machines; /* the CPUs are known to differ, in model or clock */
    struct change total; /* it has no verdict: two runs cannot prove a change to everything */
    double ghz[SIDES], cycles[SIDES];
    double drift; /* B over A in the typical function but the most changed; NAN with too few */
    struct change classes[CLASS_COUNT]; /* of user time */
    struct change kernel;
    double erratic; /* the share of its difference that lies in a function or two */
    /* Those beyond noise come first: functions by difference, findings by its excess over noise. */
    GPtrArray *functions; /* struct diff_function; some have time only in their callees */
    GArray *findings;     /* struct diff_finding */
    GArray *stacks;       /* struct diff_stack */
    GPtrArray *unnamed;   /* names of modules whose stripped functions could not be paired */
    GStringChunk *strings;
};

/** The inputs must outlive the result. */
struct diff *diff_create(struct diff_input a, struct diff_input b);
void diff_destroy(struct diff *diff);
DEFINE_AUTO(diff)

/** The names that JSON uses. */
const char *diff_verdict_name(enum diff_verdict verdict);
const char *diff_unit_name(enum diff_unit unit);

/** What a side's amounts are of, as its recording names that. */
const char *diff_event(const struct diff *diff, enum diff_side side);

/** B over A, or NAN. */
double change_ratio(const double amount[SIDES]);

/** For sorting: those beyond noise first, and then the larger differences. */
int change_compare(const struct change *first, const struct change *second);
