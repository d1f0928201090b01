#include "trace/exact/calls.h"

#include "base/clock.h"
#include "process/abi.h"
#include "process/mend.h"
#include "process/sleeper.h"
#include "process/timeout.h"
#include "process/transfer.h"
#include "trace/exact/objection.h"

#include <errno.h>
#include <sys/syscall.h>

bool calls_is_broken(const struct user_regs_struct *regs)
{
    struct user_regs_struct rewound = *regs;
    sleeper_rewind(&rewound);
    return rewound.rip != regs->rip;
}

/** Sets the registers as the `syscall` instruction that the thread is at would. */
static bool make_own_call(struct thread *thread)
{
    struct user_regs_struct *regs = &thread->tracee.regs;
    struct insn insn = space_decode(thread->space, regs->rip);
    if (insn.mnemonic != ZYDIS_MNEMONIC_SYSCALL || insn.length != ABI_SYSCALL_LENGTH)
        return false;
    regs->rcx = regs->rip = insn_end(&insn);
    regs->r11 = regs->eflags;
    regs->orig_rax = regs->rax;
    regs->rax = (uint64_t)-ENOSYS;
    return true;
}

static void put_off(struct thread *thread)
{
    struct user_regs_struct *regs = &thread->tracee.regs;
    regs->rip -= ABI_SYSCALL_LENGTH;
    regs->rax = regs->orig_rax;
    thread_skip_call(thread);
}

static const char *object(const struct thread *thread)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;
    if (space_holds(thread->space, objection_touched(regs)))
        return "it maps over the tracer's memory";
    return objection_to_call(regs, &thread->space->memory);
}

const char *calls_begin(struct thread *thread)
{
    struct call *call = &thread->call;
    struct space *space = thread->space;
    struct user_regs_struct *regs = &thread->tracee.regs;
    call->active = true;
    if (thread->in_cache) {
        thread_leave(thread);
        if (!make_own_call(thread))
            thread_skip_call(thread);
    }
    if (call->skipped)
        return NULL;
    const char *objection = space->refusal ? NULL : object(thread);
    if (objection || thread->interrupted || space->refusal) {
        put_off(thread);
        return objection;
    }
    uint64_t address = regs->rip - ABI_SYSCALL_LENGTH;
    if (!thread->stray.reason && !call->restarting && !space_is_stub(space, address))
        ledger_system_call(&space->weave.ledger, address);
    thread_end_stray(thread);
    if (regs->orig_rax == SYS_execve || regs->orig_rax == SYS_execveat)
        thread_harvest(thread);
    call->asked = *regs;
    if (call->restarting && call->mended)
        call->shortened = timeout_shorten(regs, &space->memory, clock_now() - call->began);
    else
        call->began = clock_now();
    call->restarting = call->mended = false;
    return NULL;
}

static bool may_be_short(const struct thread *thread)
{
    const struct user_regs_struct *regs = &thread->tracee.regs;
    enum transfer transfer = transfer_of((long)regs->orig_rax);
    return transfer != TRANSFER_NONE && (int64_t)regs->rax > 0 &&
           (transfer != TRANSFER_BUFFER || regs->rax < regs->rdx);
}

/* A traced thread is woken even by a signal that it ignores. */
static void mend(struct thread *thread)
{
    struct user_regs_struct *regs = &thread->tracee.regs, own;
    bool is_exec = regs->orig_rax == SYS_execve && regs->rax == 0;
    if (abi_restart(&thread->tracee, thread->space->setting->host)) {
        thread->call.mended = true;
        // The kernel restarts a call only on its way through the handling of signals.
        follow_interrupt(&thread->tracee);
    } else if ((is_exec || may_be_short(thread)) &&
               mend_call(&thread->tracee, thread->space->setting->host, &own) && is_exec) {
        thread_release_all(thread->space, "it is set-uid, and would lose its privileges");
    }
}

bool calls_end(struct thread *thread)
{
    struct call *call = &thread->call;
    struct user_regs_struct *regs = &thread->tracee.regs;
    call->active = false;
    if (call->skipped) {
        // A seccomp filter that stallmap inherited may have given the skipped call a result.
        regs->rax = call->asked.rax;
        call->skipped = false;
        return false;
    }
    if (call->shortened)
        timeout_restore(regs, &call->asked);
    call->shortened = false;
    mend(thread);
    call->restarting = calls_is_broken(regs);
    if (!thread->space->refusal &&
        objection_changes_code(&call->asked, regs->rax, &thread->space->image.regions))
        thread_survey(thread);
    return true;
}
