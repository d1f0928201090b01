/* Findings from the precise events that locate a class in the code. */
#pragma once

#include "analysis/diagnosis.h"

/** Adds what their samples show to the finding of that cause, or makes one. Needs `metered`. */
void located_apply(struct diagnosis *diagnosis, const struct profile *profile);
