/* Attaching, windows of time, waiting and confinement, on real processes. */
#include "binary/arch.h"
#include "profile/waits.h"
#include "workbench.h"

/* The programs are copied, as user 65534 may not reach the build folder. */
static int enter(void **state)
{
    workbench_enter(state);
    g_unsetenv("LSAN_OPTIONS");
    shell("chmod 777 .; cp $STALLMAP $BUILD_ROOT/tests/programs/{confine,fragile,service} .");
    return 0;
}

static const char *drive(const char *script)
{
    return shell(". $PROGRAMS/service.sh; %s", script);
}

/** The functions of the program itself in the wait that includes `function`, innermost first. */
static const char *wait_through(const struct profile *profile, const char *function)
{
    for (unsigned i = 0; i < profile->waits->len; i++) {
        g_autoptr(GPtrArray) locations =
            waits_locations(profile, &g_array_index(profile->waits, struct profile_wait, i));
        const char *names = "";
        for (unsigned at = 0; at < locations->len; at++) {
            const struct profile_location *location = locations->pdata[at];
            if (g_str_equal(location->function->module->name, "service"))
                names = text_of("%s%s;", names, location->function->name);
        }
        if (strstr(names, function))
            return names;
    }
    return "";
}

static void assert_saw_service(const struct profile *profile)
{
    assert_true(profile->complete);
    assert_contains(hottest_stack(profile), "work;crunch");
    assert_string_equal(g_array_index(profile->threads, struct profile_task, 0).name, "worker");
    if (ARCH_UNWINDS)
        assert_string_equal(wait_through(profile, "await_request"),
                            "await_request;serve;listen_quietly;");
}

/** Starts the service under one command, and attaches to it under another. */
static const struct profile *attach(const char *service_under, const char *stallmap_under)
{
    assert_string_equal(
        drive(text_of("start %s ./service; state() { ls /proc/$started/fd; grep r-xp "
                      "/proc/$started/maps; cat /proc/$started/task/*/"
                      "status | grep -E '^(Tracer|Sig[BIC]|Threads)'; }; before=$(state)\n"
                      "%s ./stallmap record -o a.stallmap -p $started & recorder=$!\n"
                      "await_work a.stallmap $started; kill $recorder; wait $recorder\n"
                      "test \"$(state)\" = \"$before\"; finish",
                      service_under, stallmap_under)),
        "alive 7");
    const struct profile *profile = profile_of("a.stallmap");
    assert_saw_service(profile);
    assert_true(profile->end.detached);
    return profile;
}

TEST(a_running_service_is_recorded_and_runs_on)
{
    assert_string_equal(attach("", "")->run.command, "./service");
    assert_contains(shell("./stallmap report --thread listener"), "read < await_request");
    assert_contains(shell_try("./stallmap report --thread nobody").err, "passes --thread nobody");
}

TEST(a_service_in_another_mount_namespace_has_its_names)
{
    if (shell_try("unshare -m true").status)
        skip();
    shell("mkdir private; printf '%%s\\n' 'mount -t tmpfs none private' 'cp $1 private' "
          "'exec private/service' >hide.sh");
    attach("unshare -m sh -e hide.sh", "");
}

TEST(without_perf_events_ptrace_samples_and_traces)
{
    if (!ARCH_UNWINDS)
        skip();
    const struct profile *profile = attach("./confine", "./confine");
    assert_string_equal(profile->run.sample_event, "ptrace");
    assert_contains(notices_of(profile), "perf events were refused");
    assert_true(profile->rates->len > 0);
}

TEST(without_perf_events_children_are_followed)
{
    if (!ARCH_UNWINDS)
        skip();
    assert_string_equal(drive("start ./confine ./stallmap record -o a.stallmap "
                              "sh -c 'sh -c \"echo \\$\\$ >pid; exec ./service\"; exit 3'\n"
                              "await_work a.stallmap $(cat pid); finish"),
                        "alive 3");
    assert_saw_service(profile_of("a.stallmap"));
}

TEST(without_perf_events_no_call_is_cut_short)
{
    if (!ARCH_UNWINDS)
        skip();
    shell("for call in write writev sendmsg sendfile read getrandom timed; do\n"
          "  ./confine ./stallmap record -F 5000 -o $call.stallmap ./fragile $call 20\n"
          "done\n"
          "./confine ./stallmap record -o fork.stallmap ./fragile fork 20");
}

TEST(without_perf_events_a_killed_stallmap_lets_go_and_leaves_a_recording)
{
    if (!ARCH_UNWINDS)
        skip();
    assert_string_equal(
        drive(
            "start ./confine ./stallmap record -o a.stallmap sh -c 'echo $$ >pid; exec ./service'\n"
            "service=$(cat pid); recorder=$(cut -d ' ' -f 4 /proc/$service/stat)\n"
            "has_samples() { ./stallmap report 2>&1 | grep -q crunch; }; await has_samples\n"
            "kill -9 $started\n"
            "orphaned() { ! grep -q \"^PPid:.$recorder$\" /proc/$service/status; }\n"
            "await orphaned; await_work a.stallmap $service; finish"),
        "alive 137");
    assert_false(profile_of("a.stallmap")->complete);
}

