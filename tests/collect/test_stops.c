/* Stops a child at the worst moment, inside a system call, and checks that it cannot tell. */
#include "process/abi.h"
#include "process/activity.h"
#include "process/family.h"
#include "process/mend.h"
#include "process/stops.h"
#include "workbench.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
    SIZE = 4 << 20,
    PIECES = 8,
    NOBODY = 65534,
    SOMEBODY = 65533
};

static char sent[SIZE], received[SIZE];
static struct iovec parts[] = {
    {sent, 1000}, {sent + 1000, SIZE / 2}, {sent + 1000 + SIZE / 2, SIZE / 2 - 1000}};

static bool writes_all(int fd)
{
    return write(fd, sent, SIZE) == SIZE;
}

static bool writes_all_parts(int fd)
{
    return writev(fd, parts, G_N_ELEMENTS(parts)) == SIZE;
}

static bool sends_all(int fd)
{
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts)};
    return sendmsg(fd, &message, 0) == SIZE;
}

static bool receives_all(int fd)
{
    return recv(fd, received, SIZE, MSG_WAITALL) == SIZE && memcmp(sent, received, SIZE) == 0;
}

static bool polls(int fd)
{
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    return epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) == 0 &&
           epoll_wait(poller, &event, 1, -1) == 1;
}

static void ignore(G_GNUC_UNUSED int signal)
{
}

static bool is_cut_short(int fd)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    ssize_t written = write(fd, sent, SIZE);
    return written > 0 && written < SIZE;
}

struct child {
    pid_t pid;
    int fd; /* the other end of its socket */
};

static struct child start(bool (*succeeds)(int fd))
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    for (size_t i = 0; i < SIZE; i++)
        sent[i] = (char)(i % 251);
    pid_t pid = fork();
    close(ends[pid != 0]);
    if (!pid)
        _exit(!succeeds(ends[1]));
    return (struct child){pid, ends[0]};
}

static void await_sleep(struct child child)
{
    struct thread_status status;
    while (status_read(host_real(), child.pid, &status) && status.state != 'S') {
        assert_int_not_equal(status.state, 'Z');
        g_usleep(100);
    }
}

static void stop_in_call(struct child child)
{
    AUTO(stops) stops = stops_create(host_real(), child.pid);
    await_sleep(child);
    assert_true(stops_ask(stops, child.pid));
    const struct stopped *stopped = stops_next(stops, INT64_MAX);
    assert_true(stopped->seen && stopped->in_syscall && stopped->stack_size);
    struct thread_status status;
    assert_true(status_read(host_real(), child.pid, &status) && !status.tracer);
}

static void assert_succeeds(struct child child)
{
    int status = -1;
    assert_int_equal(waitpid(child.pid, &status, 0), child.pid);
    assert_int_equal(status, 0);
    close(child.fd);
}

TEST(a_blocking_write_is_finished_however_often_it_is_stopped)
{
    bool (*const calls[])(int) = {writes_all, writes_all_parts, sends_all};
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        struct child child = start(calls[i]);
        for (size_t at = 0; at < SIZE; at += SIZE / PIECES) {
            stop_in_call(child);
            assert_int_equal(recv(child.fd, received + at, SIZE / PIECES, MSG_WAITALL),
                             SIZE / PIECES);
        }
        assert_memory_equal(received, sent, SIZE);
        assert_succeeds(child);
    }
}

TEST(a_read_that_waits_for_all_gets_all)
{
    struct child child = start(receives_all);
    for (size_t at = 0; at < SIZE; at += SIZE / PIECES) {
        stop_in_call(child);
        assert_int_equal(write(child.fd, sent + at, SIZE / PIECES), SIZE / PIECES);
    }
    assert_succeeds(child);
}

TEST(epoll_wait_gets_no_eintr)
{
    struct child child = start(polls);
    stop_in_call(child);
    stop_in_call(child);
    assert_int_equal(write(child.fd, "", 1), 1);
    assert_succeeds(child);
}

TEST(a_signal_of_the_programs_own_still_cuts_a_write_short)
{
    struct child child = start(is_cut_short);
    stop_in_call(child);
    await_sleep(child);
    kill(child.pid, SIGUSR1);
    assert_succeeds(child);
}

static bool is_interrupted(int fd)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    return !polls(fd) && errno == EINTR;
}

