/* The running kernel's symbols. Listing them takes as long as a first pass over a million samples,
 * so it can be begun ahead of need, on another thread. */
#pragma once

#include "binary/symbols.h"
#include "host/host.h"

struct running_kernel {
    const struct host *host;
    GThread *reader;
    int busy_cpu;            /* with the first pass */
    char *text;              /* of /proc/kallsyms, or NULL */
    struct symbols *symbols; /* NULL if their addresses are hidden; a caller may take them */
};

void running_kernel_begin(struct running_kernel *kernel);

/** Fills in `text` and `symbols`, if that has not been done. */
void running_kernel_finish(struct running_kernel *kernel);

void running_kernel_deinit(struct running_kernel *kernel);
