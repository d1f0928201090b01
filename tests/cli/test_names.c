/* Names and stacks in recordings of real runs. Each step of tests/programs/busy.c spins for a
 * hundred samples or so, and the tests ask only where most of them fell. */
#include "base/printable.h"
#include "workbench.h"

#define JIT_MAP "/tmp/perf-$PPID.map"

static void build_app(const char *flags)
{
    shell("cp $PROGRAMS/busy.c .; gcc -O2 -g %s busy.c -o app", flags);
}

static void build_plugin(const char *name, const char *file, const char *flags)
{
    shell("gcc -O2 -shared -fPIC -DNAME=%s %s $PROGRAMS/plugin.c -o %s", name, flags, file);
}

static const struct profile *record(const char *command)
{
    shell("$STALLMAP record --no-trace -o a.stallmap %s >output", command);
    const struct profile *profile = profile_of("a.stallmap");
    assert_true(profile->complete);
    return profile;
}

static void assert_whole(const struct profile *profile, const char *stack)
{
    assert_string_equal(hottest_stack(profile), stack);
    assert_between(profile_whole_share(profile), 0.8, 1);
}

static double total_share(const struct profile *profile, const char *function)
{
    return profile_share(profile, function_named(profile, function)->total_ns);
}

TEST(each_linker_gives_the_same_stack_and_line)
{
    const char *linkers[] = {"-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-static -w"};
    for (size_t i = 0; i < G_N_ELEMENTS(linkers); i++) {
        build_app(linkers[i]);
        assert_whole(record("./app plain"), "main;plain;spin");
        assert_contains(shell("$STALLMAP report --by line"),
                        shell("echo busy.c:$(grep -n 'the hot line' busy.c | cut -d: -f1)"));
    }
}

TEST(code_from_a_system_header_has_the_line_that_uses_it)
{
    shell("printf '%%s\\n' '#include <atomic>' '#include <ctime>' 'std::atomic<long> count;' "
          "'int main() { while (clock() < 100000) for (int i = 0; i < 100000; i++)' "
          "'count++; }' >own.cc; g++ -O2 -g own.cc -o app");
    const struct profile_function *function = function_named(record("./app"), "main");
    unsigned in_header = 0;
    for (uint32_t offset = 0; offset < function->code_size; offset++) {
        const struct source_frame *inner = profile_source_at(function, offset);
        if (!inner || g_str_has_suffix(inner->file, "/own.cc"))
            continue;
        in_header++;
        assert_contains(profile_own_source_at(function, offset)->file, "/own.cc");
        assert_int_equal(profile_own_source_at(function, offset)->line, 5);
    }
    assert_true(in_header);
}

TEST(threads_and_children_have_whole_stacks)
{
    build_app("");
    const struct profile *profile = record("./app thread worker");
    assert_true(g_str_has_suffix(hottest_stack(profile), ";in_thread;spin"));
    assert_between(profile_whole_share(profile), 0.8, 1);
    assert_string_equal(g_array_index(profile->threads, struct profile_task, 0).name, "worker");

    assert_whole(record("./app fork"), "main;in_child;spin");
    assert_whole(record("sh -c './app plain; true'"), "main;plain;spin");
}

TEST(rust_is_demangled_in_a_recording)
{
    build_app("-Dspin=_ZN6ledger4post17h0123456789abcdefE -Dplain=_RNvCs1a_6ledger3run");
    assert_whole(record("./app plain"), "main;ledger::run;ledger::post");
}

TEST(a_stack_ends_whole_at_the_root_of_a_goroutine)
{
    build_app("-fno-inline");
    shell("objcopy --redefine-sym plain=runtime.goexit.abi0 app");
    assert_whole(record("./app plain"), "runtime.goexit.abi0;spin");
}

