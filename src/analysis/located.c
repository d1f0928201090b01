#include "analysis/located.h"

#include "analysis/metered.h"

#include <inttypes.h>
#include <math.h>

enum {
    FEWEST_SAMPLES = 10
};

static const double MIN_COST = 0.02;  /* of the run */
static const double MIN_SAVING = 0.1; /* of the function */

static const char FETCH_LESS[] = "make the data smaller, visit it in order, or prefetch it";

/* A class that is not here has its cause from its parent. */
static const struct remedy {
    const char *class;
    enum cause cause;
    const char *advice;
} REMEDIES[] = {
    {"dram_bound", CAUSE_MEMORY_LATENCY, FETCH_LESS},
    {"l3_miss_bound", CAUSE_MEMORY_LATENCY, FETCH_LESS},
    {"l3_bound", CAUSE_MEMORY_LATENCY, FETCH_LESS},
    {"l2_bound", CAUSE_MEMORY_LATENCY, FETCH_LESS},
    {"branch_mispredicts", CAUSE_BRANCH_MISPREDICT,
     "select the result without a branch, or sort the data so that the outcome comes in runs"},
    {"branch_resteers", CAUSE_BRANCH_MISPREDICT,
     "select the result without a branch, or sort the data so that the outcome comes in runs"},
    {"frontend_bound", CAUSE_FRONTEND,
     "keep the hot code small and together: build with profile-guided optimisation, and inline "
     "less"},
};

/** A locator's samples in one function. */
struct sightings {
    double weight, samples;
    const struct profile_location *commonest;
    double its_weight;
};

static const struct remedy *remedy_for(const struct pmu_table *table, const char *class)
{
    for (const struct pmu_metric *metric = pmu_table_metric(table, class); metric;
         metric = metric->parent ? pmu_table_metric(table, metric->parent) : NULL)
        for (size_t i = 0; i < G_N_ELEMENTS(REMEDIES); i++)
            if (g_str_equal(metric->name, REMEDIES[i].class))
                return &REMEDIES[i];
    return NULL;
}

/** At each function's id - 1. */
static struct sightings *sight(const struct profile *profile, const struct profile_meter *meter)
{
    struct sightings *all = g_new0(struct sightings, profile->functions->len);
    for (unsigned i = 0; i < meter->tallies->len; i++) {
        const struct meter_tally *tally = &g_array_index(meter->tallies, struct meter_tally, i);
        const struct profile_location *location = metered_location(profile, tally);
        if (!location)
            continue;
        struct sightings *sightings = &all[location->function->id - 1];
        sightings->weight += (double)tally->weight;
        sightings->samples += (double)tally->samples;
        if ((double)tally->weight > sightings->its_weight) {
            sightings->commonest = location;
            sightings->its_weight = (double)tally->weight;
        }
    }
    return all;
}

static struct finding *find(const struct diagnosis *diagnosis,
                            const struct profile_function *function, enum cause cause)
{
    for (unsigned i = 0; i < diagnosis->findings->len; i++) {
        struct finding *finding = &g_array_index(diagnosis->findings, struct finding, i);
        // Precise samples tell which access misses, but not why.
        bool is_a_miss = cause == CAUSE_MEMORY_LATENCY && finding->cause <= CAUSE_SHARING;
        if (finding->function == function && (finding->cause == cause || is_a_miss))
            return finding;
    }
    return NULL;
}

static void add_evidence(struct finding *finding, const char *event,
                         const struct sightings *sightings)
{
    const struct profile_location *location = sightings->commonest;
    bool same =
        finding->located && finding->function->address + finding->offset == location->address;
    g_autofree char *place = same ? g_strdup("this instruction")
                                  : g_strdup_printf("the one at 0x%" PRIx64, location->address);
    g_autofree char *before = finding->evidence;
    finding->evidence = g_strdup_printf(
        "%s%sthe hardware puts %.0f%% of the function's %s on %s", before ?: "", before ? "; " : "",
        100 * sightings->its_weight / sightings->weight, event, place);
}

static struct finding *add_finding(struct diagnosis *diagnosis, const struct remedy *remedy,
                                   const struct profile_location *location, double cost)
{
    const struct profile_function *function = location->function;
    uint64_t offset = location->address - function->address;
    struct finding finding = {function,
                              remedy->cause,
                              cost,
                              .located = offset <= UINT32_MAX,
                              .offset = (uint32_t)offset,
                              .advice = g_strdup(remedy->advice)};
    if (offset < function->code_size) {
        finding.instruction = profile_instruction_at(function, finding.offset);
        finding.source = profile_own_source_at(function, finding.offset);
    }
    GArray *findings = g_array_append_val(diagnosis->findings, finding);
    return &g_array_index(findings, struct finding, findings->len - 1);
}

/** The share of user time that a class takes. It may have been counted only while it was high. */
static double class_share(const struct breakdown_part *part, const char *class)
{
    double share = 1;
    const struct breakdown_row *row = breakdown_find(part, class);
    if (!row || row->figure.impossible || isnan(row->figure.value))
        return 0;
    for (; row; row = row->metric->parent ? breakdown_find(part, row->metric->parent) : NULL)
        share = fmin(share, row->figure.value);
    return share * part->time_share;
}

static void apply_locator(struct diagnosis *diagnosis, const struct profile *profile,
                          const struct profile_meter *meter)
{
    const struct metered_part *whole = diagnosis->metered->whole;
    const struct breakdown_part *part = &whole->breakdown->parts[meter->event.kind];
    const struct remedy *remedy = remedy_for(part->pmu->table, meter->event.locates);
    if (!remedy)
        return;
    double run_ns = whole->ns / (1 - fmax(diagnosis->kernel_share, 0));
    double class_ns = class_share(part, meter->event.locates) * whole->ns;
    g_autofree struct sightings *all = sight(profile, meter);
    for (const struct sightings *seen = all; seen < all + profile->functions->len; seen++) {
        if (seen->samples < FEWEST_SAMPLES || !seen->commonest)
            continue;
        double own_ns = (double)seen->commonest->function->sampled.self_ns;
        double ns = fmin(class_ns * seen->weight / (double)meter->weight, own_ns);
        struct finding *finding = find(diagnosis, seen->commonest->function, remedy->cause);
        if (!finding && ns >= MIN_COST * run_ns && ns >= MIN_SAVING * own_ns)
            finding = add_finding(diagnosis, remedy, seen->commonest, ns / run_ns);
        if (finding)
            add_evidence(finding, meter->event.name, seen);
    }
}

void located_apply(struct diagnosis *diagnosis, const struct profile *profile)
{
    for (unsigned i = 0; i < profile->meters->len; i++) {
        const struct profile_meter *meter = profile->meters->pdata[i];
        if (meter->event.role == METER_LOCATOR && meter->event.kind < diagnosis->metered->set.count)
            apply_locator(diagnosis, profile, meter);
    }
}
