/* Names the data behind a finding, and picks the advice that follows from how it is used. */
#pragma once

#include "analysis/evidence.h"

#define ADVICE_ON_CONTAINERS                                                                       \
    "use a container that keeps its elements side by side (a sorted vector or a flat hash "        \
    "table), not one of linked nodes"

/** Adds to the evidence of a finding on latency, bandwidth or the TLB, and returns advice, or NULL
 * if the data suggests none. The caller frees it. False if no access of the culprit was sampled. */
bool data_advice_for_misses(const struct facts *facts, enum cause cause, bool chained,
                            GString *evidence, char **advice);

/** The same for the function's worst shared line. False if no other thread was seen on it. */
bool data_advice_for_sharing(const struct facts *facts, GString *evidence, char **advice);

/** Adds the object that takes most of the function's page faults, if there is one. */
void data_advice_for_faults(const struct facts *facts, GString *evidence);
