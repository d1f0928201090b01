/* What a stopped thread's registers mean, and how it makes a system call: all that stopping one
 * safely knows of the architecture. */
#pragma once

#include "process/stops.h"
#include "process/tracee.h"

#ifdef __x86_64__
#define ABI_SYSCALL_LENGTH 2
#else
#define ABI_SYSCALL_LENGTH 4
#endif

struct syscall {
    long number; /* negative if the thread is in none */
    uint64_t arguments[6];
    int64_t result;
    uint64_t pc, sp; /* as the call returns */
};

/** What the stub finds on the stack. */
struct abi_saved {
    uint64_t done; /* bytes, before the stub's call */
    uint64_t registers[7];
};

/** Code that makes one call, adds to its result, and goes back as if from the program's own. */
extern const char abi_stub[], abi_stub_end[];

bool abi_load(pid_t tid, struct user_regs_struct *regs);
bool abi_store(pid_t tid, const struct user_regs_struct *regs);

/** Whether the thread runs 64-bit code. */
bool abi_is_wide(const struct user_regs_struct *regs);

/** Only on x86-64. */
enum fault_mark abi_fault_mark(pid_t tid, const struct user_regs_struct *regs);

/** Fills in the registers, the stack and how the thread entered the kernel. */
void abi_describe(const struct user_regs_struct *regs, struct stopped *stopped);

/** The call that the thread is returning from. Its first argument awaits abi_confirm. */
struct syscall abi_call(pid_t tid, const struct user_regs_struct *regs);

/** False if it turns out that the call had already returned. */
bool abi_confirm(const struct tracee *tracee, struct syscall *call);

/** Restarts a call that failed with EINTR, with its whole timeout, unless a handler runs first. */
bool abi_restart(struct tracee *tracee, const struct host *host);

/** With nothing done yet. */
struct abi_saved abi_save(const struct user_regs_struct *regs);

/** Does what the stub does after its call. */
void abi_restore(struct user_regs_struct *regs, const struct abi_saved *saved);

/** Sets the thread to make a call with up to four arguments, by the instruction before its `pc`. */
void abi_begin(struct user_regs_struct *regs, const struct syscall *call);
