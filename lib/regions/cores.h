/* The kinds of core that this machine has, each with its unit in the kernel and its table. */
#pragma once

#include "kernel.h"
#include "tables.h"

struct cores {
    unsigned count; /* at least 1 */
    struct core_kind {
        uint32_t type;                   /* for perf_event_attr */
        const struct table_event *table; /* or NULL */
    } kinds[MAX_CORE_KINDS];
    uint64_t user_access; /* the bit of config1 that asks for it, where one must ask; or 0 */
};

void cores_init(struct cores *cores, const struct kernel *kernel);
