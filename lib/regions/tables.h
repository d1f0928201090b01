/* Event names and codes. tools/library_events.py writes them during the build, from the same files
 * in data/counters that the program uses. Each array ends with a zeroed item. */
#pragma once

#include <stdint.h>

enum {
    MAX_CORE_KINDS = 3,
    MAX_TERMS = 4
};

/** One counter's part in an event. A `type` of PERF_TYPE_RAW stands for that of the core. */
struct term {
    uint32_t type, weight;
    uint64_t config, config1;
};

struct table_event {
    const char *name;
    const struct term *terms;
    unsigned term_count;
};

struct table_cpu {
    const char *pattern;                              /* a POSIX extended one, for its id */
    const struct table_event *tables[MAX_CORE_KINDS]; /* performance, efficiency, low-power */
};

extern const struct table_event tables_portable[];
extern const struct table_cpu tables_cpus[];
