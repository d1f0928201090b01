#include "collect/bursts.h"

#include "base/clock.h"
#include "base/table.h"
#include "collect/behaviour.h"
#include "collect/data_use.h"
#include "collect/huge_pages.h"
#include "collect/nodes.h"
#include "collect/pace.h"

enum {
    RECENT_SAMPLES = 64,
    EXPECTED_LATELY = 1 << 14,
    RECENT_NS = 30000000,
    MIN_PROCESS_SAMPLES = 8, /* a shorter process is not worth translating */
    RETRY_NS = 5000000,
    EDGE_NS = 30000, /* stopping and resuming a thread reach this far beyond a burst */
    FIRST_FLUSH_NS = 1000000000,
};

struct sighting {
    uint32_t pid, tid;
    uint64_t time;
};

struct expected {
    uint32_t pid, hot_size;
    uint64_t function;
};

struct bursts {
    struct tracer *tracer;
    const struct host *host;
    struct nodes *nodes;
    GThread *thread;
    double speed_up; /* of the burst rate, for soak tests */
    unsigned cpus;
    bool hindered; /* the latest burst was */
    /* Shared, under the lock: */
    GMutex lock;
    GCond stopping_changed;
    bool stopping;
    struct sighting recent[RECENT_SAMPLES];
    unsigned sightings;
    struct sighting active; /* the thread in a burst, and since when */
    GQueue spans;           /* struct burst: those that samples may yet fall in, oldest first */
    GQueue results;         /* struct burst, oldest first */
    GArray *expected;       /* struct expected: not yet handed to the tracer */
    GHashTable *claimed;    /* tids that bursts must keep off */
    GHashTable *traced;     /* tids that had a burst since their last claim; NULL until the first */
    struct event_machine machine;
    /* The emitting thread's: */
    struct behaviour *behaviour;
    uint64_t expected_lately[EXPECTED_LATELY]; /* hashes, to pass each function on about once */
    uint64_t started, flush_after;
};

struct error *bursts_create(const struct host *host, struct bursts **out)
{
    struct tracer *tracer;
    TRY(tracer_create(host, &tracer));
    struct bursts *bursts = g_new0(struct bursts, 1);
    const char *speed_up = g_getenv("STALLMAP_BURST_RATE");
    bursts->speed_up = CLAMP(speed_up ? g_ascii_strtod(speed_up, NULL) : 1, 0.01, 1000);
    bursts->cpus = g_get_num_processors();
    bursts->tracer = tracer;
    bursts->host = host;
    bursts->nodes = nodes_create(host);
    bursts->claimed = g_hash_table_new(NULL, NULL);
    bursts->behaviour = behaviour_create();
    bursts->expected = g_array_new(false, false, sizeof(struct expected));
    bursts->flush_after = FIRST_FLUSH_NS;
    g_mutex_init(&bursts->lock);
    g_cond_init(&bursts->stopping_changed);
    *out = bursts;
    return NULL;
}

static void burst_destroy(void *burst)
{
    burst_deinit(burst);
    g_free(burst);
}

void bursts_destroy(struct bursts *bursts)
{
    bursts_stop(bursts);
    g_queue_clear_full(&bursts->spans, g_free);
    g_queue_clear_full(&bursts->results, burst_destroy);
    g_array_unref(bursts->expected);
    g_hash_table_unref(bursts->claimed);
    g_clear_pointer(&bursts->traced, g_hash_table_unref);
    behaviour_destroy(bursts->behaviour);
    nodes_destroy(bursts->nodes);
    tracer_destroy(bursts->tracer);
    g_cond_clear(&bursts->stopping_changed);
    g_mutex_clear(&bursts->lock);
    g_free(bursts);
}

void bursts_saw(struct bursts *bursts, uint32_t pid, uint32_t tid, uint64_t time)
{
    g_mutex_lock(&bursts->lock);
    bursts->recent[bursts->sightings++ % RECENT_SAMPLES] = (struct sighting){pid, tid, time};
    g_mutex_unlock(&bursts->lock);
}

void bursts_expect(struct bursts *bursts, uint32_t pid, uint64_t function, uint32_t hot_size)
{
    uint64_t hash = table_hash(table_hash(function) + pid) + hot_size;
    if (bursts->expected_lately[hash % EXPECTED_LATELY] == hash)
        return;
    bursts->expected_lately[hash % EXPECTED_LATELY] = hash;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bursts->lock);
    if (bursts->expected->len < EXPECTED_LATELY)
        g_array_append_val(bursts->expected, ((struct expected){pid, hot_size, function}));
}

