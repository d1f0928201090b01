/* Counts events over a whole run, in all its threads and children. */
#pragma once

#include "cpu/pmu_run.h"

struct counting;

/** Chooses the events and their groups. `events` is a list with commas, in which braces keep some
 * together. If it is NULL they are those of the ratios, and of the top-down tree down to `level`.
 * The set is the host's, and must outlive the result. */
struct error *counting_create(const struct pmu_set *set, const char *events, unsigned level,
                              struct counting **out);
void counting_destroy(struct counting *counting);
DEFINE_AUTO(counting)

/** Counting starts when the process next executes a program. What is refused shows in the run. */
void counting_open(struct counting *counting, pid_t pid);

/** Adds a reading for each event in each group. */
void counting_read(const struct counting *counting, struct pmu_run *run);

/** Why the host cannot count level 1 of the top-down tree, or NULL. */
const char *counting_topdown_obstacle(const struct pmu_set *set);

/** Splits at the commas that are outside braces and a unit's slashes. Free it with g_strfreev. */
char **counting_split_list(const char *list);

/** Whether an event, limited to user mode, would open and count nothing. */
bool counting_happens_in_kernel(const struct pmu_event *event);
