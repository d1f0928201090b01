/* The hardware counts of one timed run. */
#pragma once

#include "base/trials.h"
#include "collect/counting.h"

/** The host's units, or NULL if it has no counters. */
struct pmu_set *counters_detect(const struct host *host);

/** Counts from the process's next exec. NULL if the events cannot be had. */
struct counting *counters_open(const struct pmu_set *set, pid_t pid);

/** Sets the figures that were counted, summed over the kinds of core. */
void counters_read(const struct counting *counting, struct run_figures *figures);
