/* Whether a thread can be traced with no risk to its program. When in doubt, it cannot. */
#pragma once

#include "process/regions.h"
#include "process/status.h"

/* Each of these gives NULL, or the reason against, worded to follow "because". */

/** Whether the program can be traced at all. This holds until an exec. */
const char *eligible_program(const struct host *host, pid_t tid, const struct regions *regions);

/** Whether the thread can be stopped now, and make calls for the tracer. `own` is the tracer's. */
const char *eligible_to_hold(const struct host *host, pid_t tid, const struct thread_status *status,
                             const struct thread_status *own);

/** The same for a thread that has forked lately, and so may be in the middle of another fork. */
const char *eligible_between_children(const struct host *host, const struct thread_status *status);

/** Whether the process can spare the tracer some memory. */
const char *eligible_for_memory(const struct host *host, pid_t tid,
                                const struct thread_status *status);

/** A signal that can stop the thread, and is harmless should it be delivered after all; or 0. */
int eligible_signal(const struct thread_status *status, const struct regions *regions);

/** Whether reading its memory twice could be noticed, as it can be by a device. */
bool eligible_maps_device(const struct regions *regions);
