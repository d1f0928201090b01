/* Runs a command once and measures it. Each run has a process group of its own, which ends with it.
 * Its output goes into pipes and is dropped: some programs do less work for /dev/null. */
#pragma once

#include "base/scope.h"
#include "base/trials.h"
#include "host/host.h"

struct runner;

struct run_request {
    char *const *argv;
    const char *input; /* the file for its stdin */
    unsigned controls;
    int cpu;          /* for CONTROL_PIN */
    unsigned padding; /* bytes to add to the environment, unless exact */
    double timeout;   /* seconds, or INFINITY */
    bool exact;       /* count its instructions, and measure nothing else */
    bool watched;     /* see whether it is parallel, which disturbs its time */
};

struct run_outcome {
    struct run_figures figures;
    int interruption;   /* a signal to this process, which cut the run short; or 0 */
    unsigned refused;   /* controls */
    bool left_children; /* which were killed */
    bool parallel;      /* it was watched, and often had several threads ready to run */
    bool uncounted;     /* a little of an exact run was native */
};

/** Until it is destroyed, SIGINT and the like only end a run. The caller must have one thread. */
struct error *runner_create(const struct host *host, struct runner **out);
void runner_destroy(struct runner *runner);
DEFINE_AUTO(runner)

/** An error is worded to follow the command's name. Its code is ETIMEDOUT after the timeout. */
struct error *runner_run(struct runner *runner, const struct run_request *request,
                         struct run_outcome *outcome);
