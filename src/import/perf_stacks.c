#include "import/perf_stacks.h"

#include "collect/notice.h"
#include "collect/perf_branches.h"

enum {
    REMEMBERED_CHAINS = 1 << 18
};

/** A list of addresses that was named lately, by a hash of it and of all that its names rest on. */
struct chain_memo {
    uint64_t hash;
    uint32_t stack, user_location;
};

struct perf_stacks {
    struct perf_tasks *tasks;
    struct stacks tree;
    enum arch_kind arch;
    uint64_t samples, with_callers, not_unwound;
    struct backtrace trace;
    struct chain_memo memos[REMEMBERED_CHAINS];
};

struct perf_stacks *perf_stacks_create(struct perf_tasks *tasks, const char *architecture,
                                       const struct event_sink *sink)
{
    struct perf_stacks *stacks = g_new0(struct perf_stacks, 1);
    stacks->tasks = tasks;
    stacks->tree = (struct stacks){.sink = *sink, .most_remembered = SIZE_MAX};
    stacks->arch = arch_named(architecture);
    return stacks;
}

void perf_stacks_destroy(struct perf_stacks *stacks)
{
    stacks_deinit(&stacks->tree);
    g_free(stacks);
}

bool perf_stacks_show_entries(const char *architecture, const struct perf_event_attr *attr)
{
    return arch_named(architecture) == ARCH_X86_64 && attr->sample_type & PERF_SAMPLE_REGS_USER &&
           (attr->sample_regs_user & ARCH_X86_64_REGISTERS) == ARCH_X86_64_REGISTERS;
}

static void read_user_state(struct perf_stacks *stacks, const struct perf_event_attr *attr,
                            const struct perf_fields *fields, struct perf_sample *sample)
{
    struct reader registers = fields->registers;
    if (fields->abi == PERF_SAMPLE_REGS_ABI_64)
        arch_read_sampled(stacks->arch, attr->sample_regs_user, &registers, &sample->registers);
    sample->stack = (struct stack_copy){sample->registers.value[ARCH_SP], fields->stack.at,
                                        reader_left(&fields->stack)};
    if (sample->stack.address && sample->registers.value[ARCH_PC])
        sample->abi = PERF_SAMPLE_REGS_ABI_64;
    else if (fields->abi == PERF_SAMPLE_REGS_ABI_32 || stacks->arch == ARCH_OTHER)
        stacks->not_unwound += sample->stack.size && sample->user.depth <= 1;
}

static void add_recorded_calls(struct backtrace *trace, struct reader calls)
{
    trace->depth = MIN(trace->depth, 1);
    for (struct perf_branch call;
         trace->depth < UNWIND_MAX_FRAMES && perf_branches_next(&calls, &call);)
        if (call.from)
            trace->addresses[trace->depth++] = call.from;
}

/** A walk by frame pointers goes on into whatever the register held. */
static void trim_strays(const struct address_space *space, struct backtrace *trace)
{
    while (trace->depth > 1 && !address_space_find(space, trace->addresses[trace->depth - 1]))
        trace->depth--;
}

/** Of a word at a place in a list. These add up, so that no word waits for the one before. */
static uint64_t hash_at(uint64_t place, uint64_t word)
{
    return table_hash(table_hash(word) + place * 0xd1342543de82ef95U);
}

static uint64_t hash_of(const struct perf_stacks *stacks, uint32_t pid,
                        const struct perf_sample *sample)
{
    const struct backtrace *trace = &stacks->trace;
    uint64_t hash = hash_at(1, stacks->tasks->changes) + hash_at(2, pid) + hash_at(3, sample->ip) +
                    hash_at(4, trace->depth * 2 + sample->in_kernel);
    uint64_t place = 5;
    for (size_t i = 0; i < trace->depth; i++)
        hash += hash_at(place++, trace->addresses[i]);
    for (size_t i = 0; i < sample->kernel.depth; i++)
        hash += hash_at(place++, sample->kernel.addresses[i]);
    return hash;
}

