#include "analysis/steadiness.h"

#include <math.h>

#define RISK_EACH 0.01

enum {
    RESAMPLES = 400,
    SEED = 1
};

/** The standard error of the change's logarithm, by the bootstrap. It draws whole rounds, as their
 * runs shared the machine's state. */
static double change_error(const struct trials *trials, unsigned arm)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    unsigned rounds = trials->rounds;
    g_autofree double *plain = g_new(double, rounds), *controlled = g_new(double, rounds);
    double changes[RESAMPLES];
    for (int resample = 0; resample < RESAMPLES; resample++) {
        for (unsigned i = 0; i < rounds; i++) {
            unsigned round = g_rand_int_range(random, 0, (int)rounds);
            plain[i] = trials_at(trials, round, 0, MEASURE_WALL);
            controlled[i] = trials_at(trials, round, arm, MEASURE_WALL);
        }
        changes[resample] =
            log(spread_of(controlled, rounds).noise / spread_of(plain, rounds).noise);
    }
    return spread_of(changes, RESAMPLES).deviation;
}

struct steadiness steadiness_judge(const struct trials *trials)
{
    struct steadiness result = {.trials = trials};
    for (unsigned i = 0; i < trials->arm_count; i++) {
        struct steadiness_arm *arm = &result.arms[i];
        arm->spread = spread_of_arm(trials, i, MEASURE_WALL);
        double change = arm->spread.noise / result.arms[0].spread.noise;
        bool can_tell = trials->arms[i].controls && trials->rounds >= STEADINESS_FEWEST_ROUNDS;
        double margin = can_tell ? exp(signed_rank_z(RISK_EACH) * change_error(trials, i)) : NAN;
        arm->change = (struct interval){change, change / margin, change * margin};
        if (arm->change.high < 1 && change < result.arms[result.best].change.estimate)
            result.best = i;
    }
    return result;
}
