#include "profile/regions.h"

#include "base/table.h"
#include "profile/sums.h"

/* A burst with more than this outside the chosen regions does not time them. */
static const double MOST_FOREIGN = 0.1;

struct entry {
    struct profile_region region; /* first, so that either pointer is the other */
    bool asked, recorded;         /* it is within the filter's list, and the recording's limit */
    GPtrArray *children;
};

struct stay {
    uint64_t since;
    uint32_t region;
};

struct region_sums {
    GPtrArray *entries; /* at id - 1 */
    GPtrArray *shown;
    GHashTable *stays;        /* arrays of struct stay, by tid; only the last without a filter */
    struct table function_ns; /* by region and function */
    const char *limit;
    uint64_t outside_ns;
};

static void entry_destroy(void *pointer)
{
    struct entry *entry = pointer;
    g_free(entry->region.name);
    g_free(entry->region.path);
    g_ptr_array_unref(entry->children);
    g_free(entry);
}

struct region_sums *region_sums_create(void)
{
    struct region_sums *sums = g_new0(struct region_sums, 1);
    sums->entries = g_ptr_array_new_with_free_func(entry_destroy);
    sums->shown = g_ptr_array_new();
    sums->stays = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return sums;
}

void region_sums_destroy(struct region_sums *sums)
{
    g_ptr_array_unref(sums->entries);
    g_ptr_array_unref(sums->shown);
    g_hash_table_unref(sums->stays);
    table_deinit(&sums->function_ns);
    g_free(sums);
}

static struct entry *entry_at(const struct region_sums *sums, uint32_t id)
{
    return id && id <= sums->entries->len ? sums->entries->pdata[id - 1] : NULL;
}

static bool is_within(const char *list, bool parent_is, const struct profile_region *region)
{
    return !list || parent_is || region_is_listed(list, region->name, region->path);
}

static bool define(struct profile *profile, const struct event_region *event)
{
    struct region_sums *sums = profile->regions;
    if (event->id != sums->entries->len + 1 || event->id > MAX_REGION_IDS ||
        event->parent >= event->id)
        return false;
    struct entry *parent = entry_at(sums, event->parent), *entry = g_new0(struct entry, 1);
    struct profile_region *region = &entry->region;
    region->parent = parent ? &parent->region : NULL;
    region->name = region_path_of(NULL, event->name);
    region->path = region_path_of(parent ? parent->region.path : NULL, event->name);
    entry->asked = is_within(profile->filter.regions, parent && parent->asked, region);
    entry->recorded = is_within(sums->limit, parent && parent->recorded, region);
    region->chosen = entry->asked && entry->recorded;
    entry->children = g_ptr_array_new();
    g_ptr_array_add(sums->entries, entry);
    if (parent)
        g_ptr_array_add(parent->children, entry);
    return true;
}

static bool take_switch(struct profile *profile, const struct event_region_switch *event)
{
    struct region_sums *sums = profile->regions;
    if (event->region > sums->entries->len)
        return false;
    GArray *stays = g_hash_table_lookup(sums->stays, GUINT_TO_POINTER(event->tid));
    if (!stays) {
        stays = g_array_new(false, false, sizeof(struct stay));
        g_hash_table_insert(sums->stays, GUINT_TO_POINTER(event->tid), stays);
    }
    if (!profile->filter.regions)
        g_array_set_size(stays, 0);
    uint64_t last = stays->len ? g_array_index(stays, struct stay, stays->len - 1).since : 0;
    g_array_append_val(stays, ((struct stay){MAX(last, event->time), event->region}));
    return true;
}

static bool take_totals(struct profile *profile, const struct event_region_totals *event)
{
    struct entry *entry = entry_at(profile->regions, event->region);
    struct filter others = profile->filter;
    others.regions = NULL;
    if (entry && !filter_is_set(&others))
        region_tally_add(&entry->region.tally, event);
    return entry;
}

/** A limited recording reads as a whole one does under that filter. */
static bool take_limit(struct profile *profile, const char *list, GStringChunk *strings)
{
    if (profile->regions->limit || profile->regions->entries->len)
        return false;
    profile->regions->limit = g_string_chunk_insert_const(strings, list);
    profile->filter.regions = profile->filter.regions ?: profile->regions->limit;
    return true;
}

bool region_sums_take(struct profile *profile, const struct event *event, GStringChunk *strings)
{
    switch (event->type) {
    case EVENT_REGION:
        return define(profile, &event->region);
    case EVENT_REGION_SWITCH:
        return take_switch(profile, &event->region_switch);
    case EVENT_REGION_TOTALS:
        return take_totals(profile, &event->region_totals);
    default:
        return take_limit(profile, event->region_limit.list, strings);
    }
}

