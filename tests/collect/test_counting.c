#include "binary/arch.h"
#include "collect/counting.h"
#include "cpu/fake_pmu.h"
#include "report/stat.h"
#include "workbench.h"

#include <math.h>

struct trial {
    struct fake_pmu *fake;
    struct pmu_set *set;
    struct pmu_run *run;
    struct breakdown *breakdown;
    struct page *page;
};

static void trial_destroy(struct trial *trial)
{
    page_destroy(trial->page);
    breakdown_destroy(trial->breakdown);
    pmu_run_destroy(trial->run);
    pmu_set_destroy(trial->set);
    fake_pmu_destroy(trial->fake);
    g_free(trial);
}
DEFINE_AUTO(trial)

static struct trial *count(struct fake_cpu cpu, const char *events, unsigned level)
{
    struct trial *trial = g_new(struct trial, 1);
    trial->fake = fake_pmu_create(cpu);
    trial->set = pmu_set_detect(&trial->fake->host);
    AUTO(counting) counting = NULL;
    assert_ok(counting_create(trial->set, events, level, &counting));
    counting_open(counting, FAKE_PID);
    fake_pmu_run(trial->fake);
    counting_read(counting, trial->run = pmu_run_create());
    trial->breakdown = breakdown_create(trial->run, trial->set);
    stat_print(trial->page = page_create(PAGE_WIDEST, false), trial->breakdown, 0);
    return trial;
}

static const struct pmu_value *figure(const struct trial *trial, unsigned kind, const char *name)
{
    const struct breakdown_row *row = breakdown_find(&trial->breakdown->parts[kind], name);
    if (!row)
        fail_msg("%s has no %s", trial->fake->cpu.id, name);
    return row ? &row->figure : NULL;
}

static const struct pmu_reading *reading(const struct trial *trial, int kind, const char *name)
{
    for (unsigned i = 0; i < trial->run->readings->len; i++)
        if (pmu_run_reading(trial->run, i)->kind == kind &&
            g_str_equal(pmu_run_reading(trial->run, i)->name, name))
            return pmu_run_reading(trial->run, i);
    g_error("no reading of %s", name);
}

#define assert_near(value, expected)                                                               \
    assert_between(value, (expected)-1e-4 * fabs(expected), (expected) + 1e-4 * fabs(expected))

static const struct {
    const char *model;
    struct fake_cpu cpu;
} CPUS[] = {
#define ONE(model, name, kind, n)                                                                  \
    {                                                                                              \
        model,                                                                                     \
        {                                                                                          \
            .id = (name), .cores = { {kind, n, 1, NULL} }                                          \
        }                                                                                          \
    }
#define TWO(model, name, kind, n, small)                                                           \
    {                                                                                              \
        model,                                                                                     \
        {                                                                                          \
            .id = (name), .cores = { {kind, n, 0.5, NULL}, {FAKE_ATOM, small, 0.5, NULL} }         \
        }                                                                                          \
    }
    ONE("skylake", "GenuineIntel 6 0x9e 9", FAKE_SKYLAKE, 4),
    ONE("skylake-avx512", "GenuineIntel 6 0x55 4", FAKE_SKYLAKE, 4),
    ONE("cascadelake", "GenuineIntel 6 0x55 7", FAKE_SKYLAKE, 4),
    ONE("tigerlake", "GenuineIntel 6 0x8c 1", FAKE_ICELAKE, 8),
    ONE("icelake-server", "GenuineIntel 6 0x6a 6", FAKE_ICELAKE, 8),
    ONE("sapphirerapids", "GenuineIntel 6 0x8f 8", FAKE_SAPPHIRE, 8),
    ONE("emeraldrapids", "GenuineIntel 6 0xcf 2", FAKE_SAPPHIRE, 8),
    ONE("graniterapids", "GenuineIntel 6 0xad 1", FAKE_SAPPHIRE, 8),
    ONE("sierraforest", "GenuineIntel 6 0xaf 3", FAKE_ATOM, 8),
    ONE("gracemont", "GenuineIntel 6 0xbe 0", FAKE_ATOM, 6),
    TWO("raptorlake", "GenuineIntel 6 0xba 2", FAKE_SAPPHIRE, 8, 6),
    TWO("meteorlake", "GenuineIntel 6 0xaa 4", FAKE_SAPPHIRE, 8, 8),
    TWO("lunarlake", "GenuineIntel 6 0xbd 1", FAKE_LION, 10, 8),
    TWO("arrowlake-s", "GenuineIntel 6 0xc6 2", FAKE_LION, 10, 8),
    ONE("znver2", "AuthenticAMD 23 0x71 0", FAKE_ZEN, 6),
    ONE("znver3", "AuthenticAMD 25 0x21 0", FAKE_ZEN, 6),
    ONE("znver4", "AuthenticAMD 25 0x61 2", FAKE_ZEN, 6),
    ONE("znver5", "AuthenticAMD 26 0x44 0", FAKE_ZEN, 6),
    ONE("neoverse-n2", "Arm 0x41 0xd49 0", FAKE_ARM, 6),
    ONE("neoverse-n2-r0p3", "Arm 0x41 0xd49 3", FAKE_ARM, 6),
    ONE("neoverse-v2", "Arm 0x41 0xd4f 1", FAKE_ARM, 6),
    ONE("neoverse-v2", "Arm 0x41 0xd4f 1", FAKE_ARM, 2),
    ONE(NULL, "GenuineIntel 6 0x3f 2", FAKE_SKYLAKE, 4),
    ONE(NULL, "Arm 0x41 0xd0c 1", FAKE_ARM, 6),
};

