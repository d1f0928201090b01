#include "trace/x86/phases.h"

#include "base/clock.h"

enum {
    WARM_UP_NS = 500000,
    COUNT_NS = 1000000,
    SHORTEST_COUNT_NS = 50000,
    TRACE_NS = 1500000,
    TIME_NS = 1000000,
    MAX_TRACE_CUTS = 10,
    FEW_MISSES = 8,
    HINDERED_TO_FOCUS = 12,
    HINDERED_TO_FOCUS_VAST = 3,
    VAST_PAGES = 1000, /* of translated code */
    FOCUSED_NS = 2500000,
    PHASE_PATIENCE = 3, /* with translation, a phase may last this many times its CPU time */
    MAX_UNLOGGED = 400, /* blocks that a stopped thread waits to have translated */
    PREPARING_TO_WAITING = 6,
    MOST_PREPARING_NS = 80000000,
    MOST_CATCHING_UP_NS = 30000000,
    LONGEST_OVERRUN_NS = 700000,
    LONGEST_RESUME_NS = 20000,
    LEAST_NS_A_STOP = 200000, /* more stops leave too much doubt, with the cold code that follows */
};

struct run {
    struct phases *phases;
    unsigned resumes;
    bool over; /* the thread cannot or need not go on in the cache */
};

static void write_word(struct run *run, int32_t offset, uint64_t value)
{
    run->over |= !arenas_write(&run->phases->cache->arenas, offset, &value, sizeof value);
}

/** Runs the thread from `entry` in the cache, and leaves its registers the program's again. */
static enum stop run_once(struct run *run, uint64_t entry, uint64_t timeout_ns)
{
    struct phases *phases = run->phases;
    struct user_regs_struct *regs = &phases->tracee->regs;
    regs->rip = entry;
    regs->gs_base = phases->cache->arenas.control;
    enum stop stop = tracee_run(phases->tracee, timeout_ns, 0);
    run->resumes++;
    // If the state cannot be read, the thread is left to find its own way out.
    bool recovered =
        stop != STOP_GONE && arenas_recover(&phases->cache->arenas, regs, &phases->head);
    phases->cache->arenas.stranded |= !recovered && stop != STOP_GONE;
    if (recovered) {
        regs->gs_base = 0;
        tracee_store(phases->tracee);
    }
    run->over |= !recovered || !tracee_is_held(phases->tracee);
    return stop;
}

static uint64_t through_gauge(struct run *run, uint64_t entry)
{
    const uint64_t unset = 0;
    write_word(run, CONTROL(head.gauge_resume), entry);
    write_word(run, CONTROL(head.gauge_start), unset);
    return run->phases->cache->arenas.all[0].routines.gauge;
}

static void read_gauge(struct phases *phases)
{
    if (!phases->head.gauge_end)
        return;
    phases->gauge_ticks += phases->head.gauge_end - phases->head.gauge_start;
    phases->gauges++;
}

static bool logs_are_full(const struct phases *phases)
{
    return phases->head.cursor[MODE_TRACE] >= 0 && phases->head.cursor[MODE_TIME] >= 0;
}

static uint64_t resuming_ns(const struct run *run)
{
    return run->resumes * MIN(run->phases->pacing->resume_ns, LONGEST_RESUME_NS);
}

/** Runs a mode for some CPU time, translating what it runs into. Returns the time it took. */
static uint64_t run_mode(struct run *run, enum mode mode, uint64_t cpu_ns, bool gauge)
{
    struct phases *phases = run->phases;
    struct tracee *tracee = phases->tracee;
    uint64_t start = tracee_cpu_time(tracee), before = start, used = 0, deadline = 0;
    run->resumes = 0;
    cpu_ns = MAX(cpu_ns >> phases->halvings, 2 * SHORTEST_COUNT_NS);
    for (bool missed = false; !run->over && used + SHORTEST_COUNT_NS < cpu_ns; gauge = false) {
        uint64_t asked = clock_now();
        uint64_t entry = cache_enter(phases->cache, tracee->regs.rip, mode, missed);
        phases->waiting_ns += clock_now() - asked;
        if (!entry)
            phases->gave_up_at = tracee->regs.rip;
        if (entry && gauge)
            entry = through_gauge(run, entry);
        deadline = deadline ? deadline : clock_now() + cpu_ns * PHASE_PATIENCE;
        run->over |= !entry || !tracee_is_held(tracee);
        if (run->over || clock_now() > deadline)
            break;
        phases->misses += missed;
        missed = run_once(run, entry, cpu_ns - used) == STOP_SYSCALL;
        if (gauge)
            read_gauge(phases);
        run->over |= phases->logged && logs_are_full(phases);
        uint64_t now = MAX(tracee_cpu_time(tracee), before), *least = &phases->pacing->resume_ns;
        *least = *least ? MIN(*least, now - before) : now - before;
        used = now - start - MIN(now - start, resuming_ns(run));
        before = now;
    }
    return used;
}

