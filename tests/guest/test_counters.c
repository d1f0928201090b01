/* `stat` and libstallmap on the kernel's own driver. The emulated PMU has a counter for cycles and
 * six others, and each instruction takes one cycle. */
#include "workbench.h"

#include <json.h>
#include <math.h>

#define LOOP 200e6
#define SIX_EVENTS                                                                                 \
    "instructions:u,cycles:u,instructions:k,cycles:k,stall_frontend:u,stall_backend:u"
#define SIX_MORE "instructions,cycles,stall_frontend,stall_backend,stall:u,stall:k"

struct count {
    double value, coverage; /* NAN for null */
    const char *state;
    int group;
};

static double number_in(json_object *event, const char *key)
{
    json_object *member = json_object_object_get(event, key);
    return member ? json_object_get_double(member) : NAN;
}

static struct count count_in(const char *document, const char *name)
{
    json_object *root = json_tokener_parse(document),
                *events = json_object_object_get(root, "events");
    struct count count = {0};
    for (size_t i = 0; i < json_object_array_length(events); i++) {
        json_object *event = json_object_array_get_idx(events, i);
        if (g_str_equal(json_object_get_string(json_object_object_get(event, "name")), name))
            count = (struct count){
                number_in(event, "count"), number_in(event, "coverage"),
                text_of("%s", json_object_get_string(json_object_object_get(event, "state"))),
                json_object_get_int(json_object_object_get(event, "group"))};
    }
    json_object_put(root);
    if (!count.state)
        fail_msg("%s is not in %s", name, document);
    return count;
}

static const char *counted(const char *events, const char *kind, double amount)
{
    return shell("stallmap stat --json -e '%s' known_arm64 %s %.0f", events, kind, amount);
}

static void assert_near(const char *what, double value, double truth, double tolerance)
{
    print_message("%s: %.0f, off by %+.4f%%\n", what, value, (value / truth - 1) * 100);
    assert_between(value / truth, 1 - tolerance, 1 + tolerance);
}

TEST(stat_counts_a_known_loop_within_a_thousandth)
{
    const char *document = counted("instructions:u,cycles:u", "loop", LOOP);
    assert_near("instructions", count_in(document, "instructions:u").value, LOOP, 0.001);
    assert_near("cycles", count_in(document, "cycles:u").value, LOOP, 0.001);
    assert_between(count_in(document, "cycles:u").coverage, 1, 1);
}

TEST(stat_counts_children_and_threads)
{
    assert_near("instructions",
                count_in(counted("instructions:u", "family", LOOP), "instructions:u").value, LOOP,
                0.001);
}

TEST(more_events_than_counters_take_turns_and_a_group_stays_together)
{
    const char *document = counted("{" SIX_EVENTS "},{" SIX_MORE "}", "loop", 2 * LOOP);
    struct count instructions = count_in(document, "instructions:u");
    struct count cycles = count_in(document, "cycles:u"), other = count_in(document, "cycles");
    assert_int_equal(instructions.group, cycles.group);
    assert_int_not_equal(instructions.group, other.group);
    assert_between(instructions.coverage, cycles.coverage, cycles.coverage);
    assert_between(instructions.coverage, 0.4, 0.6);
    assert_between(instructions.coverage + other.coverage, 0.98, 1.02);
    assert_near("scaled instructions", instructions.value, 2 * LOOP, 0.02);
}

TEST(a_group_too_large_for_the_counters_is_still_counted)
{
    const char *document = counted("{" SIX_EVENTS "," SIX_MORE "}", "loop", LOOP);
    assert_near("scaled instructions", count_in(document, "instructions:u").value, LOOP, 0.03);
    assert_between(count_in(document, "stall:k").coverage, 0.1, 0.9);
}

TEST(a_group_that_never_had_a_turn_is_not_counted)
{
    // Three groups cannot all have a turn in less than one tick.
    const char *document =
        counted("{" SIX_EVENTS "},{" SIX_MORE "},{r1,r2,r3,r4,r5,r6}", "loop", 2);
    assert_true(count_in(document, "cycles:k").value > 0);
    struct count last = count_in(document, "r6");
    assert_string_equal(last.state, "not counted");
    assert_true(isnan(last.value));
}

TEST(an_event_that_the_core_lacks_has_no_count)
{
    struct count count = count_in(counted("cache-misses,cycles", "loop", 2), "cache-misses");
    assert_string_equal(count.state, "not supported");
    assert_true(isnan(count.value));
}

TEST(a_user_counts_user_mode_once_that_is_allowed)
{
    static const char command[] = "confine --allow-perf stallmap stat --json known_arm64 loop";
    assert_contains(shell("%s 2", command), "perf_event_paranoid is 3");
    const char *document = shell(
        "sysctl -q kernel.perf_event_paranoid=2; %s %.0f; sysctl -q kernel.perf_event_paranoid=3",
        command, LOOP);
    assert_near("instructions", count_in(document, "instructions").value, LOOP, 0.001);
}

static struct count count_region(const char *events, const char *event, int calls)
{
    char *text = (char *)shell("STALLMAP_EVENTS=%s regions_arm64 %.0f %d %s", events, LOOP / 2,
                               calls, event);
    double value = g_ascii_strtod(text, &text);
    return (struct count){.value = value, .coverage = g_ascii_strtod(text, NULL)};
}

TEST(the_library_counts_a_known_loop_within_a_thousandth)
{
    // The second time, it reads the counters' registers itself.
    for (int direct = 0; direct <= 1; direct++) {
        shell("sysctl -q kernel.perf_user_access=%d", direct);
        struct count count = count_region("PAPI_TOT_INS,cycles:u", "cycles:u", 10);
        assert_near("cycles", count.value, LOOP / 2, 0.001);
        assert_between(count.coverage, 1, 1);
        assert_near("instructions", count_region("instructions:u", "instructions:u", 10).value,
                    LOOP / 2, 0.001);
    }
    shell("sysctl -q kernel.perf_user_access=0");
}

TEST(the_library_scales_what_took_turns_and_gives_nothing_for_what_is_absent)
{
    struct count count = count_region(SIX_EVENTS "," SIX_MORE, "instructions:u", 1);
    assert_between(count.coverage, 0.2, 0.8);
    assert_near("scaled instructions", count.value, LOOP / 2, 0.03);
    assert_true(isnan(count_region("cycles,cache-misses", "cache-misses", 1).value));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(stat_counts_a_known_loop_within_a_thousandth),
        ON_WORKBENCH(stat_counts_children_and_threads),
        ON_WORKBENCH(more_events_than_counters_take_turns_and_a_group_stays_together),
        ON_WORKBENCH(a_group_too_large_for_the_counters_is_still_counted),
        ON_WORKBENCH(a_group_that_never_had_a_turn_is_not_counted),
        ON_WORKBENCH(an_event_that_the_core_lacks_has_no_count),
        ON_WORKBENCH(a_user_counts_user_mode_once_that_is_allowed),
        ON_WORKBENCH(the_library_counts_a_known_loop_within_a_thousandth),
        ON_WORKBENCH(the_library_scales_what_took_turns_and_gives_nothing_for_what_is_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
