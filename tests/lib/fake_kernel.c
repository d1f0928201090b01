#include "fake_kernel.h"

#include "test.h"

#include <errno.h>

enum {
    WIDTH = 48,
    TIME_SHIFT = 10
};

/* A counter starts below 0, to interrupt when it gets there. */
static const int64_t START = -1000;

struct fake_machine fake_machine;

static int open_event(struct perf_event_attr *attr, int leader)
{
    unsigned members = 0;
    for (unsigned i = 0; i < fake_machine.count; i++)
        members += fake_machine.events[i].open && fake_machine.events[i].leader == leader;
    errno = fake_machine.refusal ?: members >= fake_machine.group_limit ? EINVAL : 0;
    if (errno)
        return -1;
    assert_true(fake_machine.count < G_N_ELEMENTS(fake_machine.events));
    int fd = (int)fake_machine.count++;
    fake_machine.events[fd] = (struct fake_event){*attr, leader < 0 ? fd : leader, .open = true};
    return fd;
}

static bool enable_group(int leader)
{
    return fake_machine.events[leader].enabled = true;
}

static ssize_t read_group(int leader, void *buffer, size_t size)
{
    const struct fake_event *first = &fake_machine.events[leader];
    uint64_t values[16] = {0, first->enabled_ns, first->running_ns};
    for (unsigned i = 0; i < fake_machine.count; i++)
        if (fake_machine.events[i].open && fake_machine.events[i].leader == leader)
            values[3 + values[0]++] = fake_machine.events[i].count;
    assert_int_equal(size, (3 + values[0]) * sizeof *values);
    memcpy(buffer, values, size);
    fake_machine.system_reads++;
    return fake_machine.reads_fail ? -1 : (ssize_t)size;
}

static struct perf_event_mmap_page *map_page(int fd)
{
    fake_machine.events[fd].mapped = true;
    return &fake_machine.events[fd].page;
}

static void close_event(int fd, struct perf_event_mmap_page *page)
{
    assert_true(fake_machine.events[fd].open);
    fake_machine.events[fd].open = false;
    fake_machine.events[fd].mapped &= !page;
}

static bool read_counter(uint32_t index, uint64_t *value)
{
    const struct fake_event *event = &fake_machine.events[index];
    assert_true(event->page.cap_user_rdpmc && event->page.index);
    *value = (event->count - event->page.offset) & ((UINT64_C(1) << WIDTH) - 1);
    if (fake_machine.switches) {
        fake_machine.switches--;
        fake_kernel_schedule(true);
    }
    return true;
}

static uint64_t read_ticks(void)
{
    return fake_machine.ticks;
}

const struct kernel fake_kernel = {".",      open_event,  enable_group, read_group,
                                   map_page, close_event, read_counter, read_ticks};

void fake_kernel_run(uint32_t type, uint64_t amount, uint64_t ns, uint64_t running_ns)
{
    fake_machine.ticks += 2 * ns;
    for (unsigned i = 0; i < fake_machine.count; i++) {
        struct fake_event *event = &fake_machine.events[i];
        if (!fake_machine.events[event->leader].enabled)
            continue;
        event->enabled_ns += ns;
        if (!type || event->attr.type == type || event->attr.config >> 32 == type) {
            event->running_ns += running_ns;
            event->count += amount;
        }
    }
}

void fake_kernel_schedule(bool on_counters)
{
    for (unsigned i = 0; i < fake_machine.count; i++) {
        struct fake_event *event = &fake_machine.events[i];
        event->page = (struct perf_event_mmap_page){.lock = event->page.lock + 2,
                                                    .index = on_counters ? i + 1 : 0,
                                                    .offset = (int64_t)event->count - START,
                                                    .time_enabled = event->enabled_ns,
                                                    .time_running = event->running_ns,
                                                    .cap_user_rdpmc = fake_machine.user_reads,
                                                    .cap_user_time = fake_machine.user_time,
                                                    .pmc_width = WIDTH,
                                                    .time_shift = TIME_SHIFT,
                                                    .time_mult = 1 << (TIME_SHIFT - 1),
                                                    .time_offset = -(fake_machine.ticks / 2)};
    }
}
