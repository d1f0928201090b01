/* How evenly the ranks of a merge share the work: all of it, and each function's. */
#pragma once

#include "profile/parts.h"

/** Work, in the profile's weights, over all parts. */
struct spread {
    const struct profile_function *function; /* or NULL for all work */
    double least, mean, most;
    unsigned idlest, busiest; /* the parts with those */
    double excess;            /* the most less the mean: what even shares would spare the busiest */
    double imbalance;         /* that, over the most; NAN with no work */
    bool matters;             /* it is large, and more than the luck of sampling */
};

struct imbalance {
    struct spread whole;
    GArray *functions; /* struct spread, largest excess first */
    double mpi_share;  /* of all sampled time */
};

/** NULL unless the profile is a merge. */
struct imbalance *imbalance_create(const struct profile *profile);
void imbalance_destroy(struct imbalance *imbalance);
DEFINE_AUTO(imbalance)

/** The work of each part in a function, or in all if that is NULL. The caller frees it. */
double *imbalance_work(const struct profile *profile, const struct profile_function *function);

/** Of the result of imbalance_work. */
struct spread imbalance_spread(const struct profile *profile, const double *work);
