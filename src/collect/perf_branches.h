/* Decodes the hardware's records of taken branches: Intel's LBR, AMD's, and Arm's. */
#pragma once

#include "collect/perf_fields.h"
#include "recording/events.h"

struct perf_branch {
    uint64_t from, to; /* run-time addresses; both 0 in a slot that was never filled */
    uint16_t cycles;
    enum prediction_outcome outcome;
    bool off_path; /* it was speculative and wrong, or a transaction's abort */
};

/** The next older one. False if there is none. */
bool perf_branches_next(struct reader *branches, struct perf_branch *branch);

/** Whether an event's records are the calls on the stack, and not the latest branches. */
bool perf_branches_are_calls(const struct perf_event_attr *attr);

typedef uint32_t perf_branches_locator(void *context, uint64_t address);

/** Emits a sample's records: an event for each stretch of them that lies on the path taken. */
void perf_branches_emit(const struct perf_event_attr *attr, const struct perf_fields *fields,
                        perf_branches_locator *locate, void *context,
                        const struct event_sink *sink);
