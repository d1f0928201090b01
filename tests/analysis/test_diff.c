/* Two stories, and what `diff` makes of them. */
#include "report/diff.h"
#include "report/scene.h"
#include "test.h"

#include <math.h>

struct pair {
    struct fake *run[SIDES];
    struct scene *scene[SIDES];
    struct diff *diff;
};

static struct pair *pair_create(void)
{
    struct pair *pair = g_new0(struct pair, 1);
    pair->run[SIDE_A] = fake_create();
    pair->run[SIDE_B] = fake_create();
    return pair;
}

static void pair_destroy(struct pair *pair)
{
    diff_destroy(pair->diff);
    scene_destroy(pair->scene[SIDE_A]);
    scene_destroy(pair->scene[SIDE_B]);
    g_free(pair);
}
DEFINE_AUTO(pair)

static void tell(struct pair *pair, const char *stack, unsigned in_a, unsigned in_b)
{
    const unsigned counts[SIDES] = {in_a, in_b};
    enum sample_kind kind = strstr(stack, "[kernel]") ? SAMPLE_TRAP : SAMPLE_USER;
    for (enum diff_side side = 0; side < SIDES; side++)
        if (counts[side])
            fake_kernel_samples(pair->run[side], kind, stack, counts[side]);
}

/** After this, a test may write to the diagnoses. */
static void stage(struct pair *pair)
{
    for (enum diff_side side = 0; side < SIDES && !pair->scene[SIDE_B]; side++) {
        struct scene *scene = pair->scene[side] = scene_create(pair->run[side]);
        const struct profile *profile = scene->report.profile;
        scene->diagnosis.cpu_seconds = profile_nanoseconds(profile, profile->sampled_ns) * 1e-9;
        scene->diagnosis.kernel_share = profile_share(profile, profile->kernel_ns);
        scene->diagnosis.burst_scale = 1;
    }
}

static const struct diff *compare(struct pair *pair)
{
    stage(pair);
    const struct report *a = &pair->scene[SIDE_A]->report, *b = &pair->scene[SIDE_B]->report;
    pair->diff = diff_create((struct diff_input){a->profile, a->diagnosis},
                             (struct diff_input){b->profile, b->diagnosis});
    return pair->diff;
}

/** "name A B", in milliseconds, for each function that has time; with * if it is beyond noise. */
static void assert_rows(const struct diff *diff, const char *expected)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    for (unsigned i = 0; i < diff->functions->len; i++) {
        const struct diff_function *row = diff->functions->pdata[i];
        if (diff_function_has_time(row))
            g_string_append_printf(rows, "%s%s %.0f %.0f%s", rows->len ? ", " : "", row->name,
                                   row->self.amount[SIDE_A] * 1e3, row->self.amount[SIDE_B] * 1e3,
                                   row->self.verdict == DIFF_WITHIN_NOISE ? "" : "*");
    }
    assert_string_equal(rows->str, expected);
}

static char *text_of(const struct diff *diff, size_t width)
{
    AUTO(page) page = page_create(width, false);
    diff_print(page, &(struct diff_report){diff, {"a.stallmap", "b.stallmap"}, 0});
    assert_tidy(page->text->str, width);
    return g_strdup(page->text->str);
}

static void assert_says(const struct diff *diff, const char *words)
{
    g_autofree char *text = text_of(diff, 120);
    assert_shows(g_strdelimit(text, "\n", ' '), words);
}

static char *json_of(const struct diff *diff)
{
    return diff_json(&(struct diff_report){diff, {"a.stallmap", "b.stallmap"}, 0});
}

TEST(copies_of_a_function_are_one_and_overloads_are_not)
{
    AUTO(pair) pair = pair_create();
    tell(pair, "main;parse.constprop.0.isra.0", 90, 0);
    tell(pair, "main;parse.cold", 10, 0);
    tell(pair, "main;parse;parse.part.1", 0, 110);
    tell(pair, "main;add(int) [clone .isra.0] [clone .cold]", 50, 0);
    tell(pair, "main;add(int)", 0, 55);
    tell(pair, "main;add(double)", 20, 21);
    assert_rows(compare(pair), "parse 100 110, add(int) 50 55, add(double) 20 21");
    assert_int_equal(pair->diff->stacks->len, 4);
}

