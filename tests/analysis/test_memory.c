/* The memory views and advice, on bursts whose accesses are made up. */
#include "analysis/data_advice.h"
#include "analysis/data_names.h"
#include "model/synthetic.h"
#include "report/memory.h"
#include "report/scene.h"
#include "test.h"

#include <math.h>

enum {
    HEAP = 1,
    STACK,
    TABLE
};
enum {
    RECORD = 1,
    NUMBER
};
enum {
    BURSTS = 30,
    SAMPLES = 64,
    MIB = 1 << 20
};

#define BASE 0x7f0000000000U

/** A second in `scan`, at 2 GHz, with three objects and two types. */
static struct fake *begin(void)
{
    static const struct data_field FIELDS[] = {
        {0, 8, "key"}, {8, 8, "hits"}, {16, 184, "note"}, {200, 8, "value"}};
    struct fake *run = fake_create();
    fake_samples(run, "main;scan", 1000);
    fake_emit(run,
              (struct event){
                  EVENT_MACHINE,
                  .machine = {"", "skylake", {[MACHINE_KHZ] = 2000000, [MACHINE_L1_PS] = 2000}}});
    fake_emit(run, (struct event){EVENT_OBJECT, .object = {HEAP, REGION_HEAP, "", BASE,
                                                           4096ULL * MIB, 0, false}});
    fake_emit(run, (struct event){EVENT_OBJECT,
                                  .object = {STACK, REGION_STACK, "[stack]", 0, 0, 0, false}});
    fake_emit(run, (struct event){EVENT_OBJECT, .object = {TABLE, REGION_STATIC, "table\033[2J",
                                                           BASE, MIB, 0, true}});
    fake_emit(run, (struct event){EVENT_DATA_TYPE,
                                  .data_type = {RECORD, "struct record", 256, FIELDS, 4}});
    fake_emit(run, (struct event){EVENT_DATA_TYPE, .data_type = {NUMBER, "double", 8, NULL, 0}});
    return run;
}

/** One instruction's loads: by `access.stride`, or with 0 among random elements. */
static void add_loads(struct fake *run, struct sampled_access access, uint64_t element,
                      uint32_t node)
{
    struct sampled_access all[SAMPLES];
    access.function = fake_function(run, "scan");
    access.weight = access.weight ?: 1000;
    access.size = 8;
    access.flags |= ACCESS_READS | ACCESS_STRIDED;
    for (unsigned i = 0; i < SAMPLES; i++) {
        uint64_t index = access.stride ? i : synthetic_noise(i) % 100000;
        all[i] = access;
        all[i].address += BASE + index * element;
        all[i].inner += access.type ? 0 : index * element;
        all[i].stride = access.stride ?: (int64_t)(synthetic_noise(i + SAMPLES) % 100000 * element);
    }
    fake_emit(run,
              (struct event){EVENT_ACCESSES, .accesses = {run->pid, run->tid, run->now, false, all,
                                                          SAMPLES, 100, node, node ? 2 : 1}});
}

static char *json_of(struct scene *scene, unsigned bin)
{
    AUTO(memory_summary)
    summary = memory_summary_create(&scene->diagnosis, scene->report.profile,
                                    scene->report.function, bin);
    return memory_json(&scene->report, summary);
}

static void show_memory(struct page *page, const struct report *report)
{
    AUTO(memory_summary)
    summary = memory_summary_create(report->diagnosis, report->profile, NULL, 0);
    memory_print(page, report, summary);
}

static const struct sampled_access VALUE_SCAN = {.address = 200,
                                                 .stride = 256,
                                                 .inner = 200,
                                                 .object = HEAP,
                                                 .type = RECORD,
                                                 .flags = ACCESS_TLB_MISS,
                                                 .latency_ps = 100000,
                                                 .line_bytes = 8,
                                                 .level = LEVEL_MEMORY};
