/* Names and lines from binaries built in many ways. Binutils supply the addresses. */
#include "binary/demangle.h"
#include "binary/image.h"
#include "workbench.h"

#define SOURCE "$PROGRAMS/inlined.c"

static uint64_t address_of(const char *binary, const char *symbol)
{
    uint64_t address =
        g_ascii_strtoull(shell("nm %s | awk '$3 == \"%s\" {print $1}'", binary, symbol), NULL, 16);
    assert_int_not_equal(address, 0);
    return address;
}

static struct image *open_image(const char *name)
{
    g_autofree char *path = g_canonicalize_filename(name, NULL);
    struct elf_file *file = elf_file_open(path);
    assert_non_null(file);
    return image_create(file, "debug-root");
}

/** "FUNCTION FILE:LINE" for each level, innermost first. */
static const char *describe(struct image *image, uint64_t address)
{
    const struct symbol *symbol = image_symbol(image, address);
    g_autofree char *name = demangle(!symbol ? "(gap)" : symbol->name ?: "(nameless)");
    g_autoptr(GArray) positions = g_array_new(false, false, sizeof(struct position));
    if (image_lines(image))
        lines_find(image_lines(image), address, positions);
    const char *text = positions->len ? "" : text_of("%s", name);
    for (unsigned i = 0; i < positions->len; i++) {
        struct position at = g_array_index(positions, struct position, i);
        text = text_of("%s%s %s:%u\n", text, at.function ?: name, at.file, at.line);
    }
    return text;
}

static const char *level(const char *function, const char *source, const char *comment)
{
    return text_of("%s %s/%s:%s\n", function, g_getenv("PROGRAMS"), source,
                   shell("grep -n '// in %s$' $PROGRAMS/%s | cut -d: -f1", comment, source));
}

static const char *all_levels(void)
{
    return text_of("%s%s%s", level("inner", "inlined.c", "inner"),
                   level("middle", "inlined.c", "middle"), level("outer", "inlined.c", "outer"));
}

/** What the binary `app` says of the probe, which is looked up in `full`. */
static const char *probe(const char *full)
{
    AUTO(image) image = open_image("app");
    return describe(image, address_of(full, "probe"));
}

static void assert_build_is_read(const char *compiler)
{
    print_message("%s\n", compiler);
    shell("rm -f *; %s -O2 " SOURCE " -o app", compiler);
    assert_string_equal(probe("app"), all_levels());
}

TEST(inline_frames_and_lines_come_from_every_kind_of_dwarf)
{
    assert_build_is_read("gcc -gdwarf-5");
    assert_build_is_read("gcc -gdwarf-4");
    assert_build_is_read("gcc -g -flto");
    assert_build_is_read("gcc -g -gz=zlib");
    assert_build_is_read("gcc -g -gz=zlib-gnu");
    assert_build_is_read("clang-14 -gdwarf-5");
    assert_build_is_read("clang-14 -gline-tables-only");
}

TEST(split_dwarf_is_followed)
{
    assert_build_is_read("gcc -gdwarf-4 -gsplit-dwarf");
    assert_build_is_read("clang-14 -gdwarf-5 -gsplit-dwarf");
    assert_build_is_read("gcc -gdwarf-5 -gsplit-dwarf");
    shell("rm *.dwo");
    assert_string_equal(probe("app"), level("outer", "inlined.c", "inner"));
}

TEST(no_table_of_address_ranges_is_needed)
{
    shell("gcc -O2 -g " SOURCE " -o app; objcopy -R .debug_aranges app");
    assert_string_equal(probe("app"), all_levels());
}

TEST(a_relative_source_path_is_made_whole)
{
    shell("to=$PWD; cd $PROGRAMS/..; gcc -O2 -g ./programs/inlined.c -o $to/app");
    assert_string_equal(probe("app"), all_levels());
}

TEST(inlined_cpp_has_its_full_name)
{
    shell("g++ -O2 -g $PROGRAMS/shapes.cc -o app");
    assert_string_equal(
        probe("app"), text_of("%s%s", level("shapes::Circle::area(int) const", "shapes.cc", "area"),
                              level("int shapes::total<shapes::Circle>(shapes::Circle const&, int)",
                                    "shapes.cc", "total")));
}

TEST(a_stripped_function_keeps_its_bounds)
{
    shell("gcc -O2 " SOURCE " -o full; strip full -o app");
    AUTO(image) full = open_image("full");
    AUTO(image) stripped = open_image("app");
    uint64_t address = address_of("full", "probe");
    assert_string_equal(describe(full, address), "outer");
    assert_string_equal(describe(stripped, address), "(nameless)");
    assert_int_equal(image_symbol(stripped, address)->address, address_of("full", "outer"));
    assert_int_equal(image_symbol(stripped, address)->size, image_symbol(full, address)->size);
}

#ifdef __x86_64__
TEST(the_body_of_a_vdso_function_is_named_after_its_entry)
{
    shell("printf '%%s\\n' 'body: .cfi_startproc; .fill 200, 1, 0x90; ret; .cfi_endproc'"
          " '.globl getcpu; .type getcpu, @function; getcpu: endbr64; jmp body; .size getcpu, 9' |"
          "gcc -shared -nostdlib -x assembler - -o full; strip full -o '[vdso]'");
    AUTO(image) vdso = image_create(elf_file_open("[vdso]"), "");
    assert_string_equal(describe(vdso, address_of("full", "body") + 5), "getcpu");
    AUTO(image) library = open_image("[vdso]");
    assert_string_equal(describe(library, address_of("full", "body") + 5), "(nameless)");
}
#endif

