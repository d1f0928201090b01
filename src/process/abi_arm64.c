/* By the time that a thread stops, the kernel has forgotten that it was in a system call, and has
 * put the result over the first argument. So both are worked out here. */
#include "process/abi.h"

#include "process/activity.h"
#include "process/ptrace.h"
#include "process/transfer.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    FP = 29,
    LINK = 30,
    DIRECTION = 7, /* the kernel borrows it at a stop that enters or leaves a call */
    NUMBER = 8,
    NARROW_MODE = 0x10, /* in pstate */
    NARROW_SP = 13,
    NARROW_PC = 15,
    RESTARTING = -512, /* the kernel's ERESTARTSYS */
    SEARCH_STEP = 1024,
    LARGEST_SIGNAL_FRAME = 16384, /* with the widest vector registers */
};

static const uint32_t SVC = 0xd4000001;

/** In the order that the stub loads them. */
enum {
    X1,
    X2,
    X3,
    X8,
    PC,
    SP
};

/* Going back takes a register. x17 is the one that any call, through a PLT or a veneer, may change.
 * Nothing is read from below the stack pointer, where a signal could overwrite it. */
__asm__(".pushsection .rodata\n"
        ".globl abi_stub, abi_stub_end\n"
        ".balign 4\n"
        "abi_stub:\n"
        "    svc #0\n"
        "    bic x0, x0, x0, asr #63\n" // an error after some bytes is not reported
        "    ldp x17, x1, [sp]\n"
        "    add x0, x0, x17\n"
        "    ldp x2, x3, [sp, #16]\n"
        "    ldp x8, x17, [sp, #40]\n"
        "    str x8, [x17, #-16]!\n"
        "    ldr x8, [sp, #32]\n"
        "    mov sp, x17\n"
        "    ldr x17, [sp], #16\n"
        "    ret x17\n" // unlike br, it needs no landing pad
        "abi_stub_end:\n"
        ".popsection\n");

bool abi_load(pid_t tid, struct user_regs_struct *regs)
{
    struct iovec room = {regs, sizeof *regs};
    if (ptrace_request(PTRACE_GETREGSET, tid, NT_PRSTATUS, (uintptr_t)&room) < 0)
        return false;
    if (room.iov_len < sizeof *regs) {
        // These lie past the registers of 32-bit code, which are stored back as they came.
        uint32_t narrow[NARROW_PC + 1];
        memcpy(narrow, regs, sizeof narrow);
        regs->sp = narrow[NARROW_SP];
        regs->pc = narrow[NARROW_PC];
        regs->pstate = NARROW_MODE;
    }
    return true;
}

bool abi_store(pid_t tid, const struct user_regs_struct *regs)
{
    struct iovec given = {(void *)regs, sizeof *regs};
    return ptrace_request(PTRACE_SETREGSET, tid, NT_PRSTATUS, (uintptr_t)&given) == 0;
}

bool abi_is_wide(const struct user_regs_struct *regs)
{
    return !(regs->pstate & NARROW_MODE);
}

void abi_describe(const struct user_regs_struct *regs, struct stopped *stopped)
{
    struct syscall call = abi_call(stopped->tid, regs);
    const uint64_t registers[] = {regs->regs[FP], regs->regs[LINK], call.sp, call.pc};
    memcpy(stopped->registers, registers, sizeof registers);
    stopped->wide = abi_is_wide(regs);
    stopped->in_syscall = call.number >= 0;
    stopped->fault = FAULT_UNMARKED; // a fault leaves no mark
    stopped->stack_size = memory_copy(stopped->tid, regs->sp, stopped->stack, STOPS_STACK_SIZE);
}

static bool is_svc(pid_t tid, uint64_t address)
{
    // Unlike memory_copy, this also reads code that may only be executed.
    uint32_t pair[2] = {0};
    ptrace_request(PTRACE_PEEKTEXT, tid, address - address % sizeof pair, (uintptr_t)pair);
    return pair[address % sizeof pair / sizeof *pair] == SVC;
}

static bool is_after_exec(const struct user_regs_struct *regs)
{
    for (size_t i = 0; i < G_N_ELEMENTS(regs->regs); i++)
        if (regs->regs[i] && i != DIRECTION)
            return false;
    return true;
}

