#include "import/perf_binaries.h"

#include "base/clock.h"
#include "base/printable.h"
#include "binary/kallsyms.h"
#include "collect/notice.h"
#include "import/simpleperf.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#define KERNEL "[kernel.kallsyms]"
#define DELETED " (deleted)"

enum {
    NAMES_IN_A_NOTICE = 3,
    MAX_NOTES_SIZE = 4096,
};

enum doubt {
    DOUBT_NONE,
    DOUBT_ABSENT,
    DOUBT_OTHER_BUILD,
    DOUBT_UNCHECKED,
    DOUBT_KERNEL,
};

void perf_binaries_init(struct perf_binaries *binaries, const struct perf_places *places,
                        char *kallsyms, const struct perf_header *header, struct modules *modules)
{
    *binaries =
        (struct perf_binaries){*places, header, modules, g_hash_table_new(NULL, NULL), kallsyms};
}

void perf_binaries_deinit(struct perf_binaries *binaries)
{
    g_free(binaries->kallsyms);
    g_hash_table_unref(binaries->doubts);
}

/** Hex, or "". */
static char *recorded_build(const struct perf_binaries *binaries,
                            const struct perf_mapping *mapping, const char *path)
{
    char *id = mapping->build_id_size
                   ? elf_file_format_build_id(mapping->build_id, mapping->build_id_size)
                   : g_strdup(g_hash_table_lookup(binaries->header->build_ids, path) ?: "");
    if (!id[strspn(id, "0")])
        *id = '\0';
    return id;
}

/** perf keeps 20 bytes of a longer id, and old versions pad a shorter one with zeros. */
static bool is_same_build(const char *recorded, const char *found)
{
    static const size_t FULL = 40;
    size_t length = MIN(strlen(found), FULL);
    return length && strncmp(recorded, found, length) == 0 &&
           !recorded[length + strspn(recorded + length, "0")];
}

static bool differs_from_here(const struct perf_binaries *binaries, const char *recorded,
                              const char *setting)
{
    g_autofree char *here = host_read(binaries->places.host, "/proc/sys/kernel/%s", setting);
    return recorded && (!here || !g_str_equal(recorded, g_strchomp(here)));
}

static bool is_from_elsewhere(const struct perf_binaries *binaries)
{
    return differs_from_here(binaries, binaries->header->hostname, "hostname") ||
           differs_from_here(binaries, binaries->header->release, "osrelease");
}

static bool maps_whole_segment(const struct perf_mapping *mapping, const struct elf_file *file)
{
    for (unsigned i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_offset >= mapping->offset &&
            segment->p_offset + segment->p_filesz - mapping->offset <= mapping->size)
            return true;
    }
    return false;
}

/** For want of a build id. Files under another root are copies, of which less can be asked. */
static bool may_be_recorded(const struct perf_binaries *binaries,
                            const struct perf_mapping *mapping, const struct elf_file *file)
{
    if (*binaries->places.host->root)
        return maps_whole_segment(mapping, file);
    if (is_from_elsewhere(binaries) ||
        clock_ns(file->status.st_mtim) > clock_ns(binaries->header->written))
        return false;
    return mapping->inode ? mapping->inode == file->status.st_ino
                          : maps_whole_segment(mapping, file);
}

/** The cache's entry for a build: a folder, or in old versions the file itself. NULL for none. */
static char *cache_entry(const struct perf_binaries *binaries, const char *id, const char *member)
{
    if (!binaries->places.cache || !*id)
        return NULL;
    g_autofree char *entry =
        g_strdup_printf("%s/.build-id/%.2s/%s", binaries->places.cache, id, id + 2);
    return g_file_test(entry, G_FILE_TEST_IS_DIR) ? g_build_filename(entry, member, NULL)
                                                  : g_steal_pointer(&entry);
}

static struct elf_file *open_recorded(const struct perf_binaries *binaries,
                                      const struct perf_mapping *mapping, const char *path,
                                      const char *id, enum doubt *doubt)
{
    const char *root = binaries->places.host->root;
    bool is_file = *path == '/';
    g_autofree char *rooted = is_file ? g_strconcat(root, path, NULL) : NULL;
    g_autofree char *flat = is_file && *root ? g_strconcat(root, strrchr(path, '/'), NULL) : NULL;
    g_autofree char *cached = cache_entry(binaries, id, is_file ? "elf" : "vdso");
    const char *places[] = {rooted, cached, flat, *id && is_file ? path : NULL};
    *doubt = is_file ? DOUBT_ABSENT : DOUBT_NONE;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        AUTO(elf_file)
        file = places[i]
                   ? elf_file_create(modules_open_regular(places[i]), is_file ? places[i] : path)
                   : NULL;
        if (!file)
            continue;
        if (*id ? is_same_build(id, file->build_id) : may_be_recorded(binaries, mapping, file)) {
            *doubt = *id || mapping->inode == file->status.st_ino ? DOUBT_NONE : DOUBT_UNCHECKED;
            return g_steal_pointer(&file);
        }
        *doubt = DOUBT_OTHER_BUILD;
    }
    return NULL;
}

