#include "binary/image.h"

#include "base/table.h"
#include "binary/arm64.h"
#include "binary/data_symbols.h"
#include "binary/debug_file.h"
#include "binary/eh_frame.h"
#include "binary/elf_symbols.h"
#include "binary/variables.h"

// Entry code without unwind information, as in the dynamic loader, is shorter than this.
enum {
    MAX_ENTRY_SIZE = 128
};

struct image {
    struct elf_file *file;
    char *debug_root;
    uint64_t load_start, load_end;

    struct symbols *symbols; /* set by load, like the rest of this group */
    struct elf_file *debug_file;
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame;
    uint64_t entry;
    bool is_arm64;

    struct lines *lines;
    struct variables *variables;
    struct symbols *data_symbols;
    struct table rule_numbers; /* by address: an index in `rules`, plus one */
    GPtrArray *rules;
};

struct image *image_create(struct elf_file *file, const char *debug_root)
{
    struct image *image = g_new0(struct image, 1);
    image->file = file;
    image->debug_root = g_strdup(debug_root);
    data_symbols_extent(file, &image->load_start, &image->load_end);
    image->rules = g_ptr_array_new_with_free_func((GDestroyNotify)frame_rule_destroy);
    return image;
}

void image_destroy(struct image *image)
{
    g_ptr_array_unref(image->rules);
    table_deinit(&image->rule_numbers);
    g_clear_pointer(&image->lines, lines_destroy);
    g_clear_pointer(&image->variables, variables_destroy);
    g_clear_pointer(&image->data_symbols, symbols_destroy);
    dwarf_cfi_end(image->eh_frame);
    dwarf_end(image->dwarf);
    g_clear_pointer(&image->symbols, symbols_destroy);
    g_clear_pointer(&image->debug_file, elf_file_destroy);
    elf_file_destroy(image->file);
    g_free(image->debug_root);
    g_free(image);
}

const struct elf_file *image_file(const struct image *image)
{
    return image->file;
}

static void load_symbols(struct image *image)
{
    elf_symbols_add(image->symbols, image->file);
    AUTO(elf_file) packed = image->debug_file ? NULL : debug_file_unpack(image->file);
    if (image->debug_file || packed)
        elf_symbols_add(image->symbols, packed ? packed : image->debug_file);
    eh_frame_add_symbols(image->symbols, image->file);
    symbols_seal(image->symbols);
    if (g_str_equal(image->file->path, "[vdso]")) {
        elf_symbols_add_jump_targets(image->symbols, image->file);
        symbols_seal(image->symbols);
    }
    elf_symbols_add_stubs(image->symbols, image->file);
    symbols_seal(image->symbols);
}

/* Reads everything at once, so that it is all of one build even if the file changes later. */
static void load(struct image *image)
{
    if (image->symbols)
        return;
    image->symbols = symbols_create();
    if (!elf_file_intact(image->file))
        return;
    GElf_Shdr section;
    if (!elf_file_section(image->file, ".debug_info", &section) &&
        !elf_file_section(image->file, ".zdebug_info", &section))
        image->debug_file = debug_file_find(image->file, image->debug_root);
    load_symbols(image);
    GElf_Ehdr header;
    if (gelf_getehdr(image->file->elf, &header))
        image->entry = header.e_entry;
    image->is_arm64 = elf_file_is_arm64(image->file);
    image->eh_frame = dwarf_getcfi_elf(image->file->elf);
    const struct elf_file *described = image->debug_file ? image->debug_file : image->file;
    image->dwarf = dwarf_begin_elf(described->elf, DWARF_C_READ, NULL);
}

/** Whether libdw can go on reading: a mapped file that was truncated would raise SIGBUS. */
static bool is_readable(const struct image *image)
{
    const struct elf_file *debug = image->debug_file;
    return (!image->file->mapped || elf_file_intact(image->file)) &&
           (!debug || !debug->mapped || elf_file_intact(debug));
}

const struct symbol *image_symbol(struct image *image, uint64_t address)
{
    load(image);
    return symbols_find(image->symbols, address);
}

const GArray *image_symbols(struct image *image)
{
    load(image);
    return symbols_all(image->symbols);
}

struct lines *image_lines(struct image *image)
{
    load(image);
    if (!image->dwarf || !is_readable(image))
        return NULL;
    if (!image->lines)
        image->lines = lines_create(image->dwarf);
    return image->lines;
}

struct variables *image_variables(struct image *image)
{
    load(image);
    if (!image->dwarf || !is_readable(image))
        return NULL;
    if (!image->variables)
        image->variables = variables_create(image->dwarf);
    return image->variables;
}

const struct symbol *image_data_symbol(struct image *image, uint64_t address)
{
    if (!image->data_symbols) {
        load(image);
        image->data_symbols = symbols_create();
        if (elf_file_intact(image->file))
            data_symbols_add(image->data_symbols, image->file);
        if (image->debug_file && is_readable(image))
            data_symbols_add(image->data_symbols, image->debug_file);
        symbols_seal(image->data_symbols);
    }
    return symbols_find(image->data_symbols, address);
}

bool image_loads(const struct image *image, uint64_t address)
{
    return address >= image->load_start && address < image->load_end;
}

static bool is_entry_code(struct image *image, uint64_t address)
{
    if (!image->entry || address - image->entry >= MAX_ENTRY_SIZE)
        return false;
    for (uint64_t at = image->entry; at <= address; at++) {
        const struct symbol *symbol = image_symbol(image, at);
        if (symbol && symbol->address > image->entry && symbol->origin != SYMBOL_LABEL)
            return false;
    }
    return true;
}

/** Go's unwind information does not mark the first frames of its stacks. */
static bool starts_go_stack(const struct symbol *symbol)
{
    return symbol && symbol->name && g_str_has_prefix(symbol->name, "runtime.") &&
           g_regex_match_simple("^runtime\\.(goexit|mstart|rt0_go)(\\.abi0)?$", symbol->name, 0, 0);
}

static struct frame_rule *find_rule(struct image *image, uint64_t address)
{
    load(image);
    if (!is_readable(image))
        return NULL;
    if (image->is_arm64 && arm64_ends_signal(image->file, address))
        return frame_rule_create_arm64_signal();
    const struct symbol *symbol = image_symbol(image, address);
    if (starts_go_stack(symbol))
        return frame_rule_create_outermost();
    struct frame_rule *rule = frame_rule_create(image->eh_frame, address);
    if (!rule && image->dwarf)
        rule = frame_rule_create(dwarf_getcfi(image->dwarf), address);
    if (rule)
        return rule;
    if (is_entry_code(image, address))
        return frame_rule_create_outermost();
    if (symbol && (symbol->origin == SYMBOL_STUB || symbol->address == address))
        return frame_rule_create_just_called(image->is_arm64);
    return NULL;
}

const struct frame_rule *image_frame_rule(struct image *image, uint64_t address)
{
    uint64_t number = table_get(&image->rule_numbers, address);
    if (!number) {
        g_ptr_array_add(image->rules, find_rule(image, address));
        number = image->rules->len;
        *table_at(&image->rule_numbers, address) = number;
    }
    return image->rules->pdata[number - 1];
}
