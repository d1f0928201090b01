#include "process/activity.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int activity_open(const struct host *host, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("%s/proc/%d/schedstat", host->root, tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool activity_read(int fd, struct activity *out)
{
    char text[80], *at;
    ssize_t size = pread(fd, text, sizeof text - 1, 0);
    if (size <= 0)
        return false;
    text[size] = '\0';
    out->run_ns = strtoull(text, &at, 10);
    out->queued_ns = strtoull(at, &at, 10);
    out->arrivals = strtoull(at, &at, 10);
    return true;
}

bool glance_is_on_cpu(const struct glance *glance)
{
    const struct thread_status *status = &glance->status;
    return status->running && glance->activity.arrivals > status->sleeps + status->preemptions;
}

bool glance_is_working(const struct glance *before, const struct glance *now)
{
    bool ran_without_sleep = now->activity.run_ns != before->activity.run_ns &&
                             now->status.sleeps == before->status.sleeps;
    bool pushed_off = now->status.preemptions != before->status.preemptions;
    return glance_is_on_cpu(now) || (now->status.running && (ran_without_sleep || pushed_off));
}

bool blockage_is_fragile(long call)
{
    switch (call) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_io_getevents:
    case SYS_io_uring_enter:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
        return true;
    default:
        return false;
    }
}

/* "NUMBER ARGUMENT... SP PC", "-1 SP PC" outside a system call, or "running" */
bool blockage_read(const struct host *host, pid_t tid, struct blockage *out)
{
    g_autofree char *text = host_read(host, "/proc/%d/syscall", tid);
    if (!text)
        return false;
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    unsigned count = g_strv_length(words);
    if (count < 3)
        return false;
    *out = (struct blockage){.in_syscall = count > 3,
                             .fragile = blockage_is_fragile(strtol(words[0], NULL, 10)),
                             .number = strtoull(words[0], NULL, 10),
                             .sp = strtoull(words[count - 2], NULL, 16),
                             .pc = strtoull(words[count - 1], NULL, 16)};
    for (unsigned i = 0; i < MIN(count - 3, G_N_ELEMENTS(out->arguments)); i++)
        out->arguments[i] = strtoull(words[1 + i], NULL, 16);
    return out->pc;
}
