#include "collect/meter.h"

#include <errno.h>
#include <time.h>

enum {
    WITHOUT_SKID = 2 /* of precise_ip */
};

/** The kernel wants one clock for all of a group. */
static struct perf_event_attr on_our_clock(struct perf_event_attr attr)
{
    attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    return attr;
}

struct meter *meter_create(const struct pmu_set *set, unsigned kind, enum meter_role role,
                           char *name, struct perf_event_attr attr)
{
    struct meter *meter = g_new(struct meter, 1);
    const struct pmu *unit = &set->units[kind];
    attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    *meter = (struct meter){{0, role, name, set->model ?: "", "", kind, .smt = unit->smt > 0},
                            unit,
                            .attr = on_our_clock(attr)};
    return meter;
}

void meter_destroy(struct meter *meter)
{
    g_free((char *)meter->event.name);
    g_free(meter);
}

int meter_open(const struct meter *meter, pid_t tid, struct meter_fds *out)
{
    const struct host *host = meter->unit->host;
    out->count = 0;
    // The leader is enabled from the start, as the kernel checks only such a group for room.
    for (unsigned i = 0; i <= meter->group.count; i++) {
        struct perf_event_attr attr =
            i < meter->group.count
                ? on_our_clock(pmu_event_attr(meter->unit, &meter->group.events[i], false))
                : meter->attr;
        int fd = i ? host->perf_join(host, &attr, tid, -1, out->fds[0])
                   : host->perf_open(host, &attr, tid, -1);
        if (fd < 0) {
            int code = errno;
            meter_close(out);
            return code;
        }
        out->fds[out->count++] = fd;
    }
    return 0;
}

void meter_close(struct meter_fds *fds)
{
    while (fds->count)
        fd_release(&fds->fds[--fds->count]);
}

int meter_try(const struct meter *meter)
{
    struct meter_fds fds;
    int code = meter_open(meter, 0, &fds);
    meter_close(&fds);
    return code;
}

int meter_try_precisely(struct meter *meter, unsigned most, unsigned least)
{
    // Arm's driver and the timers accept any precision, and give none.
    most = MIN(most, pmu_capability(meter->unit, "max_precise"));
    int code = EOPNOTSUPP;
    for (unsigned level = most + 1; code && level-- > least;) {
        meter->attr.precise_ip = level;
        meter->event.precise = level >= WITHOUT_SKID;
        code = meter_try(meter);
    }
    return code;
}
