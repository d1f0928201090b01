#include "cpu/fake_pmu.h"
#include "experiment/command_line.h"
#include "experiment/counters.h"
#include "experiment/experiment.h"
#include "host/cpu_times.h"
#include "report/noise.h"
#include "workbench.h"

#include <math.h>

/** A member of the document in the file `out`. */
static double number(const char *pointer)
{
    json_object *document = json_object_from_file("out"), *value;
    assert_int_equal(json_pointer_get(document, pointer, &value), 0);
    double found = value ? json_object_get_double(value) : NAN;
    json_object_put(document);
    return found;
}

static void assert_fails(const char *arguments, int status, const char *message)
{
    struct shell_result result = shell_try("$STALLMAP %s", arguments);
    assert_contains(result.err, message);
    assert_int_equal(result.status, status);
    assert_string_equal(result.out, "");
}

/** The processes whose ids are in the file `pids` are dead, or soon will be. */
static void assert_all_ended(void)
{
    shell("for p in $(cat pids); do i=0; while grep -qs '^State:.[^Z]' /proc/$p/status; do "
          "[ $((i += 1)) -lt 500 ] || exit 1; sleep 0.01; done; done");
}

TEST(only_shell_syntax_gets_a_shell)
{
    static const char *const plain[] = {"true", "echo a=b 'c | $d' \"e;f\"", " /bin/sh -c 'a\\'"};
    static const char *const others[] = {"true | true", "echo \"$HOME\"", "echo *",
                                         "X=1 true",    "cd /",           "echo 'open",
                                         "true\ntrue",  "echo ~",         "./absent"};
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++)
        assert_false(command_line_needs_shell(plain[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_true(command_line_needs_shell(others[i]));
}

TEST(pairs_run_in_both_orders_with_varied_environments)
{
    shell("$STALLMAP compare --runs 40 --json --prepare 'printf - >>order' "
          "'printf A >>order; echo ${#STALLMAP_PADDING} >>a' "
          "'printf B >>order; echo ${#STALLMAP_PADDING} >>b' >out");
    assert_true(number("/pairs") == 40);
    assert_string_equal(shell("fold -w4 order | tail -n 40 | sort -u"), "-A-B\n-B-A");
    shell("cmp a b && [ $(sort -u a | wc -l) -gt 30 ]");
}

TEST(streams_are_given_and_drained)
{
    shell("echo data >in; $STALLMAP compare --runs 2 --input in 'cat >>seen' "
          "'head -c 5000000 /dev/zero; head -c 500000 /dev/zero >&2' >out 2>err");
    assert_string_equal(shell("cat seen err"), "data\ndata\ndata");
    assert_contains(shell("$STALLMAP compare --runs 1 'cat >none' : <in"), "empty stdin");
    assert_string_equal(shell("cat none"), "");
    static const char probe[] = "ls /proc/self/fd; grep ^Sig[BI] /proc/self/status";
    shell("$STALLMAP compare --runs 1 '(%s) >inside' : <&-", probe);
    assert_string_equal(shell("cat inside"),
                        shell("sh -c '(%s) >alone' </dev/null; cat alone", probe));
}

TEST(a_run_that_fails_or_hangs_is_an_error)
{
    assert_fails("compare --runs 40 : 'echo >>n; [ $(wc -l <n) -lt 30 ] || kill -KILL $$'", 1,
                 "on run 30, B was killed by signal 9");
    assert_fails("compare 'echo a >&2; echo why >&2; exit 3' :", 1,
                 "on run 1, A exited with status 3; it last wrote \"why\"");
    assert_fails("compare true absent", 1, "not found");
    assert_fails("compare --shell absent : :", 1, "could not be started: absent");
    assert_fails("compare --prepare false : :", 1, "--prepare exited");
    assert_fails("compare --input absent : :", 1, "cannot read absent");
    assert_fails("compare : 'kill -STOP $$'", 1, "stopped");
    assert_fails("compare --timeout 0.5 'sleep 99 & echo $! $$ >pids; wait' :", 1,
                 "A had not ended after 0.5 s");
    assert_all_ended();
}

TEST(nothing_is_left_running)
{
    assert_contains(shell("$STALLMAP compare --runs 2 : 'sleep 99 & echo $! >>pids'"),
                    "Processes that B left running were killed");
    assert_all_ended();
    shell("echo 'echo $$ >pids; kill $1; exec sleep 99' >b");
    shell_try("sh -c 'exec $STALLMAP compare : \"timeout 99 sh b $$; :\"'");
    assert_all_ended();
    shell_try(
        "sh -c 'exec $STALLMAP compare : \"sleep 99 & echo \\$! >pids; kill -KILL $$; wait\"'");
    assert_all_ended();
}

TEST(an_interruption_gives_the_pairs_so_far)
{
    shell("echo 'echo >>n; [ $(wc -l <n) -lt 9 ] || { echo $$ >pids; kill $1; sleep 99; }' >b");
    assert_int_equal(
        shell_try("sh -c 'exec $STALLMAP compare --json --runs 99 : \"sh b $$\"' >out").status,
        143);
    assert_true(number("/pairs") == 7 && number("/low") > 0);
    assert_all_ended();
}

static bool answer(void *context, const struct trials *trials)
{
    assert_true(trials->two_ends && trials->rounds == 3);
    return *(bool *)context;
}

static void ignore_progress(void *context, const struct trials *trials, double expected)
{
    (void)context, (void)trials, (void)expected;
}

static bool has_five(void *context, const struct trials *trials)
{
    (void)context;
    return trials->rounds == 5;
}

TEST(the_budget_stretches_only_if_more_is_wanted)
{
    for (int i = 0; i < 2; i++) {
        bool more = i;
        const struct experiment_plan plan = {{{"A", "true", 0}},
                                             1,
                                             .budget = 1e-9,
                                             .stretched = 1e3,
                                             .fewest = 2,
                                             .context = &more,
                                             .is_settled = has_five,
                                             .wants_more = answer};
        AUTO(trials) trials = NULL;
        assert_null(experiment_run(host_real(), &plan,
                                   &(struct experiment_observer){NULL, ignore_progress}, &trials));
        assert_int_equal(trials->rounds, more ? 5 : 3);
    }
}

TEST(peak_memory_is_the_commands_own)
{
    shell("$STALLMAP compare --json --runs 1 true 'dd if=/dev/zero of=/dev/null bs=32M count=1' "
          ">out");
    assert_between(number("/measures/peak_bytes/a/median"), 1e5, 2.2e6);
    assert_between(number("/measures/peak_bytes/b/median"), 32 << 20, 37 << 20);
}

TEST(the_gate_sets_the_status)
{
    struct shell_result result =
        shell_try("$STALLMAP compare --json --fail-above 3,5%% --budget 0.001 true true >out");
    assert_int_equal(result.status, 1);
    assert_true(number("/gate/limit") == 0.035 && number("/pairs") == 1 && isnan(number("/low")));
    shell("$STALLMAP compare --runs 6 --fail-above 100000000 true true");
    assert_fails("compare --fail-above 3x : :", 2, "percentage");
    assert_fails("compare --fail-above=-3 : :", 2, "percentage");
    assert_fails("compare ./app input ./app input", 2, "in quotes");
    assert_fails("compare : ' '", 2, "empty");
    assert_fails("machine --runs 3", 2, "--noise");
}

TEST(controls_reach_only_the_command)
{
    shell("$STALLMAP compare --steady --runs 1 'exec nproc >cpus' "
          "'exec cat /proc/self/personality >aslr' "
          ">out");
    assert_string_equal(shell("cat cpus"), "1");
    shell("grep -q 00040000 aslr || grep -q 'ASLR off was refused' out");
    shell("$STALLMAP machine --json --runs 2 --noise 'exec nproc >>all' >out");
    assert_true(number("/runs") == 2 && number("/setups/1/median") > 0);
    assert_string_equal(shell("sort -n all | tail -n 1"), shell("nproc"));
}

TEST(threads_are_not_pinned_though_they_shared_a_cpu)
{
    shell("echo 'i=0; while [ $((i += 1)) -lt 40000 ]; do :; done' >count");
    assert_contains(
        shell("taskset -c $(awk '/^Cpus_allowed_list/ {print $2 + 0}' /proc/self/status) "
              "$STALLMAP compare --steady --runs 1 : 'sh count & sh count; wait'"),
        "Nothing was pinned");
}

#ifdef __x86_64__
TEST(exact_counts_differ_by_what_was_added)
{
    shell("for n in 1000 1500; do echo \".globl _start; _start: mov \\$$n, %%ecx; 1: dec %%ecx;"
          "jnz 1b; mov \\$60, %%eax; xor %%edi, %%edi; syscall\" |"
          "gcc -x assembler -static -nostdlib -o p$n -; done");
    assert_int_equal(
        shell_try("$STALLMAP compare --exact --json --fail-above 3 ./p1000 ./p1500 >out").status,
        1);
    assert_true(number("/measures/instructions/b/median") -
                    number("/measures/instructions/a/median") ==
                1000);
    assert_true(number("/pairs") == 3 && number("/low") == number("/high"));
    assert_fails("compare --exact ./p1000 false", 1, "B exited with status 1");
}
#endif

static struct run_figures count_on(struct fake_cpu cpu)
{
    AUTO(fake_pmu) fake = fake_pmu_create(cpu);
    AUTO(pmu_set) set = counters_detect(&fake->host);
    AUTO(counting) counting = counters_open(set, FAKE_PID);
    fake_pmu_run(fake);
    struct run_figures figures = {0};
    counters_read(counting, &figures);
    return figures;
}

TEST(counters_are_summed_over_kinds_of_core)
{
    struct fake_cpu cpu = {"GenuineIntel 6 0x8f 8", .cores = {{FAKE_SAPPHIRE, 8, 1, NULL}}};
    struct run_figures whole = count_on(cpu);
    for (int measure = MEASURE_CYCLES; measure < MEASURE_COUNT; measure++)
        assert_true(whole.of[measure] > 0);
    assert_false(whole.scaled);
    struct run_figures hybrid = count_on(
        (struct fake_cpu){"GenuineIntel 6 0xba 2",
                          .cores = {{FAKE_SAPPHIRE, 8, 0.25, NULL}, {FAKE_ATOM, 6, 0.75, NULL}}});
    assert_between(hybrid.of[MEASURE_INSTRUCTIONS] / whole.of[MEASURE_INSTRUCTIONS], 0.999, 1.001);
    cpu.starved = true;
    assert_true(isnan(count_on(cpu).of[MEASURE_CYCLES]));
}

static const char *sources_after(const char *script)
{
    const struct host host = {.root = "."};
    g_autoptr(GArray) before = cpu_times_read(&host);
    shell("put() { mkdir -p $(dirname $1); printf \"$2\\n\" >$1; }; c=sys/devices/system/cpu; %s",
          script);
    AUTO(noise_sources) sources = noise_sources_create(&host, before, 0.5);
    AUTO(page) page = page_create(PAGE_WIDEST, false);
    noise_print_machine(page, &(struct machine_noise){sources, spread_of(NULL, 0)});
    g_file_set_contents("text", page->text->str, -1, NULL);
    return shell("tr -s ' ' <text");
}

TEST(each_source_of_noise_comes_with_its_remedy)
{
    assert_contains(
        sources_after("put proc/stat 'cpu 2\\ncpu0 1 0 0 0 0 0 0 0\\ncpu1 1 0 0 0 0 0 0 0'"),
        "governor -\nturbo -\nSMT siblings -\nASLR -\nhuge pages -\nCPU quota -\nsteal time -\n");
    const char *text =
        sources_after("put proc/stat 'cpu 2\\ncpu0 91 0 0 0 0 0 0 10\\ncpu1 31 0 10 60 0 0 0 0';"
                      "put $c/cpu0/cpufreq/scaling_governor performance;"
                      "put $c/cpu1/cpufreq/scaling_governor powersave;"
                      "put $c/intel_pstate/no_turbo 0; put $c/smt/active 0;"
                      "put sys/kernel/mm/transparent_hugepage/enabled '[always] madvise never';"
                      "put proc/self/cgroup 0::/a/b; put sys/fs/cgroup/a/b/cpu.max 'max 100000';"
                      "put sys/fs/cgroup/a/cpu.max '150000 100000'");
    assert_contains(text, "governor powersave sudo cpupower");
    assert_contains(text, "turbo on echo 1 | sudo tee");
    assert_contains(text, "SMT siblings off\n");
    assert_contains(text, "huge pages always echo madvise");
    assert_contains(text, "CPU quota 1.5 CPUs give");
    assert_contains(text, "steal time 5% use");
    assert_contains(text, "other load 0.8 of 2 CPUs stop");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(only_shell_syntax_gets_a_shell),
        ON_WORKBENCH(pairs_run_in_both_orders_with_varied_environments),
        ON_WORKBENCH(streams_are_given_and_drained),
        ON_WORKBENCH(a_run_that_fails_or_hangs_is_an_error),
        ON_WORKBENCH(nothing_is_left_running),
        ON_WORKBENCH(an_interruption_gives_the_pairs_so_far),
        cmocka_unit_test(the_budget_stretches_only_if_more_is_wanted),
        ON_WORKBENCH(peak_memory_is_the_commands_own),
        ON_WORKBENCH(the_gate_sets_the_status),
        ON_WORKBENCH(controls_reach_only_the_command),
        ON_WORKBENCH(threads_are_not_pinned_though_they_shared_a_cpu),
#ifdef __x86_64__
        ON_WORKBENCH(exact_counts_differ_by_what_was_added),
#endif
        ON_WORKBENCH(counters_are_summed_over_kinds_of_core),
        ON_WORKBENCH(each_source_of_noise_comes_with_its_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
