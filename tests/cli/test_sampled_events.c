/* `record -e`, on the software events that every machine has. */
#include "host/perf_access.h"
#include "workbench.h"

TEST(the_first_event_is_weighed_and_the_others_can_be)
{
    if (!perf_access_is_granted(host_real()))
        skip();
    // So few samples that they fit in the ring, however late it is read.
    shell("gcc -O2 $PROGRAMS/faulter.c -o app && $STALLMAP record --no-trace -o a.stallmap "
          "-e software/config=2,period=100/,minor-faults ./app");
    const struct profile *profile = profile_of("a.stallmap");
    assert_between((double)function_named(profile, "thrice")->sampled.self_ns, 8700, 9300);
    assert_between((double)function_named(profile, "once")->sampled.self_ns, 2700, 3300);
    assert_string_equal(hottest_stack(profile), "main;thrice");
    assert_contains(shell("$STALLMAP report"), "\nminor-faults ");
    assert_contains(shell("$STALLMAP report --event minor-faults"), " minor-faults samples");
    assert_contains(shell("$STALLMAP report --event time --by function -n all"), " spin ");
    assert_contains(shell_try("$STALLMAP report --event cs").err, "has no samples of 'cs'");
}

TEST(an_event_that_cannot_be_sampled_is_refused_before_anything_runs)
{
    struct shell_result result = shell_try("$STALLMAP record -e page-faults,nonsense touch ran");
    assert_int_equal(result.status, 125);
    assert_contains(result.err, perf_access_is_granted(host_real()) ? "'nonsense'" : "page-faults");
    assert_string_equal(shell("ls"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(the_first_event_is_weighed_and_the_others_can_be),
        ON_WORKBENCH(an_event_that_cannot_be_sampled_is_refused_before_anything_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
