#include "export/samples.h"

#include "base/numbering.h"
#include "profile/sums.h"

struct samples {
    bool timed;
    GArray *list;
    struct table threads; /* a number for each */
    struct table places;  /* in the list, from 1 */
};

struct samples *samples_create(bool timed)
{
    struct samples *samples = g_new0(struct samples, 1);
    samples->timed = timed;
    samples->list = g_array_new(false, false, sizeof(struct export_sample));
    return samples;
}

void samples_destroy(struct samples *samples)
{
    g_array_unref(samples->list);
    table_deinit(&samples->threads);
    table_deinit(&samples->places);
    g_free(samples);
}

static void take(void *context, const struct event *event)
{
    struct samples *samples = context;
    const struct event_sample *taken = &event->sample;
    bool in_kernel = taken->kind == SAMPLE_SYSCALL || taken->kind == SAMPLE_TRAP;
    struct export_sample sample = {taken->pid,  taken->tid, taken->stack, in_kernel,
                                   taken->time, 1,          taken->weight};
    uint64_t place = samples->list->len + 1;
    if (!samples->timed) {
        uint64_t thread = table_number(&samples->threads, table_pair(sample.pid, sample.tid));
        place = table_number(&samples->places, table_pair(2 * thread + in_kernel, sample.stack));
    }
    if (place > samples->list->len) {
        g_array_append_val(samples->list, sample);
    } else {
        struct export_sample *sum = &g_array_index(samples->list, struct export_sample, place - 1);
        sum->count++;
        sum_add(&sum->weight, sample.weight);
    }
}

struct event_sink samples_sink(struct samples *samples)
{
    return (struct event_sink){take, samples};
}

GArray *samples_list(const struct samples *samples)
{
    return samples->list;
}
