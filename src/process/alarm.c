#include "process/alarm.h"

#include "base/clock.h"
#include "process/ptrace.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>

enum {
    RING_SIGNAL = SIGSTKFLT, /* which nothing else sends */
    REPEAT_NS = 500000,      /* in case it first rings just before the wait */
    ATTACH_PATIENCE_NS = 500000,
};

/* The kernel restarts an attach after any handler, so only a jump ends one. */
static _Thread_local sigjmp_buf way_out;
static _Thread_local volatile sig_atomic_t attaching;

static void ring(int signal)
{
    (void)signal;
    if (!attaching)
        return;
    attaching = false;
    siglongjmp(way_out, 1);
}

void alarm_init(struct alarm *alarm)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, RING_SIGNAL);
    sigaction(RING_SIGNAL, &(struct sigaction){.sa_handler = ring}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = RING_SIGNAL};
    event._sigev_un._tid = gettid();
    alarm->exists = timer_create(CLOCK_MONOTONIC, &event, &alarm->timer) == 0;
}

void alarm_deinit(struct alarm *alarm)
{
    if (alarm->exists)
        timer_delete(alarm->timer);
}

bool alarm_set(const struct alarm *alarm, uint64_t deadline)
{
    struct itimerspec when = {
        .it_value = {(time_t)(deadline / 1000000000), (long)(deadline % 1000000000)},
        .it_interval = {0, REPEAT_NS}};
    return alarm->exists && timer_settime(alarm->timer, TIMER_ABSTIME, &when, NULL) == 0;
}

void alarm_clear(const struct alarm *alarm)
{
    if (alarm->exists)
        timer_settime(alarm->timer, 0, &(struct itimerspec){0}, NULL);
}

static int attach_until_rung(pid_t tid)
{
    if (sigsetjmp(way_out, true))
        return ETIMEDOUT;
    attaching = true;
    int refusal = ptrace_request(PTRACE_SEIZE, tid, 0, 0) < 0 ? errno : 0;
    attaching = false;
    return refusal;
}

bool alarm_try_attach(const struct alarm *alarm, pid_t tid)
{
    int refusal =
        alarm_set(alarm, clock_now() + ATTACH_PATIENCE_NS) ? attach_until_rung(tid) : EAGAIN;
    alarm_clear(alarm);
    errno = refusal;
    return !refusal;
}
