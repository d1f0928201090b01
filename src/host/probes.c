#include "host/probes.h"

#include "base/clock.h"
#include "base/order.h"
#include "host/pages.h"

#include <math.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    LINE = 64,
    HUGE_PAGE = 2 << 20,
    BATCHES = 2048,
    FEWEST_BATCHES = 3,
    CHASE_STEPS = 4096,
    READ_BYTES = 1 << 20,
    VOLLEYS = 64,
    SPINS = 1 << 14,
    CHECKED_PAGES = 64,
    GATHERING_NS = 100000000,
};

struct real_probes {
    struct probes probes;
    const struct host *host;
    const struct topology *topology;
    char *mapping, *buffer;
    size_t mapped;
    /* Each loop goes on where the last one stopped, so as not to find its lines in a cache. */
    uint64_t chase_state;
    size_t read_offset;
};

/** What the threads of one measurement share. */
struct team {
    struct real_probes *real;
    void (*work)(struct team *team, unsigned member, double *result);
    unsigned count;
    size_t bytes;
    uint64_t duration_ns;
    atomic_uint ready;
    atomic_bool over;
    _Alignas(2 * LINE) atomic_uint ball;
};

struct member {
    struct team *team;
    unsigned index, cpu;
    double result;
    GThread *thread;
};

static void *run_member(void *pointer)
{
    struct member *member = pointer;
    struct team *team = member->team;
    if (!topology_pin(team->real->topology, member->cpu))
        team->over = true;
    team->ready++;
    uint64_t deadline = clock_now() + GATHERING_NS;
    while (team->ready < team->count && !team->over)
        if (clock_now() > deadline)
            team->over = true;
    if (!team->over)
        team->work(team, member->index, &member->result);
    return NULL;
}

/** Starts the work on each CPU at once, and sums the results. */
static double run_team(struct team *team, const unsigned *cpus)
{
    g_autofree struct member *members = g_new(struct member, team->count);
    for (unsigned i = 0; i < team->count; i++) {
        members[i] = (struct member){team, i, cpus[i], NAN, NULL};
        members[i].thread = g_thread_try_new("probe", run_member, &members[i], NULL);
    }
    double sum = 0;
    for (unsigned i = 0; i < team->count; i++) {
        g_clear_pointer(&members[i].thread, g_thread_join);
        sum += members[i].result;
    }
    return sum;
}

static int compare_times(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return rising(first, second);
}

/** The median nanoseconds of a batch, which leaves out those that were interrupted. */
static double time_batches(struct team *team, bool (*batch)(struct team *team, uint64_t deadline))
{
    uint64_t times[BATCHES], start = clock_now(), end = start + team->duration_ns;
    size_t count = 0;
    while (count < BATCHES && (start < end || count < FEWEST_BATCHES) &&
           batch(team, end + team->duration_ns)) {
        uint64_t now = clock_now();
        times[count++] = now - start;
        start = now;
    }
    qsort(times, count, sizeof *times, compare_times);
    size_t middle = count / 2;
    return count >= FEWEST_BATCHES ? (double)times[middle] : NAN;
}

/* The generator visits every line before it repeats one, and runs ahead of the loads. Each load
 * waits for the one before only because that one's byte is its index, so no ring need be built. */
static bool chase(struct team *team, G_GNUC_UNUSED uint64_t deadline)
{
    const uint8_t *buffer = (const uint8_t *)team->real->buffer;
    uint64_t state = team->real->chase_state, mask = team->bytes - 1, index = 0;
    for (int i = 0; i < CHASE_STEPS; i++) {
        state = state * 6364136223846793005U + UINT64_C(1442695040888963407) * LINE;
        const volatile uint8_t *line = buffer + (state & mask);
        __asm__("" : "+r"(line)); // keeps the additions out of the chain of loads
        index = line[index];
    }
    team->real->chase_state = state;
    return true;
}

static void time_chase(struct team *team, G_GNUC_UNUSED unsigned member, double *result)
{
    *result = time_batches(team, chase) / CHASE_STEPS;
}

