#include "cpu/pmu.h"

#include "cpu/embedded.h"
#include "cpu/identify.h"

#include <math.h>

/* The columns of data/counters/cpus.txt. */
enum {
    COLUMN_MODEL,
    COLUMN_PATTERN,
    COLUMN_EXAMPLE,
    COLUMN_TABLES
};

enum {
    MAX_COUNTERS = 16
};

/* In the order of the tables in a row. */
static const char *const HYBRID_NAMES[] = {"cpu_core", "cpu_atom", "cpu_lowpower"};

bool pmu_id_matches(const char *pattern, const char *id)
{
    g_autofree char *whole = g_strdup_printf("^(%s)(-[0-9A-F]+)*$", pattern);
    g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_CASELESS, 0, NULL);
    return regex && g_regex_match(regex, id, 0, NULL);
}

/** The columns of the first row with that model, or else for that id; or NULL. */
static char **find_row(const char *model, const char *id)
{
    g_auto(GStrv) lines = embedded_lines("cpus.txt");
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) row = g_regex_split_simple(" +", *line, 0, 0);
        if (model ? g_ascii_strcasecmp(row[COLUMN_MODEL], model) == 0
                  : pmu_id_matches(row[COLUMN_PATTERN], id))
            return g_steal_pointer(&row);
    }
    return NULL;
}

char **pmu_models(void)
{
    char **lines = embedded_lines("cpus.txt");
    for (char **line = lines; *line; line++)
        *strchrnul(*line, ' ') = '\0';
    return lines;
}

static struct pmu *add_unit(struct pmu_set *set, const char *name, const char *table)
{
    struct pmu *unit = &set->units[set->count++];
    *unit =
        (struct pmu){g_strdup(name), pmu_table_create(table), .type = PERF_TYPE_RAW, .smt = NAN};
    unit->counters = unit->table->counters;
    return unit;
}

static void add_named_units(struct pmu_set *set, char **row)
{
    unsigned kinds = row ? g_strv_length(row + COLUMN_TABLES) : 1;
    for (unsigned i = 0; i < MIN(kinds, G_N_ELEMENTS(HYBRID_NAMES)); i++)
        add_unit(set, kinds > 1 ? HYBRID_NAMES[i] : "cpu", row ? row[COLUMN_TABLES + i] : NULL);
}

struct error *pmu_set_named(const char *model, struct pmu_set **out)
{
    g_auto(GStrv) row = model ? find_row(model, NULL) : NULL;
    if (model && !row) {
        g_auto(GStrv) models = pmu_models();
        g_autofree char *list = g_strjoinv(", ", models);
        return error_create("there is no counter table for '%s'; choose from %s", model, list);
    }
    struct pmu_set *set = *out = g_new0(struct pmu_set, 1);
    set->model = row ? g_strdup(row[COLUMN_MODEL]) : NULL;
    set->id = g_strdup(row ? row[COLUMN_EXAMPLE] : "");
    add_named_units(set, row);
    return NULL;
}

static unsigned number_in(const char *cpuinfo, const char *key)
{
    g_autofree char *text = identify_field(cpuinfo, key);
    return text ? g_ascii_strtoull(text, NULL, 0) : 0;
}

static char *read_id(const struct host *host)
{
    g_autofree char *info = host_read(host, "/proc/cpuinfo");
    g_autofree char *vendor = info ? identify_field(info, "vendor_id") : NULL;
    if (vendor)
        return g_strdup_printf("%s-%u-%X-%X", vendor, number_in(info, "cpu family"),
                               number_in(info, "model"), number_in(info, "stepping"));
    if (info && number_in(info, "CPU implementer"))
        return g_strdup_printf("Arm-%X-%X-%X-%X", number_in(info, "CPU implementer"),
                               number_in(info, "CPU part"), number_in(info, "CPU variant"),
                               number_in(info, "CPU revision"));
    return g_strdup("");
}

/** The place of a unit's table in a row. */
static unsigned kind_of(const char *name)
{
    for (unsigned i = 0; i < G_N_ELEMENTS(HYBRID_NAMES); i++)
        if (g_str_equal(name, HYBRID_NAMES[i]))
            return i;
    return 0;
}

static int by_kind(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    return (int)kind_of(first) - (int)kind_of(second) ?: strcmp(first, second);
}

