#include "collect/pace.h"
#include "host/elbow_room.h"
#include "test.h"

static const uint64_t MS = 1000000, SECOND = 1000 * MS;

/** The share of a run that bursts of one length take, with `after` of work following each. */
static double traced_share(uint64_t run, uint64_t length, uint64_t after, bool spare_cpu)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct pace pace = pace_begin(1, random);
    uint64_t traced = 0;
    for (uint64_t now = 0; now < run; traced += length) {
        uint64_t done = now + length + after, due = pace_next(&pace, now, length, done, spare_cpu);
        now = MAX(due, done);
    }
    return (double)traced / (double)run;
}

TEST(nine_tenths_of_the_time_stay_native)
{
    assert_between(traced_share(2 * SECOND, 5 * MS, 0, true), 0.035, 0.05);
    assert_between(traced_share(5 * SECOND, 40 * MS, 0, true), 0.02, 0.04);
}

TEST(bursts_thin_out_in_a_long_run)
{
    assert_between(traced_share(60 * SECOND, 5 * MS, 0, true), 0.005, 0.007);
    assert_between(traced_share(6000 * SECOND, 5 * MS, 0, true), 0.0005, 0.0007);
}

TEST(on_one_cpu_the_work_between_bursts_counts_too)
{
    assert_between(traced_share(5 * SECOND, 5 * MS, 10 * MS, false) * 3, 0.035, 0.06);
}

TEST(aimed_bursts_take_a_small_share_and_vain_attempts_rest_too)
{
    struct pace pace = pace_begin(1, NULL);
    assert_between(3.0 * MS / (double)pace_next_aimed(&pace, 0, 3 * MS), 0.02, 0.04);
    assert_true(pace_next_aimed(&pace, SECOND, 0) >= SECOND + 20 * MS);
}

TEST(a_burst_that_is_slow_to_model_counts_as_longer)
{
    assert_int_equal(pace_cost(3 * MS, 2 * MS), 3 * MS);
    assert_true(pace_cost(3 * MS, 30 * MS) > 6 * MS);
}

static unsigned long spare_among(unsigned long allowed, unsigned long busy)
{
    return elbow_room_spare(&(cpu_set_t){{allowed}}, &(cpu_set_t){{busy}}).__bits[0];
}

TEST(the_recorder_works_on_the_allowed_cpus_that_the_program_leaves)
{
    assert_int_equal(spare_among(0x0f, 0x32), 0x0d);
    assert_int_equal(spare_among(0x03, 0x07), 0x03);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nine_tenths_of_the_time_stay_native),
        cmocka_unit_test(bursts_thin_out_in_a_long_run),
        cmocka_unit_test(on_one_cpu_the_work_between_bursts_counts_too),
        cmocka_unit_test(the_recorder_works_on_the_allowed_cpus_that_the_program_leaves),
        cmocka_unit_test(a_burst_that_is_slow_to_model_counts_as_longer),
        cmocka_unit_test(aimed_bursts_take_a_small_share_and_vain_attempts_rest_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
