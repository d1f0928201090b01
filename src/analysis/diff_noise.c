#include "analysis/diff_noise.h"

#include "base/order.h"

#include <math.h>

enum {
    MOST_WITNESSES = 64,
    FEWEST_WITNESSES = 3,
    WITNESS_SAMPLES = 5, /* on each side */
};

/* Standard deviations of the logarithm of B over A, between two runs of one program. */
static const double RUN_SPREAD = 0.12, OTHER_MACHINE_SPREAD = 0.25;
static const double FUNCTION_SPREAD = 0.06;
static const double MEMORY_SPREAD = 0.1, SHARING_SPREAD = 0.25; /* more, if wholly bound by them */
static const double UNKNOWN_MEMORY_SHARE = 0.7;

static const double MOST_DRIFT = 2;      /* that a busy machine is credited with */
static const double FALSE_ALARMS = 0.01; /* the chance of any, over all functions */

/** A function that is on both sides, and so tells how fast the machine was. */
struct witness {
    const struct diff_function *function;
    double log_ratio, weight;
};

static double square(double value)
{
    return value * value;
}

/** The largest share of a function's time that a cause has on either side, or NAN. */
static double share_of(const struct diff *diff, const struct diff_function *function,
                       enum cause cause)
{
    double share = NAN;
    for (enum diff_side side = 0; function && side < SIDES; side++) {
        if (!function->hottest[side])
            continue;
        const struct topdown *topdown =
            &diff->input[side].diagnosis->functions[function->hottest[side]->id - 1].topdown;
        if (topdown->available)
            share = fmax(share, topdown->cause_share[cause]);
    }
    return share;
}

double noise_spread(const struct diff *diff, const struct diff_function *function)
{
    double memory = share_of(diff, function, CAUSE_MEMORY_LATENCY) +
                    share_of(diff, function, CAUSE_MEMORY_BANDWIDTH) +
                    share_of(diff, function, CAUSE_TLB);
    if (isnan(memory))
        return FUNCTION_SPREAD + MEMORY_SPREAD * UNKNOWN_MEMORY_SHARE;
    // What a shared line costs depends on which cores the threads were given, and when.
    double sharing =
        share_of(diff, function, CAUSE_SHARING) + share_of(diff, function, CAUSE_ATOMIC);
    return FUNCTION_SPREAD + MEMORY_SPREAD * MIN(memory, 1) + SHARING_SPREAD * MIN(sharing, 1);
}

static int compare_weights(const void *left, const void *right)
{
    const struct witness *a = left, *b = right;
    return (a->weight < b->weight) - (a->weight > b->weight);
}

static int compare_ratios(const void *left, const void *right)
{
    const struct witness *a = left, *b = right;
    return rising(a->log_ratio, b->log_ratio);
}

static GArray *gather_witnesses(const struct diff *diff)
{
    GArray *witnesses = g_array_new(false, false, sizeof(struct witness));
    for (unsigned i = 0; i < diff->functions->len; i++) {
        const struct diff_function *function = diff->functions->pdata[i];
        const double *samples = function->samples;
        if (function->kernel || MIN(samples[SIDE_A], samples[SIDE_B]) < WITNESS_SAMPLES)
            continue;
        double variance =
            square(noise_spread(diff, function)) + 1 / samples[SIDE_A] + 1 / samples[SIDE_B];
        struct witness witness = {function, log(change_ratio(function->self.amount)), 1 / variance};
        if (isfinite(witness.log_ratio))
            g_array_append_val(witnesses, witness);
    }
    g_array_sort(witnesses, compare_weights);
    g_array_set_size(witnesses, MIN(witnesses->len, MOST_WITNESSES));
    g_array_sort(witnesses, compare_ratios);
    return witnesses;
}

