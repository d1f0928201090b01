/* The out-of-order core. Instructions enter in order as width and room allow, run when their
 * operands and a port are ready, and retire in order. Each is charged the time for which it held
 * up retirement, which is also what a timer sample measures. */
#pragma once

#include "cpu/calibration.h"
#include "model/step.h"

/** The core as a trace found it. */
struct conditions {
    double ghz;
    double width;       /* what a sibling hyperthread left of it */
    double timer_ns;    /* what timing a hit reads; 0 for the calibrated figure */
    bool shares_memory; /* with other threads or processes */
};

/** What became of one step on the real machine. Times are in CYCLE_PARTS. */
struct moment {
    int32_t dispatched, started, done, retired; /* it starts when it has its operands and a port */
    int32_t load_latency;                       /* from its address to the value, if it loads */
    int32_t store_latency;                      /* from the data of `store` to that value */
    unsigned store;                             /* 1 + the step whose store it read, or 0 */
    bool blocked;                               /* that store could not be forwarded */
};

/** Adds each step's time on every what-if machine to its tally. */
void window_run(const GArray *steps, GArray *tallies, const struct core *core,
                const struct calibration *calibration, struct conditions conditions);

/** Likewise, and fills in a moment for each step. They must start as zeros. */
void window_watch(const GArray *steps, GArray *tallies, const struct core *core,
                  const struct calibration *calibration, struct conditions conditions,
                  struct moment *moments);
