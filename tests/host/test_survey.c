#include "host/fake_machine.h"
#include "report/machine.h"
#include "workbench.h"

#include <json.h>
#include <math.h>

#define CORES(count) "l3:1(size=32MiB) l2:" #count "(size=1MiB) l1d:1(size=48KiB) core:1 pu:2"
#define NODE "[numa(memory=64GiB)] "

static const char LAPTOP[] = "pack:1 " NODE CORES(4);
static const char TWO_SOCKETS[] = "pack:2 " NODE CORES(8);
static const char CHIPLETS[] = "pack:2 group:2 " NODE "die:2 " CORES(4);
static const char HUGE[] = "pack:16 group:4 " NODE CORES(8);

static const char *text_at(const struct survey *survey, size_t width)
{
    AUTO(page) page = page_create(width, false);
    machine_print(page, &(struct abilities){0}, survey);
    return text_of("%s", page->text->str);
}

static const char *json_at(const char *text, const char *pointer)
{
    json_object *document = json_tokener_parse(text), *value;
    assert_int_equal(json_pointer_get(document, pointer, &value), 0);
    const char *found = text_of("%s", value ? json_object_get_string(value) : "null");
    json_object_put(document);
    return found;
}

static char *json_of(const struct survey *survey)
{
    static const struct noise_sources unknown;
    struct machine_noise noise = {&unknown, spread_of(NULL, 0)};
    return machine_json(&(struct abilities){0}, survey, &noise);
}

TEST(each_level_is_timed_on_a_buffer_that_only_it_holds)
{
    AUTO(fake_machine) machine = fake_machine_create(LAPTOP);
    assert_contains(text_at(fake_machine_survey(machine), 100),
                    "level     size  count  CPUs each  latency    reading  tested on\n"
                    "L1      48 KiB      4          2   1.0 ns  1000 GB/s     16 KiB\n"
                    "L2       1 MiB      4          2   4.0 ns   250 GB/s    256 KiB\n"
                    "L3      32 MiB      1          8    16 ns  62.5 GB/s      8 MiB\n"
                    "memory  64 GiB      1              100 ns  10.0 GB/s    128 MiB\n"
                    "4 cores of one node together read 40.0 GB/s.\n");
    assert_contains(text_at(machine->survey, 100), "one memory node, so no access is remote");
    assert_true(isnan(machine->survey->remote_ratio));
}

TEST(two_sockets_give_a_matrix_and_a_ratio)
{
    AUTO(fake_machine) machine = fake_machine_create(TWO_SOCKETS);
    const char *text = text_at(fake_machine_survey(machine), 100);
    assert_contains(text, "2 packages, 16 cores, 32 CPUs, 2 memory nodes\n");
    assert_contains(text, "   1  64 GiB  16-31\n");
    assert_contains(text, "node      0      1\n   0    100    200\n   1    200    100\n");
    assert_contains(text, "2.00 times the latency of local (at worst 2.00), and 0.50 times");
    g_autofree char *json = json_of(machine->survey);
    assert_int_equal(g_ascii_strtod(json_at(json, "/numa/remote_to_local"), NULL), 2);
    assert_int_equal(g_ascii_strtod(json_at(json, "/numa/matrix/1/latency_ns"), NULL), 200);
    assert_string_equal(json_at(json, "/numa/matrix/1/distance"), "null");
    assert_string_equal(json_at(json, "/core_to_core/2/between"), "other_package");
}

TEST(every_kinship_is_timed_from_its_nearest_pair_to_its_farthest)
{
    AUTO(fake_machine) machine = fake_machine_create(CHIPLETS);
    const struct survey *survey = fake_machine_survey(machine);
    const unsigned nearest[] = {1, 2, 8, 16, 32}, farthest[] = {1, 7, 15, 31, 63};
    for (int i = 0; i < KINSHIP_COUNT; i++) {
        assert_int_equal(survey->links[i].pair_count, i ? SURVEY_PAIRS : 1);
        assert_int_equal(lround(survey->links[i].least_ns * 100), 1000 * (i + 1) + nearest[i]);
        assert_int_equal(lround(survey->links[i].most_ns * 100), 1000 * (i + 1) + farthest[i]);
    }
    assert_between(survey->remote_ratio, 1.766, 1.767);
    assert_between(survey->worst_ratio, 2, 2);
    assert_int_equal(survey->memory.tested_bytes, 256 << 20);
}

TEST(a_thousand_cpus_take_under_three_seconds)
{
    AUTO(fake_machine) machine = fake_machine_create(HUGE);
    const char *text = text_at(fake_machine_survey(machine), 60);
    assert_between((double)machine->clock, 1e9, 3e9);
    assert_contains(text, "1024 CPUs, 64 memory nodes");
    assert_contains(text, "only 16 of 64 nodes");
    assert_contains(text, "node     56     60\n   0    200    200\n");
}

