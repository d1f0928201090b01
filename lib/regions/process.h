/* The library's state, and its life: starting, threads that come and go, forks and the exit. */
#pragma once

#include "counters.h"
#include "results.h"
#include "stallmap.h"

enum {
    MESSAGE_SIZE = 512
};

/** One call of a region that has not ended. */
struct frame {
    uint32_t region;
    bool inherited; /* it began before a fork, and is the parent's to count */
    uint64_t began;
    struct snapshot snapshot;
};

struct thread {
    int index;                 /* in the store */
    struct board_slot *slot;   /* NULL in the child of a fork, until it is used there */
    const struct board *board; /* whose regions the frames refer to */
    unsigned depth;
    uint64_t refused; /* calls that are open inside the frames, with none of their own */
    struct counters counters;
    struct frame frames[STALLMAP_MAX_DEPTH];
};

struct process {
    struct plan plan; /* fixed once `planned` */
    bool planned;
    struct store store;
    struct thread *threads[BOARD_THREADS]; /* the living ones, by index */
    uint64_t mistakes;
    char first_mistake[MESSAGE_SIZE];
    char *destination;
};

extern struct process process;
extern _Thread_local struct thread *process_thread;

/** All of `process` is under this lock, but what is fixed and what is a thread's own. */
void process_lock(void);
void process_unlock(void);

/* The rest need the lock. */

/** Fixes the events: those of `list`, which may be NULL, and those of the environment. False if
 * they are too many. */
bool process_plan(const char *list);

/** Makes process_thread ready for use. False if there is no room for it. */
bool process_admit_thread(void);

/** Counts a wrong use, for the report. */
void process_note_mistake(const char *message);

struct results process_results(void);
