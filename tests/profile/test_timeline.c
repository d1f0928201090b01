#include "fake_events.h"
#include "profile/call_graph.h"
#include "profile/calls.h"
#include "profile/timeline.h"
#include "test.h"

static const uint64_t MS = 1000000;

/** Of the cells of a lane that begin in a range of milliseconds. */
static uint64_t time_in(const struct profile *profile, uint32_t lane, enum activity activity,
                        uint32_t function, uint64_t from, uint64_t to)
{
    uint64_t ns = 0;
    for (unsigned i = 0; i < profile->timeline->cells->len; i++) {
        struct timeline_cell cell =
            g_array_index(profile->timeline->cells, struct timeline_cell, i);
        uint64_t start = cell.slot * profile->timeline->slot_ns / MS;
        if (cell.lane == lane && cell.activity == activity && cell.function == function &&
            start >= from && start < to)
            ns += cell.ns;
    }
    return ns;
}

static void assert_bounded_and_whole(const struct profile *profile)
{
    const GArray *cells = profile->timeline->cells;
    assert_in_range(cells->len, 1, TIMELINE_CELLS);
    uint64_t ns = 0;
    for (unsigned i = 0; i < cells->len; i++) {
        struct timeline_cell cell = g_array_index(cells, struct timeline_cell, i);
        assert_true(cell.slot < TIMELINE_SLOTS && cell.lane <= TIMELINE_LANES);
        ns += cell.activity <= ACTIVITY_KERNEL ? cell.ns : 0;
    }
    assert_int_equal(ns, profile->sampled_ns);
}

static void sample_at(struct fake *run, uint32_t tid, uint64_t ms, uint32_t stack, uint64_t ns)
{
    fake_emit(run, (struct event){EVENT_SAMPLE, .sample = {FAKE_PID, tid, run->run.time + ms * MS,
                                                           ns, stack, SAMPLE_USER, true}});
}

TEST(phases_and_waits_fall_where_they_happened)
{
    AUTO(fake) run = fake_create();
    uint32_t load = fake_stack(run, "main;load"), solve = fake_stack(run, "main;solve");
    for (unsigned ms = 1; ms <= 4000; ms++)
        sample_at(run, 1, ms, ms <= 1600 ? load : solve, MS);
    fake_emit(run, (struct event){EVENT_WAIT, .wait = {FAKE_PID, 2, run->run.time + 2400 * MS,
                                                       800 * MS, 0, WAIT_SLEEP}});
    const struct profile *profile = fake_finish(run);
    assert_int_equal(profile->timeline->slot_ns, 8 * MS);
    assert_int_equal(time_in(profile, 0, ACTIVITY_USER, fake_function(run, "load"), 0, 1600),
                     1600 * MS);
    assert_int_equal(time_in(profile, 0, ACTIVITY_USER, fake_function(run, "solve"), 1600, 4000),
                     2400 * MS);
    assert_int_equal(time_in(profile, 1, ACTIVITY_BLOCKED, 0, 1600, 2000), 400 * MS);
    assert_int_equal(time_in(profile, 1, ACTIVITY_BLOCKED, 0, 2000, 2400), 400 * MS);
    assert_bounded_and_whole(profile);
}

TEST(waits_for_a_cpu_fill_the_gaps_before_their_sum)
{
    AUTO(fake) run = fake_create();
    uint32_t stack = fake_stack(run, "main");
    for (unsigned ms = 101; ms <= 400; ms += 2)
        sample_at(run, 1, ms, stack, MS);
    const struct event_wait waits[] = {
        {FAKE_PID, 1, run->run.time + 500 * MS, 100 * MS, 0, WAIT_SLEEP},
        {FAKE_PID, 1, run->run.time + 500 * MS, 150 * MS, 0, WAIT_CPU}};
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
        fake_emit(run, (struct event){EVENT_WAIT, .wait = waits[i]});
    const struct profile *profile = fake_finish(run);
    for (unsigned ms = 0; ms < 500; ms++)
        assert_int_equal(time_in(profile, 0, ACTIVITY_READY, 0, ms, ms + 1),
                         ms > 100 && ms < 400 && ms % 2 ? MS : 0);
    assert_bounded_and_whole(profile);
}

