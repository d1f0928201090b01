#include "collect/cycle_clock.h"
#include "test.h"

#define MILLION UINT64_C(1000000)

struct run {
    struct cycle_clock clock;
    uint64_t time;
};

static struct run start(double cycle_ns)
{
    struct run run = {.time = 1};
    cycle_clock_init(&run.clock, cycle_ns);
    return run;
}

/** The weight of the last of some like samples. */
static uint64_t sample(struct run *run, unsigned count, uint32_t tid, uint64_t gap, uint64_t cycles)
{
    uint64_t weight = 0;
    while (count--)
        weight = cycle_clock_weigh(&run->clock, tid, run->time += gap, cycles);
    return weight;
}

TEST(tiny_and_overshot_periods_weigh_what_they_lasted)
{
    struct run run = start(0.5);
    assert_int_equal(sample(&run, 30, 7, 5000, 2), 1);
    assert_int_equal(sample(&run, 1, 8, 100 * MILLION, 40 * MILLION), 20 * MILLION);
}

TEST(a_changing_clock_is_followed)
{
    struct run run = start(0.5);
    assert_int_equal(sample(&run, 2, 7, MILLION, 4 * MILLION), MILLION);
    assert_int_equal(sample(&run, CYCLE_CLOCK_MEMORY, 7, MILLION, 1600000), MILLION);
}

TEST(time_off_the_cpu_and_other_threads_do_not_count)
{
    struct run run = start(0.5);
    assert_int_equal(sample(&run, 100, 7, 10 * MILLION, 2 * MILLION), MILLION);
    assert_int_equal(sample(&run, 1, 7, 1300000, 2 * MILLION), MILLION);
    assert_int_equal(sample(&run, 1, 8, 1000, 2 * MILLION), MILLION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiny_and_overshot_periods_weigh_what_they_lasted),
        cmocka_unit_test(a_changing_clock_is_followed),
        cmocka_unit_test(time_off_the_cpu_and_other_threads_do_not_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
