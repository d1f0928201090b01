#include "collect/backlog.h"

#include "base/order.h"

struct backlog {
    size_t max_bytes;
    GPtrArray *early; /* beyond the horizon; the putting thread's own */
    uint64_t dropped;

    GMutex lock; /* guards the rest */
    GCond moved;
    GPtrArray *ready;
    size_t ready_bytes;
    size_t taken_bytes; /* of the batch that is being worked on */
    uint64_t horizon, taken_horizon;
};

static GPtrArray *batch_create(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)perf_record_destroy);
}

struct backlog *backlog_create(size_t max_bytes)
{
    struct backlog *backlog = g_new0(struct backlog, 1);
    backlog->max_bytes = max_bytes;
    backlog->early = g_ptr_array_new();
    backlog->ready = batch_create();
    g_mutex_init(&backlog->lock);
    g_cond_init(&backlog->moved);
    return backlog;
}

static int compare_times(const void *left, const void *right)
{
    uint64_t a = (*(struct perf_record *const *)left)->time;
    uint64_t b = (*(struct perf_record *const *)right)->time;
    return rising(a, b);
}

static void admit(struct backlog *backlog, struct perf_record *record)
{
    size_t total = backlog->ready_bytes + backlog->taken_bytes + record->footprint;
    if ((record->type == RECORD_WAIT || record->type == RECORD_METERED) &&
        total > backlog->max_bytes) {
        perf_record_destroy(record);
        return;
    }
    if (record->type == PERF_RECORD_SAMPLE && total > backlog->max_bytes) {
        backlog->dropped++;
        perf_record_destroy(record);
        return;
    }
    backlog->ready_bytes += record->footprint;
    g_ptr_array_add(backlog->ready, record);
}

static void release(struct backlog *backlog, uint64_t horizon)
{
    GPtrArray *early = backlog->early;
    g_ptr_array_sort(early, compare_times);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backlog->lock);
    unsigned count = 0;
    for (; count < early->len && ((struct perf_record *)early->pdata[count])->time < horizon;
         count++)
        admit(backlog, early->pdata[count]);
    if (count)
        g_ptr_array_remove_range(early, 0, count);
    backlog->horizon = horizon;
    g_cond_signal(&backlog->moved);
}

void backlog_put(struct backlog *backlog, GPtrArray *records, uint64_t horizon)
{
    g_ptr_array_extend(backlog->early, records, NULL, NULL);
    g_ptr_array_set_size(records, 0);
    release(backlog, horizon);
}

void backlog_close(struct backlog *backlog)
{
    release(backlog, UINT64_MAX);
}

GPtrArray *backlog_take(struct backlog *backlog, uint64_t *horizon)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backlog->lock);
    backlog->taken_bytes = 0;
    while (backlog->horizon == backlog->taken_horizon)
        g_cond_wait(&backlog->moved, &backlog->lock);
    *horizon = backlog->taken_horizon = backlog->horizon;
    backlog->taken_bytes = backlog->ready_bytes;
    backlog->ready_bytes = 0;
    GPtrArray *batch = backlog->ready;
    backlog->ready = batch_create();
    return batch;
}

uint64_t backlog_dropped(const struct backlog *backlog)
{
    return backlog->dropped;
}

void backlog_destroy(struct backlog *backlog)
{
    g_ptr_array_set_free_func(backlog->early, (GDestroyNotify)perf_record_destroy);
    g_ptr_array_unref(backlog->early);
    g_ptr_array_unref(backlog->ready);
    g_mutex_clear(&backlog->lock);
    g_cond_clear(&backlog->moved);
    g_free(backlog);
}
