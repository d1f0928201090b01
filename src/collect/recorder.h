/* One recording run. The calling thread drains the rings; a second unwinds, names and writes, so
 * that slow debug information or a slow disk loses no samples. */
#pragma once

#include "process/target.h"
#include "recording/writer.h"

struct recorder_options {
    uint32_t frequency; /* or 0 for the default */
    const char *events; /* to sample too, as `stat -e` lists them; or NULL */
    bool trace;
    bool exact;                 /* for collect/exact_recorder.h */
    struct heap_recorder *heap; /* or NULL */
    const char *regions;        /* record only inside these; or NULL */
    uint64_t delay_ns;
    uint64_t duration_ns; /* or 0 */
    pid_t shield;         /* see process/shield.h */
};

struct recorder;

/** Gets ready to record. A launch must not have been started. Borrows all its arguments. */
struct error *recorder_create(const struct host *host, const struct recorder_options *options,
                              struct target *target, struct recorder **out);

/** Records until the target is over or the time is up. An error means that the recording could not
 * be written, which does not affect the target. */
struct error *recorder_run(struct recorder *recorder, struct writer *writer);

void recorder_destroy(struct recorder *recorder);
DEFINE_AUTO(recorder)
