/* libstallmap's names and counters, on a fake kernel. */
#include "counters.h"
#include "cpu/pmu_event.h"
#include "fake_kernel.h"
#include "workbench.h"

#include <errno.h>
#include <math.h>

#define INTEL(model) "vendor_id : GenuineIntel\ncpu family\t: 6\nmodel\t\t: " model "\nstepping : 2"
#define ZEN_4 "vendor_id : AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 17\nstepping : 1"
#define NEOVERSE_V2 "CPU implementer : 0x41\nCPU variant : 0x0\nCPU part : 0xd4f\nCPU revision : 1"

static struct plan plan;
static struct counters counters;
static struct snapshot began;

static void put_file(const char *path, const char *text)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    assert_true(g_file_set_contents_full(path, text, -1, 0, 0600, NULL));
}

static void add_unit(const char *name, const char *type)
{
    put_file(text_of("." PMU_DEVICES "/%s/type", name), type);
    put_file(text_of("." PMU_DEVICES "/%s/cpus", name), "0-3");
}

static void count_on(const char *cpuinfo, struct fake_machine machine, const char *events)
{
    put_file("proc/cpuinfo", cpuinfo);
    fake_machine = machine;
    fake_machine.group_limit = machine.group_limit ?: 8;
    plan_init(&plan, &fake_kernel);
    assert_true(plan_add(&plan, events));
    counters_init(&counters, &plan);
    fake_kernel_run(0, 123456, 5000, 5000);
    fake_kernel_schedule(true);
}

static void take(struct snapshot *snapshot)
{
    snapshot_clear(snapshot, &plan);
    counters_read_kernel(&counters, snapshot);
    counters_read_cores(&counters, snapshot);
}

static struct board_count end(unsigned event)
{
    struct snapshot ended;
    struct board_totals totals = {0};
    take(&ended);
    snapshot_add_call(&plan, &began, &ended, 1000, &totals);
    return totals.events[event];
}

static void assert_count(struct board_count count, double value, double coverage)
{
    assert_between(board_value(&count), value - 1e-6, value + 1e-6);
    assert_between(board_coverage(&count), coverage - 1e-9, coverage + 1e-9);
}

static void assert_uncounted(struct board_count count)
{
    assert_true(isnan(board_value(&count)) && board_coverage(&count) == 0);
}

TEST(a_group_is_one_read)
{
    count_on(ZEN_4, (struct fake_machine){0}, "PAPI_TOT_CYC, instructions,ex_ret_ops,r1c2");
    take(&began);
    fake_kernel_run(0, 700, 1000, 1000);
    assert_count(end(2), 700, 1);
    assert_int_equal(fake_machine.system_reads, 2);
    assert_int_equal(fake_machine.events[2].attr.config, 0xc1);
    assert_int_equal(fake_machine.events[3].attr.config, 0x1c2);
    assert_true(fake_machine.events[0].attr.exclude_kernel);
    counters_deinit(&counters);
    for (unsigned i = 0; i < fake_machine.count; i++)
        assert_false(fake_machine.events[i].open || fake_machine.events[i].mapped);
}

TEST(user_reads_make_no_call_and_survive_a_switch)
{
    count_on(ZEN_4, (struct fake_machine){.user_reads = true}, "cycles,instructions");
    take(&began);
    fake_kernel_run(0, 5000, 1000, 1000);
    assert_count(end(1), 5000, 1);
    fake_kernel_run(0, 300, 1000, 1000);
    fake_machine.switches = 2;
    assert_count(end(0), 5300, 1);
    assert_int_equal(fake_machine.system_reads, 0);
    fake_kernel_schedule(false);
    assert_count(end(1), 5300, 1);
    assert_int_equal(fake_machine.system_reads, 1);
}

TEST(shared_counters_are_scaled_however_they_are_read)
{
    for (unsigned way = 0; way < 3; way++) {
        count_on(ZEN_4, (struct fake_machine){.user_reads = way, .user_time = way == 2},
                 "cycles,r1,r2,r3,r4");
        fake_kernel_run(0, 50, 4000, 4000);
        take(&began);
        fake_kernel_run(0, 0, 3000, 0);
        fake_kernel_schedule(true);
        fake_kernel_run(0, 100, 1000, 1000);
        assert_count(end(4), 400, 0.25);
        assert_int_equal(fake_machine.system_reads, way == 2 ? 0 : 4);
    }
}

