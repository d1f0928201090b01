#include "import/perf_relay.h"

enum {
    BATCHES = 8,
    BATCH_WORDS = 1 << 15, /* four times the largest record */
    WORD = sizeof(uint64_t),
};

struct entry {
    const struct perf_event *event;
    uint64_t time;
    uint32_t type;
    uint16_t misc, size;
    uint64_t body[];
};

struct batch {
    bool is_last;
    size_t used;
    uint64_t words[BATCH_WORDS];
};

struct relay {
    perf_source *read;
    void *source;
    GAsyncQueue *empty, *full;
    struct batch *filling;
};

static size_t words_of(size_t body_size)
{
    return (sizeof(struct entry) + body_size + WORD - 1) / WORD;
}

static void put(void *context, const struct perf_event *event, const struct raw_record *record,
                uint64_t time)
{
    struct relay *relay = context;
    uint16_t size = (uint16_t)reader_left(&record->body);
    if (relay->filling->used + words_of(size) > BATCH_WORDS) {
        g_async_queue_push(relay->full, relay->filling);
        relay->filling = g_async_queue_pop(relay->empty);
        relay->filling->used = 0;
    }
    struct entry *entry = (struct entry *)&relay->filling->words[relay->filling->used];
    *entry = (struct entry){event, time, record->type, record->misc, size};
    memcpy(entry->body, record->body.at, size);
    relay->filling->used += words_of(size);
}

static void *read_all(void *context)
{
    struct relay *relay = context;
    relay->filling = g_async_queue_pop(relay->empty);
    relay->read(relay->source, put, relay);
    relay->filling->is_last = true;
    g_async_queue_push(relay->full, relay->filling);
    return NULL;
}

static void hand_over(const struct batch *batch, perf_order_taker *take, void *taker)
{
    for (size_t at = 0; at < batch->used;) {
        const struct entry *entry = (const struct entry *)&batch->words[at];
        struct raw_record record = {entry->type, entry->misc,
                                    reader_over(entry->body, entry->size)};
        take(taker, entry->event, &record, entry->time);
        at += words_of(entry->size);
    }
}

void perf_relay(perf_source *read, void *source, perf_order_taker *take, void *taker)
{
    g_autofree struct batch *batches = g_new0(struct batch, BATCHES);
    g_autoptr(GAsyncQueue) empty = g_async_queue_new();
    g_autoptr(GAsyncQueue) full = g_async_queue_new();
    for (size_t i = 0; i < BATCHES; i++)
        g_async_queue_push(empty, &batches[i]);
    struct relay relay = {read, source, empty, full, NULL};
    GThread *reader = g_thread_try_new("reader", read_all, &relay, NULL);
    if (!reader) {
        read(source, take, taker);
        return;
    }
    for (bool ended = false; !ended;) {
        struct batch *batch = g_async_queue_pop(full);
        hand_over(batch, take, taker);
        ended = batch->is_last;
        g_async_queue_push(empty, batch);
    }
    g_thread_join(reader);
}
