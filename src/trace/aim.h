/* Where a burst should begin: in functions that are hot, and that bursts have met too seldom. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    AIM_MAX_MARKS = 4
};

struct mark {
    uint64_t function; /* its start */
    uint64_t address;  /* an instruction in it that was sampled */
    uint32_t size;
    uint32_t dwell_ns; /* for the thread to run there first, lest bursts see only how it begins */
};

/** With no marks, a burst begins wherever the thread is. */
struct aim {
    uint32_t pid, tid;
    bool brief; /* the thread is not expected to stay in them, so the burst logs at once */
    unsigned count;
    struct mark marks[AIM_MAX_MARKS];
};
