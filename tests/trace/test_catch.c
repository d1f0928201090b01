/* Catching a live child at a breakpoint. An attempt may be in vain, but never wrong. */
#include "process/catch.h"
#include "test.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    MOST_ATTEMPTS = 2000,
    TURNS_BETWEEN_CALLS = 100000
};

static volatile unsigned sink;

__attribute__((noinline)) static void seldom(void)
{
    sink += 2;
}

__attribute__((noinline)) static void never(void)
{
    sink += 3;
}

static pid_t start_child(void)
{
    pid_t pid = fork();
    if (pid)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;; seldom())
        for (unsigned i = 0; i < TURNS_BETWEEN_CALLS; i++)
            sink++;
}

struct attempt {
    pid_t pid;
    struct breakpoints breakpoints;
    bool offered;
    uint64_t caught_at; /* or 0 */
};

static void try_once(void *pointer)
{
    struct attempt *attempt = pointer;
    struct tracee tracee;
    AUTO(error)
    refusal = catch_arriving(&tracee, host_real(), attempt->pid, SIGURG, &attempt->breakpoints);
    attempt->offered = !refusal && tracee.breakpoint_count;
    attempt->caught_at = tracee.stop == STOP_ASKED ? tracee.regs.rip : 0;
    tracee_release(&tracee);
}

/** Where a child was caught, or 0. It must run on afterwards. */
static uint64_t catch_at(struct breakpoints breakpoints, unsigned most_attempts)
{
    struct attempt attempt = {start_child(), breakpoints, .offered = true};
    for (unsigned i = 0; i < most_attempts && attempt.offered && !attempt.caught_at; i++)
        tracee_supervise(try_once, &attempt);
    int status;
    kill(attempt.pid, SIGTERM);
    assert_int_equal(waitpid(attempt.pid, &status, 0), attempt.pid);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    if (!attempt.offered)
        skip();
    return attempt.caught_at;
}

TEST(a_thread_is_caught_on_the_instruction_that_it_comes_to)
{
    struct breakpoints both = {{(uintptr_t)never, (uintptr_t)seldom}, 2};
    assert_int_equal(catch_at(both, MOST_ATTEMPTS), (uintptr_t)seldom);
}

TEST(a_thread_that_comes_to_none_is_not_stopped)
{
    assert_int_equal(catch_at((struct breakpoints){{(uintptr_t)never}, 1}, 5), 0);
}

int main(void)
{
    sigset_t child_changed;
    sigemptyset(&child_changed);
    sigaddset(&child_changed, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_changed, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_is_caught_on_the_instruction_that_it_comes_to),
        cmocka_unit_test(a_thread_that_comes_to_none_is_not_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