TEST(a_call_that_a_handler_broke_stays_broken_at_every_later_stop)
{
    struct child child = start(is_interrupted);
    await_sleep(child);
    assert_int_equal(ptrace(PTRACE_SEIZE, child.pid, 0, PTRACE_O_TRACESYSGOOD), 0);
    kill(child.pid, SIGUSR1);
    struct tracee tracee = {.tid = child.pid, .timer = -1};
    while (tracee_await(&tracee, 0) == STOP_NONE)
        g_usleep(100);
    struct user_regs_struct own;
    mend_call(&tracee, host_real(), &own);
    // Into the call that ends the handler, out of it, and on to a stop.
    tracee_step_syscall(&tracee);
    tracee_step_syscall(&tracee);
    ptrace(PTRACE_INTERRUPT, child.pid, 0, 0);
    assert_int_equal(tracee_step_syscall(&tracee), STOP_ASKED);
    assert_int_equal(abi_call(child.pid, &tracee.regs).result, -EINTR);
    assert_false(mend_call(&tracee, host_real(), &own));
    tracee_release(&tracee);
    assert_succeeds(child);
}

static void *sleep_for_ever(G_GNUC_UNUSED void *unused)
{
    pause();
    return NULL;
}

static bool sleeps_in_two_threads(int fd)
{
    g_thread_new("other", sleep_for_ever, NULL);
    return polls(fd);
}

static pid_t second_thread(struct child child)
{
    for (;;) {
        g_autoptr(GArray) threads = family_list(host_real(), &child.pid, 1);
        if (threads->len > 1)
            return g_array_index(threads, struct thread_id, 1).tid;
    }
}

TEST(a_process_that_is_killed_with_a_thread_attached_still_ends)
{
    struct child child = start(sleeps_in_two_threads);
    AUTO(stops) stops = stops_create(host_real(), child.pid);
    assert_true(stops_ask(stops, second_thread(child)));
    kill(child.pid, SIGKILL);
    int status = 0;
    while (waitpid(child.pid, &status, WNOHANG) == 0)
        stops_next(stops, 0);
    assert_int_equal(WTERMSIG(status), SIGKILL);
    close(child.fd);
}

static bool execs_when_told(int fd)
{
    char go;
    if (dup2(fd, STDIN_FILENO) >= 0 && dup2(fd, STDOUT_FILENO) >= 0 && read(fd, &go, 1) == 1)
        execl("/bin/sh", "sh", "-c", "echo; read line", NULL);
    return false;
}

static bool execs_beside_another_thread(int fd)
{
    g_thread_new("other", sleep_for_ever, NULL);
    return execs_when_told(fd);
}

static void await_state(pid_t tid, char state)
{
    struct thread_status status;
    while (status_read(host_real(), tid, &status) && status.state != state)
        g_usleep(100);
}

TEST(asking_does_not_wait_for_an_exec_that_waits_for_us)
{
    struct child child = start(execs_beside_another_thread);
    AUTO(stops) stops = stops_create(host_real(), child.pid);
    pid_t other = second_thread(child);
    assert_true(stops_ask(stops, other));
    assert_int_equal(write(child.fd, "\n\n", 2), 2);
    await_state(other, 'Z');
    assert_false(stops_ask(stops, child.pid));
    assert_false(stops_next(stops, INT64_MAX)->seen);
    assert_succeeds(child);
}

static void *exec_from_thread(void *fd)
{
    _exit(!execs_when_told(GPOINTER_TO_INT(fd)));
}

static bool execs_from_another_thread(int fd)
{
    g_thread_new("other", exec_from_thread, GINT_TO_POINTER(fd));
    return pause() == 0;
}

TEST(a_thread_that_an_exec_renamed_is_let_go_though_none_is_pending)
{
    struct child child = start(execs_from_another_thread);
    AUTO(stops) stops = stops_create(host_real(), child.pid);
    assert_int_equal(ptrace(PTRACE_SEIZE, second_thread(child), 0, 0), 0);
    char line;
    assert_true(write(child.fd, "\n", 1) == 1 && read(child.fd, &line, 1) == 1);
    kill(child.pid, SIGURG);
    await_state(child.pid, 't');
    assert_null(stops_next(stops, 0));
    struct thread_status status;
    assert_true(status_read(host_real(), child.pid, &status) && !status.tracer);
    assert_int_equal(write(child.fd, "\n", 1), 1);
    assert_succeeds(child);
}

