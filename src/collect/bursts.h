/* Schedules bursts on a thread of its own, and turns their results into events. That thread waits
 * for SIGCHLD, so every thread of the recorder must block it. It never reaps the recorder's own
 * child, but while it traces that child its stops are visible to wait calls: the recorder must
 * learn of the exit from a pidfd, and reap only after bursts_stop. */
#pragma once

#include "base/scope.h"
#include "collect/heat.h"
#include "host/host.h"

struct bursts;
struct data_use;

/** Calibrates, so call it before the program starts. An error means "sample only", and its message
 * is the notice to record. */
struct error *bursts_create(const struct host *host, struct bursts **out);

/** Starts taking bursts. `child` is the process that the recorder launched. */
void bursts_start(struct bursts *bursts, pid_t child);

/** Call for each time sample as it leaves its ring, within 10 ms or so. Any thread may call. */
void bursts_saw(struct bursts *bursts, uint32_t pid, uint32_t tid, uint64_t time);

/** The same for each thread that starts a process. */
void bursts_saw_fork(struct bursts *bursts, uint32_t tid, uint64_t time);

/** Call for each time sample in user mode once it has a place, from the thread that emits. */
void bursts_learn(struct bursts *bursts, const struct heat_sample *sample);

/** For another user of ptrace: keeps bursts off a thread until bursts_unclaim. False while it is in
 * one. Sets `*traced` if it has been in one since its last claim. */
bool bursts_claim(struct bursts *bursts, uint32_t tid, bool *traced);
void bursts_unclaim(struct bursts *bursts, uint32_t tid);

/** Whether a thread was inside a burst at a past time: such a sample is not native time. */
bool bursts_cover(struct bursts *bursts, uint32_t tid, uint64_t time);

/** Whether it may have been in one at any time from `since` to `time`. */
bool bursts_touch(struct bursts *bursts, uint32_t tid, uint64_t since, uint64_t time);

/** Emits the results of bursts that ended before `time`, up to which `names` knows the mappings.
 * Cheap when there are none: call it before each exec and exit is applied, and often otherwise. */
void bursts_emit(struct bursts *bursts, uint64_t time, struct names *names, struct data_use *data,
                 const struct event_sink *sink);

/** Returns once no thread is traced and none will be, and the tracer's memory is withdrawn. */
void bursts_stop(struct bursts *bursts);

/** Emits all that is left. Call after bursts_stop and the last sample. */
void bursts_finish(struct bursts *bursts, struct names *names, struct data_use *data,
                   const struct event_sink *sink);

void bursts_destroy(struct bursts *bursts);
DEFINE_AUTO(bursts)
