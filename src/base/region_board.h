/* The memory in which libstallmap keeps a process's regions, and from which a recorder reads them.
 *
 * It is a sparse memfd: a board, then a slot for each thread. The library maps one page of it as
 * executable, because the kernel tells a recorder of such mappings; the recorder then opens it
 * through /proc/PID/fd. The library never learns whether anyone reads. A reader must trust none of
 * it. Any change of layout needs a new BOARD_VERSION. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BOARD_FILE "stallmap-regions"

enum {
    BOARD_VERSION = 1,
    BOARD_REGION_BITS = 10,
    BOARD_REGIONS = 1 << BOARD_REGION_BITS, /* 0 stands for being in none */
    BOARD_THREADS = 4096,
    BOARD_EVENTS = 16,
    BOARD_NAME_SIZE = 128,
    BOARD_MARKS = 1 << 16,
    BOARD_SLOT_SIZE = 1 << 20,
    BOARD_TICK_BITS = 4,
    // The interrupt that takes a sample lasts longer, so no sample falls in a stay this brief.
    BOARD_BRIEF_NS = 400,
};

#define BOARD_FILE_SIZE ((uint64_t)BOARD_SLOT_SIZE * (1 + BOARD_THREADS))

/** An event's count, the time that it was wanted, and the part of that without a counter. */
struct board_count {
    uint64_t count, enabled_ns, missed_ns;
};

/** Of the calls of a region that have ended. */
struct board_totals {
    uint64_t calls, wall_ns;
    struct board_count events[BOARD_EVENTS];
};

struct board {
    uint32_t version;
    uint32_t pid; /* in its own namespace, like the tids */
    uint32_t event_count;
    uint64_t created;
    _Atomic uint32_t region_count, thread_count; /* each rises once its new item is filled in */
    char events[BOARD_EVENTS][BOARD_NAME_SIZE];
    struct board_region {
        uint32_t parent; /* a smaller index */
        char name[BOARD_NAME_SIZE];
    } regions[BOARD_REGIONS];
    struct board_thread {
        uint32_t tid;
        uint32_t hidden;       /* its slot is not in the file */
        uint64_t began, ended; /* `ended` is 0 while it lives */
    } threads[BOARD_THREADS];
    struct board_totals earlier[BOARD_REGIONS]; /* of threads whose slots went to others */
};

struct board_slot {
    _Atomic uint64_t mark_count;
    _Atomic uint64_t marks[BOARD_MARKS]; /* a ring: from when on the thread was in which region */
    struct board_totals totals[BOARD_REGIONS];
};

_Static_assert(sizeof(struct board) <= BOARD_SLOT_SIZE, "the board takes the place of one slot");
_Static_assert(sizeof(struct board_slot) <= BOARD_SLOT_SIZE, "slots do not overlap");

static inline size_t board_slot_offset(uint32_t thread)
{
    return (size_t)BOARD_SLOT_SIZE * (1 + thread);
}

static inline uint64_t board_mark_time(uint64_t mark)
{
    return mark >> BOARD_REGION_BITS << BOARD_TICK_BITS;
}

/** Notes a change of region. It replaces the last one if that was only just made, so the ring
 * reaches at least 26 ms back, however fast regions change. */
static inline void board_mark(struct board_slot *slot, uint64_t time, uint32_t region)
{
    uint64_t count = slot->mark_count;
    if (count && time - board_mark_time(slot->marks[(count - 1) % BOARD_MARKS]) < BOARD_BRIEF_NS)
        count--;
    atomic_store_explicit(&slot->marks[count % BOARD_MARKS],
                          time >> BOARD_TICK_BITS << BOARD_REGION_BITS | region,
                          memory_order_release);
    atomic_store_explicit(&slot->mark_count, count + 1, memory_order_release);
}

/** Where a thread was at a time. False if the ring no longer reaches that far back. */
static inline bool board_region_at(const struct board_slot *slot, uint64_t time, uint32_t *region)
{
    uint64_t count = slot->mark_count, oldest = count < BOARD_MARKS ? 0 : count - BOARD_MARKS + 1;
    uint64_t low = oldest, high = count;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (board_mark_time(slot->marks[middle % BOARD_MARKS]) <= time)
            low = middle + 1;
        else
            high = middle;
    }
    *region = low > oldest ? slot->marks[(low - 1) % BOARD_MARKS] % BOARD_REGIONS : 0;
    // The thread may have gone on to overwrite the mark.
    return slot->mark_count - low + 1 < BOARD_MARKS;
}

static inline void board_count_add(struct board_count *sum, const struct board_count *more)
{
    sum->count += more->count;
    sum->enabled_ns += more->enabled_ns;
    sum->missed_ns += more->missed_ns;
}

static inline void board_totals_add(struct board_totals *sum, const struct board_totals *more)
{
    sum->calls += more->calls;
    sum->wall_ns += more->wall_ns;
    for (unsigned i = 0; i < BOARD_EVENTS; i++)
        board_count_add(&sum->events[i], &more->events[i]);
}

/** From 0 to 1. Times are read one after another, so their difference may be a little below 0. */
static inline double board_coverage(const struct board_count *count)
{
    if ((int64_t)count->missed_ns <= 0)
        return 1;
    return count->missed_ns < count->enabled_ns
               ? 1 - (double)count->missed_ns / (double)count->enabled_ns
               : 0;
}

/** The count, scaled to the whole time; NAN if the event never had a counter. */
static inline double board_value(const struct board_count *count)
{
    double coverage = board_coverage(count);
    return coverage > 0 ? (double)count->count / coverage : __builtin_nan("");
}
