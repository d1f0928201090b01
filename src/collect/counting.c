#include "collect/counting.h"

#include "cpu/pmu_schedule.h"
#include "host/abilities.h"
#include "host/perf_access.h"

#include <errno.h>
#include <math.h>

/* Two clocks that ran together differ by less than this. */
#define FULL_COVERAGE 0.999

enum {
    MAX_LEVEL = 16
};

/* The events that are of interest even when none was asked for. */
static const char *const BASIC[] = {"cycles", "instructions", NULL};

/* An event that has been asked for, and tried alone. */
struct choice {
    char *name;
    int kind;
    struct pmu_event event;
    char *refusal; /* or NULL */
};

struct counter {
    const struct choice *choice;
    unsigned group;
    int fd, refusal;
};

/* On a hybrid CPU, the time that the program spends on one CPU. */
struct stopwatch {
    int kind, fd;
};

struct counting {
    const struct pmu_set *set;
    const struct host *host;
    bool kernel_allowed, listed;
    GPtrArray *choices;
    struct pmu_schedule *schedules[PMU_MAX_KINDS];
    GArray *counters, *stopwatches;
};

static const struct pmu *unit_of(const struct counting *counting, int kind)
{
    return &counting->set->units[MAX(kind, 0)];
}

/** 0, or the errno of the refusal. */
static int try_alone(const struct host *host, struct perf_event_attr attr)
{
    attr.disabled = 1;
    AUTO_FD int fd = host->perf_open(host, &attr, 0, -1);
    return fd < 0 ? errno : 0;
}

static char *word_refusal(const struct counting *counting, int code)
{
    if (!perf_access_is_granted(counting->host))
        return perf_access_remedy(counting->host, code);
    if (code == EACCES || code == EPERM)
        return g_strdup("it needs root, or a lower kernel.perf_event_paranoid");
    if (code == ENOENT || code == EOPNOTSUPP)
        return g_strdup("this CPU does not have it");
    return g_strdup_printf("the kernel will not count it for a program (%s)", g_strerror(code));
}

bool counting_happens_in_kernel(const struct pmu_event *event)
{
    return event->type == PERF_TYPE_SOFTWARE && (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                 event->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

static char *find_refusal(const struct counting *counting, int kind, const struct pmu_event *event)
{
    const struct pmu *unit = unit_of(counting, kind);
    if (event->counters && !unit->present)
        return g_strdup("there are no hardware counters here");
    const char *obstacle = pmu_event_obstacle(unit, event);
    // A field of the top-down register cannot be tried without its leader.
    if (obstacle || event->counters & PMU_TOPDOWN_FIELDS)
        return g_strdup(obstacle);
    // In user mode alone these would open, and count 0.
    bool with_kernel = counting->kernel_allowed || counting_happens_in_kernel(event);
    int code = try_alone(counting->host, pmu_event_attr(unit, event, with_kernel));
    return code ? word_refusal(counting, code) : NULL;
}

static const struct choice *choose(struct counting *counting, int kind, const char *name,
                                   const struct pmu_event *event)
{
    for (unsigned i = 0; i < counting->choices->len; i++) {
        const struct choice *choice = counting->choices->pdata[i];
        if (choice->kind == kind && pmu_event_same(&choice->event, event) &&
            choice->event.modes == event->modes)
            return choice;
    }
    struct choice *choice = g_new(struct choice, 1);
    *choice = (struct choice){g_strdup(name), kind, *event, find_refusal(counting, kind, event)};
    g_ptr_array_add(counting->choices, choice);
    return choice;
}

struct planning {
    struct counting *counting;
    int kind;
};

static bool is_available(void *context, const char *name, const struct pmu_event *event)
{
    const struct planning *planning = context;
    // Formulas cannot spell the generic events with their hyphens.
    g_autofree char *spelled = g_strdup(name);
    if (!pmu_table_entry(unit_of(planning->counting, planning->kind)->table, name) ||
        g_str_equal(name, "branch_misses"))
        g_strdelimit(spelled, "_", '-');
    return !choose(planning->counting, planning->kind, spelled, event)->refusal;
}

/** Level 0 is that of the ratios. */
static void plan_level(struct planning *planning, unsigned level)
{
    struct pmu_schedule *schedule = planning->counting->schedules[planning->kind];
    const struct pmu_table *table = schedule->pmu->table;
    for (unsigned i = 0; i < table->metrics->len; i++) {
        const struct pmu_metric *metric = table->metrics->pdata[i];
        g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct pmu_event));
        if (metric->kind != PMU_HELPER && pmu_table_level(table, metric) == level &&
            pmu_metric_needs(schedule->pmu, metric, is_available, planning, events))
            pmu_schedule_add(schedule, (struct pmu_event *)events->data, events->len);
    }
}

