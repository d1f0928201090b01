#include "analysis/sampled_events.h"

#include "analysis/metered.h"
#include "profile/sums.h"

static void clear_event(void *event)
{
    g_array_unref(((struct sampled_event *)event)->functions);
}

static void add_meter(struct sampled_event *event, const struct profile *profile,
                      const struct profile_meter *meter)
{
    event->samples += meter->samples;
    event->count += (double)meter->weight;
    for (unsigned i = 0; i < meter->tallies->len; i++) {
        const struct meter_tally *tally = &g_array_index(meter->tallies, struct meter_tally, i);
        const struct profile_location *location = metered_location(profile, tally);
        if (location && tally->weight)
            g_array_append_val(event->functions, ((struct function_share){location->function,
                                                                          (double)tally->weight}));
    }
}

static int compare_functions(const void *left, const void *right)
{
    const struct function_share *a = left, *b = right;
    return rising(a->function->id, b->function->id);
}

static void add_share(void *sum, const void *amount)
{
    ((struct function_share *)sum)->share += ((const struct function_share *)amount)->share;
}

static int compare_shares(const void *left, const void *right)
{
    const struct function_share *a = left, *b = right;
    return (a->share < b->share) - (a->share > b->share);
}

static void finish(struct sampled_event *event)
{
    sum_equal(event->functions, compare_functions, add_share);
    g_array_sort(event->functions, compare_shares);
    for (unsigned i = 0; i < event->functions->len; i++)
        g_array_index(event->functions, struct function_share, i).share /= event->count;
}

GArray *sampled_events_list(const struct profile *profile)
{
    GArray *events = g_array_new(false, false, sizeof(struct sampled_event));
    g_array_set_clear_func(events, clear_event);
    // The profile keeps one copy of equal strings.
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < profile->meters->len; i++) {
        const struct profile_meter *meter = profile->meters->pdata[i];
        const struct event_meter *named = &meter->event;
        if (!meter_is_sampled(meter))
            continue;
        if (!g_hash_table_contains(numbers, named->name)) {
            struct sampled_event fresh = {
                named->name, *named->locates ? named->locates : NULL, named->role == METER_ASKED,
                named->precise,
                .functions = g_array_new(false, false, sizeof(struct function_share))};
            g_hash_table_insert(numbers, (void *)named->name, GUINT_TO_POINTER(events->len));
            g_array_append_val(events, fresh);
        }
        unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, named->name));
        add_meter(&g_array_index(events, struct sampled_event, number), profile, meter);
    }
    for (unsigned i = 0; i < events->len; i++)
        finish(&g_array_index(events, struct sampled_event, i));
    return events;
}
