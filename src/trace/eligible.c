#include "trace/eligible.h"

#include "binary/elf_file.h"
#include "process/bystanders.h"

#include <signal.h>
#include <string.h>

/* glibc keeps this one for itself: programs cannot block it, and its handler returns at once unless
 * glibc sent it. The handler is there in any program that has started a thread. */
enum {
    GLIBC_SETXID_SIGNAL = 33
};

static const char HAS_CHILDREN[] =
    "a thread has children, whose ends could interrupt the calls of other threads";

int eligible_signal(const struct thread_status *status, const struct regions *regions)
{
    if (!signals_have(status->blocked | status->caught, SIGURG))
        return SIGURG;
    if (!signals_have(status->blocked | status->caught, SIGWINCH))
        return SIGWINCH;
    // When it cannot be queued, the kernel sends SIGIO instead, which is fatal.
    if (regions_named(regions, "/libc.so.6") && status->can_queue_signal &&
        signals_have(status->caught & ~status->blocked, GLIBC_SETXID_SIGNAL))
        return GLIBC_SETXID_SIGNAL;
    // Not SIGURG: Go sends that to its threads, and one that merged with ours would be lost.
    return signals_have(status->blocked, SIGWINCH) ? 0 : SIGWINCH;
}

const char *eligible_to_hold(const struct host *host, pid_t tid, const struct thread_status *status,
                             const struct thread_status *own)
{
    if (status->seccomp > own->seccomp)
        return "it has a seccomp filter of its own";
    if (status->shadow_stack)
        return "it uses a shadow stack";
    // The signal would be kept for the tracer, and go to a thread that is not stopped.
    if (bystanders_await_child(host, tid, status))
        return HAS_CHILDREN;
    return NULL;
}

const char *eligible_between_children(const struct host *host, const struct thread_status *status)
{
    bool at_risk = bystanders_exist(status) && bystanders_are_fragile(host, status->pid);
    return at_risk ? HAS_CHILDREN : NULL;
}

static bool is_limited(const char *limits, const char *name)
{
    const char *at = limits ? strstr(limits, name) : NULL;
    return at && g_ascii_isdigit(at[strlen(name) + strspn(at + strlen(name), " ")]);
}

const char *eligible_for_memory(const struct host *host, pid_t tid,
                                const struct thread_status *status)
{
    if (status->locks_memory)
        return "it locks its memory";
    g_autofree char *limits = host_read(host, "/proc/%d/limits", tid);
    if (is_limited(limits, "Max address space") || is_limited(limits, "Max data size"))
        return "its memory is limited (ulimit -v or -d), and tracing would use some";
    return NULL;
}

const char *eligible_program(const struct host *host, pid_t tid, const struct regions *regions)
{
    g_autofree char *program = g_strdup_printf("%s/proc/%d/exe", host->root, tid);
    if (regions_show_sanitizer(regions))
        return "it runs under a sanitizer, which needs ptrace and the address space for itself";
    if (elf_file_links_name(program, "ptrace"))
        return "it uses ptrace itself";
    return regions_named(regions, "[vdso]") ? NULL : "it has no vDSO";
}

bool eligible_maps_device(const struct regions *regions)
{
    for (size_t i = 0; i < regions->count; i++) {
        const char *path = regions->all[i].path;
        bool in_dev = g_str_has_prefix(path, "/dev/") && !g_str_has_prefix(path, "/dev/shm/") &&
                      !g_str_has_prefix(path, "/dev/zero") &&
                      !g_str_has_prefix(path, "/dev/hugepages/");
        if (in_dev || g_str_has_prefix(path, "/sys/") || strstr(path, "[vfio"))
            return true;
    }
    return false;
}
