#include "process/status.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/** The text after "\nKey:", or "". */
static const char *field(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), " \t") : "";
}

static uint64_t number(const char *text, const char *key, int base)
{
    return strtoull(field(text, key), NULL, base);
}

/* "queued/limit", with room to spare for what is queued in the meantime */
static bool has_room(const char *queue)
{
    char *at;
    uint64_t queued = strtoull(queue, &at, 10);
    return *at == '/' && queued < strtoull(at + 1, NULL, 10) / 2;
}

bool status_read(const struct host *host, pid_t tid, struct thread_status *out)
{
    g_autofree char *text = host_read(host, "/proc/%d/status", tid);
    if (!text)
        return false;
    *out = (struct thread_status){
        .state = *field(text, "\nState:"),
        .pid = (pid_t)number(text, "\nTgid:", 10),
        .parent = (pid_t)number(text, "\nPPid:", 10),
        .running = *field(text, "\nState:") == 'R',
        .tracer = (pid_t)number(text, "\nTracerPid:", 10),
        .shadow_stack = g_str_has_prefix(field(text, "\nx86_Thread_features:"), "shstk"),
        .locks_memory = number(text, "\nVmLck:", 10),
        .can_queue_signal = has_room(field(text, "\nSigQ:")),
        .threads = (unsigned)number(text, "\nThreads:", 10),
        .seccomp =
            (unsigned)(number(text, "\nSeccomp:", 10) + number(text, "\nSeccomp_filters:", 10)),
        .blocked = number(text, "\nSigBlk:", 16),
        .caught = number(text, "\nSigCgt:", 16),
        .ignored = number(text, "\nSigIgn:", 16),
        .pending = number(text, "\nSigPnd:", 16) | number(text, "\nShdPnd:", 16),
        .sleeps = number(text, "\nvoluntary_ctxt_switches:", 10),
        .preemptions = number(text, "\nnonvoluntary_ctxt_switches:", 10),
        .code_kb = number(text, "\nVmExe:", 10) + number(text, "\nVmLib:", 10),
    };
    const char *name = field(text, "Name:");
    memcpy(out->name, name, MIN(strcspn(name, "\n"), sizeof out->name - 1));
    return true;
}

bool status_has_other_tracer(const struct thread_status *status)
{
    return status->tracer && tgkill(getpid(), status->tracer, 0) < 0 &&
           sched_getscheduler(status->tracer) >= 0;
}

bool status_drops_child_signal(const struct thread_status *status)
{
    // With SIG_IGN, as against the default action, the kernel raises none.
    return !signals_have(status->caught | status->blocked | status->ignored, SIGCHLD);
}

bool status_expects_idle_signal(const struct host *host, pid_t tid,
                                const struct thread_status *status)
{
    if (!status_drops_child_signal(status))
        return false;
    g_autofree char *children = host_read(host, "/proc/%d/task/%d/children", tid, tid);
    struct thread_status child;
    char *at = children;
    for (long pid; at && (pid = strtol(at, &at, 10));)
        if (status_read(host, (pid_t)pid, &child) && (child.state != 'Z' || child.threads > 1))
            return true;
    return false;
}

bool usage_read(const struct host *host, pid_t pid, pid_t tid, struct usage *out)
{
    enum { // as proc(5) numbers the fields
        STATE = 3,
        MINOR_FAULTS = 10,
        CHILDREN_MINOR_FAULTS,
        MAJOR_FAULTS,
        USER = 14,
        SYSTEM,
        CHILDREN_USER,
        CHILDREN_SYSTEM,
        STARTED = 22
    };
    g_autofree char *text = tid ? host_read(host, "/proc/%d/task/%d/stat", pid, tid)
                                : host_read(host, "/proc/%d/stat", pid);
    char *at = text ? strrchr(text, ')') : NULL;
    if (!at || strlen(at) < strlen(") S "))
        return false;
    at += strlen(") S ");
    uint64_t value[STARTED + 1], tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    for (int i = STATE + 1; i <= STARTED; i++)
        value[i] = strtoull(at, &at, 10);
    *out = (struct usage){.user_ns = (value[USER] + value[CHILDREN_USER]) * tick_ns,
                          .system_ns = (value[SYSTEM] + value[CHILDREN_SYSTEM]) * tick_ns,
                          .faults = value[MINOR_FAULTS] + value[MAJOR_FAULTS],
                          .has_reaped = value[CHILDREN_MINOR_FAULTS] > 0,
                          .started = value[STARTED] * tick_ns};
    return true;
}

int status_cpu(const struct host *host, pid_t tid)
{
    enum {
        FIELDS_AFTER_NAME = 37
    };
    g_autofree char *text = host_read(host, "/proc/%d/stat", tid);
    const char *at = text ? strrchr(text, ')') : NULL;
    for (int i = 0; at && i < FIELDS_AFTER_NAME; i++)
        at = strchr(at + 1, ' ');
    return at ? (int)strtol(at, NULL, 10) : -1;
}
