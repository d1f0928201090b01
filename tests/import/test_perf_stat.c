#include "analysis/breakdown.h"
#include "import/perf_stat.h"
#include "test.h"

#include <math.h>

#define HEADING "\n Performance counter stats for './app 1':\n\n"
#define CLOSING "\n       2.000000000 seconds time elapsed\n"

static struct pmu_run *parse(const char *text)
{
    struct pmu_run *run = NULL;
    assert_ok(perf_stat_parse(text, strlen(text), &run));
    return run;
}

static void assert_reads(const char *text, const char *expected)
{
    AUTO(pmu_run) run = parse(text);
    g_autoptr(GString) found = g_string_new("");
    for (unsigned i = 0; i < run->readings->len; i++) {
        const struct pmu_reading *reading = pmu_run_reading(run, i);
        g_string_append_printf(found, "%s%s=", i ? " " : "", reading->name);
        if (reading->state == PMU_COUNTED)
            g_string_append_printf(found, "%.15g%s@%g", reading->count.value, reading->unit ?: "",
                                   reading->count.coverage);
        else
            g_string_append(found, reading->state == PMU_NOT_COUNTED ? "never" : "unsupported");
    }
    for (unsigned i = 0; i < run->notices->len; i++)
        g_string_append_printf(found, " %s", (char *)run->notices->pdata[i]);
    assert_string_equal(found->str, expected);
}

static const char SAME[] =
    "task-clock=1234.56msec@1 cycles:u=1234567@0.495 cpu/event=0x3c,cmask=1/=1234@1 branches=never "
    "LLC-loads=unsupported";

TEST(the_plain_layout_reads_alike_in_every_locale)
{
    static const char *const locales[][4] = {
        {"1234.56", "1234567", "1234", "49.50"},
        {"1,234.56", "1,234,567", "1,234", "49.50"},
        {"1.234,56", "1.234.567", "1.234", "49,50"},
        {"1 234,56", "1 234 567", "1 234", "49,50"},
        {"1\u202f234,56", "1\u202f234\u202f567", "1\u00a0234", "49,50"},
        {"1\240234,56", "1\240234\240567", "1\240234", "49,50"},
        {"1\u2019234.56", "1'234'567", "1'234", "49.50"},
        {"1,234.56", "12,34,567", "1,234", "49.50"}};
    for (size_t i = 0; i < G_N_ELEMENTS(locales); i++) {
        g_autofree char *text = g_strdup_printf(
            "12 files\n" HEADING "  %s msec task-clock # 0.9 CPUs ( +-  5.61%% )\r\n"
            "  %s      cycles:u   # \033[31m1.0\033[m GHz\n"
            "                     # 2.0 other   ( +- 1.00%% )  (%s%%)\n"
            "  %s      cpu/event=0x3c,cmask=1/\n"
            "  <not counted>      branches    (0.00%%)\n"
            "  <not supported>      LLC-loads\n" CLOSING "3 errors\n",
            locales[i][0], locales[i][1], locales[i][3], locales[i][2]);
        assert_reads(text, SAME);
    }
    AUTO(pmu_run) run = parse(HEADING "1 cs\n 1,234 +- 0,005 seconds time elapsed\n");
    assert_true(run->wall_seconds == 1.234);
    assert_string_equal(run->command, "./app 1");
}

TEST(any_separator_will_do_with_either_decimal_mark)
{
    static const char *const separators[] = {",", ";", "\t", " ", "|", ":", ", ", "::", "@", "#"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(separators); i++) {
        g_autoptr(GString) text = g_string_new(
            "# started on Monday\n\n1234.56~msec~task-clock~1234560~100.00~0.9~CPUs\n"
            "1234567~~cycles:u~0.05%~611107~49.50~~\n~~~~~0.20~stalled\n"
            "1234~~cpu/event=0x3c,cmask=1/~1234560~100.00~1.0~K/sec\n"
            "<not counted>~~branches~0~0.00~~\n<not supported>~~LLC-loads~0~100.00~~\n");
        g_string_replace(text, ".", i % 2 ? "," : ".", 0);
        g_string_replace(text, "~", separators[i / 2], 0);
        assert_reads(text->str, SAME);
    }
    assert_reads("\xef\xbb\xbf\"1,234,567\",\"\",\"cycles\",\"99\",\"50\"", "cycles=1234567@0.5");
    assert_reads("7,,cs,\"611,107,200\",49.50,,\n8,,faults,611107200.0,4.95E+01,,\n",
                 "cs=7@0.495 faults=8@0.495");
}

TEST(json_is_read_even_where_a_locale_has_broken_it)
{
    assert_reads("{\"counter-value\" : \"1234,560000\", \"unit\" : \"msec\", \"event\" : "
                 "\"task-clock\", \"pcnt-running\" : 100,00, \"metric-value\" : -nan}\n"
                 "{\"metric-value\" : 0.2, \"metric-unit\" : \"other\"}\n"
                 "[{\"event\":\"cpu\\/cycles\\/\",\n\"counter-value\":7,\"pcnt-running\":50},\n"
                 "{\"counter-value\" : \"<not counted>\", \"unit\" : \"\", \"event\" : \"cs\"}]",
                 "task-clock=1234.56msec@1 cpu/cycles/=7@0.5 cs=never");
}

