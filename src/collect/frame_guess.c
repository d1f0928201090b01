#include "collect/frame_guess.h"

#include "binary/arm64.h"
#include "binary/insn.h"

enum {
    PROLOGUE_BYTES = 160,
    MAX_TRIES = 32,
    WORD = 8
};

/** The stack pointer in the last frame of a trace. */
static uint64_t last_stack_pointer(const struct address_space *space, struct registers registers,
                                   const struct stack_copy *stack, const struct backtrace *trace)
{
    for (size_t i = 0; i + 1 < trace->depth; i++) {
        const struct mapping *mapping = address_space_find(space, trace->addresses[i]);
        uint64_t linked = 0;
        const struct frame_rule *rule = mapping_link_address(mapping, trace->addresses[i], &linked)
                                            ? image_frame_rule(mapping->image, linked)
                                            : NULL;
        if (!rule || !frame_rule_apply(rule, stack, &registers))
            break;
    }
    return registers.value[ARCH_SP];
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister wanted)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == wanted;
}

/** How far a function's prologue moves the stack pointer once it has set the frame pointer. */
static uint64_t prologue_depth(const uint8_t *code, size_t size)
{
    struct insn insn;
    struct decoding decoding;
    const ZydisDecodedOperand *first = &decoding.operands[0], *second = &decoding.operands[1];
    bool framed = false;
    uint64_t depth = 0;
    for (size_t at = 0; at < size && insn_decode(code + at, size - at, at, &insn, &decoding) &&
                        (insn.flow == FLOW_NEXT || !framed);
         at += insn.length) {
        bool adjusts =
            is_register(first, ZYDIS_REGISTER_RSP) && second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        if (!framed)
            framed = insn.mnemonic == ZYDIS_MNEMONIC_MOV &&
                     is_register(first, ZYDIS_REGISTER_RBP) &&
                     is_register(second, ZYDIS_REGISTER_RSP);
        else if (insn.mnemonic == ZYDIS_MNEMONIC_PUSH)
            depth += WORD;
        else if (insn.mnemonic == ZYDIS_MNEMONIC_SUB && adjusts)
            depth += second->imm.value.u;
        else if (insn.mnemonic == ZYDIS_MNEMONIC_ADD && adjusts && second->imm.value.s < 0)
            depth -= second->imm.value.u;
    }
    return depth;
}

/** The least size of the frame of the function at an address. */
static uint64_t least_frame_size(const struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    uint64_t linked = 0;
    const struct symbol *function = mapping_link_address(mapping, address, &linked)
                                        ? image_symbol(mapping->image, linked)
                                        : NULL;
    uint8_t code[PROLOGUE_BYTES];
    size_t size = function ? MIN(linked - function->address, sizeof code) : 0;
    if (!size || !elf_file_read_code(image_file(mapping->image), function->address, code, size))
        return 0;
    return prologue_depth(code, size);
}

static void search(const struct address_space *space, struct registers registers, bool in_syscall,
                   const struct stack_copy *stack, struct backtrace *trace)
{
    unwind(space, registers, in_syscall, stack, trace);
    if (trace->whole)
        return;
    // The function's own variables are skipped, as dead frames may linger in them. Past those, the
    // frame is the first place with a return address that leads to the thread's entry.
    uint64_t frame = last_stack_pointer(space, registers, stack, trace);
    if (registers.kind == ARCH_X86_64)
        frame += least_frame_size(space, trace->addresses[trace->depth - 1]);
    uint64_t return_address;
    for (int tries = 0; tries < MAX_TRIES && stack_copy_read(stack, frame + WORD, &return_address);
         frame += WORD) {
        if (registers.kind == ARCH_ARM64)
            return_address = unwind_strip_signature(space, return_address);
        if (!address_space_find(space, return_address))
            continue;
        struct registers guess = registers;
        guess.value[ARCH_FP] = frame;
        unwind(space, guess, in_syscall, stack, trace);
        if (trace->whole)
            return;
        tries++;
    }
    unwind(space, registers, in_syscall, stack, trace);
}

/** Where the first frame is a leaf's, the entry of the function that the second called; else 0. */
static uint64_t missed_caller(const struct address_space *space, const struct backtrace *trace)
{
    const struct mapping *leaf = address_space_find(space, trace->addresses[0]);
    const struct mapping *outer = address_space_find(space, trace->addresses[1]);
    uint64_t in_leaf = 0, site = 0;
    if (!mapping_link_address(leaf, trace->addresses[0], &in_leaf) ||
        !mapping_link_address(outer, trace->addresses[1], &site))
        return 0;
    const struct frame_rule *rule = image_frame_rule(leaf->image, in_leaf);
    uint64_t target = arm64_call_target(image_file(outer->image), site);
    return rule && frame_rule_uses_link(rule) && target ? trace->addresses[1] + target - site : 0;
}

void frame_guess_unwind(const struct address_space *space, struct registers registers,
                        bool in_syscall, const struct stack_copy *stack, struct backtrace *trace)
{
    search(space, registers, in_syscall, stack, trace);
    bool has_room = trace->depth > 1 && trace->depth < UNWIND_MAX_FRAMES;
    uint64_t missed = registers.kind == ARCH_ARM64 && has_room ? missed_caller(space, trace) : 0;
    if (!missed)
        return;
    memmove(&trace->addresses[2], &trace->addresses[1], (trace->depth++ - 1) * sizeof missed);
    trace->addresses[1] = missed;
}
