/* ptrace, for requests that return no data. */
#pragma once

#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

/* By number, since a program that imports the function gets no bursts. stallmap copes with a
 * refused attach, so it can be profiled like any other program. */
static inline long ptrace_request(enum __ptrace_request what, pid_t tid, uintptr_t address,
                                  uintptr_t data)
{
    return syscall(SYS_ptrace, (long)what, (long)tid, address, data);
}
