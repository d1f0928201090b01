#include "import/perf_tasks.h"

#include "base/printable.h"

void perf_tasks_init(struct perf_tasks *tasks, const struct perf_places *places, char *kallsyms,
                     const struct perf_header *header, const struct event_sink *sink)
{
    *tasks = (struct perf_tasks){.modules = modules_create(places->host),
                                 .kernel = address_space_create(NULL)};
    tasks->processes = processes_create(places->host, tasks->modules, sink);
    tasks->names = names_create(places->host, tasks->modules, tasks->processes, sink);
    perf_binaries_init(&tasks->binaries, places, kallsyms, header, tasks->modules);
}

void perf_tasks_deinit(struct perf_tasks *tasks)
{
    perf_binaries_deinit(&tasks->binaries);
    address_space_destroy(tasks->kernel);
    names_destroy(tasks->names);
    processes_destroy(tasks->processes);
    modules_destroy(tasks->modules);
}

static void map_kernel(struct perf_tasks *tasks, const struct perf_mapping *mapping)
{
    struct module *module = perf_binaries_find_kernel(&tasks->binaries, mapping);
    // Old versions have the kernel start at 0, and end at the top of memory.
    uint64_t start = mapping->start ?: mapping->offset;
    uint64_t end = mapping->start + MIN(mapping->size, UINT64_MAX - mapping->start);
    address_space_map(tasks->kernel, (struct mapping){start, end, .owner = module});
}

static bool is_change(uint32_t type)
{
    return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
           type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
}

bool perf_tasks_apply(struct perf_tasks *tasks, struct raw_record record, uint64_t time)
{
    unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!is_change(record.type) || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return true;
    struct perf_record change = {.type = record.type, .time = time};
    if (!perf_record_parse_change(&record.body, record.misc, &change))
        return false;
    tasks->changes++;
    if (change.type == PERF_RECORD_MMAP2 && mode == PERF_RECORD_MISC_KERNEL) {
        map_kernel(tasks, &change.mapping);
        return true;
    }
    g_autofree char *name = NULL;
    if (change.type == PERF_RECORD_COMM)
        change.comm.name = name = printable_copy(change.comm.name);
    if (change.type == PERF_RECORD_MMAP2) {
        change.mapping.is_data = record.misc & PERF_RECORD_MISC_MMAP_DATA;
        change.mapping.module = perf_binaries_find(&tasks->binaries, &change.mapping);
    }
    processes_apply(tasks->processes, &change);
    return true;
}

struct process *perf_tasks_process(struct perf_tasks *tasks, uint32_t pid, uint64_t time)
{
    return processes_find(tasks->processes, pid)
               ?: processes_for_sample(tasks->processes,
                                       &(struct perf_record){.pid = pid, .time = time});
}

static struct module *kernel_named(struct perf_tasks *tasks, const char *path)
{
    return perf_binaries_find_kernel(&tasks->binaries, &(struct perf_mapping){.path = path});
}

uint32_t perf_tasks_kernel_location(struct perf_tasks *tasks, uint64_t address)
{
    const struct mapping *mapping = address_space_find(tasks->kernel, address);
    return names_bare_location(
        tasks->names, mapping ? mapping->owner : kernel_named(tasks, "[kernel.kallsyms]"), address);
}

uint32_t perf_tasks_guest_location(struct perf_tasks *tasks)
{
    return names_bare_location(tasks->names, kernel_named(tasks, "[guest]"), 0);
}

uint32_t perf_tasks_any_location(struct perf_tasks *tasks, struct process *process,
                                 uint64_t address)
{
    if (address_space_find(process->space, address))
        return names_location(tasks->names, process, address, 0);
    if (address_space_find(tasks->kernel, address))
        return perf_tasks_kernel_location(tasks, address);
    return names_bare_location(tasks->names, modules_named(tasks->modules, "[unknown]"), address);
}
