/* How each CPU has spent its time since the machine started. */
#pragma once

#include "host/host.h"

#include <glib.h>

/** In seconds. `stolen` is what a hypervisor gave to others. */
struct cpu_times {
    double busy, idle, stolen;
};

/** An array by CPU id, all 0 for one that is offline. Empty if procfs does not tell. */
GArray *cpu_times_read(const struct host *host);
