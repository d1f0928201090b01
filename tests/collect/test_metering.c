/* From a fake kernel's rings to a report. The program is this one, and it runs only in the story.
 */
#include "analysis/measured.h"
#include "analysis/memory.h"
#include "analysis/pipeline.h"
#include "analysis/recorded_flow.h"
#include "collect/bursts.h"
#include "collect/meter_sources.h"
#include "collect/metered_run.h"
#include "host/perf_access.h"
#include "report/html.h"
#include "report/json_report.h"
#include "report/meters.h"
#include "workbench.h"

#include <inttypes.h>
#include <math.h>

__asm__(".text\n"
        ".type chase, @function\n"
        "chase: nop; mov (%rdi), %rdi; test %rdi, %rdi; jne chase; ret\n"
        ".size chase, . - chase\n"
        ".type crunch, @function\n"
        "crunch: add %rdi, %rax; test %al, %al; js 1f; inc %rax\n"
        "1: dec %rdi; jne crunch; ret\n"
        ".size crunch, . - crunch\n");
extern const char chase[], crunch[];
static char chased[4096];

enum {
    CHASE_LOAD = 1,
    CRUNCH_SKIP = 5,
    CRUNCH_JOIN = 10,
    CRUNCH_REPEAT = 13
};

/* A nanosecond has 2 cycles. Intel's codes: 12 slots in that time. */
static const struct fake_rate INTEL_CHASE[] = {
    {0x3c, 2},       {0xc0, 0.02},     {0x100, 0.02},    {0x400, 12},      {0x8000, 0.6},
    {0x8100, 0.6},   {0x8200, 1.2},    {0x8300, 9.6},    {0x8700, 8.4},    {0x9000947, 1.2},
    {0x20d1, 0.005}, {0x5000547, 1.2}, {0x3000347, 1.2}, {0x50021a6, 1.2}, {0}};
static const struct fake_rate INTEL_CRUNCH[] = {{0x3c, 2},
                                                {0xc0, 4},
                                                {0x100, 4},
                                                {0x400, 12},
                                                {0x8000, 4.8},
                                                {0x8100, 4.8},
                                                {0x8200, 1.2},
                                                {0x8300, 1.2},
                                                {0x8500, 4.8},
                                                {0xc5, 0.02},
                                                {0}};
static const struct fake_rate ZEN_CHASE[] = {
    {0x76, 2},    {0xc0, 0.02}, {0x1000001a0, 1.2}, {0x100001ea0, 8.4}, {0x1000060a0, 1.2},
    {0x7aa, 1.2}, {0xc1, 0.6},  {0x2d6, 1},         {0xa2d6, 0.9},      {0}};

static const struct fake_cpu SAPPHIRE = {
    "GenuineIntel 6 0x8f 8", {{FAKE_SAPPHIRE, 8, 1, NULL}}, .watchdog = true, .unprivileged = true};
static const struct fake_cpu ZEN = {
    "AuthenticAMD 25 0x11 1", {{FAKE_ZEN, 6, 1, NULL}}, .watchdog = true, .smt = true};

static struct fake_work chasing(const struct fake_rate *rates)
{
    return (struct fake_work){(uintptr_t)chase + 4, (uintptr_t)chase + CHASE_LOAD, rates,
                              .address = (uintptr_t)chased, .latency = 300};
}

static struct fake_work crunching(const struct fake_rate *rates)
{
    return (struct fake_work){(uintptr_t)crunch, (uintptr_t)crunch + CRUNCH_SKIP, .rates = rates};
}

#define assert_about(value, expected) assert_between(value, 0.97 * (expected), 1.03 * (expected))