static void plan_metrics(struct counting *counting, unsigned deepest)
{
    for (int kind = 0; kind < (int)counting->set->count; kind++) {
        struct planning planning = {counting, kind};
        // An event keeps the name by which it is first chosen.
        struct pmu_event event;
        for (const char *const *name = BASIC; *name; name++)
            if (pmu_event_find(unit_of(counting, kind), *name, &event))
                choose(counting, kind, *name, &event);
        for (unsigned level = 1; level <= MIN(deepest, MAX_LEVEL); level++)
            plan_level(&planning, level);
        plan_level(&planning, 0);
    }
}

/** Resolves a name on every kind of core that has it. */
static struct error *want(struct counting *counting, const char *name, GArray **wanted)
{
    AUTO(error) failure = NULL;
    bool found = false;
    for (int kind = 0; kind < (int)counting->set->count; kind++) {
        struct pmu_event event;
        AUTO(error) error = pmu_event_resolve(unit_of(counting, kind), name, &event);
        if (error && (!failure || failure->code == ENODEV)) {
            g_clear_pointer(&failure, error_destroy);
            failure = g_steal_pointer(&error);
        } else if (!error) {
            found = true;
            if (!choose(counting, event.counters ? kind : -1, name, &event)->refusal &&
                event.counters)
                g_array_append_val(wanted[kind], event);
        }
    }
    return found ? NULL : g_steal_pointer(&failure);
}

char **counting_split_list(const char *list)
{
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    bool in_terms = false, in_braces = false;
    for (const char *start = list, *at = list;; at++) {
        in_terms ^= *at == '/';
        in_braces = *at == '{' || (in_braces && *at != '}');
        if (*at && (*at != ',' || in_terms || in_braces))
            continue;
        g_autofree char *item = g_strndup(start, at - start);
        g_strv_builder_add(items, g_strstrip(item));
        if (!*at)
            return g_strv_builder_end(items);
        start = at + 1;
    }
}

/** `item` is a name, or "{NAME,NAME}" with perhaps an ending for them all. */
static struct error *plan_item(struct counting *counting, char *item)
{
    char *close = *item == '{' ? strchr(item, '}') : NULL;
    if (close)
        *close = '\0';
    g_auto(GStrv) names = counting_split_list(item + (close != NULL));
    GArray *wanted[PMU_MAX_KINDS];
    for (unsigned kind = 0; kind < PMU_MAX_KINDS; kind++)
        wanted[kind] = g_array_new(false, false, sizeof(struct pmu_event));
    struct error *error = NULL;
    for (char **name = names; *name && !error; name++) {
        g_autofree char *whole = g_strconcat(*name, close ? close + 1 : "", NULL);
        error = want(counting, whole, wanted);
    }
    for (unsigned kind = 0; kind < PMU_MAX_KINDS; kind++) {
        if (wanted[kind]->len)
            pmu_schedule_add(counting->schedules[kind], (struct pmu_event *)wanted[kind]->data,
                             wanted[kind]->len);
        g_array_unref(wanted[kind]);
    }
    return error;
}

static void choice_destroy(void *item)
{
    struct choice *choice = item;
    g_free(choice->name);
    g_free(choice->refusal);
    g_free(choice);
}

struct error *counting_create(const struct pmu_set *set, const char *events, unsigned level,
                              struct counting **out)
{
    AUTO(counting) counting = g_new(struct counting, 1);
    const struct host *host = set->units[0].host;
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
    *counting =
        (struct counting){set,
                          host,
                          !try_alone(host, clock),
                          events,
                          g_ptr_array_new_with_free_func(choice_destroy),
                          .counters = g_array_new(false, false, sizeof(struct counter)),
                          .stopwatches = g_array_new(false, false, sizeof(struct stopwatch))};
    for (unsigned kind = 0; kind < set->count; kind++)
        counting->schedules[kind] = pmu_schedule_create(&set->units[kind]);
    g_auto(GStrv) items = events ? counting_split_list(events) : NULL;
    for (char **item = items; item && *item; item++)
        TRY(plan_item(counting, *item));
    if (!events)
        plan_metrics(counting, level);
    *out = g_steal_pointer(&counting);
    return NULL;
}

