/* The events that carry the regions which a program marked with libstallmap. Regions have ids of
 * their own, which start at 1 and are defined before use. */
#pragma once

#include "base/region_board.h"

enum {
    MAX_REGION_IDS = 16384
};

/** A name inside a parent, in whatever processes have it. */
struct event_region {
    uint32_t id, parent;
    const char *name;
};

/** The region of a thread's events from this time on, or 0 for none. There is one only where the
 * region differs from that of the thread's last sample, so these do not tell of every call. */
struct event_region_switch {
    uint32_t pid, tid;
    uint64_t time;
    uint32_t region;
};

struct region_count {
    const char *event;
    struct board_count sum;
};

/** What the library measured of the calls that ended during the recording. These add up. */
struct event_region_totals {
    uint32_t region;
    uint64_t calls, wall_ns;
    const struct region_count *counts;
    size_t count;
};

/** Samples outside these regions have no stacks. It comes before the first sample. */
struct event_region_limit {
    const char *list;
};

/** Totals, added up. A zeroed one is empty. */
struct region_tally {
    uint64_t calls, wall_ns;
    struct region_count counts[BOARD_EVENTS];
    size_t count;
};

/** Processes may count different events; each has then missed the calls of those without it. The
 * names are interned, and last as long as the process. */
void region_tally_add(struct region_tally *tally, const struct event_region_totals *totals);

/** An event's sum, or NULL. */
const struct board_count *region_tally_find(const struct region_tally *tally, const char *event);

/** A region's names from the outermost, joined by '/'. `parent_path` may be NULL. The caller frees
 * it. */
char *region_path_of(const char *parent_path, const char *name);

/** Whether a list with commas, and with * and ? as wildcards, has a region's name or path. */
bool region_is_listed(const char *list, const char *name, const char *path);
