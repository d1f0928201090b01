/* `record` and the reading commands on arm64. Debian's kernel refuses perf events to all but root,
 * so another user's samples come from ptrace. */
#include "workbench.h"

#define AS_ROOT ""
#define AS_USER "confine --allow-perf"

static const struct profile *record(const char *who, const char *arguments)
{
    shell("chmod 777 .; rm -f a.stallmap; %s stallmap record -o a.stallmap %s", who, arguments);
    return profile_of("a.stallmap");
}

static double share_of(const struct profile *profile, const char *name)
{
    return profile_share(profile, function_named(profile, name)->total_ns);
}

static void assert_splits(const struct profile *profile, const char *event)
{
    assert_string_equal(profile->run.sample_event, event);
    double heavy = share_of(profile, "heavy"), light = share_of(profile, "light");
    print_message("%s: %.1f%% and %.1f%%\n", event, heavy * 100, light * 100);
    assert_between(heavy, 0.73, 0.77);
    assert_between(light, 0.23, 0.27);
    assert_string_equal(hottest_stack(profile), "main;split;heavy");
    assert_between(share_of(profile, "_start"), 0.99, 1);
}

TEST(samples_add_up_while_the_kernel_is_still_finding_their_period)
{
    const struct profile *profile = record(AS_ROOT, "-F 200 time known_arm64 loop 300000000");
    assert_between((double)profile->sampled_ns, 290e6, 315e6);
}

static double figure_of(const char *function, const char *key)
{
    const char *report = shell("stallmap report a.stallmap --json");
    const char *entry = strstr(strstr(report, "\"functions\": ["), text_of("\"%s\"", function));
    return g_ascii_strtod(strchr(strstr(entry, text_of("\"%s\"", key)), ':') + 1, NULL);
}

static void assert_groups_count(void)
{
    double heavy = figure_of("heavy", "instructions"), light = figure_of("light", "instructions");
    print_message("instructions: %.0f and %.0f\n", heavy, light);
    assert_between(heavy / 450e6, 0.98, 1.02);
    assert_between(light / 150e6, 0.98, 1.02);
    assert_between(figure_of("heavy", "cpi"), 0.999, 1.001);
    assert_contains(shell("stallmap report a.stallmap --json"), "\"cpi_basis\": \"measured\"");
}

TEST(cycles_and_sampled_groups_split_three_to_one)
{
    assert_splits(record(AS_ROOT, "known_arm64 split 600000000"), "cycles");
    assert_groups_count();
}

TEST(ptrace_splits_three_to_one)
{
    assert_splits(record(AS_USER, "known_arm64 split 600000000"), "ptrace");
}

TEST(stacks_are_whole_in_threads_and_through_generated_code)
{
    assert_between(profile_whole_share(record(AS_ROOT, "busy thread worker")), 0.9, 1);
    assert_string_equal(hottest_stack(record(AS_ROOT, "busy generated")),
                        "main;generated;[anonymous];spin");
}

TEST(kernel_time_is_told_apart_as_calls_and_faults)
{
    const struct profile *profile = record(AS_ROOT, "known_arm64 calls 50");
    assert_between(profile_share(profile, function_named(profile, "getrandom")->sampled.syscall_ns),
                   0.9, 1);
    profile = record(AS_ROOT, "known_arm64 faults 30000");
    const struct sampled *faults = &function_named(profile, "faults")->sampled;
    assert_between(profile_share(profile, faults->trap_ns), 0.7, 1);
    assert_int_equal(faults->syscall_ns, 0);
    profile = record(AS_USER, "known_arm64 calls 50");
    assert_between(profile_share(profile, function_named(profile, "getrandom")->sampled.syscall_ns),
                   0.9, 1);
    assert_between(share_of(profile, "calls"), 0.9, 1);
}

TEST(stops_break_no_system_call)
{
    static const char *const calls[] = {"sendfile 1", "getrandom 1", "timed 2"};
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        assert_true(record(AS_USER, text_of("-F 5000 fragile %s", calls[i]))->samples > 0);
}

/** The view, with every run of white space as one space and no source positions. */
static const char *view(const char *arguments)
{
    return shell("stallmap %s a.stallmap | tr -s ' \\n' ' ' | sed 's/ ([a-z0-9_]*.c:[0-9]*)//g'",
                 arguments);
}

TEST(waits_have_their_stacks_even_in_a_leaf)
{
    record(AS_USER, "known_arm64 sleeps 200");
    assert_contains(view("report --waits"), "usleep < sleeps < main");
    assert_contains(view("report --waits"), "syscall < sleeps_in_leaf < sleeps < main");
}

TEST(the_heap_shim_walks_signed_large_and_varying_frames)
{
    record(AS_USER, "--heap=exact known_arm64 allocates 1000");
    const char *heap = view("heap");
    assert_contains(heap, "391 KiB in 2,000 allocations");
    assert_contains(heap, "293 KiB 1,000 0 293 KiB 293 KiB allocate");
    assert_contains(heap,
                    " < by_large_frame < allocates < main 97.7 KiB 1,000 1,000 0 B 0 B allocate");
    assert_true(g_str_has_suffix(heap, " < allocates < main"));
}

TEST(commands_say_what_arm64_lacks)
{
    record(AS_ROOT, "known_arm64 loop 50000000");
    assert_contains(view("annotate -f loop"), "subs x0, x0, #2");
    assert_contains(view("report"), "Bursts need an x86-64 machine");
    assert_contains(shell_try("stallmap pipeline -f loop").err, "recorded on arm64");
    assert_contains(shell_try("stallmap branches -f loop").err, "recorded on arm64");
    assert_contains(shell_try("stallmap record --exact true").err, "needs an x86-64 machine");
    const char *machine = shell("stallmap machine --no-timing | tr -s ' '");
    assert_contains(machine, "hardware counters yes");
    assert_contains(machine, "\nbursts no");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(cycles_and_sampled_groups_split_three_to_one),
        ON_WORKBENCH(samples_add_up_while_the_kernel_is_still_finding_their_period),
        ON_WORKBENCH(ptrace_splits_three_to_one),
        ON_WORKBENCH(stacks_are_whole_in_threads_and_through_generated_code),
        ON_WORKBENCH(kernel_time_is_told_apart_as_calls_and_faults),
        ON_WORKBENCH(stops_break_no_system_call),
        ON_WORKBENCH(waits_have_their_stacks_even_in_a_leaf),
        ON_WORKBENCH(the_heap_shim_walks_signed_large_and_varying_frames),
        ON_WORKBENCH(commands_say_what_arm64_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