static int open_event(const struct counting *counting, int kind, const struct pmu_event *event,
                      pid_t pid, int cpu, int leader)
{
    struct perf_event_attr attr =
        pmu_event_attr(unit_of(counting, kind), event, counting->kernel_allowed);
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.inherit = 1;
    attr.disabled = attr.enable_on_exec = leader < 0;
    return counting->host->perf_join(counting->host, &attr, pid, cpu, leader);
}

/** An event that the kernel will not have in its group starts another. */
static void open_group(struct counting *counting, int kind, const struct pmu_group *group,
                       pid_t pid)
{
    struct pmu_group rest = {0};
    struct counter counter = {.group = counting->counters->len};
    int leader = -1;
    for (const struct pmu_event *event = group->events; event < group->events + group->count;
         event++) {
        // The scheduler adds no event but a leader.
        counter.choice = choose(counting, kind, "slots", event);
        counter.fd = open_event(counting, kind, event, pid, -1, leader);
        counter.refusal = counter.fd < 0 ? errno : 0;
        if (counter.refusal && leader >= 0)
            rest.events[rest.count++] = *event;
        else
            g_array_append_val(counting->counters, counter);
        leader = leader < 0 ? counter.fd : leader;
    }
    if (rest.count)
        open_group(counting, kind, &rest, pid);
}

/** An event's own clock runs also while the program is on the other kind of core, so scaling by it
 * would count that time twice. */
static void open_stopwatches(struct counting *counting, int kind, pid_t pid)
{
    const struct pmu_event clock = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
    g_auto(GStrv) ranges = g_strsplit(unit_of(counting, kind)->cpus ?: "", ",", -1);
    for (char **range = ranges; *range; range++) {
        char *end;
        long first = strtol(*range, &end, 10);
        long last = *end == '-' ? strtol(end + 1, NULL, 10) : first;
        for (long cpu = first; cpu <= last; cpu++) {
            struct stopwatch stopwatch = {kind,
                                          open_event(counting, -1, &clock, pid, (int)cpu, -1)};
            g_array_append_val(counting->stopwatches, stopwatch);
        }
    }
}

void counting_open(struct counting *counting, pid_t pid)
{
    for (unsigned i = 0; i < counting->choices->len; i++) {
        const struct choice *choice = counting->choices->pdata[i];
        if (choice->kind < 0 && !choice->refusal)
            open_group(counting, -1, &(struct pmu_group){1, {choice->event}}, pid);
    }
    for (int kind = 0; kind < (int)counting->set->count; kind++) {
        const GArray *groups = counting->schedules[kind]->groups;
        open_stopwatches(counting, kind, pid);
        for (unsigned i = 0; i < groups->len; i++)
            open_group(counting, kind, &g_array_index(groups, struct pmu_group, i), pid);
    }
}

struct totals {
    uint64_t value, enabled_ns, running_ns;
};

static struct totals read_totals(int fd)
{
    struct totals totals;
    return fd >= 0 && read(fd, &totals, sizeof totals) == sizeof totals ? totals
                                                                        : (struct totals){0};
}

static struct pmu_reading blank_reading(const struct counting *counting,
                                        const struct choice *choice)
{
    const struct pmu_event *event = &choice->event;
    bool is_clock = event->type == PERF_TYPE_SOFTWARE && event->config <= PERF_COUNT_SW_TASK_CLOCK;
    bool is_basic = g_strv_contains(BASIC, choice->name);
    return (struct pmu_reading){g_strdup(choice->name),
                                is_clock ? g_strdup("msec") : NULL,
                                PMU_NOT_SUPPORTED,
                                .kind = choice->kind,
                                .incidental = !counting->listed && !is_basic,
                                .count = {*event, .value = NAN, .coverage = NAN}};
}

