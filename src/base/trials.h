/* What an experiment measured. It has arms, such as two commands, and each round runs every arm
 * once, in random order. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum measure {
    MEASURE_WALL, /* seconds */
    MEASURE_CPU,
    MEASURE_PEAK, /* resident bytes of the largest process */
    MEASURE_FAULTS,
    MEASURE_CYCLES,
    MEASURE_INSTRUCTIONS,
    MEASURE_BRANCH_MISSES,
    MEASURE_CACHE_MISSES,
    MEASURE_COUNT
};

/** Ways to steady a command that affect nothing else. A set of them has a bit for each. */
enum control {
    CONTROL_PIN,
    CONTROL_NO_ASLR,
    CONTROL_PRIORITY,
    CONTROL_NO_HUGE_PAGES,
    CONTROL_COUNT
};

enum {
    CONTROLS_STEADY = 1 << CONTROL_PIN | 1 << CONTROL_NO_ASLR | 1 << CONTROL_PRIORITY,
    MOST_ARMS = CONTROL_COUNT + 2,
    MOST_ROUNDS = 200000
};

enum ending {
    ENDING_SETTLED, /* the figures so far were enough */
    ENDING_BUDGET,
    ENDING_COUNT,
    ENDING_SIGNAL
};

struct arm {
    const char *name; /* "A" */
    const char *command;
    unsigned controls;
};

struct run_figures {
    double of[MEASURE_COUNT]; /* NAN where not measured */
    bool scaled;              /* a counter covered only part of the run */
};

struct trials {
    struct arm arms[MOST_ARMS]; /* with the controls that were applied */
    unsigned arm_count, rounds;
    struct run_figures *runs; /* at [round * arm_count + arm] */
    double seconds;           /* all that it took, with warming up */
    bool exact;               /* only instructions were measured, by the exact counter */
    enum ending ending;
    bool two_ends;    /* at the end of the budget, its figures chose whether to go on */
    int signal;       /* that ended it, or 0 */
    GPtrArray *notes; /* sentences */
};

static inline double trials_at(const struct trials *trials, unsigned round, unsigned arm,
                               enum measure measure)
{
    return trials->runs[round * trials->arm_count + arm].of[measure];
}
