/* Tells whether a thread that ptrace stopped was in a page fault. */
#pragma once

#include "process/family.h"

#include <stdbool.h>
#include <stdint.h>

/** What its registers show. */
enum fault_mark {
    FAULT_UNMARKED,
    FAULT_MARKED,
    FAULT_OR_REPEAT, /* the processor marks an interrupted string instruction in the same way */
};

/** Call for each stop. `*faults` is the thread's own, and starts at 0. */
bool fault_mark_holds(enum fault_mark mark, const struct host *host, struct thread_id thread,
                      uint64_t *faults);