TEST(slow_page_faults_cost_nodes_rather_than_time)
{
    AUTO(fake_machine) machine = fake_machine_create(HUGE);
    machine->fill_ns = 4;
    assert_contains(text_at(fake_machine_survey(machine), 100), "only 3 of 64 nodes");
    assert_between((double)machine->clock, 2e9, 3.5e9);
    assert_between(machine->survey->remote_ratio, 2, 2);
}

TEST(a_node_of_memory_alone_is_a_column_but_no_row)
{
    AUTO(fake_machine) machine = fake_machine_create("pack:1 " NODE NODE CORES(2));
    const char *text = text_at(fake_machine_survey(machine), 100);
    assert_contains(text, "   1  64 GiB  none\n");
    assert_contains(text, "node      0      1\n   0    100    300\n\n");
}

TEST(what_cannot_be_measured_is_unavailable_and_explained)
{
    AUTO(fake_machine) machine = fake_machine_create(TWO_SOCKETS);
    machine->full_node = 1;
    machine->busy = true;
    machine->probes.spare_bytes = 100 << 20;
    const char *text = text_at(fake_machine_survey(machine), 100);
    assert_contains(text, "node 0 was not measured: too little memory");
    assert_contains(text, "node 1 was not measured: it is full");
    assert_contains(text, "too busy");
    g_autofree char *json = json_of(machine->survey);
    assert_string_equal(json_at(json, "/memory/latency_ns"), "null");
    assert_string_equal(json_at(json, "/numa/remote_to_local"), "null");
    assert_string_equal(json_at(json, "/core_to_core/0/latency_ns"), "null");
    assert_int_equal(g_ascii_strtod(json_at(json, "/caches/1/latency_ns"), NULL), 4);
}

TEST(a_busy_machine_is_said_to_be_so)
{
    AUTO(fake_machine) machine = fake_machine_create(LAPTOP);
    machine->busy = true;
    const char *text = text_at(fake_machine_survey(machine), 100);
    assert_contains(text, "all cores was not measured: some were busy");
    assert_contains(text, "L3 has over half the latency of memory");
    assert_null(strstr(text, "together read"));
}

TEST(the_command_times_nothing_on_a_described_machine)
{
    const char *json = shell("HWLOC_SYNTHETIC='%s' $STALLMAP machine --json", CHIPLETS);
    assert_string_equal(json_at(json, "/topology/cpus"), "64");
    assert_string_equal(json_at(json, "/topology/nodes/3/cpus"), "48-63");
    assert_string_equal(json_at(json, "/caches/0/latency_ns"), "null");
    assert_contains(json_at(json, "/notes/0"), "nothing was measured");
    assert_contains(shell("HWLOC_SYNTHETIC=pu:1 $STALLMAP machine"), "only one CPU");
    assert_int_equal(shell_try("$STALLMAP machine extra").status, 2);
}

TEST(the_real_probes_run_where_they_are_told_to)
{
    AUTO(topology) topology = NULL;
    assert_ok(topology_create(NULL, &topology));
    AUTO(probes) probes = probes_create(host_real(), topology);
    unsigned cpu = topology->usable->id;
    assert_true(probes->place(probes, topology->usable->node, 4 << 20));
    // Load can only slow them. Beyond these bounds, the compiler has removed the loads.
    assert_between(probes->latency(probes, cpu, 4 << 20, 1), 0.5, 1e9);
    assert_between(probes->bandwidth(probes, &cpu, 1, 4 << 20, 1), 1, 1e12);
    assert_true(isnan(probes->latency(probes, 1 << 20, 4 << 20, 1)));
    assert_true(isnan(probes->handover(probes, cpu, 1 << 20, 1)));
}

TEST(the_tightest_memory_limit_bounds_the_buffer)
{
    shell("mkdir -p proc/self sys/fs/cgroup/a/b; echo 'MemAvailable: 1000000 kB' >proc/meminfo;"
          "echo 0::/a/b >proc/self/cgroup; cd sys/fs/cgroup/a; echo max >b/memory.max;"
          "echo 5000 >memory.max; echo 'anon 1000' | tee memory.stat b/memory.stat");
    AUTO(probes) probes = probes_create(&(struct host){.root = "."}, NULL);
    assert_int_equal(probes->spare_bytes, 4000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(each_level_is_timed_on_a_buffer_that_only_it_holds),
        ON_WORKBENCH(two_sockets_give_a_matrix_and_a_ratio),
        ON_WORKBENCH(every_kinship_is_timed_from_its_nearest_pair_to_its_farthest),
        ON_WORKBENCH(a_thousand_cpus_take_under_three_seconds),
        ON_WORKBENCH(slow_page_faults_cost_nodes_rather_than_time),
        ON_WORKBENCH(a_node_of_memory_alone_is_a_column_but_no_row),
        ON_WORKBENCH(what_cannot_be_measured_is_unavailable_and_explained),
        ON_WORKBENCH(a_busy_machine_is_said_to_be_so),
        ON_WORKBENCH(the_command_times_nothing_on_a_described_machine),
        ON_WORKBENCH(the_real_probes_run_where_they_are_told_to),
        ON_WORKBENCH(the_tightest_memory_limit_bounds_the_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