TEST(renamed_programs_and_new_versions_of_libraries_are_paired)
{
    AUTO(pair) pair = pair_create();
    tell(pair, "/old!main;/old!work", 100, 0);
    tell(pair, "/new!main;/new!work", 0, 104);
    tell(pair, "/libz.so.1.2!crc", 50, 0);
    tell(pair, "/libz.so.1.3!crc", 0, 53);
    tell(pair, "/libslow.so!hash", 30, 0);
    tell(pair, "/libfast.so!hash", 0, 32);
    tell(pair, "/libc.so.6!hash", 10, 11);
    assert_rows(compare(pair), "work 100 104, crc 50 53, hash 30 32, hash 10 11");
}

TEST(a_renamed_function_is_paired_by_its_code)
{
    AUTO(pair) pair = pair_create();
    g_autofree char *same = g_strnfill(80, '9'), *other = g_strnfill(80, '5');
    tell(pair, "/old!main;/old!checksum", 300, 0);
    tell(pair, "/old!main;/old!dropped", 200, 0);
    tell(pair, "/new!main;/new!digest", 0, 310);
    tell(pair, "/new!main;/new!added", 0, 100);
    fake_code(pair->run[SIDE_A], "/old!checksum", same);
    fake_code(pair->run[SIDE_A], "/old!dropped", other);
    same[9] = '0';
    memset(other, '4', 40);
    fake_code(pair->run[SIDE_B], "/new!digest", same);
    fake_code(pair->run[SIDE_B], "/new!added", other);
    assert_rows(compare(pair), "dropped 200 0*, added 0 100*, digest 300 310");
    assert_says(pair->diff, "paired by its code with A's checksum");
}

TEST(a_gain_that_cannot_be_marked_is_not_denied_or_put_down_to_the_machine)
{
    AUTO(pair) pair = pair_create();
    tell(pair, "hot", 2000, 1600);
    for (unsigned i = 0; i < 3; i++)
        tell(pair, (char[]){(char)('a' + i), 0}, 20, 20);
    assert_says(compare(pair), "typical function took 1.00 times as much");
    assert_says(pair->diff, "The largest change is -20%, in hot. It may be real");
}

TEST(exact_runs_are_compared_in_instructions)
{
    AUTO(pair) pair = pair_create();
    for (enum diff_side side = 0; side < SIDES; side++) {
        struct fake *run = pair->run[side];
        run->run.exact = true;
        fake_function_stat(run, "hot", FUNCTION_TOTAL + INSN_COUNTED, side ? 900000 : 1000000);
        fake_function_stat(run, "hash", FUNCTION_TOTAL + INSN_COUNTED, side ? 505000 : 500000);
    }
    tell(pair, "hash", 10, 900);
    g_autofree char *json = json_of(compare(pair));
    assert_json(json, "/a/event", "\"instructions\"");
    assert_json(json, "/functions/0/name", "\"hot\"");
    assert_json(json, "/functions/0/verdict", "\"faster\"");
    assert_json(json, "/functions/1/verdict", "\"within_noise\"");
    assert_says(pair->diff, "B executed 0.94 times A's instructions. 1 function changed");
    pair->run[SIDE_B]->profile->left_out_ns = 1;
    assert_says(pair->diff, "Filters do not apply to counts");
}

TEST(addresses_pair_stripped_functions_only_within_one_build)
{
    AUTO(pair) same = pair_create();
    tell(same, "app+0x1000+0", 100, 102);
    tell(same, "app+0x2000+0", 50, 51);
    assert_rows(compare(same), "app+0x1000 100 102, app+0x2000 50 51");

    AUTO(pair) rebuilt = pair_create();
    tell(rebuilt, "/old!old+0x1000+0", 300, 0);
    tell(rebuilt, "/old!old+0x2000+0", 10, 0);
    tell(rebuilt, "/new!new+0x1000+0", 0, 10);
    tell(rebuilt, "/new!new+0x2000+0", 0, 305);
    assert_rows(compare(rebuilt), "[new] 310 315");
    assert_says(rebuilt->diff, "A build of new lacks symbols");
}