TEST(functions_that_run_for_long_get_their_own_counts_and_classes)
{
    AUTO(run) run = run_start(SAPPHIRE);
    run_work(run, 600, chasing(INTEL_CHASE));
    run_work(run, 400, crunching(INTEL_CRUNCH));
    const struct diagnosis *diagnosis = run_finish(run);
    assert_true(diagnosis->measured && run_function(run, "chase")->measured);
    assert_about(run_function(run, "chase")->cpi, 100);
    assert_about(run_function(run, "chase")->instructions, 0.02 * 600e6);
    assert_about(run_function(run, "chase")->topdown.share[CLASS_MEMORY_BOUND], 0.7);
    assert_about(run_function(run, "crunch")->cpi, 0.5);
    assert_about(run_function(run, "crunch")->topdown.share[CLASS_BAD_SPECULATION], 0.4);
    assert_about(diagnosis->instructions, 0.02 * 600e6 + 4 * 400e6);
    assert_about(diagnosis->topdown.backend, 0.6 * 0.8 + 0.4 * 0.1);
    assert_contains(run_shown(run, report_summary), "Counters:  1.6");
    assert_null(strstr(run_shown(run, report_summary), "~"));
    assert_contains(run_shown(run, report_topdown), "    l3_miss_bound");
    g_autofree char *json = json_report(&(struct report){run->profile, .diagnosis = diagnosis});
    assert_contains(json, "\"basis\": \"measured\"");
    g_autofree char *page = html_report(&(struct report){run->profile, .diagnosis = diagnosis},
                                        &(struct html_options){0}, &(unsigned){0});
    assert_contains(page, text_of("\"parts\":{\"$columns\":{\"id\":[0,%u,%u]",
                                  function_named(run->profile, "chase")->id,
                                  function_named(run->profile, "crunch")->id));
}

TEST(a_class_that_is_high_is_located_in_the_same_run)
{
    AUTO(run) run = run_start(SAPPHIRE);
    run_work(run, 600, chasing(INTEL_CHASE));
    run_work(run, 400, crunching(INTEL_CRUNCH));
    const GArray *findings = run_finish(run)->findings;
    assert_int_equal(findings->len, 2);
    const struct finding *miss = &g_array_index(findings, struct finding, 0), *branch = miss + 1;
    assert_int_equal(miss->cause, CAUSE_MEMORY_LATENCY);
    assert_string_equal(miss->instruction, "mov rdi, [rdi]");
    assert_contains(miss->evidence, "100% of the function's MEM_LOAD_RETIRED.L3_MISS on this");
    assert_about(miss->cost, 0.6 * 0.6);
    assert_int_equal(branch->cause, CAUSE_BRANCH_MISPREDICT);
    assert_int_equal(branch->offset, CRUNCH_SKIP);
    assert_about(branch->cost, 0.4 * 0.4);
    assert_contains(run_shown(run, report_events), "l3_miss_bound");
}

static void take_turns(struct run *run, int milliseconds, const struct fake_rate *blend)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < milliseconds; i++)
        run_work(run, 1, g_rand_int_range(random, 0, 4) ? chasing(blend) : crunching(blend));
}

TEST(functions_that_take_turns_quickly_do_not_get_each_others_classes)
{
    AUTO(run) run = run_start(ZEN);
    take_turns(run, 1000, ZEN_CHASE);
    assert_true(run_finish(run)->topdown.measured);
    assert_false(run_function(run, "chase")->topdown.available ||
                 run_function(run, "crunch")->topdown.available);
    // Samples of instructions skid on this CPU.
    assert_false(run_function(run, "chase")->measured);
    assert_contains(run_shown(run, report_summary), "~100");
}

TEST(precise_samples_of_instructions_give_those_functions_a_cpi)
{
    AUTO(run) run = run_start(SAPPHIRE);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 3000; i++)
        run_work(run, 1, g_rand_boolean(random) ? chasing(INTEL_CHASE) : crunching(INTEL_CRUNCH));
    run_finish(run);
    assert_true(run_function(run, "chase")->measured &&
                !run_function(run, "chase")->topdown.available);
    assert_between(100, run_function(run, "chase")->cpi_low, run_function(run, "chase")->cpi_high);
    assert_between(run_function(run, "crunch")->cpi, 0.45, 0.55);
}