/** A core's unit is called "cpu", or lists its CPUs in "cpus". The others have a "cpumask". */
static GPtrArray *list_core_units(const struct host *host)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = g_strconcat(host->root, PMU_DEVICES, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *cpus = host_read(host, PMU_DEVICES "/%s/cpus", name);
        if (g_str_equal(name, "cpu") || (cpus && g_ascii_isdigit(*cpus)))
            g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, by_kind);
    return names;
}

/** How many of an event that has no fixed counter go into one group. Hypervisors grant fewer than
 * the core has. The kernel checks a group only if it is to be enabled. */
static unsigned probe_counters(const struct pmu *unit, uint64_t event)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
                                   .config = event | (unit->cpus ? (uint64_t)unit->type << 32 : 0),
                                   .disabled = 1,
                                   .enable_on_exec = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    int fds[MAX_COUNTERS] = {unit->host->perf_open(unit->host, &attr, 0, -1)};
    attr.disabled = attr.enable_on_exec = 0;
    unsigned count = 0;
    while (fds[count] >= 0 && ++count < MAX_COUNTERS)
        fds[count] = unit->host->perf_join(unit->host, &attr, 0, -1, fds[0]);
    for (unsigned i = count; i--;)
        close(fds[i]);
    return count;
}

static double read_number(const struct host *host, const char *path)
{
    g_autofree char *text = host_read(host, "%s", path);
    return text ? g_ascii_strtod(text, NULL) : 0;
}

static void add_present_unit(struct pmu_set *set, const struct host *host, const char *name,
                             char **row, bool hybrid)
{
    unsigned kinds = row ? g_strv_length(row + COLUMN_TABLES) : 0;
    unsigned kind = kinds == 1 && !hybrid ? 0 : kind_of(name);
    struct pmu *unit = add_unit(set, name, kind < kinds ? row[COLUMN_TABLES + kind] : NULL);
    g_autofree char *type = host_read(host, PMU_DEVICES "/%s/type", name);
    g_autofree char *cpus = host_read(host, PMU_DEVICES "/%s/cpus", name);
    unit->host = host;
    unit->present = true;
    unit->type = type ? g_ascii_strtoull(type, NULL, 10) : PERF_TYPE_RAW;
    unit->cpus = hybrid && cpus ? g_strdup(g_strstrip(cpus)) : NULL;
    unit->watchdog = read_number(host, "/proc/sys/kernel/nmi_watchdog") > 0;
    unit->smt = read_number(host, "/sys/devices/system/cpu/smt/active") > 0;
    // Arm cores need not count branches, and have no fixed counter for instructions.
    unsigned granted = probe_counters(unit, PERF_COUNT_HW_BRANCH_MISSES)
                           ?: probe_counters(unit, PERF_COUNT_HW_INSTRUCTIONS);
    if (granted)
        unit->counters = kind < kinds ? MIN(granted, unit->counters) : granted;
}

struct pmu_set *pmu_set_detect(const struct host *host)
{
    struct pmu_set *set = g_new0(struct pmu_set, 1);
    set->id = read_id(host);
    g_auto(GStrv) row = find_row(NULL, set->id);
    set->model = row ? g_strdup(row[COLUMN_MODEL]) : NULL;
    g_autoptr(GPtrArray) names = list_core_units(host);
    for (unsigned i = 0; i < MIN(names->len, PMU_MAX_KINDS); i++)
        add_present_unit(set, host, names->pdata[i], row, names->len > 1);
    if (!set->count)
        add_unit(set, "cpu", row ? row[COLUMN_TABLES] : NULL)->host = host;
    return set;
}

unsigned pmu_capability(const struct pmu *unit, const char *name)
{
    g_autofree char *text = host_read(unit->host, PMU_DEVICES "/%s/caps/%s", unit->name, name);
    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

bool pmu_has_cpu(const struct pmu *unit, int cpu)
{
    for (char *at = unit->cpus; at && g_ascii_isdigit(*at); at += *at == ',') {
        long first = strtol(at, &at, 10), last = *at == '-' ? strtol(at + 1, &at, 10) : first;
        if (cpu >= first && cpu <= last)
            return true;
    }
    return !unit->cpus;
}

void pmu_set_destroy(struct pmu_set *set)
{
    for (unsigned i = 0; i < set->count; i++) {
        g_free(set->units[i].name);
        g_free(set->units[i].cpus);
        pmu_table_destroy(set->units[i].table);
    }
    g_free(set->model);
    g_free(set->id);
    g_free(set);
}
