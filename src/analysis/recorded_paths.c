#include "analysis/recorded_paths.h"

#include "base/order.h"
#include "profile/branch_paths.h"

#include <math.h>

static void clear_path(void *path)
{
    g_ptr_array_unref(((struct recorded_path *)path)->blocks);
}

static struct recorded_path describe(const struct profile *profile, const struct branch_path *sums)
{
    struct recorded_path path = {g_ptr_array_new(), sums->count,
                                 .cycles = (double)sums->cycles / (double)sums->timed};
    for (size_t i = 0; i < sums->run_count; i++)
        g_ptr_array_add(path.blocks, profile_location_at(profile, sums->runs[i].first));
    return path;
}

static int compare_paths(const void *left, const void *right)
{
    const struct recorded_path *a = left, *b = right;
    int order = falling(a->count, b->count) ?: rising(a->blocks->len, b->blocks->len);
    for (unsigned i = 0; !order && i < a->blocks->len; i++)
        order = rising((uintptr_t)a->blocks->pdata[i], (uintptr_t)b->blocks->pdata[i]);
    return order;
}

/** Gives the set of the locations that some path came back to. */
static GHashTable *add_paths(GArray *paths, const struct profile *profile,
                             const struct profile_function *function)
{
    GHashTable *heads = g_hash_table_new(NULL, NULL);
    g_autofree double *totals = g_new0(double, profile->functions->len);
    GHashTableIter all;
    g_hash_table_iter_init(&all, profile->branches.paths);
    for (void *key; g_hash_table_iter_next(&all, &key, NULL);) {
        const struct branch_path *sums = key;
        const struct profile_location *start = profile_location_at(profile, sums->runs->first);
        if (function && start->function != function)
            continue;
        struct recorded_path path = describe(profile, sums);
        g_array_append_val(paths, path);
        totals[start->function->id - 1] += (double)sums->count;
        if (sums->repeats)
            g_hash_table_add(heads, (void *)start);
    }
    for (unsigned i = 0; i < paths->len; i++) {
        struct recorded_path *path = &g_array_index(paths, struct recorded_path, i);
        path->share = (double)path->count / totals[recorded_path_start(path)->function->id - 1];
    }
    g_array_sort(paths, compare_paths);
    return heads;
}

/** The edges that lead to each function, but for returns: by function, a GPtrArray of sums. */
static GHashTable *group_arrivals(const struct profile *profile)
{
    GHashTable *all = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    const struct profile_location *at = (const struct profile_location *)profile->locations->data;
    for (unsigned i = 0; i < profile->branches.edges->len; i++) {
        struct branch_sum *edge = &g_array_index(profile->branches.edges, struct branch_sum, i);
        const struct profile_location *to = &at[edge->to - 1];
        if (at[edge->from - 1].function != to->function && to->address != to->function->address)
            continue;
        GPtrArray *edges = g_hash_table_lookup(all, to->function);
        if (!edges)
            g_hash_table_insert(all, to->function, edges = g_ptr_array_new());
        g_ptr_array_add(edges, edge);
    }
    return all;
}

/** The loop is the code from its head to the last branch that goes back there. */
static struct recorded_loop measure_loop(const struct profile *profile, const GPtrArray *arrivals,
                                         const struct profile_location *head, double entries)
{
    const struct profile_location *at = (const struct profile_location *)profile->locations->data;
    struct recorded_loop loop = {.head = head};
    uint64_t length = 0;
    for (unsigned i = 0; arrivals && i < arrivals->len; i++) {
        const struct branch_sum *edge = arrivals->pdata[i];
        const struct profile_location *from = &at[edge->from - 1];
        if (&at[edge->to - 1] == head && from->function == head->function &&
            from->address >= head->address) {
            loop.count += edge->count;
            length = MAX(length, from->address - head->address);
        }
    }
    for (unsigned i = 0; arrivals && i < arrivals->len; i++) {
        const struct branch_sum *edge = arrivals->pdata[i];
        const struct profile_location *from = &at[edge->from - 1];
        // A compiler puts the rare parts of a loop after it, so only earlier code enters it.
        bool from_outside = from->function != head->function || from->address < head->address;
        if (from_outside && at[edge->to - 1].address - head->address <= length)
            entries += (double)edge->count;
    }
    loop.trips = entries > 0 ? 1 + (double)loop.count / entries : NAN;
    return loop;
}

static int compare_loops(const void *left, const void *right)
{
    const struct recorded_loop *a = left, *b = right;
    return falling(a->count, b->count) ?: rising((uintptr_t)a->head, (uintptr_t)b->head);
}

void recorded_paths_add(struct recorded_flow *flow, const struct profile *profile,
                        const struct profile_function *function, recorded_paths_falls *falls,
                        const void *context)
{
    flow->paths = g_array_new(false, false, sizeof(struct recorded_path));
    flow->loops = g_array_new(false, false, sizeof(struct recorded_loop));
    g_array_set_clear_func(flow->paths, clear_path);
    g_autoptr(GHashTable) heads = add_paths(flow->paths, profile, function);
    g_autoptr(GHashTable) arrivals = group_arrivals(profile);
    GHashTableIter all;
    g_hash_table_iter_init(&all, heads);
    for (void *key; g_hash_table_iter_next(&all, &key, NULL);) {
        const struct profile_location *head = key;
        struct recorded_loop loop = measure_loop(
            profile, g_hash_table_lookup(arrivals, head->function), head, falls(context, head));
        g_array_append_val(flow->loops, loop);
    }
    g_array_sort(flow->loops, compare_loops);
}
