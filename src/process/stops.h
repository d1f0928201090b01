/* Stops running threads for a moment each, to read their registers and stacks. A thread is attached
 * only from the request to its stop, so between stops it can be debugged, and is told of no signal
 * that it ignores. One thread makes all the calls, and must end when it is done. */
#pragma once

#include "base/scope.h"
#include "host/host.h"
#include "process/fault_mark.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    STOPS_REGISTERS = 18,
    STOPS_STACK_SIZE = 65536
};

struct stopped {
    pid_t tid;
    bool seen; /* or else it is gone, or stopped for a signal, and nothing below is set */
    bool wide; /* it runs 64-bit code */
    bool in_syscall;
    enum fault_mark fault;
    uint64_t registers[STOPS_REGISTERS]; /* in the order of a perf sample */
    uint64_t time;                       /* at which it was still held */
    uint64_t held_ns;                    /* while we waited for a CPU, and then worked */
    size_t stack_size;
    uint8_t stack[STOPS_STACK_SIZE];
};

struct stops;

/** Whether a process can be stopped. Does not disturb it. Any thread may call. */
struct error *stops_probe(const struct host *host, pid_t pid);

/** The exit of `child`, a child of this process or 0, is left for its parent to collect. */
struct stops *stops_create(const struct host *host, pid_t child);

/** Asks a thread to stop, which it does when it next runs. False, with errno, if refused. */
bool stops_ask(struct stops *stops, pid_t tid);

/** How many threads were asked, and have yet to be returned by stops_next. */
unsigned stops_pending(const struct stops *stops);

/** Waits for a thread to stop, and lets it go. NULL at the deadline, or if none is pending. The
 * result is valid until the next call. Call it often in any case: it also lets threads that died
 * attached finish their exit. */
const struct stopped *stops_next(struct stops *stops, uint64_t deadline);

void stops_destroy(struct stops *stops);
DEFINE_AUTO(stops)
