#include "analysis/data_faults.h"

#include "base/order.h"
#include "base/table.h"

enum {
    RANGE_BITS = 21, /* later faults there are mostly the kernel's probes of where pages are used */
    // So are those long after one nearby, where a huge page's one true fault drew no sample.
    NEARBY_BITS = 24,
    FILLING_NS = 500000000,
};

/** By stack id: whether the function is on it. */
static bool *stacks_through(const struct profile *profile, const struct profile_function *function)
{
    bool *through = g_new(bool, profile->stacks->len + 1);
    through[0] = !function;
    for (unsigned i = 0; i < profile->stacks->len; i++) {
        const struct profile_stack *node = &g_array_index(profile->stacks, struct profile_stack, i);
        through[i + 1] =
            through[node->caller] || profile_function_at(profile, node->location) == function;
    }
    return through;
}

static uint64_t *range_at(struct table *ranges, const struct event_fault *fault, unsigned bits)
{
    uint64_t key = table_hash((fault->address >> bits) << 6 | bits) +
                   ((uint64_t)fault->pid << 32 | fault->object);
    return table_at(ranges, key & INT64_MAX);
}

static bool is_first(struct table *ranges, const struct event_fault *fault)
{
    uint64_t *first_nearby = range_at(ranges, fault, NEARBY_BITS);
    *first_nearby = *first_nearby ?: fault->time;
    return fault->time < *first_nearby + FILLING_NS && !(*range_at(ranges, fault, RANGE_BITS))++;
}

static int compare_sums(const void *left, const void *right)
{
    const struct fault_sum *a = left, *b = right;
    return falling(a->count, b->count);
}

static uint64_t whole_key(const struct event_object *object, enum fault_grouping grouping)
{
    return object && grouping == FAULTS_BY_FIRST_TOUCH ? object->id : 0;
}

GArray *data_faults_sum(const struct profile *profile, const struct profile_function *function,
                        enum fault_grouping grouping)
{
    GArray *sums = g_array_new(false, false, sizeof(struct fault_sum));
    g_autofree bool *through = stacks_through(profile, function);
    struct table index = {0}, ranges = {0}, wholes = {0};
    for (unsigned i = 0; i < profile->data.faults->len; i++) {
        const struct event_fault *fault =
            &g_array_index(profile->data.faults, struct event_fault, i);
        double count = grouping == FAULTS_BY_FIRST_TOUCH ? is_first(&ranges, fault) : fault->count;
        if (!through[fault->stack] || !count)
            continue;
        struct fault_sum fresh = {profile_object(&profile->data, fault->object), fault->stack,
                                  fault->tid, 0, 0};
        uint32_t part = grouping == FAULTS_BY_STACK         ? fault->stack
                        : grouping == FAULTS_BY_FIRST_TOUCH ? fault->tid
                                                            : 0;
        uint64_t *at = table_at(&index, (uint64_t)fault->object << 32 | part);
        if (!*at)
            *at = g_array_append_val(sums, fresh)->len;
        g_array_index(sums, struct fault_sum, *at - 1).count += count;
        *table_at(&wholes, whole_key(fresh.object, grouping)) += count;
    }
    for (unsigned i = 0; i < sums->len; i++) {
        struct fault_sum *sum = &g_array_index(sums, struct fault_sum, i);
        sum->share = sum->count / (double)table_get(&wholes, whole_key(sum->object, grouping));
    }
    table_deinit(&index);
    table_deinit(&ranges);
    table_deinit(&wholes);
    g_array_sort(sums, compare_sums);
    return sums;
}
