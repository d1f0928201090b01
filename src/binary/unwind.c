#include "binary/unwind.h"

static const struct frame_rule *rule_at(const struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    uint64_t linked = 0;
    if (!mapping_link_address(mapping, address, &linked))
        return NULL;
    return image_frame_rule(mapping->image, linked);
}

struct walker {
    const struct address_space *space;
    const struct stack_copy *stack;
    struct registers registers;
    /* An arm64 frame record can lie anywhere in its frame, so following one gives only a lower
     * bound for the caller's stack pointer. */
    bool sp_is_bound;
};

uint64_t unwind_strip_signature(const struct address_space *space, uint64_t address)
{
    // Only the mappings show how many bits the kernel gives an address.
    static const unsigned sizes[] = {48, 47, 42, 39};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        uint64_t plain = address & ((UINT64_C(1) << sizes[i]) - 1);
        if (address_space_find(space, plain - 1))
            return plain;
    }
    return address;
}

static bool follow_frame_pointer(struct walker *walker)
{
    uint64_t *value = walker->registers.value, frame = value[ARCH_FP];
    if (frame < value[ARCH_SP] || frame % sizeof frame)
        return false;
    value[ARCH_SP] = frame + 2 * sizeof frame;
    walker->sp_is_bound = true;
    return stack_copy_read(walker->stack, frame, &value[ARCH_FP]) &&
           stack_copy_read(walker->stack, frame + sizeof frame, &value[ARCH_PC]);
}

/** Whether a function with no rule, as in the vDSO, has its return address only in the link
 * register. After a call of its own, that points into the function itself. */
static bool returns_by_link(const struct walker *walker)
{
    const uint64_t *value = walker->registers.value;
    uint64_t link = unwind_strip_signature(walker->space, value[ARCH_LINK]), saved = 0;
    const struct mapping *caller = address_space_find(walker->space, link - 1);
    stack_copy_read(walker->stack, value[ARCH_FP] + sizeof saved, &saved);
    if (!caller || unwind_strip_signature(walker->space, saved) == link)
        return false;
    if (caller != address_space_find(walker->space, value[ARCH_PC]))
        return true;
    uint64_t here = 0;
    const struct symbol *function = mapping_link_address(caller, value[ARCH_PC], &here)
                                        ? image_symbol(caller->image, here)
                                        : NULL;
    return function && here + (link - 1 - value[ARCH_PC]) - function->address >= function->size;
}

static bool step_out_arm64(struct walker *walker, const struct frame_rule *rule)
{
    struct registers *registers = &walker->registers;
    uint64_t *value = registers->value;
    if (rule && walker->sp_is_bound && frame_rule_find_sp(rule, registers))
        walker->sp_is_bound = false;
    if (rule && !walker->sp_is_bound) {
        // With no link register to return by, the caller is missed, but not its callers.
        if (!frame_rule_apply(rule, walker->stack, registers) ||
            (!value[ARCH_PC] && !follow_frame_pointer(walker)))
            return false;
    } else if (returns_by_link(walker)) {
        value[ARCH_PC] = value[ARCH_LINK];
        walker->sp_is_bound = true;
    } else if (!follow_frame_pointer(walker)) {
        return false;
    }
    value[ARCH_PC] = unwind_strip_signature(walker->space, value[ARCH_PC]);
    if (!rule || !rule->signal)
        value[ARCH_LINK] = 0;
    return true;
}

static bool step_out(struct walker *walker, const struct frame_rule *rule)
{
    if (walker->registers.kind == ARCH_ARM64)
        return step_out_arm64(walker, rule);
    return rule ? frame_rule_apply(rule, walker->stack, &walker->registers)
                : follow_frame_pointer(walker);
}

void unwind(const struct address_space *space, struct registers registers, bool in_syscall,
            const struct stack_copy *stack, struct backtrace *trace)
{
    struct walker walker = {space, stack, registers, false};
    const uint64_t *value = walker.registers.value;
    uint64_t address = value[ARCH_PC] - (in_syscall ? arch_syscall_size(registers.kind) : 0);
    const struct frame_rule *rule = rule_at(space, address);
    // The unwind entry of glibc's clone stops just short of its system call.
    if (!rule && in_syscall)
        rule = rule_at(space, address - 1);

    trace->depth = 0;
    trace->cut_at = 0;
    for (bool was_running = true; trace->depth < UNWIND_MAX_FRAMES;) {
        // A handler returns to the first byte of the signal frame's code, which no call precedes.
        bool interrupted = rule && rule->signal;
        bool is_trampoline = interrupted && trace->depth;
        trace->addresses[trace->depth++] = is_trampoline ? value[ARCH_PC] : address;
        trace->whole = rule && rule->outermost;
        if (trace->whole)
            return;
        uint64_t below = value[ARCH_SP];
        if (!step_out(&walker, rule)) {
            trace->cut_at = value[ARCH_SP];
            return;
        }
        // Only a function that was running can have its return address off the stack, as vfork and
        // arm64's leaves do.
        if (!interrupted && !was_running && value[ARCH_SP] <= below)
            return;
        was_running = interrupted;
        // After a call that never returns, the return address lies in the next function.
        address = value[ARCH_PC] - !interrupted;
        if (!address_space_find(space, address))
            return;
        rule = rule_at(space, address);
    }
}
