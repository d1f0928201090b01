/* The control area: memory in the traced process that translated code reaches through gs. */
#pragma once

#include "binary/insn.h"

#include <stddef.h>

/** The three translations of a block. */
enum mode {
    MODE_TRACE, /* logs itself and its addresses; turns into MODE_TIME when that log is full */
    MODE_TIME,  /* the same in a log of its own, and times its memory accesses */
    MODE_COUNT, /* counts its executions, as cheaply as is safe */
    MODES,
    LOGS = MODE_COUNT
};

enum {
    LOOKUP_ENTRIES = 1 << 16,
    MAX_COUNTERS = 1 << 22,
    COUNTER_STEP = 64, /* so that a counter carries, and the burst ends itself, every 2^26 turns */
    TRACE_LOG_WORDS = 3 << 16,
    TIME_LOG_WORDS = 24 << 10,
    LOG_SLACK_WORDS = 512, /* a block is logged whole once begun */
    GAUGE_SLOTS = 240,
    GAUGE_TURNS = 1000,
    GAUGE_PROBES = 256,
    MAX_PROBES =
        GAUGE_PROBES + 2 * TIME_LOG_WORDS, /* a block that is stopped half-way takes some too */
};

/** A thread that needs code can wait here for a tracer that polls, which is quicker than a stop. */
struct bell {
    uint64_t patience; /* turns of the thread's loop; 0 while nobody listens */
    uint64_t answer;   /* where it goes on in the cache */
    uint32_t ringing;  /* set by the thread, and cleared once the answer is there */
};

struct control_head {
    uint64_t saved[GENERAL_REGS];  /* the program's values, while a register is borrowed */
    uint64_t probe_saved[RDX + 1]; /* the same for the probe, which borrows from a borrower */
    uint64_t target;               /* where the program goes on, on the way out of the cache */
    uint64_t probe_address, probe_return;
    int64_t cursor[LOGS]; /* bytes from a log's end: negative while there is room */
    uint64_t probes;      /* how many were taken */
    uint64_t gauge_resume;
    uint32_t gauge_start, gauge_end;
    uint64_t cookie;            /* its own address */
    uint32_t site, missed_site; /* for exact counts: 1 + the id of an indirect branch's block */
    _Alignas(64) struct bell bell;
    _Alignas(
        64) uint8_t half_page[256]; /* takes an address's second byte to the page's other half */
    uint8_t warms_page[256]; /* by the probe count's low byte: whether to touch the page first */
};

struct probe_ticks {
    uint32_t start, end;
};

/* What every process uses comes first, and fits two huge pages. A log holds, for each block run:
 * its id, below the number of its first probe; then for each instruction its addresses and any
 * repeat count. */
struct control {
    struct control_head head;
    _Alignas(4096) uint64_t lookup[MODES][LOOKUP_ENTRIES]; /* by a target's low 16 bits */
    uint64_t trace_log[TRACE_LOG_WORDS + LOG_SLACK_WORDS];
    uint64_t time_log[TIME_LOG_WORDS + LOG_SLACK_WORDS];
    struct probe_ticks ticks[MAX_PROBES];
    uint32_t counters[MAX_COUNTERS];
};

#define CONTROL(field) ((int32_t)offsetof(struct control, field))

static inline int32_t log_bytes(enum mode mode)
{
    return 8 * (mode == MODE_TRACE ? TRACE_LOG_WORDS : TIME_LOG_WORDS);
}

/** Where a mode's cursor counts from. */
static inline int32_t control_log_end(enum mode mode)
{
    return (mode == MODE_TRACE ? CONTROL(trace_log) : CONTROL(time_log)) + log_bytes(mode);
}

static inline int32_t control_cursor(enum mode mode)
{
    return CONTROL(head.cursor) + (int32_t)(mode * 8);
}

static inline int32_t control_lookup(enum mode mode)
{
    return CONTROL(lookup) + (int32_t)(mode * LOOKUP_ENTRIES * 8);
}

/** One probe in eight touches its page first, which takes address translation out of its time. */
static inline bool probe_warms_page(uint64_t probe)
{
    return probe % 256 >= 224;
}

/** Whether MODE_TIME times an access. The top of the stack is always cached. */
static inline bool access_is_probed(const struct access *access)
{
    return access->certain && !access->thread_local &&
           (access->base != RSP || access->index != NO_REG);
}