TEST(stripping_one_side_changes_nothing)
{
    AUTO(pair) same = pair_create();
    tell(same, "work", 500, 0);
    tell(same, "app+0x1000+0", 0, 510);
    assert_rows(compare(same), "work 500 510");

    AUTO(pair) rebuilt = pair_create();
    tell(rebuilt, "/old!work", 300, 0);
    tell(rebuilt, "/old!exported", 100, 0);
    tell(rebuilt, "/new!new+0x1000+0", 0, 310);
    tell(rebuilt, "/new!exported", 0, 102);
    assert_rows(compare(rebuilt), "[new] 300 310, exported 100 102");

    AUTO(pair) missing = pair_create();
    tell(missing, "work", 300, 0);
    fake_emit(missing->run[SIDE_B], (struct event){EVENT_MODULE, .module = {1, "/bin/app", ""}});
    fake_emit(missing->run[SIDE_B],
              (struct event){EVENT_FUNCTION, .function = {1, 1, "[app]", 0, 0}});
    fake_emit(missing->run[SIDE_B],
              (struct event){EVENT_LOCATION, .location = {.id = 1, .function = 1}});
    fake_emit(missing->run[SIDE_B], (struct event){EVENT_STACK, .stack = {1, 0, 1}});
    fake_emit(missing->run[SIDE_B],
              (struct event){EVENT_SAMPLE, .sample = {.weight = 310000000, .stack = 1}});
    assert_rows(compare(missing), "[app] 300 310");
}

TEST(a_call_that_one_side_inlines_counts_in_the_caller_on_both)
{
    AUTO(pair) pair = pair_create();
    fake_source(pair->run[SIDE_B], "scan", "a.c", 1, NULL);
    fake_source(pair->run[SIDE_B], "scan+16", "a.c", 9, "hash");
    tell(pair, "main;scan", 100, 100);
    tell(pair, "main;scan;hash", 400, 0);
    tell(pair, "main;scan+16", 0, 390);
    tell(pair, "main;scan;hash;libc.so!strlen", 30, 0);
    tell(pair, "main;scan+16;libc.so!strlen", 0, 32);
    tell(pair, "main;store;hash", 60, 61);
    assert_rows(compare(pair), "scan 500 490, strlen 30 32, hash 60 61");
    assert_says(pair->diff, "with what one side inlines: hash");

    const struct diff_stack *nodes = (struct diff_stack *)pair->diff->stacks->data;
    assert_int_equal(pair->diff->stacks->len, 5);
    assert_between(nodes[0].total[SIDE_A], 0.5899, 0.5901);
    assert_between(nodes[1].total[SIDE_B], 0.5219, 0.5221);
    assert_string_equal(nodes[2].function->name, "strlen");
    assert_int_equal(nodes[2].caller, 2);
}

TEST(time_is_compared_and_not_shares)
{
    AUTO(pair) pair = pair_create();
    tell(pair, "fixed", 900, 90);
    tell(pair, "untouched", 300, 310);
    tell(pair, "added", 0, 60);
    tell(pair, "rare", 0, 4);
    assert_rows(compare(pair), "fixed 900 90*, added 0 60*, untouched 300 310, rare 0 4");
    assert_says(pair->diff, "B took 0.39 times A's CPU time. 2 functions changed beyond noise.");
    assert_says(pair->diff, "-810 ms* 900 ms 90.0 ms 0.10");
    assert_says(pair->diff, "stallmap compare");
    g_autofree char *json = json_of(pair->diff);
    assert_json(json, "/functions/0/verdict", "\"faster\"");
    assert_json(json, "/functions/1/only_in", "\"b\"");
    assert_json(json, "/functions/1/ratio", "null");
    assert_json(json, "/topdown/retiring/a", "null");
}

static double normal(GRand *random)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * M_PI * g_rand_double(random));
}

static unsigned poisson(GRand *random, double mean)
{
    unsigned count = 0;
    while ((mean += log(1 - g_rand_double(random))) > 0)
        count++;
    return count;
}

/** A long-tailed program whose B is up to 30% slower, with a third of it up to twice that. */
static const struct diff *simulate(struct pair *pair, GRand *random, double change_of_first)
{
    double busy = g_rand_double_range(random, -0.26, 0.26);
    for (unsigned i = 0; i < 150; i++) {
        g_autofree char *name = g_strdup_printf("f%u", i);
        double a = 500.0 / (i + 1);
        double b = a * exp(busy * (i % 3 == 1 ? 2 : 1) + 0.05 * normal(random));
        unsigned in_a = poisson(random, a);
        tell(pair, name, in_a, poisson(random, i ? b : b * change_of_first));
    }
    return compare(pair);
}

