/* The meters of `record -e`. */
#pragma once

#include "collect/meter.h"

struct meter_asked {
    GPtrArray *meters; /* one for each event on each kind of core that has it; its owner's */
    enum {
        CLOCK_ANY,
        CLOCK_TIMER,
        CLOCK_CYCLES
    } clock;         /* if the first event is one that time can be sampled on */
    bool uses_core;  /* some take counters */
    bool take_turns; /* they do not all fit */
};

/** `list` is as for `stat -e`. Fails if an event is unknown or cannot be sampled here. */
struct error *meter_asked_parse(const struct pmu_set *set, const char *list,
                                struct meter_asked *asked);
