/* All that sampling, unwinding and naming know of the processor's architecture. Registers have
 * their DWARF numbers. Where ARCH_UNWINDS is 0, stacks are the kernel's frame-pointer walks. */
#pragma once

#include "base/reader.h"

#define ARCH_X86_64_REGISTERS 0xff03ffU /* ax to ip, the flags, r8 to r15 */

#ifdef __x86_64__
#define ARCH_NATIVE ARCH_X86_64
#define ARCH_UNWINDS 1
#define ARCH_PERF_REGISTERS ARCH_X86_64_REGISTERS
#elif defined(__aarch64__)
#define ARCH_NATIVE ARCH_ARM64
#define ARCH_UNWINDS 1
#define ARCH_PERF_REGISTERS (UINT64_C(15) << 29) /* x29, x30, sp and pc */
#else
#define ARCH_NATIVE ARCH_OTHER
#define ARCH_UNWINDS 0
#define ARCH_PERF_REGISTERS 0U
#endif

enum {
    ARCH_LINK = 0, /* of arm64, whose other three registers of note take the places of x86-64's */
    ARCH_FP = 6,
    ARCH_SP = 7,
    ARCH_PC = 16,
    ARCH_REGISTER_COUNT,
};

enum arch_kind {
    ARCH_OTHER,
    ARCH_X86_64,
    ARCH_ARM64
};

struct registers {
    uint64_t value[ARCH_REGISTER_COUNT];
    uint64_t flags;
    enum arch_kind kind;
};

static inline unsigned arch_syscall_size(enum arch_kind kind)
{
    return kind == ARCH_ARM64 ? 4 : 2;
}

/** By the name that uname gives. */
enum arch_kind arch_named(const char *name);

/** Reads the registers of a sample from any machine: a word for each bit of perf's `mask`. */
void arch_read_sampled(enum arch_kind kind, uint64_t mask, struct reader *sample,
                       struct registers *registers);

/** Reads the registers of ARCH_PERF_REGISTERS, as a sample holds them. */
void arch_read_registers(struct reader *sample, struct registers *registers);

/** Whether an x86-64 thread that is in the kernel with these user registers got there by a system
 * call. */
bool arch_in_syscall(const struct registers *registers);

/** Where an x86-64 function that does nothing but jump goes to, or 0. */
uint64_t arch_jump_target(struct reader function, uint64_t address);

/** The address of the table slot through which an x86-64 PLT stub jumps, or 0. */
uint64_t arch_plt_slot(struct reader stub, uint64_t address);
