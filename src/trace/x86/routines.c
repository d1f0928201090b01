#include "trace/x86/routines.h"

#include <sys/syscall.h>

static void emit_lookup_miss(struct assembler *a)
{
    a->state = (struct state){.resume = RESUME_AT_RAX, .saved = 1U << RAX | 1U << RCX};
    emit_move(a, slot(8, CONTROL(head.target)), reg64(RAX));
    a->state.resume = RESUME_AT_TARGET;
    emit_restore(a, RAX);
    emit_restore(a, RCX);
}

/* Runs on into the way out, unless it is answered in time. The fence idles the core, and keeps it
 * from running ahead into code that is still being written.
 *
 *      mov [ringing], 1; mfence; mov rax, [patience]
 *      top: mov rcx, rax; jrcxz unanswered; lea rax, [rax - 1]; lfence
 *      mov ecx, [ringing]; jrcxz answered; jmp top
 *      answered: jmp [answer] */
static void emit_doorbell(struct assembler *a)
{
    a->state = (struct state){.resume = RESUME_AT_TARGET};
    emit_save(a, RAX);
    emit_save(a, RCX);
    struct state borrowed = a->state;
    emit_move(a, slot(4, CONTROL(head.bell.ringing)), immediate(1, 4));
    emit_plain(a, ZYDIS_MNEMONIC_MFENCE);
    emit_move(a, reg64(RAX), slot(8, CONTROL(head.bell.patience)));
    uint64_t top = assembler_here(a);
    emit_move(a, reg64(RCX), reg64(RAX));
    uint64_t unanswered = emit_branch(a, ZYDIS_MNEMONIC_JRCXZ, 1);
    emit_advance(a, RAX, -1);
    emit_plain(a, ZYDIS_MNEMONIC_LFENCE);
    emit_move(a, reg32(RCX), slot(4, CONTROL(head.bell.ringing)));
    uint64_t answered = emit_branch(a, ZYDIS_MNEMONIC_JRCXZ, 1);
    emit_jump(a, top);
    assembler_aim(a, answered, 1, assembler_here(a));
    emit_restore(a, RAX);
    emit_restore(a, RCX);
    emit(a, ZYDIS_MNEMONIC_JMP, slot(8, CONTROL(head.bell.answer)), NOTHING);
    a->state = borrowed;
    assembler_aim(a, unanswered, 1, assembler_here(a));
    emit_restore(a, RAX);
    emit_restore(a, RCX);
}

/* The tracer stops the thread at the system call. If the tracer is gone, the call does nothing and
 * the thread returns to its own code: unlike a trap, this needs nobody to be listening. */
static void emit_way_out(struct assembler *a)
{
    a->state = (struct state){.resume = RESUME_AT_TARGET};
    emit_save(a, RAX);
    emit_save(a, RCX);
    emit_save(a, R11);
    emit_move(a, reg32(RAX), immediate(SYS_getpid, 4));
    emit_plain(a, ZYDIS_MNEMONIC_SYSCALL);
    emit_restore(a, RAX);
    emit_restore(a, RCX);
    emit_restore(a, R11);
    emit(a, ZYDIS_MNEMONIC_JMP, slot(8, CONTROL(head.target)), NOTHING);
}

static void emit_enter(struct assembler *a, enum resume resume)
{
    a->state = (struct state){.resume = resume};
    emit_save(a, RAX);
    emit_save(a, RCX);
    emit_save(a, RDX);
}

static void emit_leave(struct assembler *a, int32_t through)
{
    emit_restore(a, RAX);
    emit_restore(a, RCX);
    emit_restore(a, RDX);
    emit(a, ZYDIS_MNEMONIC_JMP, slot(8, through), NOTHING);
}

static void emit_read_clock(struct assembler *a)
{
    emit_plain(a, ZYDIS_MNEMONIC_LFENCE);
    emit_plain(a, ZYDIS_MNEMONIC_RDTSC);
}

/*      movzx ecx, byte [probes]; movzx ecx, byte [warms_page + rcx]; jrcxz done
 *      mov rax, [probe_address]; movzx ecx, ah; mov ah, [half_page + rcx]; movzx eax, byte [rax] */
static void emit_warm_page(struct assembler *a)
{
    struct operand ah = {.kind = OPERAND_HIGH_BYTE, .size = 1, .reg = RAX};
    emit(a, ZYDIS_MNEMONIC_MOVZX, reg32(RCX), slot(1, CONTROL(head.probes)));
    emit(a, ZYDIS_MNEMONIC_MOVZX, reg32(RCX), slot_indexed(1, CONTROL(head.warms_page), RCX, 1));
    uint64_t skip = emit_branch(a, ZYDIS_MNEMONIC_JRCXZ, 1);
    emit_move(a, reg64(RAX), slot(8, CONTROL(head.probe_address)));
    emit(a, ZYDIS_MNEMONIC_MOVZX, reg32(RCX), ah);
    emit_move(a, ah, slot_indexed(1, CONTROL(head.half_page), RCX, 1));
    emit(a, ZYDIS_MNEMONIC_MOVZX, reg32(RAX), memory_at(1, RAX, NO_REG, 1, 0));
    assembler_aim(a, skip, 1, assembler_here(a));
}

