/* Programs that take for themselves something that tracing needs. Each works first, so that the
 * tracer is already there. */
#include "hazards.h"

#include <asm/prctl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

HAZARD(own_gs)
{
    static const uint64_t secret = 1234;
    work(FULL_WORK / 2);
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, &secret) == 0);
    for (int i = 0; i < 1000; i++) {
        uint64_t seen;
        work(FULL_WORK / 400);
        __asm__ volatile("mov %%gs:0, %0" : "=r"(seen));
        CHECK(seen == secret);
    }
}

/* Any call of the tracer's would now be fatal. */
HAZARD(own_seccomp)
{
    work(FULL_WORK / 2);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
        skip("a seccomp filter is in place already");
    syscall(SYS_exit, busy(FULL_WORK * 5 / 2) % 64);
}

static volatile char dispatch_switch;

/* As Wine does, it has the kernel turn system calls into SIGSYS. */
HAZARD(diverted_system_calls)
{
    if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &dispatch_switch) != 0)
        skip("system calls cannot be diverted");
    dispatch_switch = SYSCALL_DISPATCH_FILTER_BLOCK;
    work(FULL_WORK);
    dispatch_switch = SYSCALL_DISPATCH_FILTER_ALLOW;
}

static long pages_mapped(void)
{
    char text[64] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    CHECK(fgets(text, sizeof text, file));
    fclose(file);
    return strtol(text, NULL, 10);
}

static void work_until_memory_is_own(long pages)
{
    for (int tries = 0; tries < 10 || pages_mapped() > pages + 1000; tries++) {
        CHECK(tries < 1000);
        busy(FULL_WORK / 20);
    }
}

HAZARD(locked_memory)
{
    long pages = pages_mapped();
    work(FULL_WORK / 2);
    if (mlock(&pages, 1) != 0)
        skip("memory cannot be locked");
    work_until_memory_is_own(pages);
}

HAZARD(limited_memory)
{
    long pages = pages_mapped();
    work(FULL_WORK / 2);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){64 << 20, 64 << 20}) == 0);
    work_until_memory_is_own(pages);
    map_pages((32 << 20) / PAGE, PROT_READ | PROT_WRITE);
}

static void take_over(char *start, size_t size)
{
    CHECK(mmap(start, size, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == start);
}

/* It finds free space, and takes it later without asking again. */
HAZARD(fixed_mapping)
{
    enum {
        SIZE = 200 << 20
    };
    char *space = map_pages(SIZE / PAGE, PROT_NONE);
    munmap(space, SIZE);
    work(FULL_WORK / 2);
    take_over(space, SIZE);
    work(FULL_WORK / 2);
    for (size_t at = 0; at < SIZE; at += PAGE)
        CHECK(space[at] == 0);
}

/* It has no anonymous code of its own, so what it replaces is the tracer's. */
HAZARD(mapping_over_the_cache)
{
    work(FULL_WORK / 2);
    FILE *maps = fopen("/proc/self/maps", "re");
    for (char line[PAGE], *at; fgets(line, sizeof line, maps);) {
        uintptr_t start = strtoul(line, &at, 16), end = strtoul(at + 1, &at, 16);
        if (strncmp(at, " r-xp", 5) == 0 && !strpbrk(at, "/["))
            take_over((char *)start, end - start);
    }
    fclose(maps);
    work(FULL_WORK * 5 / 2);
}

HAZARD(not_dumpable)
{
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    work(FULL_WORK);
}
