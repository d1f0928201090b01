/* The meters that sample the hardware's own records of one kind of core, in user mode. Each gives
 * NULL where the kernel does not offer it. */
#pragma once

#include "collect/meter.h"

/** Precisely, where that can be had. */
struct meter *meter_sources_instructions(const struct pmu_set *set, unsigned kind);

/** The precise event that finds a class in the code. */
struct meter *meter_sources_locator(const struct pmu_set *set, unsigned kind,
                                    const struct pmu_metric *class);

/** Intel's LBR, AMD's LbrExtV2 or BRS, or Arm's BRBE. */
struct meter *meter_sources_branches(const struct pmu_set *set, unsigned kind);

/** Intel's PEBS load latency, or AMD's IBS. */
struct meter *meter_sources_accesses(const struct pmu_set *set, unsigned kind);

/** Why the host's first kind of core gives no such samples, and what to change; or NULL. */
const char *meter_sources_precise_obstacle(const struct pmu_set *set);
const char *meter_sources_branches_obstacle(const struct pmu_set *set);
const char *meter_sources_accesses_obstacle(const struct pmu_set *set);