TEST(every_class_of_every_cpu_is_counted_within_its_rules)
{
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(CPUS); i++) {
        struct fake_cpu cpu = CPUS[i / 2].cpu;
        cpu.watchdog = cpu.smt = cpu.unprivileged = i % 2;
        AUTO(trial) trial = count(cpu, NULL, 3);
        assert_string_equal(trial->set->model ?: "", CPUS[i / 2].model ?: "");
        if (trial->fake->refusals || strstr(trial->page->text->str, "not counted"))
            fail_msg("%s: %u refusals in\n%s", cpu.id, trial->fake->refusals,
                     trial->page->text->str);
        for (unsigned kind = 0; kind < trial->set->count; kind++) {
            const GPtrArray *metrics = trial->set->units[kind].table->metrics;
            assert_true(figure(trial, kind, "ipc")->value > 0);
            for (unsigned m = 0; m < metrics->len; m++) {
                const struct pmu_metric *metric = metrics->pdata[m];
                if (metric->kind == PMU_CLASS)
                    assert_true(isfinite(figure(trial, kind, metric->name)->value));
            }
        }
    }
}

static const struct fake_rate BIG_RATES[] = {
    {0x3c, 2},         {0xc0, 1},         {0x400, 12},
    {0x8000, 1.2},     {0x8100, 0.6},     {0x8200, 1.2},
    {0x8300, 9},       {0x8400, 0.1},     {0x8500, 0.5},
    {0x8600, 0.6},     {0x8700, 7.2},     {0x10ad, 0},
    {0x9000947, 1},    {0x5000547, 1.02}, {0x3000347, 1.04},
    {0x50021a6, 1.06}, {0x20040a6, 0},    {0}};
static const struct fake_cpu SAPPHIRE = {.id = "GenuineIntel 6 0x8f 8",
                                         .cores = {{FAKE_SAPPHIRE, 8, 1, BIG_RATES}}};

TEST(turns_on_the_counters_are_scaled_and_shown)
{
    AUTO(trial) trial = count(SAPPHIRE, NULL, 3);
    assert_in_range(trial->fake->groups, 2, 10);
    assert_near(figure(trial, 0, "backend_bound")->value, 0.75);
    assert_near(figure(trial, 0, "memory_bound")->value, 0.6);
    assert_near(figure(trial, 0, "l3_miss_bound")->value, 0.5);
    assert_near(figure(trial, 0, "l3_miss_bound")->coverage, 1.0 / trial->fake->groups);
    assert_false(figure(trial, 0, "l3_miss_bound")->mixed);
    assert_near(reading(trial, 0, "instructions")->count.value, 1e9);
    assert_contains(trial->page->text->str, "~60.0%*");
    assert_contains(trial->page->text->str, "Look first at l3_miss_bound");
    assert_null(strstr(trial->page->text->str, "icache_misses"));
}

