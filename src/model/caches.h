/* The data side. Simulated caches only say which accesses could have been slow; timing says how
 * slow they were, since no simulation knows what prefetchers and other guests did. */
#pragma once

#include "cpu/calibration.h"
#include "model/step.h"
#include "model/tags.h"
#include "model/window.h"

struct caches {
    struct tags l1, l2, tlb, huge_tlb;
    uint64_t short_stream; /* bytes */
};

void caches_init(struct caches *caches, const struct core *core);
void caches_deinit(struct caches *caches);
void caches_clear(struct caches *caches);

/** Runs one access of an instruction. The result is untimed. */
struct touch caches_touch(struct caches *caches, struct op *op, unsigned access, uint64_t address);

/** Turns each access's raw timing into its latency above L1, and tallies them. */
void caches_settle(GArray *steps, GArray *tallies, const struct calibration *calibration,
                   struct conditions conditions);
