#include "collect/pace.h"

#include <math.h>

enum {
    SHORTEST_PERIOD_NS = 22000000,
    PERIOD_TO_BURST = 12,   /* over nine tenths of a thread's time stays native */
    CREDIT_NS = 150000000,  /* bursts may run this far ahead, as the first ones are the longest */
    MOST_COST_TO_BURST = 3, /* more is translation, which comes only once */
    AIMING_PERIOD_NS = 20000000,
    PERIOD_TO_AIMED = 30,
    LEAST_COST_NS = 1000000,
    /* Once bursts have taken this long in all, periods grow in proportion. Their total is then the
     * square root of the run's length, times a constant. */
    THINNING_NS = 20000000,
    ENOUGH_NS = 70000000, /* for a first answer; beyond it they thin out further */
};

static const double MOST_FURTHER_THINNING = 1.7, MODELLING_TO_HOLDING = 4;

double pace_thinning(const struct pace *pace)
{
    double spent = pace->spent_ns / pace->speed_up;
    return MAX(spent / THINNING_NS, 1) * CLAMP(pow(spent / ENOUGH_NS, 2), 1, MOST_FURTHER_THINNING);
}

uint64_t pace_next(struct pace *pace, uint64_t start, uint64_t length, uint64_t now, bool spare_cpu)
{
    double stretch =
        pace_thinning(pace) / pace->speed_up * g_rand_double_range(pace->random, 0.8, 1.2);
    double cost = (double)(spare_cpu ? length : MIN(now - start, MOST_COST_TO_BURST * length));
    pace->spent_ns += (double)MAX(length, LEAST_COST_NS);
    pace->paid_at = MAX(pace->paid_at, start) + (uint64_t)(cost * PERIOD_TO_BURST * stretch);
    uint64_t earliest = start + (uint64_t)(MAX(SHORTEST_PERIOD_NS, 3 * cost) * stretch);
    return MAX(earliest + CREDIT_NS, pace->paid_at) - CREDIT_NS;
}

uint64_t pace_next_aimed(struct pace *pace, uint64_t start, uint64_t length)
{
    pace->spent_ns += (double)length;
    return start +
           (uint64_t)(MAX(AIMING_PERIOD_NS, (double)length * PERIOD_TO_AIMED) / pace->speed_up);
}

uint64_t pace_cost(uint64_t held_ns, uint64_t modelling_ns)
{
    return MAX(held_ns, (uint64_t)((double)modelling_ns / MODELLING_TO_HOLDING));
}