/** Each block's executions since the counters were last read. */
static GArray *read_counters(struct run *run)
{
    struct cache *cache = run->phases->cache;
    struct pacing *pacing = run->phases->pacing;
    GArray *executions = g_array_new(false, false, sizeof(struct executions));
    unsigned count = cache->counted->len;
    g_autofree uint32_t *now = g_new(uint32_t, count);
    if (!pacing->counters)
        pacing->counters = g_array_new(false, true, sizeof(uint32_t));
    if (!count || !arenas_read(&cache->arenas, CONTROL(counters), now, count * sizeof *now))
        return executions;
    g_array_set_size(pacing->counters, MAX(pacing->counters->len, count));
    uint32_t *before = &g_array_index(pacing->counters, uint32_t, 0);
    for (unsigned i = 0; i < count; i++) {
        if (now[i] == before[i])
            continue;
        struct executions entry = {cache->counted->pdata[i], (now[i] - before[i]) / COUNTER_STEP};
        g_array_append_val(executions, entry);
        before[i] = now[i];
    }
    return executions;
}

static GArray *take_counts(struct run *run)
{
    GArray *counts = read_counters(run);
    for (unsigned i = 0; i < counts->len; i++) {
        struct block *block = g_array_index(counts, struct executions, i).block;
        if (!block->translated[MODE_TIME])
            g_ptr_array_add(run->phases->unlogged, block);
    }
    return counts;
}

/** A phase that overran could not be stopped: it was held up in the kernel, or by the host. */
static bool is_well_timed(const struct run *run, uint64_t ns, uint64_t asked_ns)
{
    return ns >= SHORTEST_COUNT_NS && ns < asked_ns + LONGEST_OVERRUN_NS &&
           (run->resumes - 1UL) * LEAST_NS_A_STOP <= ns;
}

/** Counts for a while. Its result replaces an earlier phase's, unless that was better timed; if
 * neither was timed, they add up. */
static void count(struct run *run, uint64_t cpu_ns)
{
    struct phases *phases = run->phases;
    uint64_t ns = run_mode(run, MODE_COUNT, cpu_ns, false);
    ns = is_well_timed(run, ns, cpu_ns) ? ns : 0;
    g_autoptr(GArray) other = take_counts(run);
    if (phases->counted && !ns && !phases->counted_ns) {
        g_array_append_vals(phases->counted, other->data, other->len);
        return;
    }
    if (!phases->counted || ns > phases->counted_ns / 2) {
        GArray *kept = other;
        other = phases->counted;
        phases->counted = kept;
        phases->counted_ns = ns;
    }
    for (unsigned i = 0; other && i < other->len; i++) {
        const struct executions *entry = &g_array_index(other, struct executions, i);
        phases->uncounted_insns += (uint64_t)entry->count * entry->block->count;
    }
}

static void open_logs(struct run *run, int32_t trace_bytes)
{
    struct phases *phases = run->phases;
    phases->log_start[MODE_TRACE] = -trace_bytes;
    phases->log_start[MODE_TIME] =
        phases->may_probe ? -(log_bytes(MODE_TIME) >> phases->halvings) : 0;
    for (enum mode mode = 0; mode < LOGS; mode++) {
        write_word(run, control_cursor(mode), (uint64_t)phases->log_start[mode]);
        phases->head.cursor[mode] = phases->log_start[mode];
    }
    write_word(run, CONTROL(head.probes), 0);
    phases->head.probes = 0;
    phases->logged = true;
}

static void count_and_trace(struct run *run)
{
    struct phases *phases = run->phases;
    open_logs(run, 0);
    run_mode(run, MODE_COUNT, FOCUSED_NS, true);
    phases->counted = take_counts(run);
}

