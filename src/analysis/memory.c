#include "analysis/memory.h"

#include "analysis/data_names.h"
#include "analysis/rates.h"
#include "base/order.h"
#include "base/table.h"

#include <math.h>

enum {
    FIRST_BIN_CYCLES = 8
};

struct context {
    const struct profile *profile;
    struct memory_summary *summary;
    struct data_sums whole, regions[REGION_COUNT];
    struct table first_touchers; /* by object: 1 + the index in the summary's */
};

static int by_accesses(const struct data_figures *a, const struct data_figures *b)
{
    return falling(a->accesses, b->accesses);
}

static int compare_threads(const void *a, const void *b)
{
    return by_accesses(&((const struct thread_use *)a)->figures,
                       &((const struct thread_use *)b)->figures);
}

static int compare_items(const void *a, const void *b)
{
    return by_accesses(&((const struct data_item *)a)->figures,
                       &((const struct data_item *)b)->figures);
}

static int compare_regions(const void *left, const void *right)
{
    const struct region_use *a = left, *b = right;
    return by_accesses(&a->figures, &b->figures) ?: (int)a->region - (int)b->region;
}

static GArray *threads_of(const struct context *context, const struct data_sample *samples,
                          size_t count)
{
    GArray *threads = g_array_new(false, false, sizeof(struct thread_use));
    g_autoptr(GArray) sums = g_array_new(false, true, sizeof(struct data_sums));
    struct table index = {0};
    for (size_t i = 0; i < count; i++) {
        const struct event_accesses *batch = samples[i].batch;
        uint16_t node = (uint16_t)batch->node;
        uint64_t *at = table_at(&index, (uint64_t)node << 32 | batch->tid);
        if (!*at) {
            g_array_append_val(threads, ((struct thread_use){.tid = batch->tid, .node = node - 1}));
            *at = g_array_set_size(sums, threads->len)->len;
        }
        data_sums_add(&g_array_index(sums, struct data_sums, *at - 1), &samples[i]);
    }
    for (unsigned i = 0; i < threads->len; i++)
        g_array_index(threads, struct thread_use, i).figures = data_figures_of(
            context->profile, &g_array_index(sums, struct data_sums, i), &context->whole);
    table_deinit(&index);
    g_array_sort(threads, compare_threads);
    return threads;
}

static void add_item(struct context *context, const struct data_sample *samples, size_t count)
{
    const struct profile *profile = context->profile;
    struct data_item item = {.object = profile_object(&profile->data, samples->access->object),
                             .threads = threads_of(context, samples, count)};
    item.region = item.object ? item.object->region : REGION_OTHER;
    struct data_sums sums = {0};
    for (size_t i = 0; i < count; i++) {
        data_sums_add(&sums, &samples[i]);
        data_sums_add(&context->regions[item.region], &samples[i]);
    }
    item.figures = data_figures_of(profile, &sums, &context->whole);
    data_shape_init(&item.shape, profile, samples, count);
    item.name = data_name(profile, item.object, item.shape.type);
    uint64_t toucher = table_get(&context->first_touchers, samples->access->object);
    if (toucher)
        item.first_toucher =
            &g_array_index(context->summary->first_touches, struct fault_sum, toucher - 1);
    g_array_append_val(context->summary->items, item);
}

static void add_items(struct context *context, const GArray *samples)
{
    const struct data_sample *all = (const struct data_sample *)samples->data;
    const GArray *touches = context->summary->first_touches;
    for (unsigned i = touches->len; i-- > 0;) {
        const struct event_object *object = g_array_index(touches, struct fault_sum, i).object;
        if (object)
            *table_at(&context->first_touchers, object->id) = i + 1;
    }
    for (size_t first = 0, end = 0; first < samples->len; first = end) {
        uint64_t key = data_item_key(context->profile, all[first].access);
        while (end < samples->len && data_item_key(context->profile, all[end].access) == key)
            end++;
        add_item(context, all + first, end - first);
    }
    table_deinit(&context->first_touchers);
    g_array_sort(context->summary->items, compare_items);
}

