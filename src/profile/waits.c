#include "profile/waits.h"

#include "profile/sums.h"

static const double WALL_TO_CPU = 2, NOTABLY_MORE = 1.25, LEAST_WAIT_SECONDS = 0.1;

static int compare_places(const void *left, const void *right)
{
    const struct profile_wait *a = left, *b = right;
    return rising(a->stack, b->stack) ?: rising(a->reason, b->reason);
}

static int compare_places_and_threads(const void *left, const void *right)
{
    const struct profile_wait *a = left, *b = right;
    return compare_places(a, b) ?: rising(a->tid, b->tid);
}

static int compare_lengths(const void *left, const void *right)
{
    const struct profile_wait *a = left, *b = right;
    return falling(a->ns, b->ns) ?: compare_places(a, b);
}

static void add_time(void *sum, const void *amount)
{
    sum_add(&((struct profile_wait *)sum)->ns, ((const struct profile_wait *)amount)->ns);
}

static void add_thread(void *sum, const void *amount)
{
    add_time(sum, amount);
    ((struct profile_wait *)sum)->threads++;
}

void waits_add(struct profile *profile, const struct event_wait *event)
{
    struct profile_wait wait = {event->stack, event->reason, 1, event->tid, event->duration_ns};
    g_array_append_val(profile->waits, wait);
    if (profile->waits->len / 2 > profile->waits_summed) {
        sum_equal(profile->waits, compare_places_and_threads, add_time);
        profile->waits_summed = profile->waits->len;
    }
}

void waits_finish(struct profile *profile)
{
    sum_equal(profile->waits, compare_places_and_threads, add_time);
    sum_equal(profile->waits, compare_places, add_thread);
    g_array_sort(profile->waits, compare_lengths);
}

double waits_cpu_seconds(const struct profile *profile, double estimate)
{
    double used = ((double)profile->end.user_ns + (double)profile->end.system_ns) * 1e-9;
    return used > NOTABLY_MORE * estimate ? used : estimate;
}

bool waits_dominate(const struct profile *profile, double cpu_seconds)
{
    // The run's wall time says nothing of a region's.
    if (profile->run.traits & RUN_IMPORTED || profile->filter.regions)
        return false;
    cpu_seconds = waits_cpu_seconds(profile, cpu_seconds);
    uint64_t waited = 0;
    for (unsigned i = 0; i < profile->waits->len; i++)
        sum_add(&waited, g_array_index(profile->waits, struct profile_wait, i).ns);
    // Under a filter, the chosen threads may have lived for only a part of the run.
    double wall = MIN(profile_wall_seconds(profile), cpu_seconds + (double)waited * 1e-9);
    return profile->end.time && wall > WALL_TO_CPU * cpu_seconds &&
           wall - cpu_seconds >= LEAST_WAIT_SECONDS;
}

uint64_t waits_for_cpu(const struct profile *profile)
{
    uint64_t ns = 0;
    for (unsigned i = 0; i < profile->waits->len; i++) {
        const struct profile_wait *wait = &g_array_index(profile->waits, struct profile_wait, i);
        sum_add(&ns, wait->reason == WAIT_CPU ? wait->ns : 0);
    }
    return ns;
}

GPtrArray *waits_locations(const struct profile *profile, const struct profile_wait *wait)
{
    GPtrArray *locations = g_ptr_array_new();
    for (uint32_t id = wait->stack; id;) {
        const struct profile_stack *stack = profile_stack_at(profile, id);
        g_ptr_array_add(locations, profile_location_at(profile, stack->location));
        id = stack->caller;
    }
    return locations;
}

const char *wait_reason_name(enum wait_reason reason)
{
    static const char *const names[WAIT_REASON_COUNT] = {[WAIT_SLEEP] = "sleep",
                                                         [WAIT_DISK] = "uninterruptible",
                                                         [WAIT_STOPPED] = "stopped",
                                                         [WAIT_CPU] = "cpu"};
    return names[reason];
}
