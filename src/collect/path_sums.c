#include "collect/path_sums.h"

#include "base/order.h"

#include <math.h>

enum {
    MAX_KEPT = 4096,
    MAX_EMITTED = 48
};

struct path_sum {
    double weight;
    size_t run_count;
    struct offset_run runs[];
};

void path_sums_add(struct path_sums *sums, const struct offset_run *runs, size_t count,
                   double weight)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = table_hash(hash + ((uint64_t)runs[i].first << 32 | runs[i].last) + 1);
    sums->total += weight;
    if (!sums->all)
        sums->all = g_ptr_array_new_with_free_func(g_free);
    struct path_sum *sum = (struct path_sum *)(uintptr_t)table_get(&sums->index, hash);
    if (!sum && sums->all->len < MAX_KEPT) {
        sum = g_malloc0(sizeof *sum + count * sizeof *runs);
        sum->run_count = count;
        memcpy(sum->runs, runs, count * sizeof *runs);
        g_ptr_array_add(sums->all, sum);
        *table_at(&sums->index, hash) = (uintptr_t)sum;
    }
    if (sum)
        sum->weight += weight;
}

static int compare_weights(const void *a, const void *b)
{
    const struct path_sum *first = *(struct path_sum *const *)a,
                          *second = *(struct path_sum *const *)b;
    return falling(first->weight, second->weight);
}

void path_sums_emit(struct path_sums *sums, uint32_t function, double scale,
                    const struct event_sink *sink)
{
    if (!sums->all)
        return;
    g_ptr_array_sort(sums->all, compare_weights);
    double rest = sums->total;
    for (unsigned i = 0; i < MIN(sums->all->len, MAX_EMITTED); i++) {
        const struct path_sum *sum = sums->all->pdata[i];
        rest -= sum->weight;
        struct event_path path = {function, (uint64_t)llround(sum->weight * scale), sum->runs,
                                  sum->run_count};
        event_emit(sink, &(struct event){EVENT_PATH, .path = path});
    }
    if (sums->all->len > MAX_EMITTED)
        event_emit(
            sink, &(struct event){EVENT_PATH, .path = {function, (uint64_t)llround(rest * scale)}});
}

void path_sums_deinit(struct path_sums *sums)
{
    g_clear_pointer(&sums->all, g_ptr_array_unref);
    table_deinit(&sums->index);
}
