/* All that counting asks of the kernel and the processor, so that a test can stand in for both. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct kernel {
    const char *root; /* put before /proc and /sys paths */
    /** Opens an event of this thread: a descriptor, or -1 and errno. */
    int (*open)(struct perf_event_attr *attr, int leader);
    bool (*enable)(int leader);
    ssize_t (*read)(int leader, void *buffer, size_t size);
    /** The event's control page, or NULL. */
    struct perf_event_mmap_page *(*map)(int fd);
    /** `page` may be NULL. */
    void (*close)(int fd, struct perf_event_mmap_page *page);
    /** Reads a hardware counter in user mode. False for one that this build cannot name. */
    bool (*read_counter)(uint32_t index, uint64_t *value);
    /** The clock that a control page's time_ fields convert. */
    uint64_t (*read_ticks)(void);
};

extern const struct kernel kernel_real;