static const struct sampled_access LOCAL = {
    .offset = 8, .stride = 8, .object = STACK, .latency_ps = 2000, .level = LEVEL_L1};

TEST(accesses_misses_and_stalls_go_to_their_regions_and_fields)
{
    struct fake *run = begin();
    add_loads(run, VALUE_SCAN, 256, 0);
    add_loads(run, LOCAL, 8, 0);
    AUTO(scene) scene = scene_create(run);
    scene->diagnosis.topdown =
        (struct topdown){.available = true, .share[CLASS_MEMORY_BOUND] = 0.8};
    g_autofree char *json = json_of(scene, 50);
    assert_json(json, "/regions/0/name", "\"heap\"");
    assert_json(json, "/regions/0/accesses", "0.5");
    assert_json(json, "/regions/0/dtlb_misses", "1");
    assert_json(json, "/regions/1/accesses", "0.5");
    assert_json(json, "/regions/1/dtlb_misses", "0");
    assert_json(json, "/objects/0/strides/0/bytes", "256");
    assert_json(json, "/objects/0/fields/0/name", "\"value\"");
    assert_json(json, "/objects/0/line_bytes_used", "8");
    assert_json(json, "/latency/mean_cycles", "102");
    assert_json(json, "/latency/bins/1/from", "200");
    assert_json(json, "/latency/bins/1/to", "250");
    const char *text = scene_show(scene, show_memory, 120);
    assert_shows(text, "50.0% 80% 100% 0% 100% 100 ns 4.00 GiB struct record in mapping");
    assert_shows(text, "200 value 100.0% ###");
    assert_shows(text, "128 to 255 50.0% ###");
    assert_tidy(scene_show(scene, show_memory, PAGE_NARROWEST), PAGE_NARROWEST);
}

TEST(without_bursts_nothing_is_zero)
{
    AUTO(scene) scene = scene_create(begin());
    g_autofree char *json = json_of(scene, 0);
    assert_json(json, "/regions/0/accesses", "null");
    assert_json(json, "/regions/0/stall", "null");
    assert_json(json, "/working_set/bytes", "null");
    assert_json(json, "/latency/mean_ns", "null");
    assert_shows(scene_show(scene, show_memory, 100), "No accesses were sampled");
}

TEST(strides_give_the_element_of_an_unrolled_loop_without_types)
{
    struct fake *run = begin();
    for (uint32_t copy = 0; copy < 4; copy++)
        add_loads(run,
                  (struct sampled_access){.address = 24 + 72 * copy,
                                          .inner = 24 + 72 * copy,
                                          .stride = -4 * 72L,
                                          .offset = copy,
                                          .object = TABLE},
                  4 * 72L, 0);
    AUTO(scene) scene = scene_create(run);
    g_autofree char *json = json_of(scene, 0);
    assert_json(json, "/objects/0/strides/0/bytes", "-288");
    assert_json(json, "/objects/0/element_bytes", "72");
    assert_json(json, "/objects/0/fields/0/offset", "24");
    assert_json(json, "/objects/0/fields/0/share", "1");
    assert_tidy(scene_show(scene, show_memory, 80), 80);
}

/** `line` gives the line of each step. A burst sees `seen` steps, of `steps` in the run. */
static double working_bytes(uint64_t (*line)(uint64_t step, uint64_t lines), uint64_t lines,
                            uint64_t steps, uint64_t seen)
{
    AUTO(fake) run = begin();
    unsigned shift = g_bit_storage(MIN(seen, lines) / 384);
    for (unsigned burst = 0; burst < BURSTS; burst++) {
        g_autoptr(GArray) touched = g_array_new(false, false, sizeof(struct touched_line));
        uint64_t first = steps / BURSTS * burst + synthetic_noise(burst) % (steps / BURSTS - seen);
        for (uint64_t step = first; step < first + MIN(seen, lines); step++) {
            struct touched_line one = {BASE / 64 + line(step, lines), HEAP, 0};
            if (line_is_sampled(one.number, shift))
                g_array_append_val(touched, one);
        }
        fake_emit(run,
                  (struct event){EVENT_FOOTPRINT,
                                 .footprint = {run->pid, run->tid, burst, 1000000000 * seen / steps,
                                               shift, (void *)touched->data, touched->len, 100}});
    }
    struct working_set set;
    working_set_init(&set, fake_finish(run), NULL);
    assert_int_equal(set.windows->len, 5);
    working_set_deinit(&set);
    return set.bytes;
}

