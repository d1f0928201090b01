/* Exact counts of real processes. tests/programs/counted.c says what they should be. */
#include "profile/counts.h"
#include "workbench.h"

enum {
    TURNS = 3000000
};

static int enter(void **state)
{
    workbench_enter(state);
    shell("gcc -O1 -g -pthread -Wl,-z,lazy,--build-id $PROGRAMS/counted.c -o app");
    return 0;
}

static const struct profile *count(const char *way)
{
    shell("rm -f exact.stallmap; $STALLMAP record --exact -F 2000 -o exact.stallmap ./app %s", way);
    return profile_of("exact.stallmap");
}

static uint64_t calls_between(const struct profile *profile, const char *caller, const char *callee)
{
    for (unsigned i = 0; i < profile->calls->len; i++) {
        const struct event_calls *pair = &g_array_index(profile->calls, struct event_calls, i);
        const struct profile_function *from = profile->functions->pdata[pair->caller - 1];
        const struct profile_function *to = profile->functions->pdata[pair->callee - 1];
        if (g_str_equal(from->name, caller) && g_str_equal(to->name, callee))
            return pair->count;
    }
    return 0;
}

/** The counts of a function's taken edges, in the order of their branches. */
static const char *edges_of(const struct profile_function *function)
{
    const char *text = "";
    for (unsigned i = 0; i < function->edges->len; i++)
        text = text_of("%s%" G_GUINT64_FORMAT " ", text,
                       g_array_index(function->edges, struct edge, i).count);
    return text;
}

static void assert_known_ran(const struct profile *profile, uint64_t times)
{
    uint64_t turns = times * TURNS;
    assert_true(profile->complete && profile->run.exact);
    assert_int_equal(counts_instructions(function_named(profile, "known")),
                     turns * 31 / 2 + times * 4);
    assert_int_equal(counts_instructions(function_named(profile, "leaf")), turns * 3 / 2);
    assert_int_equal(function_named(profile, "known")->calls, times);
    assert_int_equal(calls_between(profile, "known", "leaf"), turns);
    assert_int_equal(calls_between(profile, "known", "relay"), turns / 2);
    assert_int_equal(calls_between(profile, "relay", "leaf"), turns / 2);
}

/** What a Python expression makes of a command's JSON, which it has as `d`. */
static const char *ask(const char *command, const char *expression)
{
    return shell("$STALLMAP %s --json | python3 -c 'import json, sys; d = json.load(sys.stdin); "
                 "print(%s)'",
                 command, expression);
}

TEST(every_instruction_edge_and_call_is_counted)
{
    const struct profile *profile = count("once");
    assert_known_ran(profile, 1);
    assert_string_equal(edges_of(function_named(profile, "known")),
                        "3000000 1500000 1500000 6000000 3000000 3000000 1 2999999 1 ");
    assert_string_equal(edges_of(function_named(profile, "leaf")), "3000000 1500000 ");
    assert_int_equal(profile->untraced->len, 0);
    assert_int_equal(calls_between(profile, "_start", "main"), 0);
    assert_int_equal(function_named(profile, "main")->calls, 1);
}

TEST(counting_starts_at_the_first_instruction)
{
    shell("printf '.globl _start\\n_start: mov $1000, %%%%ecx\\n1: loop 1b\\nmov $60, %%%%eax\\n"
          "mov $7, %%%%edi\\nsyscall\\n' | gcc -nostdlib -static -x assembler - -o bare");
    assert_int_equal(shell_try("$STALLMAP record --exact -o bare.stallmap ./bare").status, 7);
    assert_int_equal((uint64_t)counts_total(profile_of("bare.stallmap")), 1004);
}

TEST(threads_lose_no_counts)
{
    assert_known_ran(count("threads"), 4);
}

TEST(signals_change_no_counts)
{
    const struct profile *profile = count("signals");
    assert_known_ran(profile, 4);
    assert_true(counts_instructions(function_named(profile, "do_nothing")) > 0);
    assert_int_equal(profile->untraced->len, 0);
}

