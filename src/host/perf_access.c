#include "host/perf_access.h"

#include "base/clock.h"
#include "base/scope.h"

#include <errno.h>
#include <stdint.h>

enum {
    TIMED_STEPS = 500000,
    PROBE_STEPS = 10000,
    DEFAULT_MAX_FREQUENCY = 100000,
    DEFAULT_PARANOIA = 2,
    YAMA_LOCKED = 3
};

static long read_setting(const struct host *host, const char *name, long otherwise)
{
    g_autofree char *text = host_read(host, "/proc/sys/kernel/%s", name);
    return text ? (long)g_ascii_strtoll(text, NULL, 10) : otherwise;
}

/** The nanoseconds that a cycle of a short loop takes, or 0 if cycles are not counted. */
static double time_cycle(const struct host *host, int steps)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
                                   .config = PERF_COUNT_HW_CPU_CYCLES,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    AUTO_FD int fd = host->perf_open(host, &attr, 0, -1);
    if (fd < 0)
        return 0;
    uint64_t start = clock_thread_cpu(), cycles = 0;
    for (volatile int step = 0; step < steps; step++)
        continue;
    double ns = (double)MAX(clock_thread_cpu() - start, 1);
    bool counted = read(fd, &cycles, sizeof cycles) == sizeof cycles && cycles >= PROBE_STEPS / 8;
    return counted ? ns / (double)cycles : 0;
}

double perf_access_cycle_ns(const struct host *host)
{
    return time_cycle(host, TIMED_STEPS);
}

bool perf_access_has_cycles(const struct host *host)
{
    // On a hybrid CPU the generic event covers the big cores only.
    g_autofree char *small_cores = host_read(host, "/sys/bus/event_source/devices/cpu_atom/cpus");
    return !small_cores && time_cycle(host, PROBE_STEPS) > 0;
}

int perf_access_try_timer(const struct host *host, bool with_kernel)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .disabled = 1,
                                   .exclude_kernel = !with_kernel,
                                   .exclude_hv = 1};
    AUTO_FD int fd = host->perf_open(host, &attr, 0, -1);
    return fd < 0 ? errno : 0;
}

bool perf_access_is_granted(const struct host *host)
{
    return !perf_access_try_timer(host, false);
}

bool perf_access_covers_kernel(const struct host *host)
{
    return !perf_access_try_timer(host, true);
}

bool perf_access_is_virtual(const struct host *host)
{
    g_autofree char *cpus = host_read(host, "/proc/cpuinfo");
    return cpus && strstr(cpus, " hypervisor");
}

unsigned perf_access_max_frequency(const struct host *host)
{
    return MAX(read_setting(host, "perf_event_max_sample_rate", DEFAULT_MAX_FREQUENCY), 1);
}

char *perf_access_remedy(const struct host *host, int code)
{
    long paranoia = read_setting(host, "perf_event_paranoid", DEFAULT_PARANOIA);
    if (code == EACCES && paranoia > DEFAULT_PARANOIA)
        return g_strdup_printf("kernel.perf_event_paranoid is %ld: `sudo sysctl "
                               "kernel.perf_event_paranoid=2` allows perf events",
                               paranoia);
    if (code == EACCES || code == EPERM)
        return g_strdup("a seccomp or security policy forbids perf events: in Docker, `--cap-add "
                        "PERFMON` allows them");
    return g_strdup("this kernel or sandbox has no perf events");
}

char *perf_access_ptrace_remedy(const struct host *host)
{
    long scope = read_setting(host, "yama/ptrace_scope", 0);
    if (scope >= YAMA_LOCKED)
        return g_strdup("kernel.yama.ptrace_scope is 3, which forbids ptrace until a reboot");
    if (scope > 0)
        return g_strdup_printf("kernel.yama.ptrace_scope is %ld: `sudo sysctl "
                               "kernel.yama.ptrace_scope=0` allows ptrace",
                               scope);
    return g_strdup("a seccomp or security policy forbids ptrace: in Docker, `--cap-add "
                    "SYS_PTRACE` allows it");
}
