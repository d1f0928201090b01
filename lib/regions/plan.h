/* What a process counts: the events that were named, and how to get each. */
#pragma once

#include "base/region_board.h"
#include "cores.h"

enum source {
    SOURCE_NONE,
    SOURCE_CORE,  /* hardware counters */
    SOURCE_PERF,  /* another perf event */
    SOURCE_CLOCK, /* the thread's CPU clock, which like the rest needs no perf events */
    SOURCE_FAULTS,
    SOURCE_MINOR_FAULTS,
    SOURCE_MAJOR_FAULTS,
    SOURCE_SWITCHES,
};

struct planned {
    char name[BOARD_NAME_SIZE];
    enum source source;
    bool user, kernel; /* the modes to count in */
    /* For each kind of core, ready for perf_event_attr. A weight of 0 ends them. */
    struct term terms[MAX_CORE_KINDS][MAX_TERMS];
    const char *_Atomic obstacle; /* why it went uncounted, on some thread or all; or NULL */
};

struct plan {
    const struct kernel *kernel;
    struct cores cores;
    struct planned events[BOARD_EVENTS];
    unsigned count;
};

void plan_init(struct plan *plan, const struct kernel *kernel);

/** Adds the events of a list with commas, each once. False if there is no room for some. */
bool plan_add(struct plan *plan, const char *list);

/** The index of the event of that name, in any case and with '-' for '_'; or -1. */
int plan_find(const struct plan *plan, const char *name);
