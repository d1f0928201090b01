/* Walks the calling thread's stack by call frame information, which is looked up once for each
 * return address. It stops at generated code, a signal frame or a rule that needs an expression. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    WALK_MAX_FRAMES = 64
};

struct frame {
    const char *caller_frame;
    uintptr_t return_address;
#ifdef __aarch64__
    const char *top; /* elsewhere, the frame ends here */
#endif
};

#ifdef __aarch64__
#define WALK_OWN_FRAME                                                                             \
    (&(struct frame){*(const char **)__builtin_frame_address(0),                                   \
                     (uintptr_t)__builtin_return_address(0), __builtin_dwarf_cfa()})
#else
#define WALK_OWN_FRAME __builtin_frame_address(0)
#endif

struct walk {
    size_t depth;
    uintptr_t addresses[WALK_MAX_FRAMES]; /* return addresses, outermost first */
};

static inline uint64_t walk_extend(uint64_t caller_hash, uintptr_t address)
{
    uint64_t mixed = address * 0x9e3779b97f4a7c15U;
    return caller_hash * 0xd1342543de82ef95U + (mixed ^ mixed >> 29);
}

/** The callers of the function that owns `frame`, as the hash that walk_extend gives from 0 and the
 * outermost in. `walk` may be NULL. */
uint64_t walk_stack(const struct frame *frame, struct walk *walk);

/** Call when code has been unloaded. */
void walk_forget(void);
