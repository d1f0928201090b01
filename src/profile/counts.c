#include "profile/counts.h"

#include "profile/definitions.h"
#include "profile/sums.h"

#include <math.h>

bool counts_take_calls(struct profile *profile, const struct event_calls *calls)
{
    if (!definitions_function(profile, calls->caller) ||
        !definitions_function(profile, calls->callee))
        return false;
    sum_add(&definitions_function(profile, calls->callee)->calls, calls->count);
    g_array_append_vals(profile->calls, calls, 1);
    return true;
}

bool counts_take_untraced(struct profile *profile, const struct event_untraced *event,
                          GStringChunk *strings)
{
    if (event->function > profile->functions->len)
        return false;
    struct event_untraced untraced = *event;
    untraced.process = g_string_chunk_insert_const(strings, event->process);
    untraced.reason = g_string_chunk_insert_const(strings, event->reason);
    g_array_append_val(profile->untraced, untraced);
    return true;
}

static int compare_pairs(const void *left, const void *right)
{
    const struct event_calls *a = left, *b = right;
    return rising(a->caller, b->caller) ?: rising(a->callee, b->callee);
}

static void add_calls(void *sum, const void *amount)
{
    sum_add(&((struct event_calls *)sum)->count, ((const struct event_calls *)amount)->count);
}

static bool is_loader(const struct profile_function *function)
{
    return g_str_has_prefix(function->module->name, "ld-");
}

/** Where a PLT stub leads. Its first call may go by way of the loader, which then jumps on. */
struct stub {
    uint32_t target;
    unsigned targets;
    uint64_t direct;
};

/** By id, whether a function is the head of a PLT: it does little but jump to the loader. */
static bool *find_binders(const struct profile *profile)
{
    enum {
        MOST_INSTRUCTIONS = 4
    };
    bool *binds = g_new0(bool, profile->functions->len + 1);
    for (unsigned i = 0; i < profile->calls->len; i++) {
        const struct event_calls *calls = &g_array_index(profile->calls, struct event_calls, i);
        binds[calls->caller] |=
            is_loader(definitions_function(profile, calls->callee)) &&
            counts_instructions(definitions_function(profile, calls->caller)) / MOST_INSTRUCTIONS <=
                calls->count;
    }
    return binds;
}

static void find_stubs(const struct profile *profile, struct stub *stubs)
{
    g_autofree bool *binds = find_binders(profile);
    g_autoptr(GHashTable) bound = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < profile->calls->len; i++) {
        const struct event_calls *calls = &g_array_index(profile->calls, struct event_calls, i);
        const struct profile_function *from = definitions_function(profile, calls->caller);
        const struct profile_function *to = definitions_function(profile, calls->callee);
        struct stub *stub = &stubs[from->id];
        if (is_loader(from) && !is_loader(to))
            g_hash_table_insert(bound, g_strconcat(to->name, "@plt", NULL),
                                GUINT_TO_POINTER(to->id));
        if (g_str_has_suffix(from->name, "@plt") && !binds[to->id])
            *stub = (struct stub){to->id, stub->targets + 1, calls->count};
    }
    for (uint32_t id = 1; id <= profile->functions->len; id++) {
        uint32_t target =
            GPOINTER_TO_UINT(g_hash_table_lookup(bound, definitions_function(profile, id)->name));
        if (target && !stubs[id].targets)
            stubs[id] = (struct stub){target, 1, 0};
    }
}

/** Credits the calls that a stub passes on to the stub's own callers, as stacks do. */
static void see_through_stubs(struct profile *profile)
{
    g_autofree struct stub *stubs = g_new0(struct stub, profile->functions->len + 1);
    g_autofree uint64_t *by_loader = g_new0(uint64_t, profile->functions->len + 1);
    find_stubs(profile, stubs);
    for (uint32_t id = 1; id <= profile->functions->len; id++) {
        uint64_t calls = definitions_function(profile, id)->calls;
        if (stubs[id].targets == 1)
            sum_add(&by_loader[stubs[id].target], calls - MIN(calls, stubs[id].direct));
    }
    g_autoptr(GArray) before = g_array_copy(profile->calls);
    g_array_set_size(profile->calls, 0);
    for (unsigned i = 0; i < before->len; i++) {
        struct event_calls calls = g_array_index(before, struct event_calls, i);
        const struct stub *from = &stubs[calls.caller], *to = &stubs[calls.callee];
        if (is_loader(definitions_function(profile, calls.caller))) {
            uint64_t passed_on = MIN(calls.count, by_loader[calls.callee]);
            by_loader[calls.callee] -= passed_on;
            calls.count -= passed_on;
        }
        if (!calls.count || (from->targets == 1 && from->target == calls.callee))
            continue;
        g_array_append_val(profile->calls, calls);
        calls.callee = to->target;
        if (to->targets == 1)
            g_array_append_val(profile->calls, calls);
    }
}

static int compare_untraced(const void *left, const void *right)
{
    const struct event_untraced *a = left, *b = right;
    return falling(a->cpu_ns, b->cpu_ns) ?: falling(a->times, b->times);
}

void counts_finish(struct profile *profile)
{
    g_array_sort(profile->untraced, compare_untraced);
    if (!profile->calls->len)
        return;
    sum_equal(profile->calls, compare_pairs, add_calls);
    see_through_stubs(profile);
    sum_equal(profile->calls, compare_pairs, add_calls);
}

double counts_total(const struct profile *profile)
{
    uint64_t total = 0;
    for (unsigned i = 0; i < profile->functions->len; i++)
        sum_add(&total, counts_instructions(profile->functions->pdata[i]));
    return total ? (double)total : NAN;
}

double counts_share(const struct profile *profile, uint64_t cpu_ns)
{
    double whole = (double)profile->end.user_ns + (double)profile->end.system_ns;
    return cpu_ns && whole > 0 ? MIN((double)cpu_ns / whole, 1) : NAN;
}

double counts_untraced_share(const struct profile *profile)
{
    uint64_t cpu_ns = 0;
    for (unsigned i = 0; i < profile->untraced->len; i++)
        sum_add(&cpu_ns, g_array_index(profile->untraced, struct event_untraced, i).cpu_ns);
    return profile->untraced->len || !profile->complete ? counts_share(profile, cpu_ns) : 0;
}
