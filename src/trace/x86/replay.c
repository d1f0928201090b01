#include "trace/x86/replay.h"

#include <math.h>

/* Instructions of one burst that go through the model, which bounds its cost. */
enum {
    MAX_WARM_UP = 300000,
    MAX_SLICE = 50000
};

enum {
    LONGEST_SWITCH = 1 << 16 /* bytes from an indirect jump to a case */
};

void log_init(struct log *log, const struct phases *phases, enum mode mode, uint64_t thread_base)
{
    int64_t start = phases->log_start[mode], end = phases->head.cursor[mode];
    *log = (struct log){0};
    if (!phases->logged || end <= start || end > LOG_SLACK_WORDS * 8)
        return;
    size_t size = (size_t)(end - start);
    *log = (struct log){.blocks = &phases->cache->blocks,
                        .words = g_malloc(size),
                        .thread_base = thread_base,
                        .focused = phases->cache->focused};
    if (arenas_read(&phases->cache->arenas, control_log_end(mode) + (int32_t)start, log->words,
                    size))
        log->count = size / sizeof *log->words;
}

void log_deinit(struct log *log)
{
    g_free(log->words);
}

static struct block *block_at(const struct log *log, size_t at)
{
    if (at >= log->count || (uint32_t)log->words[at] >= log->blocks->all->len)
        return NULL;
    struct block *block = log->blocks->all->pdata[(uint32_t)log->words[at]];
    return block->ops ? block : NULL;
}

static void add_thread_base(const struct block *block, uint64_t *words, uint64_t base)
{
    for (unsigned i = 0; i < block->count; words += op_words(&block->ops[i++]))
        for (unsigned access = 0; access < block->ops[i].insn.access_count; access++)
            words[access] += block->ops[i].insn.accesses[access].thread_local ? base : 0;
}

static bool can_follow(const struct log *log, const struct block *block, const struct block *next)
{
    if (!flow_is_indirect(block->flow))
        return (block_falls_through(block) && next->address == block->end) ||
               (block->flow != FLOW_NEXT && next->address == block->target);
    if (!log->focused || !next->entered_indirectly)
        return next->entered_indirectly;
    // A focused log does not say whether unlogged code ran in between, so this is a guess.
    if (block->flow == FLOW_INDIRECT_JUMP)
        return llabs((int64_t)(next->address - block->address)) < LONGEST_SWITCH;
    return block->flow == FLOW_INDIRECT_CALL && !next->after_call;
}

bool log_next(struct log *log, struct stretch *out)
{
    const struct block *block = block_at(log, log->at);
    const struct block *next = block ? block_at(log, log->at + 1 + block->words) : NULL;
    if (!next)
        return false;
    uint64_t *words = log->words + log->at + 1;
    if (block->thread_local)
        add_thread_base(block, words, log->thread_base);
    *out = (struct stretch){block->ops, block->count, words, next->address, SEQUEL_AT_ONCE};
    // Any log has a gap where a block was stopped half-way, as that leaves no record.
    if (!can_follow(log, block, next))
        out->sequel = next->after_call ? SEQUEL_RESUMED : SEQUEL_ENTERED;
    log->at += 1 + block->words;
    return true;
}

uint64_t log_instructions(const struct log *log, size_t end)
{
    uint64_t total = 0;
    for (size_t at = 0; at < end && block_at(log, at); at += 1 + block_at(log, at)->words)
        total += block_at(log, at)->count;
    return total;
}

void log_add_counts(const struct log *log, GArray *counted)
{
    struct table index = {0};
    struct block *block;
    for (size_t at = 0; (block = block_at(log, at)); at += 1 + block->words) {
        uint64_t *place = table_at(&index, block->id);
        if (!*place)
            *place = g_array_append_vals(counted, &(struct executions){block, 0}, 1)->len;
        g_array_index(counted, struct executions, *place - 1).count++;
    }
    table_deinit(&index);
}

struct timings {
    const struct probe_ticks *ticks;
    size_t count;
    float ns_per_tick;
};

static void take_probes(const struct timings *timings, const struct stretch *stretch,
                        struct probe *out)
{
    size_t at = stretch->words[-1] >> 32;
    for (unsigned i = 0; i < stretch->count; i++) {
        const struct insn *insn = &stretch->ops[i].insn;
        for (unsigned access = 0; access < insn->access_count; access++, out++) {
            *out = (struct probe){.ns = NAN};
            if (!access_is_probed(&insn->accesses[access]) || at >= timings->count)
                continue;
            const struct probe_ticks *ticks = &timings->ticks[at];
            out->ns = (float)(ticks->end - ticks->start) * timings->ns_per_tick;
            out->page_warm = probe_warms_page(at++);
        }
    }
}

/** Gives the model the log's last stretches to warm up on, up to the word `end`. */
static void warm_up(struct log *log, size_t end, struct model *model)
{
    uint64_t total = log_instructions(log, end), done = 0;
    uint64_t first = total - MIN(total, MAX_WARM_UP);
    for (struct stretch stretch; log->at < end && log_next(log, &stretch); done += stretch.count)
        if (done >= first)
            model_warm(model, &stretch, done > (first + total) / 2);
}

static void observe(struct log *log, const struct timings *timings, struct model *model)
{
    struct probe probes[BLOCK_MAX_INSNS * INSN_MAX_ACCESSES];
    uint64_t done = 0;
    for (struct stretch stretch; done < MAX_SLICE && log_next(log, &stretch);
         done += stretch.count) {
        take_probes(timings, &stretch, probes);
        model_observe(model, &stretch, probes);
    }
}

double replay_timer_ns(const struct phases *phases, const struct calibration *calibration)
{
    struct probe_ticks ticks[GAUGE_PROBES];
    if (!phases->logged || phases->head.probes < GAUGE_PROBES ||
        !arenas_read(&phases->cache->arenas, CONTROL(ticks), ticks, sizeof ticks))
        return 0;
    double sum = 0, count = 0;
    for (unsigned i = 0; i < GAUGE_PROBES; i++) {
        double ns = (ticks[i].end - ticks[i].start) / calibration->timer_ghz;
        bool interrupted = ns > 2 * calibration->timer_ns;
        sum += interrupted ? 0 : ns;
        count += !interrupted;
    }
    return sum / MAX(count, 1);
}

void replay(const struct phases *phases, struct log logs[LOGS], double timer_ghz,
            struct model *model)
{
    size_t count = MIN(phases->head.probes, MAX_PROBES);
    g_autofree struct probe_ticks *ticks = g_new(struct probe_ticks, count);
    if (!arenas_read(&phases->cache->arenas, CONTROL(ticks), ticks, count * sizeof *ticks))
        count = 0;
    struct timings timings = {ticks, count, (float)(1 / timer_ghz)};
    struct log *trace = &logs[MODE_TRACE];
    // Where loads may not be timed, the end of the warm-up stands in for the timed slice.
    warm_up(trace, phases->may_probe ? trace->count : trace->count / 8 * 7, model);
    observe(phases->may_probe ? &logs[MODE_TIME] : trace, &timings, model);
}
