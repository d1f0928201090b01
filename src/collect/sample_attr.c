#include "collect/sample_attr.h"

#include <time.h>

uint64_t sample_attr_period_ns(const struct sampling *settings)
{
    return 1000000000U / settings->frequency;
}

static struct perf_event_attr common_attr(const struct sampling *settings, uint32_t stack_size)
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .sample_type = PERF_RECORD_SAMPLE_TYPE,
                                    .sample_id_all = 1,
                                    .sample_regs_user = ARCH_PERF_REGISTERS,
                                    .sample_stack_user =
                                        ARCH_UNWINDS ? MIN(stack_size, settings->stack_size) : 0,
                                    .exclude_callchain_user = ARCH_UNWINDS,
                                    .exclude_callchain_kernel = !settings->kernel,
                                    .exclude_kernel = !settings->kernel,
                                    .exclude_hv = 1,
                                    .disabled = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

struct perf_event_attr sample_attr_for_time(const struct sampling *settings)
{
    struct perf_event_attr attr = common_attr(settings, settings->stack_size);
    if (settings->cycles) {
        attr.type = PERF_TYPE_HARDWARE;
        attr.config = PERF_COUNT_HW_CPU_CYCLES;
        attr.pinned = 1; // Time must not take turns with the meters.
        attr.freq = 1;
        attr.sample_freq = settings->frequency;
        attr.sample_type |= PERF_SAMPLE_PERIOD;
    } else {
        attr.config = PERF_COUNT_SW_CPU_CLOCK;
        attr.sample_period = sample_attr_period_ns(settings);
    }
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
    attr.watermark = 1;
    attr.wakeup_watermark = MIN(settings->ring_size / 4, 1 << 20);
    return attr;
}

struct perf_event_attr sample_attr_for_faults(const struct sampling *settings, unsigned period,
                                              uint32_t stack_size)
{
    struct perf_event_attr attr = common_attr(settings, stack_size);
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    attr.sample_period = period;
    attr.exclude_callchain_kernel = 1;
    return attr;
}

struct perf_event_attr sample_attr_for_asked(const struct sampling *settings,
                                             const struct perf_event_attr *asked,
                                             uint32_t stack_size)
{
    struct perf_event_attr attr = common_attr(settings, stack_size);
    attr.type = asked->type;
    attr.config = asked->config;
    attr.config1 = asked->config1;
    attr.config2 = asked->config2;
    attr.exclude_user = asked->exclude_user;
    attr.exclude_kernel = asked->exclude_kernel;
    attr.exclude_hv = asked->exclude_hv;
    attr.precise_ip = asked->precise_ip;
    attr.freq = asked->freq;
    attr.sample_period = asked->sample_period;
    attr.sample_type |= asked->sample_type;
    return attr;
}
