#include "binary/disassemble.h"

#include "base/reader.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <glib.h>

/* Capstone is large, and most runs never need it, so it is loaded at first use. */
struct capstone {
    __typeof__(cs_open) *open;
    __typeof__(cs_disasm) *disasm;
    __typeof__(cs_free) *free;
    __typeof__(cs_close) *close;
};

static bool capstone_load(struct capstone *capstone)
{
    void *library = dlopen("libcapstone.so." G_STRINGIFY(CS_API_MAJOR), RTLD_LAZY);
    if (!library)
        return false;
    *capstone = (struct capstone){dlsym(library, "cs_open"), dlsym(library, "cs_disasm"),
                                  dlsym(library, "cs_free"), dlsym(library, "cs_close")};
    return capstone->open && capstone->disasm && capstone->free && capstone->close;
}

bool disassemble_knows_arm64(void)
{
    return capstone_load(&(struct capstone){0});
}

void disassemble_arm64(const uint8_t *bytes, size_t size, uint64_t address,
                       char text[DISASSEMBLY_SIZE])
{
    struct reader code = reader_over(bytes, size);
    g_snprintf(text, DISASSEMBLY_SIZE, ".inst 0x%08x", reader_u32(&code));
    struct capstone capstone;
    csh handle;
    if (!capstone_load(&capstone) ||
        capstone.open(CS_ARCH_ARM64, CS_MODE_ARM, &handle) != CS_ERR_OK)
        return;
    cs_insn *insn;
    if (capstone.disasm(handle, bytes, size, address, 1, &insn)) {
        g_snprintf(text, DISASSEMBLY_SIZE, "%s %s", insn->mnemonic, insn->op_str);
        g_strchomp(text);
        capstone.free(insn, 1);
    }
    capstone.close(&handle);
}
