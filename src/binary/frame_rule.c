#include "binary/frame_rule.h"

#include <dwarf.h>
#include <glib.h>
#include <string.h>

/** DWARF's numbers for the registers of arm64. */
enum {
    ARM64_FP = 29,
    ARM64_LINK,
    ARM64_SP,
    ARM64_PC /* its place in a signal frame */
};

/** Where the kernel's arm64 signal frame keeps x0, which the other registers follow. */
enum {
    ARM64_SIGNAL_REGISTERS = 312
};

static struct recovery digest(const Dwarf_Op *ops, size_t count, unsigned target, bool load)
{
    struct recovery recovery = {.target = target, .load = load};
    if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < ARCH_REGISTER_COUNT) {
        recovery.base = ops[0].number;
        recovery.offset = (int64_t)ops[0].number2;
    } else if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
               ops[1].atom == DW_OP_plus_uconst) {
        recovery.base = RECOVERY_CFA;
        recovery.offset = (int64_t)ops[1].number;
    } else if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
               ops[1].atom == DW_OP_stack_value) {
        recovery.base = RECOVERY_CFA;
    } else {
        recovery.ops = g_memdup2(ops, count * sizeof *ops);
        recovery.op_count = count;
    }
    return recovery;
}

static struct frame_rule *assemble(struct recovery cfa, const struct recovery *saved, size_t count)
{
    struct frame_rule *rule = g_malloc0(sizeof *rule + count * sizeof *saved);
    rule->cfa = cfa;
    rule->count = count;
    memcpy(rule->saved, saved, count * sizeof *saved);
    return rule;
}

static struct recovery in_link_register(void)
{
    return (struct recovery){.target = ARCH_PC, .base = ARCH_LINK};
}

/** Compilers base an arm64 frame on the stack or frame pointer, and save registers inside it. */
static struct frame_rule *create_for_arm64(Dwarf_Frame *frame, const Dwarf_Op *cfa,
                                           size_t cfa_count)
{
    if (cfa_count != 1 || cfa->atom != DW_OP_bregx ||
        (cfa->number != ARM64_SP && cfa->number != ARM64_FP))
        return NULL;
    struct recovery saved[] = {{.target = ARCH_FP, .base = ARCH_FP}, in_link_register()};
    bool outermost = false;
    for (int i = 0; i < 2; i++) {
        Dwarf_Op room[3], *ops = NULL;
        size_t count = 0;
        if (dwarf_frame_register(frame, ARM64_FP + i, room, &ops, &count) != 0)
            return NULL;
        outermost = !count && ops && ARM64_FP + i == ARM64_LINK;
        if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
            saved[i] = digest(ops, count, saved[i].target, true);
        else if (count)
            return NULL;
    }
    struct recovery base = {.base = cfa->number == ARM64_SP ? ARCH_SP : ARCH_FP,
                            .offset = (int64_t)cfa->number2};
    struct frame_rule *rule = assemble(base, saved, G_N_ELEMENTS(saved));
    rule->outermost = outermost;
    return rule;
}

struct frame_rule *frame_rule_create(Dwarf_CFI *cfi, uint64_t address)
{
    g_autofree Dwarf_Frame *frame = NULL;
    Dwarf_Op *ops = NULL;
    size_t op_count = 0;
    bool signal = false;
    if (dwarf_cfi_addrframe(cfi, address, &frame) != 0 ||
        dwarf_frame_cfa(frame, &ops, &op_count) != 0 || !op_count)
        return NULL;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &signal);
    if (return_register != ARCH_PC)
        return return_register == ARM64_LINK ? create_for_arm64(frame, ops, op_count) : NULL;
    struct recovery cfa = digest(ops, op_count, ARCH_SP, false);

    struct recovery saved[ARCH_REGISTER_COUNT];
    size_t count = 0;
    bool outermost = false;
    for (int number = 0; number < ARCH_REGISTER_COUNT; number++) {
        Dwarf_Op room[3];
        if (dwarf_frame_register(frame, number, room, &ops, &op_count) != 0)
            continue;
        if (op_count) {
            uint8_t last = ops[op_count - 1].atom;
            saved[count++] =
                digest(ops, op_count, number, last != DW_OP_stack_value && last != DW_OP_regx);
        } else if (number == ARCH_PC) {
            // libdw tells "undefined" from "same value" by this pointer.
            outermost = ops != NULL;
        }
    }
    struct frame_rule *rule = assemble(cfa, saved, count);
    rule->outermost = outermost;
    rule->signal = signal;
    return rule;
}

