/* Another thread can unload a library during a burst, and load a second in its place. A word of the
 * library's build ID is the witness that it is still there: translated code checks it on each way
 * in. Once a thread is inside, a correct program leaves the library alone. */
#pragma once

#include "process/memory.h"
#include "process/regions.h"

struct witness {
    uint64_t address; /* 0 if there is none */
    uint32_t value;
};

/** False for code that is never unloaded: the executable's, the vDSO's and glibc's. */
bool witness_is_needed(const struct regions *regions, const struct region *code);

struct witness witness_find(const struct memory *memory, const struct regions *regions,
                            const struct region *code);

/** Whether it reads as it did, or there is none. */
bool witness_holds(const struct memory *memory, struct witness witness);
