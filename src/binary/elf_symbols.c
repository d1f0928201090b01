#include "binary/elf_symbols.h"

#include "binary/arch.h"
#include "binary/arm64.h"

#include <string.h>

enum {
    USUAL_STUB_SIZE = 16,
    MAX_JUMP_SIZE = 9
};

static void add_symbol(void *table, Elf *elf, const GElf_Sym *entry, const char *name)
{
    int type = GELF_ST_TYPE(entry->st_info);
    GElf_Shdr section;
    // Names that start with $ or .L mark places for tools, not functions.
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !name || !*name ||
        *name == '$' || g_str_has_prefix(name, ".L") ||
        !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) || entry->st_value - section.sh_addr >= section.sh_size)
        return;
    const char *version = strchr(name, '@');
    g_autofree char *unversioned = version ? g_strndup(name, version - name) : NULL;
    struct symbol symbol = {entry->st_value, entry->st_size, version ? unversioned : name,
                            GELF_ST_BIND(entry->st_info) == STB_LOCAL ? SYMBOL_LOCAL
                                                                      : SYMBOL_GLOBAL};
    if (!symbol.size) {
        symbol.origin = SYMBOL_LABEL;
        symbol.size = section.sh_addr + section.sh_size - symbol.address;
    }
    symbols_add(table, symbol);
}

void elf_symbols_add(struct symbols *table, const struct elf_file *file)
{
    elf_file_each_symbol(file, add_symbol, table);
}

void elf_symbols_add_jump_targets(struct symbols *table, const struct elf_file *file)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(file, ".dynsym", &header), NULL);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct symbol));
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(data, i, &entry); i++) {
        uint8_t code[MAX_JUMP_SIZE];
        const struct symbol *jump = symbols_find(table, entry.st_value);
        if (!jump || !jump->name || jump->size > sizeof code ||
            !elf_file_read_code(file, jump->address, code, jump->size))
            continue;
        uint64_t address = arch_jump_target(reader_over(code, jump->size), jump->address);
        const struct symbol *target = symbols_find(table, address);
        if (target && !target->name && target->address == address)
            g_array_append_vals(
                found, &(struct symbol){address, target->size, jump->name, SYMBOL_LOCAL}, 1);
    }
    for (unsigned i = 0; i < found->len; i++)
        symbols_add(table, g_array_index(found, struct symbol, i));
}

static const char *relocation_target(const struct symbols *table, Elf *elf,
                                     const GElf_Shdr *relocations, const GElf_Rela *relocation)
{
    int index = (int)GELF_R_SYM(relocation->r_info);
    if (!index) {
        // An indirect function of this same file: the addend is its resolver.
        const struct symbol *resolver = symbols_find(table, relocation->r_addend);
        return resolver ? resolver->name : NULL;
    }
    Elf_Scn *symbols = elf_getscn(elf, relocations->sh_link);
    GElf_Shdr header;
    GElf_Sym entry;
    if (!gelf_getshdr(symbols, &header) || !gelf_getsym(elf_getdata(symbols, NULL), index, &entry))
        return NULL;
    return elf_strptr(elf, header.sh_link, entry.st_name);
}

/** Names each stub in `by_slot` after the relocation of its slot. */
static void name_stubs(const struct symbols *table, Elf *elf, GHashTable *by_slot)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
            struct symbol *stub =
                g_hash_table_lookup(by_slot, GSIZE_TO_POINTER(relocation.r_offset));
            if (stub)
                stub->name = relocation_target(table, elf, &header, &relocation);
        }
    }
}

static void find_stubs(const struct elf_file *file, const char *section_name, GArray *stubs,
                       GArray *slots)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, section_name, &header);
    if (!section)
        return;
    struct reader code = elf_file_contents(section);
    uint64_t end = header.sh_addr + reader_left(&code);
    bool is_arm64 = elf_file_is_arm64(file);
    size_t size = is_arm64 ? arm64_plt_enter(&code) : header.sh_entsize == 8 ? 8 : USUAL_STUB_SIZE;
    const void *bytes;
    for (uint64_t at = end - reader_left(&code); (bytes = reader_bytes(&code, size)); at += size) {
        struct symbol stub = {at, size, NULL, SYMBOL_STUB};
        uint64_t slot = (is_arm64 ? arm64_plt_slot : arch_plt_slot)(reader_over(bytes, size), at);
        g_array_append_val(stubs, stub);
        g_array_append_val(slots, slot);
    }
}

void elf_symbols_add_stubs(struct symbols *table, const struct elf_file *file)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    g_autoptr(GArray) stubs = g_array_new(false, false, sizeof(struct symbol));
    g_autoptr(GArray) slots = g_array_new(false, false, sizeof(uint64_t));
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        find_stubs(file, sections[i], stubs, slots);

    g_autoptr(GHashTable) by_slot = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < stubs->len; i++)
        g_hash_table_insert(by_slot, GSIZE_TO_POINTER(g_array_index(slots, uint64_t, i)),
                            &g_array_index(stubs, struct symbol, i));
    name_stubs(table, file->elf, by_slot);

    for (unsigned i = 0; i < stubs->len; i++) {
        struct symbol stub = g_array_index(stubs, struct symbol, i);
        if (!stub.name)
            continue;
        g_autofree char *name = g_strconcat(stub.name, "@plt", NULL);
        stub.name = name;
        symbols_add(table, stub);
    }
}
