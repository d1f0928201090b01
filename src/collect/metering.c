#include "collect/metering.h"

#include "collect/ring.h"
#include "process/activity.h"

#include <sys/resource.h>

enum {
    SAMPLES_TO_BE_BUSY = 4, /* a briefer thread is not worth the system calls */
    MOST_THREADS = 64,
    OPENINGS_IN_A_DRAIN = 16, /* of meters: the rings of time must not wait */
    IDLE_NS = 1000000000,
    LOOK_INTERVAL_NS = 100000000,
    // The kernel reloads every counter at each context switch, and in a guest each write traps.
    SHORTEST_STAY_NS = 100000,
    FREE_SWITCHES = 50, /* as when a program starts */
    RING_SIZE = 8 << 10,
    BRANCH_RING_SIZE = 16 << 10,
    MOST_HELD_BACK = 2 << 20,
};

/** A meter in one thread. Each has a ring of its own, so its samples need no ids. */
struct outlet {
    struct metering *metering;
    const struct meter *meter;
    struct meter_fds fds;
    struct ring ring;
    uint64_t last_time; /* of a group's last reading, or 0 */
    uint64_t last[PMU_GROUP_LIMIT];
};

struct thread {
    unsigned samples;
    uint64_t last_time;
    uint64_t next_look;
    struct activity activity; /* as of the last look */
    bool restless;            /* it leaves its CPU too often */
    bool exited;
    unsigned tried;     /* of the plan's meters */
    GPtrArray *outlets; /* NULL until it is busy */
};

struct metering {
    struct meter_plan *plan;
    GHashTable *threads; /* by tid */
    unsigned announced;  /* of the plan's meters */
    unsigned busy_threads;
    long spare_fds;
    uint64_t now;   /* the time of the latest sample */
    bool by_thread; /* some meters are */
    int held_fd;
    struct ring held;
};

static void outlet_destroy(struct outlet *outlet)
{
    outlet->metering->spare_fds += outlet->fds.count;
    ring_deinit(&outlet->ring);
    meter_close(&outlet->fds);
    g_free(outlet);
}
DEFINE_AUTO(outlet)

static void thread_destroy(void *item)
{
    struct thread *thread = item;
    g_clear_pointer(&thread->outlets, g_ptr_array_unref);
    g_free(thread);
}

static rlim_t limit_of(int resource)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

/** The rings of time take all the locked memory that they can get. */
static void hold_memory(struct metering *metering)
{
    const struct host *host = metering->plan->set->units[0].host;
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
    metering->held_fd = host->perf_open(host, &attr, 0, -1);
    size_t size = MOST_HELD_BACK;
    while (size > MAX(limit_of(RLIMIT_MEMLOCK) / 4, 2 * (size_t)getpagesize()))
        size /= 2;
    if (metering->held_fd >= 0)
        ring_init(&metering->held, metering->held_fd, size);
}

static void release_memory(struct metering *metering)
{
    ring_deinit(&metering->held);
    fd_release(&metering->held_fd);
    metering->held_fd = -1;
}

struct metering *metering_create(struct meter_plan *plan)
{
    struct metering *metering = g_new(struct metering, 1);
    *metering = (struct metering){plan, g_hash_table_new_full(NULL, NULL, NULL, thread_destroy),
                                  .spare_fds = (long)MIN(limit_of(RLIMIT_NOFILE), INT_MAX) / 4,
                                  .held_fd = -1};
    for (unsigned i = 0; i < plan->meters->len; i++)
        metering->by_thread |= meter_is_by_thread(plan->meters->pdata[i]);
    if (metering->by_thread)
        hold_memory(metering);
    return metering;
}

void metering_destroy(struct metering *metering)
{
    release_memory(metering);
    g_hash_table_unref(metering->threads);
    g_free(metering);
}

static void observe(struct metering *metering, const struct perf_record *record)
{
    void *tid = GUINT_TO_POINTER(record->tid);
    struct thread *thread = g_hash_table_lookup(metering->threads, tid);
    if (record->type == PERF_RECORD_EXIT && thread)
        thread->exited = true;
    if (record->type != PERF_RECORD_SAMPLE || !perf_sample_is_time(&record->sample))
        return;
    if (!thread)
        g_hash_table_insert(metering->threads, tid, thread = g_new0(struct thread, 1));
    thread->samples += thread->samples < SAMPLES_TO_BE_BUSY;
    thread->last_time = MAX(thread->last_time, record->time);
    metering->now = MAX(metering->now, record->time);
}

/** Puts what a group counted since its last reading after the record's bytes. False if that is not
 * known. */
static bool subtract_last(struct outlet *outlet, struct perf_metered *metered, uint64_t *values)
{
    struct reader totals = metered->fields.counters;
    unsigned count = outlet->meter->group.count;
    bool rose = reader_left(&totals) == (count + 1) * sizeof *values;
    for (unsigned i = 0; i < count; i++) {
        uint64_t total = reader_u64(&totals);
        rose &= total >= outlet->last[i];
        values[i] = total - outlet->last[i];
        outlet->last[i] = total;
    }
    metered->values = values;
    metered->since = outlet->last_time;
    metered->fields.period = outlet->meter->attr.sample_period;
    outlet->last_time = metered->fields.time;
    return rose && metered->since;
}