struct syscall abi_call(pid_t tid, const struct user_regs_struct *regs)
{
    struct syscall call = {-1, .result = (int64_t)regs->regs[0], .pc = regs->pc, .sp = regs->sp};
    memcpy(call.arguments, regs->regs, sizeof call.arguments);
    if (!abi_is_wide(regs))
        return call;
    if (is_after_exec(regs)) {
        call.number = SYS_execve;
    } else if (is_svc(tid, regs->pc)) {
        // The kernel has wound it back, to make the call again.
        call.number = (int)regs->regs[NUMBER];
        call.result = RESTARTING;
        call.pc += ABI_SYSCALL_LENGTH;
    } else if (is_svc(tid, regs->pc - ABI_SYSCALL_LENGTH)) {
        call.number = (int)regs->regs[NUMBER];
    }
    return call;
}

/** A thread that is back from a signal's handler looks just as it did when the signal broke its
 * call. But the signal's frame, with those very registers, is still below its stack pointer. */
static bool is_back_from_handler(const struct tracee *tracee)
{
    uint8_t below[LARGEST_SIGNAL_FRAME];
    size_t size = 0;
    for (size_t wanted = sizeof below; wanted && size == 0; wanted -= SEARCH_STEP)
        size = memory_copy(tracee->tid, tracee->regs.sp - wanted, below, wanted);
    return memmem(below, size, &tracee->regs, offsetof(struct user_regs_struct, pstate));
}

/* The kernel has kept the first argument, but describes a call only at certain kinds of stop. It
 * tells the kind by the stop's siginfo, which a tracer may set. */
static bool read_first_argument(pid_t tid, uint64_t *argument)
{
    siginfo_t actual;
    if (ptrace_request(PTRACE_GETSIGINFO, tid, 0, (uintptr_t)&actual) < 0)
        return false;
    siginfo_t filtered = actual;
    filtered.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
    struct __ptrace_syscall_info call = {0};
    ptrace_request(PTRACE_SETSIGINFO, tid, 0, (uintptr_t)&filtered);
    ptrace_request(PTRACE_GET_SYSCALL_INFO, tid, sizeof call, (uintptr_t)&call);
    ptrace_request(PTRACE_SETSIGINFO, tid, 0, (uintptr_t)&actual);
    *argument = call.seccomp.args[0];
    return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

bool abi_confirm(const struct tracee *tracee, struct syscall *call)
{
    return !is_back_from_handler(tracee) && read_first_argument(tracee->tid, call->arguments);
}

/** How procfs names the descriptor of a call that a stop can make fail: "" if it takes none, and
 * NULL if only a handler can. */
static const char *descriptor_kind(long number)
{
    switch (number) {
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return "anon_inode:[eventpoll]";
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvmmsg:
    case SYS_sendmmsg:
        return "socket:";
    default:
        return transfer_of(number) != TRANSFER_NONE ? "socket:"
               : blockage_is_fragile(number)        ? ""
                                                    : NULL;
    }
}

static bool is_of_kind(const struct host *host, pid_t tid, int fd, const char *kind)
{
    g_autofree char *path = g_strdup_printf("%s/proc/%d/fd/%d", host->root, tid, fd);
    g_autofree char *name = g_file_read_link(path, NULL);
    return g_str_has_prefix(name ?: "", kind);
}

bool abi_restart(struct tracee *tracee, const struct host *host)
{
    if ((int64_t)tracee->regs.regs[0] != -EINTR)
        return false;
    struct syscall call = abi_call(tracee->tid, &tracee->regs);
    const char *kind = call.result == -EINTR ? descriptor_kind(call.number) : NULL;
    // A handler that ran on a stack of its own left no frame here, and a stray first argument.
    if (!kind || tracee_has_handler_due(tracee, host) || !abi_confirm(tracee, &call) ||
        !is_of_kind(host, tracee->tid, (int)call.arguments[0], kind))
        return false;
    abi_begin(&tracee->regs, &call);
    return true;
}

struct abi_saved abi_save(const struct user_regs_struct *regs)
{
    const unsigned long long *x = regs->regs;
    return (struct abi_saved){0, {x[1], x[2], x[3], x[NUMBER], regs->pc, regs->sp}};
}

void abi_restore(struct user_regs_struct *regs, const struct abi_saved *saved)
{
    regs->regs[0] = saved->done + (uint64_t)MAX((int64_t)regs->regs[0], 0);
    regs->regs[1] = saved->registers[X1];
    regs->regs[2] = saved->registers[X2];
    regs->regs[3] = saved->registers[X3];
    regs->regs[NUMBER] = saved->registers[X8];
    regs->pc = saved->registers[PC];
    regs->sp = saved->registers[SP];
}

void abi_begin(struct user_regs_struct *regs, const struct syscall *call)
{
    memcpy(regs->regs, call->arguments, 4 * sizeof *call->arguments);
    regs->regs[NUMBER] = (uint64_t)call->number;
    regs->pc = call->pc - ABI_SYSCALL_LENGTH;
    regs->sp = call->sp;
}
