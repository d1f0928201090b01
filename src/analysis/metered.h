/* What the counters say of a recording. A reading holds all that ran since the one before, so it
 * belongs to a function only if that runs for milliseconds on end. A figure that is unavailable is
 * NAN. */
#pragma once

#include "analysis/breakdown.h"
#include "profile/meters.h"
#include "profile/profile.h"

/** The counts of some user time, scaled up to all of it. */
struct metered_part {
    struct pmu_run *run;
    struct breakdown *breakdown;
    double ns;
    double kind_instructions[PMU_MAX_KINDS]; /* on each kind of core */
    double instructions, cycles;
    double foreign;  /* the share of a function's readings that is other code's */
    double coverage; /* the share of the time in which some group was counting */
    double readings;
};

struct metered {
    const struct profile *profile;
    struct pmu_set set;
    struct metered_part *whole;
    double reach; /* the share of user time that is in code of which there are readings */
    /* Private: */
    struct pmu_set *named;
    GArray *entries;
};

/** NULL if the recording has no groups of counters. It refers to the profile. */
struct metered *metered_create(const struct profile *profile);
void metered_destroy(struct metered *metered);

/** NULL if the function has too few readings of its own. */
struct metered_part *metered_part_create(const struct metered *metered,
                                         const struct profile_function *function);
void metered_part_destroy(struct metered_part *part);
DEFINE_AUTO(metered_part)

/** A metric of the table, on the kind of core where the part ran longest. */
double metered_evaluate(const struct metered_part *part, const struct pmu_metric *metric);

/** Where a tally is, or NULL. */
const struct profile_location *metered_location(const struct profile *profile,
                                                const struct meter_tally *tally);