static uint64_t in_order(uint64_t step, uint64_t lines)
{
    return step % lines;
}

static uint64_t every_fourth(uint64_t step, uint64_t lines)
{
    return step % lines * 4;
}

static uint64_t at_random(uint64_t step, uint64_t lines)
{
    return synthetic_noise((unsigned)step) % lines;
}

static uint64_t in_two_places(uint64_t step, uint64_t lines)
{
    return step % lines + (step % lines >= lines / 2 ? 2 * lines : 0);
}

TEST(the_working_set_is_estimated_from_slices)
{
    uint64_t (*const patterns[])(uint64_t, uint64_t) = {in_order, every_fourth, at_random,
                                                        in_two_places};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        for (uint64_t bytes = MIB; bytes <= 1024 * MIB; bytes *= 4)
            assert_between(working_bytes(patterns[i], bytes / 64, 100000000, 30000) / (double)bytes,
                           0.6, 1.7);
    // A run that is too short to reach most of its data.
    assert_between(working_bytes(at_random, 1 << 26, 1 << 21, 3000) / (128 * MIB), 0.6, 1.7);
}

TEST(page_faults_add_the_data_that_bursts_missed)
{
    struct fake *run = begin();
    struct touched_line hot[200];
    for (unsigned i = 0; i < G_N_ELEMENTS(hot); i++)
        hot[i] = (struct touched_line){BASE / 64 + i, HEAP, fake_function(run, "scan")};
    for (unsigned burst = 0; burst < BURSTS; burst++)
        fake_emit(run,
                  (struct event){EVENT_FOOTPRINT, .footprint = {run->pid, run->tid, burst, 1000, 0,
                                                                hot, G_N_ELEMENTS(hot), 100}});
    for (uint64_t i = 0; i < 3 * 64L; i++)
        fake_emit(run, (struct event){EVENT_FAULT, .fault = {run->pid, run->tid, 1,
                                                             BASE + i % 64 * MIB, HEAP, 0, 256}});
    AUTO(scene) scene = scene_create(run);
    g_autofree char *whole = json_of(scene, 0);
    assert_json(whole, "/working_set/bytes", "67108864");
    scene->report.function = fake_find(run, "scan");
    g_autofree char *own = json_of(scene, 0);
    assert_json(own, "/working_set/bytes", "12800");
}

TEST(a_functions_working_set_rests_on_the_bursts_that_met_it)
{
    struct fake *run = begin();
    for (unsigned burst = 0; burst < BURSTS; burst++) {
        struct touched_line line = {BASE / 64, HEAP, fake_function(run, burst ? "fill" : "scan")};
        fake_emit(run, (struct event){EVENT_FOOTPRINT, .footprint = {run->pid, run->tid, burst,
                                                                     1000, 0, &line, 1, 100}});
    }
    AUTO(scene) scene = scene_create(run);
    scene->report.function = fake_find(run, "scan");
    g_autofree char *own = json_of(scene, 0);
    assert_json(own, "/working_set/bursts", "1");
}

TEST(a_jumble_has_no_element_size)
{
    struct fake *run = begin();
    add_loads(run, (struct sampled_access){.object = HEAP}, 1, 0);
    AUTO(scene) scene = scene_create(run);
    g_autofree char *json = json_of(scene, 0);
    assert_json(json, "/objects/0/element_bytes", "null");
    assert_json(json, "/objects/0/irregular_strides", "1");
}

