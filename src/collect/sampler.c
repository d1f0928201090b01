#include "collect/sampler.h"

#include "base/clock.h"
#include "base/table.h"
#include "collect/census.h"
#include "collect/cycle_clock.h"
#include "collect/ring.h"
#include "collect/sample_attr.h"
#include "host/perf_access.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

enum {
    // The kernel's limit. A sample takes this much of its ring, however little it copies.
    MAX_STACK_SIZE = 65528,
    FAULT_STACK_SIZE = 16384,
    FAULT_PERIOD = 251, /* prime, so as not to fall in step with a program's pattern */
    // At that period, a whole array of huge pages draws no sample. So where it matters who touched
    // them first, a second event samples often and copies little.
    TOUCH_STACK_SIZE = 256,
    TOUCH_PERIOD = 7,
    HUGE_PAGE_BITS = 21,
    RECENT_TOUCHES = 4096,
    MIN_SAMPLES_IN_RING = 8,
    MAX_RING_SIZE = 8 << 20,
    MIN_RING_SIZE = 64 << 10,
    ALL_RINGS_SIZE = 64 << 20,
    MAX_JOIN_PASSES = 8,
};

struct cpu_events {
    int cpu;
    int time_fd;        /* owns the ring */
    uint64_t last_time; /* of the latest time sample */
    uint32_t clock;     /* the meter for its kind of core, or 0 */
    struct cycle_clock cycles;
    struct ring ring;
};

struct sampler {
    const struct host *host;
    const struct meter_plan *plan;
    pid_t pid;
    struct sampling settings;
    bool build_ids;         /* kernels from 5.12 on put them in mapping records */
    GArray *cpus;           /* struct cpu_events */
    GArray *other_fds;      /* of the events that write to those rings */
    struct table fault_ids; /* their periods */
    struct table asked_ids; /* their meters */
    bool has_nodes;
    double cycle_ns;                  /* before the run, if it samples on cycles */
    uint64_t touches[RECENT_TOUCHES]; /* hashes of a thread, a huge page and about a second */
    GArray *polls;                    /* struct pollfd: the caller's, then one for each CPU */
};

/* A `tid` of 0 is this thread, whose events only hold the rings, and are never enabled. */
static int open_event(const struct sampler *sampler, struct perf_event_attr *attr, pid_t tid,
                      int cpu)
{
    attr->enable_on_exec = tid && tid == sampler->pid;
    attr->inherit = tid != 0;
    return sampler->host->perf_open(sampler->host, attr, tid, cpu);
}

static int open_time_event(const struct sampler *sampler, pid_t tid, int cpu)
{
    struct perf_event_attr attr = sample_attr_for_time(&sampler->settings);
    attr.build_id = sampler->build_ids;
    return open_event(sampler, &attr, tid, cpu);
}

/** Takes an event's descriptor, and points it at a CPU's ring. False, with errno, on failure. */
static bool share_ring(struct sampler *sampler, int fd, const struct cpu_events *events)
{
    if (fd < 0)
        return false;
    g_array_append_val(sampler->other_fds, fd);
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, events->time_fd) == 0 &&
           (sampler->pid || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0);
}

/** Notes `value` in `ids` for the event's samples, if it opens. */
static void add_event(struct sampler *sampler, struct perf_event_attr *attr, pid_t tid,
                      const struct cpu_events *events, struct table *ids, uint64_t value)
{
    AUTO_FD int fd = open_event(sampler, attr, tid, events->cpu);
    uint64_t id;
    if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0 &&
        share_ring(sampler, take_fd(&fd), events))
        *table_at(ids, id) = value;
}

static void add_asked_event(struct sampler *sampler, pid_t tid, const struct cpu_events *events,
                            const struct meter *meter)
{
    struct perf_event_attr attr =
        sample_attr_for_asked(&sampler->settings, &meter->attr, FAULT_STACK_SIZE);
    add_event(sampler, &attr, tid, events, &sampler->asked_ids, meter->event.id);
}

static void add_fault_event(struct sampler *sampler, pid_t tid, const struct cpu_events *events,
                            unsigned period, uint32_t stack_size)
{
    struct perf_event_attr attr = sample_attr_for_faults(&sampler->settings, period, stack_size);
    add_event(sampler, &attr, tid, events, &sampler->fault_ids, period);
}

