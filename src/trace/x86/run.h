/* Runs a held thread in the code cache, and translates what it runs into. */
#pragma once

#include "trace/x86/phases.h"

enum {
    SHORTEST_RUN_NS = 50000
};

struct run {
    struct phases *phases;
    bool expects_misses; /* they come in rows */
    bool over;           /* the thread cannot or need not go on in the cache */
    /* In the latest mode: */
    unsigned resumes, answers;
    uint64_t answering_ns;
};

/** Sets a word of the control area. */
void run_write(struct run *run, int32_t offset, uint64_t value);

/** Runs a mode for some CPU time, after the gauge if that is asked for. Returns the time it took,
 * and leaves the thread's registers the program's again. */
uint64_t run_mode(struct run *run, enum mode mode, uint64_t cpu_ns, bool gauge);
