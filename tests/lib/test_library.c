/* libstallmap in real programs, alone and under the recorder. */
#include "profile/regions.h"
#include "workbench.h"

#include <json.h>

/* The programs are copied, as user 65534 may not reach the build folder. */
static int enter(void **state)
{
    int result = workbench_enter(state);
    shell("chmod 777 .; cp $STALLMAP $BUILD_ROOT/tests/{lib/marked,programs/confine} "
          "$BUILD_ROOT/lib/regions/libstallmap.so.1 .");
    g_setenv("LD_LIBRARY_PATH", ".", true);
    return result;
}

#define WITH_PROGRAMS(test) cmocka_unit_test_setup_teardown(test, enter, workbench_leave)

static const char *field(const char *file, const char *pointer)
{
    json_object *document = json_object_from_file(file), *value = NULL;
    assert_non_null(document);
    assert_int_equal(json_pointer_get(document, pointer, &value), 0);
    const char *text = text_of("%s", value ? json_object_get_string(value) : "null");
    json_object_put(document);
    return text;
}

static const struct profile_region *region_at(const struct profile *profile, const char *path)
{
    for (unsigned i = 0; i < profile_regions(profile)->len; i++) {
        const struct profile_region *region = profile_regions(profile)->pdata[i];
        if (g_str_equal(region->path, path))
            return region;
    }
    fail_msg("no region %s; %s", path, notices_of(profile));
    abort();
}

static const char *hottest_in(const struct profile *profile, const char *path)
{
    const struct profile_function *function = region_at(profile, path)->hottest;
    return function ? function->name : "";
}

TEST(it_counts_with_or_without_perf_events)
{
    assert_string_equal(shell("./marked counts 2>&1; ./confine ./marked counts 2>&1"), "");
    assert_string_equal(shell("ls | wc -l"), "4");
    shell("ulimit -f 1; ./marked counts");
}

TEST(mistakes_are_errors_and_are_told)
{
    const char *report = shell("STALLMAP_REPORT=stdout ./marked mistakes");
    assert_contains(report,
                    "12 errors, the first: 'never' was ended, but this thread is not in it");
    assert_null(strchr(report, '\033'));
    shell("STALLMAP_REPORT=a.json ./marked mistakes");
    assert_string_equal(field("a.json", "/regions/1/path"), "outer/forgotten");
    assert_string_equal(field("a.json", "/regions/1/time_ns"), "null");
    assert_string_equal(field("a.json", "/regions/66/name"), "?[2J\"?0");
}

TEST(threads_may_come_and_go_without_end)
{
    shell("STALLMAP_EVENTS=time ./marked crowd");
}

TEST(a_report_replaces_nothing_and_a_child_has_its_own)
{
    shell("echo mine >a.json; STALLMAP_REPORT=a.json ./marked counts; mv a.*.json b.json");
    assert_string_equal(shell("cat a.json"), "mine");
    assert_string_equal(field("b.json", "/regions/1/threads/0/calls"), "200");
    assert_string_equal(field("b.json", "/regions/0/events/no-such-event/value"), "null");
    shell("STALLMAP_REPORT=out/ ./marked family; set -- out/marked.*.json; test $# = 2\n"
          "mv $(grep -l parent/all \"$@\") child.json; mv out/* parent.json");
    assert_string_equal(field("child.json", "/regions/0/calls"), "0");
    assert_string_equal(field("child.json", "/regions/1/calls"), "1");
    assert_string_equal(field("parent.json", "/regions/3/path"), "parent");
    assert_string_equal(field("parent.json", "/regions/3/calls"), "1");
    struct shell_result failed = shell_try("STALLMAP_REPORT=no/where ./marked counts");
    assert_int_equal(failed.status, 0);
    assert_contains(failed.err, "cannot write the report");
}

TEST(it_builds_as_c_and_cpp_and_exports_only_its_own)
{
    shell("flags=$(PKG_CONFIG_PATH=$BUILD_ROOT pkg-config --cflags --libs stallmap)\n"
          "gcc -std=c99 -D_DEFAULT_SOURCE -Wall -Werror -pedantic $SOURCE_ROOT/examples/regions.c "
          "$flags\n"
          "printf '#include <stallmap.h>\\nint main() { stallmap::region r(\"scope\"); }' >a.cc\n"
          "g++ -std=c++11 -Wall -Werror -pedantic a.cc $flags\n"
          "env -u LD_LIBRARY_PATH STALLMAP_REPORT=a.json ./a.out");
    assert_string_equal(field("a.json", "/regions/0/calls"), "1");
    assert_string_equal(shell("nm -D --defined-only libstallmap.so.1 | grep -vi ' stallmap_' || :\n"
                              "readelf -d libstallmap.so.1 | grep -e glib -e pfm || :"),
                        "");
}