static void name_frames(struct perf_stacks *stacks, struct process *process,
                        const struct perf_sample *sample, struct chain_memo *memo)
{
    struct backtrace *trace = &stacks->trace;
    trim_strays(process->space, trace);
    for (size_t i = trace->depth; i-- > 0;) {
        memo->user_location = names_location(stacks->tasks->names, process, trace->addresses[i], 0);
        memo->stack = stacks_push(&stacks->tree, memo->stack, memo->user_location);
    }
    if (!sample->in_kernel)
        return;
    for (size_t i = sample->kernel.depth; i-- > 1;)
        memo->stack = stacks_push(
            &stacks->tree, memo->stack,
            perf_tasks_kernel_location(stacks->tasks, call_chain_site(&sample->kernel, i)));
    bool known = address_space_find(stacks->tasks->kernel, sample->ip);
    memo->stack =
        stacks_push(&stacks->tree, memo->stack,
                    known ? perf_tasks_kernel_location(stacks->tasks, sample->ip) : UNKNOWN_ID);
}

static void trace_user(struct perf_stacks *stacks, const struct process *process,
                       const struct perf_event_attr *attr, const struct perf_fields *fields,
                       struct perf_sample *sample)
{
    // With no copy to unwind, or callers that are known already, the chain is the better source.
    if (sample->user.depth > 1 || (sample->user.depth && !sample->stack.size))
        sample->abi = PERF_SAMPLE_REGS_ABI_NONE;
    stacks_trace_user(process->space, sample, &stacks->trace);
    // A precise sample names its instruction; its registers are those of a later one.
    if (!sample->in_kernel && sample->ip)
        stacks->trace.addresses[0] = sample->ip;
    if (perf_branches_are_calls(attr))
        add_recorded_calls(&stacks->trace, fields->branches);
}

void perf_stacks_find(struct perf_stacks *stacks, const struct perf_event_attr *attr,
                      const struct perf_fields *fields, struct event_sample *event)
{
    event->kind = SAMPLE_KERNEL;
    if (fields->mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        fields->mode == PERF_RECORD_MISC_GUEST_USER) {
        event->stack = stacks_push(&stacks->tree, 0, perf_tasks_guest_location(stacks->tasks));
        return;
    }
    struct perf_sample sample = {.ip = fields->ip,
                                 .in_kernel = fields->mode == PERF_RECORD_MISC_KERNEL};
    perf_record_split_chain(&sample, (const uint64_t *)(const void *)fields->chain.at,
                            reader_left(&fields->chain) / sizeof(uint64_t));
    read_user_state(stacks, attr, fields, &sample);
    struct process *process = perf_tasks_process(stacks->tasks, fields->pid, fields->time);
    if (!sample.in_kernel || (sample.abi && sample.registers.flags &&
                              address_space_find(stacks->tasks->kernel, sample.ip)))
        event->kind = stacks_kind_of(process->space, &sample);
    trace_user(stacks, process, attr, fields, &sample);
    event->whole = stacks->trace.whole;
    stacks->samples++;
    stacks->with_callers += stacks->trace.depth + sample.kernel.depth > 1;

    uint64_t hash = hash_of(stacks, fields->pid, &sample);
    struct chain_memo *memo = &stacks->memos[hash % REMEMBERED_CHAINS];
    if (memo->hash != hash || !memo->stack) {
        *memo = (struct chain_memo){hash, 0, UNKNOWN_ID};
        name_frames(stacks, process, &sample, memo);
    }
    event->stack = memo->stack;
    names_count_sample(stacks->tasks->names, memo->user_location);
}

void perf_stacks_emit_notices(const struct perf_stacks *stacks)
{
    if (stacks->not_unwound)
        notice_emit(&stacks->tree.sink, NOTICE_SAMPLING,
                    "some samples have no callers, as only the stack copies of x86-64 and arm64 "
                    "code can be unwound; record with -g, and frame pointers");
    else if (stacks->samples && !stacks->with_callers)
        notice_emit(&stacks->tree.sink, NOTICE_SAMPLING,
                    "the samples have no callers, so each total is its self; `perf record "
                    "--call-graph dwarf` records them");
}
