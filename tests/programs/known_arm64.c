/* Does a known amount of work, of the kind that its first argument names.
 *
 *     known_arm64 KIND AMOUNT */
#include "known_loop.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

static void *volatile sink;

static FRAME void loop(long instructions)
{
    run_instructions(instructions);
}

static FRAME void heavy(long instructions)
{
    run_instructions(instructions);
}

static FRAME void light(long instructions)
{
    run_instructions(instructions);
}

static FRAME void split(long instructions)
{
    for (int i = 0; i < 3; i++) {
        heavy(instructions / 4);
        light(instructions / 12);
    }
}

static FRAME void *in_thread(void *instructions)
{
    loop(*(long *)instructions);
    return NULL;
}

static FRAME void family(long instructions)
{
    long half = instructions / 2;
    if (fork() == 0) {
        loop(half);
        _exit(0);
    }
    wait(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, &half);
    pthread_join(thread, NULL);
}

static FRAME void calls(long count)
{
    static char bytes[1 << 16];
    while (count-- && getrandom(bytes, sizeof bytes, 0) > 0)
        continue;
}

static FRAME void faults(long pages)
{
    long size = getpagesize();
    volatile char *start =
        mmap(NULL, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)start, pages * size, MADV_NOHUGEPAGE);
    while (pages--)
        start[pages * size] = 1;
}

/** `syscall` is a leaf, so only the link register says who called it. */
static FRAME void sleeps_in_leaf(long milliseconds)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static FRAME void sleeps(long milliseconds)
{
    usleep(milliseconds * 1000);
    sleeps_in_leaf(milliseconds);
    sink = NULL;
}

static FRAME void allocate(long bytes)
{
    volatile char of_varying_size[bytes];
    of_varying_size[0] = 0;
    sink = malloc(bytes + of_varying_size[0]);
}

static FRAME void by_large_frame(long bytes)
{
    volatile char large[20000];
    large[0] = 0;
    allocate(bytes + large[0]);
    sink = NULL;
}

static FRAME void allocates(long count)
{
    while (count--) {
        allocate(100);
        free(sink);
        by_large_frame(300);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long amount);
    } kinds[] = {{"loop", loop},     {"split", split},   {"family", family},      {"calls", calls},
                 {"faults", faults}, {"sleeps", sleeps}, {"allocates", allocates}};
    for (size_t i = 0; argc == 3 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].run(strtol(argv[2], NULL, 10));
            return 0;
        }
    }
    return 2;
}
