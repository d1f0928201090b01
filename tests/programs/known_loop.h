#pragma once

/** On arm64: exactly that many, if it is even. */
static inline __attribute__((always_inline)) void run_instructions(long count)
{
    __asm__ volatile("1: subs %0, %0, 2; b.gt 1b" : "+r"(count) : : "cc");
}
