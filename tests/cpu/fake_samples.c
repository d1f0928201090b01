#include "cpu/fake_samples.h"

#include "test.h"

#include <unistd.h>

static struct fake_event *event_at(const struct fake_pmu *fake, unsigned fd)
{
    return &g_array_index(fake->events, struct fake_event, fd);
}

static double rate_in(const struct fake_work *work, const struct perf_event_attr *attr)
{
    uint64_t config = attr->config;
    // The generic cycles and instructions are the first two.
    if (attr->type == PERF_TYPE_HARDWARE)
        return (uint32_t)config <= PERF_COUNT_HW_INSTRUCTIONS ? work->rates[(uint32_t)config].per_ns
                                                              : 0;
    for (const struct fake_rate *rate = work->rates; rate->config; rate++)
        if (rate->config == config)
            return rate->per_ns;
    return attr->type == PERF_TYPE_SOFTWARE;
}

static bool is_open(const struct fake_event *event, unsigned fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%u", fd);
    g_autofree char *file = g_file_read_link(link, NULL);
    g_autofree char *name = g_strdup_printf("/memfd:event-%u ", event->number);
    return file && g_str_has_prefix(file, name);
}

static bool find_ring(struct fake_event *event)
{
    g_autofree char *maps = NULL, *name = g_strdup_printf("/memfd:event-%u ", event->number);
    if (event->ring || !g_file_get_contents("/proc/self/maps", &maps, NULL, NULL))
        return event->ring;
    char *at = strstr(maps, name);
    if (!at)
        return false;
    while (at > maps && at[-1] != '\n')
        at--;
    uint64_t start = g_ascii_strtoull(at, &at, 16);
    event->ring = (struct perf_event_mmap_page *)(uintptr_t)start; // NOLINT(*-no-int-to-ptr)
    event->ring_size = g_ascii_strtoull(at + 1, NULL, 16) - start - getpagesize();
    return true;
}

static void put(GArray *words, uint64_t present, uint64_t word)
{
    if (present)
        g_array_append_val(words, word);
}

static int by_number(const void *a, const void *b)
{
    return (int)(*(struct fake_event *const *)a)->number -
           (int)(*(struct fake_event *const *)b)->number;
}

/** In the order in which they joined. */
static GPtrArray *members_of(const struct fake_pmu *fake, unsigned group)
{
    GPtrArray *members = g_ptr_array_new();
    for (unsigned fd = 0; fd < fake->events->len; fd++)
        if (event_at(fake, fd)->group == group)
            g_ptr_array_add(members, event_at(fake, fd));
    g_ptr_array_sort(members, by_number);
    return members;
}

static void write_sample(struct fake_event *event, const GPtrArray *members, uint64_t time,
                         uint64_t period, const struct fake_work *work)
{
    const struct perf_event_attr *attr = &event->attr;
    uint64_t has = attr->sample_type;
    bool of_instructions = attr->config == 0x100 || attr->config == 0x1c0 || attr->config == 0xc0;
    bool is_precise = attr->precise_ip || attr->type == FAKE_IBS_TYPE;
    union perf_mem_data_src source = {.mem_op = PERF_MEM_OP_LOAD,
                                      .mem_lvl = PERF_MEM_LVL_HIT | PERF_MEM_LVL_LOC_RAM};
    g_autoptr(GArray) words = g_array_new(false, true, sizeof(uint64_t));
    g_array_set_size(words, 1);
    put(words, has & PERF_SAMPLE_IP, is_precise && !of_instructions ? work->culprit : work->ip);
    put(words, has & PERF_SAMPLE_TID, (uint64_t)event->pid << 32 | (uint32_t)event->pid);
    put(words, has & PERF_SAMPLE_TIME, time);
    put(words, has & PERF_SAMPLE_ADDR, work->address);
    put(words, has & PERF_SAMPLE_PERIOD, period);
    put(words, has & PERF_SAMPLE_READ, members->len);
    for (unsigned i = 0; i < members->len; i++)
        put(words, has & PERF_SAMPLE_READ,
            (uint64_t)((struct fake_event *)members->pdata[i])->count);
    put(words, has & PERF_SAMPLE_BRANCH_STACK, work->branch_count);
    if (has & PERF_SAMPLE_BRANCH_STACK)
        g_array_append_vals(words, work->branches, 3 * work->branch_count);
    put(words, has & PERF_SAMPLE_WEIGHT, work->latency);
    put(words, has & PERF_SAMPLE_DATA_SRC, source.val);
    struct perf_event_header header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                                       words->len * sizeof(uint64_t)};
    memcpy(words->data, &header, sizeof header);

    struct perf_event_mmap_page *ring = event->ring;
    assert_true(ring->data_head - ring->data_tail + header.size <= event->ring_size);
    for (unsigned i = 0; i < header.size; i++)
        ((char *)ring)[getpagesize() + ring->data_head++ % event->ring_size] = words->data[i];
}

static void run_group(const struct fake_pmu *fake, unsigned group, uint64_t time,
                      const struct fake_work *work)
{
    g_autoptr(GPtrArray) members = members_of(fake, group);
    // A group's turn lasts for one period of its timer.
    const struct perf_event_attr *last =
        &((struct fake_event *)members->pdata[members->len - 1])->attr;
    double ns = last->type == PERF_TYPE_SOFTWARE ? (double)last->sample_period : FAKE_TICK_NS;
    for (unsigned i = 0; i < members->len; i++) {
        struct fake_event *member = members->pdata[i];
        member->count += ns * rate_in(work, &member->attr);
    }
    for (unsigned i = 0; i < members->len; i++) {
        struct fake_event *member = members->pdata[i];
        uint64_t has = member->attr.sample_type;
        uint64_t period = has & PERF_SAMPLE_BRANCH_STACK ? work->branch_count
                          : has & PERF_SAMPLE_DATA_SRC
                              ? work->latency
                              : (uint64_t)(FAKE_TICK_NS * rate_in(work, &member->attr));
        if (member->attr.sample_period && period && find_ring(member))
            write_sample(member, members, time, period, work);
    }
}

void fake_samples_tick(struct fake_pmu *fake, pid_t tid, uint64_t time, unsigned held,
                       const struct fake_work *work)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (unsigned fd = 0; fd < fake->events->len && !fake->cpu.starved; fd++) {
        const struct fake_event *sampler = event_at(fake, fd);
        if (sampler->pid != tid || !sampler->attr.sample_period || !is_open(sampler, fd))
            continue;
        g_autoptr(GPtrArray) members = members_of(fake, sampler->group);
        struct fake_event *leader = members->pdata[0];
        if (leader->kind >= 0 && ((unsigned)leader->kind != work->kind ||
                                  !fake_pmu_fits(fake, leader, held + fake->cpu.watchdog)))
            continue;
        if (sampler->attr.sample_type & PERF_SAMPLE_READ)
            g_ptr_array_add(waiting, leader);
        else
            run_group(fake, leader->group, time, work);
    }
    if (waiting->len)
        run_group(fake, ((struct fake_event *)waiting->pdata[fake->turn++ % waiting->len])->group,
                  time, work);
}
