/* The events that carry what was sampled or counted besides time. Meters have ids of their own,
 * which start at 1 and are defined before use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum meter_role {
    METER_ASKED,        /* sampled because the user named it */
    METER_GROUP,        /* counters that are read together, at each tick of a timer */
    METER_CLOCK,        /* its samples are the samples of time on one kind of core */
    METER_INSTRUCTIONS, /* sampled to tell how they divide among functions */
    METER_LOCATOR,      /* sampled to find a class in the code */
    METER_BRANCHES,     /* it gives only event_branches */
    METER_ACCESSES,     /* it gives only event_accesses */
    METER_ROLE_COUNT
};

struct event_meter {
    uint32_t id;
    enum meter_role role;
    const char *name;    /* of its event; for a group, of each, with spaces between */
    const char *model;   /* whose table has those names, as --cpu takes it; or "" */
    const char *locates; /* a class of that table, or "" */
    uint32_t kind;       /* of core: the place of its table among the model's */
    bool smt;            /* cores ran two threads */
    bool precise;        /* a sample is on the instruction that caused it */
    bool unwound;        /* its samples say whether their stacks are whole */
    bool leads;          /* views weigh it in place of time, unless they are told otherwise */
};

/** How the function of a reading relates to those of the group's two readings before it. */
enum reading_course {
    COURSE_ARRIVED,
    COURSE_STAYED,   /* it is the last one's */
    COURSE_RETURNED, /* it is not, but it is that of the one before */
    COURSE_COUNT
};

/** What a group counted in one thread, in user mode, since its last reading. */
struct event_reading {
    uint32_t pid, tid;
    uint64_t time;
    uint64_t weight; /* nanoseconds of user time */
    uint32_t meter, location;
    enum reading_course course;
    const uint64_t *values; /* one for each name */
    size_t count;
};
