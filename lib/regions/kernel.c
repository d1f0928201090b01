/* These bypass libc's read and close, at which a thread could be cancelled. */
#include "kernel.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_event(struct perf_event_attr *attr, int leader)
{
    attr->size = sizeof *attr;
    return (int)syscall(SYS_perf_event_open, attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

static bool enable_group(int leader)
{
    return ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

static ssize_t read_group(int leader, void *buffer, size_t size)
{
    return syscall(SYS_read, leader, buffer, size);
}

static struct perf_event_mmap_page *map_page(int fd)
{
    void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

static void close_event(int fd, struct perf_event_mmap_page *page)
{
    if (page)
        munmap(page, getpagesize());
    syscall(SYS_close, fd);
}

#if defined(__x86_64__)

static bool read_counter(uint32_t index, uint64_t *value)
{
    *value = __builtin_ia32_rdpmc((int)index);
    return true;
}

static uint64_t read_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

// Each counter is a register of its own, so its number must be in the instruction.
#define READ(index, name)                                                                          \
    case index:                                                                                    \
        __asm__ volatile("mrs %0, " name : "=r"(*value));                                          \
        return true;
#define READ_1(n) READ(n, "pmevcntr" #n "_el0")
#define READ_5(a, b, c, d, e) READ_1(a) READ_1(b) READ_1(c) READ_1(d) READ_1(e)

static bool read_counter(uint32_t index, uint64_t *value)
{
    switch (index) {
        READ_5(0, 1, 2, 3, 4)
        READ_5(5, 6, 7, 8, 9)
        READ_5(10, 11, 12, 13, 14)
        READ_5(15, 16, 17, 18, 19)
        READ_5(20, 21, 22, 23, 24)
        READ_5(25, 26, 27, 28, 29)
        READ_1(30)
        READ(31, "pmccntr_el0")
    }
    return false;
}

static uint64_t read_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

#else

static bool read_counter(uint32_t index, uint64_t *value)
{
    *value = index;
    return false;
}

static uint64_t read_ticks(void)
{
    return 0;
}

#endif

const struct kernel kernel_real = {"",       open_event,  enable_group, read_group,
                                   map_page, close_event, read_counter, read_ticks};