TEST(a_busier_machine_rarely_flags_any_of_many_functions_and_a_true_change_is_found)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    unsigned alarms = 0, found = 0;
    for (unsigned trial = 0; trial < 100; trial++) {
        AUTO(pair) same = pair_create();
        const struct diff_function *first = simulate(same, random, 1)->functions->pdata[0];
        alarms += first->self.verdict != DIFF_WITHIN_NOISE;
        AUTO(pair) changed = pair_create();
        first = simulate(changed, random, 0.5)->functions->pdata[0];
        found += first->self.verdict == DIFF_FASTER && g_str_equal(first->name, "f0");
    }
    assert_in_range(alarms, 0, 2);
    assert_in_range(found, 90, 100);
}

TEST(a_function_that_kept_its_time_is_not_flagged_when_all_others_change)
{
    AUTO(pair) pair = pair_create();
    tell(pair, "kept", 2000, 2001);
    for (unsigned i = 0; i < 9; i++)
        tell(pair, (char[]){(char)('a' + i), 0}, 500, 950);
    assert_says(compare(pair), "typical function took 1.90 times as much. No function changed");
}

TEST(kernel_time_counts_when_a_whole_path_grows)
{
    AUTO(pair) host = pair_create();
    tell(host, "fill;[kernel]!fault", 60, 62);
    tell(host, "fill;[kernel]!fault;[kernel]!charge", 40, 41);
    tell(host, "fill;[kernel]!fault;[kernel]!clear", 10, 700);
    assert_rows(compare(host), "clear 10 700, fault 60 62, charge 40 41");
    assert_says(host->diff, "Kernel time moved in only a function or two");

    AUTO(pair) faults = pair_create();
    tell(faults, "fill;[kernel]!fault", 6, 300);
    tell(faults, "fill;[kernel]!fault;[kernel]!charge", 4, 200);
    tell(faults, "fill;[kernel]!fault;[kernel]!clear", 1, 100);
    assert_rows(compare(faults), "fault 6 300*, charge 4 200*, clear 1 100*");

    AUTO(pair) unprivileged = pair_create();
    unprivileged->run[SIDE_B]->run.kernel_sampled = false;
    tell(unprivileged, "fill", 100, 101);
    tell(unprivileged, "fill;[kernel]!fault", 300, 0);
    assert_rows(compare(unprivileged), "fill 100 101");
    assert_says(unprivileged->diff, "Only A sampled the kernel");
}

TEST(a_slower_clock_is_told_from_more_cycles)
{
    AUTO(pair) pair = pair_create();
    fake_emit(pair->run[SIDE_A], (struct event){EVENT_MACHINE, .machine = {"Big", "", {4000000}}});
    fake_emit(pair->run[SIDE_B], (struct event){EVENT_MACHINE, .machine = {"Wee", "", {1000000}}});
    tell(pair, "same", 500, 2000);
    tell(pair, "worse", 100, 2400);
    assert_rows(compare(pair), "worse 100 2400*, same 500 2000");
    assert_says(pair->diff, "7.33 times A's CPU time: 1.83 times the cycles, at 0.25 times the");
    g_autofree char *json = json_of(pair->diff);
    assert_json(json, "/functions/1/cycles", "{\"a\":2e+09,\"b\":2e+09}");
}

