/* What the diagnosis makes of several functions, of the kernel, and of too little evidence. */
#include "analysis/story.h"
#include "model/loops.h"
#include "report/report.h"
#include "test.h"

#include <math.h>

static const struct finding *finding(const struct story *story, unsigned rank)
{
    assert_true(rank < story->diagnosis->findings->len);
    return &g_array_index(story->diagnosis->findings, struct finding, rank);
}

static const struct function_diagnosis *of(const struct story *story, const char *function)
{
    return &story->diagnosis->functions[fake_find(story->fake, function)->id - 1];
}

/** Says that the model ran `count` instructions of a function, at a fifth of a cycle each plus a
 * stall that the lanes in `cured_by` are free of. */
static void model_says(struct story *story, const char *function, uint64_t count, double stall,
                       unsigned cured_by)
{
    cured_by |=
        1U << CORE_AS_IS | 1U << CORE_NO_DIVIDES | 1U << CORE_NO_LATENCY | 1U << CORE_NO_PORT_LIMIT;
    fake_function_stat(story->fake, function, FUNCTION_TOTAL + INSN_MODELLED, count);
    fake_function_stat(story->fake, function, FUNCTION_TOTAL + INSN_SLOT_TIME,
                       count * CYCLE_PARTS / 5);
    for (int lane = 0; lane < WHAT_IFS; lane++)
        fake_function_stat(
            story->fake, function, FUNCTION_TIME + lane,
            (uint64_t)((double)count * CYCLE_PARTS * (cured_by >> lane & 1 ? 0.2 : 0.2 + stall)));
}

static void bursts_say(struct story *story, const char *function, double cpi, unsigned count)
{
    while (count--)
        fake_rate(story->fake, function, (uint64_t)(1e6 * SYNTHETIC_GHZ / cpi), 1000000);
}

TEST(a_short_run_gets_no_verdict)
{
    AUTO(story) story = story_begin();
    fake_samples(story->fake, "hot", 40);
    fake_kernel_samples(story->fake, SAMPLE_SYSCALL, "hot;[kernel]!vfs_read", 40);
    model_says(story, "hot", 10000, 0, 0);
    bursts_say(story, "hot", 0.2, 3);
    story_finish(story);
    assert_non_null(strstr(story->diagnosis->no_verdict, "too short"));
    assert_false(of(story, "hot")->topdown.available);
    assert_true(isnan(of(story, "hot")->cpi));
    assert_int_equal(story->diagnosis->findings->len, 0);
}

TEST(a_long_run_with_few_samples_is_not_called_short)
{
    AUTO(story) story = story_begin();
    struct event_sample sample = {FAKE_PID, FAKE_PID, .weight = 50 * FAKE_SAMPLE_NS,
                                  .stack = fake_stack(story->fake, "hot"), .kind = SAMPLE_USER};
    for (int i = 0; i < 40; i++)
        fake_emit(story->fake, (struct event){EVENT_SAMPLE, .sample = sample});
    story_finish(story);
    assert_non_null(strstr(story->diagnosis->no_verdict, "Too few samples"));
}

TEST(a_long_run_that_could_not_be_sampled_is_not_called_short)
{
    AUTO(story) story = story_begin();
    story->fake->end.user_ns = 1200000000;
    story_finish(story);
    assert_non_null(strstr(story->diagnosis->no_verdict, "Sampling saw too little"));
}

TEST(no_function_runs_faster_than_the_core_is_wide)
{
    AUTO(story) story = story_begin();
    fake_samples(story->fake, "hot", 1000);
    model_says(story, "hot", 10000, 0, 0);
    bursts_say(story, "hot", 0.1, 10);
    story_finish(story);
    assert_between(of(story, "hot")->cpi_low, 0.1999, 0.2001);
    assert_between(of(story, "hot")->cpi, 0.1999, 0.2001);
    assert_between(story->diagnosis->cpi, 0.1999, 0.2001);
    assert_between(of(story, "hot")->instructions / SYNTHETIC_GHZ, 4.99e9, 5.01e9);
    assert_between(story->diagnosis->instructions / SYNTHETIC_GHZ, 4.99e9, 5.01e9);
}

TEST(a_short_run_of_spoilt_bursts_is_not_told_to_do_more_work)
{
    AUTO(story) story = story_begin();
    fake_samples(story->fake, "hot", 400);
    for (int i = 0; i < 10; i++)
        fake_emit(story->fake, (struct event){EVENT_RATE, .rate = {FAKE_PID, FAKE_PID,
                                                                   .hidden = 900, .weight = 100}});
    story_finish(story);
    assert_non_null(strstr(story->diagnosis->no_verdict, "system calls"));
}

