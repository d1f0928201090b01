/* Moves threads into the cache and out of it. A thread is always out, with the program's own
 * registers, while the kernel acts for it: in a system call, and when a signal is delivered. */
#pragma once

#include "process/follow.h"
#include "trace/exact/space.h"

/** A thread's latest system call. */
struct call {
    struct user_regs_struct asked;
    uint64_t began;
    bool active;     /* the thread is between its two stops */
    bool skipped;    /* no call is made, and `asked` holds the registers to go on with */
    bool restarting; /* it was broken, and the next is the same one again */
    bool mended;     /* by the tracer, and so with its whole timeout */
    bool shortened;
};

struct thread {
    struct tracee tracee;
    pid_t pid;
    struct space *space; /* NULL until its parent has told of it */
    uint64_t tally;      /* or 0 */
    enum halt halt;
    bool in_cache;
    bool interrupted; /* a stop has been asked for, and would break a call */
    bool listening;   /* it is stopped by job control */
    uint32_t passage; /* 1 + the counter of the indirect branch that it left by, or 0 */
    struct call call;
    struct {
        const char *reason; /* NULL unless it is running natively */
        uint64_t address, since_ns;
    } stray;
    bool sample_due;
    uint64_t sampled_ns;
    uint64_t faults;        /* see fault_mark_holds */
    uint64_t lingers_until; /* it is let go only after the others, or at this time */
};

static inline struct thread_id thread_id_of(const struct thread *thread)
{
    return (struct thread_id){thread->pid, thread->tracee.tid};
}

void thread_join(struct thread *thread, struct space *space);

/** Takes it out of its space, with its counts. The last thread takes the space with it. */
void thread_part(struct thread *thread);

void thread_interrupt(struct thread *thread);

/** Gives a stopped thread the program's own registers. They are not yet stored. */
void thread_leave(struct thread *thread);

/** Makes the call that it is going into do nothing. It goes on from its present registers. */
void thread_skip_call(struct thread *thread);

/** Points a paused or returning thread into the cache, if its next instruction can be translated.
 * False if a signal or its end came first: that stop is then still to be seen. */
bool thread_enter(struct thread *thread);

/** Reports a native stretch, if it has been in one. */
void thread_end_stray(struct thread *thread);

void thread_harvest(struct thread *thread);

/** Looks at the mappings again, and drops translations of code that has changed. */
void thread_survey(struct thread *thread);

/** Takes every thread of a space out of the cache for good, and has each stop to be let go. With an
 * empty reason, the observer is not told. */
void thread_release_all(struct space *space, const char *reason);
