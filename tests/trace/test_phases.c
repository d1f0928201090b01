/* Which bursts are too disturbed to use. */
#include "test.h"
#include "trace/x86/phases.h"

TEST(a_burst_that_a_system_call_ends_at_once_is_spoilt)
{
    struct phases left = {.gave_up_at = 0x1000};
    assert_true(phases_are_spoilt(&left, 1000));
    assert_false(phases_are_spoilt(&left, 20000));
}

TEST(slow_code_is_not_spoilt_by_running_few_instructions)
{
    assert_false(phases_are_spoilt(&(struct phases){.misses = 2}, 1000));
}

TEST(waits_for_code_spoil_a_burst_sooner_with_no_spare_cpu)
{
    assert_true(phases_are_spoilt(&(struct phases){.misses = 40, .spare_cpu = true}, 1000));
    assert_false(phases_are_spoilt(&(struct phases){.misses = 40, .spare_cpu = true}, 20000));
    assert_true(phases_are_spoilt(&(struct phases){.misses = 40}, 20000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_that_a_system_call_ends_at_once_is_spoilt),
        cmocka_unit_test(slow_code_is_not_spoilt_by_running_few_instructions),
        cmocka_unit_test(waits_for_code_spoil_a_burst_sooner_with_no_spare_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
