#include "fake_events.h"
#include "profile/regions.h"
#include "test.h"

enum {
    SOLVE = 1,
    SWEEP,
    OUTPUT
};

static void move_to(struct fake *run, uint32_t region)
{
    fake_emit(run, (struct event){EVENT_REGION_SWITCH,
                                  .region_switch = {run->pid, run->tid, run->now, region}});
}

static void add_totals(struct fake *run, struct region_count count)
{
    fake_emit(run,
              (struct event){EVENT_REGION_TOTALS, .region_totals = {SWEEP, 2, 100, &count, 1}});
}

static const struct profile *tell_story(struct fake *run, struct filter filter)
{
    run->profile->filter = filter;
    fake_emit(run, (struct event){EVENT_REGION, .region = {SOLVE, 0, "solve"}});
    fake_emit(run, (struct event){EVENT_REGION, .region = {SWEEP, SOLVE, "sweep"}});
    fake_emit(run, (struct event){EVENT_REGION, .region = {OUTPUT, 0, "output"}});
    fake_samples(run, "main;load", 10);
    move_to(run, SOLVE);
    fake_samples(run, "main;prepare", 5);
    move_to(run, SWEEP);
    uint64_t in_sweep = run->now;
    fake_samples(run, "main;relax", 25);
    fake_emit(run, (struct event){EVENT_WAIT,
                                  .wait = {run->pid, run->tid, run->now - 1, 70, 0, WAIT_SLEEP}});
    fake_emit(run, (struct event){EVENT_WAIT,
                                  .wait = {run->pid, run->tid, run->now - 1, 900, 0, WAIT_CPU}});
    move_to(run, OUTPUT);
    fake_samples(run, "main;print", 60);
    struct function_count counts[] = {{fake_function(run, "relax"), 400},
                                      {fake_function(run, "print"), 600}};
    fake_emit(run, (struct event){EVENT_RATE, .rate = {run->pid, run->tid, in_sweep, 900, 1000, 0,
                                                       counts, 2, 1}});
    add_totals(run, (struct region_count){"cycles", {500, 100, 0}});
    add_totals(run, (struct region_count){"page-faults", {.count = 7}});
    return fake_finish(run);
}

static const struct profile_region *row(const struct profile *profile, unsigned index)
{
    assert_true(index < profile_regions(profile)->len);
    return profile_regions(profile)->pdata[index];
}

TEST(time_adds_up_the_tree)
{
    AUTO(fake) run = fake_create();
    const struct profile *profile = tell_story(run, (struct filter){0});
    assert_true(profile->complete);
    assert_string_equal(row(profile, 0)->path, "output");
    assert_int_equal(row(profile, 1)->self_ns, 5 * FAKE_SAMPLE_NS);
    assert_int_equal(row(profile, 1)->total_ns, 30 * FAKE_SAMPLE_NS);
    assert_string_equal(row(profile, 2)->hottest->name, "relax");
    assert_int_equal(profile_regions_outside_ns(profile), 10 * FAKE_SAMPLE_NS);
    assert_int_equal(row(profile, 2)->tally.calls, 4);
    assert_between(board_coverage(region_tally_find(&row(profile, 2)->tally, "cycles")), 0.5, 0.5);
}

TEST(a_filter_takes_names_and_paths_with_what_is_inside)
{
    const struct {
        const char *list;
        unsigned samples;
    } cases[] = {{"solve", 30}, {"sweep", 25}, {"solve/*,output", 85}, {"output/sweep", 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        AUTO(fake) run = fake_create();
        assert_int_equal(tell_story(run, (struct filter){.regions = cases[i].list})->time_samples,
                         cases[i].samples);
    }
}

TEST(a_burst_that_ran_on_counts_only_the_regions_functions)
{
    AUTO(fake) run = fake_create();
    const GArray *rates = tell_story(run, (struct filter){.regions = "sweep"})->rates;
    assert_int_equal(rates->len, 1);
    const struct event_rate *rate = &g_array_index(rates, struct event_rate, 0);
    assert_true(rate->count == 1 && rate->instructions == 400 && !rate->duration_ns);
}

TEST(a_region_has_its_sleeps_but_no_waits_for_a_cpu)
{
    AUTO(fake) run = fake_create();
    const GArray *threads = tell_story(run, (struct filter){.regions = "solve"})->threads;
    assert_int_equal(g_array_index(threads, struct profile_task, 0).waited_ns, 70);
}

TEST(calls_are_unknown_for_a_part_of_the_run)
{
    AUTO(fake) run = fake_create();
    assert_int_equal(row(tell_story(run, (struct filter){.from_ns = 1}), 2)->tally.calls, 0);
}

TEST(an_undefined_region_is_damage)
{
    AUTO(fake) run = fake_create();
    move_to(run, SOLVE);
    assert_false(fake_finish(run)->complete);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_adds_up_the_tree),
        cmocka_unit_test(a_filter_takes_names_and_paths_with_what_is_inside),
        cmocka_unit_test(a_burst_that_ran_on_counts_only_the_regions_functions),
        cmocka_unit_test(a_region_has_its_sleeps_but_no_waits_for_a_cpu),
        cmocka_unit_test(calls_are_unknown_for_a_part_of_the_run),
        cmocka_unit_test(an_undefined_region_is_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