static void add_writer(struct fake *run, uint32_t tid, unsigned offset, uint64_t lost)
{
    uint32_t scan = fake_function(run, "scan");
    struct sampled_access store = {BASE + offset,         1000, 0, offset, scan, 0, HEAP, RECORD, 8,
                                   .flags = ACCESS_WRITES};
    fake_emit(run, (struct event){EVENT_LINE, .line = {run->pid, tid, BASE, 0, 0xffULL << offset,
                                                       scan, 0, lost}});
    fake_emit(run, (struct event){EVENT_ACCESSES,
                                  .accesses = {run->pid, tid, .accesses = &store, 1, 100}});
}

/** "EVIDENCE: ADVICE" for a finding in `scan`. Takes over the run. */
static char *advice_for(struct fake *taken, enum cause cause)
{
    AUTO(fake) run = taken;
    const struct profile *profile = fake_finish(run);
    struct listing listing = {.profile = profile, .function = fake_find(run, "scan")};
    struct facts facts = {.profile = profile, .listing = &listing};
    GString *text = g_string_new(NULL);
    g_autofree char *advice = NULL;
    if (cause == CAUSE_SHARING)
        data_advice_for_sharing(&facts, text, &advice);
    else
        data_advice_for_misses(&facts, cause, false, text, &advice);
    g_string_append_printf(text, ": %s", advice ?: "none");
    return g_string_free(text, false);
}

static struct fake *two_writers(unsigned second_offset, uint64_t lost)
{
    struct fake *run = begin();
    add_writer(run, 101, 0, lost);
    add_writer(run, 102, second_offset, lost);
    return run;
}

TEST(shared_lines_are_false_true_or_only_handed_on)
{
    AUTO(scene) apart = scene_create(two_writers(8, 50));
    g_autofree char *json = json_of(apart, 0);
    assert_json(json, "/shared_lines/0/sharing", "\"false\"");
    assert_json(json, "/shared_lines/0/threads/1/offset", "8");
    assert_shows(scene_show(apart, show_memory, 100),
                 "thread 102 writes 8 bytes at offset 8 (hits) in scan");
    g_autofree char *padded = advice_for(two_writers(8, 50), CAUSE_SHARING);
    assert_shows(
        padded,
        "pad field hits of struct record with alignas(64), so that it shares no line with key");
    g_autofree char *same = advice_for(two_writers(0, 50), CAUSE_SHARING);
    assert_shows(same, "(true sharing); the data is field key of struct record");
    AUTO(fake) handed = two_writers(8, 0);
    g_autoptr(GArray) moved = shared_lines_find(fake_finish(handed), NULL);
    assert_int_equal(moved->len, 0);
}

TEST(a_finding_judges_sharing_by_the_thread_that_suffers)
{
    struct fake *run = two_writers(0, 1);
    add_writer(run, 103, 8, 50);
    g_autofree char *advice = advice_for(run, CAUSE_SHARING);
    assert_shows(advice, "while this uses byte 8 (hits) (false sharing)");

    AUTO(fake) same = two_writers(0, 1);
    add_writer(same, 103, 8, 50);
    const struct profile *profile = fake_finish(same);
    assert_int_equal(shared_lines_victim(profile, fake_find(same, "scan"))->tid, 103);
}

TEST(one_item_of_an_array_field_is_not_the_whole_field)
{
    struct fake *run = begin();
    struct sampled_access access = VALUE_SCAN;
    access.address = access.inner = 24;
    add_loads(run, access, 256, 0);
    g_autofree char *advice = advice_for(run, CAUSE_MEMORY_BANDWIDTH);
    assert_shows(advice, "keep the used part of note in an array apart");
    assert_shows(advice, "(8 of each element's 256 are now)");
}

