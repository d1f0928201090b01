#include "analysis/measured.h"

#include "profile/sums.h"

#include <math.h>

enum {
    FEWEST_READINGS = 20,
    FEWEST_INSTRUCTION_SAMPLES = 20,
    SAMPLES_TO_MEASURE = 100, /* of instructions: with fewer, chance alone can be a fifth */
    FASTEST_IPC = 4           /* that other code is taken to reach */
};

static const double LEAST_COVERAGE = 0.25, SUM_TOLERANCE = 0.1, NEGLIGIBLE_KIND = 0.05;
static const double LEAST_REACH = 0.9;
static const double BACKEND_MATTERS = 0.2;
/* Slots and savings are not the same thing, so only a gross difference counts. */
static const double MOST_OVERSTATED = 4;
static const double MOST_FOREIGN_INSTRUCTIONS = 0.1;

/** NAN unless it was counted, and is possible. */
static double share_of(const struct breakdown_part *part, const char *class)
{
    const struct breakdown_row *row = breakdown_find(part, class);
    return row && !row->figure.impossible && !isnan(row->figure.value)
               ? CLAMP(row->figure.value, 0, 1)
               : NAN;
}

/** Unavailable unless level 1 makes sense. An event that a CPU lacks may open, and count 0. */
static struct topdown classes_on(const struct breakdown_part *part)
{
    struct topdown topdown = {.backend = share_of(part, "backend_bound"), .coverage = 1};
    double *share = topdown.share;
    for (enum topdown_class class = 0; class < CLASS_UNEXPLAINED; class ++)
        share[class] = share_of(part, class_name(class));
    if (isnan(share[CLASS_MEMORY_BOUND] + share[CLASS_CORE_BOUND]))
        share[CLASS_MEMORY_BOUND] = share[CLASS_CORE_BOUND] = NAN;
    double stalled = share[CLASS_FRONTEND_BOUND] + topdown.backend;
    double sum = share[CLASS_RETIRING] + share[CLASS_BAD_SPECULATION] + stalled;
    double other_thread = fmax(share_of(part, "smt_contention"), 0);
    topdown.available =
        share[CLASS_RETIRING] > 0 && stalled > 0 && fabs(sum + other_thread - 1) <= SUM_TOLERANCE;
    for (unsigned i = 0; i < part->rows->len; i++)
        if (breakdown_row(part, i)->level == 1)
            topdown.coverage = fmin(topdown.coverage, breakdown_row(part, i)->figure.coverage);
    // Events that were counted at different times add up only roughly.
    for (enum topdown_class class = 0; class < CLASS_UNEXPLAINED; class ++)
        share[class] /= sum + other_thread;
    topdown.backend /= sum + other_thread;
    share[CLASS_UNEXPLAINED] = other_thread / (sum + other_thread);
    return topdown;
}

/** Each kind of core counts by its time. */
static void take_classes(struct topdown *topdown, const struct breakdown *breakdown)
{
    struct topdown mean = {.available = true, .measured = true, .coverage = 1};
    double all = 0;
    for (const struct breakdown_part *part = breakdown->parts;
         part < breakdown->parts + breakdown->count; part++) {
        if (!(part->time_share > NEGLIGIBLE_KIND))
            continue;
        struct topdown own = classes_on(part);
        if (!own.available)
            return;
        all += part->time_share;
        for (enum topdown_class class = 0; class < CLASS_COUNT; class ++)
            mean.share[class] += part->time_share / all * (own.share[class] - mean.share[class]);
        mean.backend += part->time_share / all * (own.backend - mean.backend);
        mean.coverage = fmin(mean.coverage, own.coverage);
    }
    for (enum topdown_class class = 0; class < CLASS_UNEXPLAINED; class ++) {
        const struct breakdown_row *row = breakdown_find(breakdown->main, class_name(class));
        mean.matters[class] = row && mean.share[class] > row->metric->threshold;
    }
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        mean.cause_share[cause] = topdown->available ? topdown->cause_share[cause] : NAN;
    if (all > 0)
        *topdown = mean;
}

static void set_cpi(struct function_diagnosis *result, double cpi, double spread)
{
    result->cpi = cpi;
    result->cpi_low = cpi / exp(spread);
    result->cpi_high = cpi * exp(spread);
}

static void take_readings(struct diagnosis *diagnosis, const struct profile_function *function)
{
    AUTO(metered_part) part = metered_part_create(diagnosis->metered, function);
    if (!part)
        return;
    struct function_diagnosis *result = &diagnosis->functions[function->id - 1];
    take_classes(&result->topdown, part->breakdown);
    // A little fast code can run more instructions than all of a function that stalls.
    double cpi = part->cycles / part->instructions, foreign = part->foreign * FASTEST_IPC * cpi;
    if (!(foreign <= MOST_FOREIGN_INSTRUCTIONS))
        return;
    result->measured = true;
    result->instructions = part->instructions * diagnosis->burst_scale;
    result->cpi = cpi;
    result->cpi_low = cpi * (1 - part->foreign);
    result->cpi_high = cpi / (1 - foreign);
}

struct sampled_instructions {
    double count, samples;
    bool skids;
};

