#include "counters.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/resource.h>

/** As read() gives a group. */
struct group_values {
    uint64_t count, enabled_ns, running_ns;
    uint64_t values[GROUP_SIZE];
};

static const char *obstacle_of(const struct planned *event, int code)
{
    switch (code) {
    case EACCES:
    case EPERM:
        return event->kernel ? "counting in the kernel takes root, or kernel.perf_event_paranoid=1"
                             : "perf events are refused; `stallmap machine` says how to allow them";
    case ENOSYS:
        return "the kernel has no perf events";
    case EMFILE:
    case ENFILE:
        return "there are too many open files; raise `ulimit -n`";
    default:
        return "this machine has no counter for it";
    }
}

static void shrink(const struct kernel *kernel, struct group *group, unsigned count)
{
    for (; group->count > count; group->count--)
        kernel->close(group->members[group->count - 1].fd, group->members[group->count - 1].page);
}

static int open_term(const struct plan *plan, const struct planned *event, const struct term *term,
                     const struct group *group)
{
    // The kernel checks that a group fits only if it is to be enabled. An exec closes it first.
    struct perf_event_attr attr = {.type = term->type,
                                   .config = term->config,
                                   .config1 = term->config1,
                                   .read_format = PERF_FORMAT_GROUP |
                                                  PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING,
                                   .disabled = !group->count,
                                   .enable_on_exec = !group->count,
                                   .exclude_user = !event->user,
                                   .exclude_kernel = !event->kernel,
                                   .exclude_hv = !event->user || !event->kernel};
    return plan->kernel->open(&attr, group->count ? group->members[0].fd : -1);
}

/** Puts all of an event's terms into a group, or none. Returns 0 or an errno. */
static int join(const struct plan *plan, uint32_t index, struct group *group)
{
    const struct planned *event = &plan->events[index];
    const struct term *terms = event->terms[group->kind];
    unsigned before = group->count;
    for (unsigned i = 0; i < MAX_TERMS && terms[i].weight; i++) {
        errno = ENOSPC;
        int fd = group->count < GROUP_SIZE ? open_term(plan, event, &terms[i], group) : -1;
        if (fd < 0) {
            int code = errno;
            shrink(plan->kernel, group, before);
            return code;
        }
        group->members[group->count++] = (struct member){fd, NULL, index, terms[i].weight, !i};
    }
    return 0;
}

static int place(struct counters *counters, uint32_t index, unsigned kind)
{
    enum source source = counters->plan->events[index].source;
    struct group *group = counters->groups;
    for (; group < counters->groups + counters->group_count; group++)
        if (group->kind == kind && group->source == source && !join(counters->plan, index, group))
            return 0;
    *group = (struct group){.kind = kind, .source = source};
    int code = join(counters->plan, index, group);
    counters->group_count += !code;
    return code;
}

static void start(const struct plan *plan, struct group *group)
{
    const struct kernel *kernel = plan->kernel;
    // A thread may move to a kind of core with fewer counters just as it reads one, which faults.
    bool reads_itself = group->source == SOURCE_CORE && plan->cores.count == 1;
    for (unsigned i = 0; reads_itself && i < group->count; i++)
        group->members[i].page = kernel->map(group->members[i].fd);
    if (!kernel->enable(group->members[0].fd))
        shrink(kernel, group, 0);
}

void counters_init(struct counters *counters, struct plan *plan)
{
    *counters = (struct counters){.plan = plan};
    for (uint32_t i = 0; i < plan->count; i++) {
        struct planned *event = &plan->events[i];
        counters->needs_usage |= event->source >= SOURCE_FAULTS;
        unsigned kinds =
            event->source == SOURCE_CORE ? plan->cores.count : event->source == SOURCE_PERF;
        for (unsigned kind = 0; kind < kinds; kind++) {
            int code = event->terms[kind][0].weight ? place(counters, i, kind) : 0;
            if (code)
                event->obstacle = obstacle_of(event, code);
        }
    }
    for (unsigned i = 0; i < counters->group_count; i++)
        start(plan, &counters->groups[i]);
}

void counters_deinit(struct counters *counters)
{
    for (; counters->group_count; counters->group_count--)
        shrink(counters->plan->kernel, &counters->groups[counters->group_count - 1], 0);
}

void counters_disown(struct counters *counters)
{
    for (unsigned i = 0; i < counters->group_count; i++)
        for (unsigned j = 0; j < GROUP_SIZE; j++)
            counters->groups[i].members[j].page = NULL;
    counters_deinit(counters);
}

/** The time since the kernel last wrote a page. */
static uint64_t page_age(const struct kernel *kernel,
                         const volatile struct perf_event_mmap_page *page)
{
    uint64_t ticks = kernel->read_ticks(), shift = page->time_shift, factor = page->time_mult;
    if (page->cap_user_time_short)
        ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
    uint64_t low_ticks = ticks & ((UINT64_C(1) << shift) - 1);
    return page->time_offset + (ticks >> shift) * factor + (low_ticks * factor >> shift);
}