TEST(zen_takes_turns_beside_the_watchdog_and_leaves_time_to_the_timer)
{
    AUTO(run) run = run_start(ZEN);
    run_work(run, 500, chasing(ZEN_CHASE));
    const struct topdown *topdown = &run_finish(run)->topdown;
    assert_false(run->plan->cycles);
    assert_about(topdown->share[CLASS_MEMORY_BOUND], 0.63);
    assert_about(topdown->share[CLASS_UNEXPLAINED], 0.1);
    assert_between(topdown->coverage, 0.1, 0.5);
}

static bool samples_on_cycles(struct fake_cpu cpu, const char *events)
{
    AUTO(fake_pmu) fake = fake_pmu_create(cpu);
    AUTO(meter_plan) plan = NULL;
    assert_ok(meter_plan_create(&fake->host, events, 1000, &plan));
    assert_true(plan->meters->len > 0);
    return plan->cycles;
}

TEST(time_is_left_to_the_timer_without_privilege_and_in_a_guest)
{
    struct fake_cpu cpu = SAPPHIRE;
    assert_false(samples_on_cycles(cpu, NULL));
    assert_true(samples_on_cycles(cpu, "cycles"));
    cpu.unprivileged = false;
    assert_true(samples_on_cycles(cpu, NULL));
    cpu.guest = true;
    assert_false(samples_on_cycles(cpu, NULL));
}

/** Says how often the thread has come onto a CPU by now. */
static void set_arrivals(const struct run *run, unsigned arrivals)
{
    shell("cd %s; mkdir -p proc/%d; echo %" PRIu64 " 0 %u >proc/%d/schedstat", run->fake->host.root,
          getpid(), run->now, arrivals, getpid());
}

static uint64_t readings_in(struct run *run, unsigned milliseconds)
{
    const GPtrArray *meters = run->profile->meters;
    uint64_t before = ((const struct profile_meter *)meters->pdata[0])->samples;
    run_work(run, milliseconds, chasing(ZEN_CHASE));
    return ((const struct profile_meter *)meters->pdata[0])->samples - before;
}

TEST(a_thread_has_no_counters_while_it_switches_often)
{
    AUTO(run) run = run_start(ZEN);
    assert_true(readings_in(run, 50) > 0);
    set_arrivals(run, 5000);
    readings_in(run, 60);
    assert_int_equal(readings_in(run, 50), 0);
    set_arrivals(run, 5100);
    assert_true(readings_in(run, 100) > 0);
    run_finish(run);
}

TEST(code_that_had_no_counters_is_not_measured_by_other_code)
{
    AUTO(run) run = run_start(SAPPHIRE);
    run_work(run, 200, chasing(INTEL_CHASE));
    run->fake->cpu.starved = true;
    run_work(run, 200, crunching(INTEL_CRUNCH));
    assert_false(run_finish(run)->measured || run->diagnosis->topdown.available);
    assert_about(run_function(run, "chase")->cpi, 100);
    assert_contains(run_shown(run, report_summary), "The run was not counted");
}

enum {
    BURST_START_NS = 100 * FAKE_TICK_NS,
    BURST_END_NS = 101 * FAKE_TICK_NS + FAKE_TICK_NS / 2
};

/* The linker puts it in the place of bursts_touch. */
bool story_burst_touches(struct bursts *bursts, uint32_t tid, uint64_t since,
                         uint64_t time) __asm__("__wrap_bursts_touch");
bool story_burst_touches(G_GNUC_UNUSED struct bursts *bursts, uint32_t tid, uint64_t since,
                         uint64_t time)
{
    return tid == (uint32_t)getpid() && since <= BURST_END_NS && time >= BURST_START_NS;
}

TEST(a_reading_that_began_in_a_burst_is_left_out_though_it_ends_after_it)
{
    struct bursts *bursts = NULL;
    AUTO(error) untraceable = bursts_create(host_real(), &bursts);
    if (untraceable)
        return;
    AUTO(run) run = run_start_beside(ZEN, bursts);
    run_work(run, BURST_END_NS / FAKE_TICK_NS, chasing(ZEN_CHASE));
    // Whichever group has the next turn, the tracer's instructions are in its counters.
    for (unsigned fd = 0; fd < run->fake->events->len; fd++)
        g_array_index(run->fake->events, struct fake_event, fd).count += 1e8;
    run_work(run, 100, chasing(ZEN_CHASE));
    assert_about(run_finish(run)->cpi, 100);
}

