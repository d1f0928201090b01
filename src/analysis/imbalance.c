#include "analysis/imbalance.h"

#include "base/order.h"

#include <math.h>

static const double LEAST_IMBALANCE = 0.1;
static const double LEAST_SHARE = 0.03; /* of a rank's CPU time */
static const double SPARE_DEVIATIONS = 2.5;

double *imbalance_work(const struct profile *profile, const struct profile_function *function)
{
    double *work = g_new0(double, parts_count(profile));
    for (unsigned i = 0; !function && i < parts_count(profile); i++)
        work[i] = (double)parts_at(profile, i)->work_ns;
    for (unsigned i = 0; function && i < profile->parts->work->len; i++) {
        struct part_work entry = g_array_index(profile->parts->work, struct part_work, i);
        if (entry.function == function->id)
            work[entry.part] = (double)entry.ns;
    }
    return work;
}

/** Even with equal work, the most of n counts lies about sqrt(2 ln n) deviations above the mean. */
static double luck(const struct profile *profile, double mean)
{
    double sample_ns = (double)profile->sampled_ns / (double)profile->time_samples;
    double deviations = sqrt(2 * log(parts_count(profile))) + SPARE_DEVIATIONS;
    return deviations * sqrt(MAX(mean, sample_ns) * sample_ns);
}

struct spread imbalance_spread(const struct profile *profile, const double *work)
{
    unsigned count = parts_count(profile);
    struct spread spread = {0};
    for (unsigned i = 0; i < count; i++) {
        spread.mean += work[i] / count;
        spread.idlest = work[i] < work[spread.idlest] ? i : spread.idlest;
        spread.busiest = work[i] > work[spread.busiest] ? i : spread.busiest;
    }
    spread.least = work[spread.idlest];
    spread.most = work[spread.busiest];
    spread.excess = MAX(spread.most - spread.mean, 0);
    spread.imbalance = spread.excess / spread.most;
    spread.matters =
        spread.imbalance >= LEAST_IMBALANCE && spread.excess > luck(profile, spread.mean) &&
        spread.excess >= LEAST_SHARE * (double)parts_at(profile, spread.busiest)->sampled_ns;
    return spread;
}

static int compare_excess(const void *left, const void *right)
{
    const struct spread *a = left, *b = right;
    return falling(a->excess, b->excess);
}

static GArray *spread_functions(const struct profile *profile)
{
    GArray *spreads = g_array_new(false, false, sizeof(struct spread));
    const GArray *entries = profile->parts->work;
    const struct part_work *all = (const struct part_work *)entries->data;
    for (unsigned first = 0, end = 0; first < entries->len; first = end) {
        g_autofree double *work = g_new0(double, parts_count(profile));
        for (; end < entries->len && all[end].function == all[first].function; end++)
            work[all[end].part] = (double)all[end].ns;
        struct spread spread = imbalance_spread(profile, work);
        spread.function = profile->functions->pdata[all[first].function - 1];
        g_array_append_val(spreads, spread);
    }
    g_array_sort(spreads, compare_excess);
    return spreads;
}

struct imbalance *imbalance_create(const struct profile *profile)
{
    if (parts_count(profile) < 2)
        return NULL;
    g_autofree double *work = imbalance_work(profile, NULL);
    struct imbalance *imbalance = g_new(struct imbalance, 1);
    *imbalance = (struct imbalance){imbalance_spread(profile, work), spread_functions(profile), 0};
    for (unsigned i = 0; i < parts_count(profile); i++)
        imbalance->mpi_share += profile_share(profile, parts_at(profile, i)->mpi_ns);
    return imbalance;
}

void imbalance_destroy(struct imbalance *imbalance)
{
    g_array_unref(imbalance->functions);
    g_free(imbalance);
}
