/* A process's address space, as procfs lists it. */
#pragma once

#include "host/host.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct region {
    uint64_t start, end, offset, inode;
    bool readable, writable, executable, shared;
    const char *path; /* "" when anonymous */
};

struct regions {
    pid_t tid;
    struct region *all; /* by address */
    size_t count;
    char *text;
};

/** False, with nothing to release, when the thread is gone. */
bool regions_init(struct regions *regions, const struct host *host, pid_t tid);
void regions_deinit(struct regions *regions);
struct regions regions_copy(const struct regions *regions);

/** The region that holds an address, or NULL. */
const struct region *regions_find(const struct regions *regions, uint64_t address);

/** The first region whose path contains `text`, or NULL. */
const struct region *regions_named(const struct regions *regions, const char *text);

/** Whether the process runs under a sanitizer, which needs ptrace for itself. */
bool regions_show_sanitizer(const struct regions *regions);
