/* Makes system calls that a stop by ptrace would break, and exits with 1 if one is not whole.
 *
 *     fragile CALL ROUNDS */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIZE = 8 << 20,
    PARTS = 64,
    CHILDREN = 10,
    SHORT_WAITS = 200
};

static char sent[SIZE], received[SIZE];
static struct iovec parts[PARTS];
static int pipe_ends[2], sockets[2], zero, file, poller;
static long rounds;

static void expect(long result, long wanted, const char *call)
{
    if (result != wanted)
        err(1, "%s gave %ld, not %ld", call, result, wanted);
}

static void *read_pipe(void *unused)
{
    for (long round = 0; round < rounds; round++) {
        for (ssize_t at = 0, got; at < SIZE; at += got)
            if ((got = read(pipe_ends[0], received + at, SIZE - at)) <= 0)
                err(1, "read");
        expect(memcmp(sent, received, SIZE), 0, "comparing");
    }
    return unused;
}

static void *read_socket(void *unused)
{
    struct iovec halves[] = {{received, SIZE / 2}, {received + SIZE / 2, SIZE / 2}};
    struct msghdr message = {.msg_iov = halves, .msg_iovlen = 2};
    for (long round = 0; round < rounds; round++) {
        expect(round % 2 ? recv(sockets[0], received, SIZE, MSG_WAITALL)
                         : recvmsg(sockets[0], &message, MSG_WAITALL),
               SIZE, "receiving");
        expect(memcmp(sent, received, SIZE), 0, "comparing");
    }
    return unused;
}

static void call_write(void)
{
    expect(write(pipe_ends[1], sent, SIZE), SIZE, "write");
}

static void call_writev(void)
{
    expect(writev(pipe_ends[1], parts, PARTS), SIZE, "writev");
}

static void call_sendmsg(void)
{
    expect(sendmsg(sockets[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = PARTS}, 0), SIZE,
           "sendmsg");
}

static void call_sendfile(void)
{
    off_t offset = 0;
    expect(sendfile(sockets[1], file, &offset, SIZE), SIZE, "sendfile");
    expect(offset, SIZE, "its offset");
}

static void call_read(void)
{
    received[SIZE - 1] = 1;
    for (int i = 0; i < 8; i++)
        expect(read(zero, received, SIZE), SIZE, "read");
    expect(received[SIZE - 1], 0, "the last byte");
}

static void call_getrandom(void)
{
    expect(getrandom(received, SIZE / 4, 0), SIZE / 4, "getrandom");
}

static void call_timed(void)
{
    sigset_t none;
    sigemptyset(&none);
    const struct timespec moment = {.tv_nsec = 1000};
    struct epoll_event event;
    for (int i = 0; i < SHORT_WAITS; i++) {
        for (volatile int turn = 0; turn < 5000; turn++)
            continue;
        expect(sigtimedwait(&none, NULL, &moment) < 0 ? errno : 0, EAGAIN, "sigtimedwait");
        expect(epoll_wait(poller, &event, 1, i == 0), 0, "epoll_wait");
    }
}

/* SIGCHLD is ignored, so it must wake no thread. */
static void *poll_until_written(void *unused)
{
    struct epoll_event event = {.events = EPOLLIN};
    expect(epoll_ctl(poller, EPOLL_CTL_ADD, pipe_ends[0], &event), 0, "epoll_ctl");
    expect(epoll_wait(poller, &event, 1, -1), 1, "epoll_wait");
    return unused;
}

static void call_fork(void)
{
    static long round;
    if (round == 0)
        usleep(100000);
    for (int i = 0; i < CHILDREN; i++) {
        pid_t child = fork();
        // A first child that ends at once can outrun the guard on a busy machine: docs/tracing.md.
        if (child == 0)
            _exit(usleep(round || i ? 1000 : 300000));
        while (waitpid(child, NULL, WNOHANG) == 0)
            continue;
    }
    if (++round == rounds)
        expect(write(pipe_ends[1], "", 1), 1, "write");
}

static void set_up(void)
{
    for (size_t i = 0; i < SIZE; i++)
        sent[i] = (char)(i % 251);
    for (size_t i = 0; i < PARTS; i++)
        parts[i] = (struct iovec){sent + i * (SIZE / PARTS), SIZE / PARTS};
    zero = open("/dev/zero", O_RDONLY);
    file = memfd_create("sent", 0);
    poller = epoll_create1(0);
    if (pipe(pipe_ends) != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0 ||
        write(file, sent, SIZE) != SIZE)
        err(2, "cannot set up");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*call)(void);
        void *(*reader)(void *);
    } cases[] = {
        {"write", call_write, read_pipe},        {"writev", call_writev, read_pipe},
        {"sendmsg", call_sendmsg, read_socket},  {"sendfile", call_sendfile, read_socket},
        {"fork", call_fork, poll_until_written}, {"read", call_read, NULL},
        {"getrandom", call_getrandom, NULL},     {"timed", call_timed, NULL},
    };
    for (size_t i = 0; argc == 3 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) != 0)
            continue;
        rounds = strtol(argv[2], NULL, 10);
        set_up();
        pthread_t reader;
        if (cases[i].reader)
            expect(pthread_create(&reader, NULL, cases[i].reader, NULL), 0, "pthread_create");
        for (long round = 0; round < rounds; round++)
            cases[i].call();
        return cases[i].reader ? pthread_join(reader, NULL) : 0;
    }
    errx(2, "usage: fragile CALL ROUNDS");
}
