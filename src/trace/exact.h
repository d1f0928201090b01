/* Runs a whole program from a code cache, with all its threads and children, and counts every
 * instruction and taken branch. One thread makes all the calls, and must block SIGCHLD. */
#pragma once

#include "binary/arch.h"
#include "process/family.h"
#include "process/launch.h"

struct exact_insn {
    uint64_t address, count;
};

struct exact_edge {
    uint64_t from, to, count;
    enum {
        EXACT_JUMP,
        EXACT_CALL,
        EXACT_RETURN
    } kind;
};

/** What ran in one process since its last counts. An address may recur; these add up. */
struct exact_counts {
    GArray *insns, *edges;
};

struct exact_sample {
    uint64_t cpu_ns; /* since the thread's last */
    bool in_kernel;
    struct registers registers; /* the program's own */
};

/** Whatever names an address comes before the `mapped` that would change its meaning. Each reason
 * is worded to follow "because". */
struct exact_observer {
    void *context;
    void (*born)(void *context, struct thread_id thread, struct thread_id parent);
    void (*mapped)(void *context, struct thread_id thread, bool exec);
    void (*ended)(void *context, struct thread_id thread);
    void (*sampled)(void *context, struct thread_id thread, const struct exact_sample *sample);
    void (*counted)(void *context, pid_t pid, const struct exact_counts *counts);
    /** A thread left the cache at an address, and ran natively for a while. */
    void (*strayed)(void *context, pid_t pid, uint64_t address, const char *reason,
                    uint64_t cpu_ns);
    /** The rest of a process's run is native, as is that of the children it has from now on. */
    void (*released)(void *context, pid_t pid, const char *reason);
};

struct exact;

/** Fails where there is no translator for the machine. Borrows the observer. */
struct error *exact_create(const struct host *host, const struct exact_observer *observer,
                           uint32_t frequency, struct exact **out);
void exact_destroy(struct exact *exact);
DEFINE_AUTO(exact)

/** In place of launch_start. */
struct error *exact_start(struct exact *exact, struct launch *launch, int *status);

/** Serves the program's threads until the clock reads `deadline`, or the program exits. */
void exact_run(struct exact *exact, uint64_t deadline);

/** Whether job control has stopped the program. Its children must still be served. */
bool exact_is_stopped(const struct exact *exact);

/** Gives the last counts, and lets whatever still runs go on natively. */
void exact_finish(struct exact *exact);
