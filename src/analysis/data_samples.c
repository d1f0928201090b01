#include "analysis/data_samples.h"

#include "analysis/rates.h"
#include "base/order.h"

#include <math.h>

enum {
    UNTIMED_MISS_PS = 2000,
    HIT_PS = 10 /* so that a function with no slow sample still has its stalls placed */
};

const char *region_name(enum data_region region)
{
    static const char *const NAMES[REGION_COUNT] = {"heap", "stack", "static", "mapped", "other"};
    return NAMES[region];
}

const char *level_name(enum data_level level)
{
    static const char *const NAMES[LEVEL_COUNT] = {
        "unknown", "l1", "l2", "l3", "memory", "other_core", "prefetched", "in_flight"};
    return NAMES[level];
}

uint64_t data_item_key(const struct profile *profile, const struct sampled_access *access)
{
    const struct event_object *object = profile_object(&profile->data, access->object);
    return (uint64_t)access->object << 32 | (object && object->single ? 0 : access->type);
}

static int compare_items(const void *left, const void *right, void *profile)
{
    uint64_t a = data_item_key(profile, ((const struct data_sample *)left)->access);
    uint64_t b = data_item_key(profile, ((const struct data_sample *)right)->access);
    return rising(a, b);
}

/** From the weights of bursts' accesses to counts. */
static double burst_scale(const struct profile *profile, const struct diagnosis *diagnosis)
{
    double seconds = (double)(profile->sampled_ns - profile->kernel_ns) * 1e-9, weights = 0;
    for (unsigned i = 0; i < profile->data.batches->len; i++)
        weights += g_array_index(profile->data.batches, struct event_accesses, i).weight / 100.0;
    if (diagnosis && diagnosis->burst_scale > 0)
        seconds *= diagnosis->burst_scale;
    return seconds > 0 ? seconds / weights : 1;
}

static double slowness(const struct profile *profile, const struct data_sample *sample)
{
    const struct sampled_access *access = sample->access;
    double above = access->latency_ps - (double)profile->machine.stat[MACHINE_L1_PS];
    bool missed = access->level != LEVEL_L1 || access->line_bytes;
    return sample->count * MAX(above, missed ? UNTIMED_MISS_PS : HIT_PS);
}

/** Some counters do not tell memory from the core, which leaves the estimates of its causes. */
static double memory_share(const struct topdown *topdown)
{
    double causes = 0, class = topdown->share[CLASS_MEMORY_BOUND];
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        causes += cause_class(cause) == CLASS_MEMORY_BOUND ? topdown->cause_share[cause] : 0;
    return isnan(class) ? causes : class;
}

/** The share of the run in which a function waited for data. */
static double stall_of(const struct profile *profile, const struct diagnosis *diagnosis,
                       uint32_t id)
{
    if (!diagnosis || !diagnosis->topdown.available)
        return NAN;
    if (!id)
        return 0;
    const struct profile_function *function = profile->functions->pdata[id - 1];
    const struct topdown *own = &diagnosis->functions[id - 1].topdown;
    return profile_share(profile, function->sampled.self_ns) *
           memory_share(own->available ? own : &diagnosis->topdown);
}

/* Samples say how long each function waited. Latencies only divide that among its accesses. */
static void spread_stalls(GArray *samples, const struct profile *profile,
                          const struct diagnosis *diagnosis)
{
    struct data_sample *all = (struct data_sample *)samples->data;
    g_autofree double *totals = g_new0(double, profile->functions->len + 1);
    for (unsigned i = 0; i < samples->len; i++)
        totals[all[i].access->function] += slowness(profile, &all[i]);
    for (unsigned i = 0; i < samples->len; i++) {
        uint32_t function = all[i].access->function;
        all[i].stall =
            stall_of(profile, diagnosis, function) * slowness(profile, &all[i]) / totals[function];
    }
}

bool data_samples_has(const struct profile *profile, bool measured)
{
    for (unsigned i = 0; i < profile->data.batches->len; i++)
        if (g_array_index(profile->data.batches, struct event_accesses, i).measured == measured)
            return true;
    return false;
}