TEST(what_was_not_counted_is_not_zero)
{
    count_on(ZEN_4, (struct fake_machine){0}, "cycles,PAPI_DP_OPS");
    take(&began);
    fake_kernel_run(0, 0, 1000, 0);
    assert_uncounted(end(0));
    assert_uncounted(end(1));
    assert_contains(plan.events[1].obstacle, "no definition");
    fake_kernel_run(0, 10, 1000, 1000);
    fake_machine.reads_fail = true;
    assert_uncounted(end(0));

    count_on(ZEN_4, (struct fake_machine){.refusal = EACCES}, "cycles,cpu-migrations,page-faults");
    take(&began);
    assert_uncounted(end(0));
    assert_uncounted(end(1));
    assert_contains(plan.events[0].obstacle, "refused");
    assert_contains(plan.events[1].obstacle, "takes root");
    assert_int_equal(end(2).missed_ns, 0);
}

TEST(the_terms_of_a_preset_share_a_group)
{
    count_on(INTEL("143"), (struct fake_machine){0}, "cycles,papi_dp_ops,instructions:k");
    take(&began);
    fake_kernel_run(0, 10, 1000, 500);
    assert_count(end(1), 2 * 10 * (1 + 2 + 4 + 8), 0.5);
    assert_int_equal(counters.group_count, 2);
    assert_int_equal(counters.groups[1].count, 4);
    assert_true(fake_machine.events[counters.groups[0].members[1].fd].attr.exclude_user);

    count_on(INTEL("143"), (struct fake_machine){.group_limit = 2},
             "cycles,PAPI_DP_OPS,instructions,branches");
    take(&began);
    fake_kernel_run(0, 10, 1000, 1000);
    assert_uncounted(end(1));
    assert_count(end(3), 10, 1);
    assert_int_equal(counters.group_count, 2);
}

TEST(kinds_of_core_add_up)
{
    add_unit("cpu_core", "4");
    add_unit("cpu_atom", "10");
    count_on(INTEL("151"), (struct fake_machine){0}, "instructions,PAPI_BR_CN,PAPI_DP_OPS");
    take(&began);
    fake_kernel_run(4, 300, 600, 600);
    fake_kernel_run(10, 100, 400, 400);
    assert_count(end(0), 400, 1);
    assert_count(end(1), 400, 1);
    assert_count(end(2), 300 * 7 / 0.6, 0.6);
    assert_int_equal(plan.events[1].terms[0][0].config, 0x7ec4);
    assert_int_equal(plan.events[1].terms[1][0].config, 0x11c4);
    for (unsigned fd = 0; fd < G_N_ELEMENTS(fake_machine.events); fd++)
        assert_false(fake_machine.events[fd].mapped);
}

TEST(arm_asks_for_user_access_where_it_is_allowed)
{
    add_unit("armv8_pmuv3_0", "8");
    for (int allowed = 0; allowed < 2; allowed++) {
        put_file("proc/sys/kernel/perf_user_access", allowed ? "1\n" : "0\n");
        count_on(NEOVERSE_V2, (struct fake_machine){0}, "INST_RETIRED");
        const struct perf_event_attr *attr = &fake_machine.events[0].attr;
        assert_true(attr->type == 8 && attr->config == 8 && attr->config1 == 2U * allowed);
    }
}

static unsigned assert_agrees(const struct pmu *pmu, const struct table_event *table)
{
    unsigned count = 0;
    for (; table->name; table++) {
        struct pmu_event event;
        if (g_str_has_prefix(table->name, "PAPI_"))
            continue;
        assert_true(pmu_event_find(pmu, table->name, &event));
        assert_true(pmu_event_same(&event, &(struct pmu_event){.type = table->terms->type,
                                                               .config = table->terms->config,
                                                               .config1 = table->terms->config1}));
        count++;
    }
    return count;
}

TEST(names_mean_what_they_mean_to_the_program)
{
    AUTO(pmu_set) generic = NULL;
    assert_ok(pmu_set_named(NULL, &generic));
    assert_true(assert_agrees(generic->units, tables_portable) > 20);
    g_auto(GStrv) models = pmu_models();
    for (unsigned i = 0; models[i]; i++) {
        AUTO(pmu_set) set = NULL;
        assert_ok(pmu_set_named(models[i], &set));
        for (unsigned kind = 0; kind < set->count; kind++)
            assert_true(assert_agrees(&set->units[kind], tables_cpus[i].tables[kind]) > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(a_group_is_one_read),
        ON_WORKBENCH(user_reads_make_no_call_and_survive_a_switch),
        ON_WORKBENCH(shared_counters_are_scaled_however_they_are_read),
        ON_WORKBENCH(what_was_not_counted_is_not_zero),
        ON_WORKBENCH(the_terms_of_a_preset_share_a_group),
        ON_WORKBENCH(kinds_of_core_add_up),
        ON_WORKBENCH(arm_asks_for_user_access_where_it_is_allowed),
        ON_WORKBENCH(names_mean_what_they_mean_to_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
