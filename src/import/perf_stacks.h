/* The stack of a perf.data's sample: from its call chain, its calls in the LBR, or a copy of its
 * stack. */
#pragma once

#include "collect/perf_fields.h"
#include "collect/stacks.h"
#include "import/perf_tasks.h"

struct perf_stacks;

struct perf_stacks *perf_stacks_create(struct perf_tasks *tasks, const char *architecture,
                                       const struct event_sink *sink);
void perf_stacks_destroy(struct perf_stacks *stacks);

/** Whether an event's samples tell a system call from a fault. */
bool perf_stacks_show_entries(const char *architecture, const struct perf_event_attr *attr);

/** Sets the stack, the kind and `whole`. The fields' chain must be aligned. */
void perf_stacks_find(struct perf_stacks *stacks, const struct perf_event_attr *attr,
                      const struct perf_fields *fields, struct event_sample *event);

/** Says what the stacks lack. */
void perf_stacks_emit_notices(const struct perf_stacks *stacks);
