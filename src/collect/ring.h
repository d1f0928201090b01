/* The ring buffer of one perf event. */
#pragma once

#include "collect/perf_record.h"

struct ring {
    struct perf_event_mmap_page *control; /* NULL until mapped */
    const uint8_t *data;
    size_t size;
};

/** `size` is a power of two, and at least a page. False, with errno, on failure. */
bool ring_init(struct ring *ring, int fd, size_t size);
void ring_deinit(struct ring *ring);

/** Takes one whole record, header included. NULL passes over it. */
typedef struct perf_record *ring_parser(void *context, struct reader bytes);

/** The oldest record that `parse` does not pass over, or NULL if there is none yet. */
struct perf_record *ring_take(struct ring *ring, ring_parser *parse, void *context);
