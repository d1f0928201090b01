#include "host/abilities.h"

#include "host/perf_access.h"

#include <linux/capability.h>

static char *counters_remedy(const struct host *host)
{
    // No one event counts on both kinds of core, but each has its own.
    g_autofree char *small_cores = host_read(host, "/sys/bus/event_source/devices/cpu_atom/cpus");
    if (small_cores || perf_access_has_cycles(host))
        return NULL;
    return g_strdup(perf_access_is_virtual(host)
                        ? "the hypervisor passes none on: turn on its virtual PMU, or use a "
                          "bare-metal machine"
                        : "the kernel has no driver for this CPU's counters, or the firmware "
                          "holds them");
}

static char *attach_remedy(const struct host *host)
{
    g_autofree char *text = host_read(host, "/proc/sys/kernel/yama/ptrace_scope");
    g_autofree char *status = host_read(host, "/proc/self/status");
    const char *held = status ? strstr(status, "CapEff:") : NULL;
    bool privileged =
        held && g_ascii_strtoull(held + strlen("CapEff:"), NULL, 16) >> CAP_SYS_PTRACE & 1;
    return text && *text != '0' && !privileged ? perf_access_ptrace_remedy(host) : NULL;
}

struct abilities *abilities_create(const struct host *host, const struct error *ptrace_refusal)
{
    struct abilities *abilities = g_new0(struct abilities, 1);
    char **remedy = abilities->remedy;
    int refusal = perf_access_try_timer(host, false);
    if (refusal)
        remedy[ABILITY_PERF_EVENTS] = perf_access_remedy(host, refusal);
    if (refusal || perf_access_try_timer(host, true))
        remedy[ABILITY_KERNEL_SAMPLES] =
            g_strdup_printf("needs %sroot or `sudo sysctl kernel.perf_event_paranoid=1`",
                            refusal ? "perf events, and " : "");
    remedy[ABILITY_COUNTERS] = refusal ? g_strdup("needs perf events") : counters_remedy(host);
    if (ptrace_refusal)
        remedy[ABILITY_PTRACE] = ptrace_refusal->code ? perf_access_ptrace_remedy(host)
                                                      : g_strdup(ptrace_refusal->message);
    remedy[ABILITY_ATTACH] = ptrace_refusal ? g_strdup("needs ptrace") : attach_remedy(host);
    remedy[ABILITY_BURSTS] = g_strdup(!ABILITIES_MAY_BURST ? "needs an x86-64 machine"
                                      : ptrace_refusal     ? "needs ptrace"
                                                           : NULL);
    return abilities;
}

void abilities_destroy(struct abilities *abilities)
{
    for (int i = 0; i < ABILITY_COUNT; i++)
        g_free(abilities->remedy[i]);
    g_free(abilities);
}
