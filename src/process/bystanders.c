#include "process/bystanders.h"

#include "process/activity.h"

#include <stdlib.h>

enum {
    CAUTION_NS = 1000000000,
    PROBATION_NS = 40000000,
};

bool bystanders_exist(const struct thread_status *status)
{
    return status->threads > 1 && status_drops_child_signal(status);
}

bool bystanders_await_child(const struct host *host, pid_t tid, const struct thread_status *status)
{
    return bystanders_exist(status) && status_expects_idle_signal(host, tid, status);
}

bool bystanders_are_fragile(const struct host *host, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("%s/proc/%d/task", host->root, pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    struct blockage blockage;
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (blockage_read(host, (pid_t)strtol(name, NULL, 10), &blockage) && blockage.fragile)
            return true;
    return false;
}

/* A child is not listed while its fork is under way, and the kernel does not say which thread had
 * those that are gone. So once a process has had any, each thread is first only watched. */
static void put_on_probation(struct bystanders *bystanders, const struct host *host,
                             struct thread_id thread, uint64_t time)
{
    struct usage usage;
    if (usage_read(host, thread.pid, thread.tid, &usage) && usage.has_reaped)
        bystanders->watched_until =
            time + (bystanders_are_fragile(host, thread.pid) ? PROBATION_NS : 0);
}

bool bystanders_at_risk(struct bystanders *bystanders, const struct host *host,
                        struct thread_id thread, const struct thread_status *status, uint64_t time)
{
    if (!bystanders_exist(status))
        return false;
    g_autofree char *children =
        host_read(host, "/proc/%d/task/%d/children", thread.pid, thread.tid);
    if (children && *children &&
        (bystanders->at_risk_until || bystanders_are_fragile(host, thread.pid)))
        bystanders->at_risk_until = time + CAUTION_NS;
    if (!bystanders->watched_until)
        put_on_probation(bystanders, host, thread, time);
    return time < MAX(bystanders->at_risk_until, bystanders->watched_until);
}
