/* Runs code whose every count is known, in the way that its argument names. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TURNS = 3000000,
    THREADS = 4
};

/* For an even number of turns, `known` runs 15.5 instructions a turn, and 4 more. It calls `leaf`
 * once a turn, and `relay`, which jumps to `leaf`, every other turn. */
void known(long turns);
__asm__(".text\n"
        ".macro function name\n"
        "    .type \\name, @function\n"
        "\\name:\n"
        ".endm\n"
        "function leaf\n"
        "    ret\n"
        "    .size leaf, . - leaf\n"
        "function relay\n"
        "    jmp leaf\n"
        "    .size relay, . - relay\n"
        "function known\n"
        "    lea relay(%rip), %rsi\n"
        "1:  call leaf\n"
        "    test $1, %dil\n"
        "    jz 2f\n"
        "    call *%rsi\n"
        "2:  mov $3, %ecx\n"
        "3:  loop 3b\n"
        "    jrcxz 4f\n"
        "    ud2\n"
        "4:  lea 5f(%rip), %rax\n"
        "    dec %rdi\n"
        "    pushf\n"
        "    popf\n"
        "    jmp *%rax\n"
        "5:  jz 6f\n"
        "    jnz 1b\n" /* the last turn does without this */
        "6:  mov $39, %eax\n"
        "    syscall\n"
        "    nop\n"
        "    ret\n"
        "    .size known, . - known\n");

static void *run_known(void *unused)
{
    known(TURNS);
    return unused;
}

static void do_nothing(int signal)
{
    (void)signal;
}

static void repeat_alarm(void (*handler)(int), long microseconds)
{
    struct itimerval period = {{0, microseconds}, {0, microseconds}};
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &period, NULL);
}

/** Runs a second mapping of itself and unmaps it, which empties the cache under the other threads.
 */
static void unload_code(void)
{
    FILE *own = fopen("/proc/self/exe", "re");
    extern char __executable_start[];
    for (int i = 0; i < 20; i++) {
        char *copy = mmap(NULL, 1 << 16, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(own), 0);
        ((void (*)(int))(copy + ((char *)do_nothing - __executable_start)))(0);
        munmap(copy, 1 << 16);
    }
}

static void run_threads(void (*meanwhile)(void))
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run_known, NULL);
    if (meanwhile)
        meanwhile();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void run_children(const char *program)
{
    if (fork() == 0) {
        known(TURNS);
        execl(program, program, "once", NULL);
    }
    if (vfork() == 0) { // NOLINT: the point of the case
        known(TURNS);   // NOLINT: likewise
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    known(TURNS);
}

static void run_generated(void)
{
    static const unsigned char count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, count_down, sizeof count_down);
    ((void (*)(long))page)(100L * TURNS);
    getppid();
    known(TURNS);
}

static void *run_for_ever(void *unused)
{
    for (;; sched_yield())
        known(100);
    return unused;
}

static void exit_among_threads(void)
{
    for (int round = 0; round < 20; round++) {
        if (fork() == 0) {
            for (int i = 0; i < THREADS; i++)
                pthread_create(&(pthread_t){0}, NULL, run_for_ever, NULL);
            known(10000);
            _exit(0);
        }
        wait(NULL);
    }
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "once";
    if (strcmp(way, "threads") == 0) {
        run_threads(NULL);
    } else if (strcmp(way, "signals") == 0) {
        repeat_alarm(do_nothing, 1000);
        run_threads(NULL);
    } else if (strcmp(way, "unloading") == 0) {
        run_threads(unload_code);
    } else if (strcmp(way, "children") == 0) {
        run_children(argv[0]);
    } else if (strcmp(way, "exits") == 0) {
        exit_among_threads();
    } else if (strcmp(way, "generated") == 0) {
        run_generated();
    } else if (strcmp(way, "library") == 0) {
        for (int i = 0; i < 7; i++)
            getppid();
        getuid();
    } else if (strcmp(way, "waiting") == 0) {
        // Were the call to begin its timeout afresh at each ignored signal, it would never end.
        repeat_alarm(SIG_IGN, 2000);
        return epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 500);
    } else {
        known(argc > 2 ? strtol(argv[2], NULL, 10) : TURNS);
    }
    return 0;
}
