/* What this user can measure on this machine, and how to get the rest. */
#pragma once

#include "base/scope.h"
#include "host/host.h"

#include <stdbool.h>

#ifdef __x86_64__
#define ABILITIES_MAY_BURST true
#else
#define ABILITIES_MAY_BURST false
#endif

enum ability {
    ABILITY_PERF_EVENTS,
    ABILITY_KERNEL_SAMPLES,
    ABILITY_PTRACE,
    ABILITY_ATTACH, /* ptrace on a process that is not a descendant */
    ABILITY_BURSTS,
    ABILITY_COUNTERS,
    /* These depend on the CPU tables, so the caller decides them: */
    ABILITY_TOPDOWN,
    ABILITY_PRECISE,
    ABILITY_BRANCH_RECORDS,
    ABILITY_ACCESS_SAMPLES,
    ABILITY_COUNT
};

struct abilities {
    char *remedy[ABILITY_COUNT]; /* why not, and what to change; NULL where it is available */
};

/** `ptrace_refusal` is what came of trying ptrace on a child. */
struct abilities *abilities_create(const struct host *host, const struct error *ptrace_refusal);
void abilities_destroy(struct abilities *abilities);
DEFINE_AUTO(abilities)
