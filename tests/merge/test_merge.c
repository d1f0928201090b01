/* What joins in a merge, what stays apart, and with what weight. */
#include "analysis/memory.h"
#include "merge/merge.h"
#include "merge/parts.h"
#include "model/loops.h"
#include "profile/heap.h"
#include "recording/examples.h"
#include "workbench.h"

#include <fcntl.h>

static struct part *begin(const char *path)
{
    return part_begin(path, UNRANKED);
}

static void record_samples(const char *path, const char *stack, unsigned count)
{
    struct part *part = begin(path);
    fake_samples(part->fake, stack, count);
    part_end(part);
}

static uint64_t samples_in(const struct merged *merged, const char *function)
{
    return function_named(merged->profile, function)->sampled.samples;
}

static unsigned count_named(const struct merged *merged, const char *name)
{
    unsigned count = 0;
    for (unsigned i = 0; i < merged->profile->functions->len; i++)
        count += g_str_equal(
            ((struct profile_function *)merged->profile->functions->pdata[i])->name, name);
    return count;
}

TEST(one_build_joins_and_another_of_the_same_name_does_not)
{
    record_samples("a", "hot", 30);
    record_samples("b", "hot", 10);
    struct part *part = begin("c");
    fake_emit(part->fake, (struct event){EVENT_MODULE, .module = {2, "/elsewhere/app", "b1d"}});
    fake_emit(part->fake,
              (struct event){EVENT_FUNCTION, .function = {2, 2, "app+0x1000", 0x1000, 0x1000}});
    fake_emit(part->fake, (struct event){EVENT_MODULE, .module = {3, "/bin/app", "0dd"}});
    fake_emit(part->fake,
              (struct event){EVENT_FUNCTION, .function = {3, 3, "hot", 0x1000, 0x1000}});
    part_end(part);
    AUTO(merged) same = merged_read("a b");
    assert_int_equal(samples_in(same, "hot"), 40);
    assert_int_equal(same->profile->stacks->len, 1);
    assert_true(same->profile->complete);
    assert_between(same->diagnosis->cpu_seconds, 0.0399, 0.0401);
    assert_between(profile_wall_seconds(same->profile), 0.0299, 0.0301);
    AUTO(merged) mixed = merged_read("a c");
    assert_int_equal(count_named(mixed, "app+0x1000"), 0);
    assert_int_equal(count_named(mixed, "hot"), 2);
    assert_contains(notices_of(mixed->profile), "more than one build of /bin/app");
}

TEST(the_kernel_joins_wherever_each_boot_put_it)
{
    for (unsigned i = 0; i < 2; i++) {
        struct part *part = begin(i ? "b" : "a");
        fake_stack(part->fake, "hot");
        part->function_shift = i * 0x4000000UL;
        fake_kernel_samples(part->fake, SAMPLE_SYSCALL, "hot;[kernel]!vfs_read+8", 5);
        part_end(part);
    }
    AUTO(merged) merged = merged_read("a b");
    const GArray *insns = function_named(merged->profile, "vfs_read")->insns;
    assert_int_equal(insns->len, 1);
    assert_int_equal(g_array_index(insns, struct profile_insn, 0).sampled.samples, 10);
}

TEST(a_late_name_moves_the_samples_of_its_own_recording)
{
    record_samples("a", "[anonymous]!gap", 3);
    struct part *part = begin("b");
    fake_samples(part->fake, "[anonymous]!gap", 4);
    uint32_t named = fake_function(part->fake, "[anonymous]!render");
    fake_emit(part->fake, (struct event){EVENT_LATE_NAME, .late_name = {1, named}});
    part_end(part);
    AUTO(merged) merged = merged_read("a b");
    assert_int_equal(samples_in(merged, "gap"), 3);
    assert_int_equal(samples_in(merged, "render"), 4);
}

