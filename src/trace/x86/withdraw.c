#include "trace/x86/withdraw.h"

#include "base/clock.h"
#include "process/catch.h"
#include "process/family.h"
#include "process/sleeper.h"
#include "trace/eligible.h"

enum {
    PATIENCE_NS = 200000000,
    RETRY_US = 2000,
    USER_CODE_SEGMENT = 0x33,
};

struct attempt {
    struct cache *cache;
    const struct host *host;
    pid_t tid;
    struct thread_status status;
};

static bool is_due(const struct cache *cache)
{
    const struct arenas *arenas = &cache->arenas;
    return (arenas->count || arenas->control) && !arenas->stranded &&
           memory_is_current(arenas->injector.memory);
}

static void unmap(const struct attempt *attempt)
{
    struct arenas *arenas = &attempt->cache->arenas;
    struct tracee *tracee = arenas->injector.tracee;
    struct user_regs_struct caught = tracee->regs;
    struct regions regions;
    // Should the tracer die, the thread resumes from these, and so makes its broken call again.
    sleeper_rewind(&tracee->regs);
    if (regions_init(&regions, attempt->host, attempt->tid) &&
        injector_aim(&arenas->injector, &regions))
        arenas_unmap(arenas, &regions);
    regions_deinit(&regions);
    tracee->regs = caught;
    cache_flush(attempt->cache);
}

static void supervise(void *pointer)
{
    const struct attempt *attempt = pointer;
    const struct cache *cache = attempt->cache;
    struct tracee *tracee = cache->arenas.injector.tracee;
    int signal = eligible_signal(&attempt->status, &cache->blocks.image->regions);
    if (attempt->status.running && signal)
        error_destroy(catch_running(tracee, attempt->host, attempt->tid, signal));
    else
        catch_sleeping(tracee, attempt->host, attempt->tid);
    if (tracee->stop == STOP_ASKED && tracee->regs.cs == USER_CODE_SEGMENT && is_due(cache) &&
        !tracee_is_in_sequence(tracee, cache->arenas.injector.memory))
        unmap(attempt);
    tracee_release(tracee);
}

void withdraw_through(struct cache *cache, const struct host *host, pid_t tid,
                      const struct thread_status *own)
{
    struct attempt attempt = {.cache = cache, .host = host, .tid = tid};
    if (is_due(cache) && status_read(host, tid, &attempt.status) && !attempt.status.tracer &&
        !eligible_to_hold(host, tid, &attempt.status, own))
        tracee_supervise(supervise, &attempt);
}

void withdraw(struct cache *cache, const struct host *host, pid_t pid,
              const struct thread_status *own)
{
    for (uint64_t deadline = clock_now() + PATIENCE_NS; is_due(cache) && clock_now() < deadline;
         g_usleep(RETRY_US)) {
        g_autoptr(GArray) threads = family_list(host, &pid, 1);
        for (unsigned i = 0; i < threads->len && clock_now() < deadline; i++) {
            const struct thread_id *thread = &g_array_index(threads, struct thread_id, i);
            if (thread->pid == pid)
                withdraw_through(cache, host, thread->tid, own);
        }
    }
}