struct frame_rule *frame_rule_create_outermost(void)
{
    struct frame_rule *rule = g_new0(struct frame_rule, 1);
    rule->outermost = true;
    return rule;
}

struct frame_rule *frame_rule_create_just_called(bool by_link_register)
{
    struct recovery link = in_link_register();
    if (by_link_register)
        return assemble((struct recovery){.base = ARCH_SP}, &link, 1);
    struct recovery pc = {.target = ARCH_PC, .base = RECOVERY_CFA, .offset = -8, .load = true};
    return assemble((struct recovery){.base = ARCH_SP, .offset = 8}, &pc, 1);
}

static struct recovery in_signal_frame(unsigned target, unsigned number)
{
    return (struct recovery){.target = target,
                             .base = ARCH_SP,
                             .load = true,
                             .offset = ARM64_SIGNAL_REGISTERS + 8 * number};
}

struct frame_rule *frame_rule_create_arm64_signal(void)
{
    struct recovery saved[] = {in_signal_frame(ARCH_FP, ARM64_FP),
                               in_signal_frame(ARCH_LINK, ARM64_LINK),
                               in_signal_frame(ARCH_PC, ARM64_PC)};
    struct frame_rule *rule =
        assemble(in_signal_frame(ARCH_SP, ARM64_SP), saved, G_N_ELEMENTS(saved));
    rule->signal = true;
    return rule;
}

void frame_rule_destroy(struct frame_rule *rule)
{
    if (!rule)
        return;
    for (size_t i = 0; i < rule->count; i++)
        g_free(rule->saved[i].ops);
    g_free(rule->cfa.ops);
    g_free(rule);
}

bool frame_rule_uses_link(const struct frame_rule *rule)
{
    return rule->count && !rule->saved[rule->count - 1].load;
}

bool frame_rule_find_sp(const struct frame_rule *rule, struct registers *registers)
{
    // The frame pointer points at the place where the caller's is saved.
    const struct recovery *fp = rule->count ? rule->saved : NULL;
    if (!fp || fp->target != ARCH_FP || fp->base != RECOVERY_CFA)
        return false;
    if (rule->cfa.base == ARCH_SP)
        registers->value[ARCH_SP] =
            registers->value[ARCH_FP] - (uint64_t)fp->offset - (uint64_t)rule->cfa.offset;
    return true;
}

static bool recover(const struct recovery *how, const struct frame_state *frame, uint64_t *value)
{
    uint64_t result = how->base == RECOVERY_CFA ? frame->cfa : frame->registers->value[how->base];
    result += (uint64_t)how->offset;
    if (how->ops && !expression_evaluate(how->ops, how->op_count, frame, &result))
        return false;
    if (how->load)
        return stack_copy_read(frame->stack, result, value);
    *value = result;
    return true;
}

bool frame_rule_apply(const struct frame_rule *rule, const struct stack_copy *stack,
                      struct registers *registers)
{
    struct registers callee = *registers;
    struct frame_state frame = {.stack = stack, .registers = &callee};
    if (!recover(&rule->cfa, &frame, &frame.cfa))
        return false;
    registers->value[ARCH_SP] = frame.cfa;
    bool returns = false;
    for (size_t i = 0; i < rule->count; i++) {
        // In an epilogue, the slot of a register that is already popped lies below the copy. The
        // register then holds the caller's value, so failing to load it does no harm.
        const struct recovery *how = &rule->saved[i];
        bool found = recover(how, &frame, &registers->value[how->target]);
        returns |= found && how->target == ARCH_PC;
    }
    return returns;
}
