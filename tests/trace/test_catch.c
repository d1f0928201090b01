/* Catching a live child at a breakpoint. An attempt may be in vain, but never wrong. */
#include "process/catch.h"
#include "process/status.h"
#include "process/trigger.h"
#include "test.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    MOST_ATTEMPTS = 2000,
    BLOCKING_ROUNDS = 200,
    BLOCKING_TRIALS = 3,
    MOST_CHILDREN = 50,
    PATIENCE_NS = 50000000,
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

static void spin(void)
{
    for (unsigned i = 0; i < TURNS_BETWEEN_CALLS; i++)
        sink++;
}

static pid_t start_child(void)
{
    pid_t pid = fork();
    if (pid)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;; seldom())
        spin();
}

struct attempt {
    pid_t pid;
    struct breakpoints breakpoints;
    bool offered, stopped;
    uint64_t caught_at; /* or 0 */
};

static void try_once(void *pointer)
{
    struct attempt *attempt = pointer;
    struct tracee tracee;
    AUTO(error) refusal = catch_running(&tracee, host_real(), attempt->pid, SIGURG);
    attempt->offered &= !refusal;
    attempt->stopped = tracee.stop == STOP_ASKED;
    if (attempt->stopped &&
        catch_again(&tracee, host_real(), SIGURG, PATIENCE_NS, &attempt->breakpoints))
        attempt->caught_at = tracee.regs.rip;
    tracee_release(&tracee);
}

/** Where a child was caught, or 0. It must run on afterwards. */
static uint64_t catch_at(struct breakpoints breakpoints)
{
    struct attempt attempt = {start_child(), breakpoints, .caught_at = 0};
    int probe = trigger_on_arrival(host_real(), attempt.pid, (uintptr_t)never,
                                   (struct recipient){attempt.pid, SIGURG});
    attempt.offered = probe >= 0 && close(probe) == 0;
    for (unsigned i = 0; i < MOST_ATTEMPTS && attempt.offered && !attempt.caught_at; i++)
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
    assert_int_equal(catch_at(both), (uintptr_t)seldom);
}

TEST(a_thread_that_comes_to_none_is_caught_wherever_its_time_is_up)
{
    uint64_t caught_at = catch_at((struct breakpoints){{(uintptr_t)never}, 1});
    assert_true(caught_at && caught_at != (uintptr_t)never);
}

static int count_strays(void)
{
    sigset_t all;
    sigfillset(&all);
    int strays = 0;
    for (int round = 0; round < BLOCKING_ROUNDS; round++) {
        spin();
        sigprocmask(SIG_BLOCK, &all, NULL);
        seldom();
        strays += sigtimedwait(&all, NULL, &(struct timespec){0}) > 0;
        sigprocmask(SIG_UNBLOCK, &all, NULL);
    }
    return strays;
}

/* The first catch has used up its own signal, so any stray would be the breakpoint's. */
TEST(no_signal_is_left_for_a_thread_that_blocks_it_on_the_way)
{
    for (unsigned i = 0, judged = 0; judged < BLOCKING_TRIALS; i++) {
        if (i == MOST_CHILDREN)
            skip();
        struct attempt attempt = {fork(), {{(uintptr_t)seldom}, 1}, .offered = true};
        if (!attempt.pid)
            _exit(count_strays());
        tracee_supervise(try_once, &attempt);
        int status;
        assert_int_equal(waitpid(attempt.pid, &status, 0), attempt.pid);
        judged += attempt.stopped;
        assert_true(!attempt.stopped || (status == 0 && !attempt.caught_at));
    }
}

static void on_trap(G_GNUC_UNUSED int signal)
{
    sink = 1;
}

static int count_lost_traps(void)
{
    signal(SIGSEGV, on_trap);
    int lost = 0;
    for (int round = 0; round < BLOCKING_ROUNDS; round++) {
        spin();
        sink = 0;
        __asm__ volatile("int $4"); // unlike a faulting instruction, it does not run again
        lost += !sink;
    }
    return lost;
}

TEST(a_trap_on_the_way_reaches_the_program)
{
    for (unsigned i = 0; i < BLOCKING_TRIALS; i++) {
        struct attempt attempt = {fork(), {{(uintptr_t)never}, 1}, .offered = true};
        if (!attempt.pid)
            _exit(count_lost_traps());
        tracee_supervise(try_once, &attempt);
        int status;
        assert_int_equal(waitpid(attempt.pid, &status, 0), attempt.pid);
        assert_int_equal(status, 0);
    }
}

TEST(no_signal_is_raised_in_a_thread_that_has_blocked_it)
{
    sigset_t urgent, before;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    sigprocmask(SIG_BLOCK, &urgent, &before);
    struct attempt attempt = {start_child(), .offered = true};
    sigprocmask(SIG_SETMASK, &before, NULL);
    tracee_supervise(try_once, &attempt);
    struct thread_status status;
    bool seen = status_read(host_real(), attempt.pid, &status);
    kill(attempt.pid, SIGTERM);
    assert_int_equal(waitpid(attempt.pid, NULL, 0), attempt.pid);
    assert_true(seen && !signals_have(status.pending, SIGURG));
}

int main(void)
{
    sigset_t child_changed;
    sigemptyset(&child_changed);
    sigaddset(&child_changed, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_changed, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_is_caught_on_the_instruction_that_it_comes_to),
        cmocka_unit_test(a_thread_that_comes_to_none_is_caught_wherever_its_time_is_up),
        cmocka_unit_test(no_signal_is_left_for_a_thread_that_blocks_it_on_the_way),
        cmocka_unit_test(a_trap_on_the_way_reaches_the_program),
        cmocka_unit_test(no_signal_is_raised_in_a_thread_that_has_blocked_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
