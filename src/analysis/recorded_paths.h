/* The loops and hot paths of a recorded flow. */
#pragma once

#include "analysis/recorded_flow.h"

/** How often code ran on into an address, with no taken branch. */
typedef double recorded_paths_falls(const void *context, const struct profile_location *location);

/** Sets `loops` and `paths`, as recorded_flow_create. */
void recorded_paths_add(struct recorded_flow *flow, const struct profile *profile,
                        const struct profile_function *function, recorded_paths_falls *falls,
                        const void *context);
