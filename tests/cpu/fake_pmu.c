#include "cpu/fake_pmu.h"

#include "test.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    OTHER_TYPES =
        10, /* the first kind of core has PERF_TYPE_RAW; an Arm's and the rest follow this */
    SLOTS = 0x400,
    LOADS = 0x1cd,
    LOADS_AUX = 0x8203,
    ANY_THREAD = 1 << 21,
    CPUS_EACH = 2
};

static unsigned count_kinds(const struct fake_cpu *cpu)
{
    unsigned kinds = 0;
    while (kinds < FAKE_KINDS && cpu->cores[kinds].design)
        kinds++;
    return kinds;
}

static uint32_t type_of(const struct fake_cpu *cpu, unsigned kind)
{
    return kind || cpu->cores[0].design == FAKE_ARM ? OTHER_TYPES + kind : PERF_TYPE_RAW;
}

static unsigned count_fields(const struct fake_cpu *cpu, unsigned kind)
{
    enum fake_design design = cpu->guest ? FAKE_NONE : cpu->cores[kind].design;
    return design == FAKE_ICELAKE ? 4 : design == FAKE_SAPPHIRE || design == FAKE_LION ? 8 : 0;
}

static bool is_generic(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static bool is_field(const struct perf_event_attr *attr)
{
    return !is_generic(attr) && (attr->config & ~0x700ULL) == 0x8000;
}

/** What a group asks of a core. */
struct demand {
    unsigned general, low, cycles, instructions;
    uint64_t frontend;
    bool clash;
};

static void add_demand(struct demand *demand, enum fake_design design,
                       const struct perf_event_attr *attr)
{
    uint64_t config = attr->config, code = config & 0xff;
    if (is_generic(attr)) {
        bool is_cycles = attr->type == PERF_TYPE_HARDWARE && !(uint32_t)config;
        *(is_cycles ? &demand->cycles : &demand->general) += 1;
        demand->low += attr->type == PERF_TYPE_HW_CACHE && design <= FAKE_SAPPHIRE;
    } else if (config == (design == FAKE_ZEN ? 0x76 : design == FAKE_ARM ? 0x11 : 0x3c)) {
        demand->cycles++;
    } else if (design >= FAKE_ZEN) {
        demand->general += design == FAKE_ZEN && (config & 0xf000000ff) == 3 ? 2 : 1;
    } else if (config == 0xc0) {
        demand->instructions++;
    } else if (code) {
        demand->general++;
        demand->low +=
            design <= FAKE_SAPPHIRE && ((code >= 0x48 && code <= 0x8b) || code >> 4 == 0xd);
        demand->clash |= attr->config1 && demand->frontend && demand->frontend != attr->config1;
        demand->frontend = attr->config1 ?: demand->frontend;
    }
}

bool fake_pmu_fits(const struct fake_pmu *fake, const struct fake_event *event, unsigned held)
{
    const struct fake_core *core = &fake->cpu.cores[event->kind];
    struct demand demand = {.cycles = held};
    for (unsigned i = 0; i < fake->events->len; i++) {
        const struct fake_event *member = &g_array_index(fake->events, struct fake_event, i);
        if (member->group == event->group && member != event && member->kind >= 0)
            add_demand(&demand, core->design, &member->attr);
    }
    add_demand(&demand, core->design, &event->attr);
    unsigned on_fixed = (demand.cycles && core->design != FAKE_ZEN) + (demand.instructions > 0);
    return !demand.clash && demand.low <= 4 &&
           demand.general + demand.cycles + demand.instructions - on_fixed <= core->counters;
}

static bool is_intel(enum fake_design design)
{
    return design && design < FAKE_ZEN;
}

static int check_branch_stack(const struct fake_cpu *cpu, const struct perf_event_attr *attr)
{
    if (cpu->guest || cpu->cores[0].design == FAKE_ARM)
        return EOPNOTSUPP;
    return cpu->brs && (attr->freq || attr->config != 0xc4) ? EINVAL : 0;
}

static int check_sampling(const struct fake_cpu *cpu, const struct fake_event *event,
                          const struct fake_event *leader)
{
    const struct perf_event_attr *attr = &event->attr;
    enum fake_design design = cpu->cores[event->kind].design;
    if (attr->precise_ip && design != FAKE_ARM && (cpu->guest || !is_intel(design)))
        return EOPNOTSUPP;
    if (!attr->sample_period)
        return attr->precise_ip ? EINVAL : 0;
    if (count_fields(cpu, event->kind) && is_field(attr))
        return EINVAL;
    if (design == FAKE_SAPPHIRE && attr->config == LOADS &&
        attr->sample_type & PERF_SAMPLE_DATA_SRC && (!leader || leader->attr.config != LOADS_AUX))
        return ENODATA;
    return attr->sample_type & PERF_SAMPLE_BRANCH_STACK ? check_branch_stack(cpu, attr) : 0;
}

static int check_ibs(const struct fake_cpu *cpu, const struct perf_event_attr *attr)
{
    bool filtered = cpu->swfilt && attr->config2 & 1;
    return attr->exclude_hv || (attr->exclude_kernel && !filtered) ? EINVAL : 0;
}

/** 0, or an errno. */
static int check(const struct fake_pmu *fake, struct fake_event *event,
                 const struct fake_event *leader)
{
    const struct perf_event_attr *attr = &event->attr;
    if (fake->cpu.unprivileged && !attr->exclude_kernel)
        return EACCES;
    if ((attr->inherit && attr->sample_type & PERF_SAMPLE_READ) ||
        (leader && leader->attr.clockid != attr->clockid))
        return EINVAL;
    if (attr->type == PERF_TYPE_SOFTWARE)
        return 0;
    if (attr->type == FAKE_IBS_TYPE)
        return check_ibs(&fake->cpu, attr);
    // With no unit in its upper half, a generic event goes to the first kind of core.
    uint32_t type = is_generic(attr) ? attr->config >> 32 ?: type_of(&fake->cpu, 0) : attr->type;
    for (unsigned kind = 0; kind < count_kinds(&fake->cpu); kind++)
        event->kind = type == type_of(&fake->cpu, kind) ? (int)kind : event->kind;
    if (event->kind < 0)
        return ENOENT;
    enum fake_design design = fake->cpu.cores[event->kind].design;
    if (design == FAKE_ZEN && attr->type == PERF_TYPE_HW_CACHE &&
        (attr->config & 0xff) == PERF_COUNT_HW_CACHE_LL)
        return ENOENT;
    if (!is_generic(attr) && attr->config & ANY_THREAD && fake->cpu.unprivileged)
        return EACCES;
    if (check_sampling(&fake->cpu, event, leader))
        return check_sampling(&fake->cpu, event, leader);
    unsigned fields = count_fields(&fake->cpu, event->kind);
    if (fields && attr->sample_period == 0 && leader && leader->attr.sample_period &&
        is_field(attr))
        return EINVAL;
    if (fields && is_field(attr) &&
        (!leader || leader->attr.config != SLOTS || (attr->config >> 8 & 7) >= fields))
        return EINVAL;
    return (leader && leader->kind != event->kind) || !fake_pmu_fits(fake, event, false) ? EINVAL
                                                                                         : 0;
}

static int join(const struct host *host, struct perf_event_attr *attr, pid_t pid, int cpu,
                int leader_fd)
{
    struct fake_pmu *fake = (struct fake_pmu *)host;
    const struct fake_event *leader =
        leader_fd < 0 ? NULL : &g_array_index(fake->events, struct fake_event, leader_fd);
    struct fake_event event = {*attr, pid, cpu, -1,
                               .group = leader ? leader->group : ++fake->serial};
    int code = check(fake, &event, leader);
    if (pid == FAKE_PID) {
        assert_true(attr->inherit && attr->disabled == !leader && attr->enable_on_exec == !leader);
        fake->refusals += code != 0;
        fake->groups += !code && !leader && event.kind >= 0;
    }
    if (code) {
        errno = code;
        return -1;
    }
    g_autofree char *name = g_strdup_printf("event-%u", event.number = ++fake->opened);
    int fd = memfd_create(name, MFD_CLOEXEC);
    // What the caller counts of itself is never 0, and whatever samples can be mapped.
    assert_int_equal(pid ? 0 : pwrite(fd, &(uint64_t){FAKE_RUN_NS}, sizeof(uint64_t), 0) - 8, 0);
    assert_int_equal(attr->sample_period ? ftruncate(fd, 1 << 20) : 0, 0);
    g_array_set_size(fake->events, MAX(fake->events->len, (unsigned)fd + 1));
    g_array_index(fake->events, struct fake_event, fd) = event;
    return fd;
}

static int open_alone(const struct host *host, struct perf_event_attr *attr, pid_t pid, int cpu)
{
    return join(host, attr, pid, cpu, -1);
}

static double rate_of(const struct fake_cpu *cpu, const struct fake_event *event)
{
    if (event->kind < 0)
        return 1;
    if (is_field(&event->attr) && !count_fields(cpu, event->kind))
        return 0;
    for (const struct fake_rate *rate = cpu->cores[event->kind].rates; rate && rate->config; rate++)
        if (rate->config == event->attr.config && !is_generic(&event->attr))
            return rate->per_ns;
    return 0.01 + (double)(event->attr.config % 997) / 997;
}

static double running_ns(const struct fake_pmu *fake, const struct fake_event *event)
{
    if (event->kind < 0)
        return event->cpu < 0
                   ? FAKE_RUN_NS
                   : FAKE_RUN_NS * fake->cpu.cores[event->cpu / CPUS_EACH].time_share / CPUS_EACH;
    if (fake->cpu.starved || !fake_pmu_fits(fake, event, fake->cpu.watchdog))
        return 0;
    unsigned turns = 0;
    for (unsigned i = 0; i < fake->events->len; i++) {
        const struct fake_event *other = &g_array_index(fake->events, struct fake_event, i);
        turns += other->pid == FAKE_PID && other->kind == event->kind && other->attr.disabled;
    }
    double share = count_kinds(&fake->cpu) > 1 ? fake->cpu.cores[event->kind].time_share : 1;
    return FAKE_RUN_NS * share / turns;
}

void fake_pmu_run(struct fake_pmu *fake)
{
    for (unsigned fd = 0; fd < fake->events->len; fd++) {
        const struct fake_event *event = &g_array_index(fake->events, struct fake_event, fd);
        if (event->pid != FAKE_PID)
            continue;
        double running = running_ns(fake, event);
        uint64_t totals[] = {(uint64_t)(running * rate_of(&fake->cpu, event)), FAKE_RUN_NS,
                             (uint64_t)running};
        assert_int_equal(pwrite((int)fd, totals, sizeof totals, 0), sizeof totals);
    }
}

static G_GNUC_PRINTF(4, 5) void put(const struct fake_pmu *fake, const char *folder,
                                    const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *path = g_build_filename(fake->host.root, folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0700);
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void put_sampling(const struct fake_pmu *fake, const char *unit, unsigned kind)
{
    static const char ibs[] = "sys/bus/event_source/devices/ibs_op";
    enum fake_design design = fake->cpu.cores[kind].design;
    if (is_intel(design))
        put(fake, unit, "events/mem-loads", "event=%s,ldlat=3\n",
            design == FAKE_ATOM ? "0xd0,umask=0x5" : "0xcd,umask=0x1");
    if (fake->cpu.guest || design == FAKE_ARM)
        return;
    put(fake, unit, "caps/max_precise", "%d\n", is_intel(design) ? 3 : 0);
    put(fake, unit, "caps/branches", "%d\n", is_intel(design) ? 32 : 16);
    if (design == FAKE_SAPPHIRE)
        put(fake, unit, "events/mem-loads-aux", "event=0x03,umask=0x82\n");
    if (design == FAKE_ZEN)
        put(fake, ibs, "type", "%d\n", FAKE_IBS_TYPE);
    if (fake->cpu.swfilt)
        put(fake, ibs, "format/swfilt", "config2:0\n");
}

static void put_unit(const struct fake_pmu *fake, unsigned kind)
{
    static const char *const names[] = {"cpu_core", "cpu_atom", "cpu_lowpower"};
    const struct fake_cpu *cpu = &fake->cpu;
    bool is_arm = cpu->cores[0].design == FAKE_ARM, is_hybrid = count_kinds(cpu) > 1;
    g_autofree char *unit = g_strconcat("sys/bus/event_source/devices/",
                                        is_arm      ? "armv8_pmuv3_0"
                                        : is_hybrid ? names[kind]
                                                    : "cpu",
                                        NULL);
    put(fake, unit, "type", "%u\n", type_of(cpu, kind));
    put(fake, unit, "format/event", "%s\n",
        is_arm                             ? "config:0-15"
        : cpu->cores[0].design == FAKE_ZEN ? "config:0-7,32-35"
                                           : "config:0-7");
    put(fake, unit, "format/umask", "config:8-15\n");
    put(fake, unit, "format/cmask", "config:24-31\n");
    put(fake, unit, "format/ldlat", "config1:0-15\n");
    put_sampling(fake, unit, kind);
    if (is_arm || is_hybrid)
        put(fake, unit, "cpus", "%u-%u\n", kind * CPUS_EACH, (kind + 1) * CPUS_EACH - 1);
    if (count_fields(cpu, kind))
        put(fake, unit, "events/slots", "event=0x00,umask=0x4\n");
    if (count_fields(cpu, kind) > 4)
        put(fake, unit, "events/topdown-heavy-ops", "event=0x00,umask=0x84\n");
}

struct fake_pmu *fake_pmu_create(struct fake_cpu cpu)
{
    struct fake_pmu *fake = g_new(struct fake_pmu, 1);
    *fake = (struct fake_pmu){{g_mkdtemp(g_strdup("host-XXXXXX")), open_alone, join},
                              cpu,
                              .events = g_array_new(false, true, sizeof(struct fake_event))};
    g_auto(GStrv) id = g_strsplit(cpu.id, " ", -1);
    if (g_str_equal(id[0], "Arm"))
        put(fake, "proc", "cpuinfo",
            "CPU implementer\t: %s\nCPU variant\t: 0x0\nCPU part\t: %s\nCPU revision\t: %s\n",
            id[1], id[2], id[3]);
    else
        put(fake, "proc", "cpuinfo",
            "vendor_id\t: %s\ncpu family\t: %s\nmodel\t\t: %ld\nmodel name\t: A\nstepping\t: %s\n"
            "flags\t\t: fpu%s\n",
            id[0], id[1], strtol(id[2], NULL, 0), id[3], cpu.guest ? " hypervisor" : "");
    put(fake, "proc/sys/kernel", "nmi_watchdog", "%d\n", cpu.watchdog);
    put(fake, "sys/devices/system/cpu", "smt/active", "%d\n", cpu.smt);
    for (unsigned kind = 0; kind < count_kinds(&cpu); kind++)
        put_unit(fake, kind);
    return fake;
}

void fake_pmu_destroy(struct fake_pmu *fake)
{
    g_free((char *)fake->host.root);
    g_array_unref(fake->events);
    g_free(fake);
}