TEST(a_few_precise_samples_give_only_an_estimate)
{
    AUTO(run) run = run_start(SAPPHIRE);
    take_turns(run, 200, INTEL_CRUNCH);
    run_finish(run);
    assert_true(run_function(run, "chase")->measured && !run_function(run, "crunch")->measured);
    assert_about(run_function(run, "crunch")->cpi, 0.5);
}

TEST(every_group_runs_on_every_design)
{
    static const struct {
        const char *id;
        enum fake_design design;
        unsigned counters;
    } cpus[] = {
        {"GenuineIntel 6 0x55 4", FAKE_SKYLAKE, 4},  {"GenuineIntel 6 0x6a 6", FAKE_ICELAKE, 8},
        {"GenuineIntel 6 0xad 1", FAKE_SAPPHIRE, 8}, {"GenuineIntel 6 0x8f 8", FAKE_SAPPHIRE, 3},
        {"GenuineIntel 6 0xaf 3", FAKE_ATOM, 8},     {"AuthenticAMD 26 0x02 1", FAKE_ZEN, 6},
        {"AuthenticAMD 25 0x01 1", FAKE_ZEN, 6},     {"Arm 0x41 0xd4f 1", FAKE_ARM, 6}};
    for (size_t i = 0; i < 4 * G_N_ELEMENTS(cpus); i++) {
        AUTO(run)
        run = run_start((struct fake_cpu){cpus[i / 4].id,
                                          {{cpus[i / 4].design, cpus[i / 4].counters, 1, NULL}},
                                          .watchdog = i & 1,
                                          .smt = true,
                                          .guest = i & 2});
        run_work(run, 60, crunching(INTEL_CRUNCH));
        const struct pmu_run *counts = run_finish(run)->metered->whole->run;
        assert_true(counts->readings->len >= 2);
        for (unsigned j = 0; j < counts->readings->len; j++)
            if (pmu_run_reading(counts, j)->state != PMU_COUNTED)
                fail_msg("case %zu: %s never ran", i, pmu_run_reading(counts, j)->name);
    }
}

TEST(each_kind_of_core_counts_by_its_time)
{
    static const struct fake_rate small[] = {{0x3c, 1}, {0xc0, 1},   {0xc2, 1.5},
                                             {0x71, 1}, {0x74, 2.5}, {0}};
    AUTO(run)
    run = run_start((struct fake_cpu){
        "GenuineIntel 6 0xba 2", .cores = {{FAKE_SAPPHIRE, 8, 0, NULL}, {FAKE_ATOM, 6, 0, NULL}}});
    struct fake_work slowly = crunching(small);
    slowly.kind = 1;
    run_work(run, 300, crunching(INTEL_CRUNCH));
    run_work(run, 100, slowly);
    run_finish(run);
    assert_about(run_function(run, "crunch")->instructions, 4 * 300e6 + 100e6);
    assert_about(run_function(run, "crunch")->topdown.backend, 0.75 * 0.1 + 0.25 * 0.5);
    assert_true(isnan(run_function(run, "crunch")->topdown.share[CLASS_MEMORY_BOUND]));
    assert_contains(run_shown(run, report_summary), " back");
    assert_contains(run_shown(run, report_topdown), "On cpu_atom, 25% of the time");
}

TEST(stall_events_that_read_0_give_a_cpi_and_no_classes)
{
    static const struct fake_rate rates[] = {{0x11, 2}, {0x8, 1}, {0}};
    AUTO(run)
    run = run_start((struct fake_cpu){"Arm 0x41 0xd49 2", .cores = {{FAKE_ARM, 6, 1, NULL}}});
    run_work(run, 200, crunching(rates));
    assert_false(run_finish(run)->topdown.available ||
                 run_function(run, "crunch")->topdown.available);
    assert_about(run_function(run, "crunch")->cpi, 2);
    assert_contains(run_shown(run, report_summary), "The counters give no top-down classes");
}