TEST(equal_pids_stay_apart)
{
    record_samples("a", "hot", 3);
    record_samples("b", "hot", 2);
    record_samples("c", "hot", 1);
    AUTO(merged) merged = merged_read("a b c");
    const struct profile_task *threads = (const void *)merged->profile->threads->data;
    assert_int_equal(merged->profile->processes->len, 3);
    assert_int_equal(threads[0].pid, FAKE_PID);
    assert_int_equal(threads[2].pid, threads[2].tid);
}

TEST(copies_keep_the_diagnosis_of_one)
{
    for (unsigned i = 0; i < 3; i++) {
        struct part *part = begin(text_of("%u", i));
        story_loop(part->story, (struct loop){CODE(divides)}, 1);
        part_end(part);
    }
    AUTO(merged) one = merged_read("0");
    AUTO(merged) all = merged_read("0 1 2");
    const struct finding *before = (const void *)one->diagnosis->findings->data;
    const struct finding *after = (const void *)all->diagnosis->findings->data;
    assert_int_equal(after->cause, CAUSE_DIVIDER);
    assert_int_equal(after->offset, before->offset);
    assert_between(after->cost / before->cost, 0.99, 1.01);
    assert_between(all->diagnosis->cpi / one->diagnosis->cpi, 0.99, 1.01);
    assert_between(all->diagnosis->instructions / one->diagnosis->instructions, 2.97, 3.03);
}

/** Ten bursts, however long the run. */
static void record_pace(const char *path, unsigned samples, uint64_t instructions_a_ms,
                        const struct event_machine *machine)
{
    struct part *part = begin(path);
    if (machine)
        fake_emit(part->fake, (struct event){EVENT_MACHINE, .machine = *machine});
    fake_samples(part->fake, "hot", samples);
    fake_insn_stat(part->fake, "hot", INSN_TAKEN, instructions_a_ms);
    struct function_count count = {part->story->hot, instructions_a_ms};
    struct event_rate rate = {FAKE_PID, FAKE_PID, 0, 1000000, instructions_a_ms, 0, &count, 1, 100};
    for (int i = 0; i < 10; i++)
        fake_emit(part->fake, (struct event){EVENT_RATE, .rate = rate});
    part_end(part);
}

TEST(bursts_weigh_as_much_as_their_recordings_time)
{
    record_pace("long", 900, 1000000, NULL);
    record_pace("short", 100, 9000000, NULL);
    AUTO(merged) merged = merged_read("long short");
    assert_between(merged->diagnosis->instructions, 1.79e9, 1.81e9);
    const GArray *insns = function_named(merged->profile, "hot")->insns;
    assert_int_equal(g_array_index(insns, struct profile_insn, 0).stat[INSN_TAKEN], 3600000);
}

TEST(machines_that_differ_give_the_mean_clock_and_a_notice)
{
    record_pace("a", 100, 1000000,
                &(struct event_machine){"A", "skylake", {[MACHINE_KHZ] = 2000000}});
    record_pace("b", 300, 1000000,
                &(struct event_machine){"B", "znver4", {[MACHINE_KHZ] = 4000000}});
    AUTO(merged) merged = merged_read("a b");
    assert_string_equal(merged->profile->machine.core_name, "znver4");
    assert_between(merged->diagnosis->cpi, 3.49, 3.51);
    assert_contains(notices_of(merged->profile), "recordings, a ran on another kind of core");
}

static void record_heap(const char *path, uint64_t bytes)
{
    struct part *part = begin(path);
    fake_samples(part->fake, bytes > 100 ? "first" : "hot", 1); // so that the ids differ
    fake_samples(part->fake, "hot", 10);
    for (uint64_t i = 1; i <= 2; i++) {
        struct event_heap step = {i * 5 * FAKE_SAMPLE_NS, i * bytes,          i * bytes, i * bytes,
                                  .exact = true,          .leaks_known = true};
        struct event_heap_stack stack = {fake_stack(part->fake, "hot"), i, i * bytes,
                                         .leaked_bytes = 8};
        step.holders = &(struct function_bytes){fake_function(part->fake, "hot"), i * bytes};
        step.holder_count = 1;
        fake_emit(part->fake, (struct event){EVENT_HEAP, .heap = step});
        fake_emit(part->fake, (struct event){EVENT_HEAP_STACK, .heap_stack = stack});
    }
    part_end(part);
}

