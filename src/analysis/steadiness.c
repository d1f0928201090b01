#include "analysis/steadiness.h"

#include <math.h>

#define RISK_EACH 0.01

static double distance(const struct steadiness *steadiness, unsigned round, unsigned arm)
{
    return fabs(trials_at(steadiness->trials, round, arm, MEASURE_WALL) /
                    steadiness->arms[arm].spread.median -
                1);
}

/** With x and y a round's distances from the median in this arm and in the first, the interval has
 * each r for which the sum of x - ry is within z times the root of the sum of its squares. Unlike
 * the bootstrap, that is not swayed by a few outliers that happen to fall in one arm. */
static struct interval change_of(const struct steadiness *steadiness, unsigned arm)
{
    const struct trials *trials = steadiness->trials;
    double sum_x = 0, sum_y = 0, xx = 0, xy = 0, yy = 0;
    for (unsigned round = 0; round < trials->rounds; round++) {
        double x = distance(steadiness, round, arm), y = distance(steadiness, round, 0);
        sum_x += x;
        sum_y += y;
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    if (!trials->arms[arm].controls || trials->rounds < STEADINESS_FEWEST_ROUNDS)
        return (struct interval){sum_x / sum_y, NAN, NAN};
    // The ends solve a r^2 - 2 b r + c = 0.
    double zz = pow(signed_rank_z(RISK_EACH), 2);
    double a = sum_y * sum_y - zz * yy, b = sum_x * sum_y - zz * xy, c = sum_x * sum_x - zz * xx;
    double root = sqrt(b * b - a * c);
    return (struct interval){sum_x / sum_y, c > 0 ? c / (b + root) : 0,
                             a > 0 ? (b + root) / a : INFINITY};
}

struct steadiness steadiness_judge(const struct trials *trials)
{
    struct steadiness result = {.trials = trials};
    for (unsigned i = 0; i < trials->arm_count; i++) {
        result.arms[i].spread = spread_of_arm(trials, i, MEASURE_WALL);
        struct interval change = result.arms[i].change = change_of(&result, i);
        if (change.high < 1 && change.estimate < result.arms[result.best].change.estimate)
            result.best = i;
    }
    return result;
}
