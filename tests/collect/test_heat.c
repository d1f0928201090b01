#include "collect/heat.h"
#include "test.h"

enum {
    PID = 7,
    OTHER_TID = 8,
    SLICE = 60000,
    SIZE = 0x100,
    OFFSET = 0x10
};

static const uint64_t NOW = 5000000000;

static uint64_t start_of(uint32_t function)
{
    return 0x400000 + (uint64_t)function * SIZE;
}

static void sample(struct heat *heat, uint32_t tid, uint32_t function, unsigned times)
{
    while (times--)
        heat_add_sample(heat,
                        &(struct heat_sample){
                            PID, tid, NOW, start_of(function) + OFFSET, {function, OFFSET, SIZE}});
}

TEST(bursts_are_aimed_at_the_hottest_functions_that_they_have_not_met)
{
    AUTO(heat) heat = heat_create();
    for (uint32_t function = 1; function <= 6; function++)
        sample(heat, PID, function, 10 * function);
    heat_add_modelled(heat, 5, 1000, SLICE);
    heat_add_modelled(heat, 4, 100, SLICE);
    struct aim aim = heat_aim(heat, NOW);
    const uint32_t expected[] = {6, 4, 3, 2};
    assert_int_equal(aim.count, G_N_ELEMENTS(expected));
    for (unsigned i = 0; i < aim.count; i++) {
        assert_int_equal(aim.marks[i].function, start_of(expected[i]));
        assert_int_equal(aim.marks[i].address, start_of(expected[i]) + OFFSET);
    }
}

TEST(a_function_that_is_rare_or_outranked_or_long_past_is_not_aimed_at)
{
    AUTO(heat) heat = heat_create();
    sample(heat, PID, 1, 3);
    assert_int_equal(heat_aim(heat, NOW).count, 0);
    sample(heat, PID, 1, 20);
    assert_int_equal(heat_aim(heat, NOW).count, 1);
    assert_int_equal(heat_aim(heat, 2 * NOW).count, 0);
    for (uint32_t function = 2; function < 30; function++) {
        sample(heat, PID, function, 30);
        heat_add_modelled(heat, function, 1000, SLICE);
    }
    assert_int_equal(heat_aim(heat, NOW).count, 0);
    sample(heat, PID, 1, 10);
    assert_int_equal(heat_aim(heat, NOW).count, 1);
}

TEST(a_phase_that_begins_late_is_owed_several_bursts)
{
    AUTO(heat) heat = heat_create();
    sample(heat, PID, 0, 4000);
    sample(heat, PID, 1, 1000);
    unsigned bursts = 0;
    for (; bursts < 100 && heat_aim(heat, NOW).count; bursts++)
        heat_add_modelled(heat, 1, 50000, SLICE);
    assert_int_equal(bursts, 8);
}

TEST(a_thread_dwells_for_a_random_part_of_its_last_stay_in_the_function)
{
    const uint64_t ms = 1000000;
    AUTO(heat) heat = heat_create();
    for (uint64_t i = 0; i < 20; i++) {
        heat_add_sample(heat,
                        &(struct heat_sample){
                            PID, PID, NOW + (i + i / 5 * 10) * ms, start_of(1), {1, 0, SIZE}});
        heat_add_sample(
            heat, &(struct heat_sample){PID, PID, NOW + 3 * i * ms, start_of(2), {2, 0, SIZE}});
    }
    double mean = 0;
    for (uint64_t i = 0; i < 100; i++) {
        struct aim aim = heat_aim(heat, NOW + 60 * ms + i);
        assert_int_equal(aim.count, 2);
        assert_true(aim.marks[0].dwell_ns <= 4 * ms);
        assert_int_equal(aim.marks[1].dwell_ns, 0);
        mean += aim.marks[0].dwell_ns / 100.0;
    }
    assert_between(mean, 1.5e6, 2.5e6);
}

TEST(a_function_that_fills_a_slice_is_met_again_further_on)
{
    AUTO(heat) heat = heat_create();
    sample(heat, PID, 1, 20);
    assert_int_equal(heat_aim(heat, NOW).marks[0].dwell_ns, 0);
    for (int i = 0; i < 2; i++) {
        heat_add_modelled(heat, 1, SLICE, SLICE);
        assert_true(heat_aim(heat, NOW).marks[0].dwell_ns > 0);
    }
    heat_add_modelled(heat, 1, SLICE, SLICE);
    assert_int_equal(heat_aim(heat, NOW).count, 0);
}

TEST(a_function_that_cannot_be_caught_makes_way_for_another_threads)
{
    AUTO(heat) heat = heat_create();
    sample(heat, PID, 1, 50);
    sample(heat, OTHER_TID, 2, 20);
    unsigned attempts = 0;
    for (; attempts < 100 && heat_aim(heat, NOW).tid == PID; attempts++) {
        assert_int_equal(heat_aim(heat, NOW).count, 1);
        heat_add_attempt(heat, 1, false);
    }
    assert_between(attempts, 10, 50);
    assert_int_equal(heat_aim(heat, NOW).tid, OTHER_TID);
}

TEST(whole_and_brief_bursts_take_turns_until_the_function_is_given_up)
{
    AUTO(heat) heat = heat_create();
    sample(heat, PID, 1, 50);
    for (unsigned hits = 0; hits < 4; hits++) {
        assert_int_equal(heat_aim(heat, NOW).brief, hits % 2);
        heat_add_attempt(heat, 1, true);
    }
    assert_int_equal(heat_aim(heat, NOW).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bursts_are_aimed_at_the_hottest_functions_that_they_have_not_met),
        cmocka_unit_test(a_function_that_is_rare_or_outranked_or_long_past_is_not_aimed_at),
        cmocka_unit_test(a_function_that_cannot_be_caught_makes_way_for_another_threads),
        cmocka_unit_test(whole_and_brief_bursts_take_turns_until_the_function_is_given_up),
        cmocka_unit_test(a_phase_that_begins_late_is_owed_several_bursts),
        cmocka_unit_test(a_thread_dwells_for_a_random_part_of_its_last_stay_in_the_function),
        cmocka_unit_test(a_function_that_fills_a_slice_is_met_again_further_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