static struct pmu_reading read_counter(const struct counting *counting,
                                       const struct counter *counter, const uint64_t *kind_ns)
{
    struct pmu_reading reading = blank_reading(counting, counter->choice);
    reading.count.group = counter->group;
    if (counter->refusal) {
        reading.reason = word_refusal(counting, counter->refusal);
        return reading;
    }
    struct totals totals = read_totals(counter->fd);
    bool is_hybrid = reading.kind >= 0 && counting->set->count > 1;
    double coverage = (double)totals.running_ns /
                      (double)MAX(is_hybrid ? kind_ns[reading.kind] : totals.enabled_ns, 1);
    reading.count.coverage = coverage > FULL_COVERAGE ? 1 : coverage;
    reading.state = totals.running_ns ? PMU_COUNTED : PMU_NOT_COUNTED;
    if (totals.running_ns)
        reading.count.value =
            (double)totals.value / reading.count.coverage / (reading.unit ? 1e6 : 1);
    return reading;
}

static const char *table_obstacle(const struct pmu *unit)
{
    struct pmu_event slots;
    if (!pmu_table_metric(unit->table, "retiring"))
        return "there are no formulas here for this CPU; --tables adds any that its vendor has";
    return pmu_event_find(unit, "slots", &slots) ? pmu_event_obstacle(unit, &slots) : NULL;
}

const char *counting_topdown_obstacle(const struct pmu_set *set)
{
    const struct pmu *unit = &set->units[0];
    bool counts =
        set->count > 1 ? perf_access_is_granted(unit->host) : perf_access_has_cycles(unit->host);
    return unit->present && counts ? table_obstacle(unit) : "needs hardware counters";
}

static void add_notices(const struct counting *counting, struct pmu_run *run)
{
    if (!unit_of(counting, 0)->present || !counting->counters->len)
        return;
    if (!counting->kernel_allowed)
        pmu_run_notice(run, "Counters cover user mode only. For the kernel too, run as root or "
                            "`sudo sysctl kernel.perf_event_paranoid=1`.");
    const char *obstacle = counting->listed ? NULL : table_obstacle(unit_of(counting, 0));
    if (obstacle)
        pmu_run_notice(run, "The main top-down classes are missing: %s.%s", obstacle,
                       ABILITIES_MAY_BURST
                           ? " `stallmap PROGRAM` estimates them, and finds their causes."
                           : "");
}

void counting_read(const struct counting *counting, struct pmu_run *run)
{
    uint64_t kind_ns[PMU_MAX_KINDS] = {0}, all_ns = 0;
    for (unsigned i = 0; i < counting->stopwatches->len; i++) {
        struct stopwatch stopwatch = g_array_index(counting->stopwatches, struct stopwatch, i);
        uint64_t ns = read_totals(stopwatch.fd).value;
        kind_ns[stopwatch.kind] += ns;
        all_ns += ns;
    }
    for (unsigned kind = 0; all_ns && kind < counting->set->count; kind++)
        run->time_shares[kind] = (double)kind_ns[kind] / (double)all_ns;
    for (unsigned i = 0; i < counting->counters->len; i++) {
        struct pmu_reading reading =
            read_counter(counting, &g_array_index(counting->counters, struct counter, i), kind_ns);
        g_array_append_val(run->readings, reading);
    }
    for (unsigned i = 0; counting->listed && i < counting->choices->len; i++) {
        const struct choice *choice = counting->choices->pdata[i];
        if (choice->refusal) {
            struct pmu_reading reading = blank_reading(counting, choice);
            reading.reason = g_strdup(choice->refusal);
            g_array_append_val(run->readings, reading);
        }
    }
    add_notices(counting, run);
}

void counting_destroy(struct counting *counting)
{
    for (unsigned i = counting->counters->len; i--;)
        fd_release(&g_array_index(counting->counters, struct counter, i).fd);
    for (unsigned i = 0; i < counting->stopwatches->len; i++)
        fd_release(&g_array_index(counting->stopwatches, struct stopwatch, i).fd);
    for (unsigned kind = 0; kind < counting->set->count; kind++)
        pmu_schedule_destroy(counting->schedules[kind]);
    g_array_unref(counting->counters);
    g_array_unref(counting->stopwatches);
    g_ptr_array_unref(counting->choices);
    g_free(counting);
}