TEST(a_stripped_function_is_one_row)
{
    build_app("");
    const char *name = shell("printf app+0x%%x 0x$(nm app | awk '$3 == \"spin\" {print $1}')");
    shell("strip app");
    const struct profile *profile = record("./app plain");
    assert_between(total_share(profile, name), 0.8, 1);
    assert_between(profile_whole_share(profile), 0.8, 1);
}

TEST(a_stack_of_60_kib_is_whole_and_a_deeper_one_is_marked)
{
    build_app("");
    assert_whole(record("./app deep 61440"), "main;deep;spin");

    const struct profile *profile = record("./app deep 70000");
    assert_string_equal(hottest_stack(profile), "deep;spin");
    assert_between(profile_whole_share(profile), 0, 0.2);
    assert_contains(notices_of(profile), "did not end within the 64 KiB that a sample copies");
}

TEST(a_frame_of_untouched_pages_does_not_cut_stacks_for_long)
{
    build_app("");
    const struct profile *profile = record("./app $(yes hollow 61440 | head -10)");
    assert_string_equal(hottest_stack(profile), "main;deep;spin");
}

TEST(two_libraries_take_turns_at_one_address)
{
    build_app("");
    build_plugin("first", "1.so", "");
    build_plugin("other", "2.so", "");
    const struct profile *profile = record("./app plugin ./1.so plugin ./2.so plugin ./1.so");
    assert_string_equal(shell("grep ^0x output | uniq | wc -l"), "1");
    assert_between(total_share(profile, "first"), 0.5, 0.8);
    assert_between(total_share(profile, "other"), 0.2, 0.5);
    assert_string_equal(function_named(profile, "other")->module->name, "2.so");
}

/** A step that lasts until the recording names a function, however far the recorder lags. The
 * pattern must not match itself, as the command is in the recording too. */
static const char *until_recorded(const char *pattern)
{
    return text_of("sh 'for i in $(seq 300); do sleep 0.2;"
                   "$STALLMAP report --json 2>&1 | grep -qw %s && break; done'",
                   pattern);
}

static void assert_spun_once(const struct profile *profile, const char *function)
{
    assert_between(function_named(profile, function)->total_ns, 50e6, 180e6);
}

TEST(a_library_rebuilt_during_the_run_has_both_names)
{
    build_app("");
    const char *flags[] = {"-Wl,--build-id", "-Wl,--build-id=none"};
    const char *replacements[] = {"mv new.so lib.so", "cat new.so >lib.so"};
    for (size_t i = 0; i < 4; i++) {
        build_plugin("old_name", "lib.so", flags[i % 2]);
        build_plugin("new_name", "new.so", flags[i % 2]);
        const struct profile *profile =
            record(text_of("./app plugin ./lib.so %s sh '%s' plugin ./lib.so",
                           until_recorded("old_nam[e]"), replacements[i / 2]));
        assert_spun_once(profile, "old_name");
        assert_spun_once(profile, "new_name");
    }
}

TEST(a_program_replaced_or_deleted_as_it_runs_keeps_its_names)
{
    build_app("-Dplain=wrong");
    shell("mv app new");
    const char *changes[] = {"mv new app", "rm app"};
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        build_app("-Dplain=right");
        assert_spun_once(
            record(text_of("./app sh '%s' plain %s", changes[i], until_recorded("righ[t]"))),
            "right");
    }
}

TEST(reports_are_the_same_after_a_rebuild_or_removal)
{
    build_app("");
    record("./app plain");
    const char *views = "$STALLMAP report --json; $STALLMAP annotate -f spin";
    const char *before = shell("%s", views);
    assert_contains(before, "the hot line");
    shell("gcc -O0 -g -Dspin=wrong busy.c -o app");
    assert_string_equal(shell("%s", views), before);
    shell("rm app");
    assert_string_equal(shell("%s", views), before);
}

