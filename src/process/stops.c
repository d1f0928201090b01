#include "process/stops.h"

#include "base/clock.h"
#include "host/priority.h"
#include "process/abi.h"
#include "process/activity.h"
#include "process/alarm.h"
#include "process/family.h"
#include "process/mend.h"
#include "process/ptrace.h"
#include "process/status.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    POLL_US = 200,
    SWEEP_NS = 100000000,
    DETACH_POLLS = 500,
};

struct stops {
    const struct host *host;
    pid_t child;
    GHashTable *pending; /* tids */
    GHashTable *dying;   /* tids that died attached */
    int own_activity;
    uint64_t queued_ns; /* our time waiting for a CPU, when no thread was last seen stopped */
    struct alarm alarm;
    uint64_t sweep_time;
    struct stopped stopped;
};

static void *seize(void *tid)
{
    return GINT_TO_POINTER(ptrace_request(PTRACE_SEIZE, GPOINTER_TO_INT(tid), 0, 0) < 0 ? errno
                                                                                        : 0);
}

/** A main thread that has ended before the others cannot be attached to. */
static pid_t living_thread(const struct host *host, pid_t pid)
{
    g_autoptr(GArray) threads = family_list(host, &pid, 1);
    for (unsigned i = 0; i < threads->len; i++) {
        struct thread_id thread = g_array_index(threads, struct thread_id, i);
        struct thread_status status;
        if (thread.pid == pid && status_read(host, thread.tid, &status) && status.code_kb)
            return thread.tid;
    }
    return pid;
}

struct error *stops_probe(const struct host *host, pid_t pid)
{
    pid_t tid = living_thread(host, pid);
    struct thread_status status;
    if (status_read(host, tid, &status) && status.tracer)
        return error_create("a debugger or tracer is attached to it");
    // Only the tracer's end detaches from a thread without stopping it.
    errno = GPOINTER_TO_INT(g_thread_join(g_thread_new("probe", seize, GINT_TO_POINTER(tid))));
    if (errno)
        return error_from_errno("ptrace");
    for (int i = 0; i < DETACH_POLLS && status_read(host, tid, &status) && status.tracer; i++)
        g_usleep(POLL_US);
    return NULL;
}

struct stops *stops_create(const struct host *host, pid_t child)
{
    struct stops *stops = g_new0(struct stops, 1);
    stops->host = host;
    stops->child = child;
    stops->pending = g_hash_table_new(NULL, NULL);
    stops->dying = g_hash_table_new(NULL, NULL);
    stops->own_activity = activity_open(host, gettid());
    priority_hasten(0);
    alarm_init(&stops->alarm);
    return stops;
}

static uint64_t own_queued_ns(const struct stops *stops)
{
    struct activity own = {0};
    activity_read(stops->own_activity, &own);
    return own.queued_ns;
}

bool stops_ask(struct stops *stops, pid_t tid)
{
    if (!stops_pending(stops))
        stops->queued_ns = own_queued_ns(stops);
    bool attached = stops_pending(stops) || g_hash_table_size(stops->dying)
                        ? alarm_try_attach(&stops->alarm, tid)
                        : ptrace_request(PTRACE_SEIZE, tid, 0, 0) == 0;
    int refusal = errno;
    // It can be ours all the same: by an attach that timed out, or from before an exec renamed it.
    if (ptrace_request(PTRACE_INTERRUPT, tid, 0, 0) < 0 && !attached) {
        errno = refusal;
        return false;
    }
    g_hash_table_add(stops->pending, GINT_TO_POINTER(tid));
    return true;
}

unsigned stops_pending(const struct stops *stops)
{
    return g_hash_table_size(stops->pending);
}

/** A parent hears of an exit only after the tracer, and a process ends only after its threads. */
static gboolean pass_on_exit(void *tid, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *unused)
{
    siginfo_t child = {0};
    return waitid(P_PID, (id_t)GPOINTER_TO_INT(tid), &child,
                  WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) < 0 ||
           (child.si_pid && child.si_code != CLD_TRAPPED &&
            waitid(P_PID, (id_t)child.si_pid, &child, WEXITED | WNOHANG | __WALL) == 0);
}

static void give_up_on(struct stops *stops, pid_t tid)
{
    if (tid != stops->child && !pass_on_exit(GINT_TO_POINTER(tid), NULL, NULL))
        g_hash_table_add(stops->dying, GINT_TO_POINTER(tid));
}

