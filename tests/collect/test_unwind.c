#include "collect/stepper.h"
#include "workbench.h"

static void build(const char *flags)
{
    print_message("gcc %s\n", flags);
    shell("gcc -O2 %s $PROGRAMS/stacks.c -o app", flags);
}

static const char *const LAYOUTS[] = {
    "-fuse-ld=bfd",
    "-fuse-ld=bfd -no-pie -Wl,-z,noseparate-code",
    "-fuse-ld=bfd -fcf-protection -Wl,-z,ibtplt",
    "-fuse-ld=bfd -Wl,-z,now",
    "-fuse-ld=gold",
    "-fuse-ld=lld",
    "-fuse-ld=lld -no-pie -Wl,--no-rosegment",
    "-fuse-ld=lld -fcf-protection -Wl,-z,force-ibt",
};

static void assert_calls_unwind(const char *flags)
{
    build(flags);
    assert_string_equal(stacks_stepped("./app calls"), "main\n"
                                                       "main;calls\n"
                                                       "main;calls;realigned\n"
                                                       "main;calls;realigned;leaf\n"
                                                       "main;calls;realigned\n"
                                                       "main;calls;realigned;leaf\n"
                                                       "main;calls;realigned\n"
                                                       "main;calls\n"
                                                       "main\n");
}

TEST(every_instruction_unwinds_whatever_the_linker)
{
    for (size_t i = 0; i < G_N_ELEMENTS(LAYOUTS); i++)
        assert_calls_unwind(LAYOUTS[i]);
    assert_calls_unwind("-static");
    assert_calls_unwind("-static-pie");
}

TEST(debug_frame_serves_where_eh_frame_does_not)
{
    assert_calls_unwind("-g -fno-asynchronous-unwind-tables");
}

TEST(a_call_unwinds_through_the_plt_the_loader_and_the_vdso)
{
    for (size_t i = 0; i < G_N_ELEMENTS(LAYOUTS); i++) {
        // lld gives its PLT no unwind entries, so the first, binding call cannot be followed.
        build(text_of("%s %s", LAYOUTS[i], strstr(LAYOUTS[i], "lld") ? "-Wl,-z,now" : ""));
        const char *stacks = stacks_stepped("./app library");
        assert_contains(stacks, "main;library\nmain;library;clock_getres@plt\n");
        assert_matches(stacks, "^main;library;clock_getres;clock_getres$");
        g_auto(GStrv) lines = g_strsplit(stacks, "\n", -1);
        for (char **line = lines; **line; line++)
            assert_matches(*line, "^main($|;library)");
    }
}

TEST(frame_pointers_serve_where_there_are_no_tables)
{
    build("-fno-asynchronous-unwind-tables -fno-omit-frame-pointer -O0");
    assert_string_equal(stack_at_breakpoint("./app recurse 2"), "main;recurse;recurse;stop");
}

TEST(with_neither_the_stack_is_cut)
{
    build("-fno-asynchronous-unwind-tables -fomit-frame-pointer");
    assert_string_equal(stack_at_breakpoint("./app recurse 2"), "(cut);stop");
}

TEST(a_signal_frame_leads_to_the_interrupted_code)
{
    build("");
    const char *stacks = stacks_stepped("./app signal");
    assert_contains(stacks, "main;interrupted;kill;[signal frame];handler;stop\n"
                            "main;interrupted;kill;[signal frame];handler\n"
                            "main;interrupted;kill;[signal frame]\n"
                            "main;interrupted;kill\n");
    assert_string_equal(stack_at_breakpoint("./app fault"),
                        "main;faults_at_entry;[signal frame];handler;stop");
}

TEST(a_call_that_never_returns_belongs_to_its_caller)
{
    build("-Os");
    assert_string_equal(stack_at_breakpoint("./app noreturn"),
                        "main;ends_with_a_call;never_returns");
}

TEST(thousands_of_frames_unwind_until_the_copy_ends)
{
    build("");
    g_autoptr(GString) expected = g_string_new("main");
    for (int i = 0; i < 3840; i++) // of 16 bytes: 60 KiB
        g_string_append(expected, ";recurse");
    g_string_append(expected, ";stop");
    assert_string_equal(stack_at_breakpoint("./app recurse 3840"), expected->str);
    assert_matches(stack_at_breakpoint("./app recurse 5000"), "^\\(cut\\);recurse;");
}

TEST(a_stripped_function_is_named_by_module_and_address)
{
    build("");
    const char *main = shell("printf %%x 0x$(nm app | awk '$3 == \"main\" {print $1}')");
    const char *stop = shell("printf %%x 0x$(nm app | awk '$3 == \"stop\" {print $1}')");
    shell("strip app");
    assert_matches(stack_at_breakpoint("./app recurse 1"),
                   text_of("^;app\\+.*;app\\+0x%s;app\\+0x\\w+;app\\+0x%s$", main, stop));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(every_instruction_unwinds_whatever_the_linker),
        ON_WORKBENCH(debug_frame_serves_where_eh_frame_does_not),
        ON_WORKBENCH(a_call_unwinds_through_the_plt_the_loader_and_the_vdso),
        ON_WORKBENCH(frame_pointers_serve_where_there_are_no_tables),
        ON_WORKBENCH(with_neither_the_stack_is_cut),
        ON_WORKBENCH(a_signal_frame_leads_to_the_interrupted_code),
        ON_WORKBENCH(a_call_that_never_returns_belongs_to_its_caller),
        ON_WORKBENCH(thousands_of_frames_unwind_until_the_copy_ends),
        ON_WORKBENCH(a_stripped_function_is_named_by_module_and_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
