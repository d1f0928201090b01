/* A table's formulas: which events each needs, and what it comes to for some counts. */
#pragma once

#include "cpu/pmu_event.h"

/** One event's count in one group. */
struct pmu_count {
    struct pmu_event event;
    unsigned group;
    double value;    /* scaled to the whole time; NAN if its group never ran */
    double coverage; /* the share of that time in which it was on a counter */
};

struct pmu_counts {
    const struct pmu *pmu;
    const struct pmu_count *counts; /* those of a group are adjacent */
    size_t count;
    unsigned modes; /* of the events that a formula takes, where it names none */
    double tsc_hz;  /* or NAN. Only levels below 3 use it */
};

struct pmu_value {
    double value;     /* or NAN */
    double coverage;  /* the least among its events */
    bool complete;    /* every event that it needs is among the counts, if only as NAN */
    bool mixed;       /* its events were counted at different times */
    bool approximate; /* a stand-in took an event's place */
    bool impossible;  /* a share that lies outside 0 to 1 by more than rounding */
};

/** Takes the counts from the group that has most of them, and the rest from the best covered. */
struct pmu_value pmu_metric_evaluate(const struct pmu_metric *metric,
                                     const struct pmu_counts *counts);

/** Whether it is the micro-ops a cycle on some ports, which its name lists: "port_2_3". */
static inline bool pmu_metric_is_port(const struct pmu_metric *metric)
{
    return metric->kind == PMU_HELPER && g_str_has_prefix(metric->name, "port_");
}

typedef bool pmu_event_test(void *context, const char *name, const struct pmu_event *event);

/** Appends each struct pmu_event that a metric needs, once. One that fails the test gives way to
 * its stand-in; false if it has none. */
bool pmu_metric_needs(const struct pmu *pmu, const struct pmu_metric *metric,
                      pmu_event_test *is_available, void *context, GArray *events);
