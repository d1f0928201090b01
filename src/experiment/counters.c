#include "experiment/counters.h"

#include <math.h>

/* In the order of the measures, from MEASURE_CYCLES. */
static const char *const EVENTS[] = {"cycles", "instructions", "branch-misses", "cache-misses",
                                     NULL};

struct pmu_set *counters_detect(const struct host *host)
{
    AUTO(pmu_set) set = pmu_set_detect(host);
    return set->units[0].present ? g_steal_pointer(&set) : NULL;
}

struct counting *counters_open(const struct pmu_set *set, pid_t pid)
{
    g_autofree char *list = g_strjoinv(",", (char **)EVENTS);
    struct counting *counting = NULL;
    AUTO(error) error = counting_create(set, list, 0, &counting);
    if (!error)
        counting_open(counting, pid);
    return counting;
}

void counters_read(const struct counting *counting, struct run_figures *figures)
{
    AUTO(pmu_run) run = pmu_run_create();
    counting_read(counting, run);
    for (int event = 0; EVENTS[event]; event++) {
        double sum = 0;
        for (unsigned i = 0; i < run->readings->len; i++) {
            const struct pmu_reading *reading = pmu_run_reading(run, i);
            if (!g_str_equal(reading->name, EVENTS[event]))
                continue;
            if (reading->state == PMU_COUNTED) {
                sum += reading->count.value;
                figures->scaled |= reading->count.coverage < 1;
            } else if (run->time_shares[MAX(reading->kind, 0)] > 0) {
                sum = NAN;
            }
        }
        // Some hypervisors accept an event and count nothing.
        figures->of[MEASURE_CYCLES + event] = sum > 0 ? sum : NAN;
    }
}