TEST(intervals_cpus_and_threads_are_summed)
{
    assert_reads(
        "  0.100000000,CPU0,5,,cycles,9,100.00,,\n  0.100000000,CPU1,6,,cycles,9,100.00,,\n"
        "  0.200000000,CPU0,<not counted>,,cycles,0,100.00,,\n"
        "  0.200000000,CPU1,7,,cycles,9,100.00,,\n summary,CPU0,5,,cycles,9,100.00,,\n",
        "cycles=18@1");
    assert_reads("S0-D0-C0,2,100,,cycles,9,100.00,,\nS0-D0-C1,2,200,,cycles,9,100.00,,\n",
                 "cycles=300@1");
    assert_reads("{\"interval\" : 0.1, \"counter-value\" : \"2\", \"event\" : \"cs\"}\n"
                 "{\"counter-value\" : \"2\", \"event\" : \"cs\"}\n",
                 "cs=2@1");
    assert_reads(HEADING "1 cs\n# Table of individual measurements:\n0.125 (-0.001) ##\n" CLOSING,
                 "cs=1@1");
    assert_reads("#  time counts unit events\n  1.000100000  S0  4   1,000      cycles\n"
                 "  2.000100000  S0  4   2,000      cycles\n",
                 "cycles=3000@1");
    assert_reads(HEADING "  my app-12   5   cs\n  my app-13   6   cs\n" CLOSING, "cs=11@1");
}

TEST(retyped_units_and_a_total_row_change_nothing)
{
    assert_reads("1.5,msec.,task-clock,9,100.00,,", "task-clock=1.5msec@1");
    assert_reads("1.5,ｍｓｅｃ,ｔａｓｋ-clock,9,100.00,,", "task-clock=1.5msec@1");
    assert_reads(HEADING "１.5 msec. task-clock\n" CLOSING, "task-clock=1.5msec@1");
    assert_reads("1,,cs,9,100.00,,\nTotal,,,9,100.00,,", "cs=1@1");
}

TEST(what_is_left_out_is_said)
{
    assert_reads(HEADING "1 cs\n" CLOSING HEADING "2 cs\n" CLOSING,
                 "cs=2@1 The file holds 2 sets of counts. This is the last.");
    assert_reads(HEADING "1 cs\n",
                 "cs=1@1 The file ends before perf's closing times, so it may be cut.");
    assert_reads("1,,cs,9,100.00,,\n12",
                 "cs=1@1 Line 2 is left out, as it is not a whole count (1 in all).");
    assert_reads("1,,cs,9,100.00,,\n2,,faults,9,n/a,,\nx,,cycles,9,100.00,,",
                 "cs=1@1 Line 2 is left out, as it is not a whole count (2 in all).");
    static const char *const bad[] = {"", "hello\n", "PERFILE2", HEADING "1,2,3 cycles\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        AUTO(pmu_run) run = NULL;
        AUTO(error) error = perf_stat_parse(bad[i], strlen(bad[i]), &run);
        assert_non_null(error);
    }
}

static double value_in(const char *text, const char *model, const char *name)
{
    AUTO(pmu_set) set = NULL;
    if (model)
        assert_ok(pmu_set_named(model, &set));
    AUTO(pmu_run) run = parse(text);
    AUTO(breakdown) breakdown = breakdown_import(run, set);
    const struct breakdown_row *row = breakdown_find(breakdown->main, name);
    return row ? row->figure.value : NAN;
}

TEST(a_formula_takes_its_own_groups_cycles_and_one_mode)
{
    static const char groups[] = "100;;ls_not_halted_cyc;5;50\n300;;ex_ret_ops;5;50\n"
                                 "200;;ls_not_halted_cyc;5;50\n"
                                 "300;;de_no_dispatch_per_slot.backend_stalls;5;50\n";
    assert_true(value_in(groups, "znver4", "retiring") == 0.5);
    assert_true(value_in(groups, "znver4", "backend_bound") == 0.25);
    assert_true(isnan(value_in("1,,cycles:k\n4,,instructions:u\n", NULL, "ipc")));
    assert_true(value_in("1,,cycles:k\n2,,cycles:u\n4,,instructions:u\n", NULL, "ipc") == 2);
}

TEST(with_no_model_only_what_all_that_fit_agree_on_is_given)
{
    static const char part[] = "100,,ls_not_halted_cyc\n240,,ex_ret_ops\n";
    assert_true(isnan(value_in(part, NULL, "retiring")));
    g_autofree char *whole = g_strconcat(part,
                                         "240,,de_src_op_disp.all\n"
                                         "500,,de_no_dispatch_per_slot.backend_stalls\n"
                                         "60,,de_no_dispatch_per_slot.no_ops_from_frontend\n"
                                         "0,,de_no_dispatch_per_slot.smt_contention\n",
                                         NULL);
    assert_true(value_in(whole, NULL, "retiring") == 0.3);
    assert_true(value_in("8,,cpu_core/slots/u\n2,,cpu_core/topdown-retiring/u\n"
                         "2,,cpu_core/topdown-bad-spec/u\n1,,cpu_core/topdown-fe-bound/u\n"
                         "3,,cpu_core/topdown-be-bound/u\n<not counted>,,cpu_atom/cycles/u\n",
                         NULL, "backend_bound") == 0.375);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_plain_layout_reads_alike_in_every_locale),
        cmocka_unit_test(any_separator_will_do_with_either_decimal_mark),
        cmocka_unit_test(json_is_read_even_where_a_locale_has_broken_it),
        cmocka_unit_test(intervals_cpus_and_threads_are_summed),
        cmocka_unit_test(retyped_units_and_a_total_row_change_nothing),
        cmocka_unit_test(what_is_left_out_is_said),
        cmocka_unit_test(a_formula_takes_its_own_groups_cycles_and_one_mode),
        cmocka_unit_test(with_no_model_only_what_all_that_fit_agree_on_is_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
