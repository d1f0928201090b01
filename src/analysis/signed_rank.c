#include "analysis/signed_rank.h"

#include "analysis/spread.h"

#include <glib.h>
#include <math.h>
#include <stdint.h>

enum {
    MOST_EXACT = 64, /* beyond it the normal curve serves, whose tails err on the safe side */
    LOWEST_CAP = 10,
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

/* Disturbed runs give the largest values, with either sign, and with their full ranks they would
 * drown the others. */
static unsigned rank_cap(unsigned count)
{
    return MAX(count / 3, LOWEST_CAP);
}

static uint64_t rank_sum(unsigned count, unsigned power)
{
    uint64_t sum = 0;
    for (unsigned rank = 1; rank <= count; rank++)
        sum += (uint64_t)pow(MIN(rank, rank_cap(count)), power);
    return sum;
}

/** The largest k such that the sum of the positive values' ranks is below k with a chance of at
 * most half the risk. */
static uint64_t critical_rank(unsigned count, double risk)
{
    double mean = (double)rank_sum(count, 1) / 2;
    if (count > MOST_EXACT) {
        double deviation = sqrt((double)rank_sum(count, 2)) / 2;
        return (uint64_t)fmax(0, mean - signed_rank_z(risk) * deviation + 0.5);
    }
    double ways[MOST_EXACT * (MOST_EXACT + 1) / 4 + 1] = {1};
    unsigned middle = (unsigned)mean;
    for (unsigned place = 1; place <= count; place++)
        for (unsigned sum = middle, rank = MIN(place, rank_cap(count)); sum >= rank; sum--)
            ways[sum] += ways[sum - rank];
    unsigned rank = 0;
    for (double left = ldexp(risk / 2, (int)count); rank < middle && ways[rank] <= left; rank++)
        left -= ways[rank];
    return rank;
}

/* The sum of the ranks of the values above a point steps by one at each mean of two values that are
 * fewer places apart than the cap, and of each with itself (Bauer, 1972). Of those means: */
struct tally {
    uint64_t within; /* how many are at most a limit */
    double below;    /* the largest of those */
    double above;    /* the smallest of the others */
};

static struct tally tally_means(const double *sorted, unsigned count, double limit)
{
    struct tally tally = {0, -INFINITY, INFINITY};
    unsigned cap = rank_cap(count);
    for (unsigned i = 0, beyond = count; i < count && i <= beyond; i++) {
        while (beyond > i && (sorted[i] + sorted[beyond - 1]) / 2 > limit)
            beyond--;
        unsigned last = MIN(i + cap, count), end = MIN(beyond, last);
        tally.within += end - i;
        if (end > i)
            tally.below = MAX(tally.below, (sorted[i] + sorted[end - 1]) / 2);
        if (end < last)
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
    uint64_t means = rank_sum(count, 1), rank = critical_rank(count, risk);
    return (struct interval){
        (ranked_mean(values, count, (means + 1) / 2) + ranked_mean(values, count, means / 2 + 1)) /
            2,
        rank ? ranked_mean(values, count, rank) : NAN,
        rank ? ranked_mean(values, count, means + 1 - rank) : NAN};
}
