/* A host whose kernel holds events to a CPU's rules, which it has from the kernel's drivers and not
 * from our tables. A group that breaks one is refused; one that needs the watchdog's counter opens
 * and never runs. The others share each kind of core's time equally. */
#pragma once

#include "base/scope.h"
#include "host/host.h"

#include <stdbool.h>
#include <stdint.h>

enum fake_design {
    FAKE_NONE,
    FAKE_SKYLAKE,
    FAKE_ICELAKE,  /* adds slots, four fields, and events that fit only four counters */
    FAKE_SAPPHIRE, /* eight fields */
    FAKE_LION,     /* any counter takes those events again */
    FAKE_ATOM,
    FAKE_ZEN,
    FAKE_ARM
};

enum {
    FAKE_PID = 4242,
    FAKE_RUN_NS = 1000000000,
    FAKE_KINDS = 3,
    FAKE_IBS_TYPE = 20
};

struct fake_rate {
    uint64_t config;
    double per_ns;
};

struct fake_cpu {
    const char *id; /* "GenuineIntel 6 0x8f 8", or "Arm 0x41 0xd49 2" with the revision last */
    struct fake_core {
        enum fake_design design;
        unsigned counters;
        double time_share;
        const struct fake_rate *rates; /* ends with a config of 0; other events get some rate */
    } cores[FAKE_KINDS];
    bool watchdog, smt, unprivileged;
    bool guest;   /* has no top-down register, whose codes then count nothing */
    bool starved; /* another profiler holds every counter */
    bool brs;     /* a Zen has the older kind of branch records */
    bool swfilt;  /* its kernel can keep IBS to user mode */
};

struct fake_event {
    struct perf_event_attr attr;
    pid_t pid;
    int cpu, kind; /* the kind is -1 for an event that takes no counter */
    unsigned group, number;
    double count;
    struct perf_event_mmap_page *ring; /* once it has been looked for */
    size_t ring_size;
};

struct fake_pmu {
    struct host host;
    struct fake_cpu cpu;
    unsigned refusals, groups; /* of the program's hardware events */
    GArray *events;            /* by descriptor */
    unsigned serial, opened, turn;
};

/** Writes its procfs and sysfs into a new folder in the current one. */
struct fake_pmu *fake_pmu_create(struct fake_cpu cpu);
void fake_pmu_destroy(struct fake_pmu *fake);
DEFINE_AUTO(fake_pmu)

/** Runs process FAKE_PID for FAKE_RUN_NS, after which its events can be read. */
void fake_pmu_run(struct fake_pmu *fake);

/** Whether an event's group gets onto the counters, beside `held` events that count cycles. */
bool fake_pmu_fits(const struct fake_pmu *fake, const struct fake_event *event, unsigned held);
