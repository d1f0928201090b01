#include "profile/call_graph.h"

#include "base/table.h"
#include "profile/calls.h"
#include "profile/sums.h"

/** The innermost of a stack; NULL for a stack of 0. */
static const struct profile_location *location_of(const struct profile *profile, uint32_t stack)
{
    return stack ? profile_leaf(profile, stack) : NULL;
}

/** One more than the index of the element for two ids. A new element is zeroed. */
static uint32_t number_of(struct table *numbers, GArray *array, uint32_t first, uint32_t second)
{
    uint64_t *number = table_at(numbers, (uint64_t)first << 32 | second);
    if (!*number)
        *number = g_array_set_size(array, array->len + 1)->len;
    return (uint32_t)*number;
}

struct numbered_node {
    struct call_node node;
    uint32_t number; /* before sorting */
};

static int compare_nodes(const void *left, const void *right)
{
    const struct numbered_node *a = left, *b = right;
    return falling(a->node.total_ns, b->node.total_ns) ?: rising(a->number, b->number);
}

static GArray *merge_stacks(const struct profile *profile)
{
    GArray *nodes = g_array_new(false, true, sizeof(struct numbered_node));
    g_autofree uint32_t *merged = g_new0(uint32_t, (size_t)profile->stacks->len + 1);
    struct table numbers = {0};
    for (uint32_t id = 1; id <= profile->stacks->len; id++) {
        const struct profile_stack *stack = profile_stack_at(profile, id);
        if (!stack->total_ns)
            continue;
        uint32_t parent = merged[stack->caller], function = location_of(profile, id)->function->id;
        merged[id] = number_of(&numbers, nodes, parent, function);
        struct numbered_node *all = (struct numbered_node *)nodes->data;
        struct call_node *node = &all[merged[id] - 1].node;
        all[merged[id] - 1].number = merged[id];
        node->parent = parent;
        node->function = function;
        sum_add(&node->total_ns, stack->total_ns);
        sum_add(&node->own_ns, stack->total_ns);
        if (parent)
            all[parent - 1].node.own_ns -= MIN(all[parent - 1].node.own_ns, stack->total_ns);
    }
    table_deinit(&numbers);
    return nodes;
}

GArray *call_graph_tree(const struct profile *profile)
{
    g_autoptr(GArray) nodes = merge_stacks(profile);
    g_array_sort(nodes, compare_nodes);
    GArray *tree = g_array_sized_new(false, false, sizeof(struct call_node), nodes->len);
    g_autofree uint32_t *moved = g_new0(uint32_t, (size_t)nodes->len + 1);
    for (unsigned i = 0; i < nodes->len; i++) {
        struct numbered_node entry = g_array_index(nodes, struct numbered_node, i);
        moved[entry.number] = i + 1;
        entry.node.parent = moved[entry.node.parent];
        g_array_append_val(tree, entry.node);
    }
    return tree;
}

struct pair_sum {
    struct call_pair pair;
    uint32_t counted_until; /* in the walk: recursion repeats the pair before that */
    uint64_t heaviest_ns;
};

static struct pair_sum *pair_of(struct table *numbers, GArray *sums, uint32_t caller,
                                uint32_t callee)
{
    uint32_t number = number_of(numbers, sums, caller, callee);
    struct pair_sum *sum = &g_array_index(sums, struct pair_sum, number - 1);
    sum->pair.caller = caller;
    sum->pair.callee = callee;
    return sum;
}

static void add_sampled(const struct profile *profile, struct table *numbers, GArray *sums)
{
    for (uint32_t at = 0; at < profile->stack_order->len; at++) {
        struct stack_visit visit = g_array_index(profile->stack_order, struct stack_visit, at);
        const struct profile_stack *stack = profile_stack_at(profile, visit.stack);
        if (!stack->total_ns)
            continue;
        const struct profile_location *site = location_of(profile, stack->caller);
        struct pair_sum *sum = pair_of(numbers, sums, site ? site->function->id : 0,
                                       location_of(profile, visit.stack)->function->id);
        if (at < sum->counted_until)
            continue;
        sum->counted_until = at + 1 + visit.descendants;
        sum_add(&sum->pair.total_ns, stack->total_ns);
        if (stack->total_ns > sum->heaviest_ns) {
            sum->heaviest_ns = stack->total_ns;
            sum->pair.site = site;
        }
    }
}

static int compare_pairs(const void *left, const void *right)
{
    const struct call_pair *a = left, *b = right;
    return falling(a->total_ns, b->total_ns) ?: falling(a->count, b->count);
}

GArray *call_graph_pairs(const struct profile *profile)
{
    g_autoptr(GArray) sums = g_array_new(false, true, sizeof(struct pair_sum));
    struct table numbers = {0};
    add_sampled(profile, &numbers, sums);
    for (unsigned i = 0; i < profile->calls->len; i++) {
        const struct event_calls *calls = &g_array_index(profile->calls, struct event_calls, i);
        sum_add(&pair_of(&numbers, sums, calls->caller, calls->callee)->pair.count, calls->count);
    }
    table_deinit(&numbers);
    GArray *pairs = g_array_sized_new(false, false, sizeof(struct call_pair), sums->len);
    for (unsigned i = 0; i < sums->len; i++)
        g_array_append_val(pairs, g_array_index(sums, struct pair_sum, i).pair);
    g_array_sort(pairs, compare_pairs);
    return pairs;
}
