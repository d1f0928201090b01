/* Runs a plan's meters in each thread that draws samples of time. They are not inherited: before
 * Linux 6.12 an inherited sample cannot read its group, and every new thread would copy each event
 * once for each CPU. One thread uses it. */
#pragma once

#include "collect/meter_plan.h"
#include "collect/perf_record.h"

struct metering;

/** Borrows the plan, whose meters must outlive the records. Holds locked memory back from other
 * rings until its first drain, so create it before them. */
struct metering *metering_create(struct meter_plan *plan);

/** Learns from `records` which threads are busy. Appends a RECORD_METER for each meter that is new
 * in the plan, and a RECORD_METERED for each waiting sample. */
void metering_drain(struct metering *metering, GPtrArray *records);

void metering_destroy(struct metering *metering);
DEFINE_AUTO(metering)
