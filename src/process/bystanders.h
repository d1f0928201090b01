/* The kernel drops a SIGCHLD that is ignored, unless the child's parent thread is traced. If that
 * thread is stopped as well, the signal wakes another, whose epoll_wait fails with an EINTR that no
 * tracer can mend. So such a parent must be left alone. */
#pragma once

#include "process/family.h"
#include "process/status.h"

/** One thread's. Start with a zeroed one. */
struct bystanders {
    uint64_t at_risk_until, watched_until;
};

/** Whether the end of a child of this thread, while it is stopped, would wake another thread. */
bool bystanders_exist(const struct thread_status *status);

/** The same, and it has such a child now. */
bool bystanders_await_child(const struct host *host, pid_t tid, const struct thread_status *status);

/** Whether some thread of a process is now in a call that such a signal would break. */
bool bystanders_are_fragile(const struct host *host, pid_t pid);

/** Whether attaching to a thread could break a system call of another. Once true it stays so for a
 * second, as more children are likely. */
bool bystanders_at_risk(struct bystanders *bystanders, const struct host *host,
                        struct thread_id thread, const struct thread_status *status, uint64_t time);

/** The reason, for a notice. */
#define BYSTANDERS_REASON                                                                          \
    "stopping a thread that has children could give another thread's epoll_wait an EINTR"
