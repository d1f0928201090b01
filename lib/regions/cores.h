/* The kinds of core that this machine has, each with its unit in the kernel and its table. */
#pragma once

#include "kernel.h"
#include "tables.h"

struct cores {
    unsigned count; /* at least 1 */
    struct core_kind {
        uint32_t type;                   /* for perf_event_attr */
        const struct table_event *table; /* or NULL */
        char name[32];                   /* of its unit, or "" */
    } kinds[MAX_CORE_KINDS];
    uint64_t user_access; /* the bit of config1 that asks for it, where one must ask; or 0 */
};

void cores_init(struct cores *cores, const struct kernel *kernel);

/** Finds an event that the kernel lists for a unit, if it is a plain number, as all of Arm's are.
 */
bool cores_find_event(const struct core_kind *kind, const struct kernel *kernel, const char *name,
                      struct term *term);
