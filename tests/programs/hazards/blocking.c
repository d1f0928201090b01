/* Blocking calls between spells of work: none is interrupted or cut short. */
#include "hazards.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum {
    ROUNDS = 250,
    MESSAGE = 3 * PAGE
};

static int channel[2];
static _Atomic bool finished;

/* Unlike most calls, these are not restarted after a signal that has no handler. */
static void time_out(unsigned which)
{
    static const struct timespec moment = {.tv_nsec = 500000};
    int poller = epoll_create1(0);
    sigset_t none;
    sigemptyset(&none);
    if (which % 2)
        CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, 1) == 0);
    else
        CHECK(sigtimedwait(&none, NULL, &moment) < 0 && errno == EAGAIN);
    close(poller);
}

/** Its end raises SIGCHLD, which is ignored by default. */
static void start_brief_child(unsigned microseconds)
{
    if (fork() == 0) {
        usleep(microseconds);
        _exit(0);
    }
}

static void reap_all(void)
{
    while (wait(NULL) > 0)
        continue;
}

HAZARD(timeouts)
{
    struct timeval limit = {.tv_usec = 1000};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0);
    setsockopt(channel[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    for (unsigned i = 0; i < ROUNDS; i++) {
        work(i % 5 ? 30 : 3000);
        time_out(i);
        if (i % 10 == 0)
            CHECK(read(channel[0], &limit, 1) < 0 && errno == EAGAIN);
    }
}

HAZARD(timeouts_with_children)
{
    for (unsigned i = 0; i < ROUNDS; i++) {
        start_brief_child(i * 37 % 1500);
        work(i * 7 % 900);
        time_out(i);
    }
    reap_all();
    work(FULL_WORK / 2);
}

static void *keep_timing_out(void *unused)
{
    for (unsigned i = 0; !finished; i++)
        time_out(i);
    return unused;
}

/* A signal for a thread that is stopped goes to another. */
HAZARD(timeouts_in_another_thread)
{
    pthread_t waiter = start_thread(keep_timing_out, NULL);
    for (unsigned i = 0; i < ROUNDS / 5; i++) {
        start_brief_child(i * 370 % 4000);
        work(4000);
    }
    reap_all();
    finished = true;
    pthread_join(waiter, NULL);
}

/* A fork that is under way as the tracer attaches is not reported to it. Each process is a new
 * trial, as the tracer soon learns to keep off one. */
HAZARD(timeouts_during_slow_forks)
{
    enum {
        TRIALS = 12,
        FORKS = 12,
        MAPPINGS = 2000
    };
    char *pages = map_pages(2 * (size_t)MAPPINGS, PROT_READ);
    for (size_t i = 0; i < MAPPINGS; i++)
        mprotect(pages + 2 * i * PAGE, PAGE, PROT_NONE);
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        pid_t parent = fork();
        if (parent) {
            CHECK(await_child(parent) == 0);
            continue;
        }
        start_thread(keep_timing_out, NULL);
        for (unsigned i = 0; i < FORKS; i++) {
            // The first child gives warning: without perf events, nothing else can.
            start_brief_child(i ? 0 : 5000);
            while (waitpid(-1, NULL, WNOHANG) == 0)
                continue;
        }
        _exit(0);
    }
}

static void *drain_slowly(void *unused)
{
    char message[MESSAGE];
    for (ssize_t size; (size = recv(channel[0], message, MESSAGE, MSG_WAITALL)); usleep(300))
        CHECK(size == MESSAGE);
    return unused;
}

static void write_messages(bool with_children)
{
    static const char messages[4 * MESSAGE];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0);
    setsockopt(channel[1], SOL_SOCKET, SO_SNDBUF, &(int){PAGE}, sizeof(int));
    if (fork() == 0) {
        close(channel[1]);
        // As a grandchild, the reader is not among the writer's children.
        if (fork() == 0)
            drain_slowly(NULL);
        _exit(0);
    }
    reap_all();
    for (unsigned i = 0; i < ROUNDS; i++) {
        if (with_children)
            start_brief_child(i * 37 % 1500);
        work(i % 5 ? 30 : 2000);
        CHECK(write(channel[1], messages, sizeof messages) == sizeof messages);
    }
    reap_all();
    work(FULL_WORK / 2);
}

HAZARD(long_writes)
{
    write_messages(false);
}

HAZARD(long_writes_with_children)
{
    write_messages(true);
}

HAZARD(long_reads)
{
    static char zeros[16 << 20];
    int device = open("/dev/zero", O_RDONLY);
    for (unsigned i = 0; i < ROUNDS / 4; i++) {
        work(2500);
        CHECK(read(device, zeros, sizeof zeros) == sizeof zeros);
    }
}

HAZARD(lasting_child_and_threads)
{
    start_thread(keep_timing_out, NULL);
    pid_t child = fork();
    if (child == 0)
        pause();
    work(FULL_WORK);
    kill(child, SIGKILL);
    await_child(child);
}
