/* The types and fields that optimised code accesses. */
#include "binary/type_flow.h"
#include "workbench.h"

/** "TYPE.FIELD@OFFSET" for each distinct typed access of a function of `app`, sorted. */
static const char *accesses_of(const char *function)
{
    g_autofree char *path = g_canonicalize_filename("app", NULL);
    AUTO(image) image = image_create(elf_file_open(path), "debug-root");
    const struct symbol *symbol = image_symbol(
        image,
        g_ascii_strtoull(shell("nm app | awk '$3 == \"%s\" {print $1}'", function), NULL, 16));
    assert_non_null(symbol);
    g_autoptr(GArray) found = type_flow_find(image, symbol->address, symbol->size);
    const char *text = "";
    for (unsigned i = 0; i < found->len; i++) {
        const struct typed_access *access = &g_array_index(found, struct typed_access, i);
        const struct type_field *field = type_field_at(access->type, access->offset);
        text = text_of("%s '%s.%s@%u'", text, access->type->name, field ? field->name : "",
                       access->offset);
    }
    return shell("printf '%%s\\n' %s | LC_ALL=C sort -u | paste -sd,", text);
}

static void assert_loops_are_typed(const char *compiler)
{
    print_message("%s\n", compiler);
    shell("%s $PROGRAMS/typed.c -o app", compiler);
    assert_string_equal(accesses_of("by_index"), "struct item.weight@32");
    assert_string_equal(accesses_of("by_link"), "struct item.at.y@24,struct item.next@40");
    assert_string_equal(accesses_of("through_holder"),
                        "struct item.weight@32,struct shelf.count@0,struct shelf.items@8");
    assert_string_equal(accesses_of("in_static"), "struct item.weight@32");
    assert_string_equal(accesses_of("in_union"), "struct variant.whole|real@8");
    assert_string_equal(accesses_of("untyped"), "");
}

TEST(fields_are_named_in_optimised_c)
{
    assert_loops_are_typed("gcc -O2 -g");
    assert_loops_are_typed("gcc -O1 -gdwarf-4");
}

TEST(fields_are_named_through_containers_and_base_classes)
{
    assert_loops_are_typed("g++ -O2 -g -x c++");
    assert_contains(accesses_of("in_vector"), "class body.mass@8");
}

TEST(the_standard_librarys_types_keep_their_namespace)
{
    shell(
        "echo '#include <forward_list>\nextern \"C\" bool bare(std::forward_list<int>::iterator i) "
        "{ return ++i == decltype(i)(); } int main() {}' | g++ -O2 -g -x c++ - -o app");
    assert_contains(accesses_of("bare"), "struct std::_Fwd_list_node_base.");
}

TEST(a_static_local_has_the_name_that_it_was_given)
{
    shell("echo 'int main(void) { static int visitors; return visitors++; }' | gcc -x c - -o app");
    g_autofree char *path = g_canonicalize_filename("app", NULL);
    AUTO(image) image = image_create(elf_file_open(path), "debug-root");
    uint64_t address = g_ascii_strtoull(shell("nm app | grep -F visitors."), NULL, 16);
    assert_string_equal(image_data_symbol(image, address)->name, "visitors");
}

TEST(nothing_is_named_without_debug_information)
{
    shell("gcc -O2 $PROGRAMS/typed.c -o app");
    assert_string_equal(accesses_of("by_link"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(fields_are_named_in_optimised_c),
        ON_WORKBENCH(fields_are_named_through_containers_and_base_classes),
        ON_WORKBENCH(the_standard_librarys_types_keep_their_namespace),
        ON_WORKBENCH(a_static_local_has_the_name_that_it_was_given),
        ON_WORKBENCH(nothing_is_named_without_debug_information),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
