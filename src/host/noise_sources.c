#include "host/noise_sources.h"

#include "host/cpu_times.h"

#include <math.h>
#include <stdbool.h>

#define CPUS "/sys/devices/system/cpu"
#define HUGE_PAGES "/sys/kernel/mm/transparent_hugepage/enabled"
#define NOTABLE_STEAL 0.01
#define NOTABLE_LOAD 0.2 /* CPUs */

static char *read_word(const struct host *host, const char *path)
{
    char *text = host_read(host, "%s", path);
    return text ? g_strstrip(text) : NULL;
}

static struct noise_source find_governor(const struct host *host, unsigned cpus)
{
    struct noise_source source = {0};
    for (unsigned cpu = 0; cpu < MAX(cpus, 1) && !source.remedy; cpu++) {
        char *name = host_read(host, CPUS "/cpu%u/cpufreq/scaling_governor", cpu);
        if (!name)
            continue;
        g_free(source.state);
        source.state = g_strstrip(name);
        if (!g_str_equal(name, "performance"))
            source.remedy = "sudo cpupower frequency-set -g performance";
    }
    return source;
}

/** A setting whose file holds `off` when it is off. */
static struct noise_source find_switch(const struct host *host, const char *path, const char *off,
                                       const char *remedy)
{
    g_autofree char *value = read_word(host, path);
    if (!value)
        return (struct noise_source){0};
    bool is_on = !g_str_equal(value, off);
    return (struct noise_source){g_strdup(is_on ? "on" : "off"), is_on ? remedy : NULL};
}

static struct noise_source find_turbo(const struct host *host)
{
    struct noise_source intel = find_switch(host, CPUS "/intel_pstate/no_turbo", "1",
                                            "echo 1 | sudo tee " CPUS "/intel_pstate/no_turbo");
    return intel.state ? intel
                       : find_switch(host, CPUS "/cpufreq/boost", "0",
                                     "echo 0 | sudo tee " CPUS "/cpufreq/boost");
}

static struct noise_source find_huge_pages(const struct host *host)
{
    g_autofree char *choices = read_word(host, HUGE_PAGES);
    const char *chosen = choices ? strchr(choices, '[') : NULL;
    if (!chosen)
        return (struct noise_source){0};
    char *state = g_strndup(chosen + 1, strcspn(chosen + 1, "]"));
    return (struct noise_source){
        state, g_str_equal(state, "always") ? "echo madvise | sudo tee " HUGE_PAGES : NULL};
}

/** The tightest limit of our control group and those above it, in version 2. */
static struct noise_source find_quota(const struct host *host)
{
    g_autofree char *groups = host_read(host, "/proc/self/cgroup");
    char *path = groups ? strstr(groups, "0::/") : NULL;
    if (!path)
        return (struct noise_source){0};
    path = g_strdelimit(path + strlen("0::"), "\n", '\0');
    double cpus = NAN;
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        *end = '\0';
        g_autofree char *limit = host_read(host, "/sys/fs/cgroup%s/cpu.max", path);
        char *period;
        double quota = limit ? g_ascii_strtod(limit, &period) : NAN;
        if (limit)
            cpus = fmin(cpus, quota > 0 ? quota / g_ascii_strtod(period, NULL) : INFINITY);
    }
    if (!isfinite(cpus))
        return (struct noise_source){isnan(cpus) ? NULL : g_strdup("none"), NULL};
    return (struct noise_source){g_strdup_printf("%.3g CPUs", cpus),
                                 "give the container whole CPUs: --cpuset-cpus, not --cpus"};
}

static void find_load(struct noise_sources *sources, const GArray *before, const GArray *after,
                      double own_seconds)
{
    double busy = 0, stolen = 0, all = 0, online = 0;
    for (unsigned cpu = 0; cpu < MIN(before->len, after->len); cpu++) {
        struct cpu_times then = g_array_index(before, struct cpu_times, cpu);
        struct cpu_times now = g_array_index(after, struct cpu_times, cpu);
        busy += now.busy - then.busy;
        stolen += now.stolen - then.stolen;
        all += now.busy - then.busy + now.stolen - then.stolen + now.idle - then.idle;
        online += now.busy + now.idle > 0;
    }
    if (all <= 0)
        return;
    double load = fmax(busy - own_seconds, 0) / all * online;
    sources->of[NOISE_STEAL] = (struct noise_source){
        g_strdup_printf("%.0f%%", 100 * stolen / all),
        stolen / all >= NOTABLE_STEAL ? "use a VM with dedicated CPUs" : NULL};
    sources->of[NOISE_LOAD] =
        (struct noise_source){g_strdup_printf("%.1f of %.0f CPUs", load, online),
                              load >= NOTABLE_LOAD ? "stop what `top` shows to be busy" : NULL};
}

struct noise_sources *noise_sources_create(const struct host *host, const GArray *before,
                                           double own_seconds)
{
    g_autoptr(GArray) after = cpu_times_read(host);
    struct noise_sources *sources = g_new(struct noise_sources, 1);
    *sources = (struct noise_sources){{
        [NOISE_GOVERNOR] = find_governor(host, after->len),
        [NOISE_TURBO] = find_turbo(host),
        [NOISE_SMT] =
            find_switch(host, CPUS "/smt/active", "0", "echo off | sudo tee " CPUS "/smt/control"),
        [NOISE_ASLR] = find_switch(host, "/proc/sys/kernel/randomize_va_space", "0",
                                   "setarch -R COMMAND, or stallmap compare --steady"),
        [NOISE_HUGE_PAGES] = find_huge_pages(host),
        [NOISE_QUOTA] = find_quota(host),
    }};
    find_load(sources, before, after, own_seconds);
    return sources;
}

void noise_sources_destroy(struct noise_sources *sources)
{
    for (int i = 0; i < NOISE_SOURCE_COUNT; i++)
        g_free(sources->of[i].state);
    g_free(sources);
}