/** Deals with a thread, if it has stopped or is gone. */
static const struct stopped *collect(struct stops *stops, pid_t tid)
{
    uint64_t start = clock_now() - (own_queued_ns(stops) - stops->queued_ns);
    struct tracee tracee = {.tid = tid, .timer = -1};
    if (tracee_await(&tracee, 0) == STOP_NONE)
        return NULL;
    struct stopped *stopped = &stops->stopped;
    stopped->tid = tid;
    stopped->seen = tracee.stop == STOP_ASKED;
    if (tracee.stop != STOP_GONE) {
        struct user_regs_struct own;
        mend_call(&tracee, stops->host, &own);
        if (stopped->seen)
            abi_describe(&own, stopped);
        stopped->time = clock_now();
        stopped->held_ns = stopped->time - start;
        tracee_release(&tracee);
    }
    // It may have been killed even while it was stopped.
    if (tracee.stop == STOP_GONE)
        give_up_on(stops, tid);
    g_hash_table_remove(stops->pending, GINT_TO_POINTER(tid));
    return stopped;
}

/** Finds the threads that waitid never names: one whose id went in an exec, and a dead main thread
 * that others outlive. */
static const struct stopped *sweep(struct stops *stops)
{
    g_autoptr(GList) tids = g_hash_table_get_keys(stops->pending);
    for (const GList *at = tids; at; at = at->next) {
        pid_t tid = GPOINTER_TO_INT(at->data);
        struct thread_status status;
        const struct stopped *stopped = collect(stops, tid);
        if (stopped)
            return stopped;
        if (status_read(stops->host, tid, &status) && status.state == 'Z') {
            give_up_on(stops, tid);
            g_hash_table_remove(stops->pending, at->data);
            stops->stopped.tid = tid;
            stops->stopped.seen = false;
            return &stops->stopped;
        }
    }
    stops->sweep_time = clock_now() + SWEEP_NS;
    return NULL;
}

/** A thread that has something to report, 0 if none has by the deadline, or -1 if none can. */
static pid_t await_any(struct stops *stops, uint64_t deadline)
{
    const int flags = WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD;
    siginfo_t child = {0};
    if (waitid(P_ALL, 0, &child, flags | WNOHANG) < 0)
        return -1;
    if (!child.si_pid)
        stops->queued_ns = own_queued_ns(stops);
    if (child.si_pid || clock_now() >= deadline)
        return child.si_pid;
    // Waiting for SIGCHLD would take it from the thread that traces bursts.
    if (!alarm_set(&stops->alarm, deadline))
        return -1;
    waitid(P_ALL, 0, &child, flags);
    return child.si_pid;
}

static const struct stopped *find_next(struct stops *stops, uint64_t deadline)
{
    do {
        pid_t tid = await_any(stops, deadline);
        // The exit of our own child stays to be reported, and hides what comes after it.
        bool stuck = tid < 0 || (tid && tid == stops->child &&
                                 !g_hash_table_contains(stops->pending, GINT_TO_POINTER(tid)));
        const struct stopped *stopped = tid > 0 ? collect(stops, tid) : NULL;
        if (stopped && (!stuck || stopped->seen))
            return stopped;
        if ((stuck || clock_now() > stops->sweep_time) && (stopped = sweep(stops)))
            return stopped;
        if (stuck)
            g_usleep(POLL_US);
    } while (stops_pending(stops) && clock_now() < deadline);
    return NULL;
}

const struct stopped *stops_next(struct stops *stops, uint64_t deadline)
{
    g_hash_table_foreach_remove(stops->dying, pass_on_exit, NULL);
    if (!stops_pending(stops)) {
        // One that an exec renamed was taken for gone, and may have stopped since.
        pid_t renamed = await_any(stops, 0);
        if (renamed > 0)
            collect(stops, renamed);
        return NULL;
    }
    const struct stopped *stopped = find_next(stops, deadline);
    alarm_clear(&stops->alarm);
    return stopped;
}

void stops_destroy(struct stops *stops)
{
    alarm_deinit(&stops->alarm);
    fd_release(&stops->own_activity);
    g_hash_table_unref(stops->pending);
    g_hash_table_unref(stops->dying);
    g_free(stops);
}
