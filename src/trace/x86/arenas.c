#include "trace/x86/arenas.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define GIB (UINT64_C(1) << 30)
#define LOW_LIMIT GIB /* code below it, and so all it refers to, has absolute addresses */
/* Below executables, and in no well-known layout. Its first pages, which are written while a thread
 * waits, lie short of a huge page: clearing one can take milliseconds on a VM. */
#define REMOTE ((UINT64_C(0x4e57) << 32) - 8192)
#define GROWTH (UINT64_C(1) << 19)
#define USER_LIMIT (UINT64_C(0x7fff) << 32)

enum {
    PAGE = 4096,
    FIRST_STATES = 1 << 18 /* enough to be mapped apart, and so to grow without being copied */
};

void arenas_deinit(struct arenas *arenas)
{
    for (unsigned i = 0; i < arenas->count; i++)
        g_array_unref(arenas->all[i].states);
    encodings_deinit(&arenas->encodings);
}

bool arenas_read(const struct arenas *arenas, int32_t offset, void *bytes, size_t size)
{
    return memory_read(arenas->injector.memory, arenas->control + (uint64_t)offset, bytes, size);
}

bool arenas_write(const struct arenas *arenas, int32_t offset, const void *bytes, size_t size)
{
    return memory_write(arenas->injector.memory, arenas->control + (uint64_t)offset, bytes, size);
}

/** Maps memory at `address`, or far from all else if that is 0. Returns 0 on failure. */
static uint64_t map(const struct arenas *arenas, uint64_t address, uint64_t size, int protection)
{
    uint64_t flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    const uint64_t map_args[6] = {address ? address : REMOTE + (protection & PROT_EXEC ? GIB : 0),
                                  size, (uint64_t)protection,
                                  flags | (address ? MAP_FIXED_NOREPLACE : 0), UINT64_MAX};
    int64_t result = inject_syscall(&arenas->injector, SYS_mmap, map_args);
    if (result <= 0)
        return 0;
    const uint64_t advice_args[6] = {(uint64_t)result, size, MADV_DONTFORK};
    inject_syscall(&arenas->injector, SYS_madvise, advice_args);
    // On huge pages the tracer's memory takes few faults, and leaves the TLB to the program.
    const uint64_t huge_args[6] = {(uint64_t)result, size, MADV_HUGEPAGE};
    inject_syscall(&arenas->injector, SYS_madvise, huge_args);
    return (uint64_t)result;
}

static bool reaches(uint64_t base, uint64_t address)
{
    return address < LOW_LIMIT || (address + GIB > base + ARENA_SIZE && address < base + GIB);
}

/* A free place within reach of `code`, or 0. It leaves the heap and the stack room to grow. Above
 * the libraries and below the executable come first: the kernel hands out no addresses there, so
 * the program cannot have freed them, meaning to come back with MAP_FIXED. */
static uint64_t find_gap(const struct regions *regions, const struct region *code)
{
    size_t at = (size_t)(code - regions->all);
    for (size_t i = at; i + 1 < regions->count; i++) {
        const struct region *below = &regions->all[i], *above = &regions->all[i + 1];
        if (strcmp(above->path, "[stack]") == 0 && above->start - below->end > 4 * GIB &&
            reaches(below->end, code->start))
            return below->end;
    }
    for (size_t i = at; i > 0; i--) {
        const struct region *below = &regions->all[i - 1], *above = &regions->all[i];
        bool heap = strcmp(below->path, "[heap]") == 0;
        if (above->start - below->end >= ARENA_SIZE + (heap ? 64 * GIB : 0))
            if (reaches(above->start - ARENA_SIZE, code->end))
                return above->start - ARENA_SIZE;
    }
    if (regions->all[0].start > 4 * GIB && reaches(regions->all[0].start - ARENA_SIZE, code->end))
        return regions->all[0].start - ARENA_SIZE;
    return 0;
}

static bool create_control(struct arenas *arenas)
{
    if (!tracee_is_held(arenas->injector.tracee))
        return false;
    uint64_t control = map(arenas, 0, sizeof(struct control), PROT_READ | PROT_WRITE);
    struct control_head head = {.cookie = control};
    for (unsigned i = 0; i < 256; i++) {
        head.half_page[i] = i ^ 8;
        head.warms_page[i] = probe_warms_page(i);
    }
    if (control && memory_write(arenas->injector.memory, control, &head, sizeof head))
        arenas->control = control;
    return arenas->control;
}

struct assembler arenas_begin(struct arenas *arenas, struct arena *arena)
{
    return (struct assembler){.encodings = &arenas->encodings,
                              .arena = arena->base,
                              .origin = arena->top,
                              .code = g_byte_array_sized_new(4096),
                              .states = arena->states};
}

bool arenas_commit(struct arenas *arenas, struct arena *arena, struct assembler *assembler)
{
    g_autoptr(GByteArray) code = assembler->code;
    arena->top += code->len;
    return arena->top <= arena->base + ARENA_SIZE &&
           memory_write(arenas->injector.memory, assembler->origin, code->data, code->len);
}

static bool start_arena(struct arenas *arenas, struct arena *arena)
{
    arena->top = arena->base;
    g_array_set_size(arena->states, 0);
    struct assembler assembler = arenas_begin(arenas, arena);
    arena->routines = routines_emit(&assembler);
    return arenas_commit(arenas, arena, &assembler);
}