TEST(a_long_run_with_few_usable_bursts_is_not_told_to_do_more_work)
{
    AUTO(story) story = story_begin();
    fake_samples(story->fake, "hot", 3000);
    model_says(story, "hot", 10000, 0, 0);
    bursts_say(story, "hot", 0.2, 1);
    story_finish(story);
    assert_non_null(strstr(story->diagnosis->no_verdict, "processes are brief"));
}

TEST(a_cut_recording_is_not_called_a_short_run)
{
    AUTO(story) story = story_begin();
    story->fake->cut = true;
    story_finish(story);
    struct report report = {.profile = story->profile, .diagnosis = story->diagnosis};
    AUTO(page) page = page_create(200, false);
    report_summary(page, &report);
    assert_non_null(strstr(page->text->str, "No samples: none could be read."));
    assert_non_null(strstr(page->text->str, "Too little of the recording could be read"));
}

TEST(kernel_time_is_a_measured_finding_even_without_bursts)
{
    AUTO(story) story = story_begin();
    fake_samples(story->fake, "hot", 600);
    fake_kernel_samples(story->fake, SAMPLE_TRAP, "hot;[kernel]!timer", 10);
    fake_kernel_samples(story->fake, SAMPLE_SYSCALL, "save;libc.so!write;[kernel]!vfs_write", 390);
    story_finish(story);
    assert_non_null(strstr(story->diagnosis->no_verdict, "No bursts"));
    assert_int_equal(story->diagnosis->findings->len, 1);
    assert_string_equal(finding(story, 0)->function->name, "write");
    assert_true(finding(story, 0)->measured);
    assert_between(finding(story, 0)->cost, 0.389, 0.391);
    assert_non_null(strstr(finding(story, 0)->evidence, "on behalf of save"));
}

TEST(time_in_a_system_library_is_traced_back_to_the_programs_own_call)
{
    AUTO(story) story = story_begin();
    fake_source(story->fake, "load+8", "/src/load.c", 35, NULL);
    fake_kernel_samples(story->fake, SAMPLE_SYSCALL,
                        "main;load+8;/usr/lib/libc.so.6!fread;/usr/lib/libc.so.6!refill;"
                        "/usr/lib/libc.so.6!read;[kernel]!vfs_read",
                        600);
    fake_kernel_samples(story->fake, SAMPLE_SYSCALL,
                        "main;poke;/usr/lib/libc.so.6!read;[kernel]!vfs_read", 200);
    story_finish(story);
    assert_string_equal(finding(story, 0)->evidence,
                        "spends 800 ms in system calls; 75% of its time is on behalf of load "
                        "(load.c:35), which calls fread");
}

TEST(nothing_runs_on_behalf_of_the_runtime)
{
    AUTO(story) story = story_begin();
    fake_kernel_samples(story->fake, SAMPLE_SYSCALL, "__libc_start_call_main;main;[kernel]!sync",
                        600);
    fake_kernel_samples(story->fake, SAMPLE_SYSCALL,
                        "/usr/lib/libc.so.6!start_thread;worker;[kernel]!sync", 400);
    story_finish(story);
    assert_string_equal(finding(story, 0)->evidence, "spends 600 ms in system calls");
    assert_string_equal(finding(story, 1)->evidence, "spends 400 ms in system calls");
}