/** Lets go of the lock meanwhile. */
static void prepare(struct bursts *bursts, void (*translate)(struct tracer *, uint64_t spare_until))
{
    for (unsigned i = 0; i < bursts->expected->len; i++) {
        const struct expected *one = &g_array_index(bursts->expected, struct expected, i);
        tracer_expect(bursts->tracer, one->pid, one->function, one->hot_size);
    }
    g_array_set_size(bursts->expected, 0);
    g_mutex_unlock(&bursts->lock);
    uint64_t now = clock_now();
    translate(bursts->tracer, now + pace_spare_ns(bursts->speed_up, now - bursts->started,
                                                  clock_thread_cpu(), bursts->hindered));
    g_mutex_lock(&bursts->lock);
}

bool bursts_claim(struct bursts *bursts, uint32_t tid, bool *traced)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bursts->lock);
    if (!bursts->traced)
        bursts->traced = g_hash_table_new(NULL, NULL);
    if (bursts->active.tid == tid)
        return false;
    *traced |= g_hash_table_remove(bursts->traced, GUINT_TO_POINTER(tid));
    g_hash_table_add(bursts->claimed, GUINT_TO_POINTER(tid));
    return true;
}

void bursts_unclaim(struct bursts *bursts, uint32_t tid)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bursts->lock);
    g_hash_table_remove(bursts->claimed, GUINT_TO_POINTER(tid));
}

/** Picks a recent sample's thread, so that each gets bursts in proportion to its CPU time. */
static bool choose(struct bursts *bursts, GRand *random, struct table *process_samples,
                   unsigned *counted)
{
    unsigned unseen = MIN(bursts->sightings - *counted, RECENT_SAMPLES), candidates = 0;
    for (*counted = bursts->sightings; unseen; unseen--)
        ++*table_at(process_samples, bursts->recent[(*counted - unseen) % RECENT_SAMPLES].pid);
    uint64_t now = clock_now();
    for (unsigned i = 0; i < RECENT_SAMPLES; i++) {
        const struct sighting *seen = &bursts->recent[i];
        if (seen->time + RECENT_NS > now &&
            !g_hash_table_contains(bursts->claimed, GUINT_TO_POINTER(seen->tid)) &&
            table_get(process_samples, seen->pid) >= MIN_PROCESS_SAMPLES &&
            g_rand_int_range(random, 0, (int)++candidates) == 0)
            bursts->active = (struct sighting){seen->pid, seen->tid, now};
    }
    return candidates;
}

/** Takes a burst of the active thread. Returns its cost. The lock is let go meanwhile. */
static uint64_t take(struct bursts *bursts, double thinning)
{
    struct burst *burst = g_new(struct burst, 1);
    struct sighting chosen = bursts->active;
    g_mutex_unlock(&bursts->lock);
    tracer_take(bursts->tracer, chosen.pid, chosen.tid, burst);
    burst->weight = thinning;
    uint64_t length = burst->end - burst->start;

    g_mutex_lock(&bursts->lock);
    bursts->active = (struct sighting){0};
    if (length && bursts->traced)
        g_hash_table_add(bursts->traced, GUINT_TO_POINTER(chosen.tid));
    if (length)
        g_queue_push_tail(&bursts->spans, g_memdup2(burst, sizeof *burst));
    g_mutex_unlock(&bursts->lock);
    uint64_t cpu_before = clock_thread_cpu();
    if (length) {
        tracer_reduce(bursts->tracer, burst);
        bursts->hindered = burst->hindered;
        huge_pages_apply(bursts->host, burst);
        nodes_locate(bursts->nodes, burst);
    }

    g_mutex_lock(&bursts->lock);
    // On a busy machine most of its length is waiting for a CPU, as the thread would have anyway.
    uint64_t cost = pace_cost(MIN(length, burst->cpu_ns * 3 / 2 + EDGE_NS),
                              length ? clock_thread_cpu() - cpu_before : 0);
    bursts->machine = tracer_machine(bursts->tracer);
    g_queue_push_tail(&bursts->results, burst);
    if (length)
        prepare(bursts, tracer_prepare);
    return cost;
}

static unsigned busy_threads(const struct bursts *bursts)
{
    g_autoptr(GHashTable) busy = g_hash_table_new(NULL, NULL);
    uint64_t now = clock_now();
    for (unsigned i = 0; i < RECENT_SAMPLES; i++)
        if (bursts->recent[i].time + RECENT_NS > now)
            g_hash_table_add(busy, GUINT_TO_POINTER(bursts->recent[i].tid));
    return g_hash_table_size(busy);
}