static bool becomes_somebody(int fd)
{
    char go;
    if (dup2(fd, STDOUT_FILENO) >= 0 && read(fd, &go, 1) == 1)
        execl("./id", "id", "-u", NULL);
    return false;
}

static bool has_run_exec(const struct tracee *tracee)
{
    struct syscall call = abi_call(tracee->tid, &tracee->regs);
    return call.number == SYS_execve && call.result == 0;
}

/** Traces a child through the exec of a set-uid program, and mends that if asked. */
static bool keeps_set_uid(bool mend)
{
    struct child child = start(becomes_somebody);
    struct tracee tracee = {.tid = child.pid, .timer = -1};
    await_sleep(child);
    if (ptrace(PTRACE_SEIZE, child.pid, 0, PTRACE_O_TRACESYSGOOD) < 0 ||
        ptrace(PTRACE_INTERRUPT, child.pid, 0, 0) < 0 || write(child.fd, "", 1) != 1)
        abort();
    while (tracee_await(&tracee, 0) == STOP_NONE)
        g_usleep(100);
    while (tracee.stop != STOP_GONE && !has_run_exec(&tracee))
        tracee_step_syscall(&tracee);
    struct user_regs_struct own;
    if (mend)
        mend_call(&tracee, host_real(), &own);
    tracee_release(&tracee);
    char uid[16] = "";
    return recv(child.fd, uid, sizeof uid - 1, MSG_WAITALL) > 0 &&
           strtol(uid, NULL, 10) == SOMEBODY;
}

static void *read_and_exit(void *fd)
{
    char byte;
    _exit(read(GPOINTER_TO_INT(fd), &byte, 1) != 1);
}

static bool ends_main_thread(int fd)
{
    g_thread_new("reader", read_and_exit, GINT_TO_POINTER(fd));
    return syscall(SYS_exit, 0);
}

TEST(a_process_whose_main_thread_has_ended_is_open_to_ptrace)
{
    struct child child = start(ends_main_thread);
    struct thread_status status;
    while (status_read(host_real(), child.pid, &status) && status.state != 'Z')
        g_usleep(100);
    assert_null(stops_probe(host_real(), child.pid));
    assert_int_equal(write(child.fd, "", 1), 1);
    assert_succeeds(child);
}

TEST(a_thread_of_our_own_is_no_debugger)
{
    assert_false(status_has_other_tracer(&(struct thread_status){0}));
    assert_false(status_has_other_tracer(&(struct thread_status){.tracer = gettid()}));
    assert_true(status_has_other_tracer(&(struct thread_status){.tracer = getppid()}));
}

TEST(an_exec_that_was_traced_keeps_its_set_uid)
{
    if (geteuid() != 0)
        skip();
    shell("chmod 755 .; cp /usr/bin/id id; chown %d id; chmod 4755 id", SOMEBODY);
    const char *as_nobody = "$BUILD_ROOT/tests/programs/confine";
    if (strtol(shell("%s ./id -u", as_nobody), NULL, 10) != SOMEBODY)
        skip(); // mounted nosuid
    pid_t pid = fork();
    if (!pid) {
        bool ready = setgid(NOBODY) == 0 && setuid(NOBODY) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0;
        _exit(!(ready && !keeps_set_uid(false) && keeps_set_uid(true)));
    }
    assert_succeeds((struct child){pid, -1});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blocking_write_is_finished_however_often_it_is_stopped),
        cmocka_unit_test(a_read_that_waits_for_all_gets_all),
        cmocka_unit_test(epoll_wait_gets_no_eintr),
        cmocka_unit_test(a_signal_of_the_programs_own_still_cuts_a_write_short),
        cmocka_unit_test(a_call_that_a_handler_broke_stays_broken_at_every_later_stop),
        cmocka_unit_test(a_process_that_is_killed_with_a_thread_attached_still_ends),
        cmocka_unit_test(asking_does_not_wait_for_an_exec_that_waits_for_us),
        cmocka_unit_test(a_thread_that_an_exec_renamed_is_let_go_though_none_is_pending),
        cmocka_unit_test(a_process_whose_main_thread_has_ended_is_open_to_ptrace),
        cmocka_unit_test(a_thread_of_our_own_is_no_debugger),
        ON_WORKBENCH(an_exec_that_was_traced_keeps_its_set_uid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
