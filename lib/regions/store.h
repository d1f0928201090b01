/* A process's board: its tree of regions, and its threads' slots. Only store_find_child may be
 * called while another thread changes it. */
#pragma once

#include "plan.h"

struct store {
    struct board *board; /* NULL until store_init succeeds */
    int fd;              /* or -1 where memory cannot be shared */
    ino_t inode;
    void *announcement;
    struct board_slot *slots[BOARD_THREADS];
    _Atomic uint16_t children[2 * BOARD_REGIONS]; /* a hash table, by parent and name */
};

bool store_init(struct store *store, const struct plan *plan);

/** For the child of a fork: lets go of all but the board, whose names stay readable. */
void store_disown(struct store *store);

/** Each gives 0 if there is none, or no room for it. */
uint32_t store_find_child(const struct store *store, uint32_t parent, const char *name);
uint32_t store_add_child(struct store *store, uint32_t parent, const char *name);

/** A slot for this thread, or -1. */
int store_add_thread(struct store *store);

/** The totals of a region on a thread, or with a `thread` of -1 on all. */
struct board_totals store_totals(const struct store *store, uint32_t region, int thread);

/** Likewise, summed over the regions that have a name or path. False if none has. */
bool store_totals_named(const struct store *store, const char *query, int thread,
                        struct board_totals *totals);
