/* Finds, on this machine, the files and the kernel that a perf.data recorded. A file is used only
 * if it is the recorded build or, where no build id was recorded, if nothing says that it is not.
 */
#pragma once

#include "collect/modules.h"
#include "import/perf_header.h"

struct perf_places {
    const struct host *host; /* mapped files are looked for under its root */
    const char *cache;       /* perf's build-id cache, or NULL */
};

struct perf_binaries {
    struct perf_places places;
    const struct perf_header *header;
    struct modules *modules;
    GHashTable *doubts; /* by module: an enum doubt */
    char *kallsyms;     /* the host's, if it has been read ahead; owned */
};

/** Takes `kallsyms`, which may be NULL. */
void perf_binaries_init(struct perf_binaries *binaries, const struct perf_places *places,
                        char *kallsyms, const struct perf_header *header, struct modules *modules);
void perf_binaries_deinit(struct perf_binaries *binaries);

/** The module for a mapping in a process. Never NULL; it is bare if its file was not found. */
struct module *perf_binaries_find(struct perf_binaries *binaries,
                                  const struct perf_mapping *mapping);

/** Likewise for the kernel, or one of its modules. These are always bare. */
struct module *perf_binaries_find_kernel(struct perf_binaries *binaries,
                                         const struct perf_mapping *mapping);

/** Says which of the modules that were used have no names, or names that could not be checked. */
void perf_binaries_emit_notices(const struct perf_binaries *binaries,
                                const struct event_sink *sink);
