#include "process/forward.h"

#include <glib.h>

void forward_add_endings(sigset_t *set)
{
    static const int endings[] = {SIGHUP,  SIGINT,  SIGQUIT,   SIGABRT, SIGUSR1, SIGUSR2, SIGALRM,
                                  SIGTERM, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        sigaddset(set, endings[i]);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
        sigaddset(set, signal);
}

bool forward_is_due_from_kernel(int signal)
{
    return signal == SIGHUP || signal == SIGALRM;
}

void forward_signal(pid_t to, int signal, int code, union sigval value)
{
    if (code == SI_QUEUE)
        sigqueue(to, signal, value);
    else
        kill(to, signal);
}