static struct perf_record *parse(void *context, struct reader bytes)
{
    struct outlet *outlet = context;
    const struct meter *meter = outlet->meter;
    struct raw_record raw = {.type = reader_u32(&bytes)};
    raw.misc = reader_u16(&bytes);
    reader_u16(&bytes);
    if (raw.type != PERF_RECORD_SAMPLE) {
        // Samples were lost or throttled, so the next stands for more than a period.
        outlet->last_time = 0;
        return NULL;
    }
    size_t size = reader_left(&bytes), values_size = meter->group.count * sizeof(uint64_t);
    size_t footprint = sizeof(struct perf_record) + values_size + size;
    g_autofree struct perf_record *record = g_malloc(footprint);
    *record = (struct perf_record){RECORD_METERED, .footprint = footprint, .metered.meter = meter};
    raw.body = reader_over(memcpy(record->storage + meter->group.count, bytes.at, size), size);
    struct perf_metered *metered = &record->metered;
    if (!perf_fields_parse(&meter->attr, &raw, &metered->fields) ||
        metered->fields.mode != PERF_RECORD_MISC_USER)
        return NULL;
    record->pid = metered->fields.pid;
    record->tid = metered->fields.tid;
    record->time = metered->since = metered->fields.time;
    if (meter->event.role == METER_GROUP) {
        if (!subtract_last(outlet, metered, record->storage))
            return NULL;
        meter_plan_note(outlet->metering->plan, meter, metered->values);
    }
    return g_steal_pointer(&record);
}

/** A meter that is refused in a thread is left out there, which the report shows as coverage. */
static void open_outlet(struct metering *metering, struct thread *thread, pid_t tid,
                        const struct meter *meter)
{
    AUTO(outlet) outlet = g_new0(struct outlet, 1);
    outlet->metering = metering;
    outlet->meter = meter;
    if (metering->spare_fds <= meter->group.count || meter_open(meter, tid, &outlet->fds))
        return;
    metering->spare_fds -= outlet->fds.count;
    size_t size = meter->event.role == METER_BRANCHES ? BRANCH_RING_SIZE : RING_SIZE;
    if (ring_init(&outlet->ring, outlet->fds.fds[outlet->fds.count - 1],
                  MAX(size, (size_t)getpagesize())))
        g_ptr_array_add(thread->outlets, g_steal_pointer(&outlet));
}

static void look_at(const struct metering *metering, struct thread *thread, pid_t tid)
{
    thread->next_look = thread->last_time + LOOK_INTERVAL_NS;
    AUTO_FD int fd = activity_open(metering->plan->set->units[0].host, tid);
    struct activity now, before = thread->activity;
    if (fd < 0 || !activity_read(fd, &now))
        return;
    thread->restless = now.arrivals - before.arrivals >
                       FREE_SWITCHES + (now.run_ns - before.run_ns) / SHORTEST_STAY_NS;
    thread->activity = now;
}

static void strip(struct metering *metering, struct thread *thread)
{
    metering->busy_threads -= thread->outlets != NULL;
    g_clear_pointer(&thread->outlets, g_ptr_array_unref);
    thread->tried = 0;
}

static void equip(struct metering *metering, struct thread *thread, pid_t tid, unsigned *openings)
{
    if (thread->samples < SAMPLES_TO_BE_BUSY ||
        (!thread->outlets && metering->busy_threads == MOST_THREADS))
        return;
    if (thread->last_time >= thread->next_look)
        look_at(metering, thread, tid);
    if (thread->restless) {
        strip(metering, thread);
    } else if (!thread->outlets) {
        thread->outlets = g_ptr_array_new_with_free_func((GDestroyNotify)outlet_destroy);
        metering->busy_threads++;
    }
    while (thread->outlets && thread->tried < metering->announced &&
           *openings < OPENINGS_IN_A_DRAIN) {
        const struct meter *meter = metering->plan->meters->pdata[thread->tried++];
        *openings += meter_is_by_thread(meter);
        if (meter_is_by_thread(meter))
            open_outlet(metering, thread, tid, meter);
    }
}

static void drain_thread(const struct thread *thread, GPtrArray *records)
{
    for (unsigned i = 0; thread->outlets && i < thread->outlets->len; i++) {
        struct outlet *outlet = thread->outlets->pdata[i];
        for (struct perf_record *record; (record = ring_take(&outlet->ring, parse, outlet));)
            g_ptr_array_add(records, record);
    }
}

void metering_drain(struct metering *metering, GPtrArray *records)
{
    release_memory(metering);
    for (unsigned i = 0; metering->by_thread && i < records->len; i++)
        observe(metering, records->pdata[i]);
    meter_plan_review(metering->plan);
    // With a time of 0, a meter goes before every record that has not been passed on yet.
    for (const GPtrArray *meters = metering->plan->meters; metering->announced < meters->len;) {
        const struct meter *meter = meters->pdata[metering->announced++];
        g_ptr_array_add(
            records, perf_record_copy(&(struct perf_record){RECORD_METER, .metered.meter = meter}));
    }
    unsigned openings = 0;
    GHashTableIter all;
    g_hash_table_iter_init(&all, metering->threads);
    for (void *tid, *item; g_hash_table_iter_next(&all, &tid, &item);) {
        struct thread *thread = item;
        drain_thread(thread, records);
        if (!thread->exited && thread->last_time + IDLE_NS >= metering->now) {
            equip(metering, thread, GPOINTER_TO_INT(tid), &openings);
            continue;
        }
        strip(metering, thread);
        g_hash_table_iter_remove(&all);
    }
}
