/* Takes three page faults in `thrice` for each in `once`, and spends its user time in `spin`. */
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void touch(size_t pages)
{
    size_t page = (size_t)getpagesize(), size = pages * page;
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(start, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        ((volatile char *)start)[at] = 1;
    munmap(start, size);
}

static __attribute__((noinline)) void thrice(void)
{
    touch(9000);
}

static __attribute__((noinline)) void once(void)
{
    touch(3000);
}

static __attribute__((noinline)) void spin(void)
{
    for (volatile int step = 0; step < 50000000; step++)
        continue;
}

int main(void)
{
    thrice();
    once();
    spin();
    return 0;
}
