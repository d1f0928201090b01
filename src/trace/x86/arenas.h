/* The memory that the tracer adds to a process: one control area, and arenas for translated code,
 * each near enough to its originals for their RIP-relative operands. Children inherit none. */
#pragma once

#include "process/regions.h"
#include "trace/x86/inject.h"
#include "trace/x86/routines.h"

enum {
    ARENA_SIZE = 128 << 20,
    MAX_ARENAS = 8
};

struct arena {
    uint64_t base, top;
    struct routines routines;
    GArray *states; /* struct state, by offset */
};

struct arenas {
    struct injector injector;
    uint64_t control; /* 0 until the first arena is made */
    struct arena all[MAX_ARENAS];
    unsigned count;
    bool stranded; /* a thread may have been left to find its own way out */
    struct encodings encodings;
};

void arenas_deinit(struct arenas *arenas);

/** The arena for a region's code, mapped if need be, or NULL. The tracee must be held. */
struct arena *arenas_near(struct arenas *arenas, const struct regions *regions, uint64_t address);

/** Whether the program has left all of it alone. */
bool arenas_intact(const struct arenas *arenas, const struct regions *regions);

/** Unmaps what the program has left alone, for as long as the tracee is held. */
void arenas_unmap(struct arenas *arenas, const struct regions *regions);

/** Starts appending to an arena, and writes what was appended into the process. */
struct assembler arenas_begin(struct arenas *arenas, struct arena *arena);
bool arenas_commit(struct arenas *arenas, struct arena *arena, struct assembler *assembler);

/** Takes the page faults on the logs, so that the program need not. */
void arenas_fault_in(const struct arenas *arenas);

/** The same for the room that the next translations will take. */
void arenas_grow_ahead(const struct arenas *arenas);

/** Forgets all translated code. */
void arenas_empty(struct arenas *arenas);

bool arenas_read(const struct arenas *arenas, int32_t offset, void *bytes, size_t size);
bool arenas_write(const struct arenas *arenas, int32_t offset, const void *bytes, size_t size);

/** Turns the registers of a thread stopped in an arena into the program's own, and gives the
 * control area's head as it was. False if the process is gone. */
bool arenas_recover(const struct arenas *arenas, struct user_regs_struct *regs,
                    struct control_head *head);