TEST(counts_outlast_the_emptying_of_the_cache)
{
    const struct profile *profile = count("unloading");
    assert_known_ran(profile, 4);
    assert_int_equal(function_named(profile, "do_nothing")->calls, 20);
}

TEST(children_are_counted_across_fork_vfork_and_exec)
{
    assert_known_ran(count("children"), 4);
}

TEST(an_exit_loses_no_counts_of_the_threads_that_it_ends)
{
    count("exits");
    assert_string_equal(ask("report exact.stallmap", "d[\"untraced\"]"), "[]");
}

TEST(a_call_through_a_lazy_stub_belongs_to_the_real_caller)
{
    const struct profile *profile = count("library");
    assert_int_equal(calls_between(profile, "main", "getppid"), 7);
    assert_int_equal(calls_between(profile, "main", "getuid"), 1);
    assert_string_equal(
        ask("report exact.stallmap --callers getppid",
            "[(c[\"name\"], c[\"calls\"]) for c in d[\"callers\"] if c[\"calls\"]]"),
        "[('main', 7)]");
}

TEST(an_ignored_signal_neither_breaks_nor_prolongs_a_wait)
{
    assert_int_equal(count("waiting")->end.status, 0);
}

TEST(generated_code_is_named_with_its_share)
{
    assert_known_ran(count("generated"), 1);
    assert_string_equal(ask("report exact.stallmap",
                            "[(u[\"function\"], u[\"times\"], 0 < u[\"share\"] == "
                            "d[\"recording\"][\"untraced\"]) for u in d[\"untraced\"]]"),
                        "[('[anonymous]', 1, True)]");
    assert_contains(shell("$STALLMAP report exact.stallmap | tr -s ' \\n' ' '"),
                    "CPU time), because it is generated at run time");
}

TEST(reports_show_the_counts_in_full_and_the_times_as_perturbed)
{
    count("once");
    const char *summary = shell("$STALLMAP report exact.stallmap | tr -s ' '");
    assert_contains(summary, "Perturbed:");
    assert_contains(summary, "known app 46,500,004 1\n");
    assert_contains(shell("$STALLMAP report exact.stallmap --callers leaf | tr -s ' '"),
                    " 1,500,000 relay ");
    assert_contains(shell("$STALLMAP report exact.stallmap --callees known | tr -s ' '"),
                    " 3,000,000 leaf ");
    assert_contains(shell("$STALLMAP annotate exact.stallmap -f known"), " 9,000,000 ");
    assert_string_equal(ask("annotate exact.stallmap -f known",
                            "[i[\"executions\"] for i in d[\"instructions\"]][4:9]"),
                        "[1500000, 3000000, 9000000, 3000000, 0]");
    assert_string_equal(ask("report exact.stallmap",
                            "d[\"recording\"][\"perturbed\"], d[\"recording\"][\"cpi\"], "
                            "[d[\"functions\"][0][key] for key in (\"instructions\", \"calls\")]"),
                        "True None [46500004, 1]");
}

TEST(time_in_page_faults_is_the_kernels)
{
    shell(
        "echo '#include <sys/mman.h>\n"
        "int main(void) { long size = 1 << 27; char *all = mmap(0, size, PROT_WRITE,"
        " MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); for (long i = 0; i < size; i += 4096) all[i] = 1; }'"
        " | gcc -xc - -o app");
    assert_true(function_named(count(""), "main")->sampled.trap_ns > 0);
}

TEST(branches_and_loops_take_the_counts_too)
{
    count("once");
    shell("$STALLMAP record --no-trace -o plain.stallmap ./app once 30000000");
    const char *const files[] = {"exact.stallmap", "plain.stallmap --counts exact.stallmap"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        const char *text = shell("$STALLMAP branches %s -f known | tr -s ' '", files[i]);
        assert_contains(text, "\n count taken ~missed");
        assert_contains(text, "2,999,999 100.0%");
        assert_contains(text, "9,000,000 3.00 ");
        assert_string_equal(ask(text_of("branches %s -f known", files[i]),
                                "d[\"basis\"], d[\"branches\"][0][\"count\"], "
                                "[loop[\"iterations\"] for loop in d[\"loops\"]]"),
                            "measured 6000000 [9000000, 3000000]");
        assert_contains(shell("$STALLMAP pipeline %s -f known", files[i]), " 9,000,000 iterations");
    }
    // The ud2 comes just before a jump's target.
    assert_string_equal(ask("branches exact.stallmap -f known",
                            "[block for block in d[\"blocks\"] if not block[\"count\"]]"),
                        "[]");
}

