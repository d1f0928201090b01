#include "collect/meter_plan.h"

#include "collect/meter_asked.h"
#include "collect/meter_sources.h"
#include "cpu/pmu_metric.h"
#include "host/perf_access.h"

#include <math.h>

enum {
    FIRST_LEVELS = 2,
    // With fewer, a counter held for the samples of time would leave too few for a formula.
    COUNTERS_TO_SPARE = 6,
    SHORTEST_PERIOD_NS = 250000,
    PERIOD_STAGGER = 53,
    READINGS_TO_JUDGE = 100,
    // For each kind of core. Every meter more shortens the turns of the others.
    MOST_GROUPS = 10,
    MOST_LOCATORS = 5
};

struct named_event {
    struct pmu_event event;
    char *name;
    bool available;
};

struct recent {
    const struct meter *meter;
    unsigned readings;
    uint64_t values[PMU_GROUP_LIMIT];
};

struct plan_kind {
    struct meter_plan *plan;
    unsigned index;
    struct pmu spare; /* the unit, less the counter that samples time */
    GArray *events;   /* struct named_event */
    GArray *groups;   /* struct recent */
    GHashTable *high; /* the classes that have been */
    unsigned readings, locators;
    bool has_ports;
};

static void list(struct meter_plan *plan, struct meter *meter)
{
    if (!meter)
        return;
    g_ptr_array_add(plan->meters, meter);
    meter->event.id = plan->meters->len;
}

