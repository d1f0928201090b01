#include "analysis/spread.h"

#include "base/order.h"

#include <math.h>
#include <stdlib.h>

static int by_value(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return rising(left, right);
}

void spread_sort(double *values, unsigned count)
{
    if (count)
        qsort(values, count, sizeof *values, by_value);
}

struct spread spread_of(double *values, unsigned count)
{
    double sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += values[i];
    if (!count || isnan(sum))
        return (struct spread){NAN, NAN, NAN, NAN, NAN, NAN};
    spread_sort(values, count);
    double mean = sum / count, median = (values[(count - 1) / 2] + values[count / 2]) / 2;
    double squares = 0, distances = 0;
    for (unsigned i = 0; i < count; i++) {
        squares += (values[i] - mean) * (values[i] - mean);
        distances += fabs(values[i] - median);
    }
    return (struct spread){values[0],
                           median,
                           values[count - 1],
                           mean,
                           count > 1 ? sqrt(squares / (count - 1)) : NAN,
                           count > 1 ? distances / count / median : NAN};
}

struct spread spread_of_arm(const struct trials *trials, unsigned arm, enum measure measure)
{
    g_autofree double *values = g_new(double, trials->rounds);
    for (unsigned round = 0; round < trials->rounds; round++)
        values[round] = trials_at(trials, round, arm, measure);
    return spread_of(values, trials->rounds);
}
