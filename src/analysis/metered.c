#include "analysis/metered.h"

#include "profile/sums.h"

#include <math.h>

enum {
    FEWEST_IN_A_GROUP = 3,
    FEWEST_OF_ITS_OWN = 8,
    SAMPLES_TO_EXPECT_READINGS = 20,
    MOST_STRETCH = 10 /* from the time that was read to the time that it stands for */
};

static const double MOST_FOREIGN = 0.05;
static const double NEGLIGIBLE_KIND = 0.05; /* of the time */

/** A tally of a group or of a clock. */
struct entry {
    uint32_t function;
    const struct profile_meter *meter;
    const struct meter_tally *tally;
    const uint64_t *values;
    double scale; /* from its group's readings in the function to the function's time; or 0 */
};

struct span {
    const struct entry *first, *end; /* by meter */
};

const struct profile_location *metered_location(const struct profile *profile,
                                                const struct meter_tally *tally)
{
    return tally->location
               ? &g_array_index(profile->locations, struct profile_location, tally->location - 1)
               : NULL;
}

static bool is_usable(const struct profile_meter *meter, enum meter_role role)
{
    return meter->event.role == role && meter->event.kind < PMU_MAX_KINDS;
}

static GArray *list_entries(const struct profile *profile)
{
    GArray *entries = g_array_sized_new(false, false, sizeof(struct entry), 1);
    for (unsigned i = 0; i < profile->meters->len; i++) {
        const struct profile_meter *meter = profile->meters->pdata[i];
        if (!is_usable(meter, METER_GROUP) && !is_usable(meter, METER_CLOCK))
            continue;
        for (size_t j = 0; j < meter->tallies->len; j++) {
            const struct meter_tally *tally = &g_array_index(meter->tallies, struct meter_tally, j);
            const struct profile_location *location = metered_location(profile, tally);
            if (!location || location->function->module->kernel)
                continue;
            struct entry entry = {location->function->id, meter, .tally = tally};
            if (meter->name_count)
                entry.values = &g_array_index(meter->values, uint64_t, j * meter->name_count);
            g_array_append_val(entries, entry);
        }
    }
    return entries;
}

static void divide_time(const struct metered *metered, struct span span, struct metered_part *part)
{
    double ns[PMU_MAX_KINDS] = {metered->set.count == 1}, all = *ns;
    for (const struct entry *entry = span.first; entry < span.end; entry++) {
        if (entry->meter->event.role == METER_CLOCK) {
            ns[entry->meter->event.kind] += (double)entry->tally->weight;
            all += (double)entry->tally->weight;
        }
    }
    for (unsigned kind = 0; kind < metered->set.count; kind++)
        part->run->time_shares[kind] = all > 0 ? ns[kind] / all : 0;
}

struct sums {
    double ns, readings;
    double values[METERS_MOST_NAMES];
};

static void add_entry(struct sums *sums, const struct entry *entry, double scale)
{
    sums->ns += scale * (double)entry->tally->weight;
    sums->readings += (double)entry->tally->samples;
    for (unsigned i = 0; i < entry->meter->name_count; i++)
        sums->values[i] += scale * (double)entry->values[i];
}

/* A group's turns get rarer as others are added, and some threads have none. So the readings in a
 * function stand for that function's time, and those in all rare functions for the rest. */
static struct sums sum_group(struct span group, double ns, bool only_stays)
{
    struct sums sums = {0}, rare = {0};
    for (const struct entry *entry = group.first; entry < group.end; entry++) {
        if (only_stays && entry->tally->course != COURSE_STAYED)
            continue;
        add_entry(entry->scale ? &sums : &rare, entry, entry->scale ?: 1);
    }
    double scale = rare.readings >= FEWEST_IN_A_GROUP && rare.ns > 0 ? (ns - sums.ns) / rare.ns : 1;
    sums.ns += fmax(scale, 1) * rare.ns;
    sums.readings += rare.readings;
    for (unsigned i = 0; i < METERS_MOST_NAMES; i++)
        sums.values[i] += fmax(scale, 1) * rare.values[i];
    return sums;
}

/** Takes a meter's entries from the front of a span, and passes over those of earlier meters. */
static struct span take_meter(struct span *span, const struct profile_meter *meter)
{
    while (span->first < span->end && span->first->meter->event.id < meter->event.id)
        span->first++;
    struct span own = {span->first, span->first};
    while (own.end < span->end && own.end->meter == meter)
        own.end++;
    span->first = own.end;
    return own;
}

static struct sums plain_sum(struct span span)
{
    struct sums sums = {0};
    for (const struct entry *entry = span.first; entry < span.end; entry++)
        add_entry(&sums, entry, 1);
    return sums;
}