/*      lfence; rdtsc; lfence; movzx edx, byte [address]; lfence; rdtsc
 *      ticks[probes++] = both readings */
static void emit_probe(struct assembler *a)
{
    emit_enter(a, RESUME_AS_PROBE);
    emit_warm_page(a);
    emit_move(a, reg64(RCX), slot(8, CONTROL(head.probe_address)));
    emit_read_clock(a);
    emit_plain(a, ZYDIS_MNEMONIC_LFENCE);
    emit(a, ZYDIS_MNEMONIC_MOVZX, reg32(RDX), memory_at(1, RCX, NO_REG, 1, 0));
    emit_move(a, reg32(RCX), reg32(RAX));
    emit_read_clock(a);
    emit_move(a, reg64(RDX), slot(8, CONTROL(head.probes)));
    emit_move(a, slot_indexed(4, CONTROL(ticks[0].start), RDX, 8), reg32(RCX));
    emit_move(a, slot_indexed(4, CONTROL(ticks[0].end), RDX, 8), reg32(RAX));
    emit_advance(a, RDX, 1);
    emit_move(a, slot(8, CONTROL(head.probes)), reg64(RDX));
    emit_leave(a, CONTROL(head.probe_return));
}

/* The first probes of a burst are of a sure hit, and so give the timer's own cost just now.
 *
 *      top: jmp probe; back: lea rcx, [rcx - 1]; jrcxz done; jmp top */
static void emit_probe_hits(struct assembler *a, uint64_t probe)
{
    emit_move(a, reg64(RAX), slot(8, CONTROL(head.cookie)));
    emit_move(a, slot(8, CONTROL(head.probe_address)), reg64(RAX));
    emit(a, ZYDIS_MNEMONIC_LEA, reg64(RAX), memory_at(8, RIP, NO_REG, 1, 0));
    uint64_t back = assembler_here(a);
    emit_move(a, slot(8, CONTROL(head.probe_return)), reg64(RAX));
    emit_move(a, reg32(RCX), immediate(GAUGE_PROBES, 4));
    uint64_t top = assembler_here(a);
    emit_jump(a, probe);
    assembler_aim(a, back, 4, assembler_here(a));
    emit_advance(a, RCX, -1);
    uint64_t done = emit_branch(a, ZYDIS_MNEMONIC_JRCXZ, 1);
    emit_jump(a, top);
    assembler_aim(a, done, 1, assembler_here(a));
}

/* Measures how much of the core's width this thread gets now. On a VM, a busy sibling hyperthread
 * that the guest cannot see takes up to half.
 *
 *      top: lea rcx, [rcx - 1]; nop...; jrcxz done; jmp top */
static void emit_gauge(struct assembler *a, uint64_t probe)
{
    uint8_t nop[4];
    ZydisEncoderNopFill(nop, sizeof nop);
    emit_enter(a, RESUME_AS_GAUGE);
    emit_move(a, reg32(RCX), immediate(GAUGE_TURNS, 4));
    emit_read_clock(a);
    emit_move(a, slot(4, CONTROL(head.gauge_start)), reg32(RAX));
    uint64_t top = assembler_here(a);
    emit_advance(a, RCX, -1);
    for (int i = 0; i < GAUGE_SLOTS - 3; i++)
        emit_bytes(a, nop, sizeof nop);
    uint64_t done = emit_branch(a, ZYDIS_MNEMONIC_JRCXZ, 1);
    emit_jump(a, top);
    assembler_aim(a, done, 1, assembler_here(a));
    emit_read_clock(a);
    emit_move(a, slot(4, CONTROL(head.gauge_end)), reg32(RAX));
    emit_probe_hits(a, probe);
    emit_leave(a, CONTROL(head.gauge_resume));
}

struct routines routines_emit(struct assembler *assembler)
{
    struct routines routines = {.lookup_miss = assembler_here(assembler)};
    emit_lookup_miss(assembler);
    routines.doorbell = assembler_here(assembler);
    emit_doorbell(assembler);
    routines.way_out = assembler_here(assembler);
    emit_way_out(assembler);
    assembler_align(assembler, 64);
    routines.probe = assembler_here(assembler);
    emit_probe(assembler);
    assembler_align(assembler, 64);
    routines.gauge = assembler_here(assembler);
    emit_gauge(assembler, routines.probe);
    return routines;
}
