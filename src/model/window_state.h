/* What the out-of-order core remembers between steps. Private to window.c. */
#pragma once

#include "model/lanes.h"
#include "model/window.h"

#include <math.h>

enum {
    RING = 1024 /* more than any queue holds */
};

/** The times at which the latest entries of a queue left it. */
struct queue {
    struct lanes left[RING];
    unsigned count, room;
};

struct store {
    struct lanes data, retired;
    uint64_t address;
    const struct access *access;
    unsigned step;
    unsigned earlier; /* what `store_of_word` held for its first word */
    bool vector;
};

struct fill {
    struct lanes done;
    uint64_t line;
};

struct window {
    const struct core *core;
    const struct calibration *calibration;
    /* The lanes in which each limit holds. */
    struct {
        struct lanes mispredicts, fetch, misses, streams, hazards, divides, latency, ports;
        struct lanes slowest_streams, slowest_fetch, counting;
    } has;
    double parts_per_ns;
    int32_t slot, decode_slot, taken_branch, redirect, line_store;
    const struct op *last_taken;
    struct lanes fetched, branched, dispatched, retired, committed, fenced, streamed, unsplit;
    struct lanes regs[REG_COUNT], ports[CORE_MAX_RESOURCES];
    unsigned written_at[REG_COUNT], missed_at[REG_COUNT]; /* steps */
    struct queue in_flight, waiting, loads, stores, misses;
    struct store recent_stores[RING];
    unsigned store_of_word[RING]; /* 1 + its number */
    uint16_t fed_from[RING];      /* by a load's own address: how many stores back, last time */
    struct fill fills[RING / 4];
    uint64_t stored_line;
    unsigned counting_room; /* in the window, beside what counting adds */
    unsigned step;
    bool fused, fuses;      /* with the step before, and with the next */
    struct moment *moments; /* or NULL */
};

static inline int32_t parts(double cycles)
{
    return (int32_t)lround(cycles * CYCLE_PARTS);
}

static inline struct lanes queue_room(const struct queue *queue)
{
    return queue->left[(queue->count - queue->room) % RING];
}

static inline void queue_add(struct queue *queue, struct lanes left)
{
    queue->left[queue->count++ % RING] = left;
}