/** Adds a reading for each of a group's counters. */
static void add_group(const struct metered *metered, const struct profile_meter *meter,
                      struct span group, bool only_stays, struct metered_part *part)
{
    unsigned kind = meter->event.kind;
    double ns = part->ns * part->run->time_shares[kind], covered_ns = plain_sum(group).ns;
    struct sums sums = sum_group(group, ns, only_stays);
    bool counted = sums.readings >= FEWEST_IN_A_GROUP && sums.ns > 0 && ns > 0;
    part->coverage += covered_ns / part->ns;
    part->readings += sums.readings;
    for (unsigned i = 0; i < meter->name_count; i++) {
        struct pmu_reading reading = {
            .state = counted ? PMU_COUNTED : PMU_NOT_COUNTED,
            .kind = (int)kind,
            .count = {.group = meter->event.id,
                      .value = counted ? sums.values[i] * ns / sums.ns : NAN,
                      .coverage = counted ? fmin(covered_ns / ns, 1) : 0}};
        if (pmu_event_find(&metered->set.units[kind], meter->names[i], &reading.count.event)) {
            reading.name = g_strdup(meter->names[i]);
            g_array_append_val(part->run->readings, reading);
        }
    }
}

/** In the first group that has it, or in `*group` if that is not 0. NAN if it counted nothing. */
static double count_of(const struct metered_part *part, int kind, const char *name, unsigned *group)
{
    struct pmu_event event;
    if (!pmu_event_find(part->breakdown->parts[kind].pmu, name, &event))
        return NAN;
    for (unsigned i = 0; i < part->run->readings->len; i++) {
        const struct pmu_reading *reading = pmu_run_reading(part->run, i);
        if (reading->kind == kind && pmu_event_same(&reading->count.event, &event) &&
            (!*group || reading->count.group == *group)) {
            *group = reading->count.group;
            return reading->count.value > 0 ? reading->count.value : NAN;
        }
    }
    return NAN;
}

static void add_totals(struct metered_part *part)
{
    double known = 0;
    for (int kind = 0; kind < (int)part->breakdown->count; kind++) {
        unsigned group = 0;
        double instructions = count_of(part, kind, "instructions", &group);
        double cycles = count_of(part, kind, "cycles", &group);
        if (isnan(instructions + cycles))
            continue;
        known += part->run->time_shares[kind];
        part->kind_instructions[kind] = instructions;
        part->instructions += instructions;
        part->cycles += cycles;
    }
    known = known >= 1 - NEGLIGIBLE_KIND ? known : NAN;
    part->instructions /= known;
    part->cycles /= known;
}

static struct metered_part *sum_up(const struct metered *metered, struct span span, double ns,
                                   bool only_stays)
{
    struct metered_part *part = g_new(struct metered_part, 1);
    *part = (struct metered_part){pmu_run_create(), .ns = ns};
    divide_time(metered, span, part);
    const GPtrArray *meters = metered->profile->meters;
    for (unsigned i = 0; i < meters->len; i++)
        if (is_usable(meters->pdata[i], METER_GROUP))
            add_group(metered, meters->pdata[i], take_meter(&span, meters->pdata[i]), only_stays,
                      part);
    part->coverage = fmin(part->coverage, 1);
    part->breakdown = breakdown_create(part->run, &metered->set);
    add_totals(part);
    return part;
}

void metered_part_destroy(struct metered_part *part)
{
    breakdown_destroy(part->breakdown);
    pmu_run_destroy(part->run);
    g_free(part);
}

static struct span span_of(const GArray *entries)
{
    const struct entry *first = (const struct entry *)entries->data;
    return (struct span){first, first + entries->len};
}

static const struct entry *first_from(struct span span, uint64_t function)
{
    while (span.first < span.end) {
        const struct entry *middle = span.first + (span.end - span.first) / 2;
        if (middle->function < function)
            span.first = middle + 1;
        else
            span.end = middle;
    }
    return span.first;
}

static struct span span_of_function(const struct metered *metered, uint32_t id)
{
    struct span all = span_of(metered->entries);
    return (struct span){first_from(all, id), first_from(all, id + UINT64_C(1))};
}

struct metered_part *metered_part_create(const struct metered *metered,
                                         const struct profile_function *function)
{
    struct span span = span_of_function(metered, function->id);
    double courses[COURSE_COUNT] = {0};
    for (const struct entry *entry = span.first; entry < span.end; entry++)
        if (entry->meter->event.role == METER_GROUP)
            courses[entry->tally->course] += (double)entry->tally->samples;
    // Of three readings that begin and end here, how often is the middle one elsewhere? So much of
    // the time between any two that are here is spent elsewhere.
    double stays = courses[COURSE_STAYED];
    double foreign = courses[COURSE_RETURNED] / (courses[COURSE_RETURNED] + stays);
    if (stays < FEWEST_OF_ITS_OWN || stays < courses[COURSE_ARRIVED] || foreign > MOST_FOREIGN ||
        !function->sampled.self_ns)
        return NULL;
    struct metered_part *part = sum_up(metered, span, (double)function->sampled.self_ns, true);
    part->foreign = foreign;
    return part;
}