static uint32_t region_at(const struct region_sums *sums, uint32_t tid, uint64_t time)
{
    const GArray *stays = g_hash_table_lookup(sums->stays, GUINT_TO_POINTER(tid));
    unsigned low = 0, high = stays ? stays->len : 0;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(stays, struct stay, middle).since <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? g_array_index(stays, struct stay, low - 1).region : 0;
}

bool region_sums_pass(const struct profile *profile, uint32_t tid, uint64_t time)
{
    if (!profile->filter.regions)
        return true;
    const struct entry *entry = entry_at(profile->regions, region_at(profile->regions, tid, time));
    return entry && entry->region.chosen;
}

bool region_sums_pass_wait(const struct profile *profile, const struct event_wait *wait)
{
    return !profile->filter.regions ||
           (wait->reason != WAIT_CPU && region_sums_pass(profile, wait->tid, wait->time));
}

void region_sums_count(struct profile *profile, const struct event_sample *sample)
{
    struct region_sums *sums = profile->regions;
    uint32_t id = sums->entries->len ? region_at(sums, sample->tid, sample->time) : 0;
    struct entry *entry = entry_at(sums, id);
    sum_add(entry ? &entry->region.self_ns : &sums->outside_ns, sample->weight);
    uint32_t location =
        entry && sample->stack
            ? g_array_index(profile->stacks, struct profile_stack, sample->stack - 1).user_location
            : 0;
    if (!location)
        return;
    const struct profile_function *function =
        g_array_index(profile->locations, struct profile_location, location - 1).function;
    uint64_t *ns = table_at(&sums->function_ns, (uint64_t)id << 32 | function->id);
    sum_add(ns, sample->weight);
    if (*ns > entry->region.hottest_ns) {
        entry->region.hottest_ns = *ns;
        entry->region.hottest = function;
    }
}

/* A burst that began in a brief region runs on through others. Of such a burst, only the functions
 * that were sampled in the chosen regions count, and its duration says nothing of them. */
static void narrow_burst(const struct profile *profile, struct event_rate *rate)
{
    struct function_count *counts = (struct function_count *)rate->counts;
    g_autoptr(GArray) own = g_array_new(false, false, sizeof *counts);
    uint64_t foreign = 0;
    for (size_t i = 0; i < rate->count; i++) {
        const struct profile_function *function = profile->functions->pdata[counts[i].function - 1];
        if (function->sampled.samples)
            g_array_append_val(own, counts[i]);
        else
            sum_add(&foreign, counts[i].instructions);
    }
    if ((double)foreign <= MOST_FOREIGN * (double)rate->instructions)
        return;
    double kept = 1 - (double)MIN(foreign, rate->instructions) / (double)MAX(rate->instructions, 1);
    rate->hidden = (uint64_t)((double)MIN(rate->hidden, INT64_MAX) * kept);
    rate->instructions -= MIN(foreign, rate->instructions);
    rate->duration_ns = 0;
    for (rate->count = 0; rate->count < own->len; rate->count++)
        counts[rate->count] = g_array_index(own, struct function_count, rate->count);
}

static int compare_coldest_first(const void *left, const void *right)
{
    const struct profile_region *a = *(void *const *)left, *b = *(void *const *)right;
    return rising(a->total_ns, b->total_ns)
               ?: rising(a->tally.wall_ns, b->tally.wall_ns) ?: strcmp(b->name, a->name);
}

static void list_in_order(struct region_sums *sums, bool all)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (uint32_t id = 1; id <= sums->entries->len; id++)
        if (!entry_at(sums, id)->region.parent)
            g_ptr_array_add(pending, entry_at(sums, id));
    g_ptr_array_sort(pending, compare_coldest_first);
    while (pending->len) {
        struct entry *entry = g_ptr_array_steal_index(pending, pending->len - 1);
        if (all || entry->region.chosen)
            g_ptr_array_add(sums->shown, entry);
        g_ptr_array_sort(entry->children, compare_coldest_first);
        g_ptr_array_extend(pending, entry->children, NULL, NULL);
    }
}

void region_sums_finish(struct profile *profile)
{
    struct region_sums *sums = profile->regions;
    bool any_chosen = false;
    for (uint32_t id = sums->entries->len; id; id--) {
        struct profile_region *region = &entry_at(sums, id)->region;
        any_chosen |= region->chosen;
        sum_add(&region->total_ns, region->self_ns);
        if (region->parent)
            sum_add(&((struct profile_region *)region->parent)->total_ns, region->total_ns);
    }
    list_in_order(sums, !any_chosen);
    for (unsigned i = 0; profile->filter.regions && i < profile->rates->len; i++)
        narrow_burst(profile, &g_array_index(profile->rates, struct event_rate, i));
}

const GPtrArray *profile_regions(const struct profile *profile)
{
    return profile->regions->shown;
}

uint64_t profile_regions_outside_ns(const struct profile *profile)
{
    return profile->regions->outside_ns;
}
