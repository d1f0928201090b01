/* Keeps track of the hot functions that bursts have met too seldom, so that some can be aimed
 * there.
 */
#pragma once

#include "base/scope.h"
#include "collect/names.h"
#include "trace/aim.h"

struct heat;

/** A thread that was running in user mode. */
struct heat_sample {
    uint32_t pid, tid;
    uint64_t time, address;
    struct place place;
};

struct heat *heat_create(void);
void heat_destroy(struct heat *heat);
DEFINE_AUTO(heat)

void heat_add_sample(struct heat *heat, const struct heat_sample *sample);

/** Notes how many of a function's instructions the model saw in one burst, out of how many. */
void heat_add_modelled(struct heat *heat, uint32_t id, uint64_t instructions, uint64_t of_all);

/** Notes an attempt to aim at a function, and whether a burst began there. After a few hits or many
 * misses it is given up. */
void heat_add_attempt(struct heat *heat, uint32_t function, bool hit);

/** The hottest such functions that one thread was running shortly before `time`.
 * Bursts in a function take turns: a whole burst tells more, but may outlast it. */
struct aim heat_aim(const struct heat *heat, uint64_t time);
