/* Procfs gives a blocked thread's stack pointer and program counter, but not its frame pointer,
 * without which unwinding stops at the first function that keeps one. This finds it. On arm64
 * the link register is missing too, and with it the caller of a leaf function. */
#pragma once

#include "binary/unwind.h"

/** As `unwind`, for registers that lack the frame pointer. */
void frame_guess_unwind(const struct address_space *space, struct registers registers,
                        bool in_syscall, const struct stack_copy *stack, struct backtrace *trace);
