/* Walks a copied stack by call frame information, and by frame pointers where there is none. */
#pragma once

#include "binary/address_space.h"

enum {
    UNWIND_MAX_FRAMES = 8192 /* as many return addresses as 64 KiB can hold */
};

struct backtrace {
    size_t depth;
    bool whole;      /* it ends at the entry of its program or thread */
    uint64_t cut_at; /* the top of the frame that the copy was too short for, or 0 */
    /* Run-time addresses, innermost first. In a caller, the return address less one. */
    uint64_t addresses[UNWIND_MAX_FRAMES];
};

/** `in_syscall` says that the thread is inside the system call instruction before its program
 * counter; the trace then starts at that instruction. */
void unwind(const struct address_space *space, struct registers registers, bool in_syscall,
            const struct stack_copy *stack, struct backtrace *trace);

/** A return address without the signature that arm64's pointer authentication may have added. */
uint64_t unwind_strip_signature(const struct address_space *space, uint64_t address);