TEST(impossible_shares_are_flagged_and_not_used)
{
    struct fake_rate rates[G_N_ELEMENTS(ZEN_CHASE)];
    memcpy(rates, ZEN_CHASE, sizeof rates);
    rates[3].per_ns *= 2;
    AUTO(run) run = run_start(ZEN);
    run_work(run, 200, chasing(rates));
    assert_false(run_finish(run)->topdown.available);
    assert_contains(run_shown(run, report_topdown), "impossible");
}

TEST(groups_that_never_ran_are_not_counted)
{
    struct fake_cpu cpu = SAPPHIRE;
    cpu.starved = true;
    AUTO(run) run = run_start(cpu);
    run_work(run, 200, chasing(INTEL_CHASE));
    assert_true(isnan(run_finish(run)->cpi) && isnan(run_function(run, "chase")->instructions));
    assert_contains(run_shown(run, report_summary), "The run was not counted");
    assert_contains(run_shown(run, report_topdown), "not counted");
}

static void assert_loads_are_timed(struct fake_cpu cpu, const struct fake_rate *rates)
{
    AUTO(run) run = run_start(cpu);
    run_work(run, 100, chasing(rates));
    AUTO(memory_summary) summary = memory_summary_create(run_finish(run), run->profile, NULL, 0);
    assert_true(summary->measured);
    assert_about(summary->whole.latency_cycles, 300);
    assert_about(summary->whole.levels[LEVEL_MEMORY], 1);
    assert_contains(g_array_index(summary->items, struct data_item, 0).name, "chased");
}

TEST(pebs_and_ibs_time_loads)
{
    struct fake_cpu filtering = ZEN;
    filtering.unprivileged = filtering.swfilt = true;
    assert_loads_are_timed(SAPPHIRE, INTEL_CHASE);
    assert_loads_are_timed(ZEN, ZEN_CHASE);
    assert_loads_are_timed(filtering, ZEN_CHASE);
}

TEST(what_is_refused_has_a_remedy)
{
    struct fake_cpu cpu = ZEN;
    cpu.unprivileged = true;
    AUTO(fake_pmu) fake = fake_pmu_create(cpu);
    AUTO(pmu_set) set = pmu_set_detect(&fake->host);
    assert_contains(meter_sources_accesses_obstacle(set), "perf_event_paranoid=1");
    assert_contains(meter_sources_precise_obstacle(set), "PEBS");
    assert_null(meter_sources_branches_obstacle(set));
}

static void assert_branches_are_recorded(struct fake_cpu cpu)
{
    uint64_t at = (uintptr_t)crunch;
    const struct perf_branch_entry repeat = {at + CRUNCH_REPEAT, at, .predicted = 1, .cycles = 3},
                                   skip = {at + CRUNCH_SKIP, at + CRUNCH_JOIN, .mispred = 1,
                                           .cycles = 20};
    const struct perf_branch_entry records[] = {repeat, repeat, repeat, repeat, skip, repeat};
    AUTO(run) run = run_start(cpu);
    struct fake_work work = crunching(INTEL_CRUNCH);
    work.branches = records;
    work.branch_count = G_N_ELEMENTS(records);
    run_work(run, 104, work);
    run_finish(run);
    AUTO(recorded_flow) flow = recorded_flow_create(run->profile, NULL);
    assert_int_equal(g_array_index(flow->edges, struct recorded_edge, 0).count, 500);
    assert_about(g_array_index(flow->edges, struct recorded_edge, 1).mispredicted, 100);
    assert_about(g_array_index(flow->blocks, struct recorded_block, 0).cycles, 20);
    const struct recorded_path *paths = (struct recorded_path *)flow->paths->data;
    assert_int_equal(flow->paths->len, 2);
    assert_about(paths[0].share, 0.75);
    assert_about(paths[0].cycles, 3);
    assert_int_equal(paths[1].blocks->len, 2);
    assert_about(paths[1].cycles, 23);
    assert_int_equal(flow->loops->len, 1);
    assert_true(isnan(g_array_index(flow->loops, struct recorded_loop, 0).trips));
}