static double bin_start(unsigned bin, unsigned width)
{
    return width ? (double)bin * width : bin ? ldexp(FIRST_BIN_CYCLES, (int)bin - 1) : 0;
}

static GArray *bins_of(const struct context *context, const GArray *samples, unsigned width)
{
    GArray *bins = g_array_new(false, false, sizeof(struct latency_bin));
    g_autofree double *counts = g_new0(double, MEMORY_MAX_BINS);
    double ghz = profile_ghz(context->profile), slowest = 0;
    for (unsigned i = 0; i < samples->len; i++) {
        const struct data_sample *sample = &g_array_index(samples, struct data_sample, i);
        if (!access_is_timed_load(sample->access) || !(ghz > 0 || sample->access->latency_cycles))
            continue;
        double cycles =
            sample->access->latency_cycles ?: round(sample->access->latency_ps * 1e-3 * ghz);
        double bin = width ? cycles / width : log2(MAX(2 * cycles / FIRST_BIN_CYCLES, 1));
        counts[(unsigned)MIN(bin, MEMORY_MAX_BINS - 1)] += sample->count;
        slowest = MAX(slowest, cycles);
    }
    for (unsigned i = 0; i < MEMORY_MAX_BINS; i++) {
        if (!(counts[i] > 0))
            continue;
        struct latency_bin bin = {bin_start(i, width),
                                  i + 1 < MEMORY_MAX_BINS ? bin_start(i + 1, width) : slowest + 1,
                                  counts[i], counts[i] / context->whole.timed};
        g_array_append_val(bins, bin);
    }
    return bins;
}

static void clear_item(void *pointer)
{
    struct data_item *item = pointer;
    g_free(item->name);
    g_array_unref(item->threads);
    data_shape_deinit(&item->shape);
}

struct memory_summary *memory_summary_create(const struct diagnosis *diagnosis,
                                             const struct profile *profile,
                                             const struct profile_function *function,
                                             unsigned bin_cycles)
{
    struct memory_summary *summary = g_new(struct memory_summary, 1);
    g_autoptr(GArray) samples = data_samples_list(profile, diagnosis, function);
    *summary = (struct memory_summary){
        .measured = samples->len,
        .items = g_array_new(false, false, sizeof(struct data_item)),
        .shared_lines = shared_lines_find(profile, function),
        .object_faults = data_faults_sum(profile, function, FAULTS_BY_OBJECT),
        .stack_faults = data_faults_sum(profile, function, FAULTS_BY_STACK),
        .first_touches = data_faults_sum(profile, NULL, FAULTS_BY_FIRST_TOUCH)};
    g_array_set_clear_func(summary->items, clear_item);
    struct context context = {.profile = profile, .summary = summary};
    for (unsigned i = 0; i < samples->len; i++) {
        const struct data_sample *sample = &g_array_index(samples, struct data_sample, i);
        data_sums_add(&context.whole, sample);
        summary->measured &= sample->batch->measured;
        summary->node_count = MAX(summary->node_count, sample->batch->node_count);
    }
    summary->whole = data_figures_of(profile, &context.whole, &context.whole);
    add_items(&context, samples);
    for (enum data_region region = 0; region < REGION_COUNT; region++)
        summary->regions[region] = (struct region_use){
            region, data_figures_of(profile, &context.regions[region], &context.whole)};
    qsort(summary->regions, REGION_COUNT, sizeof *summary->regions, compare_regions);
    summary->bins = bins_of(&context, samples, bin_cycles);
    working_set_init(&summary->working_set, profile, function);
    return summary;
}

void memory_summary_destroy(struct memory_summary *summary)
{
    g_array_unref(summary->items);
    g_array_unref(summary->bins);
    g_array_unref(summary->shared_lines);
    g_array_unref(summary->object_faults);
    g_array_unref(summary->stack_faults);
    g_array_unref(summary->first_touches);
    working_set_deinit(&summary->working_set);
    g_free(summary);
}
