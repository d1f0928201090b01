/* Turns the periods of one CPU's cycles samples into time. The kernel steers the period towards a
 * frequency, but starts far too low and can overshoot twentyfold, so a sample's period is its only
 * true weight. */
#pragma once

#include <stdint.h>

enum {
    CYCLE_CLOCK_MEMORY = 16
};

struct cycle_clock {
    double slowest;                    /* of believable cycles, in nanoseconds */
    double recent[CYCLE_CLOCK_MEMORY]; /* likewise */
    unsigned seen;
    uint32_t last_tid;
    uint64_t last_time;
};

/** `cycle_ns` is as measured before the run. */
void cycle_clock_init(struct cycle_clock *clock, double cycle_ns);

/** The nanoseconds that the next sample stands for. */
uint64_t cycle_clock_weigh(struct cycle_clock *clock, uint32_t tid, uint64_t time, uint64_t cycles);
