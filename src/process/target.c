#include "process/target.h"

#include "process/forward.h"
#include "process/status.h"
#include "process/suspend.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

enum {
    SIGNAL_CHECK_MS = 20
};

static struct target *allocate(void)
{
    struct target *target = g_new0(struct target, 1);
    target->exit_fd = target->signal_fd = -1;
    return target;
}

struct error *target_launch(char *const *argv, struct target **out)
{
    AUTO(target) target = allocate();
    TRY(launch_create(argv, &target->launch));
    target->pid = launch_pid(target->launch);
    target->argv = g_strdupv((char **)argv);
    *out = g_steal_pointer(&target);
    return NULL;
}

/** Its arguments, or else its name. */
static char **read_argv(const struct host *host, pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("%s/proc/%d/cmdline", host->root, pid);
    g_autofree char *text = NULL;
    size_t size = 0;
    g_file_get_contents(path, &text, &size, NULL);
    // A program that rewrites its title pads it with zeros.
    while (size && !text[size - 1])
        size--;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        g_strv_builder_add(words, text + at);
    if (!size)
        g_strv_builder_add(words, name);
    return g_strv_builder_end(words);
}

static struct error *check_attachable(const struct host *host, pid_t pid,
                                      struct thread_status *status)
{
    if (!status_read(host, pid, status) || (status->state == 'Z' && status->threads == 1))
        return error_create("no process %d is running", pid);
    if (status->pid != pid)
        return error_create("%d is a thread; record its process with -p %d, then report with "
                            "--thread %d",
                            pid, status->pid, pid);
    if (pid == getpid())
        return error_create("process %d is this stallmap", pid);
    g_autofree char *maps = g_strdup_printf("%s/proc/%d/maps", host->root, pid);
    AUTO_FD int fd = open(maps, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_advise(error_from_errno("cannot look into process %d", pid),
                            "run stallmap as its user, or as root");
    return NULL;
}

static void block_signals(struct target *target)
{
    sigset_t set;
    sigemptyset(&set);
    forward_add_endings(&set);
    // Under nohup, a hang-up is not meant for us.
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler == SIG_IGN)
        sigdelset(&set, SIGHUP);
    target->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    // Suspended while it held a thread, stallmap would freeze the process.
    suspend_add_signals(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, &target->earlier_mask);
}

struct error *target_attach(const struct host *host, pid_t pid, struct target **out)
{
    struct thread_status status;
    TRY(check_attachable(host, pid, &status));
    struct target *target = allocate();
    target->pid = pid;
    target->argv = read_argv(host, pid, status.name);
    target->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    block_signals(target);
    launch_prepare_recorder();
    *out = target;
    return NULL;
}

int target_exit_fd(const struct target *target)
{
    return target->launch ? launch_exit_fd(target->launch) : target->exit_fd;
}

static bool take_signals(const struct target *target)
{
    bool any = false;
    for (struct signalfd_siginfo info; read(target->signal_fd, &info, sizeof info) > 0;)
        any = true;
    return any;
}

bool target_is_over(struct target *target)
{
    if (target->launch) {
        launch_forward_signals(target->launch);
        if (!target->shielded)
            suspend_with(host_real(), target->pid);
        return launch_has_exited(target->launch);
    }
    if (take_signals(target))
        return true;
    if (target->exit_fd < 0)
        return kill(target->pid, 0) != 0 && errno == ESRCH;
    return poll(&(struct pollfd){target->exit_fd, POLLIN, 0}, 1, 0) > 0;
}

struct launch_outcome target_finish(struct target *target)
{
    if (target->launch && !target->reaped) {
        while (!target_is_over(target))
            poll(&(struct pollfd){target_exit_fd(target), POLLIN, 0}, 1, SIGNAL_CHECK_MS);
        target->outcome = launch_reap(target->launch);
        target->reaped = true;
    }
    return target->outcome;
}

void target_restore_signals(struct target *target)
{
    if (target->launch) {
        launch_restore_signals(target->launch);
    } else if (target->signal_fd >= 0) {
        take_signals(target);
        suspend_forget();
        // These may be pending from a failed write, which is reported as an error.
        sigaddset(&target->earlier_mask, SIGPIPE);
        sigaddset(&target->earlier_mask, SIGXFSZ);
        pthread_sigmask(SIG_SETMASK, &target->earlier_mask, NULL);
    }
}

void target_destroy(struct target *target)
{
    target_restore_signals(target);
    g_clear_pointer(&target->launch, launch_destroy);
    fd_release(&target->exit_fd);
    fd_release(&target->signal_fd);
    g_strfreev(target->argv);
    g_free(target);
}

char *target_command(const struct target *target)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=./:,@%";
    GString *command = g_string_new("");
    for (char *const *word = target->argv; *word; word++) {
        bool is_plain = **word && !(*word)[strspn(*word, plain)];
        g_autofree char *quoted = is_plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(command, "%s%s", word == target->argv ? "" : " ", quoted);
    }
    return g_string_free(command, false);
}
