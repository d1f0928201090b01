/* Whether a difference between two runs is more than sampling and the machine would make by
 * themselves. docs/diff.md gives the reasoning. */
#pragma once

#include "analysis/diff.h"

struct noise {
    double sample[SIDES]; /* the mean amount that a sample stands for */
    double both;          /* all that is compared, on both sides */
    double expected;      /* the logarithm of B over A that the clocks alone would give */
    double contention;    /* a spread, for cores that were shared more in one run */
    double run_spread;    /* how far the whole run strays from that */
    GArray *witnesses;    /* of the machine's drift */
};

/** `diff` must have its functions' amounts, samples and classes. */
void noise_init(struct noise *noise, const struct diff *diff, const double sample[SIDES]);
void noise_deinit(struct noise *noise);

/** B over A in the typical function of all but one, or NAN. */
double noise_drift(const struct noise *noise, const struct diff_function *left_out);

/** How much a function's time varies from run to run beside the others', as a logarithm. NULL
 * stands for code of which nothing is known. */
double noise_spread(const struct diff *diff, const struct diff_function *function);

/** What is known of an amount. */
struct doubt {
    const struct diff_function *function; /* whose time it is, or NULL */
    double spread;
    double error; /* of the difference, from the model that estimated it */
};

/** Sets all of a change but its amounts. */
void noise_judge(const struct noise *noise, struct change *change, struct doubt doubt);

/** Takes a verdict back, and the noise with it, unless another change has the same. */
void change_confirm(struct change *change, const struct change *by);
