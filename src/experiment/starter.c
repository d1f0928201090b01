#include "experiment/starter.h"

#include "base/clock.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void become(struct starter_report *report, const char *program, char *const *argv)
{
    getrusage(RUSAGE_SELF, &report->before);
    report->start_ns = clock_now();
    execvp(program, argv);
    report->exec_errno = errno;
    _exit(EXIT_FAILURE);
}

static void end_group(int number)
{
    (void)number;
    kill(0, SIGKILL);
}

void starter_run(int channel, int report_fd, const char *program, char *const *argv)
{
    struct starter_report *report =
        mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED, report_fd, 0);
    (void)signal(SIGRTMIN, end_group);
    prctl(PR_SET_PDEATHSIG, SIGRTMIN);
    char byte = 0;
    if (report == MAP_FAILED || write(channel, &byte, 1) != 1 || read(channel, &byte, 1) != 1)
        _exit(EXIT_FAILURE);
    close(channel);
    close(report_fd);
    // A signal to the group is meant for the command, which may take a moment to act on it.
    sigset_t others, earlier;
    sigfillset(&others);
    sigdelset(&others, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &others, &earlier);
    pid_t pid = fork();
    if (pid == 0) {
        sigprocmask(SIG_SETMASK, &earlier, NULL);
        become(report, program, argv);
    }
    if (pid < 0 || wait4(pid, &report->status, WUNTRACED, &report->after) < 0)
        report->exec_errno = errno;
    report->end_ns = clock_now();
    _exit(EXIT_SUCCESS);
}
