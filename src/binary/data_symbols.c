#include "binary/data_symbols.h"

#include <string.h>

static void add_variable(void *table, G_GNUC_UNUSED Elf *elf, const GElf_Sym *entry,
                         const char *name)
{
    if (GELF_ST_TYPE(entry->st_info) != STT_OBJECT || entry->st_shndx == SHN_UNDEF ||
        entry->st_shndx == SHN_ABS || !entry->st_size || !name || !*name)
        return;
    g_autofree char *unversioned = g_strndup(name, strcspn(name, "@"));
    // gcc numbers a function's static variables: "visitors.3".
    char *dot = strchr(unversioned, '.');
    if (dot && dot > unversioned && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
        *dot = '\0';
    bool local = GELF_ST_BIND(entry->st_info) == STB_LOCAL;
    symbols_add(table, (struct symbol){entry->st_value, entry->st_size, unversioned,
                                       local ? SYMBOL_LOCAL : SYMBOL_GLOBAL});
}

void data_symbols_add(struct symbols *table, const struct elf_file *file)
{
    elf_file_each_symbol(file, add_variable, table);
}

void data_symbols_extent(const struct elf_file *file, uint64_t *start, uint64_t *end)
{
    *start = UINT64_MAX;
    *end = 0;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
        if (header.p_type == PT_LOAD) {
            *start = MIN(*start, header.p_vaddr);
            *end = MAX(*end, header.p_vaddr + header.p_memsz);
        }
    }
}
