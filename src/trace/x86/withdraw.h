/* Takes the tracer's memory back out of a process. That needs one of its threads for a moment; if
 * none can be had safely, the memory stays, unused. `own` is the tracer's status. */
#pragma once

#include "process/status.h"
#include "trace/x86/cache.h"

/** Tries once, with one thread. The cache is empty afterwards if that worked. */
void withdraw_through(struct cache *cache, const struct host *host, pid_t tid,
                      const struct thread_status *own);

/** Tries each of a process's threads, for a short while. */
void withdraw(struct cache *cache, const struct host *host, pid_t pid,
              const struct thread_status *own);
