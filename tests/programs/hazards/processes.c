/* Processes and threads that come and go while one of them is traced. */
#include "hazards.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

enum {
    LONGEST_CHAIN = 150 /* of execs */
};

static void run_case(const char *path, const char *name)
{
    execl(path, path, name, NULL);
    CHECK(!"exec failed");
}

static unsigned count_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    unsigned lines = 0;
    for (int c; (c = getc(maps)) != EOF;)
        lines += c == '\n';
    fclose(maps);
    return lines;
}

HAZARD(forks)
{
    count_mappings();
    unsigned mappings = count_mappings();
    for (int i = 0; i < 6; i++) {
        work(FULL_WORK / 12);
        pid_t child = fork();
        if (child == 0) {
            CHECK(count_mappings() == mappings);
            _exit((int)(busy(FULL_WORK / 8 + i) % 100));
        }
        printf("%d\n", await_child(child));
    }
}

HAZARD(brief)
{
    work(FULL_WORK / 10);
}

HAZARD(vforks)
{
    const char *path = own_path("");
    for (volatile int i = 0; i < 5; i++) {
        work(FULL_WORK / 10);
        pid_t child = vfork(); // NOLINT: the point of the case
        if (child == 0) {
            work(FULL_WORK / 10); // NOLINT: likewise
            run_case(path, "brief");
        }
        CHECK(await_child(child) == 0);
    }
}

static void *exec_soon(void *name)
{
    busy(FULL_WORK / 8);
    run_case(own_path(""), name);
    return NULL;
}

/** Whether this is the last in a chain of execs. */
static bool count_exec(size_t length)
{
    const char *done = getenv("EXECS_DONE");
    char more[LONGEST_CHAIN + 1];
    snprintf(more, sizeof more, "%s+", done ? done : "");
    setenv("EXECS_DONE", more, true);
    return strlen(more) == length;
}

HAZARD(execs)
{
    printf("%d\n", (int)(busy(FULL_WORK / 8) % 1000));
    if (!count_exec(10))
        run_case(own_path(""), "execs");
}

HAZARD(execs_from_another_thread)
{
    if (count_exec(10))
        return;
    start_thread(exec_soon, "execs_from_another_thread");
    for (;;)
        busy(1000);
}

static void *work_for_ever(void *unused)
{
    for (;;)
        busy(1000);
    return unused;
}

static void *exec_at_once(void *name)
{
    busy(2000);
    run_case(own_path(""), name);
    return NULL;
}

HAZARD(execs_among_busy_threads)
{
    if (count_exec(LONGEST_CHAIN) || clock() > 3 * CLOCKS_PER_SEC) {
        /* The other images may all be too brief for a burst. */
        work(FULL_WORK / 2);
        return;
    }
    start_thread(work_for_ever, NULL);
    start_thread(work_for_ever, NULL);
    start_thread(exec_at_once, "execs_among_busy_threads");
    work_for_ever(NULL);
}

static void *exit_after_work(void *unused)
{
    printf("%d\n", (int)(busy(FULL_WORK / 2) % 1000));
    exit(42);
    return unused;
}

HAZARD(exit_from_another_thread)
{
    start_thread(exit_after_work, NULL);
    work_for_ever(NULL);
}

HAZARD(main_thread_ends_first)
{
    work(FULL_WORK / 2);
    start_thread(exit_after_work, NULL);
    pthread_exit(NULL);
}

HAZARD(killed_children)
{
    for (int i = 0; i < 6; i++) {
        int ready[2];
        CHECK(pipe(ready) == 0);
        pid_t child = fork();
        if (child == 0) {
            busy(FULL_WORK / 4);
            CHECK(write(ready[1], "", 1) == 1);
            work_for_ever(NULL);
        }
        CHECK(read(ready[0], ready, 1) == 1);
        usleep(3000);
        kill(child, i % 2 ? SIGKILL : SIGTERM);
        printf("%d\n", await_child(child));
    }
}

static void *work_briefly(void *amount)
{
    work((unsigned)(uintptr_t)amount);
    return NULL;
}

HAZARD(brief_threads)
{
    for (uintptr_t i = 0; i < 40; i++) {
        pthread_t threads[4];
        for (uintptr_t j = 0; j < 4; j++)
            threads[j] = start_thread(work_briefly, (void *)(j ? j * 100 : 12000 - i * 300));
        for (int j = 0; j < 4; j++)
            pthread_join(threads[j], NULL);
    }
}

static void *work_until_cancelled(void *unused)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    return work_for_ever(unused);
}

/* glibc does both of these with signals of its own, one of which also stops threads for bursts. */
HAZARD(cancelled_threads)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (int i = 0; i < 10; i++) {
        pthread_t thread = start_thread(work_until_cancelled, NULL);
        for (int j = 0; j < 10; j++) {
            busy(FULL_WORK / 200);
            CHECK(setgid(getgid()) == 0);
        }
        void *result;
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED);
    }
}

/** Leaves behind a process that outlives the recording. It must end up with its own memory only. */
static void daemonize(bool sleeps)
{
    int ready[2];
    CHECK(pipe(ready) == 0);
    if (fork()) {
        close(ready[1]);
        CHECK(read(ready[0], ready, 1) == 0);
        exit(0);
    }
    CHECK(daemon(true, true) == 0);
    count_mappings();
    unsigned mappings = count_mappings();
    work(FULL_WORK);
    close(ready[1]);
    for (int tries = 0; count_mappings() != mappings; tries++) {
        CHECK(tries < 100);
        if (sleeps)
            CHECK(usleep(FULL_WORK) == 0);
        else
            busy(FULL_WORK / 4);
    }
}

HAZARD(busy_daemon)
{
    daemonize(false);
}

HAZARD(sleeping_daemon)
{
    daemonize(true);
}

HAZARD(inheritance)
{
    work(FULL_WORK);
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
    struct dirent **names;
    for (int i = 0, count = scandir("/proc/self/fd", &names, NULL, alphasort); i < count; i++)
        puts(names[i]->d_name);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int signal = 1; signal <= SIGSYS; signal++) {
        struct sigaction action;
        sigaction(signal, NULL, &action);
        printf("%d %d\n", sigismember(&blocked, signal), action.sa_handler == SIG_IGN);
    }
    struct rlimit limit;
    for (int resource = 0; getrlimit(resource, &limit) == 0; resource++)
        printf("%lu %lu\n", limit.rlim_cur, limit.rlim_max);
}

HAZARD(privileged)
{
    _exit(geteuid() == getuid());
}

/* Until it has been stopped once, the tracer cannot keep a thread from an exec. This one is hard to
 * stop, being nearly always in the kernel. */
HAZARD(set_uid)
{
    const char *path = own_path("-set-uid");
    struct stat file;
    pid_t child = stat(path, &file) == 0 && file.st_uid != getuid() ? fork() : -1;
    if (child == 0)
        run_case(path, "privileged");
    if (child < 0 || await_child(child) != 0)
        skip("no set-uid program can be made here");
    for (int i = 0; i < 20; i++) {
        if ((child = fork()) == 0) {
            busy(FULL_WORK / 10);
            linger_in_kernel();
            run_case(path, "privileged");
        }
        CHECK(await_child(child) == 0);
    }
}
