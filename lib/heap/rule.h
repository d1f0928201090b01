/* How to get from a frame to its caller's, packed into 32 bits: all that the walk knows of x86-64
 * and arm64. A rule of 0 ends the walk. */
#pragma once

#include "walk.h"

#include <stdbool.h>

/* DWARF's numbers for registers, and how many of them libgcc describes. */
enum {
#ifdef __x86_64__
    FP = 6,
    SP = 7,
    RETURN_ADDRESS = 16,
    COLUMNS = 18,
    CODE_ALIGNMENT = 1
#else
    FP = 29,
    SP = 31,
    RETURN_ADDRESS = 30,
    COLUMNS = 98,
    CODE_ALIGNMENT = 4
#endif
};

/* The rules come from libgcc's unwinder, of which the shim has a private copy. These are its
 * interfaces for older runtimes, which no header declares and which cannot change. */
enum {
    UNSAVED,
    SAVED_AT_OFFSET
};
struct frame_state {
    void *cfa, *eh_ptr;
    long cfa_offset, args_size, offset[COLUMNS];
    unsigned short cfa_register, return_column;
    char how[COLUMNS];
};
struct frame_state *__frame_state_for(const void *address, struct frame_state *state);
const void *_Unwind_Find_FDE(const void *address, void *bases[3]);

enum {
    RULE_GOES_ON = 1,
    RULE_FROM_FP = 2, /* the frame's top is found from it, not from the stack pointer */
};

/** The bits that both architectures have, or 0 if the frame is not a plain one. */
static inline uint32_t rule_begin(const struct frame_state *state)
{
    bool is_plain = state->how[RETURN_ADDRESS] == SAVED_AT_OFFSET &&
                    state->how[FP] <= SAVED_AT_OFFSET && state->cfa_offset > 0 &&
                    (state->cfa_register == SP || state->cfa_register == FP);
    return is_plain ? RULE_GOES_ON | (state->cfa_register == FP ? RULE_FROM_FP : 0) : 0;
}

/* rule_top is in bytes above the register. rule_saved_return and rule_saved_fp are in words below
 * the top, and 0 means not saved. */
#ifdef __x86_64__

enum {
    RULE_LOSES_FP = 0,
    SAVED_FP_SHIFT = 3,
    SAVED_FP_LIMIT = 1 << 5,
    TOP_SHIFT = 8,
    TOP_LIMIT = 1 << 24
};

static inline uint32_t rule_of(const struct frame_state *state)
{
    long saved = state->how[FP] == SAVED_AT_OFFSET ? -state->offset[FP] / 8 : 0;
    if (!rule_begin(state) || state->offset[RETURN_ADDRESS] != -8 || saved < 0 ||
        saved >= SAVED_FP_LIMIT || state->cfa_offset >= TOP_LIMIT)
        return 0;
    return rule_begin(state) | saved << SAVED_FP_SHIFT | state->cfa_offset << TOP_SHIFT;
}

static inline size_t rule_top(uint32_t rule)
{
    return rule >> TOP_SHIFT;
}

static inline unsigned rule_saved_return(__attribute__((unused)) uint32_t rule)
{
    return 1;
}

static inline unsigned rule_saved_fp(uint32_t rule)
{
    return (rule >> SAVED_FP_SHIFT) % SAVED_FP_LIMIT;
}

static inline uintptr_t rule_plain_address(uintptr_t saved)
{
    return saved;
}

static inline const char *rule_top_of(const struct frame *frame)
{
    return (const char *)(frame + 1);
}

#else

enum {
    RULE_SAVES_FP = 4, /* just below the return address */
    RULE_LOSES_FP = 8, /* saves it elsewhere */
    SAVED_RETURN_SHIFT = 4,
    TOP_SHIFT = 18,
    FIELD_LIMIT = 1 << 14,
    STACK_ALIGNMENT = 16
};

static inline uint32_t rule_of(const struct frame_state *state)
{
    long saved = -state->offset[RETURN_ADDRESS] / 8, top = state->cfa_offset / STACK_ALIGNMENT;
    if (!rule_begin(state) || saved <= 0 || saved >= FIELD_LIMIT || top >= FIELD_LIMIT ||
        state->cfa_offset % STACK_ALIGNMENT)
        return 0;
    bool is_paired = state->offset[FP] == state->offset[RETURN_ADDRESS] - 8;
    uint32_t fp = state->how[FP] == UNSAVED ? 0 : is_paired ? RULE_SAVES_FP : RULE_LOSES_FP;
    return rule_begin(state) | fp | saved << SAVED_RETURN_SHIFT | top << TOP_SHIFT;
}

static inline size_t rule_top(uint32_t rule)
{
    return (size_t)(rule >> TOP_SHIFT) * STACK_ALIGNMENT;
}

static inline unsigned rule_saved_return(uint32_t rule)
{
    return (rule >> SAVED_RETURN_SHIFT) % FIELD_LIMIT;
}

static inline unsigned rule_saved_fp(uint32_t rule)
{
    return rule & RULE_SAVES_FP ? rule_saved_return(rule) + 1 : 0;
}

/** Without any signature. xpaclri does nothing on a core that has no pointer authentication. */
static inline uintptr_t rule_plain_address(uintptr_t saved)
{
    register uintptr_t link __asm__("x30") = saved;
    __asm__("hint #7" : "+r"(link));
    return link;
}

static inline const char *rule_top_of(const struct frame *frame)
{
    return frame->top;
}

#endif