static void trace(struct run *run)
{
    struct phases *phases = run->phases;
    struct pacing *pacing = phases->pacing;
    open_logs(run, log_bytes(MODE_TRACE) >> MAX(pacing->trace_cuts, phases->halvings));
    unsigned misses = phases->misses;
    run_mode(run, MODE_TRACE, TRACE_NS, true);
    bool hindered = phases->gave_up_at || phases->misses - misses > FEW_MISSES;
    int64_t traced = phases->head.cursor[MODE_TRACE];
    if (traced < 0)
        write_word(run, control_cursor(MODE_TRACE), 0);
    if (phases->head.cursor[MODE_TIME] < phases->log_start[MODE_TIME] / 2)
        run_mode(run, MODE_TRACE, TIME_NS, false);
    phases->head.cursor[MODE_TRACE] = traced;
    if (hindered)
        pacing->trace_cuts = MIN(pacing->trace_cuts + 3, MAX_TRACE_CUTS);
    else if (pacing->trace_cuts)
        pacing->trace_cuts--;
}

void phases_run(struct phases *phases)
{
    struct run run = {.phases = phases};
    struct pacing *pacing = phases->pacing;
    bool is_first = !phases->cache->lookups;
    if (!cache_map(phases->cache, phases->tracee->regs.rip)) {
        phases->gave_up_at = phases->tracee->regs.rip;
        return;
    }
    phases->unlogged = g_ptr_array_new();
    // The first burst only maps memory, which can then be filled without holding the thread up.
    if (is_first) {
        cache_map_all(phases->cache);
        pacing->lookahead.scanned = pacing->focus.logged = 0;
        phases->waiting_ns = MOST_PREPARING_NS;
        return;
    }
    if (phases->cache->focused) {
        if (phases->may_probe)
            count_and_trace(&run);
        else
            cache_flush(phases->cache);
        return;
    }
    if (!pacing->trace_first)
        count(&run, WARM_UP_NS);
    // Translating ahead will get further than a thread that waits for each function.
    run.over |= phases_were_hindered(phases);
    if (!pacing->trace_first && !run.over)
        count(&run, COUNT_NS);
    pacing->trace_first = run.over && phases->gave_up_at;
    if (phases->unlogged->len > MAX_UNLOGGED)
        pacing->trace_first = true;
    if (run.over || pacing->trace_first)
        return;
    cache_prepare_logging(phases->cache, phases->unlogged);
    trace(&run);
}

bool phases_were_hindered(const struct phases *phases)
{
    return phases->misses > FEW_MISSES;
}

static bool is_vast(const struct cache *cache)
{
    return cache->blocks.image->pages.count > VAST_PAGES;
}

static void catch_up(struct pacing *pacing, struct cache *cache, uint64_t spare_until)
{
    uint64_t now = clock_now(), half = (MAX(spare_until, now) - now) / 2;
    lookahead_run(&pacing->lookahead, cache, now + MIN(half, MOST_CATCHING_UP_NS), false);
    if (cache->focused || !is_vast(cache))
        focus_log_hot(&pacing->focus, cache, MIN(spare_until, clock_now() + MOST_CATCHING_UP_NS));
}

void phases_prepare_next(struct phases *phases, uint64_t spare_until)
{
    struct pacing *pacing = phases->pacing;
    if (!phases->unlogged)
        return;
    cache_begin_ahead(phases->cache);
    pacing->hindered = phases_were_hindered(phases) ? pacing->hindered + 1 : 0;
    unsigned enough = is_vast(phases->cache) ? HINDERED_TO_FOCUS_VAST : HINDERED_TO_FOCUS;
    if (phases->cache->focused || (pacing->hindered >= enough && phases->may_probe))
        focus_apply(&pacing->focus, phases->cache, phases->unlogged);
    else
        cache_prepare_logging(phases->cache, phases->unlogged);
    // Guessing at what will run is worth as long as the thread has just waited, a few times over.
    uint64_t guessing = MIN(phases->waiting_ns * PREPARING_TO_WAITING, MOST_PREPARING_NS);
    uint64_t deadline = MIN(clock_now() + guessing, spare_until);
    cache_enter(phases->cache, phases->tracee->regs.rip, MODE_COUNT, false);
    catch_up(pacing, phases->cache, spare_until);
    lookahead_run(&pacing->lookahead, phases->cache, deadline, true);
    cache_end_ahead(phases->cache);
}

void phases_catch_up(struct pacing *pacing, struct cache *cache, uint64_t spare_until)
{
    cache_begin_ahead(cache);
    catch_up(pacing, cache, spare_until);
    cache_end_ahead(cache);
}

void phases_deinit(struct phases *phases)
{
    g_clear_pointer(&phases->counted, g_array_unref);
    g_clear_pointer(&phases->unlogged, g_ptr_array_unref);
}

void pacing_deinit(struct pacing *pacing)
{
    g_clear_pointer(&pacing->counters, g_array_unref);
    lookahead_deinit(&pacing->lookahead);
    focus_deinit(&pacing->focus);
}