double metered_evaluate(const struct metered_part *part, const struct pmu_metric *metric)
{
    const struct breakdown_part *main = part->breakdown->main;
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct pmu_count));
    for (unsigned i = 0; i < part->run->readings->len; i++)
        if (pmu_run_reading(part->run, i)->kind == main - part->breakdown->parts)
            g_array_append_vals(list, &pmu_run_reading(part->run, i)->count, 1);
    struct pmu_counts counts = {main->pmu, (struct pmu_count *)list->data, list->len,
                                .tsc_hz = NAN};
    return pmu_metric_evaluate(metric, &counts).value;
}

static int compare_functions(const void *a, const void *b)
{
    return rising(((const struct entry *)a)->function, ((const struct entry *)b)->function);
}

static int compare_meters(const void *a, const void *b)
{
    return rising(((const struct entry *)a)->meter->event.id,
                  ((const struct entry *)b)->meter->event.id);
}

static void set_scales(struct metered *metered, const struct profile_function *function)
{
    struct entry *entries = (struct entry *)metered->entries->data;
    double ns[PMU_MAX_KINDS] = {metered->set.count == 1 ? (double)function->sampled.self_ns : 0};
    // A kind's clock is defined before its groups.
    for (struct span span = span_of_function(metered, function->id); span.first < span.end;) {
        const struct event_meter *meter = &span.first->meter->event;
        struct span own = take_meter(&span, span.first->meter);
        struct sums sums = plain_sum(own);
        if (meter->role == METER_CLOCK)
            ns[meter->kind] = sums.ns;
        else if (sums.readings >= FEWEST_IN_A_GROUP && sums.ns > 0)
            for (ptrdiff_t i = own.first - entries; i < own.end - entries; i++)
                entries[i].scale = ns[meter->kind] / sums.ns;
    }
}

static double read_ns(const struct metered *metered, const struct profile_function *function)
{
    struct span span = span_of_function(metered, function->id);
    double ns = 0;
    for (const struct entry *entry = span.first; entry < span.end; entry++)
        ns += entry->meter->event.role == METER_GROUP ? (double)entry->tally->weight : 0;
    return ns;
}

/* Threads that had no counters may have run other code than those that had. */
static double find_reach(const struct metered *metered)
{
    const GPtrArray *functions = metered->profile->functions;
    double reached = 0, rare_ns = 0, rare_read_ns = 0;
    for (unsigned i = 0; i < functions->len; i++) {
        const struct profile_function *function = functions->pdata[i];
        double ns = function->module->kernel ? 0 : (double)function->sampled.self_ns;
        if (function->sampled.samples >= SAMPLES_TO_EXPECT_READINGS) {
            reached += fmin(ns, MOST_STRETCH * read_ns(metered, function));
        } else {
            rare_ns += ns;
            rare_read_ns += read_ns(metered, function);
        }
    }
    return (reached + fmin(rare_ns, MOST_STRETCH * rare_read_ns)) / metered->whole->ns;
}

/** False if there is no group. */
static bool choose_tables(struct metered *metered)
{
    const GPtrArray *meters = metered->profile->meters;
    for (unsigned i = 0; i < meters->len; i++) {
        const struct profile_meter *meter = meters->pdata[i];
        if (!is_usable(meter, METER_GROUP) && !is_usable(meter, METER_CLOCK))
            continue;
        // A newer stallmap may have known a model that this one does not.
        if (!metered->named && *meter->event.model)
            error_destroy(pmu_set_named(meter->event.model, &metered->named));
        if (!metered->named)
            error_destroy(pmu_set_named(NULL, &metered->named));
        for (unsigned *count = &metered->set.count; *count <= meter->event.kind; ++*count) {
            struct pmu *unit = &metered->set.units[*count];
            *unit = metered->named->units[*count < metered->named->count ? *count : 0];
            unit->smt = meter->event.smt;
        }
        if (meter->event.role == METER_CLOCK)
            metered->set.units[meter->event.kind].name = (char *)meter->event.name;
        metered->set.model = metered->named->model;
    }
    return metered->named;
}

struct metered *metered_create(const struct profile *profile)
{
    g_autofree struct metered *metered = g_new0(struct metered, 1);
    metered->profile = profile;
    if (!choose_tables(metered))
        return NULL;
    metered->entries = list_entries(profile);
    g_array_sort(metered->entries, compare_functions); // which is stable
    for (unsigned i = 0; i < profile->functions->len; i++)
        set_scales(metered, profile->functions->pdata[i]);
    g_array_sort(metered->entries, compare_meters);
    metered->whole = sum_up(metered, span_of(metered->entries),
                            fmax((double)(profile->sampled_ns - profile->kernel_ns), 1), false);
    g_array_sort(metered->entries, compare_functions);
    metered->reach = find_reach(metered);
    return g_steal_pointer(&metered);
}

void metered_destroy(struct metered *metered)
{
    metered_part_destroy(metered->whole);
    g_array_unref(metered->entries);
    pmu_set_destroy(metered->named);
    g_free(metered);
}
