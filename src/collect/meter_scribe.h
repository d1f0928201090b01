/* The transcriber's part for meters: turns their samples, taken in time order, into events. */
#pragma once

#include "collect/data_use.h"
#include "collect/stacks.h"

/** Set all but the last member, and zero that. */
struct meter_scribe {
    struct names *names;
    struct stacks *stacks;
    struct data_use *data;
    struct table courses; /* by thread and group: the functions of its last two readings */
};

/** Takes a RECORD_METERED that no burst has touched. */
void meter_scribe_take(struct meter_scribe *scribe, struct process *process,
                       const struct perf_record *record);

void meter_scribe_deinit(struct meter_scribe *scribe);