/** These are extras: the run goes on without them. */
static void add_other_events(struct sampler *sampler, pid_t tid, const struct cpu_events *events)
{
    if (!tid)
        return;
    add_fault_event(sampler, tid, events, FAULT_PERIOD, FAULT_STACK_SIZE);
    if (sampler->has_nodes)
        add_fault_event(sampler, tid, events, TOUCH_PERIOD, TOUCH_STACK_SIZE);
    for (unsigned i = 0; i < sampler->plan->meters->len; i++) {
        const struct meter *meter = sampler->plan->meters->pdata[i];
        if (meter->event.role == METER_ASKED &&
            (!meter->unit || pmu_has_cpu(meter->unit, events->cpu)))
            add_asked_event(sampler, tid, events, meter);
    }
}

static uint32_t clock_of(const struct meter_plan *plan, int cpu)
{
    for (unsigned i = 0; i < plan->meters->len; i++) {
        const struct meter *meter = plan->meters->pdata[i];
        if (meter->event.role == METER_CLOCK && pmu_has_cpu(meter->unit, cpu))
            return meter->event.id;
    }
    return 0;
}

static void cpu_events_deinit(void *pointer)
{
    struct cpu_events *events = pointer;
    ring_deinit(&events->ring);
    fd_release(&events->time_fd);
}

static void close_fd(void *fd)
{
    fd_release(fd);
}

static void set_ring_size(struct sampling *settings, size_t size)
{
    settings->ring_size = size;
    settings->stack_size = MIN(size / MIN_SAMPLES_IN_RING, MAX_STACK_SIZE);
}

enum attempt {
    OPENED,
    EVENT_REFUSED,
    RING_REFUSED
};

/** Opens every CPU with the present settings. A failure leaves its reason in `*code`. */
static enum attempt open_cpus(struct sampler *sampler, int cpu_count, int *code)
{
    g_array_set_size(sampler->other_fds, 0);
    g_array_set_size(sampler->cpus, 0);
    if (sampler->settings.cycles && sampler->cycle_ns == 0)
        sampler->cycle_ns = perf_access_cycle_ns(sampler->host);
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        AUTO_FD int fd = open_time_event(sampler, sampler->pid, cpu);
        struct cpu_events events = {.cpu = cpu, .clock = clock_of(sampler->plan, cpu)};
        bool opened = fd >= 0 && ring_init(&events.ring, fd, sampler->settings.ring_size);
        *code = errno;
        if (!opened && *code == ENODEV)
            continue; // offline
        if (!opened)
            return fd < 0 ? EVENT_REFUSED : RING_REFUSED;
        events.time_fd = take_fd(&fd);
        cycle_clock_init(&events.cycles, sampler->cycle_ns);
        add_other_events(sampler, sampler->pid, &events);
        g_array_append_val(sampler->cpus, events);
    }
    return sampler->cpus->len ? OPENED : EVENT_REFUSED;
}

/** Gives up whatever may have caused the failure. False when there is nothing left to give up. */
static bool settle_for_less(struct sampler *sampler, enum attempt failure, int code)
{
    struct sampling *settings = &sampler->settings;
    if (failure == RING_REFUSED) {
        if (settings->ring_size <= MAX(MIN_RING_SIZE, (size_t)getpagesize()))
            return false;
        set_ring_size(settings, settings->ring_size / 2);
    } else if ((code == EACCES || code == EPERM) && settings->kernel) {
        settings->kernel = false;
    } else if (code == EINVAL && sampler->build_ids) {
        sampler->build_ids = false;
    } else if (settings->cycles) {
        settings->cycles = false;
        sampler->build_ids = true;
    } else {
        return false;
    }
    return true;
}

static struct error *open_best(struct sampler *sampler)
{
    int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
    size_t ring_size = MAX_RING_SIZE;
    while (ring_size * cpu_count > ALL_RINGS_SIZE &&
           ring_size / 2 > (size_t)MAX_STACK_SIZE * MIN_SAMPLES_IN_RING)
        ring_size /= 2;
    set_ring_size(&sampler->settings, ring_size);

    int code = 0;
    for (enum attempt result; (result = open_cpus(sampler, cpu_count, &code)) != OPENED;) {
        if (settle_for_less(sampler, result, code))
            continue;
        errno = code;
        if (result == EVENT_REFUSED)
            return error_from_errno("perf_event_open");
        return error_create("the buffers of perf events could not be mapped: raise `ulimit -l` or "
                            "kernel.perf_event_mlock_kb");
    }
    return NULL;
}

