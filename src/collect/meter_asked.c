#include "collect/meter_asked.h"

#include "collect/counting.h"
#include "host/perf_access.h"

#include <errno.h>

enum {
    ASKED_HZ = 991,
    USUAL_PRECISION = 2,
    MOST_EVENTS = 32
};

struct asking {
    const struct pmu_set *set;
    struct meter_asked *asked;
    struct pmu_schedule *schedules[PMU_MAX_KINDS];
    bool leads;
};

static bool is_software(const struct pmu_event *event, uint64_t config)
{
    return event->type == PERF_TYPE_SOFTWARE && event->config == config;
}

static bool is_timer(const struct pmu_event *event)
{
    return is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
           is_software(event, PERF_COUNT_SW_TASK_CLOCK);
}

static bool is_page_fault(const struct pmu_event *event)
{
    return is_software(event, PERF_COUNT_SW_PAGE_FAULTS) ||
           is_software(event, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
           is_software(event, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static void set_period(struct meter *meter, const char *name)
{
    const char *term = strstr(name, "period=");
    uint64_t period = term ? g_ascii_strtoull(term + strlen("period="), NULL, 0) : 0;
    meter->attr.freq = !period;
    meter->attr.sample_period =
        period ?: MIN(ASKED_HZ, perf_access_max_frequency(meter->unit->host));
    // With a fixed period, that field would make a software event sample every time.
    meter->attr.sample_type |= period ? 0 : PERF_SAMPLE_PERIOD;
}

static struct error *refusal(const struct pmu *unit, const char *name, int code)
{
    if (code == EACCES || code == EPERM)
        return error_create("cannot sample %s: it needs root, or a lower "
                            "kernel.perf_event_paranoid",
                            name);
    if (!unit->present && code == ENOENT)
        return error_create("cannot sample %s: there are no hardware counters here; leave out -e "
                            "for estimates, or name a software event such as page-faults",
                            name);
    return error_create("cannot sample %s: the kernel refuses it (%s); see whether `stallmap stat "
                        "-e` counts it",
                        name, g_strerror(code));
}

/** In all modes or, failing that, in user mode. */
static int try_modes(struct meter *meter, const struct pmu_event *event)
{
    unsigned precision = event->counters ? USUAL_PRECISION : 0;
    int code = meter_try_precisely(meter, precision, 0);
    // In user mode alone, what happens only in the kernel would open and never be sampled.
    if ((code != EACCES && code != EPERM) || event->modes || counting_happens_in_kernel(event) ||
        event->type == PERF_TYPE_TRACEPOINT)
        return code;
    meter->attr.exclude_kernel = meter->attr.exclude_hv = 1;
    return meter_try_precisely(meter, precision, 0);
}

static struct error *add_meter(struct asking *asking, unsigned kind, const char *name,
                               const struct pmu_event *event)
{
    const struct pmu *unit = &asking->set->units[kind];
    if (event->counters && !unit->present)
        return refusal(unit, name, ENOENT);
    if (event->counters & PMU_TOPDOWN_FIELDS)
        return error_create("cannot sample %s: it can only be counted; leave out -e, and the "
                            "report has its class",
                            name);
    AUTO(meter)
    meter = meter_create(asking->set, kind, METER_ASKED, g_strdup(name),
                         pmu_event_attr(unit, event, true));
    set_period(meter, name);
    int code = try_modes(meter, event);
    if (code)
        return refusal(unit, name, code);
    meter->event.precise |= is_page_fault(event);
    meter->event.unwound = true;
    meter->event.leads = asking->leads;
    if (event->counters)
        pmu_schedule_add(asking->schedules[kind], event, 1);
    else
        meter->unit = NULL;
    g_ptr_array_add(asking->asked->meters, g_steal_pointer(&meter));
    return NULL;
}

static struct error *ask(struct asking *asking, const char *name)
{
    AUTO(error) failure = NULL;
    bool found = false;
    for (unsigned kind = 0; kind < asking->set->count; kind++) {
        struct pmu_event event;
        AUTO(error) error = pmu_event_resolve(&asking->set->units[kind], name, &event);
        if (error && (!failure || failure->code == ENODEV)) {
            g_clear_pointer(&failure, error_destroy);
            failure = g_steal_pointer(&error);
        } else if (!error) {
            found = true;
            if (asking->leads && is_timer(&event))
                asking->asked->clock = CLOCK_TIMER;
            else
                TRY(add_meter(asking, kind, name, &event));
            if (!event.counters)
                break;
        }
    }
    return found ? NULL : g_steal_pointer(&failure);
}

static struct error *ask_all(struct asking *asking, const char *list)
{
    // Each event is sampled by itself, so groups mean nothing.
    g_auto(GStrv) pieces = g_strsplit_set(list, "{}", -1);
    g_autofree char *flat = g_strjoinv("", pieces);
    g_auto(GStrv) names = counting_split_list(flat);
    if (g_strv_length(names) > MOST_EVENTS)
        return error_create("-e takes at most %d events; record the others in another run",
                            MOST_EVENTS);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **name = names; *name; name++) {
        asking->leads = name == names;
        if (!g_hash_table_add(seen, pmu_table_key(*name)))
            continue;
        if (asking->leads && g_str_equal(*name, "cycles") &&
            perf_access_has_cycles(asking->set->units[0].host))
            asking->asked->clock = CLOCK_CYCLES;
        else
            TRY(ask(asking, *name));
    }
    return NULL;
}

struct error *meter_asked_parse(const struct pmu_set *set, const char *list,
                                struct meter_asked *asked)
{
    struct asking asking = {set, .asked = asked};
    for (unsigned kind = 0; kind < set->count; kind++)
        asking.schedules[kind] = pmu_schedule_create(&set->units[kind]);
    struct error *error = ask_all(&asking, list);
    for (unsigned kind = 0; kind < set->count; kind++) {
        asked->uses_core |= asking.schedules[kind]->groups->len > 0;
        asked->take_turns |= asking.schedules[kind]->groups->len > 1;
        pmu_schedule_destroy(asking.schedules[kind]);
    }
    return error;
}
