/* A CPU's performance monitoring units: one for each kind of core, each with its table.
 *
 *     pmu_set_detect                        which units, and which tables
 *     pmu_event_resolve, pmu_metric_needs   from names to events
 *     pmu_schedule_add                      from events to groups that fit the counters
 *     pmu_event_attr                        for perf_event_open
 *     pmu_metric_evaluate                   from counts to figures */
#pragma once

#include "cpu/pmu_table.h"
#include "host/host.h"

#define PMU_DEVICES "/sys/bus/event_source/devices"

enum {
    PMU_MAX_KINDS = 4
};

struct pmu {
    char *name; /* the kernel's: "cpu", "cpu_atom", "armv8_pmuv3_0" */
    struct pmu_table *table;
    const struct host *host; /* NULL for a CPU that is only named */
    bool present;            /* the kernel has a driver for it */
    uint32_t type;           /* for perf_event_attr */
    char *cpus;              /* "0-7,16" if there are other kinds of core; else NULL */
    unsigned counters;       /* general ones: the table's, or fewer if the kernel grants fewer */
    bool watchdog;           /* the NMI watchdog holds a counter for cycles */
    double smt;              /* 1 if cores run two threads, 0 if not, NAN if unknown */
};

struct pmu_set {
    char *model; /* as --cpu takes it, or NULL for a CPU with only the generic table */
    char *id;    /* "GenuineIntel-6-8F-8" or "Arm-41-D49-0-2"; "" if unknown */
    unsigned count;
    struct pmu units[PMU_MAX_KINDS]; /* at least one; the performance cores come first */
};

/** The host's. Where it has no counters, the one unit is not `present`. */
struct pmu_set *pmu_set_detect(const struct host *host);

/** A `model` of NULL gives the generic table. */
struct error *pmu_set_named(const char *model, struct pmu_set **out);

void pmu_set_destroy(struct pmu_set *set);
DEFINE_AUTO(pmu_set)

/** A number in the unit's "caps" folder, such as "branches"; 0 if there is none. */
unsigned pmu_capability(const struct pmu *unit, const char *name);

/** Whether a CPU is of the unit's kind. */
bool pmu_has_cpu(const struct pmu *unit, int cpu);

/** The names that pmu_set_named takes. Free them with g_strfreev. */
char **pmu_models(void);

/** Whether a pattern of the vendors' map files, with or without a stepping, covers a set's id. */
bool pmu_id_matches(const char *pattern, const char *id);
