/* Makes a stopped thread run a system call for the tracer. */
#pragma once

#include "process/memory.h"
#include "process/regions.h"
#include "process/tracee.h"

struct injector {
    struct tracee *tracee;
    const struct memory *memory;
    uint64_t stub; /* where the call is made from */
};

/** Finds the place for the stub. False if there is none. */
bool injector_aim(struct injector *injector, const struct regions *regions);

/** Returns the call's result, or a negated errno. The thread's registers are as before. Afterwards
 * the tracee may no longer be held, if a signal came first. */
int64_t inject_syscall(const struct injector *injector, uint64_t number, const uint64_t args[6]);
