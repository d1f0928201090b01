#include "profile/heap.h"

#include "base/heap_protocol.h"
#include "profile/sums.h"

#include <math.h>
#include <stdlib.h>

static void step_clear(void *step)
{
    g_free((void *)((struct event_heap *)step)->holders);
}

static struct profile_heap *heap_of(struct profile *profile)
{
    if (!profile->heap) {
        struct profile_heap *heap = profile->heap = g_new0(struct profile_heap, 1);
        heap->steps = g_array_new(false, false, sizeof(struct event_heap));
        g_array_set_clear_func(heap->steps, step_clear);
        heap->sites = g_array_new(false, false, sizeof(struct heap_site));
        heap->stacks = g_array_new(false, false, sizeof(struct event_heap_stack));
        heap->indexes = g_hash_table_new(NULL, NULL);
    }
    return profile->heap;
}

static int compare_holders(const void *left, const void *right)
{
    const struct function_bytes *a = left, *b = right;
    return falling(a->bytes, b->bytes) ?: rising(a->function, b->function);
}

bool heap_take_step(struct profile *profile, const struct event_heap *event)
{
    if (profile->heap && event->time < profile->heap->last.time)
        return false;
    for (size_t i = 0; i < event->holder_count; i++)
        if (event->holders[i].function > profile->functions->len)
            return false;
    struct profile_heap *heap = heap_of(profile);
    struct function_bytes *holders =
        g_memdup2(event->holders, event->holder_count * sizeof *holders);
    if (holders)
        qsort(holders, event->holder_count, sizeof *holders, compare_holders);
    heap->last = *event;
    heap->last.holders = holders;
    g_array_append_val(heap->steps, heap->last);
    return true;
}

bool heap_take_stack(struct profile *profile, const struct event_heap_stack *event)
{
    if (event->stack > profile->stacks->len)
        return false;
    struct profile_heap *heap = heap_of(profile);
    void *key = GUINT_TO_POINTER(event->stack);
    unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(heap->indexes, key));
    if (known) {
        g_array_index(heap->stacks, struct event_heap_stack, known - 1) = *event;
    } else {
        g_array_append_vals(heap->stacks, event, 1);
        g_hash_table_insert(heap->indexes, key, GUINT_TO_POINTER(heap->stacks->len));
    }
    return true;
}

const struct profile_location *heap_frame(const struct profile *profile, uint32_t stack,
                                          uint32_t *caller)
{
    if (!stack)
        return NULL;
    struct profile_stack node = *profile_stack_at(profile, stack);
    if (caller)
        *caller = node.caller;
    return profile_location_at(profile, node.location);
}

static uint32_t site_id(const struct profile *profile, const struct event_heap_stack *stack)
{
    return stack->stack ? heap_frame(profile, stack->stack, NULL)->function->id : 0;
}

static int compare_sums(const struct event_heap_stack *a, const struct event_heap_stack *b)
{
    return falling(a->bytes, b->bytes) ?: rising(a->stack, b->stack);
}

static int compare_stacks(const void *a, const void *b, void *profile)
{
    return rising(site_id(profile, a), site_id(profile, b)) ?: compare_sums(a, b);
}

static int compare_sites(const void *a, const void *b)
{
    return compare_sums(&((const struct heap_site *)a)->sum, &((const struct heap_site *)b)->sum);
}

void heap_add(struct event_heap_stack *sum, const struct event_heap_stack *amount)
{
    sum_add(&sum->allocations, amount->allocations);
    sum_add(&sum->bytes, amount->bytes);
    sum_add(&sum->short_lived, amount->short_lived);
    sum_add(&sum->peak_bytes, amount->peak_bytes);
    sum_add(&sum->leaked_blocks, amount->leaked_blocks);
    sum_add(&sum->leaked_bytes, amount->leaked_bytes);
    double error = hypot((double)sum->bytes_error, (double)amount->bytes_error);
    sum->bytes_error = (uint64_t)fmin(round(error), 0x1p63);
}

static struct event_heap_stack sum_of(const struct event_heap_stack *stacks, size_t count)
{
    struct event_heap_stack sum = {.stack = count ? stacks->stack : 0};
    for (size_t i = 0; i < count; i++)
        heap_add(&sum, &stacks[i]);
    return sum;
}

void heap_finish(struct profile *profile)
{
    struct profile_heap *heap = profile->heap;
    if (!heap)
        return;
    g_array_sort_with_data(heap->stacks, compare_stacks, profile);
    const struct event_heap_stack *stacks = (void *)heap->stacks->data;
    for (unsigned first = 0, end = 0; first < heap->stacks->len; first = end) {
        uint32_t id = site_id(profile, &stacks[first]);
        while (end < heap->stacks->len && site_id(profile, &stacks[end]) == id)
            end++;
        struct heap_site site = {id ? profile->functions->pdata[id - 1] : NULL,
                                 sum_of(&stacks[first], end - first), &stacks[first], end - first};
        g_array_append_val(heap->sites, site);
    }
    g_array_sort(heap->sites, compare_sites);
    heap->sum = sum_of(stacks, heap->stacks->len);
}

void heap_destroy(struct profile_heap *heap)
{
    g_array_unref(heap->steps);
    g_array_unref(heap->sites);
    g_array_unref(heap->stacks);
    g_hash_table_unref(heap->indexes);
    g_free(heap);
}

double heap_margin(const struct event_heap_stack *sum)
{
    return Z_95 * (double)sum->bytes_error / (double)MAX(sum->bytes, 1);
}

void heap_highs(const struct profile *profile, uint64_t *highs, size_t count)
{
    const struct profile_heap *heap = profile->heap;
    double length = fmax(profile_seconds_at(profile, heap->last.time), 1e-9);
    memset(highs, 0, count * sizeof *highs);
    size_t from = 0;
    for (unsigned i = 0; i < heap->steps->len; i++) {
        const struct event_heap *step = &g_array_index(heap->steps, struct event_heap, i);
        size_t to = (size_t)(profile_seconds_at(profile, step->time) / length * (double)count);
        to = MIN(to, count - 1);
        for (size_t part = from; part <= to; part++)
            highs[part] = MAX(highs[part], step->high_bytes);
        from = to;
    }
}

bool heap_is_shim(const struct profile_module *module)
{
    return g_str_equal(module->name, HEAP_SHIM_NAME);
}

uint64_t heap_shim_ns(const struct profile *profile)
{
    uint64_t ns = 0;
    for (unsigned i = 0; i < profile->modules->len; i++) {
        const struct profile_module *module = profile->modules->pdata[i];
        if (heap_is_shim(module))
            sum_add(&ns, module->self_ns);
    }
    return ns;
}
