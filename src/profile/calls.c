#include "profile/calls.h"

#include "profile/sums.h"

static const uint32_t NO_KEY = UINT32_MAX;

/** Which sum a node's time belongs to, or NO_KEY. */
typedef uint32_t key_function(const struct profile *profile, const struct profile_stack *stack,
                              const struct profile_function *subject);

static const struct profile_function *function_of(const struct profile *profile,
                                                  const struct profile_stack *stack)
{
    return profile_function_at(profile, stack->location);
}

static const struct profile_location *site_of(const struct profile *profile,
                                              const struct profile_stack *stack)
{
    return stack->caller ? profile_leaf(profile, stack->caller) : NULL;
}

/** Sums the time below the outermost nodes of each key, from 0 to `last_key`. */
static uint64_t *sum_outermost(const struct profile *profile, key_function *key_of,
                               const struct profile_function *subject, uint32_t last_key)
{
    uint64_t *sums = g_new0(uint64_t, (size_t)last_key + 1);
    g_autofree uint32_t *counted_until = g_new0(uint32_t, (size_t)last_key + 1);
    for (uint32_t at = 0; at < profile->stack_order->len; at++) {
        struct stack_visit visit = g_array_index(profile->stack_order, struct stack_visit, at);
        const struct profile_stack *stack = profile_stack_at(profile, visit.stack);
        uint32_t key = key_of(profile, stack, subject);
        if (key != NO_KEY && at >= counted_until[key]) {
            sum_add(&sums[key], stack->total_ns);
            counted_until[key] = at + 1 + visit.descendants;
        }
    }
    return sums;
}

static uint32_t function_key(const struct profile *profile, const struct profile_stack *stack,
                             G_GNUC_UNUSED const struct profile_function *subject)
{
    return function_of(profile, stack)->id;
}

static uint32_t module_key(const struct profile *profile, const struct profile_stack *stack,
                           G_GNUC_UNUSED const struct profile_function *subject)
{
    return function_of(profile, stack)->module->id;
}

static uint32_t caller_key(const struct profile *profile, const struct profile_stack *stack,
                           const struct profile_function *subject)
{
    if (function_of(profile, stack) != subject)
        return NO_KEY;
    const struct profile_location *site = site_of(profile, stack);
    return site ? site->function->id : 0;
}

static uint32_t callee_key(const struct profile *profile, const struct profile_stack *stack,
                           const struct profile_function *subject)
{
    const struct profile_location *site = site_of(profile, stack);
    return site && site->function == subject ? function_of(profile, stack)->id : NO_KEY;
}

/** Callers come before callees, so two passes order the tree with no recursion. */
static void walk_tree(struct profile *profile)
{
    uint32_t count = profile->stacks->len;
    g_autofree uint32_t *descendants = g_new0(uint32_t, (size_t)count + 1);
    for (uint32_t id = count; id > 0; id--) {
        const struct profile_stack *stack = profile_stack_at(profile, id);
        descendants[stack->caller] += descendants[id] + 1;
        if (stack->caller)
            sum_add(&profile_stack_at(profile, stack->caller)->total_ns, stack->total_ns);
    }
    g_autofree uint32_t *next_child_at = g_new0(uint32_t, (size_t)count + 1);
    g_array_set_size(profile->stack_order, count);
    for (uint32_t id = 1; id <= count; id++) {
        uint32_t caller = profile_stack_at(profile, id)->caller;
        uint32_t at = next_child_at[caller];
        next_child_at[caller] += descendants[id] + 1;
        next_child_at[id] = at + 1;
        g_array_index(profile->stack_order, struct stack_visit, at) =
            (struct stack_visit){id, descendants[id]};
    }
}

void calls_finish(struct profile *profile)
{
    walk_tree(profile);
    g_autofree uint64_t *by_function =
        sum_outermost(profile, function_key, NULL, profile->functions->len);
    for (unsigned i = 0; i < profile->functions->len; i++) {
        struct profile_function *function = profile->functions->pdata[i];
        function->total_ns = by_function[function->id];
    }
    g_autofree uint64_t *by_module =
        sum_outermost(profile, module_key, NULL, profile->modules->len);
    for (unsigned i = 0; i < profile->modules->len; i++) {
        struct profile_module *module = profile->modules->pdata[i];
        module->total_ns = by_module[module->id];
    }
}

static int compare_by_site(const void *left, const void *right)
{
    const struct profile_call *a = left, *b = right;
    return rising(a->function ? a->function->id : 0, b->function ? b->function->id : 0)
               ?: rising((uintptr_t)a->site, (uintptr_t)b->site);
}

static void add_call(void *sum, const void *amount)
{
    struct profile_call *to = sum;
    const struct profile_call *from = amount;
    sum_add(&to->total_ns, from->total_ns);
}

static int compare_by_time(const void *left, const void *right)
{
    const struct profile_call *a = left, *b = right;
    return falling(a->total_ns, b->total_ns);
}

/** A struct profile_call for each call site and other function, hottest first. */
static GArray *list_sites(const struct profile *profile, key_function *key_of,
                          const struct profile_function *subject)
{
    GArray *sites = g_array_new(false, false, sizeof(struct profile_call));
    for (uint32_t id = 1; id <= profile->stacks->len; id++) {
        const struct profile_stack *stack = profile_stack_at(profile, id);
        uint32_t key = key_of(profile, stack, subject);
        if (key == NO_KEY)
            continue;
        struct profile_call call = {.function = key ? profile->functions->pdata[key - 1] : NULL,
                                    .site = site_of(profile, stack),
                                    .total_ns = stack->total_ns};
        g_array_append_val(sites, call);
    }
    sum_equal(sites, compare_by_site, add_call);
    g_array_sort(sites, compare_by_time);
    return sites;
}

static GArray *list_calls(const struct profile *profile, key_function *key_of,
                          const struct profile_function *subject)
{
    g_autofree uint64_t *unlisted =
        sum_outermost(profile, key_of, subject, profile->functions->len);
    g_autoptr(GArray) sites = list_sites(profile, key_of, subject);
    GArray *calls = g_array_new(false, false, sizeof(struct profile_call));
    for (unsigned i = 0; i < sites->len; i++) {
        struct profile_call call = g_array_index(sites, struct profile_call, i);
        uint32_t key = call.function ? call.function->id : 0;
        if (!unlisted[key])
            continue;
        call.total_ns = unlisted[key];
        call.part = (double)call.total_ns / (double)subject->total_ns;
        unlisted[key] = 0;
        g_array_append_val(calls, call);
    }
    g_array_sort(calls, compare_by_time);
    return calls;
}

GArray *calls_into(const struct profile *profile, const struct profile_function *function)
{
    return list_calls(profile, caller_key, function);
}

GArray *calls_from(const struct profile *profile, const struct profile_function *function)
{
    return list_calls(profile, callee_key, function);
}
