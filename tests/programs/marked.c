/* Uses libstallmap in the way that its first argument names, and checks what it gets. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "../../lib/include/stallmap.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) check(condition, __LINE__)

static void check(int holds, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s\n", line, stallmap_error());
    _exit(1);
}

static struct stallmap_count count_of(const char *region, const char *event)
{
    struct stallmap_count count;
    stallmap_read(region, event, STALLMAP_ALL_THREADS, &count);
    return count;
}

static long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

__attribute__((noinline)) static void spin_heavy(long spins)
{
    for (long i = 0; i < 3 * spins; i++)
        __asm__ volatile("");
}

__attribute__((noinline)) static void spin_light(long spins)
{
    for (long i = 0; i < spins; i++)
        __asm__ volatile("");
}

static void alternate(long spins, long ms)
{
    stallmap_begin("all");
    for (long end = cpu_ms() + ms; cpu_ms() < end;) {
        for (long done = 0; done < 10000000; done += spins) {
            stallmap_begin("heavy");
            spin_heavy(spins);
            stallmap_end("heavy");
            stallmap_begin("light");
            spin_light(spins);
            stallmap_end("light");
        }
    }
    stallmap_end("all");
}

static void *alternate_briefly(void *unused)
{
    alternate(10000, 150);
    return unused;
}

/** A thread and a child, each with regions, while the main thread has none. */
static void family(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, alternate_briefly, NULL);
    pthread_join(thread, NULL);
    stallmap_begin("parent");
    if (fork() == 0) {
        alternate_briefly(NULL);
        exit(stallmap_end("parent"));
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    stallmap_end("parent");
}

static void counts(void)
{
    enum {
        PAGES = 200
    };
    size_t page = getpagesize();
    char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
    CHECK(stallmap_events("task-clock,page-faults,cs,no-such-event") == -ENOENT);
    CHECK(stallmap_events("cycles") == -EBUSY);
    errno = EDOM;
    stallmap_begin("outer");
    CHECK(errno == EDOM);
    for (size_t i = 0; i < PAGES; i++) {
        stallmap_begin("touch");
        memory[i * page] = 1;
        stallmap_end("touch");
    }
    stallmap_begin("sleep");
    for (int i = 0; i < 5; i++)
        usleep(4000);
    stallmap_end("sleep");
    stallmap_end("outer");
    double faults = count_of("outer/touch", "page-faults").value;
    CHECK(faults >= PAGES && faults <= PAGES + 4 && count_of("touch", "time").calls == PAGES);
    CHECK(count_of("sleep", "cs").value >= 5 && count_of("sleep", "time").value >= 20e6);
    CHECK(count_of("sleep", "task-clock").value < count_of("sleep", "time").value / 2);
    CHECK(count_of("outer", "time").value > count_of("sleep", "time").value);
    struct stallmap_count none;
    CHECK(stallmap_read("outer", "no-such-event", STALLMAP_THIS_THREAD, &none) == -ENODATA);
    CHECK(isnan(none.value) && none.coverage == 0);
    CHECK(stallmap_read("sleep/outer", "time", STALLMAP_THIS_THREAD, &none) == -ENOENT);
}

static void mistakes(void)
{
    char name[STALLMAP_MAX_NAME + 2] = "";
    CHECK(stallmap_end("never") == -EINVAL && stallmap_begin(NULL) == -EINVAL);
    memset(name, 'x', sizeof name - 1);
    CHECK(stallmap_begin(name) == -ENAMETOOLONG && stallmap_end(name) == -ENAMETOOLONG);
    stallmap_begin("outer");
    stallmap_begin("forgotten");
    CHECK(stallmap_end("outer") == -EINVAL && stallmap_end("forgotten") == -EINVAL);
    CHECK(count_of("outer", "time").calls == 1 && count_of("forgotten", "time").calls == 0);

    for (int i = 0; i < STALLMAP_MAX_DEPTH + 3; i++)
        CHECK(stallmap_begin("deep") == (i < STALLMAP_MAX_DEPTH ? 0 : -EOVERFLOW));
    for (int i = 0; i < STALLMAP_MAX_DEPTH + 3; i++)
        CHECK(stallmap_end("deep") == 0);
    CHECK(count_of("deep", "time").calls == 1);

    int room = STALLMAP_MAX_REGIONS - STALLMAP_MAX_DEPTH - 2;
    for (int i = 0; i < room + 3; i++) {
        snprintf(name, sizeof name, "\033[2J\"\xff%d", i);
        CHECK(stallmap_begin(name) == (i < room ? 0 : -ENOSPC) && stallmap_end(name) == 0);
    }
}

static void *work_briefly(void *unused)
{
    for (int i = 0; i < 10; i++)
        CHECK(stallmap_begin("work") == 0 && stallmap_end("work") == 0);
    struct stallmap_count own;
    CHECK(stallmap_read("work", "time", STALLMAP_THIS_THREAD, &own) == 0 && own.calls == 10);
    return unused;
}

static void crowd(void)
{
    enum {
        AT_ONCE = 8,
        ROUNDS = STALLMAP_MAX_THREADS / AT_ONCE + 10
    };
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++)
            CHECK(pthread_create(&threads[i], NULL, work_briefly, NULL) == 0);
        for (int i = 0; i < AT_ONCE; i++)
            pthread_join(threads[i], NULL);
    }
    CHECK(count_of("work", "time").calls == (uint64_t)ROUNDS * AT_ONCE * 10);
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "alternate") == 0) {
        alternate(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
        return 0;
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"family", family}, {"counts", counts}, {"mistakes", mistakes}, {"crowd", crowd}};
    for (size_t i = 0; argc == 2 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            return 0;
        }
    }
    return 2;
}
