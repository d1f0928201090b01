/* Turns what a thread did in a burst into counts and the model's results, and learns the machine's
 * clock and width on the way. */
#pragma once

#include "trace/tracer.h"
#include "trace/x86/phases.h"

struct reducer {
    struct core *core;
    char *cpu_name;
    struct calibration calibration;
    struct model *model; /* NULL until calibrated */
    double width_sum, ghz_sum;
    unsigned widths, clocks;
};

struct error *reducer_init(struct reducer *reducer, const struct host *host);
void reducer_deinit(struct reducer *reducer);

/** These are as the tracer's. The burst must have its regions and its thread's base. */
void reducer_calibrate(struct reducer *reducer);
struct event_machine reducer_machine(const struct reducer *reducer);
void reducer_reduce(struct reducer *reducer, const struct phases *phases, struct burst *burst);
