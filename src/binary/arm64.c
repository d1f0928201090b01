#include "binary/arm64.h"

static const uint32_t SVC = 0xd4000001;
static const uint32_t MOV_X8_SIGRETURN = 0xd2801168;
static const uint32_t BTI_C = 0xd503245f;
static const uint32_t PUSH_X16_X30 = 0xa9bf7bf0;
static const uint32_t BR_X17 = 0xd61f0220;

enum {
    PLT_HEADER_SIZE = 32,
    PLAIN_STUB_SIZE = 16,
    GUARDED_STUB_SIZE = 24, /* with a landing pad, or a check of the target's signature */
    PAGE_BITS = 12
};

/** The instruction that holds an address, or 0, which is none. */
static uint32_t insn_at(const struct elf_file *file, uint64_t address)
{
    uint32_t insn = 0;
    return elf_file_read_code(file, address - address % sizeof insn, &insn, sizeof insn)
               ? GUINT32_FROM_LE(insn)
               : 0;
}

static uint32_t field(uint32_t insn, unsigned low, unsigned width)
{
    return insn >> low & ((1U << width) - 1);
}

static uint64_t sign_extend(uint64_t value, unsigned width)
{
    uint64_t sign = UINT64_C(1) << (width - 1);
    return (value ^ sign) - sign;
}

bool arm64_follows_syscall(const struct elf_file *file, uint64_t address)
{
    return insn_at(file, address - ARM64_INSN_SIZE) == SVC;
}

bool arm64_ends_signal(const struct elf_file *file, uint64_t address)
{
    // A caller is looked up by the byte before its return address.
    uint64_t start = insn_at(file, address) == SVC ? address - ARM64_INSN_SIZE : address + 1;
    return insn_at(file, start) == MOV_X8_SIGRETURN &&
           insn_at(file, start + ARM64_INSN_SIZE) == SVC;
}

uint64_t arm64_call_target(const struct elf_file *file, uint64_t address)
{
    uint32_t insn = insn_at(file, address);
    bool is_bl = field(insn, 26, 6) == 0x25;
    uint64_t steps = sign_extend(field(insn, 0, 26), 26);
    return is_bl ? (address / ARM64_INSN_SIZE + steps) * ARM64_INSN_SIZE : 0;
}

size_t arm64_plt_enter(struct reader *plt)
{
    struct reader ahead = *plt;
    uint32_t first = reader_u32(&ahead);
    if ((first == BTI_C ? reader_u32(&ahead) : first) == PUSH_X16_X30)
        reader_bytes(plt, PLT_HEADER_SIZE);
    ahead = *plt;
    reader_bytes(&ahead, PLAIN_STUB_SIZE - ARM64_INSN_SIZE);
    return reader_u32(&ahead) == BR_X17 ? PLAIN_STUB_SIZE : GUARDED_STUB_SIZE;
}

uint64_t arm64_plt_slot(struct reader stub, uint64_t address)
{
    // adrp x16, page; ldr x17, [x16, offset]
    uint32_t adrp = reader_u32(&stub);
    if (adrp == BTI_C) {
        adrp = reader_u32(&stub);
        address += ARM64_INSN_SIZE;
    }
    uint32_t ldr = reader_u32(&stub);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = sign_extend(field(adrp, 5, 19) << 2 | field(adrp, 29, 2), 21);
    return (((address >> PAGE_BITS) + pages) << PAGE_BITS) + field(ldr, 10, 12) * sizeof address;
}