struct error *sampler_create(const struct host *host, pid_t pid, uint32_t frequency,
                             const struct meter_plan *plan, struct sampler **out)
{
    AUTO(sampler) sampler = g_new(struct sampler, 1);
    uint32_t allowed = perf_access_max_frequency(host);
    g_autofree char *nodes = host_read(host, "/sys/devices/system/node/has_memory");
    *sampler = (struct sampler){
        .host = host,
        .has_nodes = nodes && strpbrk(nodes, "-,"),
        .plan = plan,
        .pid = pid,
        .settings = {.cycles = plan->cycles, .kernel = true, .frequency = MIN(frequency, allowed)},
        .build_ids = true,
        .cpus = g_array_new(false, false, sizeof(struct cpu_events)),
        .other_fds = g_array_new(false, false, sizeof(int)),
        .polls = g_array_new(false, true, sizeof(struct pollfd))};
    g_array_set_clear_func(sampler->cpus, cpu_events_deinit);
    g_array_set_clear_func(sampler->other_fds, close_fd);
    TRY(open_best(sampler));
    g_array_set_size(sampler->polls, 1);
    for (unsigned i = 0; i < sampler->cpus->len; i++) {
        struct pollfd ring = {g_array_index(sampler->cpus, struct cpu_events, i).time_fd, POLLIN,
                              0};
        g_array_append_val(sampler->polls, ring);
    }
    *out = g_steal_pointer(&sampler);
    return NULL;
}

const struct sampling *sampler_settings(const struct sampler *sampler)
{
    return &sampler->settings;
}

void sampler_wait(struct sampler *sampler, int other_fd, int milliseconds)
{
    struct pollfd *polls = (struct pollfd *)sampler->polls->data;
    polls[0] = (struct pollfd){other_fd, POLLIN, 0};
    poll(polls, sampler->polls->len, milliseconds);
    // An event hangs up while its process is still exiting, and would wake us without end.
    for (unsigned i = 1; i < sampler->polls->len; i++)
        if (polls[i].revents & POLLHUP)
            polls[i].fd = -1;
}

/** The meter of an event that was asked for, or NULL. */
static const struct meter *asked_meter(const struct sampler *sampler, uint64_t event_id)
{
    uint64_t id = table_get(&sampler->asked_ids, event_id);
    return id ? sampler->plan->meters->pdata[id - 1] : NULL;
}

static struct perf_record *parse(void *context, struct reader bytes)
{
    const struct sampler *sampler = context;
    struct reader peek = bytes;
    reader_bytes(&peek, sizeof(struct perf_event_header));
    uint64_t id = reader_u64(&peek);
    const struct meter *meter = asked_meter(sampler, id);
    bool is_cycles = sampler->settings.cycles && !table_get(&sampler->fault_ids, id);
    return perf_record_parse(bytes, meter ? meter->attr.freq : is_cycles);
}

static void weigh(const struct sampler *sampler, struct cpu_events *cpu, struct perf_record *record)
{
    struct perf_sample *sample = &record->sample;
    const struct meter *asked = asked_meter(sampler, sample->event_id);
    if (asked) {
        sample->is_asked = true;
        sample->meter = asked->event.id;
        sample->weight = asked->attr.freq ? sample->weight : asked->attr.sample_period;
        return;
    }
    uint64_t faults = table_get(&sampler->fault_ids, sample->event_id), cycles = sample->weight;
    sample->is_fault = faults;
    sample->only_for_data = faults == TOUCH_PERIOD || (faults && sampler->settings.kernel);
    sample->weight = faults == TOUCH_PERIOD ? 0 : faults ?: sample_attr_period_ns(&sampler->settings);
    if (sample->is_fault)
        return;
    sample->meter = cpu->clock;
    if (sampler->settings.cycles && sampler->cycle_ns > 0)
        sample->weight = cycle_clock_weigh(&cpu->cycles, record->tid, record->time, cycles);
    cpu->last_time = record->time;
}