static struct module *add_module(struct perf_binaries *binaries, const char *key, const char *path,
                                 struct elf_file *file, enum doubt doubt)
{
    g_autofree char *printable = printable_copy(path);
    struct module *module = modules_add(binaries->modules, key, printable, file);
    module->bare = !file;
    if (doubt)
        g_hash_table_insert(binaries->doubts, module, GUINT_TO_POINTER(doubt));
    return module;
}

/** A copy. */
static struct symbols *moved_symbols(const struct symbols *table, uint64_t distance)
{
    struct symbols *moved = symbols_create();
    const GArray *all = symbols_all(table);
    for (unsigned i = 0; i < all->len; i++) {
        struct symbol symbol = g_array_index(all, struct symbol, i);
        symbol.address += distance;
        symbols_add(moved, symbol);
    }
    symbols_seal(moved);
    return moved;
}

static struct module *our_vdso_if_recorded(const struct perf_binaries *binaries,
                                           const struct perf_mapping *mapping, const char *id)
{
    struct module *ours = modules_own_vdso(binaries->modules);
    if (!ours->image || mapping->start <= UINT32_MAX)
        return NULL;
    bool same = *id ? is_same_build(id, image_file(ours->image)->build_id)
                    : binaries->header->release && !is_from_elsewhere(binaries);
    return same ? ours : NULL;
}

struct module *perf_binaries_find(struct perf_binaries *binaries,
                                  const struct perf_mapping *mapping)
{
    bool is_vdso = g_str_equal(mapping->path, "[vdso]");
    bool has_name = *mapping->path == '[' && !g_str_has_prefix(mapping->path, "[anon") &&
                    !g_str_has_prefix(mapping->path, "[stack") &&
                    !g_str_equal(mapping->path, "[heap]");
    if (!mapping->is_data && !has_name && modules_is_anonymous(mapping->path))
        return modules_named(binaries->modules, "[anonymous]");
    g_autofree char *id = recorded_build(binaries, mapping, mapping->path);
    g_autofree char *key =
        g_strdup_printf("%s %s %" PRIx64 " %s", mapping->is_data ? "data" : "code", id,
                        *id ? 0 : mapping->inode, mapping->path);
    struct module *module = modules_find(binaries->modules, key);
    if (!module && is_vdso)
        module = our_vdso_if_recorded(binaries, mapping, id);
    if (module)
        return module;
    g_autofree char *path = g_strdup(mapping->path);
    if (g_str_has_suffix(path, DELETED))
        path[strlen(path) - strlen(DELETED)] = '\0';
    enum doubt doubt = DOUBT_NONE;
    struct elf_file *file =
        mapping->is_data ? NULL : open_recorded(binaries, mapping, path, id, &doubt);
    const struct simpleperf_file *described =
        file ? NULL : g_hash_table_lookup(binaries->header->described, mapping->path);
    module = add_module(binaries, key, path, file, described ? DOUBT_NONE : doubt);
    if (described && !mapping->is_data) {
        module->symbols = moved_symbols(described->symbols, 0);
        module->offset_to_address = described->address - described->offset;
    }
    module->build_id = g_steal_pointer(&id);
    return module;
}

static bool is_running_kernel(const struct perf_binaries *binaries, const char *id)
{
    g_autofree char *path = g_strconcat(binaries->places.host->root, "/sys/kernel/notes", NULL);
    AUTO_FD int fd = modules_open_regular(path);
    uint8_t notes[MAX_NOTES_SIZE];
    ssize_t got = read(fd, notes, sizeof notes);
    for (struct reader in = reader_over(notes, MAX(got, 0)); reader_left(&in);) {
        size_t name_size = reader_u32(&in), size = reader_u32(&in), type = reader_u32(&in);
        const char *name = reader_bytes(&in, (name_size + 3) / 4 * 4);
        const uint8_t *bytes = reader_bytes(&in, (size + 3) / 4 * 4);
        if (!in.failed && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4)) {
            g_autofree char *running = elf_file_format_build_id(bytes, size);
            return is_same_build(id, running);
        }
    }
    return false;
}

static uint64_t listed_address(const char *kallsyms, const char *symbol)
{
    g_autofree char *ending = g_strdup_printf(" %s\n", symbol);
    const char *line = strstr(kallsyms, ending);
    while (line && line > kallsyms && line[-1] != '\n')
        line--;
    return line ? g_ascii_strtoull(line, NULL, 16) : 0;
}

/** Takes the text, which may be NULL. The kernel's mapping is named after one symbol, and has its
 * address for an offset: that tells how far this boot moved the kernel from the list's. */