TEST(branch_records_give_edges_and_timed_blocks)
{
    struct fake_cpu older = ZEN;
    older.brs = true;
    assert_branches_are_recorded(SAPPHIRE);
    assert_branches_are_recorded(older);
}

TEST(a_path_goes_on_after_a_call_and_a_loop_counts_its_entries)
{
    uint64_t caller = (uintptr_t)crunch, callee = (uintptr_t)chase;
    const struct perf_branch_entry repeat = {caller + CRUNCH_REPEAT, caller, .cycles = 1},
                                   call = {caller + CRUNCH_SKIP, callee, .cycles = 2},
                                   turn = {callee + 7, callee, .cycles = 300},
                                   back = {callee + 9, caller + CRUNCH_JOIN, .cycles = 300};
    const struct perf_branch_entry records[] = {repeat, back, turn, turn, call, repeat};
    AUTO(run) run = run_start(SAPPHIRE);
    struct fake_work work = crunching(INTEL_CRUNCH);
    work.branches = records;
    work.branch_count = G_N_ELEMENTS(records);
    run_work(run, 20, work);
    run_finish(run);
    AUTO(recorded_flow)
    outer = recorded_flow_create(run->profile, function_named(run->profile, "crunch"));
    AUTO(recorded_flow)
    inner = recorded_flow_create(run->profile, function_named(run->profile, "chase"));
    assert_int_equal(outer->paths->len, 1);
    assert_about(g_array_index(outer->paths, struct recorded_path, 0).cycles, 3);
    assert_about(g_array_index(inner->loops, struct recorded_loop, 0).trips, 3);
}

TEST(ports_are_counted_once_the_core_is_the_limit)
{
    static const struct fake_rate rates[] = {
        {0x3c, 2},     {0xc0, 4},    {0x400, 12},   {0x8000, 4.8},
        {0x8300, 7.2}, {0x1b2, 1.8}, {0x20b2, 0.5}, {0}};
    AUTO(run) run = run_start(SAPPHIRE);
    run_work(run, 400, crunching(rates));
    AUTO(core) core = NULL;
    assert_ok(core_create("sapphirerapids", &core));
    run_finish(run);
    AUTO(pipeline)
    pipeline =
        pipeline_create(run->profile, run->diagnosis, function_named(run->profile, "crunch"), core);
    const struct port_use *uses = (struct port_use *)pipeline->port_uses->data;
    assert_int_equal(pipeline->port_uses->len, 7);
    assert_string_equal(uses[0].ports, "p0");
    assert_about(uses[0].measured, 0.9);
    assert_between(uses[0].predicted, 0.1, 1);
    assert_string_equal(uses[4].ports, "p5+p11");
    assert_about(uses[4].measured, 0.25);
}

static int join_as_timer(G_GNUC_UNUSED const struct host *host, struct perf_event_attr *attr,
                         pid_t pid, int cpu, int leader)
{
    struct perf_event_attr timer = *attr;
    timer.config = attr->type == PERF_TYPE_SOFTWARE ? attr->config : PERF_COUNT_SW_CPU_CLOCK;
    timer.type = PERF_TYPE_SOFTWARE;
    return host_real()->perf_join(host_real(), &timer, pid, cpu, leader);
}

static int open_as_timer(const struct host *host, struct perf_event_attr *attr, pid_t pid, int cpu)
{
    return join_as_timer(host, attr, pid, cpu, -1);
}

