#include "trace/x86/phases.h"

#include "trace/x86/run.h"

enum {
    WARM_UP_NS = 500000,
    COUNT_NS = 1000000,
    TRACE_NS = 1500000,
    TIME_NS = 1000000,
    MAX_TRACE_CUTS = 10,
    FEW_MISSES = 8,
    LEAST_INSNS_A_MISS = 30,
    LEAST_INSNS_A_MISS_ON_ONE_CPU = 1000,
    LEAST_INSNS_TO_LEAVE = 8000,
    HINDERED_TO_FOCUS = 12,
    HINDERED_TO_FOCUS_VAST = 2,
    VAST_BYTES = 8 << 20, /* of code in one file */
    AIMED_REACH = 1000,   /* bytes either way that are logged at once */
    CALM_MISSES = 2,
    CALM_TO_UNFOCUS = 4,
    FOCUSED_NS = 2500000,
    BRIEF_LOG_CUTS = 2,
    BRIEF_NS = 500000,
    MAX_UNLOGGED = 400, /* blocks that a stopped thread waits to have translated */
    LONGEST_OVERRUN_NS = 700000,
    LEAST_NS_A_STOP = 200000, /* more stops leave too much doubt, with the cold code that follows */
};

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
    return ns >= SHORTEST_RUN_NS && ns < asked_ns + LONGEST_OVERRUN_NS &&
           (run->resumes + run->answers - 1UL) * LEAST_NS_A_STOP <= ns;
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
    unsigned cuts = MAX(phases->halvings, phases->brief ? BRIEF_LOG_CUTS : 0);
    phases->log_start[MODE_TIME] = phases->may_probe ? -(log_bytes(MODE_TIME) >> cuts) : 0;
    for (enum mode mode = 0; mode < LOGS; mode++) {
        run_write(run, control_cursor(mode), (uint64_t)phases->log_start[mode]);
        phases->head.cursor[mode] = phases->log_start[mode];
    }
    run_write(run, CONTROL(head.probes), 0);
    phases->head.probes = 0;
    phases->logged = true;
}

/** A focused cache would otherwise only count, on a first visit. */
static void log_aimed_function(struct phases *phases)
{
    struct cache *cache = phases->cache;
    struct range range = phases->aimed_at;
    uint64_t pc = phases->tracee->regs.rip;
    if (pc - range.start < AIMED_REACH)
        cache_enter(cache, range.start, MODE_COUNT, false);
    cache_enter(cache, pc, MODE_COUNT, false);
    g_autoptr(GPtrArray) near = g_ptr_array_new();
    for (uint64_t at = MAX(range.start, pc - AIMED_REACH); at < MIN(range.end, pc + AIMED_REACH);
         at++)
        if (blocks_find(&cache->blocks, at))
            g_ptr_array_add(near, blocks_find(&cache->blocks, at));
    cache_prepare_logging(cache, near);
}

/** Times loads from the first instruction that is logged. */
static void trace_at_once(struct run *run)
{
    struct phases *phases = run->phases;
    if (phases->cache->focused && phases->aimed_at.end)
        log_aimed_function(phases);
    open_logs(run, 0);
    run_mode(run, phases->cache->focused ? MODE_COUNT : MODE_TIME,
             phases->brief ? BRIEF_NS : FOCUSED_NS, true);
    phases->counted = take_counts(run);
}

static void trace(struct run *run)
{
    struct phases *phases = run->phases;
    struct pacing *pacing = phases->pacing;
    open_logs(run, log_bytes(MODE_TRACE) >> MAX(pacing->trace_cuts, phases->halvings));
    unsigned misses = phases->misses;
    run_mode(run, MODE_TRACE, TRACE_NS, true);
    int64_t traced = phases->head.cursor[MODE_TRACE];
    // Where system calls end every burst, the warm-up settles at a part of the time between them.
    bool hindered = (phases->gave_up_at && traced < 0) || phases->misses - misses > FEW_MISSES;
    if (traced < 0)
        run_write(run, control_cursor(MODE_TRACE), 0);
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
    struct run run = {.phases = phases, .expects_misses = !phases->pacing->calm};
    struct pacing *pacing = phases->pacing;
    if (phases->cache->focused && (!phases->may_probe || pacing->calm >= CALM_TO_UNFOCUS)) {
        cache_flush(phases->cache);
        pacing->has_calmed = true;
    }
    bool is_first = !phases->cache->lookups;
    uint64_t pc = phases->tracee->regs.rip;
    if (is_first ? !cache_map_all(phases->cache, pc) : !cache_map(phases->cache, pc)) {
        phases->gave_up_at = pc;
        return;
    }
    phases->unlogged = g_ptr_array_new();
    // The first burst only maps memory, whose pages can then be cleared without holding the thread
    // up.
    if (is_first)
        return;
    if (phases->may_probe && (phases->cache->focused || phases->brief)) {
        trace_at_once(&run);
        return;
    }
    if (!pacing->trace_first)
        count(&run, WARM_UP_NS);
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

/* The stop leaves the caches and predictors cold, and so does each wait for code, all the more if
 * the tracer has to share the thread's CPU. */
bool phases_are_spoilt(const struct phases *phases, uint64_t instructions)
{
    uint64_t least = phases->spare_cpu ? LEAST_INSNS_A_MISS : LEAST_INSNS_A_MISS_ON_ONE_CPU;
    return (phases->gave_up_at && instructions < LEAST_INSNS_TO_LEAVE) ||
           (phases_were_hindered(phases) && instructions < least * phases->misses);
}

static bool is_vast(const struct regions *regions)
{
    for (const struct region *at = regions->all; at < regions->all + regions->count; at++)
        if (at->executable && at->inode && at->end - at->start > VAST_BYTES)
            return true;
    return false;
}

/* A large program runs into new code so often that a trace of everything gets nowhere. */
static bool should_focus(const struct phases *phases)
{
    bool vast = !phases->pacing->has_calmed && is_vast(&phases->cache->blocks.image->regions);
    return phases->may_probe && !phases->cache->focused &&
           phases->pacing->hindered >= (vast ? HINDERED_TO_FOCUS_VAST : HINDERED_TO_FOCUS);
}

void phases_prepare_next(struct phases *phases)
{
    struct pacing *pacing = phases->pacing;
    if (!phases->brief) {
        pacing->hindered = phases_were_hindered(phases) ? pacing->hindered + 1 : 0;
        pacing->calm = phases->misses <= CALM_MISSES ? pacing->calm + 1 : 0;
    }
    cache_begin_ahead(phases->cache);
    if (should_focus(phases))
        cache_focus(phases->cache);
    cache_prepare_logging(phases->cache, phases->unlogged);
    cache_enter(phases->cache, phases->tracee->regs.rip, MODE_COUNT, false);
    cache_end_ahead(phases->cache);
}

void phases_deinit(struct phases *phases)
{
    g_clear_pointer(&phases->counted, g_array_unref);
    g_clear_pointer(&phases->unlogged, g_ptr_array_unref);
}

void pacing_deinit(struct pacing *pacing)
{
    g_clear_pointer(&pacing->counters, g_array_unref);
}
