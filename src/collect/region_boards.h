/* Reads the boards of processes that use libstallmap; base/region_board.h says what those are. A
 * board stays readable after its process has gone. One thread uses it. */
#pragma once

#include "base/scope.h"
#include "collect/perf_record.h"
#include "host/host.h"

#define REGION_UNKNOWN "[unknown]"

struct region_listener {
    void *context;
    /** The id of a name inside the region of that id, or inside none. */
    uint32_t (*identify)(void *context, uint32_t parent, const char *name);
    /** Called once for each region of a process that has gone, or at region_boards_finish. */
    void (*total)(void *context, const struct event_region_totals *totals);
};

/** Totals leave out what a board that is older than `start_time` already holds. */
struct region_boards *region_boards_create(const struct host *host, uint64_t start_time,
                                           const struct region_listener *listener);

/** Watches any record for new boards and for execs. */
void region_boards_observe(struct region_boards *boards, const struct perf_record *record);

/** The id of a thread's region at a recent time, or 0. If that cannot be told any more, it is the
 * id of REGION_UNKNOWN. */
uint32_t region_boards_locate(struct region_boards *boards, uint32_t pid, uint32_t tid,
                              uint64_t time);

/** Lets go of the boards of processes that have been gone for a while. */
void region_boards_sweep(struct region_boards *boards, uint64_t now);

/** Lets go of all. Returns how many could not be read. */
unsigned region_boards_finish(struct region_boards *boards);

void region_boards_destroy(struct region_boards *boards);
DEFINE_AUTO(region_boards)
