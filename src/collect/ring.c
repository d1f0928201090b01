#include "collect/ring.h"

#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool ring_init(struct ring *ring, int fd, size_t size)
{
    size_t page = (size_t)getpagesize();
    uint8_t *start = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED)
        return false;
    *ring = (struct ring){(struct perf_event_mmap_page *)start, start + page, size};
    return true;
}

void ring_deinit(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    *ring = (struct ring){0};
}

static struct perf_record *parse_at(const struct ring *ring, size_t offset, size_t size,
                                    ring_parser *parse, void *context)
{
    size_t before_end = ring->size - offset;
    if (size <= before_end)
        return parse(context, reader_over(ring->data + offset, size));
    g_autofree uint8_t *joined = g_malloc(size);
    memcpy(joined, ring->data + offset, before_end);
    memcpy(joined + before_end, ring->data, size - before_end);
    return parse(context, reader_over(joined, size));
}

struct perf_record *ring_take(struct ring *ring, ring_parser *parse, void *context)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->control->data_tail;
    struct perf_record *record = NULL;
    while (!record && tail != head) {
        // Records are aligned to 8 bytes, so a header never wraps.
        size_t offset = tail & (ring->size - 1);
        size_t size = ((const struct perf_event_header *)(ring->data + offset))->size;
        if (size < sizeof(struct perf_event_header) || size > head - tail) {
            tail = head;
            break;
        }
        record = parse_at(ring, offset, size, parse, context);
        tail += size;
    }
    __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    return record;
}