static void assert_refused(const char *arguments, int status, const char *words)
{
    struct shell_result result = shell_try("$STALLMAP %s", arguments);
    assert_int_equal(result.status, status);
    assert_contains(result.err, words);
}

TEST(counts_pair_with_an_ordinary_recording_of_the_same_build_only)
{
    count("once");
    shell("cp app moved; gcc -O2 -pthread $PROGRAMS/counted.c -o app; cp app other\n"
          "for program in moved app other; do\n"
          "    $STALLMAP record --no-trace -o $program.stallmap ./$program once 30000000\n"
          "done");
    assert_string_equal(ask("report moved.stallmap --counts exact.stallmap -f known",
                            "d[\"function\"][\"instructions\"], d[\"recording\"][\"perturbed\"]"),
                        "46500004 False");
    assert_contains(shell("$STALLMAP report moved.stallmap --counts exact.stallmap"),
                    "counts are of another command");
    assert_refused("report app.stallmap --counts exact.stallmap", 1, "different builds of app");
    assert_refused("report other.stallmap --counts exact.stallmap", 1, "has no counts");
    assert_refused("report app.stallmap --counts moved.stallmap", 1, "has no exact counts");
    assert_refused("report exact.stallmap --counts exact.stallmap", 1, "times are perturbed");
    assert_refused("report moved.stallmap --counts exact.stallmap --from 0.001", 1, "no filter");
    shell("$STALLMAP record --no-trace --delay 0.001 -o late.stallmap ./moved once");
    assert_refused("report late.stallmap --counts exact.stallmap", 1, "a part of one");
    shell("head -c -30 exact.stallmap > cut.stallmap");
    assert_refused("report moved.stallmap --counts cut.stallmap", 1, "is incomplete");
}

TEST(what_cannot_be_counted_is_refused_before_it_runs)
{
    assert_refused("record --exact -p 1", 2, "leave out either --exact or -p");
    assert_refused("record --exact -d 1 ./app", 2, "leave out either --exact or -d");
    assert_refused("record --exact ./missing", 127, "cannot run ./missing");
    struct shell_result result = shell_try(
        "chmod 777 .; cp $STALLMAP .; ASAN_OPTIONS=detect_leaks=0 " // that needs ptrace

        "$BUILD_ROOT/tests/programs/confine --refuse-ptrace ./stallmap record --exact touch ran");
    assert_int_equal(result.status, 125);
    assert_contains(result.err, "--exact needs it");
    shell("test ! -e ran");
}

#define WITH_APP(test) cmocka_unit_test_setup_teardown(test, enter, workbench_leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_APP(every_instruction_edge_and_call_is_counted),
        WITH_APP(counting_starts_at_the_first_instruction),
        WITH_APP(threads_lose_no_counts),
        WITH_APP(signals_change_no_counts),
        WITH_APP(counts_outlast_the_emptying_of_the_cache),
        WITH_APP(children_are_counted_across_fork_vfork_and_exec),
        WITH_APP(a_call_through_a_lazy_stub_belongs_to_the_real_caller),
        WITH_APP(an_ignored_signal_neither_breaks_nor_prolongs_a_wait),
        WITH_APP(generated_code_is_named_with_its_share),
        WITH_APP(reports_show_the_counts_in_full_and_the_times_as_perturbed),
        WITH_APP(branches_and_loops_take_the_counts_too),
        WITH_APP(counts_pair_with_an_ordinary_recording_of_the_same_build_only),
        WITH_APP(what_cannot_be_counted_is_refused_before_it_runs),
        WITH_APP(time_in_page_faults_is_the_kernels),
        WITH_APP(an_exit_loses_no_counts_of_the_threads_that_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