static struct symbols *relocated_symbols(char *text, const struct perf_mapping *mapping,
                                         bool may_move)
{
    g_autofree char *kallsyms = text;
    uint64_t listed = text ? listed_address(text, mapping->path + strlen(KERNEL)) : 0;
    if (!listed || !mapping->offset || (listed != mapping->offset && !may_move))
        return NULL;
    AUTO(symbols) table = kallsyms_parse(kallsyms);
    if (!table || listed == mapping->offset)
        return g_steal_pointer(&table);
    return moved_symbols(table, mapping->offset - listed);
}

static struct symbols *kernel_symbols(struct perf_binaries *binaries,
                                      const struct perf_mapping *mapping, const char *id)
{
    struct symbols *symbols = NULL;
    if (*id ? is_running_kernel(binaries, id) : !is_from_elsewhere(binaries))
        symbols = relocated_symbols(g_steal_pointer(&binaries->kallsyms)
                                        ?: host_read(binaries->places.host, "/proc/kallsyms"),
                                    mapping, *id);
    g_autofree char *cached = cache_entry(binaries, id, "kallsyms");
    char *text = NULL;
    if (!symbols && cached && g_file_get_contents(cached, &text, NULL, NULL))
        symbols = relocated_symbols(text, mapping, true);
    return symbols;
}

/** "[snd_hda]" for "/lib/modules/6.1/snd-hda.ko.xz". */
static char *kernel_module_name(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    char *ending = g_strrstr(name, ".ko");
    if (!ending)
        return g_steal_pointer(&name);
    *ending = '\0';
    return g_strdup_printf("[%s]", g_strdelimit(name, "-", '_'));
}

struct module *perf_binaries_find_kernel(struct perf_binaries *binaries,
                                         const struct perf_mapping *mapping)
{
    bool is_main = g_str_has_prefix(mapping->path, KERNEL);
    g_autofree char *name = is_main ? g_strdup("[kernel]") : kernel_module_name(mapping->path);
    g_autofree char *key = g_strconcat("kernel ", name, NULL);
    struct module *module = modules_find(binaries->modules, key);
    if (module)
        return module;
    g_autofree char *id = recorded_build(binaries, mapping, is_main ? KERNEL : mapping->path);
    struct symbols *symbols = is_main ? kernel_symbols(binaries, mapping, id) : NULL;
    module = add_module(binaries, key, name, NULL, is_main && !symbols ? DOUBT_KERNEL : DOUBT_NONE);
    module->kernel = true;
    module->symbols = symbols;
    module->build_id = g_steal_pointer(&id);
    return module;
}

static int compare_use(const void *left, const void *right)
{
    const struct module *a = *(struct module *const *)left, *b = *(struct module *const *)right;
    return (a->locations.count < b->locations.count) - (a->locations.count > b->locations.count)
               ?: strcmp(a->path, b->path);
}

/** "a, b, c and 4 more", or NULL. */
static char *list_used(const struct perf_binaries *binaries, enum doubt wanted)
{
    g_autoptr(GPtrArray) used = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, binaries->doubts);
    for (void *module, *doubt; g_hash_table_iter_next(&each, &module, &doubt);)
        if (GPOINTER_TO_UINT(doubt) == wanted && ((struct module *)module)->id)
            g_ptr_array_add(used, module);
    if (!used->len)
        return NULL;
    g_ptr_array_sort(used, compare_use);
    GString *text = g_string_new("");
    for (unsigned i = 0; i < MIN(used->len, NAMES_IN_A_NOTICE); i++) {
        g_autofree char *name = g_path_get_basename(((struct module *)used->pdata[i])->path);
        g_string_append_printf(text, "%s%s", i ? ", " : "", name);
    }
    if (used->len > NAMES_IN_A_NOTICE)
        g_string_append_printf(text, " and %u more", used->len - NAMES_IN_A_NOTICE);
    return g_string_free(text, false);
}

void perf_binaries_emit_notices(const struct perf_binaries *binaries, const struct event_sink *sink)
{
    static const char *const WORDS[][2] = {
        [DOUBT_ABSENT] = {"no names in",
                          "not found here; put copies in a folder and give it with "
                          "--symfs, or unpack the result of `perf archive` in ~/.debug"},
        [DOUBT_OTHER_BUILD] = {"no names in", "what is here is not the build that was recorded; "
                                              "give a folder that has it with --symfs"},
        [DOUBT_UNCHECKED] = {"names may be wrong in", "no build id was recorded to check the file "
                                                      "against; record with --buildid-mmap"},
        [DOUBT_KERNEL] = {"no names in", "its symbols are neither in /proc/kallsyms nor in "
                                         "~/.debug; read the file as root where it was recorded"},
    };
    for (enum doubt doubt = DOUBT_ABSENT; doubt < G_N_ELEMENTS(WORDS); doubt++) {
        g_autofree char *list = list_used(binaries, doubt);
        if (list)
            notice_emit(sink, NOTICE_SAMPLING, "%s %s: %s", WORDS[doubt][0], list, WORDS[doubt][1]);
    }
}
