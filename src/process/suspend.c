#include "process/suspend.h"

#include "base/clock.h"
#include "process/family.h"
#include "process/status.h"

enum {
    PATIENCE_NS = 500000000, /* with descendants, which need not all be in the job */
    POLL_US = 1000
};

void suspend_add_signals(sigset_t *set)
{
    sigaddset(set, SIGTSTP);
    sigaddset(set, SIGTTIN);
    sigaddset(set, SIGTTOU);
}

static sigset_t stop_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    suspend_add_signals(&set);
    return set;
}

struct survey {
    bool program_stopped;
    bool any_active; /* a thread is traced, or runs and so could be at any moment */
};

static struct survey survey_family(const struct host *host, pid_t program)
{
    struct survey survey = {0};
    g_autoptr(GArray) threads = family_list(host, &program, 1);
    for (unsigned i = 0; i < threads->len; i++) {
        struct thread_status status;
        if (!status_read(host, g_array_index(threads, struct thread_id, i).tid, &status))
            continue;
        survey.program_stopped |= status.pid == program && status.state == 'T';
        survey.any_active |= status.running || status.tracer;
    }
    return survey;
}

void suspend_now(void)
{
    sigset_t stops = stop_signals(), earlier;
    if (pthread_sigmask(SIG_UNBLOCK, &stops, &earlier) == 0)
        pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}

void suspend_with(const struct host *host, pid_t program)
{
    sigset_t stops = stop_signals(), pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &stops);
    if (sigisemptyset(&pending))
        return;
    struct survey survey;
    for (uint64_t deadline = clock_now() + PATIENCE_NS;
         (survey = survey_family(host, program)).program_stopped && survey.any_active &&
         clock_now() < deadline;)
        g_usleep(POLL_US);
    // A SIGCONT in the meantime has cancelled the pending signal.
    if (survey.program_stopped)
        suspend_now();
}

void suspend_forget(void)
{
    sigset_t stops = stop_signals();
    while (sigtimedwait(&stops, NULL, &(struct timespec){0}) > 0)
        continue;
}