TEST(edited_source_is_flagged)
{
    build_app("");
    shell("touch -d @1700000000.1 busy.c; touch -d @1700000000.2 app");
    record("./app plain");
    assert_null(strstr(shell("$STALLMAP annotate -f spin"), "newer"));
    shell("sed -i 1d busy.c; touch -d @1700000000.3 busy.c");
    assert_contains(shell("$STALLMAP annotate -f spin"), "busy.c is newer than app");
    assert_contains(shell("$STALLMAP annotate -f spin --json"), "busy.c is newer than app");
}

/** `steps` may call `sh write`, which fills the program's map from the file `map`. */
static const struct profile *record_with_map(const char *lines, const char *steps)
{
    shell("printf '%s' >map; echo 'cat map >>" JIT_MAP "; echo " JIT_MAP " >written' >write",
          lines);
    const struct profile *profile = record(text_of("./app %s", steps));
    shell("rm $(cat written)");
    return profile;
}

TEST(generated_code_is_named_by_its_map)
{
    build_app("");
    assert_whole(record("./app generated"), "main;generated;[anonymous];spin");
    const char *lines = "70000000 8 stale\\n0x70000000 0x8 long Map.get(int, int)\\n";
    const char *stack = "main;generated;long Map.get(int, int);spin";
    assert_string_equal(hottest_stack(record_with_map(lines, "sh '. ./write' generated")), stack);
    assert_string_equal(hottest_stack(record_with_map(lines, "generated sh '. ./write'")), stack);
}

TEST(no_name_can_control_the_terminal)
{
    shell(
        "sed 's/the hot line/\\x1b[31m/' $PROGRAMS/busy.c >$'\\e[1m.c';"
        "gcc -O2 -g $'\\e[1m.c' -o $'\\e[2m'; objcopy --redefine-sym spin=$'spin\\e[3m' $'\\e[2m';"
        "mv $'\\e[2m' $'app\\e[2m'; ln -s app* app; ln -s ?*.c '?[1m.c'");
    record_with_map("70000000 8 jit\\033[4m\\n", "sh '. ./write' generated thread $'\\e]0;x\\a'");
    const char *text =
        shell("$STALLMAP -o $'\\e[5m' ./app?* plain 2>&1;"
              "$STALLMAP report --by function --by line --by module --by thread"
              " --by process --findings; $STALLMAP report --callers 'spin?';"
              "$STALLMAP annotate -f 'spin?'; $STALLMAP annotate -f 'spin?' --json;"
              "$STALLMAP report --json; $STALLMAP annotate -f $'\\e[6m' 2>&1 || true");
    const char *parts[] = {"?[1m.c", "app?[2m", "spin?[3m", "jit?[4m", "?]0;x?", "?[31m", "?[6m"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        assert_contains(text, parts[i]);
    assert_true(printable_is(g_strdelimit((char *)text, "\n", ' ')));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(each_linker_gives_the_same_stack_and_line),
        ON_WORKBENCH(code_from_a_system_header_has_the_line_that_uses_it),
        ON_WORKBENCH(threads_and_children_have_whole_stacks),
        ON_WORKBENCH(rust_is_demangled_in_a_recording),
        ON_WORKBENCH(a_stripped_function_is_one_row),
        ON_WORKBENCH(a_stack_of_60_kib_is_whole_and_a_deeper_one_is_marked),
        ON_WORKBENCH(a_frame_of_untouched_pages_does_not_cut_stacks_for_long),
        ON_WORKBENCH(two_libraries_take_turns_at_one_address),
        ON_WORKBENCH(a_library_rebuilt_during_the_run_has_both_names),
        ON_WORKBENCH(a_program_replaced_or_deleted_as_it_runs_keeps_its_names),
        ON_WORKBENCH(reports_are_the_same_after_a_rebuild_or_removal),
        ON_WORKBENCH(edited_source_is_flagged),
        ON_WORKBENCH(generated_code_is_named_by_its_map),
        ON_WORKBENCH(no_name_can_control_the_terminal),
        ON_WORKBENCH(a_stack_ends_whole_at_the_root_of_a_goroutine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