typedef uint64_t half_line __attribute__((vector_size(LINE / 2)));

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
static void
read_bytes(const char *start, size_t size)
{
    half_line even = {0}, odd = {0};
    for (const half_line *at = (const half_line *)start, *end = at + size / sizeof *at; at < end;
         at += 4) {
        even |= at[0] | at[2];
        odd |= at[1] | at[3];
    }
    // The loads must have a use: GCC drops unused loads of vectors, even volatile ones.
    even |= odd;
    __asm__ volatile("" : : "r"(even[0] | even[1] | even[2] | even[3]) : "memory");
}

static bool read_on(struct team *team, G_GNUC_UNUSED uint64_t deadline)
{
    struct real_probes *real = team->real;
    size_t step = MIN(team->bytes, READ_BYTES);
    for (size_t done = 0; done < READ_BYTES; done += step) {
        real->read_offset = (real->read_offset + step) & (team->bytes - 1) & ~(step - 1);
        read_bytes(real->buffer + real->read_offset, step);
    }
    return true;
}

static void time_reading_alone(struct team *team, G_GNUC_UNUSED unsigned member, double *result)
{
    *result = READ_BYTES * 1e9 / time_batches(team, read_on);
}

/* No median here: a thread reads faster while another is interrupted. So one that had to share its
 * CPU gives no result. */
static void time_reading_together(struct team *team, unsigned member, double *result)
{
    size_t steps = team->bytes / team->count / READ_BYTES, done = 0;
    if (!steps)
        return;
    const char *part = team->real->buffer + member * steps * READ_BYTES;
    uint64_t used = clock_thread_cpu(), start = clock_now(), elapsed;
    do
        read_bytes(part + done++ % steps * READ_BYTES, READ_BYTES);
    while ((elapsed = clock_now() - start) < team->duration_ns);
    if (clock_thread_cpu() - used >= elapsed - elapsed / 5)
        *result = (double)done * READ_BYTES * 1e9 / (double)elapsed;
}

static bool return_ball(struct team *team, unsigned parity)
{
    for (int spin = 0; spin < SPINS; spin++) {
        unsigned seen = atomic_load_explicit(&team->ball, memory_order_acquire);
        if (seen % 2 == parity) {
            atomic_store_explicit(&team->ball, seen + 1, memory_order_release);
            return true;
        }
    }
    return false;
}

static bool rally(struct team *team, uint64_t deadline)
{
    for (int i = 0; i < VOLLEYS; i++)
        while (!return_ball(team, 0))
            if (clock_now() > deadline)
                return false;
    return true;
}

static void time_rally(struct team *team, unsigned member, double *result)
{
    if (member == 0) {
        *result = time_batches(team, rally) / (2 * VOLLEYS);
        team->over = true;
        return;
    }
    while (return_ball(team, 1) || !team->over)
        continue;
    *result = 0;
}

static void fill(struct team *team, G_GNUC_UNUSED unsigned member, double *result)
{
    // Offsets within a line. They vary, because a hypervisor may fold equal pages into one, and
    // some cores guess the value of a load and go on without it.
    uint64_t *words = (uint64_t *)team->real->buffer;
    for (size_t i = 0, count = team->bytes / sizeof *words; i < count; i++)
        words[i] = i * UINT64_C(0x9e3779b97f4a7c15) & UINT64_MAX / UINT8_MAX * (LINE - 1);
    *result = 0;
}

/** The number that follows `key` in one of the host's files, or NAN. */
static double number_in(const struct host *host, const char *path, const char *key)
{
    g_autofree char *text = host_read(host, "%s", path);
    const char *found = text ? strstr(text, key) : NULL;
    char *end;
    double value = found ? g_ascii_strtod(found + strlen(key), &end) : NAN;
    return found && end > found + strlen(key) ? value : NAN;
}

static bool lies_on(const struct real_probes *real, size_t bytes, unsigned node, bool if_unknown)
{
    uint64_t addresses[CHECKED_PAGES];
    int nodes[CHECKED_PAGES], strays = 0;
    for (size_t i = 0; i < CHECKED_PAGES; i++)
        addresses[i] = (uintptr_t)real->buffer + i * (bytes / CHECKED_PAGES);
    if (!pages_find_nodes(0, addresses, CHECKED_PAGES, nodes))
        return if_unknown;
    for (size_t i = 0; i < CHECKED_PAGES; i++)
        strays += nodes[i] >= 0 && nodes[i] != (int)real->topology->nodes[node].id;
    return strays <= CHECKED_PAGES / 32;
}

