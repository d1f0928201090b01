#include "binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

// A copy is safe from truncation, but costs memory for all of each section that is used.
enum {
    LARGEST_COPIED = 64 << 20
};

char *elf_file_format_build_id(const uint8_t *bytes, size_t size)
{
    GString *hex = g_string_new("");
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_string_free(hex, false);
}

static void find_segments(struct elf_file *file)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++)
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
            g_array_append_val(file->segments, header);
}

struct elf_file *elf_file_create(int fd, const char *path)
{
    AUTO(elf_file) file = g_new0(struct elf_file, 1);
    file->fd = fd;
    file->path = g_strdup(path);
    file->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    if (fd < 0 || fstat(fd, &file->status) != 0 || !S_ISREG(file->status.st_mode))
        return NULL;
    elf_version(EV_CURRENT);
    file->mapped = file->status.st_size > LARGEST_COPIED;
    file->elf = elf_begin(fd, file->mapped ? ELF_C_READ_MMAP : ELF_C_READ, NULL);
    if (elf_kind(file->elf) != ELF_K_ELF)
        return NULL;
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = elf_file_format_build_id(id, MAX(id_size, 0));
    find_segments(file);
    return g_steal_pointer(&file);
}

struct elf_file *elf_file_open(const char *path)
{
    return elf_file_create(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path);
}

struct elf_file *elf_file_from_memory(const void *bytes, size_t size, const char *name)
{
    AUTO_FD int fd = memfd_create("elf", MFD_CLOEXEC);
    if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
        return NULL;
    return elf_file_create(take_fd(&fd), name);
}

void elf_file_destroy(struct elf_file *file)
{
    elf_end(file->elf);
    fd_release(&file->fd);
    g_array_unref(file->segments);
    g_free(file->build_id);
    g_free(file->path);
    g_free(file);
}

bool elf_file_intact(const struct elf_file *file)
{
    struct stat now;
    return fstat(file->fd, &now) == 0 && now.st_size == file->status.st_size &&
           now.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(file->elf, names, header->sh_name), name) == 0)
            return section;
    }
    return NULL;
}

struct reader elf_file_contents(Elf_Scn *section)
{
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf ? reader_over(data->d_buf, data->d_size) : reader_over("", 0);
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    // By exact offset, not by page: lld lets two segments share a page of the file.
    for (unsigned i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (offset - segment->p_offset < segment->p_filesz) {
            *address = segment->p_vaddr + (offset - segment->p_offset);
            return true;
        }
    }
    return false;
}

bool elf_file_read_code(const struct elf_file *file, uint64_t address, void *bytes, size_t size)
{
    for (unsigned i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        uint64_t within = address - segment->p_vaddr;
        if (within < segment->p_filesz && size <= segment->p_filesz - within)
            return pread(file->fd, bytes, size, (off_t)(segment->p_offset + within)) ==
                       (ssize_t)size &&
                   elf_file_intact(file);
    }
    return false;
}

bool elf_file_is_arm64(const struct elf_file *file)
{
    GElf_Ehdr header;
    return gelf_getehdr(file->elf, &header) && header.e_machine == EM_AARCH64;
}

void elf_file_each_symbol(const struct elf_file *file, elf_symbol_visitor *visit, void *context)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym entry;
        for (int i = 0; gelf_getsym(data, i, &entry); i++)
            visit(context, file->elf, &entry, elf_strptr(file->elf, header.sh_link, entry.st_name));
    }
}

bool elf_file_links_name(const char *path, const char *name)
{
    AUTO(elf_file) file = elf_file_open(path);
    GElf_Shdr header;
    Elf_Scn *section = file ? elf_file_section(file, ".dynsym", &header) : NULL;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym entry;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++)
        if (g_strcmp0(elf_strptr(file->elf, header.sh_link, entry.st_name), name) == 0)
            return true;
    return false;
}
