/* The centre of some values, by Hodges and Lehmann, with the interval that a signed-rank test gives
 * it. The test is Wilcoxon's, with the ranks capped at a third of their number. It needs only that
 * each value is as likely to lie some way above the centre as that far below. They need not be
 * normal, or equally spread. */
#pragma once

struct interval {
    double estimate, low, high;
};

/** `risk` is the chance that the interval misses. With too few values for that, its ends are NAN;
 * with none, so is the estimate. Sorts the values. */
struct interval signed_rank_interval(double *values, unsigned count, double risk);

/** The z that a normal variable exceeds, in either direction, with this chance. */
double signed_rank_z(double risk);
