#include "analysis/catalogue.h"
#include "workbench.h"

TEST(the_program_keeps_its_streams_signals_and_status)
{
    struct shell_result result =
        shell_try("echo in | $STALLMAP stat sh -c 'cat; echo err >&2; exit 3'");
    assert_int_equal(result.status, 3);
    assert_string_equal(result.out, "in\n");
    assert_true(g_str_has_prefix(result.err, "err\n"));
    assert_contains(result.err, "page-faults");
    assert_contains(result.err, "context-switches");
    assert_int_equal(shell_try("$STALLMAP stat sh -c 'kill -TERM $$'").status, 143);
    assert_int_equal(shell_try("$STALLMAP stat ./absent").status, 127);
    assert_int_equal(shell_try("$STALLMAP stat -o absent/out touch ran").status, 125);
    assert_int_equal(shell_try("$STALLMAP stat -e absent touch ran").status, 2);
    assert_string_equal(shell("ls"), "");
    static const char probe[] = "sh -c 'env; ls /proc/self/fd; grep ^Sig[BI] /proc/self/status'";
    assert_string_equal(shell("$STALLMAP stat -o out %s | grep -v ^_=", probe),
                        shell("%s | grep -v ^_=", probe));
}

TEST(the_result_replaces_no_program_and_no_input)
{
    shell("cp /bin/true app; echo 400,,cycles >counts");
    assert_int_equal(shell_try("$STALLMAP stat -o app true").status, 125);
    assert_int_equal(shell_try("$STALLMAP stat --from counts -o ./counts").status, 1);
    assert_string_equal(shell("cmp app /bin/true; cat counts"), "400,,cycles");
}

TEST(faults_are_counted_in_children_too)
{
    // 8 MiB of fresh pages, however large they are.
    shell("$STALLMAP stat --json sh -c 'dd if=/dev/zero of=/dev/null bs=8M count=1; :' >many");
    shell("$STALLMAP stat --json -o few sh -c :");
    shell("python3 -c 'import json\n"
          "a, b = ({e[\"name\"]: e[\"count\"] for e in json.load(open(f))[\"events\"]}\n"
          "        for f in (\"many\", \"few\"))\n"
          "assert a[\"page-faults\"] > b[\"page-faults\"] + 4 > 4'");
}

TEST(a_file_from_perf_is_read_from_stdin)
{
    assert_contains(shell("printf '400,,cycles\\n1000,,instructions\\n' | $STALLMAP stat --from -"),
                    "2.50");
    assert_contains(shell("echo 400,,cycles | $STALLMAP stat --from - --csv"), "\n\"cycles\",400,");
    assert_int_equal(shell_try("$STALLMAP stat --from absent").status, 1);
    assert_int_equal(shell_try("$STALLMAP stat --from - --cpu absent").status, 2);
}

TEST(events_are_searched_and_explained_for_another_cpu)
{
    const char *found = shell("$STALLMAP events 'mem_load*L3_miss' --cpu skylake --json");
    assert_contains(found, "\"r20d1\"");
    assert_null(strstr(found, "L2_HIT"));
    assert_contains(shell("$STALLMAP explain tma_dram_bound"), "MEM_LOAD_RETIRED.L3_MISS");
    assert_contains(shell("$STALLMAP explain ex_ret_ops --cpu znver4"), "retiring");
    assert_contains(shell("$STALLMAP explain PEBS"), "latency");
}

TEST(a_vendors_folder_adds_events_and_levels)
{
    shell(
        "mkdir t; echo 'GenuineIntel-6-5E,1,/a.json,core' >t/mapfile.csv; echo '{"
        "\"Events\": [{\"EventName\": \"NEW.ONE\", \"EventCode\": \"0x12\", \"UMask\": \"0x34\"}],"
        "\"Metrics\": [{\"MetricName\": \"Deep\", \"ParentCategory\": \"L1_Bound\","
        "\"Events\": [{\"Name\": \"NEW.ONE\", \"Alias\": \"a\"}], \"Formula\": \"100 * a / 8\"}]"
        "}' >t/a.json");
    static const char command[] = "echo 3,,r3412 | $STALLMAP stat --from - --tables t --cpu";
    assert_contains(shell("%s skylake --json", command), "\"deep\": 0.375");
    assert_contains(shell_try("%s znver4", command).err, "t has no tables for znver4");
    assert_contains(shell_try("echo '{' >t/a.json; %s skylake", command).err, "a.json as JSON");
}

TEST(everything_in_the_tables_has_a_meaning)
{
    g_auto(GStrv) models = pmu_models();
    for (char **model = models; *model; model++) {
        AUTO(pmu_set) set = NULL;
        assert_ok(pmu_set_named(*model, &set));
        g_autoptr(GPtrArray) items = catalogue_search(set, NULL);
        for (unsigned i = 0; i < items->len; i++) {
            const struct catalogue_item *item = items->pdata[i];
            if (!item->meaning || (item->formula && !item->remedy))
                fail_msg("%s of %s is not explained", item->name, *model);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(the_program_keeps_its_streams_signals_and_status),
        ON_WORKBENCH(the_result_replaces_no_program_and_no_input),
        ON_WORKBENCH(faults_are_counted_in_children_too),
        ON_WORKBENCH(a_file_from_perf_is_read_from_stdin),
        ON_WORKBENCH(events_are_searched_and_explained_for_another_cpu),
        ON_WORKBENCH(a_vendors_folder_adds_events_and_levels),
        cmocka_unit_test(everything_in_the_tables_has_a_meaning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
