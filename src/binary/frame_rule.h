/* How to get from a frame to its caller's, at one instruction: a row of call frame information,
 * digested so that applying it takes a few loads. */
#pragma once

#include "binary/expression.h"

/** How to find one value. */
struct recovery {
    uint8_t target; /* the register recovered */
    uint8_t base;   /* with no `ops`: the register, or RECOVERY_CFA, that `offset` is added to */
    bool load;      /* the result is the value's address, not the value */
    uint32_t op_count;
    int64_t offset;
    Dwarf_Op *ops;
};

enum {
    RECOVERY_CFA = ARCH_REGISTER_COUNT
};

struct frame_rule {
    bool outermost; /* the entry of a program or thread: there is no caller */
    bool signal;    /* the caller was interrupted, so its address is no return address */
    uint8_t count;
    struct recovery cfa;
    struct recovery saved[]; /* other registers keep their values */
};

/** The rule at a link-time address, or NULL if `cfi` is NULL or has none. */
struct frame_rule *frame_rule_create(Dwarf_CFI *cfi, uint64_t address);

/** Rules for code that has no call frame information. */
struct frame_rule *frame_rule_create_outermost(void);
struct frame_rule *frame_rule_create_just_called(bool by_link_register);
struct frame_rule *frame_rule_create_arm64_signal(void);

void frame_rule_destroy(struct frame_rule *rule);

/** Whether an arm64 function's return address is in the link register, and not on the stack. */
bool frame_rule_uses_link(const struct frame_rule *rule);

/** Works out an arm64 frame's stack pointer from its frame pointer. False if it keeps none. */
bool frame_rule_find_sp(const struct frame_rule *rule, struct registers *registers);

/** Turns a frame's registers into its caller's. False if the copy lacks what that needs. */
bool frame_rule_apply(const struct frame_rule *rule, const struct stack_copy *stack,
                      struct registers *registers);
