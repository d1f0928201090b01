/* The processes and the kernel of a perf.data, as of the last record applied, and the names of
 * their addresses. */
#pragma once

#include "collect/names_owner.h"
#include "import/perf_binaries.h"

struct perf_tasks {
    struct modules *modules;
    struct processes *processes;
    struct names *names;
    struct perf_binaries binaries;
    struct address_space *kernel;
    uint64_t changes; /* rises whenever an address may have changed its meaning */
};

/** Takes `kallsyms`, as perf_binaries_init does. */
void perf_tasks_init(struct perf_tasks *tasks, const struct perf_places *places, char *kallsyms,
                     const struct perf_header *header, const struct event_sink *sink);
void perf_tasks_deinit(struct perf_tasks *tasks);

/** Applies a record of a mapping, a name, a fork or an exit. False if it is malformed. */
bool perf_tasks_apply(struct perf_tasks *tasks, struct raw_record record, uint64_t time);

/** Never NULL. */
struct process *perf_tasks_process(struct perf_tasks *tasks, uint32_t pid, uint64_t time);

uint32_t perf_tasks_kernel_location(struct perf_tasks *tasks, uint64_t address);

/** Stands for all that ran in a virtual machine. */
uint32_t perf_tasks_guest_location(struct perf_tasks *tasks);

/** For an address that may be the process's or the kernel's. It is kept even if it is in neither.
 */
uint32_t perf_tasks_any_location(struct perf_tasks *tasks, struct process *process,
                                 uint64_t address);