TEST(large_figures_in_a_finding_are_in_words)
{
    static const struct {
        uint64_t faults;
        const char *evidence;
    } cases[] = {
        {0, "spends 1.2 s in the kernel, on page faults and interrupts"},
        {994000, "takes about 990000 page faults"},
        {996000, "takes about 1 million page faults"},
        {3420000, "takes about 3.4 million page faults"},
        {12300000000, "takes about 12 billion page faults"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        AUTO(story) story = story_begin();
        fake_samples(story->fake, "fill", 100);
        fake_kernel_samples(story->fake, SAMPLE_TRAP, "fill;[kernel]!page_fault", 1230);
        if (cases[i].faults)
            fake_faults(story->fake, "fill", cases[i].faults);
        story_finish(story);
        assert_string_equal(finding(story, 0)->evidence, cases[i].evidence);
    }
}

TEST(recursion_in_a_library_counts_once_for_its_caller)
{
    AUTO(story) story = story_begin();
    fake_kernel_samples(story->fake, SAMPLE_SYSCALL,
                        "main;scan;/usr/lib/libc.so.6!walk;/usr/lib/libc.so.6!enter;"
                        "/usr/lib/libc.so.6!walk;[kernel]!vfs_read",
                        600);
    story_finish(story);
    assert_string_equal(finding(story, 0)->evidence,
                        "spends 600 ms in system calls; 100% of its time is on behalf of scan");
}

TEST(a_librarys_own_stalls_are_left_to_its_caller)
{
    AUTO(story) story = story_begin();
    const char *inflate = "/usr/lib/libz.so.1!inflate";
    fake_samples(story->fake, "main;unpack;/usr/lib/libz.so.1!inflate", 1000);
    model_says(story, inflate, 10000, 1.6, 1U << NO_MISPREDICTS | 1U << PERFECT_FLOW);
    fake_function_stat(story->fake, inflate, FUNCTION_TOTAL + INSN_MISPREDICTED, 750);
    bursts_say(story, inflate, 1.8, 18);
    story_finish(story);
    assert_int_equal(finding(story, 0)->cause, CAUSE_BRANCH_MISPREDICT);
    assert_non_null(strstr(finding(story, 0)->advice, "have unpack call inflate less often"));
}

TEST(a_mispredicted_call_is_blamed_on_the_caller)
{
    AUTO(story) story = story_begin();
    fake_code(story->fake, "hot", "ff d0 eb fc");
    fake_samples(story->fake, "hot+2", 100);
    fake_samples(story->fake, "hot;handler", 900);
    model_says(story, "hot", 10000, 0, 0);
    model_says(story, "handler", 10000, 1.6, 1U << NO_MISPREDICTS | 1U << PERFECT_FLOW);
    fake_insn_stat(story->fake, "hot", INSN_PREDICTED, 1000);
    fake_insn_stat(story->fake, "hot", INSN_MISPREDICTED, 750);
    fake_function_stat(story->fake, "hot", FUNCTION_TOTAL + INSN_MISPREDICTED, 750);
    fake_edge(story->fake, "hot", "handler", 1000, 750);
    bursts_say(story, "hot", 0.2, 2);
    bursts_say(story, "handler", 1.8, 18);
    story_finish(story);
    assert_string_equal(finding(story, 0)->function->name, "hot");
    assert_string_equal(finding(story, 0)->instruction, "call rax");
    assert_between(finding(story, 0)->cost, 0.78, 0.82);
    assert_between(of(story, "hot")->topdown.share[CLASS_BAD_SPECULATION], 0.85, 0.92);
    assert_between(of(story, "handler")->topdown.share[CLASS_BAD_SPECULATION], 0, 0.001);
}

TEST(a_callee_in_the_wake_of_a_misprediction_adds_to_its_callers_finding)
{
    for (unsigned own = 0; own < 2; own++) {
        AUTO(story) story = story_begin();
        fake_samples(story->fake, "sort", 700);
        fake_samples(story->fake, "sort;compare", 300);
        model_says(story, "sort", 70000, 1.6, 1U << NO_MISPREDICTS | 1U << PERFECT_FLOW);
        model_says(story, "compare", 30000, 1.6, 1U << NO_MISPREDICTS | 1U << PERFECT_FLOW);
        fake_function_stat(story->fake, "sort", FUNCTION_TOTAL + INSN_MISPREDICTED, 7000);
        fake_function_stat(story->fake, "compare", FUNCTION_TOTAL + INSN_MISPREDICTED, own);
        bursts_say(story, "sort", 1.8, 14);
        bursts_say(story, "compare", 1.8, 6);
        story_finish(story);
        assert_int_equal(story->diagnosis->findings->len, 1);
        assert_string_equal(finding(story, 0)->function->name, "sort");
        assert_between(finding(story, 0)->cost, 0.87, 0.9);
    }
}

/** Says that the counters of a Zen 4 had a function retire in a share of its slots, and the back
 * end hold up the rest. */
static void counters_say(struct story *story, const char *function, double cpi, double retiring)
{
    struct event_meter meter = {1, METER_GROUP,
                                "cycles instructions ex_ret_ops de_src_op_disp.all "
                                "de_no_dispatch_per_slot.no_ops_from_frontend "
                                "de_no_dispatch_per_slot.backend_stalls",
                                "znver4", .locates = ""};
    fake_emit(story->fake, (struct event){EVENT_METER, .meter = meter});
    double cycles = FAKE_SAMPLE_NS * SYNTHETIC_GHZ, slots = 6 * cycles;
    const uint64_t values[] = {(uint64_t)cycles,
                               (uint64_t)(cycles / cpi),
                               (uint64_t)(slots * retiring),
                               (uint64_t)(slots * retiring),
                               0,
                               (uint64_t)(slots * (1 - retiring))};
    fake_stack(story->fake, function);
    struct event_reading reading = {FAKE_PID,
                                    FAKE_PID,
                                    .weight = FAKE_SAMPLE_NS,
                                    .meter = 1,
                                    .location = story->fake->location_count,
                                    .course = COURSE_STAYED,
                                    .values = values,
                                    .count = G_N_ELEMENTS(values)};
    for (int i = 0; i < 500; i++)
        fake_emit(story->fake, (struct event){EVENT_READING, .reading = reading});
}

static struct story *retiring_by_the_model(double measured_cpi, double measured_retiring)
{
    struct story *story = story_begin();
    fake_samples(story->fake, "hot", 1000);
    model_says(story, "hot", 10000, 0, 0);
    bursts_say(story, "hot", 0.2, 20);
    counters_say(story, "hot", measured_cpi, measured_retiring);
    story_finish(story);
    assert_true(of(story, "hot")->topdown.measured);
    return story;
}

TEST(findings_quote_the_counters_and_give_way_to_them)
{
    AUTO(story) agreeing = retiring_by_the_model(0.25, 0.7);
    assert_non_null(strstr(finding(agreeing, 0)->evidence, "4.0 a cycle"));
    AUTO(story) differing = retiring_by_the_model(2, 0.1);
    assert_int_equal(differing->diagnosis->findings->len, 0);
}

TEST(a_cause_spread_over_small_functions_is_one_finding)
{
    AUTO(story) story = story_begin();
    for (int i = 0; i < 400; i++) {
        g_autofree char *name = g_strdup_printf("pass_%d", i);
        fake_samples(story->fake, name, i == 7 ? 5 : 3);
        model_says(story, name, 1000, 0.3, 1U << NO_FETCH_DELAYS | 1U << PERFECT_FLOW);
        bursts_say(story, name, 0.5, 1);
    }
    story_finish(story);
    assert_between(story->diagnosis->topdown.share[CLASS_FRONTEND_BOUND], 0.57, 0.63);
    assert_int_equal(story->diagnosis->findings->len, 1);
    assert_int_equal(finding(story, 0)->cause, CAUSE_FRONTEND);
    assert_string_equal(finding_scope(finding(story, 0)), "(all user code)");
    assert_between(finding(story, 0)->cost, 0.57, 0.63);
    assert_false(finding(story, 0)->located);
}

TEST(misses_in_traces_that_kept_stopping_count_for_less)
{
    AUTO(story) story = story_begin();
    fake_samples(story->fake, "hot", 1000);
    model_says(story, "hot", 1000000, 3, 1U << NO_MISSES | 1U << PERFECT_MEMORY);
    fake_function_stat(story->fake, "hot", FUNCTION_HINDERED, 1000000);
    for (int i = 0; i < 20; i++)
        fake_rate(story->fake, "hot", 5000, 0);
    story_finish(story);
    // The geometric mean of 0.2 and 3.2, and 15% for what the model leaves out.
    assert_between(of(story, "hot")->cpi, 0.9, 0.94);
    assert_between(of(story, "hot")->topdown.share[CLASS_MEMORY_BOUND], 0.63, 0.67);
}

TEST(one_cold_access_is_not_borne_out_by_samples_on_another)
{
    AUTO(story) story = story_begin();
    fake_code(story->fake, "hot", "48 8b 07 90 75 fa c3"); // a load in a loop, then a return
    fake_samples(story->fake, "hot+3", 1000);
    model_says(story, "hot", 30000, 0, 0);
    fake_insn_stat(story->fake, "hot", INSN_MODELLED, 10000);
    fake_insn_stat(story->fake, "hot", INSN_TIME, 100);
    fake_insn_stat(story->fake, "hot", INSN_MISS_TIME, 70);
    fake_insn_stat(story->fake, "hot+6", INSN_MODELLED, 10);
    fake_insn_stat(story->fake, "hot+6", INSN_MISSES, 10);
    bursts_say(story, "hot", 0.4, 10);
    story_finish(story);
    assert_between(of(story, "hot")->topdown.share[CLASS_MEMORY_BOUND], 0, 0.001);
    assert_between(of(story, "hot")->topdown.share[CLASS_UNEXPLAINED], 0.45, 0.55);
}

TEST(a_hot_function_that_no_burst_met_is_unexplained)
{
    AUTO(story) story = story_begin();
    story_loop(story, (struct loop){CODE(wide)}, 1);
    fake_samples(story->fake, "[anonymous]!generated", 1000);
    story_finish(story);
    assert_false(of(story, "[anonymous]!generated")->topdown.available);
    assert_true(isnan(of(story, "[anonymous]!generated")->instructions));
    assert_between(story->diagnosis->topdown.share[CLASS_UNEXPLAINED], 0.49, 0.53);
    assert_null(story->diagnosis->unmet.hottest);
}

TEST(hot_functions_that_more_bursts_would_reach_are_named)
{
    AUTO(story) story = story_begin();
    story_loop(story, (struct loop){CODE(wide)}, 1);
    fake_samples(story->fake, "brief", 200);
    fake_samples(story->fake, "missed", 790);
    fake_samples(story->fake, "cold", 10);
    fake_samples(story->fake, "write", 300);
    fake_kernel_samples(story->fake, SAMPLE_SYSCALL, "write;[kernel]!vfs_write", 700);
    story_finish(story);
    struct report report = {.profile = story->profile, .diagnosis = story->diagnosis};
    AUTO(page) page = page_create(200, false);
    report_notices(page, &report);
    assert_non_null(strstr(page->text->str, "of missed and 1 other function, 33% of the run"));
}

TEST(code_that_no_burst_met_is_not_taken_to_stall_like_the_rest)
{
    AUTO(story) story = story_begin();
    fake_samples(story->fake, "hot", 990);
    fake_samples(story->fake, "fill", 10);
    bursts_say(story, "hot", 297, 16);
    story_finish(story);
    assert_between(of(story, "hot")->instructions, 9.9e6, 10.1e6);
    assert_between(story->diagnosis->instructions, 39e6, 41e6);
    struct report report = {.profile = story->profile, .diagnosis = story->diagnosis};
    AUTO(page) page = page_create(200, false);
    report_notices(page, &report);
    assert_non_null(strstr(page->text->str, "75% of the total of instructions is a guess"));
}

TEST(samples_correct_a_phase_that_got_too_few_bursts)
{
    AUTO(story) story = story_begin();
    fake_samples(story->fake, "hot", 500);
    fake_samples(story->fake, "other", 500);
    bursts_say(story, "hot", 0.5, 16);
    bursts_say(story, "other", 5, 4);
    story_finish(story);
    assert_between(of(story, "hot")->instructions, 2.9e9, 3.1e9);
    assert_between(of(story, "other")->instructions, 2.9e8, 3.1e8);
    assert_true(of(story, "other")->cpi_high / 5 > of(story, "hot")->cpi_high / 0.5);
}

TEST(the_cost_of_counting_is_taken_off_a_bursts_time)
{
    AUTO(story) story = story_begin();
    fake_samples(story->fake, "hot", 1000);
    model_says(story, "hot", 1000000, 0, 0);
    fake_function_stat(story->fake, "hot", FUNCTION_TIME + WHILE_COUNTING,
                       1000000 * CYCLE_PARTS / 10);
    bursts_say(story, "hot", 0.3, 20);
    story_finish(story);
    assert_between(of(story, "hot")->cpi, 0.195, 0.205);
}

TEST(untimed_bursts_give_a_wider_interval)
{
    AUTO(story) story = story_begin();
    fake_samples(story->fake, "hot", 1000);
    model_says(story, "hot", 1000000, 0, 0);
    for (int i = 0; i < 20; i++)
        fake_rate(story->fake, "hot", 5000, 0);
    story_finish(story);
    assert_between(of(story, "hot")->cpi, 0.2, 0.25);
    assert_between(of(story, "hot")->cpi_high / of(story, "hot")->cpi, 2.2, 2.7);
    assert_true(story->diagnosis->untimed);
}

static const char *sharing_evidence(struct story *story, uint64_t written_by_other)
{
    story_loop(story, (struct loop){CODE(locked), .access = contended, .shares_memory = true}, 1);
    struct event_line own = {FAKE_PID, FAKE_PID, 0x5000, 0xff, 0xff, story->hot, 0, 100};
    struct event_line other = {FAKE_PID,
                               FAKE_PID + 1,
                               0x5000,
                               0,
                               written_by_other,
                               fake_function(story->fake, "producer"),
                               0,
                               0};
    fake_emit(story->fake, (struct event){EVENT_LINE, .line = own});
    fake_emit(story->fake, (struct event){EVENT_LINE, .line = other});
    story_finish(story);
    return finding(story, 0)->evidence;
}

TEST(disjoint_bytes_make_sharing_false)
{
    AUTO(story) apart = story_begin();
    assert_non_null(strstr(sharing_evidence(apart, 0xff00),
                           "producer in another thread writes byte 8 of the line, while this uses "
                           "byte 0 (false sharing)"));
    AUTO(story) together = story_begin();
    assert_non_null(strstr(sharing_evidence(together, 0x0f), "(true sharing)"));
}

static struct story *slow_lock(uint32_t other_thread)
{
    struct story *story = story_begin();
    story_loop(story, (struct loop){CODE(locked), .access = one_place, .shares_memory = true}, 3);
    struct event_line own = {FAKE_PID, FAKE_PID, 0x5000, 0xff, 0xff, story->hot, 0, 0};
    struct event_line other = {FAKE_PID, other_thread, 0x5000, 0, 0xff00, story->hot, 0, 0};
    fake_emit(story->fake, (struct event){EVENT_LINE, .line = own});
    fake_emit(story->fake, (struct event){EVENT_LINE, .line = other});
    story_finish(story);
    return story;
}

TEST(hyperthreads_share_a_line_without_any_slow_load)
{
    AUTO(story) shared = slow_lock(FAKE_PID + 1);
    assert_int_equal(finding(shared, 0)->cause, CAUSE_SHARING);
    assert_between(finding(shared, 0)->cost, 0.6, 0.7);
    assert_string_equal(finding(shared, 0)->instruction, "lock add qword ptr [rdi], 0x1");
    assert_non_null(strstr(finding(shared, 0)->evidence, "(false sharing)"));
    assert_int_equal(shared->diagnosis->findings->len, 1);
    AUTO(story) alone = slow_lock(FAKE_PID);
    assert_int_equal(finding(alone, 0)->cause, CAUSE_ATOMIC);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_run_gets_no_verdict),
        cmocka_unit_test(a_long_run_with_few_samples_is_not_called_short),
        cmocka_unit_test(a_long_run_that_could_not_be_sampled_is_not_called_short),
        cmocka_unit_test(a_cut_recording_is_not_called_a_short_run),
        cmocka_unit_test(kernel_time_is_a_measured_finding_even_without_bursts),
        cmocka_unit_test(a_mispredicted_call_is_blamed_on_the_caller),
        cmocka_unit_test(a_callee_in_the_wake_of_a_misprediction_adds_to_its_callers_finding),
        cmocka_unit_test(findings_quote_the_counters_and_give_way_to_them),
        cmocka_unit_test(a_cause_spread_over_small_functions_is_one_finding),
        cmocka_unit_test(misses_in_traces_that_kept_stopping_count_for_less),
        cmocka_unit_test(a_hot_function_that_no_burst_met_is_unexplained),
        cmocka_unit_test(hot_functions_that_more_bursts_would_reach_are_named),
        cmocka_unit_test(code_that_no_burst_met_is_not_taken_to_stall_like_the_rest),
        cmocka_unit_test(samples_correct_a_phase_that_got_too_few_bursts),
        cmocka_unit_test(the_cost_of_counting_is_taken_off_a_bursts_time),
        cmocka_unit_test(untimed_bursts_give_a_wider_interval),
        cmocka_unit_test(disjoint_bytes_make_sharing_false),
        cmocka_unit_test(hyperthreads_share_a_line_without_any_slow_load),
        cmocka_unit_test(time_in_a_system_library_is_traced_back_to_the_programs_own_call),
        cmocka_unit_test(large_figures_in_a_finding_are_in_words),
        cmocka_unit_test(recursion_in_a_library_counts_once_for_its_caller),
        cmocka_unit_test(a_librarys_own_stalls_are_left_to_its_caller),
        cmocka_unit_test(a_long_run_with_few_usable_bursts_is_not_told_to_do_more_work),
        cmocka_unit_test(nothing_runs_on_behalf_of_the_runtime),
        cmocka_unit_test(no_function_runs_faster_than_the_core_is_wide),
        cmocka_unit_test(a_short_run_of_spoilt_bursts_is_not_told_to_do_more_work),
        cmocka_unit_test(one_cold_access_is_not_borne_out_by_samples_on_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