static bool repeats_a_touch(struct sampler *sampler, const struct perf_record *record)
{
    if (record->type != PERF_RECORD_SAMPLE || !record->sample.is_fault || record->sample.weight)
        return false;
    uint64_t hash = table_hash(table_hash(record->sample.address >> HUGE_PAGE_BITS) + record->tid) +
                    (record->time >> 30 << 32);
    uint64_t *recent = &sampler->touches[hash % RECENT_TOUCHES], before = *recent;
    *recent = hash;
    return before == hash;
}

void sampler_drain(struct sampler *sampler, GPtrArray *records)
{
    for (unsigned i = 0; i < sampler->cpus->len; i++) {
        struct cpu_events *cpu = &g_array_index(sampler->cpus, struct cpu_events, i);
        // A ring that fills as fast as it is emptied must not starve the others.
        size_t taken = 0;
        for (struct perf_record *record;
             taken < 2 * cpu->ring.size && (record = ring_take(&cpu->ring, parse, sampler));) {
            if (record->type == PERF_RECORD_SAMPLE)
                weigh(sampler, cpu, record);
            taken += record->footprint;
            if (repeats_a_touch(sampler, record))
                perf_record_destroy(record);
            else
                g_ptr_array_add(records, record);
        }
    }
}

cpu_set_t sampler_busy_cpus(const struct sampler *sampler, uint64_t since)
{
    cpu_set_t busy;
    CPU_ZERO(&busy);
    for (unsigned i = 0; i < sampler->cpus->len; i++) {
        const struct cpu_events *events = &g_array_index(sampler->cpus, struct cpu_events, i);
        if (events->last_time >= since)
            CPU_SET(events->cpu, &busy);
    }
    return busy;
}

/** Returns 0, or an errno. */
static int join_thread(struct sampler *sampler, pid_t tid)
{
    for (unsigned i = 0; i < sampler->cpus->len; i++) {
        const struct cpu_events *events = &g_array_index(sampler->cpus, struct cpu_events, i);
        if (!share_ring(sampler, open_time_event(sampler, tid, events->cpu), events))
            return errno == ESRCH ? 0 : errno;
        add_other_events(sampler, tid, events);
    }
    return 0;
}

/** Leaves in `threads` those that have no events yet, and marks them as having them. */
static void keep_new_threads(struct sampler *sampler, GArray *threads, GHashTable *joined,
                             GPtrArray *records)
{
    // A thread whose birth the kernel recorded has inherited its parent's events.
    unsigned first = records->len, kept = 0;
    sampler_drain(sampler, records);
    for (unsigned i = first; i < records->len; i++) {
        const struct perf_record *record = records->pdata[i];
        if (record->type == PERF_RECORD_FORK)
            g_hash_table_add(joined, GUINT_TO_POINTER(record->tid));
    }
    for (unsigned i = 0; i < threads->len; i++) {
        struct thread_id thread = g_array_index(threads, struct thread_id, i);
        if (g_hash_table_add(joined, GINT_TO_POINTER(thread.tid)))
            g_array_index(threads, struct thread_id, kept++) = thread;
    }
    g_array_set_size(threads, kept);
}

struct error *sampler_join(struct sampler *sampler, pid_t pid, GPtrArray *records)
{
    uint64_t start = clock_now();
    g_autoptr(GHashTable) joined = g_hash_table_new(NULL, NULL);
    unsigned missed = 0;
    int code = 0;
    for (int pass = 0, found = 1; found && pass < MAX_JOIN_PASSES; pass++) {
        g_autoptr(GArray) threads = family_list(sampler->host, &pid, 1);
        keep_new_threads(sampler, threads, joined, records);
        found = (int)threads->len;
        for (unsigned i = 0; i < threads->len; i++) {
            int result = join_thread(sampler, g_array_index(threads, struct thread_id, i).tid);
            missed += result != 0;
            code = result ?: code;
        }
    }
    g_autoptr(GArray) threads = family_list(sampler->host, &pid, 1);
    census_take_all(sampler->host, threads, start, records);
    if (!missed)
        return NULL;
    errno = code;
    return error_advise(
        error_from_errno("%u of %u threads were not sampled", missed, g_hash_table_size(joined)),
        code == EMFILE ? "raise `ulimit -Hn`" : "record as root to include them");
}

void sampler_destroy(struct sampler *sampler)
{
    g_array_unref(sampler->other_fds);
    table_deinit(&sampler->fault_ids);
    table_deinit(&sampler->asked_ids);
    g_array_unref(sampler->cpus);
    g_array_unref(sampler->polls);
    g_free(sampler);
}