/** The protocol of linux/perf_event.h. False if the event is off its counter, or if it shares one
 * and the page cannot tell for how long. */
static bool read_page(const struct kernel *kernel, const volatile struct perf_event_mmap_page *page,
                      unsigned member, struct group_values *out)
{
    uint32_t sequence;
    do {
        sequence = page->lock;
        atomic_signal_fence(memory_order_seq_cst);
        uint32_t index = page->index, unused_bits = 64 - page->pmc_width;
        uint64_t enabled = page->time_enabled, running = page->time_running, raw;
        if (!page->cap_user_rdpmc || !index || (enabled != running && !page->cap_user_time) ||
            !kernel->read_counter(index - 1, &raw))
            return false;
        out->values[member] =
            page->offset + (uint64_t)((int64_t)(raw << unused_bits) >> unused_bits);
        if (!member) {
            uint64_t age = page->cap_user_time ? page_age(kernel, page) : 0;
            out->enabled_ns = enabled + age;
            out->running_ns = running + age;
        }
        atomic_signal_fence(memory_order_seq_cst);
    } while (page->lock != sequence);
    return true;
}

/** Groups may come to take turns, and scaling them needs times that are up to date. */
static bool may_use_page(const struct counters *counters, const struct perf_event_mmap_page *page)
{
    return page && (page->cap_user_time || counters->group_count == 1);
}

static bool read_group(const struct counters *counters, const struct group *group,
                       struct group_values *out)
{
    const struct kernel *kernel = counters->plan->kernel;
    unsigned done = 0;
    while (done < group->count && may_use_page(counters, group->members[done].page) &&
           read_page(kernel, group->members[done].page, done, out))
        done++;
    ssize_t size = offsetof(struct group_values, values) + group->count * sizeof *out->values;
    return done == group->count ||
           (kernel->read(group->members[0].fd, out, size) == size && out->count == group->count);
}

/* With several kinds of core, an event has a group on each. All are enabled all the time, and
 * their running times add up. */
static void read_groups(const struct counters *counters, enum source source,
                        struct snapshot *snapshot)
{
    uint32_t failed = 0;
    for (unsigned i = 0; i < counters->group_count; i++) {
        const struct group *group = &counters->groups[i];
        struct group_values read = {0};
        if (group->source != source)
            continue;
        bool succeeded = read_group(counters, group, &read);
        for (unsigned j = 0; j < group->count; j++) {
            const struct member *member = &group->members[j];
            struct board_count *event = &snapshot->events[member->event];
            uint32_t bit = 1U << member->event;
            if (!(snapshot->valid & bit))
                event->enabled_ns = event->missed_ns = read.enabled_ns;
            if (member->opens_event)
                event->missed_ns -= read.running_ns;
            event->count += member->weight * read.values[j];
            snapshot->valid |= bit;
            failed |= succeeded ? 0 : bit;
        }
    }
    snapshot->valid &= ~failed;
}

static uint64_t usage_count(const struct rusage *usage, enum source source)
{
    if (source == SOURCE_SWITCHES)
        return usage->ru_nvcsw + usage->ru_nivcsw;
    return (source != SOURCE_MAJOR_FAULTS ? usage->ru_minflt : 0) +
           (source != SOURCE_MINOR_FAULTS ? usage->ru_majflt : 0);
}

void counters_read_kernel(const struct counters *counters, struct snapshot *snapshot)
{
    struct rusage usage;
    bool has_usage = counters->needs_usage && getrusage(RUSAGE_THREAD, &usage) == 0;
    for (unsigned i = 0; i < counters->plan->count; i++) {
        enum source source = counters->plan->events[i].source;
        if (source == SOURCE_CLOCK)
            snapshot->events[i].count = clock_thread_cpu();
        else if (source >= SOURCE_FAULTS && has_usage)
            snapshot->events[i].count = usage_count(&usage, source);
        else
            continue;
        snapshot->valid |= 1U << i;
    }
    read_groups(counters, SOURCE_PERF, snapshot);
}

void counters_read_cores(const struct counters *counters, struct snapshot *snapshot)
{
    read_groups(counters, SOURCE_CORE, snapshot);
}

void snapshot_add_call(const struct plan *plan, const struct snapshot *begin,
                       const struct snapshot *end, uint64_t wall_ns, struct board_totals *totals)
{
    for (unsigned i = 0; i < plan->count; i++) {
        const struct board_count *from = &begin->events[i], *to = &end->events[i];
        struct board_count call = {0, wall_ns ?: 1, wall_ns ?: 1};
        if ((begin->valid & end->valid) >> i & 1)
            call = (struct board_count){to->count - from->count, to->enabled_ns - from->enabled_ns,
                                        to->missed_ns - from->missed_ns};
        board_count_add(&totals->events[i], &call);
    }
    totals->wall_ns += wall_ns;
    totals->calls++;
}
