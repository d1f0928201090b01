#include "analysis/signed_rank.h"

#include "analysis/spread.h"

#include <glib.h>
#include <math.h>
#include <stdint.h>

enum {
    MOST_EXACT = 64, /* beyond it the normal curve serves, whose tails err on the safe side */
    HALVINGS = 60
};

double signed_rank_z(double risk)
{
    double low = 0, high = 40;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) > risk ? &low : &high) = middle;
    }
    return high;
}

/** The largest k such that the sum of the positive values' ranks is below k with a chance of at
 * most half the risk. */
static uint64_t critical_rank(unsigned count, double risk)
{
    double n = count;
    if (count > MOST_EXACT) {
        double deviation = sqrt(n * (n + 1) * (2 * n + 1) / 24);
        return (uint64_t)fmax(0, n * (n + 1) / 4 - signed_rank_z(risk) * deviation + 0.5);
    }
    double ways[MOST_EXACT * (MOST_EXACT + 1) / 4 + 1] = {1};
    unsigned middle = count * (count + 1) / 4;
    for (unsigned rank = 1; rank <= count; rank++)
        for (unsigned sum = middle; sum >= rank; sum--)
            ways[sum] += ways[sum - rank];
    unsigned rank = 0;
    for (double left = ldexp(risk / 2, (int)count); rank < middle && ways[rank] <= left; rank++)
        left -= ways[rank];
    return rank;
}

/* Of the means of any two values, and of each with itself: */
struct tally {
    uint64_t within; /* how many are at most a limit */
    double below;    /* the largest of those */
    double above;    /* the smallest of the others */
};

static struct tally tally_means(const double *sorted, unsigned count, double limit)
{
    struct tally tally = {0, -INFINITY, INFINITY};
    for (unsigned i = 0, end = count; i < count && i <= end; i++) {
        while (end > i && (sorted[i] + sorted[end - 1]) / 2 > limit)
            end--;
        tally.within += end - i;
        if (end > i)
            tally.below = MAX(tally.below, (sorted[i] + sorted[end - 1]) / 2);
        if (end < count)
            tally.above = MIN(tally.above, (sorted[i] + sorted[end]) / 2);
    }
    return tally;
}

/** The mean of that rank, from 1. There are too many to list, so this bisects. */
static double ranked_mean(const double *sorted, unsigned count, uint64_t rank)
{
    double low = sorted[0], high = sorted[count - 1];
    while (low < high) {
        double middle = (low + high) / 2;
        struct tally tally = tally_means(sorted, count, middle < high ? middle : low);
        if (tally.within >= rank)
            high = tally.below;
        else
            low = tally.above;
    }
    return high;
}

struct interval signed_rank_interval(double *values, unsigned count, double risk)
{
    if (!count)
        return (struct interval){NAN, NAN, NAN};
    spread_sort(values, count);
    uint64_t means = (uint64_t)count * (count + 1) / 2, rank = critical_rank(count, risk);
    return (struct interval){
        (ranked_mean(values, count, (means + 1) / 2) + ranked_mean(values, count, means / 2 + 1)) /
            2,
        rank ? ranked_mean(values, count, rank) : NAN,
        rank ? ranked_mean(values, count, means + 1 - rank) : NAN};
}
