/* An open ELF file. It stays readable after its name is deleted or given to a new file. */
#pragma once

#include "base/reader.h"
#include "base/scope.h"

#include <gelf.h>
#include <sys/stat.h>

struct elf_file {
    int fd;
    Elf *elf;
    char *path;
    char *build_id; /* hex, or "" */
    struct stat status;
    bool mapped;      /* libelf reads it through a mapping, which truncation would break */
    GArray *segments; /* GElf_Phdr: those that are loaded and executable */
};

/** Takes the descriptor, which may be -1. NULL if it is not of a regular ELF file. */
struct elf_file *elf_file_create(int fd, const char *path);

struct elf_file *elf_file_open(const char *path);

/** For an image that is in memory. The bytes are copied. */
struct elf_file *elf_file_from_memory(const void *bytes, size_t size, const char *name);

void elf_file_destroy(struct elf_file *file);
DEFINE_AUTO(elf_file)

/** False once the file has been written over in place. */
bool elf_file_intact(const struct elf_file *file);

/** The section of that name with its header, or NULL if none has contents. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/** A section's bytes; none if `section` is NULL or unreadable. */
struct reader elf_file_contents(Elf_Scn *section);

/** The link-time address of code at an offset in the file. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

/** Copies code from a link-time address. */
bool elf_file_read_code(const struct elf_file *file, uint64_t address, void *bytes, size_t size);

bool elf_file_is_arm64(const struct elf_file *file);

/** Lower-case hex. The caller frees it. */
char *elf_file_format_build_id(const uint8_t *bytes, size_t size);

typedef void elf_symbol_visitor(void *context, Elf *elf, const GElf_Sym *entry, const char *name);

/** Visits each entry of its static and dynamic symbol tables. A name may be NULL. */
void elf_file_each_symbol(const struct elf_file *file, elf_symbol_visitor *visit, void *context);

/** Whether the file at `path` imports or exports a symbol of that name. */
bool elf_file_links_name(const char *path, const char *name);