TEST(a_narrow_table_keeps_whole_names_and_the_busiest_level)
{
    struct fake *run = begin();
    for (enum data_level level = LEVEL_L1; level <= LEVEL_MEMORY; level++) {
        struct sampled_access access = VALUE_SCAN;
        access.level = level;
        access.weight = level == LEVEL_L2 ? 7000 : 1000;
        add_loads(run, access, 256, 0);
    }
    AUTO(scene) scene = scene_create(run);
    const char *objects = strstr(scene_show(scene, show_memory, 84), "Objects");
    g_autofree char *table = g_strndup(objects, (size_t)(strstr(objects, "stall:") - objects));
    assert_shows(table, "~L2");
    assert_null(strstr(table, "~L3"));
    assert_shows(table, "0x7f0000000000");
}

TEST(shared_memory_is_not_named_as_a_deleted_file)
{
    struct event_object object = {.region = REGION_MAPPED, .name = "/dev/zero (deleted)"};
    g_autofree char *name = data_name(NULL, &object, NULL);
    assert_string_equal(name, "[shared memory]");
}

TEST(advice_follows_from_the_layout)
{
    struct fake *scan = begin(), *columns = begin(), *look_up = begin(), *pages = begin(),
                *dense = begin();
    add_loads(scan, VALUE_SCAN, 256, 0);
    g_autofree char *split = advice_for(scan, CAUSE_MEMORY_BANDWIDTH);
    assert_shows(split, "field value (offset 200) of struct record");
    assert_shows(split,
                 "stride of 256 bytes, using about 8 of each line's 64 bytes: split struct record");

    add_loads(
        columns,
        (struct sampled_access){.stride = 8000, .object = HEAP, .type = NUMBER, .line_bytes = 8},
        8000, 0);
    g_autofree char *interchange = advice_for(columns, CAUSE_MEMORY_LATENCY);
    assert_shows(interchange, ": interchange the loops");

    struct sampled_access key = {.object = HEAP, .type = RECORD, .line_bytes = 8}, value = key;
    value.inner = value.address = value.offset = 200;
    add_loads(look_up, key, 256, 0);
    add_loads(look_up, value, 256, 0);
    g_autofree char *reorder = advice_for(look_up, CAUSE_MEMORY_LATENCY);
    assert_shows(reorder, ": reorder struct record: put key and value side by side");

    add_loads(pages, key, 256, 0);
    g_autofree char *huge = advice_for(pages, CAUSE_TLB);
    assert_shows(huge, ": put struct record in mapping 0x7f0000000000 on huge pages");

    add_loads(
        dense,
        (struct sampled_access){.stride = 8, .object = HEAP, .type = NUMBER, .line_bytes = 64}, 8,
        0);
    g_autofree char *none = advice_for(dense, CAUSE_MEMORY_BANDWIDTH);
    assert_shows(none, "with a stride of 8 bytes: none");
}

static char *advice_on_type(const char *name)
{
    static const struct data_field FIELDS[] = {{0, 200, "keys"}, {200, 8, "len"}};
    struct fake *run = begin();
    struct sampled_access access = VALUE_SCAN;
    access.type = NUMBER + 1;
    fake_emit(run,
              (struct event){EVENT_DATA_TYPE, .data_type = {access.type, name, 256, FIELDS, 2}});
    add_loads(run, access, 256, 0);
    return advice_for(run, CAUSE_MEMORY_LATENCY);
}

