/* Adds up the heaps of several recordings. Their events say "so far", and cannot simply follow one
 * another. The events given here have the ids and times of the merge. */
#pragma once

#include "base/scope.h"
#include "recording/events.h"

/** For recordings that start at `start`, and take no longer than `wall_ns`. */
struct heaps *heaps_create(uint64_t start, uint64_t wall_ns);
void heaps_destroy(struct heaps *heaps);
DEFINE_AUTO(heaps)

void heaps_take_step(struct heaps *heaps, const struct event_heap *step);

/** `own_id` is the stack's id in its own recording: two of those may be one in the merge. */
void heaps_take_stack(struct heaps *heaps, const struct event_heap_stack *stack, uint32_t own_id);

void heaps_end_recording(struct heaps *heaps);

/** Emits nothing if no recording had a heap. The peak is the sum of all peaks. */
void heaps_emit(const struct heaps *heaps, const struct event_sink *sink);
