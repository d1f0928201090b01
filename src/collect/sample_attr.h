/* What the sampler asks of the kernel for each kind of sample. Each event starts disabled. */
#pragma once

#include "collect/sampler.h"

uint64_t sample_attr_period_ns(const struct sampling *settings);

/** On cycles or the timer. It also reports mappings, names, births and exits. */
struct perf_event_attr sample_attr_for_time(const struct sampling *settings);

/** These copy at most `stack_size` bytes of the stack. */
struct perf_event_attr sample_attr_for_faults(const struct sampling *settings, unsigned period,
                                              uint32_t stack_size);
struct perf_event_attr sample_attr_for_asked(const struct sampling *settings,
                                             const struct perf_event_attr *asked,
                                             uint32_t stack_size);