TEST(each_kind_of_core_is_scaled_to_its_own_time)
{
    static const struct fake_rate small[] = {{0x3c, 1}, {0xc0, 2},   {0xc2, 2},
                                             {0x71, 1}, {0x74, 1.5}, {0}};
    struct fake_cpu cpu = {
        .id = "GenuineIntel 6 0x97 2",
        .cores = {{FAKE_SAPPHIRE, 8, 0.25, BIG_RATES}, {FAKE_ATOM, 6, 0.75, small}}};
    AUTO(trial) trial = count(cpu, NULL, 2);
    assert_near(reading(trial, 0, "instructions")->count.value, 0.25e9);
    assert_near(reading(trial, 1, "instructions")->count.value, 1.5e9);
    assert_near(figure(trial, 0, "retiring")->value, 0.1);
    assert_near(figure(trial, 1, "retiring")->value, 0.4);
    assert_ptr_equal(trial->breakdown->main, &trial->breakdown->parts[1]);
    assert_contains(trial->page->text->str, "On cpu_atom, 75% of the time");

    cpu.cores[0].time_share = 1;
    cpu.cores[1].time_share = 0;
    AUTO(trial) listed = count(cpu, "cache-misses,mem-loads,cpu_atom/r71/", 3);
    assert_int_equal(listed->fake->refusals, 0);
    assert_int_equal(reading(listed, 0, "mem-loads")->count.event.config, 0x1cd);
    assert_int_equal(reading(listed, 1, "mem-loads")->count.event.config, 0x5d0);
    assert_near(reading(listed, 0, "cache-misses")->count.coverage, 1.0);
    assert_int_equal(reading(listed, 1, "cache-misses")->state, PMU_NOT_COUNTED);
    assert_int_equal(listed->run->readings->len, 5);
    assert_int_equal(listed->run->notices->len, 0);
}

TEST(a_group_that_never_ran_is_not_counted)
{
    struct fake_cpu cpu = SAPPHIRE;
    cpu.starved = true;
    AUTO(trial) trial = count(cpu, NULL, 1);
    assert_true(isnan(figure(trial, 0, "retiring")->value));
    assert_true(isnan(reading(trial, 0, "cycles")->count.value));
    assert_contains(trial->page->text->str, "not counted  cycles");
    g_autofree char *json = stat_json(trial->breakdown);
    assert_contains(json, "\"topdown\": null");
}

TEST(a_guest_without_the_register_gets_no_false_zeros)
{
    struct fake_cpu cpu = SAPPHIRE;
    cpu.guest = true;
    AUTO(trial) trial = count(cpu, NULL, 3);
    assert_true(isnan(figure(trial, 0, "backend_bound")->value));
    assert_near(figure(trial, 0, "l3_miss_bound")->value, 0.5);
    assert_contains(trial->page->text->str, "~50.0%*");
    assert_contains(trial->run->notices->pdata[0], "does not offer the top-down register");
}

TEST(an_impossible_share_is_flagged_and_blamed_for_nothing)
{
    static const struct fake_rate rates[] = {{0x76, 1}, {0x100001ea0, 9}, {0}};
    AUTO(trial)
    trial =
        count((struct fake_cpu){.id = "AuthenticAMD 25 0x11 1", .cores = {{FAKE_ZEN, 6, 1, rates}}},
              NULL, 1);
    assert_near(figure(trial, 0, "backend_bound")->value, 1.5);
    assert_true(figure(trial, 0, "backend_bound")->impossible);
    assert_contains(trial->page->text->str, "impossible");
    assert_contains(trial->page->text->str, "not 100%");
    assert_null(trial->breakdown->main->verdict);
}

