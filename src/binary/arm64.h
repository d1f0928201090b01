/* The few arm64 instructions that unwinding and naming must recognise. Addresses are link-time. */
#pragma once

#include "base/reader.h"
#include "binary/elf_file.h"

enum {
    ARM64_INSN_SIZE = 4
};

/** Whether the instruction before an address is a system call. */
bool arm64_follows_syscall(const struct elf_file *file, uint64_t address);

/** Whether an address is in the code that signal handlers return to, or in the padding before it.
 * The kernel gives that code no call frame information. */
bool arm64_ends_signal(const struct elf_file *file, uint64_t address);

/** Where the instruction that holds an address calls to directly, or 0. */
uint64_t arm64_call_target(const struct elf_file *file, uint64_t address);

/** Skips a PLT's header, if it has one, and returns the size of each of its stubs. */
size_t arm64_plt_enter(struct reader *plt);

/** The address of the table slot through which a PLT stub jumps, or 0. */
uint64_t arm64_plt_slot(struct reader stub, uint64_t address);
