#include "profile/meters.h"

#include "profile/sums.h"

enum {
    MAX_METERS = 1 << 16
};

static void meter_destroy(void *item)
{
    struct profile_meter *meter = item;
    g_strfreev(meter->names);
    g_array_unref(meter->tallies);
    g_array_unref(meter->values);
    table_deinit(&meter->index);
    g_free(meter);
}

GPtrArray *meters_create(void)
{
    return g_ptr_array_new_with_free_func(meter_destroy);
}

bool meters_replace_time(const struct profile *profile)
{
    const char *wanted = profile->filter.event;
    return profile->run.traits & RUN_WEIGHS_METER ||
           (wanted && !g_str_equal(wanted, FILTER_TIME) &&
            g_ascii_strcasecmp(wanted, profile->run.sample_event) != 0);
}

static bool is_wanted(const struct profile *profile, const struct profile_meter *meter)
{
    const char *wanted = profile->filter.event;
    if (!meter_is_sampled(meter))
        return false;
    return wanted ? meters_replace_time(profile) && !g_ascii_strcasecmp(wanted, meter->event.name)
                  : meter->event.leads && !profile->time_samples;
}

static void weigh(struct profile *profile, struct profile_meter *meter)
{
    struct event_run *run = &profile->run;
    meter->weighed = true;
    run->sample_event = meter->event.name;
    run->traits &= ~RUN_NOT_UNWOUND;
    run->traits |= RUN_WEIGHS_METER | RUN_WEIGHS_EVENTS | RUN_ENTRIES_UNKNOWN |
                   (meter->event.unwound ? 0 : RUN_NOT_UNWOUND) |
                   (meter->event.precise ? RUN_PRECISE : 0);
}

bool meters_define(struct profile *profile, const struct event_meter *event, GStringChunk *strings)
{
    if (event->id != profile->meters->len + 1 || event->id > MAX_METERS)
        return false;
    struct profile_meter *meter = g_new(struct profile_meter, 1);
    *meter = (struct profile_meter){
        *event, g_strsplit(event->role == METER_GROUP ? event->name : "", " ", METERS_MOST_NAMES),
        .tallies = g_array_new(false, false, sizeof(struct meter_tally)),
        .values = g_array_new(false, true, sizeof(uint64_t))};
    meter->name_count = g_strv_length(meter->names);
    meter->event.name = g_string_chunk_insert_const(strings, event->name);
    meter->event.model = g_string_chunk_insert_const(strings, event->model);
    meter->event.locates = g_string_chunk_insert_const(strings, event->locates);
    g_ptr_array_add(profile->meters, meter);
    if (is_wanted(profile, meter))
        weigh(profile, meter);
    return true;
}

/** Gives the tally's index. */
static size_t tally(struct profile_meter *meter, uint32_t location, enum reading_course course,
                    uint64_t weight)
{
    uint64_t *number = table_at(&meter->index, (uint64_t)location * COURSE_COUNT + course);
    if (!*number) {
        struct meter_tally fresh = {.location = location, .course = course};
        *number = g_array_append_val(meter->tallies, fresh)->len;
        g_array_set_size(meter->values, meter->values->len + meter->name_count);
    }
    struct meter_tally *sums = &g_array_index(meter->tallies, struct meter_tally, *number - 1);
    sums->samples++;
    meter->samples++;
    sum_add(&sums->weight, weight);
    sum_add(&meter->weight, weight);
    return *number - 1;
}

bool meters_take_reading(struct profile *profile, const struct event_reading *event, bool chosen)
{
    if (event->meter - 1 >= profile->meters->len || event->location - 1 >= profile->locations->len)
        return false;
    struct profile_meter *meter = profile->meters->pdata[event->meter - 1];
    if (!event->count || event->count != meter->name_count || event->course >= COURSE_COUNT)
        return false;
    if (chosen) {
        size_t first = tally(meter, event->location, event->course, event->weight) * event->count;
        sum_add_all(&g_array_index(meter->values, uint64_t, first), event->values, event->count);
    }
    return true;
}

void meters_take_sample(struct profile *profile, struct event_sample *sample, bool chosen)
{
    struct profile_meter *meter = sample->meter ? profile->meters->pdata[sample->meter - 1] : NULL;
    const struct profile_stack *stack =
        sample->stack ? &g_array_index(profile->stacks, struct profile_stack, sample->stack - 1)
                      : NULL;
    if (meter && chosen && meter->event.role != METER_GROUP)
        tally(meter, stack ? stack->location : 0, COURSE_ARRIVED, sample->weight);
    if (meter && meter->weighed)
        sample->kind =
            stack && stack->location != stack->user_location ? SAMPLE_KERNEL : SAMPLE_USER;
    else if (meters_replace_time(profile))
        sample->kind = SAMPLE_OTHER;
}