/** Leaves `full`, `app` with nothing, and `app.debug`. */
static void build_and_split(const char *flags)
{
    shell("gcc -O2 -g %s " SOURCE " -o full; objcopy --only-keep-debug full app.debug;"
          "strip full -o app",
          flags);
}

static const char *build_id(void)
{
    return shell("readelf -n app | awk '/Build ID/ {print $3}'");
}

TEST(a_debug_link_is_followed_to_its_three_places)
{
    build_and_split("-Wl,--build-id");
    shell("objcopy --add-gnu-debuglink=app.debug app");
    assert_string_equal(probe("full"), all_levels());
    shell("mkdir .debug; mv app.debug .debug");
    assert_string_equal(probe("full"), all_levels());
    shell("mkdir -p debug-root/$PWD; mv .debug/app.debug debug-root/$PWD");
    assert_string_equal(probe("full"), all_levels());
}

TEST(the_debug_file_of_another_build_is_not_used)
{
    const char *flags[] = {"-Wl,--build-id", "-Wl,--build-id=none"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        build_and_split(flags[i]);
        shell("objcopy --add-gnu-debuglink=app.debug app");
        assert_string_equal(probe("full"), all_levels());
        shell("gcc -O1 -g %s -Douter=other " SOURCE " -o app.debug", flags[i]);
        assert_string_equal(probe("full"), "(nameless)");
    }
}

TEST(a_debug_file_is_found_by_build_id)
{
    build_and_split("-Wl,--build-id");
    shell("id=%s; to=debug-root/.build-id/${id:0:2}; mkdir -p $to; mv app.debug $to/${id:2}.debug",
          build_id());
    assert_string_equal(probe("full"), all_levels());
}

TEST(minidebuginfo_gives_names)
{
    build_and_split("");
    shell("strip --strip-debug app.debug; xz app.debug;"
          "objcopy --add-section .gnu_debugdata=app.debug.xz app");
    assert_string_equal(probe("full"), "outer");
    shell("truncate -s -40 app.debug.xz; objcopy --update-section .gnu_debugdata=app.debug.xz app");
    assert_string_equal(probe("full"), "(nameless)");
}

TEST(debuginfod_is_asked_only_when_configured)
{
    build_and_split("-Wl,--build-id");
    shell("to=server/buildid/%s; mkdir -p $to; mv app.debug $to/debuginfo", build_id());
    g_setenv("DEBUGINFOD_CACHE_PATH", shell("echo $PWD/cache"), true);
    assert_string_equal(probe("full"), "(nameless)");
    g_setenv("DEBUGINFOD_URLS", shell("echo file://$PWD/server"), true);
    assert_string_equal(probe("full"), all_levels());
}

TEST(what_was_read_outlasts_the_file)
{
    shell("gcc -O2 -g " SOURCE " -o app; cp app copy");
    uint64_t address = address_of("app", "probe");
    AUTO(image) deleted = open_image("copy");
    AUTO(image) read_before = open_image("app");
    AUTO(image) read_after = open_image("app");
    assert_non_null(image_symbol(read_before, address));
    shell("rm copy; gcc -O1 -g -Douter=other " SOURCE " -o new; cat new new >app");

    assert_string_equal(describe(deleted, address), all_levels());
    assert_string_equal(describe(read_before, address), all_levels());
    assert_string_equal(describe(read_after, address), "(gap)");
    uint8_t byte;
    assert_true(elf_file_read_code(image_file(deleted), address, &byte, 1));
    assert_false(elf_file_read_code(image_file(read_before), address, &byte, 1));
}

TEST(a_damaged_binary_gives_less_but_nothing_false)
{
    shell("gcc -O2 -g " SOURCE " -o full; yes | head -c 999 >noise;"
          "objcopy --update-section .debug_info=noise full app");
    assert_string_equal(probe("full"), "outer");
    shell("head -c 5000 full >app");
    assert_string_equal(probe("full"), "(gap)");
    assert_null(elf_file_open("noise"));
    assert_null(elf_file_open("."));
}

TEST(a_linked_name_must_match_whole)
{
    shell("echo 'void ptrace_all(void), no_ptrace(void), kill(void), tgkill(void);"
          "void f(void) { ptrace_all(); no_ptrace(); kill(); tgkill(); }' | gcc -w -shared -xc - "
          "-o a.so");
    assert_true(elf_file_links_name("a.so", "kill"));
    assert_false(elf_file_links_name("a.so", "ptrace"));
    assert_false(elf_file_links_name("absent", "kill"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(inline_frames_and_lines_come_from_every_kind_of_dwarf),
        ON_WORKBENCH(split_dwarf_is_followed),
        ON_WORKBENCH(no_table_of_address_ranges_is_needed),
        ON_WORKBENCH(a_relative_source_path_is_made_whole),
        ON_WORKBENCH(inlined_cpp_has_its_full_name),
        ON_WORKBENCH(a_stripped_function_keeps_its_bounds),
#ifdef __x86_64__
        ON_WORKBENCH(the_body_of_a_vdso_function_is_named_after_its_entry),
#endif
        ON_WORKBENCH(a_debug_link_is_followed_to_its_three_places),
        ON_WORKBENCH(the_debug_file_of_another_build_is_not_used),
        ON_WORKBENCH(a_debug_file_is_found_by_build_id),
        ON_WORKBENCH(minidebuginfo_gives_names),
        ON_WORKBENCH(debuginfod_is_asked_only_when_configured),
        ON_WORKBENCH(what_was_read_outlasts_the_file),
        ON_WORKBENCH(a_damaged_binary_gives_less_but_nothing_false),
        ON_WORKBENCH(a_linked_name_must_match_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