TEST(heaps_add_up)
{
    record_heap("a", 100);
    record_heap("b", 1000);
    AUTO(merged) merged = merged_read("a b");
    const struct profile_heap *heap = merged->profile->heap;
    assert_true(merged->profile->complete);
    assert_int_equal(heap->sites->len, 1);
    assert_int_equal(heap->sum.allocations, 4);
    assert_int_equal(heap->sum.bytes, 2200);
    assert_int_equal(heap->sum.leaked_bytes, 16);
    assert_int_equal(heap->last.peak_bytes, 2200);
    assert_int_equal(heap->last.live_bytes, 2200);
    assert_int_equal(heap->last.holder_count, 1);
    assert_int_equal(heap->last.holders[0].bytes, 2200);
    assert_contains(notices_of(merged->profile), "the peak is the sum");
}

/** Two fields of 24-byte elements, in a mapping with no type. */
static void record_array(const char *path, uint64_t base)
{
    struct part *part = begin(path);
    fake_samples(part->fake, "hot", 10);
    fake_emit(part->fake,
              (struct event){EVENT_OBJECT, .object = {1, REGION_HEAP, "[heap]", base, 4096}});
    struct sampled_access all[40];
    for (uint32_t i = 0; i < G_N_ELEMENTS(all); i++)
        all[i] = (struct sampled_access){base + i / 2 * 24UL + i % 2 * 8UL,
                                         100,
                                         24,
                                         .function = 1,
                                         .offset = i % 2,
                                         .object = 1,
                                         .size = 4,
                                         .flags = ACCESS_READS | ACCESS_STRIDED};
    fake_emit(part->fake, (struct event){EVENT_ACCESSES,
                                         .accesses = {FAKE_PID, FAKE_PID, .accesses = all,
                                                      .count = G_N_ELEMENTS(all), .weight = 100}});
    part_end(part);
}

TEST(an_object_joins_and_keeps_its_fields_at_any_address)
{
    record_array("a", 0x10000);
    record_array("b", 0x20000);
    AUTO(merged) merged = merged_read("a b");
    AUTO(memory_summary)
    summary = memory_summary_create(merged->diagnosis, merged->profile, NULL, 0);
    assert_int_equal(summary->items->len, 1);
    const struct data_shape *shape = &g_array_index(summary->items, struct data_item, 0).shape;
    assert_int_equal(shape->element_bytes, 24);
    assert_int_equal(shape->fields->len, 2);
}

TEST(what_is_wrong_with_some_is_said_once_and_with_a_name)
{
    for (unsigned i = 0; i < 3; i++) {
        struct part *part = begin(text_of("r%u", i));
        fake_kernel_samples(part->fake, SAMPLE_SYSCALL, "hot;[kernel]!vfs_read", 5);
        fake_notice(part->fake, NOTICE_SAMPLING, text_of("missed %u ms", 9 + i));
        fake_notice(part->fake, NOTICE_SAMPLING, "the same");
        part->fake->cut = i == 1;
        part_end(part);
    }
    AUTO(merged) merged = merged_read("r0 r1 r2");
    assert_false(merged->profile->complete);
    assert_string_equal(notices_of(merged->profile),
                        "of the recordings, r1 could not be read to the end\n"
                        "in r0, and likewise in 2 more: missed 9 ms\n"
                        "the same\n");
}

/** The example of every event, with another run. */
struct variant {
    struct event_sink sink;
    const struct event_run *run;
};

static void vary(void *context, const struct event *event)
{
    const struct variant *variant = context;
    bool replaced = event->type == EVENT_RUN && variant->run;
    if (event->type != EVENT_REGION_LIMIT || !variant->run)
        event_emit(&variant->sink,
                   replaced ? &(struct event){EVENT_RUN, .run = *variant->run} : event);
}

