/* Makes the records that the kernel would have written of a process, from what procfs says. */
#pragma once

#include "collect/perf_record.h"
#include "process/family.h"
#include "process/regions.h"

/** One process. Start with a zeroed one. */
struct census {
    struct regions regions; /* as last read */
};

/** Appends records for the code that is new since the last call; first an exec, if there was one.
 * `name` is the thread's. Returns whether it appended an exec. */
bool census_take(struct census *census, const struct host *host, struct thread_id thread,
                 const char *name, uint64_t time, GPtrArray *records);

void census_deinit(struct census *census);

struct perf_record *census_name(struct thread_id thread, const char *name, uint64_t time);
struct perf_record *census_exit(struct thread_id thread, uint64_t time);

/** Appends the names and mappings of a whole list of struct thread_id. */
void census_take_all(const struct host *host, const GArray *threads, uint64_t time,
                     GPtrArray *records);
