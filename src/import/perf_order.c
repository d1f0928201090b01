#include "import/perf_order.h"

#include "base/order.h"

#include <string.h>

/* Past these, the older half is passed on. Old files, simpleperf's and directories have no rounds.
 */
enum {
    MOST_BYTES_WITHOUT_ROUNDS = 16 << 20,
    MOST_BYTES = 256 << 20,
};

struct held {
    uint64_t time;
    const struct perf_event *event;
    uint32_t offset, type;
    uint16_t misc, size;
};

struct perf_order {
    perf_order_taker *take;
    void *context;
    GArray *held;
    GByteArray *bodies, *spare;
    size_t most_bytes;
    uint64_t latest, latest_of_last_round;
    bool shuffled;
};

struct perf_order *perf_order_create(perf_order_taker *take, void *context)
{
    struct perf_order *order = g_new(struct perf_order, 1);
    *order = (struct perf_order){.take = take,
                                 .context = context,
                                 .held = g_array_new(false, false, sizeof(struct held)),
                                 .bodies = g_byte_array_sized_new(1),
                                 .spare = g_byte_array_sized_new(1),
                                 .most_bytes = MOST_BYTES_WITHOUT_ROUNDS};
    return order;
}

void perf_order_destroy(struct perf_order *order)
{
    g_array_unref(order->held);
    g_byte_array_unref(order->bodies);
    g_byte_array_unref(order->spare);
    g_free(order);
}

static uint32_t store(GByteArray *bodies, const uint8_t *body, size_t size)
{
    uint32_t offset = bodies->len;
    g_byte_array_set_size(bodies, offset + (size + 7) / 8 * 8);
    memcpy(bodies->data + offset, body, size);
    return offset;
}

static void pass_on(const struct perf_order *order, const struct held *held)
{
    struct raw_record record = {held->type, held->misc,
                                reader_over(order->bodies->data + held->offset, held->size)};
    order->take(order->context, held->event, &record, held->time);
}

static int compare_times(const void *left, const void *right)
{
    const struct held *a = left, *b = right;
    return rising(a->time, b->time);
}

/** GLib's sort is stable, so records of one time keep their order. */
static void sort(struct perf_order *order)
{
    if (order->shuffled)
        g_array_sort(order->held, compare_times);
    order->shuffled = false;
}

static void pass_on_until(struct perf_order *order, uint64_t time)
{
    sort(order);
    struct held *all = (struct held *)order->held->data;
    unsigned passed = 0, count = order->held->len;
    while (passed < count && all[passed].time <= time)
        pass_on(order, &all[passed++]);
    if (!passed)
        return;
    GByteArray *kept = g_byte_array_set_size(order->spare, 0);
    for (unsigned i = passed; i < count; i++)
        all[i].offset = store(kept, order->bodies->data + all[i].offset, all[i].size);
    order->spare = order->bodies;
    order->bodies = kept;
    g_array_remove_range(order->held, 0, passed);
}

void perf_order_add(struct perf_order *order, const struct perf_event *event,
                    const struct raw_record *record, uint64_t time)
{
    uint16_t size = (uint16_t)reader_left(&record->body);
    struct held held = {time,         event,        store(order->bodies, record->body.at, size),
                        record->type, record->misc, size};
    if (!time) {
        pass_on(order, &held);
        g_byte_array_set_size(order->bodies, held.offset);
        return;
    }
    g_array_append_val(order->held, held);
    order->shuffled |= time < order->latest;
    order->latest = MAX(order->latest, time);
    if (order->bodies->len + order->held->len * sizeof held > order->most_bytes) {
        sort(order);
        pass_on_until(order, g_array_index(order->held, struct held, order->held->len / 2).time);
    }
}

void perf_order_end_round(struct perf_order *order)
{
    order->most_bytes = MOST_BYTES;
    pass_on_until(order, order->latest_of_last_round);
    order->latest_of_last_round = order->latest;
}

void perf_order_finish(struct perf_order *order)
{
    pass_on_until(order, UINT64_MAX);
}