static void record_examples(const char *path, const struct event_run *run)
{
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    AUTO(writer) writer = writer_create(fd, path);
    examples_emit(&(struct event_sink){vary, &(struct variant){writer_sink(writer), run}});
    assert_ok(writer_finish(writer));
}

static void note_type(void *types, const struct event *event)
{
    *(uint64_t *)types |= 1ULL << event->type;
}

TEST(no_type_of_event_is_lost)
{
    record_examples("a", NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_ptr_array_add(paths, "a");
    g_ptr_array_add(paths, "a");
    uint64_t given = 0, passed = 0;
    bool damaged;
    examples_emit(&(struct event_sink){note_type, &given});
    assert_ok(merge_read(paths, NULL, &(struct event_sink){note_type, &passed}, NULL, &damaged));
    // A late name is only for generated code.
    assert_int_equal(passed | 1ULL << EVENT_LATE_NAME, given);
}

static const char *refusal(struct event_run a, struct event_run b)
{
    record_examples("a", &a);
    record_examples("b", &b);
    return shell_try("$STALLMAP report a b").err;
}

TEST(only_like_measures_add_up)
{
    struct event_run time = {"app", "x86_64", .sample_event = "cpu-clock"};
    struct event_run misses = {"app", "x86_64", "cache-misses:u", .traits = RUN_WEIGHS_EVENTS};
    struct event_run faults = misses, precise = misses;
    faults.sample_event = "page-faults";
    precise.sample_event = "cache-misses:pp";
    assert_string_equal(
        refusal(time, (struct event_run){"app", "x86_64", .sample_event = "ptrace"}), "");
    assert_string_equal(refusal(misses, precise), "");
    assert_contains(refusal(time, misses), "a measures CPU time and b measures cache-misses:u");
    assert_contains(refusal(faults, misses), "do not add up");
    assert_contains(
        refusal(time, (struct event_run){"app", "aarch64", .sample_event = "cpu-clock"}),
        "architecture");
    assert_contains(refusal(time, (struct event_run){"app", "x86_64", "ptrace", .exact = true}),
                    "b is an exact run");
    assert_contains(shell_try("cp a c; $STALLMAP report a c --counts b").err,
                    "one exact run for each");
    assert_contains(shell_try("$STALLMAP report a - <a").err, "save it first");
}

TEST(kernel_time_counts_only_if_all_have_it)
{
    struct part *part = begin("a");
    fake_samples(part->fake, "hot", 5);
    fake_kernel_samples(part->fake, SAMPLE_SYSCALL, "hot;[kernel]!vfs_read", 5);
    part_end(part);
    record_examples("b", &(struct event_run){"./app", "x86_64", .sample_event = "cpu-clock"});
    AUTO(merged) merged = merged_read("a b");
    assert_false(merged->profile->run.kernel_sampled);
    assert_int_equal(function_named(merged->profile, "hot")->total_ns, 5 * FAKE_SAMPLE_NS);
    assert_contains(notices_of(merged->profile), "a sampled the kernel and the rest did not");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(one_build_joins_and_another_of_the_same_name_does_not),
        ON_WORKBENCH(the_kernel_joins_wherever_each_boot_put_it),
        ON_WORKBENCH(a_late_name_moves_the_samples_of_its_own_recording),
        ON_WORKBENCH(equal_pids_stay_apart),
        ON_WORKBENCH(copies_keep_the_diagnosis_of_one),
        ON_WORKBENCH(bursts_weigh_as_much_as_their_recordings_time),
        ON_WORKBENCH(machines_that_differ_give_the_mean_clock_and_a_notice),
        ON_WORKBENCH(heaps_add_up),
        ON_WORKBENCH(an_object_joins_and_keeps_its_fields_at_any_address),
        ON_WORKBENCH(what_is_wrong_with_some_is_said_once_and_with_a_name),
        ON_WORKBENCH(no_type_of_event_is_lost),
        ON_WORKBENCH(only_like_measures_add_up),
        ON_WORKBENCH(kernel_time_counts_only_if_all_have_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
