/* Says which object a data address lies in, and emits each object before its first use. */
#pragma once

#include "binary/variables.h"
#include "collect/heap_blocks.h"
#include "collect/processes.h"
#include "process/regions.h"

struct objects;

/** Where an address lies. */
struct whereabouts {
    uint32_t object;     /* never 0 */
    uint64_t offset;     /* in a single object */
    struct image *image; /* of a static variable, or NULL */
    uint64_t linked;     /* the link-time address of that variable */
    bool on_stack;
};

/** The type of a static variable's elements, or NULL. The first call for a file reads its DWARF. */
struct type *whereabouts_type(const struct whereabouts *found);

/** Both must outlive the result. `heap` may be NULL. */
struct objects *objects_create(const struct host *host, const struct heap_blocks *heap,
                               const struct event_sink *sink);
void objects_destroy(struct objects *objects);

/** Takes over a process's mappings. */
void objects_see_regions(struct objects *objects, const struct process *process,
                         struct regions *regions);

/** Tells where a thread has its stack and its thread-local storage. */
void objects_see_thread(struct objects *objects, const struct process *process,
                        uint64_t stack_pointer, uint64_t thread_base);

/** Reads the mappings afresh if they do not hold the address, but not often. */
void objects_refresh(struct objects *objects, const struct process *process, uint64_t address);

struct whereabouts objects_find(struct objects *objects, const struct process *process,
                                uint64_t address, uint64_t time);

/** The objects that stand for every thread's stack, and for all thread-local storage. */
uint32_t objects_stack(struct objects *objects);
uint32_t objects_thread_storage(struct objects *objects);
