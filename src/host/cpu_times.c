#include "host/cpu_times.h"

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IO_WAIT,
    IRQ,
    SOFT_IRQ,
    STEAL,
    FIELDS,
    MOST_CPUS = 1 << 16
};

GArray *cpu_times_read(const struct host *host)
{
    GArray *all = g_array_new(false, true, sizeof(struct cpu_times));
    g_autofree char *text = host_read(host, "/proc/stat");
    for (char *at = text; at && (at = strstr(at, "\ncpu"));) {
        unsigned long cpu = strtoul(at + strlen("\ncpu"), &at, 10);
        double seconds[FIELDS];
        for (int i = 0; i < FIELDS; i++)
            seconds[i] = (double)strtoull(at, &at, 10) / (double)sysconf(_SC_CLK_TCK);
        if (cpu >= MOST_CPUS)
            break;
        g_array_set_size(all, MAX(all->len, cpu + 1));
        g_array_index(all, struct cpu_times, cpu) = (struct cpu_times){
            seconds[USER] + seconds[NICE] + seconds[SYSTEM] + seconds[IRQ] + seconds[SOFT_IRQ],
            seconds[IDLE] + seconds[IO_WAIT], seconds[STEAL]};
    }
    return all;
}
