/* Undoes what being stopped did to a thread's system call. A stop acts on a call as a signal does:
 * most calls restart by themselves, but some fail with EINTR, some transfer less than they should,
 * and an exec under ptrace loses its privileges. Once the registers are stored, the thread finishes
 * the call with no further help. */
#pragma once

#include "process/tracee.h"

/** Mends the call, if any, that a stopped thread is returning from, and stores its registers.
 * `*own` receives the registers as the program's own code left them. True if it changed any. */
bool mend_call(struct tracee *tracee, const struct host *host, struct user_regs_struct *own);

/** For a thread that has just made the call which finishes a mended one: gives it the registers
 * with which it would go back to the program's code. False if it is anywhere else. */
bool mend_leave_stub(const struct memory *memory, struct tracee *tracee);