static struct meter *group_meter(const struct plan_kind *kind, const struct pmu_group *group,
                                 char *names)
{
    // A timer in step with another could always fire during that one's interrupt, and be dropped.
    uint64_t period = kind->plan->period_ns;
    period += period * (kind->groups->len + 1) / PERIOD_STAGGER;
    // A timer samples the group: it takes no counter, and Intel's top-down register cannot sample.
    struct perf_event_attr timer = {.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = period,
                                    .sample_type = PERF_SAMPLE_READ,
                                    .read_format = PERF_FORMAT_GROUP,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    struct meter *meter = meter_create(kind->plan->set, kind->index, METER_GROUP, names, timer);
    meter->group = *group;
    return meter;
}

static const struct named_event *find_named(const struct plan_kind *kind,
                                            const struct pmu_event *event)
{
    for (unsigned i = 0; i < kind->events->len; i++)
        if (pmu_event_same(&g_array_index(kind->events, struct named_event, i).event, event))
            return &g_array_index(kind->events, struct named_event, i);
    return NULL;
}

static bool is_available(void *context, const char *name, const struct pmu_event *event)
{
    struct plan_kind *kind = context;
    if (event->modes)
        return false;
    if (!find_named(kind, event)) {
        struct pmu_group alone = {0};
        struct named_event named = {*event, g_strdup(name),
                                    !pmu_event_obstacle(&kind->spare, event) &&
                                        pmu_group_extend(&kind->spare, &alone, event, 1)};
        AUTO(meter) trial = group_meter(kind, &alone, NULL);
        named.available = named.available && !meter_try(trial);
        g_array_append_val(kind->events, named);
    }
    return find_named(kind, event)->available;
}

static bool is_counted(const struct plan_kind *kind, const GArray *needs)
{
    for (unsigned i = 0; i < kind->groups->len; i++) {
        const struct pmu_group *group = &g_array_index(kind->groups, struct recent, i).meter->group;
        struct pmu_group trial = *group;
        if (pmu_group_extend(&kind->spare, &trial, (struct pmu_event *)needs->data, needs->len) &&
            trial.count == group->count)
            return true;
    }
    return false;
}

static void want(struct plan_kind *kind, struct pmu_schedule *schedule,
                 const struct pmu_metric *metric)
{
    g_autoptr(GArray) needs = g_array_new(false, false, sizeof(struct pmu_event));
    if (pmu_metric_needs(&kind->spare, metric, is_available, kind, needs) &&
        !is_counted(kind, needs))
        pmu_schedule_add(schedule, (struct pmu_event *)needs->data, needs->len);
}

static void list_groups(struct plan_kind *kind, const struct pmu_schedule *schedule)
{
    for (unsigned i = 0; i < schedule->groups->len && kind->groups->len < MOST_GROUPS; i++) {
        const struct pmu_group *group = &g_array_index(schedule->groups, struct pmu_group, i);
        GString *names = g_string_new(NULL);
        for (unsigned j = 0; j < group->count; j++) {
            // The scheduler adds no event but a leader.
            const struct named_event *named = find_named(kind, &group->events[j]);
            g_string_append_printf(names, "%s%s", j ? " " : "", named ? named->name : "slots");
        }
        struct meter *meter = group_meter(kind, group, g_string_free(names, false));
        list(kind->plan, meter);
        g_array_append_val(kind->groups, ((struct recent){.meter = meter}));
    }
}

static void begin_kind(struct plan_kind *kind)
{
    const struct pmu_table *table = kind->spare.table;
    const struct pmu_set *set = kind->plan->set;
    AUTO(pmu_schedule) schedule = pmu_schedule_create(&kind->spare);
    want(kind, schedule, pmu_table_metric(table, "ipc"));
    for (unsigned level = 1; level <= FIRST_LEVELS; level++)
        for (unsigned i = 0; i < table->metrics->len; i++)
            if (pmu_table_level(table, table->metrics->pdata[i]) == level)
                want(kind, schedule, table->metrics->pdata[i]);
    if (set->count > 1)
        list(kind->plan, meter_create(set, kind->index, METER_CLOCK, g_strdup(kind->spare.name),
                                      (struct perf_event_attr){0}));
    list_groups(kind, schedule);
    list(kind->plan, meter_sources_instructions(set, kind->index));
    list(kind->plan, meter_sources_branches(set, kind->index));
    list(kind->plan, meter_sources_accesses(set, kind->index));
}

static void clear_named(void *named)
{
    g_free(((struct named_event *)named)->name);
}

static void kind_init(struct plan_kind *kind, struct meter_plan *plan, unsigned index)
{
    *kind = (struct plan_kind){plan,
                               index,
                               plan->set->units[index],
                               g_array_new(false, false, sizeof(struct named_event)),
                               g_array_new(false, false, sizeof(struct recent)),
                               .high = g_hash_table_new(NULL, NULL)};
    g_array_set_clear_func(kind->events, clear_named);
    // That event holds a counter as the watchdog's does.
    kind->spare.counters -= plan->cycles && kind->spare.watchdog && kind->spare.counters;
    kind->spare.watchdog |= plan->cycles;
}

/* Cycles see into kernel code that the timer cannot interrupt, and have no other advantage. Those
 * of user mode alone cannot be turned into time, as a stay in the kernel looks like a slower clock.
 * A hypervisor delivers their interrupts dearly, and some deliver none. */
static bool prefers_cycles(const struct pmu *unit)
{
    if (!perf_access_covers_kernel(unit->host) || perf_access_is_virtual(unit->host))
        return false;
    return !pmu_table_metric(unit->table, "retiring") ||
           unit->counters >= (unsigned)COUNTERS_TO_SPARE + unit->watchdog;
}

struct error *meter_plan_create(const struct host *host, const char *events, uint32_t frequency,
                                struct meter_plan **out)
{
    AUTO(meter_plan) plan = g_new(struct meter_plan, 1);
    *plan = (struct meter_plan){pmu_set_detect(host),
                                g_ptr_array_new_with_free_func((GDestroyNotify)meter_destroy),
                                .period_ns = MAX(1000000000U / frequency, SHORTEST_PERIOD_NS)};
    const struct pmu_set *set = plan->set;
    struct meter_asked asked = {.meters = plan->meters};
    if (events)
        TRY(meter_asked_parse(set, events, &asked));
    for (unsigned i = 0; i < plan->meters->len; i++)
        ((struct meter *)plan->meters->pdata[i])->event.id = i + 1;
    bool has_cycles = set->count == 1 && perf_access_has_cycles(host);
    plan->has_asked = plan->meters->len;
    plan->take_turns = asked.take_turns;
    plan->cycles = asked.clock == CLOCK_CYCLES || (asked.clock == CLOCK_ANY && has_cycles &&
                                                   !asked.uses_core && prefers_cycles(set->units));
    bool chooses = !asked.uses_core && asked.clock != CLOCK_TIMER;
    if (chooses && set->units[0].present && (has_cycles || set->count > 1)) {
        plan->kinds = g_new(struct plan_kind, set->count);
        for (unsigned i = 0; i < set->count; i++) {
            kind_init(&plan->kinds[i], plan, i);
            begin_kind(&plan->kinds[i]);
        }
    }
    *out = g_steal_pointer(&plan);
    return NULL;
}

void meter_plan_destroy(struct meter_plan *plan)
{
    for (unsigned i = 0; plan->kinds && i < plan->set->count; i++) {
        g_array_unref(plan->kinds[i].events);
        g_array_unref(plan->kinds[i].groups);
        g_hash_table_unref(plan->kinds[i].high);
    }
    g_free(plan->kinds);
    g_ptr_array_unref(plan->meters);
    pmu_set_destroy(plan->set);
    g_free(plan);
}

void meter_plan_note(struct meter_plan *plan, const struct meter *meter, const uint64_t *values)
{
    struct plan_kind *kind = &plan->kinds[meter->event.kind];
    kind->readings++;
    for (unsigned i = 0; i < kind->groups->len; i++) {
        struct recent *recent = &g_array_index(kind->groups, struct recent, i);
        if (recent->meter != meter)
            continue;
        recent->readings++;
        for (unsigned j = 0; j < meter->group.count; j++)
            recent->values[j] += values[j];
    }
}

/** The mean reading of each group that had any. Forgets them. */
static GArray *take_recent(struct plan_kind *kind)
{
    GArray *counts = g_array_new(false, false, sizeof(struct pmu_count));
    for (unsigned i = 0; i < kind->groups->len; i++) {
        struct recent *recent = &g_array_index(kind->groups, struct recent, i);
        for (unsigned j = 0; recent->readings && j < recent->meter->group.count; j++) {
            struct pmu_count count = {recent->meter->group.events[j], i,
                                      (double)recent->values[j] / recent->readings, 1};
            g_array_append_val(counts, count);
        }
        *recent = (struct recent){.meter = recent->meter};
    }
    kind->readings = 0;
    return counts;
}

static void add_locator(struct plan_kind *kind, const struct pmu_metric *class)
{
    AUTO(meter)
    meter = kind->locators < MOST_LOCATORS
                ? meter_sources_locator(kind->plan->set, kind->index, class)
                : NULL;
    const GPtrArray *meters = kind->plan->meters;
    for (unsigned i = 0; meter && i < meters->len; i++) {
        const struct perf_event_attr *other = &((const struct meter *)meters->pdata[i])->attr;
        if (other->type == meter->attr.type && other->config == meter->attr.config &&
            other->config1 == meter->attr.config1)
            return;
    }
    kind->locators += meter != NULL;
    list(kind->plan, g_steal_pointer(&meter));
}

static void look_into(struct plan_kind *kind, struct pmu_schedule *schedule,
                      const struct pmu_metric *class)
{
    const GPtrArray *metrics = kind->spare.table->metrics;
    bool is_useful = g_str_equal(class->name, "retiring");
    bool wants_ports = !kind->has_ports && (is_useful || g_str_equal(class->name, "core_bound"));
    kind->has_ports |= wants_ports;
    for (unsigned i = 0; i < metrics->len; i++) {
        const struct pmu_metric *metric = metrics->pdata[i];
        bool is_child = class->parent && g_strcmp0(metric->parent, class->name) == 0;
        if (is_child || (wants_ports && pmu_metric_is_port(metric)))
            want(kind, schedule, metric);
    }
    if (!is_useful)
        add_locator(kind, class);
}

static void judge(struct plan_kind *kind, struct pmu_schedule *schedule,
                  const struct pmu_counts *counts, const char *parent)
{
    const GPtrArray *metrics = kind->spare.table->metrics;
    for (unsigned i = 0; i < metrics->len; i++) {
        const struct pmu_metric *class = metrics->pdata[i];
        if (class->kind != PMU_CLASS || g_strcmp0(class->parent, parent) != 0)
            continue;
        struct pmu_value figure = pmu_metric_evaluate(class, counts);
        if (figure.impossible || !(figure.value > class->threshold))
            continue;
        if (g_hash_table_add(kind->high, (void *)class))
            look_into(kind, schedule, class);
        if (!g_str_equal(class->name, "retiring"))
            judge(kind, schedule, counts, class->name);
    }
}

void meter_plan_review(struct meter_plan *plan)
{
    for (unsigned i = 0; plan->kinds && i < plan->set->count; i++) {
        struct plan_kind *kind = &plan->kinds[i];
        if (kind->readings < READINGS_TO_JUDGE)
            continue;
        g_autoptr(GArray) recent = take_recent(kind);
        struct pmu_counts counts = {&kind->spare, (struct pmu_count *)recent->data, recent->len,
                                    .tsc_hz = NAN};
        AUTO(pmu_schedule) schedule = pmu_schedule_create(&kind->spare);
        judge(kind, schedule, &counts, NULL);
        list_groups(kind, schedule);
    }
}
