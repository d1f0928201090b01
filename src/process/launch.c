#include "process/launch.h"

#include "process/forward.h"
#include "process/suspend.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

struct launch {
    char *program;
    pid_t pid;   /* 0 once reaped */
    int channel; /* to the child, until it is started */
    int exit_fd, signal_fd;
    sigset_t earlier_mask;
};

static _Noreturn void run_child(char *const *argv, int channel, const sigset_t *mask)
{
    char go;
    if (read(channel, &go, 1) != 1)
        _exit(STATUS_OWN_FAILURE);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(argv[0], argv);
    int code = errno;
    send(channel, &code, sizeof code, MSG_NOSIGNAL);
    _exit(STATUS_CANNOT_RUN);
}

static void block_signals(struct launch *launch)
{
    sigset_t set;
    sigemptyset(&set);
    forward_add_endings(&set);
    sigaddset(&set, SIGWINCH);
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    launch->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    sigaddset(&set, SIGCHLD);
    suspend_add_signals(&set);
    sigprocmask(SIG_BLOCK, &set, &launch->earlier_mask);
}

void launch_prepare_recorder(void)
{
    // With SIGCHLD ignored, the kernel would discard the exit status.
    (void)signal(SIGCHLD, SIG_DFL);
    // A recorder holds a descriptor for each CPU, thread and binary.
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

struct error *launch_create(char *const *argv, struct launch **out)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno("cannot start %s", argv[0]);
    AUTO_FD int child_end = ends[1];
    AUTO(launch) launch = g_new(struct launch, 1);
    *launch = (struct launch){.program = g_strdup(argv[0]), .channel = ends[0], .exit_fd = -1};
    block_signals(launch);
    pid_t pid = launch->signal_fd < 0 ? -1 : fork();
    if (pid < 0)
        return error_from_errno("cannot start %s", argv[0]);
    if (pid == 0) {
        close(launch->channel);
        run_child(argv, child_end, &launch->earlier_mask);
    }
    launch->pid = pid;
    launch_prepare_recorder();
    launch->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    *out = g_steal_pointer(&launch);
    return NULL;
}

pid_t launch_pid(const struct launch *launch)
{
    return launch->pid;
}

void launch_let_run(const struct launch *launch)
{
    send(launch->channel, "", 1, MSG_NOSIGNAL);
}

/** execvp blames permissions when it cannot search a folder, even if no other has the program. */
static bool is_in_path(const char *program)
{
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ?: "/bin:/usr/bin", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, program, NULL);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

struct error *launch_start(struct launch *launch, int *status)
{
    launch_let_run(launch);
    AUTO_FD int channel = take_fd(&launch->channel);
    int code = 0;
    // A successful exec closes the other end.
    if (TEMP_FAILURE_RETRY(read(channel, &code, sizeof code)) != sizeof code)
        return NULL;
    launch_reap(launch);
    bool searched = !strchr(launch->program, '/');
    bool is_here = access(launch->program, F_OK) == 0;
    bool found = searched && *launch->program ? is_in_path(launch->program) : is_here;
    if (code == EACCES && searched && !found)
        code = ENOENT;
    *status = code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    errno = code;
    if (code == ENOENT && found)
        return error_create("cannot run %s: its interpreter is missing", launch->program);
    if (code == ENOENT && searched && is_here)
        return error_create(
            "cannot run %s: not found in PATH; for the one in this folder, write ./%s",
            launch->program, launch->program);
    if (code == ENOENT && searched)
        return error_create("cannot run %s: not found in PATH", launch->program);
    return error_from_errno("cannot run %s", launch->program);
}

int launch_exit_fd(const struct launch *launch)
{
    return launch->exit_fd;
}

bool launch_has_exited(const struct launch *launch)
{
    if (launch->exit_fd >= 0)
        return poll(&(struct pollfd){launch->exit_fd, POLLIN, 0}, 1, 0) > 0;
    siginfo_t info = {0};
    if (waitid(P_PID, launch->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
        return errno == ECHILD;
    return info.si_pid && info.si_code != CLD_TRAPPED && info.si_code != CLD_STOPPED;
}

static bool is_for_program(const struct launch *launch, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    if (!launch->pid || number == SIGPIPE || number == SIGXFSZ)
        return false;
    // What the terminal or the program sends to the process group has reached the program too.
    if (info->ssi_code == SI_KERNEL)
        return forward_is_due_from_kernel(number);
    return info->ssi_pid != (uint32_t)launch->pid;
}

void launch_forward_signals(struct launch *launch)
{
    struct signalfd_siginfo info;
    while (read(launch->signal_fd, &info, sizeof info) == sizeof info)
        if (is_for_program(launch, &info))
            forward_signal(launch->pid, (int)info.ssi_signo, info.ssi_code,
                           (union sigval){.sival_ptr = GSIZE_TO_POINTER(info.ssi_ptr)});
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_usec * 1000U;
}

struct launch_outcome launch_reap(struct launch *launch)
{
    int status = 0;
    struct rusage usage = {0};
    pid_t reaped = TEMP_FAILURE_RETRY(wait4(launch->pid, &status, 0, &usage));
    launch->pid = 0;
    if (reaped < 0)
        return (struct launch_outcome){.status = STATUS_OWN_FAILURE};
    return (struct launch_outcome){WIFSIGNALED(status) ? 128 + WTERMSIG(status)
                                                       : WEXITSTATUS(status),
                                   nanoseconds(usage.ru_utime), nanoseconds(usage.ru_stime)};
}

void launch_restore_signals(struct launch *launch)
{
    launch_forward_signals(launch);
    suspend_forget();
    pthread_sigmask(SIG_SETMASK, &launch->earlier_mask, NULL);
}

void launch_destroy(struct launch *launch)
{
    if (launch->channel >= 0) {
        close(launch->channel);
        if (launch->pid)
            launch_reap(launch);
    }
    launch_restore_signals(launch);
    fd_release(&launch->exit_fd);
    fd_release(&launch->signal_fd);
    g_free(launch->program);
    g_free(launch);
}