static struct arena *find_or_map(struct arenas *arenas, const struct regions *regions,
                                 uint64_t address)
{
    const struct region *code = regions_find(regions, address);
    if (!code || code->end > USER_LIMIT + 4 * GIB)
        return NULL;
    for (unsigned i = 0; i < arenas->count; i++)
        if (reaches(arenas->all[i].base, code->start) && reaches(arenas->all[i].base, code->end))
            return &arenas->all[i];
    uint64_t place = code->end < LOW_LIMIT ? 0 : find_gap(regions, code);
    if (!tracee_is_held(arenas->injector.tracee) || arenas->count == MAX_ARENAS ||
        (!place && code->end >= LOW_LIMIT))
        return NULL;
    uint64_t base = map(arenas, place, ARENA_SIZE, PROT_READ | PROT_EXEC);
    if (!base)
        return NULL;
    struct arena *arena = &arenas->all[arenas->count++];
    *arena = (struct arena){
        .base = base,
        .states = g_array_sized_new(false, false, sizeof(struct state), FIRST_STATES)};
    bool usable =
        start_arena(arenas, arena) && reaches(base, code->start) && reaches(base, code->end);
    return usable ? arena : NULL;
}

struct arena *arenas_near(struct arenas *arenas, const struct regions *regions, uint64_t address)
{
    // A signal can come between the two mappings, so either may be left from an earlier burst.
    struct arena *arena = find_or_map(arenas, regions, address);
    return arena && (arenas->control || create_control(arenas)) ? arena : NULL;
}

void arenas_fault_in(const struct arenas *arenas)
{
    const uint8_t zero = 0;
    for (int32_t at = CONTROL(trace_log); at < CONTROL(counters); at += PAGE)
        arenas_write(arenas, at, &zero, sizeof zero);
}

void arenas_grow_ahead(const struct arenas *arenas)
{
    const uint8_t zero = 0;
    for (const struct arena *arena = arenas->all; arena < arenas->all + arenas->count; arena++)
        if (arena->top + GROWTH < arena->base + ARENA_SIZE)
            memory_write(arenas->injector.memory, arena->top + GROWTH, &zero, sizeof zero);
}

void arenas_empty(struct arenas *arenas)
{
    for (unsigned i = 0; i < arenas->count; i++)
        start_arena(arenas, &arenas->all[i]);
}

static bool is_ours(const struct regions *regions, uint64_t start, uint64_t size, bool code)
{
    const struct region *region = regions_find(regions, start);
    return region && region->end >= start + size && !region->inode && region->readable &&
           region->executable == code && region->writable != code;
}

static bool control_is_ours(const struct arenas *arenas, const struct regions *regions)
{
    uint64_t cookie;
    return is_ours(regions, arenas->control, sizeof(struct control), false) &&
           arenas_read(arenas, CONTROL(head.cookie), &cookie, sizeof cookie) &&
           cookie == arenas->control;
}

bool arenas_intact(const struct arenas *arenas, const struct regions *regions)
{
    for (unsigned i = 0; i < arenas->count; i++)
        if (!is_ours(regions, arenas->all[i].base, ARENA_SIZE, true))
            return false;
    return !arenas->control || control_is_ours(arenas, regions);
}

static bool unmap(const struct arenas *arenas, uint64_t address, uint64_t size)
{
    return inject_syscall(&arenas->injector, SYS_munmap, (const uint64_t[6]){address, size}) == 0;
}

void arenas_unmap(struct arenas *arenas, const struct regions *regions)
{
    for (; arenas->count; g_array_unref(arenas->all[--arenas->count].states)) {
        uint64_t base = arenas->all[arenas->count - 1].base;
        if (is_ours(regions, base, ARENA_SIZE, true) && !unmap(arenas, base, ARENA_SIZE))
            return;
    }
    if (!control_is_ours(arenas, regions) || unmap(arenas, arenas->control, sizeof(struct control)))
        arenas->control = 0;
}

static bool find_state(const struct arenas *arenas, uint64_t address, struct state *out)
{
    for (const struct arena *arena = arenas->all; arena < arenas->all + arenas->count; arena++) {
        if (address < arena->base || address >= arena->top)
            continue;
        const struct state *states = &g_array_index(arena->states, struct state, 0);
        size_t low = 0, high = arena->states->len;
        while (high - low > 1) {
            size_t middle = (low + high) / 2;
            if (states[middle].offset <= address - arena->base)
                low = middle;
            else
                high = middle;
        }
        *out = states[low];
        out->pc = state_pc(out, (uint32_t)(address - arena->base));
        return true;
    }
    return false;
}

static void restore(struct user_regs_struct *regs, unsigned saved, const uint64_t *slots)
{
    unsigned long long *const by_number[GENERAL_REGS] = {
        &regs->rax, &regs->rcx, &regs->rdx, &regs->rbx, &regs->rsp, &regs->rbp,
        &regs->rsi, &regs->rdi, &regs->r8,  &regs->r9,  &regs->r10, &regs->r11,
        &regs->r12, &regs->r13, &regs->r14, &regs->r15};
    for (; saved; saved &= saved - 1)
        *by_number[__builtin_ctz(saved)] = slots[__builtin_ctz(saved)];
}

bool arenas_recover(const struct arenas *arenas, struct user_regs_struct *regs,
                    struct control_head *head)
{
    if (!arenas_read(arenas, CONTROL(head), head, sizeof *head))
        return false;
    struct state state;
    bool found = find_state(arenas, regs->rip, &state);
    if (found && state.resume == RESUME_AS_PROBE) {
        restore(regs, state.saved, head->probe_saved);
        found = find_state(arenas, head->probe_return, &state);
    }
    if (found && state.resume == RESUME_AS_GAUGE) {
        restore(regs, state.saved, head->saved);
        found = find_state(arenas, head->gauge_resume, &state);
    }
    if (!found)
        return false;
    regs->rip = state.resume == RESUME_AT_RAX      ? regs->rax
                : state.resume == RESUME_AT_TARGET ? head->target
                                                   : state.pc;
    restore(regs, state.saved, head->saved);
    return true;
}
