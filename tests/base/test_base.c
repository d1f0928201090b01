#include "base/paged_table.h"
#include "base/printable.h"
#include "base/reader.h"
#include "base/scope.h"
#include "base/spelling.h"
#include "base/system_path.h"
#include "base/table.h"
#include "test.h"

#include <errno.h>

#define OVER(literal) reader_over(literal, sizeof(literal) - 1)

TEST(an_error_says_what_failed_why_and_what_to_do)
{
    errno = ENOSPC;
    AUTO(error) error = error_advise(error_from_errno("cannot write %s", "a"), "free %d MB", 5);
    assert_string_equal(error->message, "cannot write a: No space left on device; free 5 MB");
    assert_int_equal(error->code, ENOSPC);
}

TEST(the_reader_takes_little_endian_and_leb128)
{
    struct reader in = OVER("\x01"
                            "\x01\x02"
                            "\x01\x02\x03\x04"
                            "\xac\x02"
                            "\x80\x7f"
                            "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"
                            "name\0");
    assert_int_equal(reader_u8(&in), 1);
    assert_int_equal(reader_u16(&in), 0x0201);
    assert_int_equal(reader_u32(&in), 0x04030201);
    assert_int_equal(reader_varint(&in), 300);
    assert_int_equal(reader_signed_varint(&in), -128);
    assert_int_equal(reader_varint(&in), UINT64_MAX);
    assert_string_equal(reader_string(&in), "name");
    assert_int_equal(reader_left(&in), 0);
    assert_false(in.failed);
}

TEST(a_read_past_the_end_fails_for_good)
{
    struct reader in = OVER("\x01\x02\x03");
    assert_int_equal(reader_u32(&in), 0);
    assert_int_equal(reader_u8(&in), 0);
    assert_true(in.failed);

    in = OVER("unended");
    assert_string_equal(reader_string(&in), "");
    assert_true(in.failed);

    in = OVER("\x81\x81");
    assert_int_equal(reader_varint(&in), 0);
    assert_true(in.failed);

    in = OVER("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01");
    assert_int_equal(reader_varint(&in), 0);
    assert_true(in.failed);

    in = OVER("abc");
    assert_null(reader_bytes(&in, SIZE_MAX));
}

TEST(the_table_keeps_every_key_as_it_grows)
{
    struct table table = {0};
    assert_null(table_find(&table, 0));
    for (uint64_t i = 0; i < 10000; i++)
        *table_at(&table, i << 32) = i + 1;
    *table_at(&table, UINT64_MAX) = 7;
    assert_int_equal(table.count, 10000);
    assert_int_equal(table_get(&table, 0), 1);
    assert_null(table_find(&table, 1));
    assert_null(table_find(&table, UINT64_MAX));

    uint64_t key, value, sum = 0;
    for (size_t cursor = 0; table_next(&table, &cursor, &key, &value); sum += value)
        assert_int_equal(value, (key >> 32) + 1);
    assert_int_equal(sum, 10000 * 10001 / 2);

    table_clear(&table);
    assert_int_equal(*table_at(&table, 0), 0);
    table_deinit(&table);
}

TEST(only_what_could_control_a_terminal_is_replaced)
{
    const char *cases[][2] = {
        {"größe::计算<T>", "größe::计算<T>"},
        {"a\033[2Jb\n\t\177", "a?[2Jb???"},
        {"C1 \xc2\x9b, bare \x9b", "C1 ??, bare ?"},
        {"cut \xe8\xae", "cut ??"},
        {"overlong \xc0\x9b", "overlong ??"},
        {"\xe2\x80\xaereversed\xe2\x81\xa9", "???reversed???"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *copy = printable_copy(cases[i][0]);
        assert_string_equal(copy, cases[i][1]);
        assert_int_equal(printable_is(cases[i][0]), i == 0);
    }
}

TEST(a_slip_of_the_finger_is_close)
{
    assert_true(spelling_is_close("reprot", "report"));
    assert_true(spelling_is_close("Anotat", "annotate"));
    assert_false(spelling_is_close("help", "heat2"));
    assert_false(spelling_is_close("", "report"));
}

TEST(a_paged_table_keeps_keys_of_one_page_and_of_many_apart)
{
    struct paged_table table = {0};
    assert_null(paged_table_find(&table, 0));
    for (uint64_t i = 0; i < 3000; i++)
        *paged_table_at(&table, i * i * 7) = i + 1;
    for (uint64_t i = 0; i < 3000; i++) {
        assert_int_equal(*paged_table_find(&table, i * i * 7), i + 1);
        assert_null(paged_table_find(&table, i * i * 7 + 1));
    }
    paged_table_deinit(&table);
}

TEST(the_standard_libraries_sources_are_not_the_programs_own)
{
    assert_true(is_system_path("/usr/include/c++/12/bits/stl_tree.h"));
    assert_true(is_system_path("/rustc/59807616e/library/alloc/src/alloc.rs"));
    assert_false(is_system_path("/home/me/rustc/main.rs"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_error_says_what_failed_why_and_what_to_do),
        cmocka_unit_test(the_reader_takes_little_endian_and_leb128),
        cmocka_unit_test(a_read_past_the_end_fails_for_good),
        cmocka_unit_test(the_table_keeps_every_key_as_it_grows),
        cmocka_unit_test(only_what_could_control_a_terminal_is_replaced),
        cmocka_unit_test(a_slip_of_the_finger_is_close),
        cmocka_unit_test(a_paged_table_keeps_keys_of_one_page_and_of_many_apart),
        cmocka_unit_test(the_standard_libraries_sources_are_not_the_programs_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
