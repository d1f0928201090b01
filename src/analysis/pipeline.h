/* A function's loops: what the tables predict for each, beside what a recording measured. A figure
 * that is unavailable is NAN. */
#pragma once

#include "analysis/prediction.h"

struct pipeline_loop {
    uint32_t offset; /* of its header */
    bool innermost;
    struct prediction prediction; /* for its likeliest path */
    double path_share;            /* of iterations that take that path, estimated */
    double time;                  /* share of the function's own, without inner loops' */
    double iterations;            /* in the whole run; estimated, unless the pipeline is `exact` */
    /* Cycles: sampled time over iterations, with a 95% interval. */
    double measured, measured_low, measured_high;
    bool slower;                   /* even the interval's low end is well above the prediction */
    bool faster;                   /* even its high end is well below */
    const struct finding *finding; /* the costliest in it that the prediction leaves out, or NULL */
};

/** Micro-ops a cycle on some ports, over all of the function. */
struct port_use {
    char *ports;      /* as the predicted are named, with "+" between: "p2+p3" */
    double measured;  /* by counters */
    double predicted; /* by the hottest loop, at its predicted pace */
};

struct pipeline {
    const struct core *core;
    bool exact;          /* iterations and shares of paths were counted */
    GArray *loops;       /* struct pipeline_loop: hottest first; else innermost, then longest */
    GArray *port_uses;   /* struct port_use; empty unless counters measured them on this core */
    unsigned cold;       /* loops left out, as they were never seen to run */
    unsigned too_long;   /* loops left out for their length */
    double usable_width; /* what a sibling hyperthread left the recorded threads, if notably less */
};

/** `function` has stored x86-64 code. If it has no samples, every loop is listed. The arguments
 * must outlive the result. */
struct pipeline *pipeline_create(const struct profile *profile, const struct diagnosis *diagnosis,
                                 const struct profile_function *function, struct core *core);
void pipeline_destroy(struct pipeline *pipeline);
DEFINE_AUTO(pipeline)
