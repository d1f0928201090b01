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
    RECENT_FORKS = 64,
    FORKING_NS = 1000000000, /* for which more children are likely */
    RECENT_NS = 30000000,
    MIN_PROCESS_SAMPLES = 8,    /* a shorter process is not worth translating */
    FRUITFUL_BEFORE_AIMING = 2, /* so that no verdict rests on aimed bursts alone */
    RETRY_NS = 5000000,
    EDGE_NS = 30000, /* stopping and resuming a thread reach this far beyond a burst */
    FIRST_FLUSH_NS = 1000000000,
};

/* Beside a burst that began by chance. Analysis raises it as far as samples bear that out. */
static const double AIMED_WEIGHT = 0.1;

struct sighting {
    uint32_t pid, tid;
    uint64_t time;
};

struct bursts {
    struct tracer *tracer;
    const struct host *host;
    struct nodes *nodes;
    GThread *thread;
    double speed_up; /* of the burst rate, for soak tests */
    unsigned cpus;
    unsigned fruitful; /* bursts that counted something */
    struct table process_samples;
    unsigned counted; /* of the sightings, in those */
    /* Shared, under the lock: */
    GMutex lock;
    GCond stopping_changed;
    bool stopping;
    struct sighting recent[RECENT_SAMPLES];
    unsigned sightings;
    struct sighting forkers[RECENT_FORKS]; /* by the tid's low bits */
    const struct burst *active;            /* the one being taken, or NULL */
    GQueue spans;        /* struct burst: those that samples may yet fall in, oldest first */
    GQueue results;      /* struct burst, oldest first */
    GHashTable *claimed; /* tids that bursts must keep off */
    GHashTable *traced;  /* tids that had a burst since their last claim; NULL until the first */
    struct aim aim;      /* for the next aimed burst, if it has marks */
    struct event_machine machine;
    /* The emitting thread's: */
    struct behaviour *behaviour;
    struct heat *heat;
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
    bursts->heat = heat_create();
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
    table_deinit(&bursts->process_samples);
    g_hash_table_unref(bursts->claimed);
    g_clear_pointer(&bursts->traced, g_hash_table_unref);
    behaviour_destroy(bursts->behaviour);
    heat_destroy(bursts->heat);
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

void bursts_saw_fork(struct bursts *bursts, uint32_t tid, uint64_t time)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bursts->lock);
    bursts->forkers[tid % RECENT_FORKS] = (struct sighting){.tid = tid, .time = time};
}

static bool has_forked_lately(const struct bursts *bursts, uint32_t tid)
{
    const struct sighting *forker = &bursts->forkers[tid % RECENT_FORKS];
    return forker->tid == tid && forker->time + FORKING_NS > clock_now();
}

void bursts_learn(struct bursts *bursts, const struct heat_sample *sample)
{
    heat_add_sample(bursts->heat, sample);
}

bool bursts_claim(struct bursts *bursts, uint32_t tid, bool *traced)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bursts->lock);
    if (!bursts->traced)
        bursts->traced = g_hash_table_new(NULL, NULL);
    if (bursts->active && bursts->active->tid == tid)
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
static bool choose(struct bursts *bursts, GRand *random, struct aim *out)
{
    unsigned unseen = MIN(bursts->sightings - bursts->counted, RECENT_SAMPLES), candidates = 0;
    for (bursts->counted = bursts->sightings; unseen; unseen--)
        ++*table_at(&bursts->process_samples,
                    bursts->recent[(bursts->counted - unseen) % RECENT_SAMPLES].pid);
    uint64_t now = clock_now();
    for (unsigned i = 0; i < RECENT_SAMPLES; i++) {
        const struct sighting *seen = &bursts->recent[i];
        if (seen->time + RECENT_NS > now &&
            !g_hash_table_contains(bursts->claimed, GUINT_TO_POINTER(seen->tid)) &&
            table_get(&bursts->process_samples, seen->pid) >= MIN_PROCESS_SAMPLES &&
            g_rand_int_range(random, 0, (int)++candidates) == 0)
            *out = (struct aim){.pid = seen->pid, .tid = seen->tid};
    }
    return candidates;
}

static bool has_spare_cpu(const struct bursts *bursts)
{
    g_autoptr(GHashTable) busy = g_hash_table_new(NULL, NULL);
    uint64_t now = clock_now();
    for (unsigned i = 0; i < RECENT_SAMPLES; i++)
        if (bursts->recent[i].time + RECENT_NS > now)
            g_hash_table_add(busy, GUINT_TO_POINTER(bursts->recent[i].tid));
    return g_hash_table_size(busy) < bursts->cpus;
}

/** Models a burst that has been taken, and returns its cost. The lock is let go meanwhile. */
static uint64_t reduce(struct bursts *bursts, struct burst *burst)
{
    if (bursts->traced)
        g_hash_table_add(bursts->traced, GUINT_TO_POINTER(burst->tid));
    g_queue_push_tail(&bursts->spans, g_memdup2(burst, sizeof *burst));
    g_mutex_unlock(&bursts->lock);
    uint64_t cpu_before = clock_thread_cpu();
    tracer_reduce(bursts->tracer, burst);
    bursts->fruitful += burst->counted->len > 0;
    huge_pages_apply(bursts->host, burst);
    nodes_locate(bursts->nodes, burst);
    uint64_t modelling = clock_thread_cpu() - cpu_before;
    tracer_prepare(bursts->tracer);
    g_mutex_lock(&bursts->lock);
    // On a busy machine most of its length is waiting for a CPU, as the thread would have anyway.
    return pace_cost(MIN(burst->end - burst->start, burst->cpu_ns * 3 / 2 + EDGE_NS), modelling);
}