TEST(threads_and_children_are_recorded_with_or_without_perf_events)
{
    const char *const ways[] = {"./confine --allow-perf", "./confine"};
    for (int i = 0; i < 2; i++) {
        shell("STALLMAP_EVENTS=time %s ./stallmap record --no-trace -o %d.stallmap ./marked family",
              ways[i], i);
        const struct profile *profile = profile_of(text_of("%d.stallmap", i));
        assert_string_equal(hottest_in(profile, "all/heavy"), "spin_heavy");
        assert_string_equal(hottest_in(profile, "parent/all/heavy"), "spin_heavy");
        assert_int_equal(region_at(profile, "parent")->tally.calls, 1);
    }
    shell("./stallmap report 0.stallmap 1.stallmap --region parent --json >a.json");
    assert_string_equal(field("a.json", "/regions/0/calls"), "2");
    assert_string_equal(field("a.json", "/functions/0/name"), "spin_heavy");
    assert_contains(shell("./stallmap report 0.stallmap"), "  heavy");
    assert_contains(shell_try("./stallmap report 0.stallmap --region none").err, "--by region");
}

TEST(brief_regions_limit_a_recording)
{
    shell("STALLMAP_EVENTS=time ./stallmap record --no-trace -F 5000 --region all/light "
          "-o a.stallmap ./marked alternate 500 200");
    const struct profile *profile = profile_of("a.stallmap");
    assert_string_equal(hottest_in(profile, "all/light"), "spin_light");
    assert_true(profile->left_out_ns > profile->sampled_ns);
    shell("./stallmap record --no-trace --region none -o b.stallmap ./marked counts");
    assert_contains(notices_of(profile_of("b.stallmap")), "entered no region 'none'");
    assert_contains(shell_try("./stallmap report a.stallmap b.stallmap").err, "same --region");
}

TEST(regions_that_a_file_size_limit_hides_get_a_note)
{
    shell("./stallmap record --no-trace -o a.stallmap sh -c 'ulimit -f 1; exec ./marked counts'");
    assert_contains(notices_of(profile_of("a.stallmap")), "ulimit -f");
}

TEST(attaching_finds_regions_already_begun)
{
    shell("./marked alternate 20000 20000 & trap \"kill $!\" EXIT\n"
          "until grep -q memfd /proc/$!/maps; do sleep 0.01; done\n"
          "./stallmap record --no-trace -F 5000 -p $! -d 0.5 -o a.stallmap");
    const struct profile *profile = profile_of("a.stallmap");
    assert_string_equal(hottest_in(profile, "all/heavy"), "spin_heavy");
    assert_string_equal(hottest_in(profile, "all/light"), "spin_light");
    assert_contains(shell("./stallmap report a.stallmap --by region"), "page-faults");
    assert_int_equal(region_at(profile, "all")->tally.calls, 0);
    assert_between(region_at(profile, "all/heavy")->tally.wall_ns * 1e-9, 1e-3,
                   2 * profile_wall_seconds(profile));
}

TEST(marks_are_bounded_and_say_when_they_are_lost)
{
    g_autofree struct board_slot *slot = g_new0(struct board_slot, 1);
    uint32_t region;
    uint64_t time = 1000000;
    board_mark(slot, time, 7);
    for (time += 5000; time < 2000000; time += 50)
        board_mark(slot, time, 1);
    board_mark(slot, time, 9);
    assert_int_equal(slot->mark_count, 2);
    assert_true(board_region_at(slot, 999000, &region) && region == 0);
    assert_true(board_region_at(slot, 1004000, &region) && region == 7);
    assert_true(board_region_at(slot, time + 100, &region) && region == 9);
    for (unsigned i = 0; i < BOARD_MARKS; i++)
        board_mark(slot, time += 1000, i % 5);
    assert_false(board_region_at(slot, 1004000, &region));
    assert_true(board_region_at(slot, time - 1500, &region) && region == (BOARD_MARKS - 3) % 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_PROGRAMS(it_counts_with_or_without_perf_events),
        WITH_PROGRAMS(mistakes_are_errors_and_are_told),
        WITH_PROGRAMS(threads_may_come_and_go_without_end),
        WITH_PROGRAMS(a_report_replaces_nothing_and_a_child_has_its_own),
        WITH_PROGRAMS(it_builds_as_c_and_cpp_and_exports_only_its_own),
        WITH_PROGRAMS(threads_and_children_are_recorded_with_or_without_perf_events),
        WITH_PROGRAMS(brief_regions_limit_a_recording),
        WITH_PROGRAMS(regions_that_a_file_size_limit_hides_get_a_note),
        WITH_PROGRAMS(attaching_finds_regions_already_begun),
        cmocka_unit_test(marks_are_bounded_and_say_when_they_are_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