TEST(nobody_is_told_to_rearrange_the_standard_library)
{
    static const char *const cases[][2] = {
        {"struct alloc::collections::btree::node::LeafNode<u64, u64>", ": use a container"},
        {"struct std::_Rb_tree_node<long>", ": use a container"},
        {"class std::__cxx11::basic_string<char>", ": none"},
        {"struct std::pair<Keys, long>", ": split"},
        {"struct LeafNode<alloc::string::String>", ": split"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *advice = advice_on_type(cases[i][0]);
        assert_shows(advice, cases[i][1]);
    }
}

TEST(remote_accesses_are_given_by_thread_with_the_first_toucher)
{
    struct fake *run = begin();
    uint32_t fill = fake_stack(run, "main;fill"), later = fake_stack(run, "main;scan");
    fake_emit(run, (struct event){EVENT_FAULT, .fault = {run->pid, 100, 1, BASE, HEAP, fill, 251}});
    for (uint64_t page = 1; page < 4; page++)
        fake_emit(run, (struct event){EVENT_FAULT, .fault = {run->pid, 102, 2, BASE + 4096 * page,
                                                             HEAP, later, 251}});
    struct sampled_access load = VALUE_SCAN;
    load.node = 1;
    fake_thread(run, FAKE_PID, 101, "near");
    add_loads(run, load, 256, 1);
    fake_thread(run, FAKE_PID, 102, "far");
    load.weight = 3000;
    add_loads(run, load, 256, 2);
    AUTO(scene) scene = scene_create(run);
    g_autofree char *json = json_of(scene, 0);
    assert_json(json, "/objects/0/remote", "0.75");
    assert_json(json, "/objects/0/threads/0/node", "1");
    assert_json(json, "/objects/0/threads/0/remote", "1");
    assert_json(json, "/objects/0/threads/1/remote", "0");
    assert_json(json, "/page_faults/objects/0/count", "1004");
    assert_json(json, "/page_faults/stacks/1/stack/0/function", "\"fill\"");
    assert_shows(scene_show(scene, show_memory, 200),
                 "~75% remote; thread 100 touched ~100% of it");
}

TEST(a_touch_sample_names_a_toucher_but_counts_as_no_fault)
{
    struct fake *run = begin();
    uint32_t fill = fake_stack(run, "main;fill"), scan = fake_stack(run, "main;scan");
    fake_emit(run, (struct event){EVENT_FAULT, .fault = {run->pid, 100, 1, BASE, HEAP, fill, 0}});
    // Seconds later, the kernel's balancing makes the neighbouring huge pages fault again.
    for (uint64_t page = 1; page < 4; page++)
        fake_emit(run, (struct event){EVENT_FAULT, .fault = {run->pid, 102, 2000000000,
                                                             BASE + (page << 21), HEAP, scan, 0}});
    add_loads(run, VALUE_SCAN, 256, 1);
    AUTO(scene) scene = scene_create(run);
    g_autofree char *json = json_of(scene, 0);
    assert_json(json, "/objects/0/first_toucher/tid", "100");
    assert_json(json, "/objects/0/first_toucher/share", "1");
    g_autoptr(GArray) counted = data_faults_sum(run->profile, NULL, FAULTS_BY_OBJECT);
    assert_int_equal(counted->len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accesses_misses_and_stalls_go_to_their_regions_and_fields),
        cmocka_unit_test(without_bursts_nothing_is_zero),
        cmocka_unit_test(strides_give_the_element_of_an_unrolled_loop_without_types),
        cmocka_unit_test(a_functions_working_set_rests_on_the_bursts_that_met_it),
        cmocka_unit_test(the_working_set_is_estimated_from_slices),
        cmocka_unit_test(page_faults_add_the_data_that_bursts_missed),
        cmocka_unit_test(a_jumble_has_no_element_size),
        cmocka_unit_test(shared_lines_are_false_true_or_only_handed_on),
        cmocka_unit_test(a_finding_judges_sharing_by_the_thread_that_suffers),
        cmocka_unit_test(one_item_of_an_array_field_is_not_the_whole_field),
        cmocka_unit_test(a_narrow_table_keeps_whole_names_and_the_busiest_level),
        cmocka_unit_test(shared_memory_is_not_named_as_a_deleted_file),
        cmocka_unit_test(advice_follows_from_the_layout),
        cmocka_unit_test(nobody_is_told_to_rearrange_the_standard_library),
        cmocka_unit_test(remote_accesses_are_given_by_thread_with_the_first_toucher),
        cmocka_unit_test(a_touch_sample_names_a_toucher_but_counts_as_no_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
