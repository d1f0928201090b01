/* B against A, from pairs of runs, and when there are enough of them. docs/compare.md has the
 * reasoning: a group-sequential design, which shares a risk of 5% among its looks at the data. */
#pragma once

#include "analysis/signed_rank.h"
#include "analysis/spread.h"

enum {
    COMPARISON_FEWEST_PAIRS = 6, /* that give an interval */
    COMPARISON_BINS = 10
};

enum verdict {
    VERDICT_NO_DIFFERENCE,
    VERDICT_FASTER,
    VERDICT_SLOWER
};

enum gate {
    GATE_NONE,
    GATE_WITHIN,
    GATE_UNDECIDED,
    GATE_ABOVE
};

/** Why a gate fails. */
enum breach {
    BREACH_NONE,
    BREACH_RATIO,
    BREACH_NO_INTERVAL,
    BREACH_PROBABLE, /* undecided, but B is slower and the ratio is above the limit */
    BREACH_CPU,      /* undecided, but CPU time is above the limit, and wall time may be as far */
    BREACH_MEAN,     /* the typical run may be within the limit, but the mean is not */
};

struct compared_measure {
    struct spread arms[2];
    struct interval ratio; /* NAN unless every run has a figure above 0 */
    bool scaled;
};

/** Bins of one width. The last also holds all that is beyond it. */
struct distribution {
    double from, width; /* a width of 0: there is nothing to draw */
    unsigned counts[2][COMPARISON_BINS];
};

struct comparison {
    const struct trials *trials;
    struct compared_measure measures[MEASURE_COUNT];
    /* The rest is of this measure: */
    enum measure judged;
    struct interval ratio;
    enum verdict verdict;
    bool repeats_exactly;  /* each command gave one count every time */
    double detectable;     /* the share by which B must differ to be found nine times in ten */
    bool only_cpu_differs; /* CPU time clearly does, where wall time was not found to */
    double mean_ratio;
    bool means_disagree;   /* with the ratio, by more than chance */
    double needed_seconds; /* a budget that would give an interval, if there is none; else NAN */
    struct distribution distribution;
    double limit; /* of the gate, as a share, or NAN */
    enum gate gate;
    enum breach breach;
};

/** Whether to stop. Ask after every pair; it looks at the figures only after some. `limit` is the
 * slowdown that a gate allows, as a share, or NAN. */
bool comparison_is_settled(const struct trials *trials, double limit);

/** Whether to go on beyond the budget. Ask once, with the trials' `two_ends` set. */
bool comparison_wants_more(const struct trials *trials, double limit);

/** The trials have two arms, and must outlive the result. */
struct comparison comparison_judge(const struct trials *trials, double limit);