/** Tries to take a burst. Returns its cost, or 0. The lock is let go meanwhile. */
static uint64_t take(struct bursts *bursts, const struct aim *aim, double weight)
{
    struct burst *burst = g_new(struct burst, 1);
    *burst = (struct burst){.pid = aim->pid,
                            .tid = aim->tid,
                            .aim = *aim,
                            .weight = weight,
                            .forks = has_forked_lately(bursts, aim->tid)};
    bool spare_cpu = has_spare_cpu(bursts);
    bursts->active = burst;
    g_mutex_unlock(&bursts->lock);
    tracer_take(bursts->tracer, burst, spare_cpu);
    g_mutex_lock(&bursts->lock);
    bursts->active = NULL;
    uint64_t cost = burst->end ? reduce(bursts, burst) : 0;
    bursts->machine = tracer_machine(bursts->tracer);
    g_queue_push_tail(&bursts->results, burst);
    bursts->aim.count = 0;
    return cost;
}

/** Returns when the next one is due. */
static uint64_t take_by_chance(struct bursts *bursts, struct pace *pace)
{
    if (bursts->sightings >= MIN_PROCESS_SAMPLES) {
        g_mutex_unlock(&bursts->lock);
        tracer_calibrate(bursts->tracer);
        g_mutex_lock(&bursts->lock);
    }
    struct aim anywhere;
    uint64_t start = clock_now();
    uint64_t cost =
        choose(bursts, pace->random, &anywhere) ? take(bursts, &anywhere, pace_thinning(pace)) : 0;
    return cost ? pace_next(pace, start, cost, clock_now(), has_spare_cpu(bursts))
                : start + (uint64_t)(RETRY_NS / bursts->speed_up);
}

static uint64_t take_aimed(struct bursts *bursts, struct pace *pace)
{
    struct aim aim = bursts->aim;
    uint64_t start = clock_now();
    if (!aim.count || bursts->fruitful < FRUITFUL_BEFORE_AIMING ||
        g_hash_table_contains(bursts->claimed, GUINT_TO_POINTER(aim.tid)))
        return pace_next_aimed(pace, start, 0);
    return pace_next_aimed(pace, start, take(bursts, &aim, AIMED_WEIGHT * pace_thinning(pace)));
}

static void *schedule(void *pointer)
{
    struct bursts *bursts = pointer;
    g_autoptr(GRand) random = g_rand_new();
    struct pace pace = pace_begin(bursts->speed_up, random);
    g_mutex_lock(&bursts->lock);
    for (uint64_t by_chance = 0, aimed = 0; !bursts->stopping;) {
        if (by_chance <= aimed)
            by_chance = take_by_chance(bursts, &pace);
        else
            aimed = take_aimed(bursts, &pace);
        gint64 next_us = (gint64)(MIN(by_chance, aimed) / 1000);
        while (!bursts->stopping &&
               g_cond_wait_until(&bursts->stopping_changed, &bursts->lock, next_us))
            continue;
    }
    g_mutex_unlock(&bursts->lock);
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
    span = bursts->active;
    uint64_t start = span && span->tid == tid ? __atomic_load_n(&span->start, __ATOMIC_RELAXED) : 0;
    return start && time + EDGE_NS >= start;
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

static void note_what_was_met(struct heat *heat, const struct burst *burst, struct names *names)
{
    for (unsigned i = 0; i < burst->aim.count; i++) {
        uint64_t address = burst->aim.marks[i].address;
        heat_add_attempt(heat, names_place(names, burst->pid, address).function,
                         address == burst->aimed_at);
    }
    struct table modelled = {0}; /* by function */
    uint64_t all = 0;
    for (unsigned i = 0; burst->counted && i < burst->model.tallies->len; i++) {
        const struct tally *tally = &g_array_index(burst->model.tallies, struct tally, i);
        *table_at(&modelled, names_place(names, burst->pid, tally->address).function) +=
            tally->stat[INSN_MODELLED];
        all += tally->stat[INSN_MODELLED];
    }
    uint64_t function, instructions;
    for (size_t at = 0; table_next(&modelled, &at, &function, &instructions);)
        heat_add_modelled(heat, (uint32_t)function, instructions, all);
    table_deinit(&modelled);
}

/** A burst that is still to be emitted may have met what seems unmet. */
static void renew_aim(struct bursts *bursts, uint64_t time)
{
    struct aim aim = heat_aim(bursts->heat, time);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&bursts->lock);
    bursts->aim = g_queue_is_empty(&bursts->results) ? aim : (struct aim){0};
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
        note_what_was_met(bursts->heat, burst, names);
        if (burst->end > bursts->started + bursts->flush_after) {
            flush(bursts, sink);
            bursts->flush_after *= 3;
        }
    }
    renew_aim(bursts, time);
}

void bursts_finish(struct bursts *bursts, struct names *names, struct data_use *data,
                   const struct event_sink *sink)
{
    bursts_emit(bursts, UINT64_MAX, names, data, sink);
    flush(bursts, sink);
}