TEST(listed_events_get_their_leader_their_codes_and_their_reasons)
{
#ifndef __x86_64__
    skip(); // libpfm4 knows only its own architecture's events
#endif
    struct fake_cpu cpu = SAPPHIRE;
    cpu.unprivileged = true;
    AUTO(trial)
    trial = count(cpu,
                  "topdown-be-bound,{cycles,cpu/event=0xc2,umask=2,cmask=1/}:u,uops_issued.any:c2,"
                  "L2_RQSTS.DEMAND_DATA_RD_MISS,cycles:k,cs,FRONTEND_RETIRED.L2_MISS,FRONTEND_"
                  "RETIRED.L1I_MISS",
                  3);
    assert_int_equal(trial->fake->refusals, 0);
    assert_near(reading(trial, 0, "topdown-be-bound")->count.value, 9e9);
    assert_near(reading(trial, 0, "slots")->count.value, 12e9);
    const struct pmu_count *raw = &reading(trial, 0, "cpu/event=0xc2,umask=2,cmask=1/:u")->count;
    assert_int_equal(raw->event.config, 0x10002c2);
    assert_int_equal(raw->group, reading(trial, 0, "cycles:u")->count.group);
    assert_int_equal(reading(trial, 0, "uops_issued.any:c2")->count.event.config, 0x20001ae);
    assert_int_equal(reading(trial, 0, "L2_RQSTS.DEMAND_DATA_RD_MISS")->count.event.config, 0x2124);
    assert_contains(reading(trial, 0, "cycles:k")->reason, "needs root");
    assert_int_equal(reading(trial, -1, "cs")->state, PMU_NOT_SUPPORTED);
}

TEST(what_the_kernel_refuses_in_a_group_gets_one_of_its_own)
{
    // The table does not know that these fit only four counters.
    AUTO(trial) trial = count(SAPPHIRE, "r0151,r0251,r0451,r0851,r1051,r2051", 3);
    assert_int_equal(trial->fake->groups, 2);
    assert_near(reading(trial, 0, "r2051")->count.coverage, 0.5);
}

TEST(a_paired_event_and_the_watchdog_leave_room)
{
    struct fake_cpu cpu = {
        .id = "AuthenticAMD 25 0x11 1", .cores = {{FAKE_ZEN, 6, 1, NULL}}, .watchdog = true};
    AUTO(trial) trial = count(cpu, "r0103,r0203,r0403", 3);
    assert_int_equal(trial->fake->refusals, 0);
    assert_int_equal(reading(trial, 0, "r0403")->state, PMU_COUNTED);
}

TEST(a_bad_name_is_refused_before_anything_runs)
{
    AUTO(fake_pmu) fake = fake_pmu_create(SAPPHIRE);
    AUTO(pmu_set) set = pmu_set_detect(&fake->host);
    static const char *const bad[] = {"",
                                      "cycles,",
                                      "cyles",
                                      "{cycles",
                                      "cpu/event=0x100/",
                                      "cpu//",
                                      "cpu/",
                                      "cpu_atom/cycles/",
                                      "cycles:x",
                                      "rxyz",
                                      "cs:c1"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        AUTO(counting) counting = NULL;
        AUTO(error) error = counting_create(set, bad[i], 3, &counting);
        if (!error)
            fail_msg("'%s' was accepted", bad[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(every_class_of_every_cpu_is_counted_within_its_rules),
        ON_WORKBENCH(turns_on_the_counters_are_scaled_and_shown),
        ON_WORKBENCH(each_kind_of_core_is_scaled_to_its_own_time),
        ON_WORKBENCH(a_group_that_never_ran_is_not_counted),
        ON_WORKBENCH(a_guest_without_the_register_gets_no_false_zeros),
        ON_WORKBENCH(an_impossible_share_is_flagged_and_blamed_for_nothing),
        ON_WORKBENCH(listed_events_get_their_leader_their_codes_and_their_reasons),
        ON_WORKBENCH(what_the_kernel_refuses_in_a_group_gets_one_of_its_own),
        ON_WORKBENCH(a_paired_event_and_the_watchdog_leave_room),
        ON_WORKBENCH(a_bad_name_is_refused_before_anything_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