void noise_init(struct noise *noise, const struct diff *diff, const double sample[SIDES])
{
    double widths[SIDES];
    *noise = (struct noise){.witnesses = gather_witnesses(diff), .run_spread = RUN_SPREAD};
    for (enum diff_side side = 0; side < SIDES; side++) {
        noise->sample[side] = sample[side];
        widths[side] = (double)diff->input[side].profile->machine.stat[MACHINE_USABLE_WIDTH];
    }
    for (unsigned i = 0; i < diff->functions->len; i++) {
        const struct diff_function *function = diff->functions->pdata[i];
        noise->both += function->self.amount[SIDE_A] + function->self.amount[SIDE_B];
    }
    if (diff->other_machines) {
        noise->run_spread = OTHER_MACHINE_SPREAD;
        if (diff->unit == UNIT_SECONDS && change_ratio(diff->ghz) > 0)
            noise->expected = -log(change_ratio(diff->ghz));
    } else if (change_ratio(widths) > 0) {
        noise->contention = fabs(log(change_ratio(widths))) / 2;
    }
}

void noise_deinit(struct noise *noise)
{
    g_array_unref(noise->witnesses);
}

/** The weighted median of all witnesses but one. Its weight is 0 if they are too few. */
static struct witness typical(const struct noise *noise, const struct diff_function *left_out)
{
    const struct witness *witnesses = (const struct witness *)noise->witnesses->data;
    double all = 0, below = 0;
    unsigned count = 0;
    for (unsigned i = 0; i < noise->witnesses->len; i++)
        if (witnesses[i].function != left_out) {
            all += witnesses[i].weight;
            count++;
        }
    for (unsigned i = 0; count >= FEWEST_WITNESSES && i < noise->witnesses->len; i++) {
        below += witnesses[i].function == left_out ? 0 : witnesses[i].weight;
        // A median has pi / 2 times the variance of a mean.
        if (below >= all / 2)
            return (struct witness){NULL, witnesses[i].log_ratio, all * M_2_PI};
    }
    return (struct witness){0};
}

double noise_drift(const struct noise *noise, const struct diff_function *left_out)
{
    struct witness median = typical(noise, left_out);
    return median.weight > 0 ? exp(median.log_ratio) : NAN;
}

/** The standard deviations that a normal variable strays beyond with a given chance. */
static double deviations(double chance)
{
    double low = 0, high = 16;
    while (high - low > 0.01)
        *(erfc((low + high) / 2 * M_SQRT1_2) > chance ? &low : &high) = (low + high) / 2;
    return high;
}

/** Where the periods of samples vary, a function's may be longer than the mean. */
static double sample_of(const struct noise *noise, const struct diff_function *function,
                        enum diff_side side)
{
    bool sampled = function && function->samples[side] >= 1;
    return MAX(noise->sample[side],
               sampled ? function->self.amount[side] / function->samples[side] : 0);
}

void noise_judge(const struct noise *noise, struct change *change, struct doubt doubt)
{
    double a = change->amount[SIDE_A], b = change->amount[SIDE_B];
    change->difference = b - a;
    change->noise = NAN;
    change->verdict = DIFF_WITHIN_NOISE;
    if (!(a + b > 0))
        return;

    struct witness others = typical(noise, doubt.function);
    double certainty = others.weight + 1 / square(noise->run_spread);
    double seen = CLAMP(others.log_ratio - noise->expected, -log(MOST_DRIFT), log(MOST_DRIFT));
    double drift = exp(noise->expected + seen * others.weight / certainty);

    // Were nothing changed, both sides would be samples of this, at B's pace.
    double sample_a = sample_of(noise, doubt.function, SIDE_A) * drift;
    double sample_b = sample_of(noise, doubt.function, SIDE_B);
    double pooled = (a * drift * sample_b + b * sample_a) / (sample_a + sample_b);
    double spread = square(doubt.spread) + square(noise->contention) + 1 / certainty;
    double variance = pooled * (sample_a + sample_b) + spread * a * drift * b + square(doubt.error);

    // Each function gets a part of the chance of a false alarm that is its part of the time.
    change->noise = deviations(FALSE_ALARMS * MIN((a + b) / noise->both, 1)) * sqrt(variance);
    double excess = b - a * drift;
    if (fabs(excess) > change->noise && excess * change->difference > 0)
        change->verdict = excess > 0 ? DIFF_SLOWER : DIFF_FASTER;
}

void change_confirm(struct change *change, const struct change *by)
{
    if (change->verdict != DIFF_WITHIN_NOISE && change->verdict != by->verdict) {
        change->verdict = DIFF_WITHIN_NOISE;
        change->noise = NAN;
    }
}