TEST(a_filter_moves_the_start)
{
    AUTO(fake) run = fake_create();
    run->profile->filter = (struct filter){.from_ns = 3000 * MS, .to_ns = 3100 * MS};
    uint32_t stack = fake_stack(run, "main");
    for (unsigned ms = 1; ms <= 4000; ms++)
        sample_at(run, 1, ms, stack, MS);
    const struct profile *profile = fake_finish(run);
    assert_int_equal(profile->timeline->slot_ns, MS);
    assert_bounded_and_whole(profile);
}

TEST(a_crowd_stays_bounded_and_keeps_its_hottest_function)
{
    AUTO(fake) run = fake_create();
    uint32_t hot = fake_stack(run, "hot"), cold[100];
    for (unsigned i = 0; i < G_N_ELEMENTS(cold); i++) {
        g_autofree char *name = g_strdup_printf("cold%u", i);
        cold[i] = fake_stack(run, name);
    }
    for (unsigned ms = 1; ms <= 500; ms++) {
        sample_at(run, 1, ms, hot, MS);
        for (unsigned tid = 2; tid < 700; tid++)
            sample_at(run, tid, ms, cold[(ms + tid) % G_N_ELEMENTS(cold)], 1000);
    }
    const struct profile *profile = fake_finish(run);
    assert_bounded_and_whole(profile);
    assert_int_equal(time_in(profile, 0, ACTIVITY_USER, fake_function(run, "hot"), 0, 500),
                     500 * MS);
}

TEST(absurd_times_and_weights_end)
{
    AUTO(fake) run = fake_create();
    uint32_t stack = fake_stack(run, "main");
    sample_at(run, 1, 5, stack, UINT64_MAX / 2);
    fake_emit(run, (struct event){EVENT_SAMPLE, .sample = {UINT32_MAX, UINT32_MAX, UINT64_MAX, 7}});
    assert_bounded_and_whole(fake_finish(run));
}

TEST(the_tree_merges_call_sites_and_puts_the_heaviest_first)
{
    AUTO(fake) run = fake_create();
    fake_samples(run, "main+1;small", 5);
    fake_samples(run, "main+2;large+1", 20);
    fake_samples(run, "main+3;large+2;small", 10);
    g_autoptr(GArray) tree = call_graph_tree(fake_finish(run));
    const struct call_node expected[] = {{0, fake_function(run, "main"), 35 * MS, 0},
                                         {1, fake_function(run, "large"), 30 * MS, 20 * MS},
                                         {2, fake_function(run, "small"), 10 * MS, 10 * MS},
                                         {1, fake_function(run, "small"), 5 * MS, 5 * MS}};
    assert_int_equal(tree->len, G_N_ELEMENTS(expected));
    assert_memory_equal(tree->data, expected, sizeof expected);
}

TEST(pairs_agree_with_callers_under_recursion)
{
    AUTO(fake) run = fake_create();
    fake_samples(run, "main;a;b;a;b;a", 7);
    fake_samples(run, "main;b;b;b", 3);
    fake_samples(run, "b;a", 2);
    const struct profile *profile = fake_finish(run);
    g_autoptr(GArray) pairs = call_graph_pairs(profile);
    assert_int_equal(pairs->len, 7);
    for (unsigned i = 0; i < pairs->len; i++) {
        struct call_pair pair = g_array_index(pairs, struct call_pair, i);
        g_autoptr(GArray) calls = calls_into(profile, profile->functions->pdata[pair.callee - 1]);
        uint64_t expected = 0;
        for (unsigned j = 0; j < calls->len; j++) {
            struct profile_call call = g_array_index(calls, struct profile_call, j);
            expected += (call.function ? call.function->id : 0) == pair.caller ? call.total_ns : 0;
        }
        assert_int_equal(pair.total_ns, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(phases_and_waits_fall_where_they_happened),
        cmocka_unit_test(waits_for_a_cpu_fill_the_gaps_before_their_sum),
        cmocka_unit_test(a_filter_moves_the_start),
        cmocka_unit_test(a_crowd_stays_bounded_and_keeps_its_hottest_function),
        cmocka_unit_test(absurd_times_and_weights_end),
        cmocka_unit_test(the_tree_merges_call_sites_and_puts_the_heaviest_first),
        cmocka_unit_test(pairs_agree_with_callers_under_recursion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