TEST(the_real_kernel_gives_every_group_readings_with_timers_for_counters)
{
    if (!perf_access_is_granted(host_real()))
        skip();
    AUTO(fake_pmu) fake = fake_pmu_create(ZEN);
    struct host host = {fake->host.root, open_as_timer, join_as_timer};
    AUTO(meter_plan) plan = NULL;
    assert_ok(meter_plan_create(&host, NULL, 1000, &plan));
    AUTO(metering) metering = metering_create(plan);
    uint64_t unread = 0;
    for (unsigned i = 0; i < plan->meters->len; i++)
        unread |= (uint64_t)(((struct meter *)plan->meters->pdata[i])->event.role == METER_GROUP)
                  << i;
    assert_true(unread > 1);
    for (int round = 0; unread && round < 1000; round++) {
        g_autoptr(GPtrArray) records =
            g_ptr_array_new_with_free_func((GDestroyNotify)perf_record_destroy);
        g_ptr_array_add(
            records, perf_record_copy(&(struct perf_record){PERF_RECORD_SAMPLE, .tid = gettid()}));
        metering_drain(metering, records);
        for (unsigned i = 0; i < records->len; i++) {
            const struct perf_record *record = records->pdata[i];
            // Each timer in the group has counted about a period since the last reading.
            const struct perf_metered *read = &record->metered;
            if (record->type == RECORD_METERED && read->values &&
                fabs((double)read->values[1] / (double)read->fields.period - 1) < 0.2)
                unread &= ~(UINT64_C(1) << (read->meter->event.id - 1));
        }
        for (volatile int step = 0; step < 2000000; step++)
            continue;
    }
    assert_int_equal(unread, 0);
}

TEST(events_that_were_asked_for_have_the_counters_to_themselves)
{
    AUTO(fake_pmu) fake = fake_pmu_create(SAPPHIRE);
    AUTO(meter_plan) plan = NULL;
    struct meter_plan *refused = NULL;
    assert_ok(meter_plan_create(&fake->host, "r20d1,cpu/event=0xc5,period=97/", 1000, &plan));
    assert_int_equal(plan->meters->len, 2);
    const struct meter *first = plan->meters->pdata[0], *second = plan->meters->pdata[1];
    assert_true(first->event.leads && first->event.precise && first->attr.exclude_kernel);
    assert_true(!second->event.leads && !second->attr.freq && second->attr.sample_period == 97);
    assert_false(plan->cycles || plan->take_turns);
    AUTO(error) error = meter_plan_create(&fake->host, "topdown-retiring", 1000, &refused);
    assert_contains(error->message, "can only be counted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(functions_that_run_for_long_get_their_own_counts_and_classes),
        ON_WORKBENCH(a_class_that_is_high_is_located_in_the_same_run),
        ON_WORKBENCH(functions_that_take_turns_quickly_do_not_get_each_others_classes),
        ON_WORKBENCH(precise_samples_of_instructions_give_those_functions_a_cpi),
        ON_WORKBENCH(zen_takes_turns_beside_the_watchdog_and_leaves_time_to_the_timer),
        ON_WORKBENCH(time_is_left_to_the_timer_without_privilege_and_in_a_guest),
        ON_WORKBENCH(a_thread_has_no_counters_while_it_switches_often),
        ON_WORKBENCH(code_that_had_no_counters_is_not_measured_by_other_code),
        ON_WORKBENCH(a_reading_that_began_in_a_burst_is_left_out_though_it_ends_after_it),
        ON_WORKBENCH(a_few_precise_samples_give_only_an_estimate),
        ON_WORKBENCH(every_group_runs_on_every_design),
        ON_WORKBENCH(each_kind_of_core_counts_by_its_time),
        ON_WORKBENCH(stall_events_that_read_0_give_a_cpi_and_no_classes),
        ON_WORKBENCH(impossible_shares_are_flagged_and_not_used),
        ON_WORKBENCH(groups_that_never_ran_are_not_counted),
        ON_WORKBENCH(pebs_and_ibs_time_loads),
        ON_WORKBENCH(what_is_refused_has_a_remedy),
        ON_WORKBENCH(branch_records_give_edges_and_timed_blocks),
        ON_WORKBENCH(a_path_goes_on_after_a_call_and_a_loop_counts_its_entries),
        ON_WORKBENCH(ports_are_counted_once_the_core_is_the_limit),
        ON_WORKBENCH(the_real_kernel_gives_every_group_readings_with_timers_for_counters),
        ON_WORKBENCH(events_that_were_asked_for_have_the_counters_to_themselves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
