/* Instructions as text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    DISASSEMBLY_SIZE = 128
};

/** Writes an x86-64 instruction in Intel syntax, prefixes first, as in "add rax, [rdi+0x8]".
 * Returns its length; for bytes that are no instruction, 1, with the text "(bad)". */
size_t disassemble(const uint8_t *bytes, size_t size, uint64_t address,
                   char text[DISASSEMBLY_SIZE]);

/** Whether Capstone, which arm64 takes, is installed. */
bool disassemble_knows_arm64(void);

/** Writes an arm64 instruction; or, without Capstone or if that does not know it, its encoding. */
void disassemble_arm64(const uint8_t *bytes, size_t size, uint64_t address,
                       char text[DISASSEMBLY_SIZE]);
