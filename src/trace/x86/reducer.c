#include "trace/x86/reducer.h"

#include "trace/x86/replay.h"

/* A sibling takes at most half the width; a gauge that reads less was interrupted. */
static const double LEAST_WIDTH_SHARE = 0.45;

struct error *reducer_init(struct reducer *reducer, const struct host *host)
{
    *reducer = (struct reducer){0};
    return core_create_for_host(host, &reducer->core, &reducer->cpu_name);
}

void reducer_deinit(struct reducer *reducer)
{
    g_clear_pointer(&reducer->model, model_destroy);
    core_destroy(reducer->core);
    g_free(reducer->cpu_name);
}

void reducer_calibrate(struct reducer *reducer)
{
    if (reducer->model)
        return;
    reducer->calibration = calibration_measure();
    reducer->ghz_sum = reducer->calibration.ghz;
    reducer->clocks = 1;
    reducer->model = model_create(reducer->core, &reducer->calibration);
}

struct event_machine reducer_machine(const struct reducer *reducer)
{
    const struct calibration *c = &reducer->calibration;
    double ghz = reducer->ghz_sum / reducer->clocks;
    return (struct event_machine){
        .cpu_name = reducer->cpu_name,
        .core_name = reducer->core->name,
        .stat = {
            [MACHINE_KHZ] = (uint64_t)(ghz * 1e6),
            [MACHINE_WIDTH] = reducer->core->width,
            [MACHINE_USABLE_WIDTH] = (uint64_t)(100 * reducer->width_sum / MAX(reducer->widths, 1)),
            [MACHINE_L1_PS] = (uint64_t)(1000 * reducer->core->load_latency / ghz),
            [MACHINE_MEMORY_PS] = (uint64_t)(1000 * MAX(c->memory_ns, 0)),
            [MACHINE_LINE_PS] = (uint64_t)(1000 * c->line_ns),
            [MACHINE_MISPREDICT_PS] = (uint64_t)(1000 * MAX(c->mispredict, 0) / ghz),
            [MACHINE_FAULT_PS] = (uint64_t)(1000 * c->fault_ns),
            [MACHINE_RELATIVE] = !reducer->core->exact,
        }};
}

static void add_counted(struct burst *burst, struct blocks *blocks, const struct executions *entry)
{
    const struct op *ops = blocks_ops(blocks, entry->block);
    for (unsigned i = 0; ops && i < entry->block->count;) {
        struct counted_run run = {.address = ops[i].insn.address, .executions = entry->count};
        while (i < entry->block->count && run.count < COUNTED_RUN_INSNS)
            run.lengths[run.count++] = ops[i++].insn.length;
        g_array_append_val(burst->counted, run);
        burst->hidden += (uint64_t)run.count * run.executions;
    }
}

static struct conditions measure_conditions(struct reducer *reducer, const struct phases *phases)
{
    double full = reducer->core->width;
    reducer->ghz_sum += calibration_ghz();
    struct conditions now = {.timer_ns = replay_timer_ns(phases, &reducer->calibration),
                             .ghz = reducer->ghz_sum / ++reducer->clocks,
                             .width =
                                 reducer->widths ? reducer->width_sum / reducer->widths : full};
    double cycles = (double)phases->gauge_ticks / reducer->calibration.timer_ghz * now.ghz;
    double width = (double)phases->gauges * GAUGE_SLOTS * GAUGE_TURNS / MAX(cycles, 1);
    if (width >= full * LEAST_WIDTH_SHARE) {
        now.width = MIN(width, full);
        reducer->width_sum += now.width;
        reducer->widths++;
    }
    return now;
}

static bool has_shared_data(const struct regions *regions)
{
    for (size_t i = 0; i < regions->count; i++)
        if (regions->all[i].shared && regions->all[i].writable)
            return true;
    return false;
}

static void count_instructions(const struct phases *phases, const struct log logs[LOGS],
                               struct burst *burst)
{
    bool at_once = phases->logged && (phases->cache->focused || phases->brief);
    uint64_t in_logs = 0;
    for (enum mode mode = 0; mode < LOGS; mode++)
        in_logs += log_instructions(&logs[mode], logs[mode].count);
    if (at_once)
        log_add_counts(&logs[MODE_TIME], phases->counted);
    burst->counted = g_array_new(false, false, sizeof(struct counted_run));
    burst->counted_ns = phases->counted_ns;
    burst->hidden = phases->uncounted_insns + (at_once ? 0 : in_logs);
    for (unsigned i = 0; phases->counted && i < phases->counted->len; i++)
        add_counted(burst, &phases->cache->blocks,
                    &g_array_index(phases->counted, struct executions, i));
    burst->hindered = at_once || phases_were_hindered(phases);
    burst->traced_share = at_once ? (double)in_logs / (double)MAX(burst->hidden, 1) : 1;
}

void reducer_reduce(struct reducer *reducer, const struct phases *phases, struct burst *burst)
{
    struct log logs[LOGS];
    for (enum mode mode = 0; mode < LOGS; mode++)
        log_init(&logs[mode], phases, mode, burst->thread_base);
    count_instructions(phases, logs, burst);
    burst->conditions = measure_conditions(reducer, phases);
    burst->conditions.shares_memory = burst->threaded || has_shared_data(&burst->regions);
    model_begin(reducer->model);
    // Of a spoilt burst only the number of instructions is kept, as samples did not see them.
    if (phases_are_spoilt(phases, burst->hidden))
        g_array_set_size(burst->counted, 0);
    else if (phases->logged)
        replay(phases, logs, reducer->calibration.timer_ghz, reducer->model);
    burst->model = model_end(reducer->model, burst->conditions);
    for (enum mode mode = 0; mode < LOGS; mode++)
        log_deinit(&logs[mode]);
}
