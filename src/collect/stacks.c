#include "collect/stacks.h"

#include "binary/arm64.h"

uint32_t stacks_push(struct stacks *stacks, uint32_t caller, uint32_t location)
{
    if (stacks->ids.count >= stacks->most_remembered)
        table_clear(&stacks->ids);
    uint64_t *id = table_at(&stacks->ids, (uint64_t)caller << 32 | location);
    if (!*id) {
        *id = ++stacks->count;
        event_emit(&stacks->sink, &(struct event){EVENT_STACK, .stack = {*id, caller, location}});
    }
    return *id;
}

void stacks_deinit(struct stacks *stacks)
{
    table_deinit(&stacks->ids);
}

static bool is_in_syscall(const struct address_space *space, const struct registers *registers)
{
    if (registers->kind != ARCH_ARM64)
        return arch_in_syscall(registers);
    // A call leaves no mark in the registers, so a fault on the instruction after one counts too.
    uint64_t last = registers->value[ARCH_PC] - 1, linked = 0;
    const struct mapping *mapping = address_space_find(space, last);
    return mapping_link_address(mapping, last, &linked) &&
           arm64_follows_syscall(image_file(mapping->image), linked + 1);
}

enum sample_kind stacks_kind_of(const struct address_space *space, const struct perf_sample *sample)
{
    if (sample->is_fault)
        return SAMPLE_FAULT;
    if (!sample->in_kernel)
        return SAMPLE_USER;
    bool in_syscall =
        sample->abi == PERF_SAMPLE_REGS_ABI_64 && is_in_syscall(space, &sample->registers);
    return in_syscall ? SAMPLE_SYSCALL : SAMPLE_TRAP;
}

void stacks_trace_user(const struct address_space *space, const struct perf_sample *sample,
                       struct backtrace *trace)
{
    trace->depth = 0;
    trace->whole = false;
    if (sample->abi == PERF_SAMPLE_REGS_ABI_64) {
        unwind(space, sample->registers, stacks_kind_of(space, sample) == SAMPLE_SYSCALL,
               &sample->stack, trace);
    } else if (sample->abi == PERF_SAMPLE_REGS_ABI_32) {
        trace->addresses[trace->depth++] = sample->registers.value[ARCH_PC];
    } else if (sample->user.depth) {
        for (; trace->depth < MIN(sample->user.depth, UNWIND_MAX_FRAMES); trace->depth++)
            trace->addresses[trace->depth] = call_chain_site(&sample->user, trace->depth);
    } else if (!sample->in_kernel) {
        trace->addresses[trace->depth++] = sample->ip;
    }
    // In the middle of an exec, the registers are still those of the program that is gone.
    if (sample->in_kernel && trace->depth == 1 && !address_space_find(space, trace->addresses[0]))
        trace->depth = 0;
}