static void unmap(struct real_probes *real)
{
    if (real->mapping != MAP_FAILED)
        munmap(real->mapping, real->mapped);
}

static bool place(struct probes *probes, unsigned node, size_t bytes)
{
    struct real_probes *real = (struct real_probes *)probes;
    const struct topology *topology = real->topology;
    unmap(real);
    real->mapped = bytes + HUGE_PAGE;
    real->mapping =
        mmap(NULL, real->mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (real->mapping == MAP_FAILED)
        return false;
    real->buffer = real->mapping + -(uintptr_t)real->mapping % HUGE_PAGE;
    real->read_offset = 0;
    madvise(real->buffer, bytes, MADV_HUGEPAGE);
    // Containers often refuse a policy. Then the first touch, from one of the node's CPUs, decides.
    bool preferred = topology_prefer_node(topology, real->buffer, bytes, node);
    int near = topology->nodes[node].first_cpu;
    unsigned cpu = near >= 0 ? (unsigned)near : topology->usable->id;
    if (isnan(run_team(&(struct team){real, fill, 1, .bytes = bytes}, &cpu)))
        return false;
    probes->huge_pages = 1024 * number_in(real->host, "/proc/self/smaps_rollup", "AnonHugePages:") >
                         0.9 * (double)bytes;
    return lies_on(real, bytes, node, preferred || near >= 0);
}

static double latency(struct probes *probes, unsigned cpu, size_t bytes, uint64_t duration_ns)
{
    return run_team(&(struct team){(struct real_probes *)probes, time_chase, 1, bytes,
                                   .duration_ns = duration_ns},
                    &cpu);
}

static double bandwidth(struct probes *probes, const unsigned *cpus, unsigned count, size_t bytes,
                        uint64_t duration_ns)
{
    return run_team(&(struct team){(struct real_probes *)probes,
                                   count > 1 ? time_reading_together : time_reading_alone, count,
                                   bytes, .duration_ns = duration_ns},
                    cpus);
}

static double handover(struct probes *probes, unsigned a, unsigned b, uint64_t duration_ns)
{
    return run_team(
        &(struct team){(struct real_probes *)probes, time_rally, 2, .duration_ns = duration_ns},
        (unsigned[]){a, b});
}

static uint64_t now(G_GNUC_UNUSED struct probes *probes)
{
    return clock_now();
}

static uint64_t spare_bytes(const struct host *host)
{
    double spare = fmin(1024 * number_in(host, "/proc/meminfo", "MemAvailable:"), 0x1p60);
    spare = fmin(spare, number_in(host, "/sys/fs/cgroup/memory/memory.limit_in_bytes", ""));
    g_autofree char *groups = host_read(host, "/proc/self/cgroup");
    const char *unified = groups ? strstr(groups, "0::") : NULL;
    g_autofree char *group = unified ? g_strndup(unified + 3, strcspn(unified + 3, "\n")) : NULL;
    for (char *end = group ? group + strlen(group) : NULL; end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *limit = g_strdup_printf("/sys/fs/cgroup%s/memory.max", group);
        g_autofree char *usage = g_strdup_printf("/sys/fs/cgroup%s/memory.stat", group);
        spare = fmin(spare, number_in(host, limit, "") - number_in(host, usage, "anon "));
    }
    return (uint64_t)fmax(spare, 0);
}

struct probes *probes_create(const struct host *host, const struct topology *topology)
{
    struct real_probes *real = g_new(struct real_probes, 1);
    *real = (struct real_probes){
        .probes = {place, latency, bandwidth, handover, now, .spare_bytes = spare_bytes(host)},
        .host = host,
        .topology = topology,
        .mapping = MAP_FAILED};
    return &real->probes;
}

void probes_destroy(struct probes *probes)
{
    unmap((struct real_probes *)probes);
    g_free(probes);
}
