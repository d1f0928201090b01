/* Puts what the counters measured in place of estimates, wherever it can be trusted. */
#pragma once

#include "analysis/diagnosis.h"
#include "analysis/metered.h"

/** Call it once the estimates and `burst_scale` are there, and before the findings. It sets
 * `metered`. */
void measured_apply(struct diagnosis *diagnosis, const struct profile *profile);

/** Whether a function's classes were measured, and leave no room for a cause with that share of its
 * time. */
bool measured_rules_out(const struct topdown *topdown, enum cause cause, double share);

/** Why the counters give no figures, or no classes, for the whole run; or NULL. */
const char *measured_shortfall(const struct diagnosis *diagnosis);

/** The classes that a measured top-down's estimated causes add up to. */
struct topdown measured_estimate_behind(const struct topdown *measured);

/** With all of the back end as its memory class, and none as its core class. */
struct topdown measured_lump_backend(const struct topdown *topdown);
