#include "process/abi.h"

#include "process/ptrace.h"

#include <errno.h>
#include <sys/syscall.h>

enum {
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
    USER_CODE_SEGMENT = 0x33,
    RESUME_FLAG = 1 << 16, /* set in the flags that a fault saves */
};

/** In the order that the stub pops them. */
enum {
    RDI,
    RSI,
    RDX,
    R10,
    FLAGS,
    RIP,
    RSP
};

__asm__(".pushsection .rodata\n"
        ".globl abi_stub, abi_stub_end\n"
        "abi_stub:\n"
        "    syscall\n"
        "    test %rax, %rax\n"
        "    jns 1f\n"
        "    xor %eax, %eax\n" // an error after some bytes is not reported
        "1:  pop %rcx\n"
        "    add %rcx, %rax\n"
        "    pop %rdi\n"
        "    pop %rsi\n"
        "    pop %rdx\n"
        "    pop %r10\n"
        "    mov (%rsp), %r11\n"
        "    popf\n"
        "    pop %rcx\n"
        "    pop %rsp\n"
        "    jmp *%rcx\n"
        "abi_stub_end:\n"
        ".popsection\n");

bool abi_load(pid_t tid, struct user_regs_struct *regs)
{
    return ptrace_request(PTRACE_GETREGS, tid, 0, (uintptr_t)regs) == 0;
}

bool abi_store(pid_t tid, const struct user_regs_struct *regs)
{
    return ptrace_request(PTRACE_SETREGS, tid, 0, (uintptr_t)regs) == 0;
}

bool abi_is_wide(const struct user_regs_struct *regs)
{
    return regs->cs == USER_CODE_SEGMENT;
}

static bool is_string_instruction(const uint8_t *code, size_t size)
{
    enum {
        REP = 0xf3,
        REPNE = 0xf2,
        OPERAND_SIZE = 0x66,
        REX = 0x40,
        MOVSB = 0xa4,
        SCAS = 0xaf
    };
    size_t at = 0;
    while (at < size && (code[at] == REP || code[at] == REPNE || code[at] == OPERAND_SIZE ||
                         (code[at] & 0xf0) == REX))
        at++;
    return at && at < size && code[at] >= MOVSB && code[at] <= SCAS;
}

enum fault_mark abi_fault_mark(pid_t tid, const struct user_regs_struct *regs)
{
    if ((int64_t)regs->orig_rax >= 0 || !(regs->eflags & RESUME_FLAG))
        return FAULT_UNMARKED;
    uint8_t code[4];
    size_t size = memory_copy(tid, regs->rip, code, sizeof code);
    return is_string_instruction(code, size) ? FAULT_OR_REPEAT : FAULT_MARKED;
}

void abi_describe(const struct user_regs_struct *regs, struct stopped *stopped)
{
    const struct user_regs_struct *r = regs;
    const uint64_t registers[STOPS_REGISTERS] = {r->rax, r->rbx, r->rcx, r->rdx,    r->rsi, r->rdi,
                                                 r->rbp, r->rsp, r->rip, r->eflags, r->r8,  r->r9,
                                                 r->r10, r->r11, r->r12, r->r13,    r->r14, r->r15};
    memcpy(stopped->registers, registers, sizeof registers);
    stopped->wide = abi_is_wide(r);
    stopped->in_syscall = (int64_t)r->orig_rax >= 0;
    stopped->fault = abi_fault_mark(stopped->tid, r);
    stopped->stack_size = memory_copy(stopped->tid, r->rsp, stopped->stack, STOPS_STACK_SIZE);
}

struct syscall abi_call(G_GNUC_UNUSED pid_t tid, const struct user_regs_struct *regs)
{
    return (struct syscall){(long)regs->orig_rax,
                            {regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8, regs->r9},
                            (int64_t)regs->rax,
                            regs->rip,
                            regs->rsp};
}

bool abi_confirm(G_GNUC_UNUSED const struct tracee *tracee, G_GNUC_UNUSED struct syscall *call)
{
    return true;
}

bool abi_restart(struct tracee *tracee, G_GNUC_UNUSED const struct host *host)
{
    struct syscall call = abi_call(tracee->tid, &tracee->regs);
    // close has released its descriptor even when it fails.
    if (call.number < 0 || call.result != -EINTR || call.number == SYS_close)
        return false;
    tracee->regs.rax = (uint64_t)-RESTART_UNLESS_HANDLED;
    return true;
}

struct abi_saved abi_save(const struct user_regs_struct *regs)
{
    return (struct abi_saved){
        0, {regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->eflags, regs->rip, regs->rsp}};
}

void abi_restore(struct user_regs_struct *regs, const struct abi_saved *saved)
{
    regs->rax = saved->done + (uint64_t)MAX((int64_t)regs->rax, 0);
    regs->rdi = saved->registers[RDI];
    regs->rsi = saved->registers[RSI];
    regs->rdx = saved->registers[RDX];
    regs->r10 = saved->registers[R10];
    regs->r11 = regs->eflags = saved->registers[FLAGS];
    regs->rcx = regs->rip = saved->registers[RIP];
    regs->rsp = saved->registers[RSP];
}

void abi_begin(struct user_regs_struct *regs, const struct syscall *call)
{
    regs->rax = (uint64_t)call->number;
    regs->orig_rax = UINT64_MAX;
    regs->rdi = call->arguments[0];
    regs->rsi = call->arguments[1];
    regs->rdx = call->arguments[2];
    regs->r10 = call->arguments[3];
    regs->rip = call->pc - ABI_SYSCALL_LENGTH;
    regs->rsp = call->sp;
}
