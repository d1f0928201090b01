/* What this machine's perf events allow, and what to do where they, or ptrace, are refused. */
#pragma once

#include "base/error.h"
#include "host/host.h"

#include <stdbool.h>

/** Whether the cycles event counts on every CPU. Some hypervisors accept it and count nothing. */
bool perf_access_has_cycles(const struct host *host);

/** How long a cycle takes just now, in nanoseconds; 0 if they are not counted. */
double perf_access_cycle_ns(const struct host *host);

/** Opens and closes a timer event. Returns 0, or the errno of the refusal. */
int perf_access_try_timer(const struct host *host, bool with_kernel);

/** Whether this process may open even the least of events. */
bool perf_access_is_granted(const struct host *host);

/** Whether its events may count in the kernel too. */
bool perf_access_covers_kernel(const struct host *host);

/** Whether a hypervisor stands before the counters. Only x86 tells. */
bool perf_access_is_virtual(const struct host *host);

/** The highest sampling frequency that the kernel accepts. */
unsigned perf_access_max_frequency(const struct host *host);

/** The setting to change, given the errno of a refused perf_event_open. The caller frees it. */
char *perf_access_remedy(const struct host *host, int code);

/** Likewise for ptrace. */
char *perf_access_ptrace_remedy(const struct host *host);
