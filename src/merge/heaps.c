#include "merge/heaps.h"

#include "base/table.h"
#include "profile/heap.h"
#include "profile/sums.h"

enum {
    STEPS = 240,
    LEAST_HOLDER = 50, /* the fraction of the heap that a function must hold to be named */
};

struct level {
    uint64_t live_bytes, high_bytes;
    struct table holders; /* by function: its live bytes */
};

/** One recording's heap, or the sum of all. */
struct heap_sum {
    struct level levels[STEPS];
    unsigned steps; /* that it has reached */
    uint64_t peak_bytes;
    GArray *stacks;     /* struct event_heap_stack */
    struct table index; /* by stack: 1 + its place there */
};

struct heaps {
    uint64_t start, step_ns;
    struct heap_sum own, all;
    bool sampled, leaks_unknown; /* in any recording */
    bool own_leaks_known;
};

struct heaps *heaps_create(uint64_t start, uint64_t wall_ns)
{
    struct heaps *heaps = g_new0(struct heaps, 1);
    heaps->start = start;
    heaps->step_ns = wall_ns / STEPS + 1;
    heaps->own.stacks = g_array_new(false, true, sizeof(struct event_heap_stack));
    heaps->all.stacks = g_array_new(false, true, sizeof(struct event_heap_stack));
    return heaps;
}

static void drop_holders(struct heap_sum *sum)
{
    for (unsigned i = 0; i < sum->steps; i++)
        table_deinit(&sum->levels[i].holders);
}

void heaps_destroy(struct heaps *heaps)
{
    drop_holders(&heaps->own);
    drop_holders(&heaps->all);
    g_array_unref(heaps->own.stacks);
    g_array_unref(heaps->all.stacks);
    table_deinit(&heaps->own.index);
    table_deinit(&heaps->all.index);
    g_free(heaps);
}

static void set_level(struct level *level, const struct event_heap *step)
{
    table_deinit(&level->holders);
    *level = (struct level){.live_bytes = step->live_bytes,
                            .high_bytes = MAX(level->high_bytes, step->high_bytes)};
    for (size_t i = 0; i < step->holder_count; i++)
        sum_add(table_at(&level->holders, step->holders[i].function), step->holders[i].bytes);
}

static void add_level(struct level *sum, const struct level *level)
{
    sum_add(&sum->live_bytes, level->live_bytes);
    sum_add(&sum->high_bytes, level->high_bytes);
    uint64_t function, bytes;
    for (size_t cursor = 0; table_next(&level->holders, &cursor, &function, &bytes);)
        sum_add(table_at(&sum->holders, function), bytes);
}

/** Of struct function_bytes. */
static GArray *large_holders(const struct level *level)
{
    GArray *holders = g_array_new(false, false, sizeof(struct function_bytes));
    uint64_t function, bytes;
    for (size_t cursor = 0; table_next(&level->holders, &cursor, &function, &bytes);)
        if (bytes > level->live_bytes / LEAST_HOLDER)
            g_array_append_val(holders, ((struct function_bytes){(uint32_t)function, bytes}));
    return holders;
}

void heaps_take_step(struct heaps *heaps, const struct event_heap *step)
{
    struct heap_sum *own = &heaps->own;
    uint64_t last = MIN((step->time - MIN(step->time, heaps->start)) / heaps->step_ns, STEPS - 1);
    for (unsigned i = own->steps ? own->steps - 1 : 0; i <= last; i++)
        set_level(&own->levels[i], step);
    own->steps = MAX(own->steps, (unsigned)last + 1);
    own->peak_bytes = step->peak_bytes;
    heaps->sampled |= !step->exact;
    heaps->own_leaks_known = step->leaks_known;
}

static struct event_heap_stack *stack_in(struct heap_sum *sum, uint32_t stack)
{
    uint64_t *place = table_at(&sum->index, stack);
    if (!*place)
        *place = g_array_append_val(sum->stacks, ((struct event_heap_stack){.stack = stack}))->len;
    return &g_array_index(sum->stacks, struct event_heap_stack, *place - 1);
}

void heaps_take_stack(struct heaps *heaps, const struct event_heap_stack *stack, uint32_t own_id)
{
    *stack_in(&heaps->own, own_id) = *stack;
}

void heaps_end_recording(struct heaps *heaps)
{
    struct heap_sum *own = &heaps->own, *all = &heaps->all;
    for (unsigned i = 0; i < own->steps; i++)
        add_level(&all->levels[i], &own->levels[i]);
    for (unsigned i = 0; i < own->stacks->len; i++) {
        const struct event_heap_stack *stack =
            &g_array_index(own->stacks, struct event_heap_stack, i);
        heap_add(stack_in(all, stack->stack), stack);
    }
    all->steps = MAX(all->steps, own->steps);
    sum_add(&all->peak_bytes, own->peak_bytes);
    heaps->leaks_unknown |= own->steps && !heaps->own_leaks_known;
    table_deinit(&own->index);
    drop_holders(own);
    *own = (struct heap_sum){.stacks = g_array_set_size(own->stacks, 0)};
}

void heaps_emit(const struct heaps *heaps, const struct event_sink *sink)
{
    const struct heap_sum *all = &heaps->all;
    struct event_heap step = {.time = heaps->start,
                              .peak_bytes = all->peak_bytes,
                              .exact = !heaps->sampled,
                              .leaks_known = !heaps->leaks_unknown};
    uint64_t highest = 0;
    for (unsigned i = 0; i < all->steps; i++) {
        step.time += heaps->step_ns;
        step.live_bytes = all->levels[i].live_bytes;
        step.high_bytes = all->levels[i].high_bytes;
        g_autoptr(GArray) holders = large_holders(&all->levels[i]);
        step.holders = (const struct function_bytes *)holders->data;
        step.holder_count = holders->len;
        step.peak_time = step.high_bytes > highest ? step.time : step.peak_time;
        highest = MAX(highest, step.high_bytes);
        event_emit(sink, &(struct event){EVENT_HEAP, .heap = step});
    }
    for (unsigned i = 0; i < all->stacks->len; i++)
        event_emit(sink,
                   &(struct event){EVENT_HEAP_STACK, .heap_stack = g_array_index(
                                                         all->stacks, struct event_heap_stack, i)});
}