static void get_ready(struct tracer *tracer, uint64_t spare_until)
{
    tracer_calibrate(tracer);
    tracer_catch_up(tracer, spare_until);
}

static void *schedule(void *pointer)
{
    struct bursts *bursts = pointer;
    g_autoptr(GRand) random = g_rand_new();
    struct table process_samples = {0};
    struct pace pace = pace_begin(bursts->speed_up, random);
    unsigned counted = 0;
    g_mutex_lock(&bursts->lock);
    while (!bursts->stopping) {
        if (bursts->sightings >= MIN_PROCESS_SAMPLES)
            prepare(bursts, get_ready);
        uint64_t start = clock_now(), next = start + (uint64_t)(RETRY_NS / bursts->speed_up);
        uint64_t length = choose(bursts, random, &process_samples, &counted)
                              ? take(bursts, pace_thinning(&pace))
                              : 0;
        if (length)
            next =
                pace_next(&pace, start, length, clock_now(), busy_threads(bursts) < bursts->cpus);
        gint64 next_us = (gint64)(next / 1000);
        while (!bursts->stopping &&
               g_cond_wait_until(&bursts->stopping_changed, &bursts->lock, next_us))
            continue;
    }
    g_mutex_unlock(&bursts->lock);
    table_deinit(&process_samples);
    tracer_withdraw(bursts->tracer);
    return NULL;
}

void bursts_start(struct bursts *bursts, pid_t child)
{
    (void)child;
    bursts->started = clock_now();
    bursts->thread = g_thread_new("bursts", schedule, bursts);
}

void bursts_stop(struct bursts *bursts)
{
    g_mutex_lock(&bursts->lock);
    bursts->stopping = true;
    g_cond_signal(&bursts->stopping_changed);
    g_mutex_unlock(&bursts->lock);
    g_clear_pointer(&bursts->thread, g_thread_join);
}

bool bursts_cover(struct bursts *bursts, uint32_t tid, uint64_t time)
{
    return bursts_touch(bursts, tid, time, time);
}

bool bursts_touch(struct bursts *bursts, uint32_t tid, uint64_t since, uint64_t time)
{
    if (since + RECENT_NS < time)
        return true;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bursts->lock);
    // Samples come in order, give or take a little.
    const struct burst *span;
    while ((span = g_queue_peek_head(&bursts->spans)) && span->end + RECENT_NS < time)
        g_free(g_queue_pop_head(&bursts->spans));
    for (const GList *at = bursts->spans.head; at; at = at->next) {
        span = at->data;
        if (time + EDGE_NS < span->start)
            break;
        if (span->tid == tid && since <= span->end + EDGE_NS)
            return true;
    }
    return bursts->active.tid == tid && time >= bursts->active.time;
}

static struct burst *next_result(struct bursts *bursts, uint64_t before)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bursts->lock);
    const struct burst *oldest = g_queue_peek_head(&bursts->results);
    return oldest && oldest->end <= before ? g_queue_pop_head(&bursts->results) : NULL;
}

static void flush(struct bursts *bursts, const struct event_sink *sink)
{
    g_mutex_lock(&bursts->lock);
    struct event event = {.type = EVENT_MACHINE, .machine = bursts->machine};
    g_mutex_unlock(&bursts->lock);
    if (event.machine.core_name)
        event_emit(sink, &event);
    behaviour_flush(bursts->behaviour, sink);
}

void bursts_emit(struct bursts *bursts, uint64_t time, struct names *names, struct data_use *data,
                 const struct event_sink *sink)
{
    for (struct burst *burst; (burst = next_result(bursts, time)); burst_destroy(burst)) {
        if (burst->refusal)
            event_emit(sink, &(struct event){.type = EVENT_NOTICE,
                                             .notice = {NOTICE_TRACING, burst->refusal}});
        if (burst->counted) {
            behaviour_add(bursts->behaviour, burst, names, sink);
            data_use_add_burst(data, burst);
        }
        if (burst->end > bursts->started + bursts->flush_after) {
            flush(bursts, sink);
            bursts->flush_after *= 3;
        }
    }
}

void bursts_finish(struct bursts *bursts, struct names *names, struct data_use *data,
                   const struct event_sink *sink)
{
    bursts_emit(bursts, UINT64_MAX, names, data, sink);
    flush(bursts, sink);
}
