/* The rules are those of Linux's arch/x86/events. */
#include "collect/meter_sources.h"

#include "host/perf_access.h"

enum {
    // Primes, so as to fall in step neither with each other nor with the samples of time.
    INSTRUCTIONS_HZ = 499,
    LOCATOR_HZ = 241,
    BRANCHES_HZ = 127,
    LOADS_HZ = 503,
    OPS_HZ = 1009,            /* about one op in three is an access */
    BRS_PERIOD = 2000003,     /* it takes no frequency */
    BRS_EVENT = 0xc4,         /* taken branches, the only event that it takes */
    PRECISE = 2,              /* level 3 fits only one counter, for which events would compete */
    IBS_COUNTS_OPS = 1 << 19, /* and not cycles, which would favour slow loads */
    IBS_SOFTWARE_FILTER = 1,
};

static const uint64_t ACCESS_FIELDS = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;

static struct perf_event_attr at_frequency(const struct pmu *unit, struct perf_event_attr attr,
                                           unsigned frequency)
{
    attr.freq = 1;
    attr.sample_freq = MIN(frequency, perf_access_max_frequency(unit->host));
    attr.sample_type |= PERF_SAMPLE_PERIOD;
    return attr;
}

static bool resolves(const struct pmu *unit, const char *name, struct pmu_event *event)
{
    AUTO(error) error = pmu_event_resolve(unit, name, event);
    return !error;
}

/** NULL if the unit has no such event. */
static struct meter *sampling(const struct pmu_set *set, unsigned kind, enum meter_role role,
                              const char *name, unsigned frequency)
{
    const struct pmu *unit = &set->units[kind];
    struct pmu_event event;
    if (!unit->present || !resolves(unit, name, &event))
        return NULL;
    return meter_create(set, kind, role, g_strdup(name),
                        at_frequency(unit, pmu_event_attr(unit, &event, false), frequency));
}

struct meter *meter_sources_instructions(const struct pmu_set *set, unsigned kind)
{
    // The plain event's precise samples shun the instructions that follow a stall.
    const char *even = "INST_RETIRED.PREC_DIST";
    AUTO(meter)
    precise = pmu_table_entry(set->units[kind].table, even)
                  ? sampling(set, kind, METER_INSTRUCTIONS, even, INSTRUCTIONS_HZ)
                  : NULL;
    if (precise && !meter_try_precisely(precise, PRECISE, PRECISE))
        return g_steal_pointer(&precise);
    AUTO(meter) plain = sampling(set, kind, METER_INSTRUCTIONS, "instructions", INSTRUCTIONS_HZ);
    return plain && !meter_try_precisely(plain, PRECISE, 0) ? g_steal_pointer(&plain) : NULL;
}

struct meter *meter_sources_locator(const struct pmu_set *set, unsigned kind,
                                    const struct pmu_metric *class)
{
    // Only an event that is counted as an instruction retires belongs to that instruction.
    g_auto(GStrv) names = g_strsplit(class->locate ?: "", ",", 2);
    const char *name = *names && strstr(*names, "_RETIRED.")            ? *names
                       : g_str_equal(class->name, "branch_mispredicts") ? "branch-misses"
                                                                        : NULL;
    AUTO(meter) meter = name ? sampling(set, kind, METER_LOCATOR, name, LOCATOR_HZ) : NULL;
    if (!meter || meter_try_precisely(meter, PRECISE, PRECISE))
        return NULL;
    meter->event.locates = class->name;
    return g_steal_pointer(&meter);
}

static bool is_amd(const struct pmu_set *set)
{
    return g_str_has_prefix(set->id, "AuthenticAMD");
}

struct meter *meter_sources_branches(const struct pmu_set *set, unsigned kind)
{
    AUTO(meter)
    meter = pmu_capability(&set->units[kind], "branches")
                ? sampling(set, kind, METER_BRANCHES, "branches", BRANCHES_HZ)
                : NULL;
    if (!meter)
        return NULL;
    meter->attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
    meter->attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
    if (!meter_try(meter))
        return g_steal_pointer(&meter);
    meter->attr.config = BRS_EVENT;
    meter->attr.freq = 0;
    meter->attr.sample_period = BRS_PERIOD;
    return is_amd(set) && !meter_try(meter) ? g_steal_pointer(&meter) : NULL;
}