TEST(files_that_weigh_events_are_compared_in_events_or_else_in_shares)
{
    const char *const cases[][3] = {{"cycles:u", "cpu_core/cycles/P", "events"},
                                    {"cycles", "instructions", "share"},
                                    {"sched:switch", "sched:wakeup", "share"},
                                    {"cycles", NULL, "share"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        AUTO(pair) pair = pair_create();
        for (enum diff_side side = 0; side < SIDES && cases[i][side]; side++) {
            pair->run[side]->run.sample_event = cases[i][side];
            pair->run[side]->run.traits = RUN_IMPORTED | RUN_WEIGHS_EVENTS;
        }
        tell(pair, "work", 100, 500);
        const struct diff *diff = compare(pair);
        assert_string_equal(diff_unit_name(diff->unit), cases[i][2]);
        assert_says(diff, i ? "0 100.0% 100.0%" : "+400M* 100M 500M");
    }
}

static void classify(struct scene *scene, const char *function, enum cause cause)
{
    struct topdown topdown = {.available = true};
    topdown.share[cause_class(cause)] = topdown.cause_share[cause] = 1;
    scene->diagnosis.functions[fake_find(scene->run, function)->id - 1].topdown = topdown;
    scene->diagnosis.topdown = topdown;
}

TEST(a_finding_changes_only_with_measured_time)
{
    AUTO(pair) pair = pair_create();
    tell(pair, "steady", 2000, 2000);
    tell(pair, "walk", 1000, 100);
    tell(pair, "unseen", 500, 500);
    tell(pair, "<img src=x>\033[2J", 500, 4);
    stage(pair);
    struct scene *a = pair->scene[SIDE_A], *b = pair->scene[SIDE_B];
    scene_finding(a, "steady", 0, CAUSE_DIVIDER, 0.45);
    scene_finding(a, "walk", 0, CAUSE_MEMORY_LATENCY, 0.2);
    scene_finding(a, "unseen", 0, CAUSE_TLB, 0.1);
    scene_finding(a, "<img src=x>\033[2J", 0, CAUSE_FRONTEND, 0.1);
    classify(a, "walk", CAUSE_MEMORY_LATENCY);
    classify(b, "steady", CAUSE_PORT_PRESSURE);
    classify(b, "walk", CAUSE_DEPENDENCY_CHAIN);
    g_autofree char *json = json_of(compare(pair));
    const char *const expected[][2] = {
        {"/findings/0/function", "\"walk\""},
        {"/findings/0/status", "\"gone\""},
        {"/findings/0/change", "-0.8"},
        {"/findings/0/verdict", "\"faster\""},
        {"/findings/1/status", "\"unknown\""},
        {"/findings/1/change", "-0.396"},
        {"/findings/1/verdict", "\"faster\""},
        {"/findings/2/function", "\"steady\""},
        {"/findings/2/verdict", "\"within_noise\""},
        {"/findings/3/b", "null"},
        {"/findings/3/change", "null"},
        {"/topdown/memory_bound/verdict", "\"faster\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_json(json, expected[i][0], expected[i][1]);
    g_free(text_of(pair->diff, 80));
}

TEST(a_class_is_not_marked_for_time_that_one_side_could_not_explain)
{
    for (int explained = 0; explained < 2; explained++) {
        AUTO(pair) pair = pair_create();
        tell(pair, "main;work", 1000, 1000);
        stage(pair);
        pair->scene[SIDE_A]->diagnosis.topdown =
            (struct topdown){true, .share = {[CLASS_RETIRING] = 0.1, [CLASS_MEMORY_BOUND] = 0.9}};
        struct topdown *after = &pair->scene[SIDE_B]->diagnosis.topdown;
        *after = (struct topdown){true, .share = {[CLASS_RETIRING] = 0.1}};
        after->share[explained ? CLASS_CORE_BOUND : CLASS_UNEXPLAINED] = 0.9;
        const struct change *classes = compare(pair)->classes;
        assert_int_equal(classes[CLASS_MEMORY_BOUND].verdict,
                         explained ? DIFF_FASTER : DIFF_WITHIN_NOISE);
        assert_int_equal(classes[CLASS_UNEXPLAINED].verdict, DIFF_WITHIN_NOISE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_of_a_function_are_one_and_overloads_are_not),
        cmocka_unit_test(renamed_programs_and_new_versions_of_libraries_are_paired),
        cmocka_unit_test(a_renamed_function_is_paired_by_its_code),
        cmocka_unit_test(a_gain_that_cannot_be_marked_is_not_denied_or_put_down_to_the_machine),
        cmocka_unit_test(exact_runs_are_compared_in_instructions),
        cmocka_unit_test(addresses_pair_stripped_functions_only_within_one_build),
        cmocka_unit_test(stripping_one_side_changes_nothing),
        cmocka_unit_test(a_call_that_one_side_inlines_counts_in_the_caller_on_both),
        cmocka_unit_test(time_is_compared_and_not_shares),
        cmocka_unit_test(
            a_busier_machine_rarely_flags_any_of_many_functions_and_a_true_change_is_found),
        cmocka_unit_test(a_function_that_kept_its_time_is_not_flagged_when_all_others_change),
        cmocka_unit_test(kernel_time_counts_when_a_whole_path_grows),
        cmocka_unit_test(a_slower_clock_is_told_from_more_cycles),
        cmocka_unit_test(files_that_weigh_events_are_compared_in_events_or_else_in_shares),
        cmocka_unit_test(a_finding_changes_only_with_measured_time),
        cmocka_unit_test(a_class_is_not_marked_for_time_that_one_side_could_not_explain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
