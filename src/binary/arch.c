#include "binary/arch.h"

#include <glib.h>
#include <string.h>

enum {
    RCX = 2,
    R11 = 11,
    FLAGS = ARCH_REGISTER_COUNT,
    UNUSED,
    ARM64_X29 = 29
};

enum arch_kind arch_named(const char *name)
{
    return g_str_equal(name, "x86_64")                                  ? ARCH_X86_64
           : g_str_equal(name, "aarch64") || g_str_equal(name, "arm64") ? ARCH_ARM64
                                                                        : ARCH_OTHER;
}

/** From perf's number for a register to ours. */
static unsigned number_of(enum arch_kind kind, unsigned bit)
{
    // ax bx cx dx si di bp sp ip flags, six segments, r8-r15
    static const uint8_t x86_64[] = {0,       3,     2,      1,      4,      5,      6,      7,
                                     ARCH_PC, FLAGS, UNUSED, UNUSED, UNUSED, UNUSED, UNUSED, UNUSED,
                                     8,       9,     10,     11,     12,     13,     14,     15};
    static const uint8_t arm64[] = {ARCH_FP, ARCH_LINK, ARCH_SP, ARCH_PC};
    if (kind == ARCH_X86_64 && bit < G_N_ELEMENTS(x86_64))
        return x86_64[bit];
    return kind == ARCH_ARM64 && bit - ARM64_X29 < G_N_ELEMENTS(arm64) ? arm64[bit - ARM64_X29]
                                                                       : UNUSED;
}

void arch_read_sampled(enum arch_kind kind, uint64_t mask, struct reader *sample,
                       struct registers *registers)
{
    registers->kind = kind;
    for (; mask; mask &= mask - 1) {
        unsigned number = number_of(kind, (unsigned)__builtin_ctzll(mask));
        uint64_t value = reader_u64(sample);
        if (number != UNUSED)
            *(number == FLAGS ? &registers->flags : &registers->value[number]) = value;
    }
}

void arch_read_registers(struct reader *sample, struct registers *registers)
{
    arch_read_sampled(ARCH_NATIVE, ARCH_PERF_REGISTERS, sample, registers);
}

bool arch_in_syscall(const struct registers *registers)
{
    // `syscall` itself copies the return address to rcx and the flags to r11.
    return registers->value[RCX] == registers->value[ARCH_PC] &&
           registers->value[R11] == registers->flags;
}

uint64_t arch_jump_target(struct reader function, uint64_t address)
{
    static const uint32_t endbr64 = 0xfa1e0ff3;
    static const uint8_t jmp = 0xe9;
    uint64_t end = address + reader_left(&function);
    struct reader rest = function;
    if (reader_u32(&rest) != endbr64)
        rest = function;
    bool jumps = reader_u8(&rest) == jmp;
    int32_t displacement = (int32_t)reader_u32(&rest);
    return jumps && !rest.failed && !reader_left(&rest) ? end + displacement : 0;
}

uint64_t arch_plt_slot(struct reader stub, uint64_t address)
{
    // jmp [rip + displacement], perhaps after endbr64, a bnd prefix or a move of the stub's index.
    const uint8_t *start = stub.at;
    const uint8_t *jump = memmem(start, reader_left(&stub), "\xff\x25", 2);
    if (!jump)
        return 0;
    stub.at = jump + 2;
    int32_t displacement = (int32_t)reader_u32(&stub);
    return stub.failed ? 0 : address + (uint64_t)(stub.at - start) + (uint64_t)displacement;
}
