/* One thing that a recording samples besides time, and how the kernel is asked for it. */
#pragma once

#include "cpu/pmu_schedule.h"
#include "recording/meter_events.h"

struct meter {
    struct event_meter event; /* it owns the name */
    const struct pmu *unit;
    struct pmu_group group;      /* counting events, which go into one group with the next */
    struct perf_event_attr attr; /* the one that samples */
};

/** Takes over `name`. The sample has an address, a thread and a time, and no period is set. */
struct meter *meter_create(const struct pmu_set *set, unsigned kind, enum meter_role role,
                           char *name, struct perf_event_attr attr);
void meter_destroy(struct meter *meter);
DEFINE_AUTO(meter)

struct meter_fds {
    unsigned count;
    int fds[PMU_GROUP_LIMIT + 1]; /* the one that samples is the last */
};

/** Starts it in one thread, on every CPU. Gives 0, or an errno with nothing left open. */
int meter_open(const struct meter *meter, pid_t tid, struct meter_fds *out);
void meter_close(struct meter_fds *fds);

/** Whether the kernel accepts it: 0, or an errno. */
int meter_try(const struct meter *meter);

/** The same, at the highest precision from `most` down to `least`, which it then keeps. */
int meter_try_precisely(struct meter *meter, unsigned most, unsigned least);
