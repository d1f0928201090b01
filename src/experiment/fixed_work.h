/* Times the same work again and again, to show how noisy the machine is now. */
#pragma once

#include "host/noise_sources.h"

enum {
    FIXED_WORK_RUNS = 60
};

/** Takes about a third of a second, and gives what else went on meanwhile. With `seconds` NULL it
 * only waits; otherwise that gets the time of each run. */
struct noise_sources *fixed_work_time(const struct host *host, double seconds[FIXED_WORK_RUNS]);
