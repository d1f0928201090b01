/* A recording of this process with a fake kernel's counters, which advance only as a test says. */
#pragma once

#include "collect/metering.h"
#include "collect/transcriber.h"
#include "cpu/fake_samples.h"
#include "report/report.h"

struct run {
    struct fake_pmu *fake;
    struct meter_plan *plan;
    struct metering *metering;
    struct bursts *bursts; /* or NULL */
    struct transcriber *transcriber;
    struct profile *profile;
    struct diagnosis *diagnosis;
    uint64_t now;
};

void run_destroy(struct run *run);
DEFINE_AUTO(run)

/** Takes over `bursts`. */
struct run *run_start_beside(struct fake_cpu cpu, struct bursts *bursts);

struct run *run_start(struct fake_cpu cpu);

void run_work(struct run *run, unsigned milliseconds, struct fake_work work);

const struct diagnosis *run_finish(struct run *run);

const struct function_diagnosis *run_function(const struct run *run, const char *function);

const char *run_shown(const struct run *run, report_view *view);