static bool offers(const struct pmu *unit, const char *name, const char *file)
{
    g_autofree char *text = host_read(unit->host, PMU_DEVICES "/%s/%s", name, file);
    return text;
}

static struct meter *load_latency(const struct pmu_set *set, unsigned kind)
{
    const struct pmu *unit = &set->units[kind];
    AUTO(meter) meter = sampling(set, kind, METER_ACCESSES, "mem-loads", LOADS_HZ);
    if (!meter)
        return NULL;
    meter->attr.sample_type |= ACCESS_FIELDS;
    if (offers(unit, unit->name, "events/mem-loads-aux"))
        meter->group.count = resolves(unit, "mem-loads-aux", meter->group.events);
    return meter_try_precisely(meter, PRECISE, PRECISE) ? NULL : g_steal_pointer(&meter);
}

static struct meter *op_samples(const struct pmu_set *set, unsigned kind)
{
    const struct pmu *unit = &set->units[kind];
    g_autofree char *type = host_read(unit->host, PMU_DEVICES "/ibs_op/type");
    if (!type || kind)
        return NULL;
    // Without the kernel's filter, IBS takes no exclusion at all, and so needs privilege.
    bool filters = offers(unit, "ibs_op", "format/swfilt");
    struct perf_event_attr attr = {.type = g_ascii_strtoull(type, NULL, 10),
                                   .config = IBS_COUNTS_OPS,
                                   .config2 = filters ? IBS_SOFTWARE_FILTER : 0,
                                   .exclude_kernel = filters,
                                   .sample_type = ACCESS_FIELDS};
    AUTO(meter)
    meter = meter_create(set, kind, METER_ACCESSES, g_strdup("ibs_op"),
                         at_frequency(unit, attr, OPS_HZ));
    return meter_try(meter) ? NULL : g_steal_pointer(&meter);
}

struct meter *meter_sources_accesses(const struct pmu_set *set, unsigned kind)
{
    const struct pmu *unit = &set->units[kind];
    return offers(unit, unit->name, "events/mem-loads") ? load_latency(set, kind)
                                                        : op_samples(set, kind);
}

/** `otherwise` is the reason on a machine that has counters and is no guest. */
static const char *obstacle(const struct pmu_set *set, const char *otherwise)
{
    const struct pmu *unit = &set->units[0];
    if (!unit->present || !perf_access_is_granted(unit->host))
        return "needs hardware counters";
    return perf_access_is_virtual(unit->host)
               ? "the hypervisor does not pass them on: use a bare-metal machine"
               : otherwise;
}

const char *meter_sources_precise_obstacle(const struct pmu_set *set)
{
    AUTO(meter) meter = meter_sources_instructions(set, 0);
    if (meter && meter->event.precise)
        return NULL;
    return obstacle(set, "needs Intel's PEBS, from Haswell on");
}

const char *meter_sources_branches_obstacle(const struct pmu_set *set)
{
    AUTO(meter) meter = meter_sources_branches(set, 0);
    if (meter)
        return NULL;
    return obstacle(set, is_amd(set) ? "needs Zen 4 and Linux 6.1, or a Zen 3 server and a kernel "
                                       "built with CONFIG_PERF_EVENTS_AMD_BRS"
                                     : "needs Intel's LBR or Arm's BRBE, and a kernel that knows "
                                       "this CPU");
}

const char *meter_sources_accesses_obstacle(const struct pmu_set *set)
{
    AUTO(meter) meter = meter_sources_accesses(set, 0);
    if (meter)
        return NULL;
    if (offers(&set->units[0], "ibs_op", "type"))
        return "IBS needs Linux 6.2, and root or `sudo sysctl kernel.perf_event_paranoid=1`";
    return obstacle(set, is_amd(set) ? "the firmware has IBS turned off: turn it on in its setup"
                                     : "needs Intel's PEBS or AMD's IBS; for Arm's SPE, read the "
                                       "output of `perf inject --itrace`");
}
