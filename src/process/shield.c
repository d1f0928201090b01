#include "process/shield.h"

#include "process/forward.h"
#include "process/launch.h"
#include "process/status.h"
#include "process/suspend.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    SUSPEND_SIGNAL = SIGURG /* from the recorder: the program has stopped */
};

/** What the terminal or the program sends to the process group has reached the recorder too. */
static bool is_for_recorder(const siginfo_t *info, pid_t recorder)
{
    if (info->si_code == SI_KERNEL)
        return forward_is_due_from_kernel(info->si_signo);
    struct thread_status sender;
    return !status_read(host_real(), info->si_pid, &sender) || sender.parent != recorder;
}

static int await_recorder(pid_t recorder, const sigset_t *signals)
{
    int status = 0;
    for (pid_t ended; (ended = waitpid(recorder, &status, WNOHANG)) != recorder;) {
        siginfo_t info;
        if (ended < 0)
            return STATUS_OWN_FAILURE;
        int signal = sigwaitinfo(signals, &info);
        if (signal == SUSPEND_SIGNAL)
            suspend_now();
        else if (signal > 0 && signal != SIGCHLD && is_for_recorder(&info, recorder))
            forward_signal(recorder, signal, info.si_code, info.si_value);
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

struct error *shield_create(bool defers_stops, pid_t *shield, int *status)
{
    sigset_t signals, earlier_mask;
    sigemptyset(&signals);
    forward_add_endings(&signals);
    sigaddset(&signals, SIGWINCH);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SUSPEND_SIGNAL);
    struct sigaction earlier_action;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &earlier_action);
    sigset_t blocked = signals;
    if (defers_stops)
        suspend_add_signals(&blocked);
    sigprocmask(SIG_BLOCK, &blocked, &earlier_mask);
    pid_t parent = getpid(), recorder = fork();
    *shield = recorder ? 0 : parent;
    if (recorder < 0)
        return error_from_errno("cannot start the recorder");
    if (recorder) {
        *status = await_recorder(recorder, &signals);
        return NULL;
    }
    // The program inherits these.
    sigaction(SIGCHLD, &earlier_action, NULL);
    sigprocmask(SIG_SETMASK, &earlier_mask, NULL);
    // So that killing stallmap by name takes the safe way too.
    prctl(PR_SET_NAME, "stall-recorder");
    shield_lower(parent);
    return NULL;
}

void shield_raise(pid_t shield)
{
    if (shield)
        prctl(PR_SET_PDEATHSIG, 0);
}

void shield_suspend(pid_t shield)
{
    if (shield && !shield_has_fallen(shield))
        kill(shield, SUSPEND_SIGNAL);
}

bool shield_has_fallen(pid_t shield)
{
    return shield && getppid() != shield;
}

void shield_lower(pid_t shield)
{
    if (shield)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (shield_has_fallen(shield))
        raise(SIGKILL);
}