GArray *data_samples_list(const struct profile *profile, const struct diagnosis *diagnosis,
                          const struct profile_function *function)
{
    GArray *samples = g_array_new(false, false, sizeof(struct data_sample));
    double scale = burst_scale(profile, diagnosis);
    // The two kinds weigh differently, and only bursts see strides.
    bool measured = profile->filter.basis ? profile->filter.basis == BASIS_MEASURED
                                          : !data_samples_has(profile, false);
    for (unsigned i = 0; i < profile->data.batches->len; i++) {
        const struct event_accesses *batch =
            &g_array_index(profile->data.batches, struct event_accesses, i);
        for (size_t j = 0; batch->measured == measured && j < batch->count; j++) {
            const struct sampled_access *access = &batch->accesses[j];
            struct data_sample sample = {
                access, batch, .count = (double)access->weight * (batch->weight ? scale : 1)};
            if (access->weight && (!function || access->function == function->id))
                g_array_append_val(samples, sample);
        }
    }
    spread_stalls(samples, profile, diagnosis);
    g_array_sort_with_data(samples, compare_items, (void *)profile);
    return samples;
}

void data_sums_add(struct data_sums *sums, const struct data_sample *sample)
{
    const struct sampled_access *access = sample->access;
    double count = sample->count;
    sums->samples++;
    sums->count += count;
    sums->stall += sample->stall;
    sums->writes += access->flags & ACCESS_WRITES ? count : 0;
    sums->tlb_misses += access->flags & ACCESS_TLB_MISS ? count : 0;
    sums->tlb_unknown += access->flags & ACCESS_TLB_UNKNOWN ? count : 0;
    sums->measured += sample->batch->measured;
    sums->huge += access->flags & ACCESS_HUGE_PAGE ? count : 0;
    sums->levels[access->level] += count;
    if (access_is_timed_load(access)) {
        sums->timed += count;
        sums->latency_ps += count * access->latency_ps;
        sums->latency_cycles += count * access->latency_cycles;
    }
    if (access->line_bytes) {
        sums->fetches += count;
        sums->line_bytes += count * access->line_bytes;
    }
    if (access->flags & ACCESS_REMOTE)
        sums->remote += count;
    else if (access->flags & ACCESS_LOCAL || sample->batch->node_count == 1)
        sums->local += count;
    else if (access->node && sample->batch->node)
        *(access->node == sample->batch->node ? &sums->local : &sums->remote) += count;
}

struct data_figures data_figures_of(const struct profile *profile, const struct data_sums *part,
                                    const struct data_sums *whole)
{
    // Zero over zero is NAN, as it should be: nothing was seen.
    struct data_figures figures = {.samples = part->samples,
                                   .count = whole->samples ? part->count : NAN,
                                   .accesses = part->count / whole->count,
                                   .dtlb_misses = part->tlb_misses / whole->tlb_misses,
                                   .stall = whole->samples ? part->stall : NAN,
                                   .dtlb_miss_rate =
                                       part->tlb_misses / (part->count - part->tlb_unknown),
                                   .writes = part->writes / part->count,
                                   .remote = part->remote / (part->local + part->remote),
                                   .latency_ns = 1e-3 * part->latency_ps / part->timed,
                                   .line_bytes = part->line_bytes / part->fetches};
    figures.latency_cycles =
        profile_ghz(profile) > 0 ? figures.latency_ns * profile_ghz(profile) : NAN;
    for (enum data_level level = 0; level < LEVEL_COUNT; level++)
        figures.levels[level] = part->levels[level] / part->count;
    if (part->latency_cycles > 0) {
        figures.latency_cycles = part->latency_cycles / part->timed;
        figures.latency_ns =
            profile_ghz(profile) > 0 ? figures.latency_cycles / profile_ghz(profile) : NAN;
    }
    figures.levels[whole->measured ? LEVEL_PREFETCHED : LEVEL_IN_FLIGHT] = NAN;
    return figures;
}
