#include "binary/image.h"
#include "collect/stepper.h"
#include "workbench.h"

static const char *const BUILDS[] = {"plain", "signed", "frameless", "static"};

static const char *command(const char *build, const char *shape)
{
    print_message("%s\n", build);
    return text_of("%s/tests/programs/stacks-%s %s", g_getenv("BUILD_ROOT"), build, shape);
}

TEST(every_instruction_unwinds_however_it_was_built)
{
    for (size_t i = 0; i < G_N_ELEMENTS(BUILDS); i++)
        assert_string_equal(stacks_stepped(command(BUILDS[i], "calls")),
                            "main\n"
                            "main;calls\n"
                            "main;calls;realigned\n"
                            "main;calls;realigned;leaf\n"
                            "main;calls;realigned\n"
                            "main;calls;realigned;leaf\n"
                            "main;calls;realigned\n"
                            "main;calls\n"
                            "main\n");
}

TEST(a_call_unwinds_through_the_plt_and_the_vdso)
{
    static const char *const dynamic[] = {"plain", "signed"};
    for (size_t i = 0; i < G_N_ELEMENTS(dynamic); i++)
        assert_string_equal(stacks_stepped(command(dynamic[i], "library")),
                            "main\n"
                            "main;library\n"
                            "main;library;clock_getres@plt\n"
                            "main;library;clock_getres\n"
                            "main;library;clock_getres;__kernel_clock_getres\n"
                            "main;library;clock_getres\n"
                            "main;library\n"
                            "main\n");
}

TEST(the_longer_plt_stubs_are_named)
{
    const char *path = text_of("%s/tests/programs/stacks-guarded", g_getenv("BUILD_ROOT"));
    AUTO(image) image = image_create(elf_file_open(path), "/nowhere");
    const GArray *symbols = image_symbols(image);
    unsigned found = 0;
    for (unsigned i = 0; i < symbols->len; i++) {
        const struct symbol *stub = &g_array_index(symbols, struct symbol, i);
        found += stub->size == 24 && g_strcmp0(stub->name, "clock_getres@plt") == 0;
    }
    assert_int_equal(found, 1);
}

TEST(frame_records_and_the_link_register_serve_where_there_are_no_tables)
{
    assert_string_equal(stack_at_breakpoint(command("tableless", "recurse 2")),
                        "main;recurse;recurse;stop");
}

TEST(a_signal_frame_leads_to_the_interrupted_leaf_and_on)
{
    for (size_t i = 0; i < G_N_ELEMENTS(BUILDS); i++) {
        assert_matches(stacks_stepped(command(BUILDS[i], "signal")),
                       "^main;interrupted;(_*kill);\\[signal frame];handler;stop\n"
                       "main;interrupted;\\1;\\[signal frame];handler\n"
                       "main;interrupted;\\1;\\[signal frame]\n"
                       "main;interrupted;\\1\n");
        assert_string_equal(stack_at_breakpoint(command(BUILDS[i], "fault")),
                            "main;faults_at_entry;[signal frame];handler;stop");
    }
}

TEST(a_call_that_never_returns_belongs_to_its_caller)
{
    assert_string_equal(stack_at_breakpoint(command("signed", "noreturn")),
                        "main;ends_with_a_call;never_returns");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(every_instruction_unwinds_however_it_was_built),
        ON_WORKBENCH(a_call_unwinds_through_the_plt_and_the_vdso),
        ON_WORKBENCH(the_longer_plt_stubs_are_named),
        ON_WORKBENCH(frame_records_and_the_link_register_serve_where_there_are_no_tables),
        ON_WORKBENCH(a_signal_frame_leads_to_the_interrupted_leaf_and_on),
        ON_WORKBENCH(a_call_that_never_returns_belongs_to_its_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