TEST(signals_sent_to_stallmap_reach_the_program)
{
    for (int confined = 0; confined <= ARCH_UNWINDS; confined++)
        assert_string_equal(
            drive(text_of("sent='ABRT ALRM PROF PWR WINCH RTMIN RTMAX-1'\n"
                          "start %s ./stallmap record -o %d.stallmap bash -c 'for name; do "
                          "trap \"echo $name\" $name; done; echo; until read -t 0.1; do :; done; "
                          "echo $REPLY' - $sent\n"
                          "for name in $sent; do kill -$name $started; read -t 120 got <&9; "
                          "test $got = $name; done; finish",
                          confined ? "./confine" : "", confined)),
            "alive 0");
}

TEST(without_ptrace_it_only_samples_and_without_both_it_says_what_to_change)
{
    g_setenv("LSAN_OPTIONS", "detect_leaks=0", true); // which takes ptrace
    struct shell_result neither =
        shell_try("./confine --refuse-ptrace ./stallmap record -o a.stallmap touch ran");
    assert_int_equal(neither.status, 125);
    assert_contains(neither.err, "cannot sample without perf events or ptrace");
    shell("test ! -e ran && test ! -e a.stallmap");
    if (shell_try("./confine --allow-perf --refuse-ptrace ./stallmap record true").status)
        skip();
    const struct profile *profile =
        attach("./confine --allow-perf --refuse-ptrace", "./confine --allow-perf --refuse-ptrace");
    assert_int_equal(profile->rates->len, 0);
    assert_contains(notices_of(profile), "not traced");
}

TEST(a_duration_ends_the_recording_but_not_the_program)
{
    assert_string_equal(
        drive("start ./stallmap record -o a.stallmap -d 0.05 ./service idle\n"
              "ended() { ./stallmap report --json 2>&1 | grep -q '\"complete\": *true'; }\n"
              "await ended; finish"),
        "alive 7");
    const struct profile *profile = profile_of("a.stallmap");
    assert_true(profile->end.detached);
    assert_true(profile_wall_seconds(profile) >= 0.05);
}

TEST(a_delay_leaves_out_what_came_before)
{
    assert_string_equal(drive("start ./stallmap record -o a.stallmap --delay 0.05 "
                              "sh -c 'echo $$ >pid; exec ./service'\n"
                              "await_work a.stallmap $(cat pid); finish"),
                        "alive 7");
    assert_saw_service(profile_of("a.stallmap"));

    assert_int_equal(shell_try("./stallmap record -o b.stallmap --delay 1000 false").status, 1);
    assert_int_equal(profile_of("b.stallmap")->samples, 0);
    assert_contains(notices_of(profile_of("b.stallmap")), "over before the delay");
}

static void assert_refused(const char *arguments, int status, const char *complaint)
{
    struct shell_result result = shell_try("./stallmap %s", arguments);
    assert_contains(result.err, complaint);
    assert_int_equal(result.status, status);
}

TEST(a_bad_target_or_time_gives_one_line_and_no_file)
{
    assert_refused("record -p 2147483647", 125, "no process 2147483647 is running");
    assert_refused("record -p 0", 2, "-p takes one process id");
    assert_refused("record -p $$ true", 2, "not both");
    assert_refused("record -d 0 true", 2, "more than 0 seconds");
    assert_refused("record --delay nan true", 2, "a number of seconds");
    assert_refused("report --from 2 --to 1", 2, "later than --from");
    assert_contains(drive("start ./service; ./stallmap record -p $(ls /proc/$started/task | "
                          "grep -vx $started | tail -1) 2>&1 || finish"),
                    "is a thread; record its process");
    assert_string_equal(shell("find . -name '*.stallmap'"), "");
}

#define WITH_PROGRAMS(test) cmocka_unit_test_setup_teardown(test, enter, workbench_leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_PROGRAMS(a_running_service_is_recorded_and_runs_on),
        WITH_PROGRAMS(a_service_in_another_mount_namespace_has_its_names),
        WITH_PROGRAMS(without_perf_events_ptrace_samples_and_traces),
        WITH_PROGRAMS(without_perf_events_children_are_followed),
        WITH_PROGRAMS(without_perf_events_no_call_is_cut_short),
        WITH_PROGRAMS(without_perf_events_a_killed_stallmap_lets_go_and_leaves_a_recording),
        WITH_PROGRAMS(signals_sent_to_stallmap_reach_the_program),
        WITH_PROGRAMS(without_ptrace_it_only_samples_and_without_both_it_says_what_to_change),
        WITH_PROGRAMS(a_duration_ends_the_recording_but_not_the_program),
        WITH_PROGRAMS(a_delay_leaves_out_what_came_before),
        WITH_PROGRAMS(a_bad_target_or_time_gives_one_line_and_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