/** At each function's id - 1. */
static struct sampled_instructions *sample_instructions(const struct metered *metered)
{
    const struct profile *profile = metered->profile;
    struct sampled_instructions *all = g_new0(struct sampled_instructions, profile->functions->len);
    for (unsigned i = 0; i < profile->meters->len; i++) {
        const struct profile_meter *meter = profile->meters->pdata[i];
        if (meter->event.role != METER_INSTRUCTIONS || meter->event.kind >= PMU_MAX_KINDS)
            continue;
        double each = metered->whole->kind_instructions[meter->event.kind] / (double)meter->weight;
        for (unsigned j = 0; j < meter->tallies->len; j++) {
            const struct meter_tally *tally = &g_array_index(meter->tallies, struct meter_tally, j);
            const struct profile_location *location = metered_location(profile, tally);
            if (!location)
                continue;
            struct sampled_instructions *sums = &all[location->function->id - 1];
            sums->count += each * (double)tally->weight;
            sums->samples += (double)tally->samples;
            sums->skids |= !meter->event.precise;
        }
    }
    return all;
}

/* For the functions that take turns too quickly to have readings of their own. Samples that skid
 * leak out of short functions. Such samples, or few, serve only where there is nothing else, as
 * estimates. */
static void take_samples(struct diagnosis *diagnosis, const struct profile *profile)
{
    const struct metered_part *whole = diagnosis->metered->whole;
    g_autofree struct sampled_instructions *all = sample_instructions(diagnosis->metered);
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct sampled *time =
            &((const struct profile_function *)profile->functions->pdata[i])->sampled;
        struct function_diagnosis *result = &diagnosis->functions[i];
        bool rough = all[i].skids || all[i].samples < SAMPLES_TO_MEASURE;
        if (result->measured || all[i].samples < FEWEST_INSTRUCTION_SAMPLES ||
            !(all[i].count > 0) || time->samples < DIAGNOSIS_MIN_SAMPLES ||
            (rough && !isnan(result->cpi)))
            continue;
        result->measured = !rough;
        result->instructions = all[i].count * diagnosis->burst_scale;
        set_cpi(result, (double)time->self_ns / whole->ns * whole->cycles / all[i].count,
                Z_95 * sqrt(1 / all[i].samples + 1 / (double)time->samples));
    }
}

static bool stands_for_the_run(const struct metered *metered)
{
    return metered->whole->readings >= FEWEST_READINGS &&
           metered->whole->coverage >= LEAST_COVERAGE && metered->reach >= LEAST_REACH;
}

void measured_apply(struct diagnosis *diagnosis, const struct profile *profile)
{
    diagnosis->metered = meters_replace_time(profile) ? NULL : metered_create(profile);
    if (!diagnosis->metered)
        return;
    for (unsigned i = 0; i < profile->functions->len; i++)
        take_readings(diagnosis, profile->functions->pdata[i]);
    const struct metered_part *whole = diagnosis->metered->whole;
    if (!stands_for_the_run(diagnosis->metered) || isnan(whole->instructions))
        return;
    diagnosis->measured = true;
    diagnosis->instructions = whole->instructions * diagnosis->burst_scale;
    diagnosis->cpi = whole->cycles / whole->instructions;
    take_classes(&diagnosis->topdown, whole->breakdown);
    take_samples(diagnosis, profile);
}

bool measured_rules_out(const struct topdown *topdown, enum cause cause, double share)
{
    if (!topdown->measured || cause == CAUSE_KERNEL)
        return false;
    // Vendors draw the lines within the back end, and around a misprediction, each in its own way.
    enum topdown_class class = cause_class(cause);
    double room =
        class == CLASS_RETIRING ? topdown->share[class]
        : class == CLASS_MEMORY_BOUND || class == CLASS_CORE_BOUND
            ? topdown->backend
            : topdown->share[CLASS_BAD_SPECULATION] + topdown->share[CLASS_FRONTEND_BOUND];
    return share > MOST_OVERSTATED * room;
}

const char *measured_shortfall(const struct diagnosis *diagnosis)
{
    const struct metered_part *whole = diagnosis->metered ? diagnosis->metered->whole : NULL;
    if (!whole || diagnosis->topdown.measured ||
        diagnosis->metered->profile->time_samples < DIAGNOSIS_MIN_RUN_SAMPLES)
        return NULL;
    if (!stands_for_the_run(diagnosis->metered))
        return "The run was not counted: the counters ran for too little of it. They follow only "
               "threads that stay on a CPU, and need locked memory (`ulimit -l`) and counters that "
               "no other profiler holds. `stallmap stat` counts every thread.";
    if (!diagnosis->measured)
        return "The run was not counted: cycles and instructions had no turn on the counters, or "
               "read 0.";
    if (!pmu_table_metric(whole->breakdown->main->pmu->table, "retiring"))
        return NULL;
    return "The counters give no top-down classes: some of their events were not counted, read 0, "
           "or give impossible shares. `stallmap report --topdown` shows what they read.";
}

struct topdown measured_estimate_behind(const struct topdown *measured)
{
    struct topdown estimate = {.share[CLASS_UNEXPLAINED] = 1};
    for (enum cause cause = 0; cause < CAUSE_KERNEL; cause++) {
        estimate.cause_share[cause] = measured->cause_share[cause];
        estimate.share[cause_class(cause)] += measured->cause_share[cause];
        estimate.share[CLASS_UNEXPLAINED] -= measured->cause_share[cause];
    }
    estimate.share[CLASS_UNEXPLAINED] = fmax(estimate.share[CLASS_UNEXPLAINED], 0);
    return estimate;
}

struct topdown measured_lump_backend(const struct topdown *topdown)
{
    struct topdown lumped = *topdown;
    double *share = lumped.share;
    share[CLASS_MEMORY_BOUND] =
        topdown->measured ? topdown->backend : share[CLASS_MEMORY_BOUND] + share[CLASS_CORE_BOUND];
    share[CLASS_CORE_BOUND] = 0;
    lumped.matters[CLASS_MEMORY_BOUND] = share[CLASS_MEMORY_BOUND] > BACKEND_MATTERS;
    return lumped;
}
