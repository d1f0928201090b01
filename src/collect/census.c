#include "collect/census.h"
#include "process/status.h"

static struct perf_record fields_of(uint32_t type, struct thread_id thread, uint64_t time)
{
    return (struct perf_record){
        .type = type, .pid = (uint32_t)thread.pid, .tid = (uint32_t)thread.tid, .time = time};
}

struct perf_record *census_name(struct thread_id thread, const char *name, uint64_t time)
{
    struct perf_record fields = fields_of(PERF_RECORD_COMM, thread, time);
    fields.comm.name = name;
    return perf_record_copy(&fields);
}

struct perf_record *census_exit(struct thread_id thread, uint64_t time)
{
    struct perf_record fields = fields_of(PERF_RECORD_EXIT, thread, time);
    return perf_record_copy(&fields);
}

static uint64_t stack_top(const struct regions *regions)
{
    const struct region *stack = regions_named(regions, "[stack]");
    return stack ? stack->end : 0;
}

static bool is_known(const struct regions *known, const struct region *region)
{
    const struct region *old = regions_find(known, region->start);
    return old && old->executable && old->end >= region->end && old->inode == region->inode &&
           (!region->inode || old->start - old->offset == region->start - region->offset);
}

static void add_mapping(struct thread_id thread, const struct region *region, uint64_t time,
                        GPtrArray *records)
{
    struct perf_record fields = fields_of(PERF_RECORD_MMAP2, thread, time);
    fields.mapping = (struct perf_mapping){.start = region->start,
                                           .size = region->end - region->start,
                                           .offset = region->offset,
                                           .inode = region->inode,
                                           .path = region->path,
                                           .fd = -1};
    g_ptr_array_add(records, perf_record_copy(&fields));
}

/* A process that we meet for the first time is dated from its birth: it may have written its JIT
 * map long ago. */
static void add_exec(const struct host *host, struct thread_id thread, const char *name, bool first,
                     uint64_t time, GPtrArray *records)
{
    struct usage usage;
    if (first && usage_read(host, thread.pid, thread.pid, &usage))
        time = MIN(time, usage.started);
    struct perf_record *record = census_name(thread, name, time);
    record->comm.exec = true;
    g_ptr_array_add(records, record);
}

bool census_take(struct census *census, const struct host *host, struct thread_id thread,
                 const char *name, uint64_t time, GPtrArray *records)
{
    struct regions now;
    if (!regions_init(&now, host, thread.tid)) {
        regions_deinit(&now);
        return false;
    }
    bool first = !census->regions.count;
    bool exec = first || stack_top(&now) != stack_top(&census->regions);
    if (exec)
        add_exec(host, thread, name, first, time, records);
    for (const struct region *region = now.all; region < now.all + now.count; region++)
        if (region->executable && (exec || !is_known(&census->regions, region)))
            add_mapping(thread, region, time, records);
    regions_deinit(&census->regions);
    census->regions = now;
    return exec;
}

void census_deinit(struct census *census)
{
    regions_deinit(&census->regions);
}

void census_take_all(const struct host *host, const GArray *threads, uint64_t time,
                     GPtrArray *records)
{
    pid_t mapped = 0;
    for (unsigned i = 0; i < threads->len; i++) {
        struct thread_id thread = g_array_index(threads, struct thread_id, i);
        struct thread_status status;
        struct census census = {0};
        if (!status_read(host, thread.tid, &status))
            continue;
        if (thread.pid != mapped && census_take(&census, host, thread, status.name, time, records))
            mapped = thread.pid;
        else
            g_ptr_array_add(records, census_name(thread, status.name, time));
        census_deinit(&census);
    }
}
