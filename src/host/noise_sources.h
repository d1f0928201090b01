/* What makes a machine's timings vary, and the command that would stop each. It only reads. */
#pragma once

#include "base/scope.h"
#include "host/host.h"

enum noise_source_kind {
    NOISE_GOVERNOR,
    NOISE_TURBO,
    NOISE_SMT,
    NOISE_ASLR,
    NOISE_HUGE_PAGES,
    NOISE_QUOTA,
    NOISE_STEAL,
    NOISE_LOAD,
    NOISE_SOURCE_COUNT
};

struct noise_source {
    char *state;        /* NULL if the machine does not tell */
    const char *remedy; /* NULL unless it adds noise */
};

struct noise_sources {
    struct noise_source of[NOISE_SOURCE_COUNT];
};

/** Load and steal are those since `before`, which is from cpu_times_read. `own_seconds` is the
 * CPU time that the caller used meanwhile. */
struct noise_sources *noise_sources_create(const struct host *host, const GArray *before,
                                           double own_seconds);
void noise_sources_destroy(struct noise_sources *sources);
DEFINE_AUTO(noise_sources)
