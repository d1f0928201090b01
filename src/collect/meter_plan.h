/* What a recording samples besides time. It starts with two levels of the top-down tree, and grows
 * while the program runs: a class that is high gets its children counted, and its precise event
 * sampled. One thread uses it; others may read a meter, which never changes once it is listed. */
#pragma once

#include "collect/meter.h"

struct meter_plan {
    struct pmu_set *set;
    GPtrArray *meters;       /* struct meter, at id - 1 */
    uint64_t period_ns;      /* roughly, between a group's readings */
    bool cycles;             /* time is to be sampled on cycles, and not by the timer */
    bool has_asked;          /* some meters are those of -e */
    bool take_turns;         /* those do not all fit the counters */
    struct plan_kind *kinds; /* private */
};

/** `events` is the list of -e, or NULL. Unless that takes a counter or starts with the timer, the
 * plan chooses more. */
struct error *meter_plan_create(const struct host *host, const char *events, uint32_t frequency,
                                struct meter_plan **out);
void meter_plan_destroy(struct meter_plan *plan);
DEFINE_AUTO(meter_plan)

/** Whether a meter is opened in each busy thread, and not inherited with the samples of time. */
static inline bool meter_is_by_thread(const struct meter *meter)
{
    return meter->event.role != METER_ASKED && meter->event.role != METER_CLOCK;
}

/** Tells it of a group's reading. */
void meter_plan_note(struct meter_plan *plan, const struct meter *meter, const uint64_t *values);

/** Judges the readings since it last did, if there are enough. It may add meters. */
void meter_plan_review(struct meter_plan *plan);
