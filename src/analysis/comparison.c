#include "analysis/comparison.h"

#include <math.h>

/* Eight early looks take 0.2% each, and later ones half of the one before: 1.8% in all. The rest
 * is for the end, where it does most for the chance of finding a small difference. */
#define EARLY_RISK 0.002
#define FINAL_RISK 0.032

#define TIGHT 0.005         /* half an interval that needs no narrowing, whatever it holds */
#define TIGHT_OF_EFFECT 0.3 /* or this share of the difference that it shows */
#define WORTH_MORE 0.04     /* a difference that it is worth stretching the budget to look for */
#define Z_NINE_IN_TEN 1.2816
#define MEANS_APART 0.02
#define MEANS_APART_ERRORS 3
#define MEANS_SUSPECT_ERRORS 1.3 /* as two very slow runs give, and one does not */

enum {
    FIRST_LOOK = 10, /* the fewest pairs that give an interval at EARLY_RISK */
    FULL_LOOKS = 8,
    FEWEST_TO_AGREE = 25, /* fewer could well miss a slow mode that one run in ten has */
    EXACT_REPEATS = 3,
    BUDGET_PAIRS = 12, /* to advise: the fewest, warming up, and room for an outlier */
};

/** The risk of the look after so many pairs, or 0 if there is none. */
static double early_risk(unsigned pairs)
{
    int look = 1;
    unsigned at = FIRST_LOOK;
    for (; at < pairs; at = at * 8 / 5)
        look++;
    return at == pairs ? ldexp(EARLY_RISK, -MAX(look - FULL_LOOKS, 0)) : 0;
}

static double final_risk(const struct trials *trials)
{
    return trials->two_ends ? FINAL_RISK / 2 : FINAL_RISK;
}

static enum measure judged_measure(const struct trials *trials)
{
    return trials->exact ? MEASURE_INSTRUCTIONS : MEASURE_WALL;
}

static bool repeats_exactly(const struct trials *trials)
{
    if (!trials->exact || trials->rounds < EXACT_REPEATS)
        return false;
    return spread_of_arm(trials, 0, MEASURE_INSTRUCTIONS).noise == 0 &&
           spread_of_arm(trials, 1, MEASURE_INSTRUCTIONS).noise == 0;
}

static struct interval ratio_of(const struct trials *trials, enum measure measure, double risk)
{
    g_autofree double *logs = g_new(double, trials->rounds);
    for (unsigned i = 0; i < trials->rounds; i++) {
        logs[i] = log(trials_at(trials, i, 1, measure) / trials_at(trials, i, 0, measure));
        if (!isfinite(logs[i]))
            return (struct interval){NAN, NAN, NAN};
    }
    struct interval centre = signed_rank_interval(logs, trials->rounds, risk);
    if (repeats_exactly(trials))
        centre.low = centre.high = centre.estimate;
    return (struct interval){exp(centre.estimate), exp(centre.low), exp(centre.high)};
}

static double half_width(struct interval ratio)
{
    return log(ratio.high / ratio.low) / 2;
}

static enum verdict verdict_of(struct interval ratio)
{
    return ratio.low > 1 ? VERDICT_SLOWER : ratio.high < 1 ? VERDICT_FASTER : VERDICT_NO_DIFFERENCE;
}

static enum gate gate_of(struct interval ratio, double limit)
{
    if (isnan(limit))
        return GATE_NONE;
    return ratio.low > 1 + limit     ? GATE_ABOVE
           : ratio.high <= 1 + limit ? GATE_WITHIN
                                     : GATE_UNDECIDED;
}

static double mean_ratio(const struct trials *trials)
{
    enum measure judged = judged_measure(trials);
    return spread_of_arm(trials, 1, judged).mean / spread_of_arm(trials, 0, judged).mean;
}

/** By how many standard errors B's mean is above that multiple of A's. */
static double mean_excess(const struct trials *trials, double ratio)
{
    enum measure judged = judged_measure(trials);
    g_autofree double *excess = g_new(double, trials->rounds);
    for (unsigned i = 0; i < trials->rounds; i++)
        excess[i] = trials_at(trials, i, 1, judged) - ratio * trials_at(trials, i, 0, judged);
    struct spread spread = spread_of(excess, trials->rounds);
    return spread.mean / spread.deviation * sqrt(trials->rounds);
}

/** The ranks give rare slow runs little weight, though a user who runs the command often pays for
 * them. This is a t test of whether B's mean is that multiple of A's which the ranks gave. */
static bool means_disagree(const struct trials *trials, struct interval ratio, double errors)
{
    double mean = mean_ratio(trials);
    return trials->rounds >= FIRST_LOOK &&
           fabs(log(mean / CLAMP(mean, ratio.low, ratio.high))) > MEANS_APART &&
           fabs(mean_excess(trials, ratio.estimate)) > errors;
}

/** An undecided gate fails only what is shown to be slower, so that noise does not fail a change
 * that made no difference. With no interval it has checked nothing. */
static enum breach breach_of(const struct trials *trials, struct interval ratio, double limit,
                             double risk)
{
    enum gate gate = gate_of(ratio, limit);
    if (gate == GATE_NONE || gate == GATE_ABOVE)
        return gate == GATE_ABOVE ? BREACH_RATIO : BREACH_NONE;
    if (isnan(ratio.low))
        return BREACH_NO_INTERVAL;
    if (gate == GATE_UNDECIDED && ratio.low > 1 && ratio.estimate > 1 + limit)
        return BREACH_PROBABLE;
    struct interval cpu = ratio_of(trials, MEASURE_CPU, risk);
    if (cpu.low > 1 + limit && cpu.low <= ratio.high)
        return BREACH_CPU;
    if (trials->rounds >= FIRST_LOOK && mean_excess(trials, 1 + limit) > MEANS_APART_ERRORS)
        return BREACH_MEAN;
    return BREACH_NONE;
}

/** Whether more runs may show that the means tell another story than the ratio. */
static bool means_are_open(const struct trials *trials, struct interval ratio, double limit)
{
    if (!means_disagree(trials, ratio, MEANS_SUSPECT_ERRORS))
        return false;
    if (isnan(limit))
        return !means_disagree(trials, ratio, MEANS_APART_ERRORS);
    return gate_of(ratio, limit) != GATE_ABOVE && mean_ratio(trials) > 1 + limit &&
           mean_excess(trials, 1 + limit) <= MEANS_APART_ERRORS;
}

bool comparison_is_settled(const struct trials *trials, double limit)
{
    if (trials->rounds == EXACT_REPEATS && repeats_exactly(trials))
        return true;
    double risk = early_risk(trials->rounds);
    if (risk == 0)
        return false;
    struct interval ratio = ratio_of(trials, judged_measure(trials), risk);
    enum gate gate = gate_of(ratio, limit);
    if (gate == GATE_UNDECIDED || means_are_open(trials, ratio, limit))
        return false;
    if (gate == GATE_WITHIN && !trials->exact && trials->rounds < FEWEST_TO_AGREE)
        return false;
    if (verdict_of(ratio) != VERDICT_NO_DIFFERENCE &&
        half_width(ratio) <= TIGHT_OF_EFFECT * fabs(log(ratio.estimate)))
        return true;
    return (trials->exact || trials->rounds >= FEWEST_TO_AGREE) &&
           (gate != GATE_NONE || half_width(ratio) <= TIGHT);
}

bool comparison_wants_more(const struct trials *trials, double limit)
{
    struct interval ratio = ratio_of(trials, judged_measure(trials), final_risk(trials));
    if (!isnan(limit))
        return gate_of(ratio, limit) == GATE_UNDECIDED || means_are_open(trials, ratio, limit);
    return verdict_of(ratio) == VERDICT_NO_DIFFERENCE &&
           fmax(ratio.high, 1 / ratio.low) > 1 + WORTH_MORE;
}

/** The slowest twentieth of an arm's runs must not squeeze the rest into one bin. */
static double usual_most(const struct trials *trials, unsigned arm, enum measure measure)
{
    g_autofree double *values = g_new(double, trials->rounds);
    for (unsigned i = 0; i < trials->rounds; i++)
        values[i] = trials_at(trials, i, arm, measure);
    spread_sort(values, trials->rounds);
    return values[trials->rounds - 1 - trials->rounds / 20];
}

static struct distribution distribution_of(const struct comparison *comparison)
{
    const struct trials *trials = comparison->trials;
    enum measure measure = comparison->judged;
    if (trials->rounds < COMPARISON_FEWEST_PAIRS || comparison->repeats_exactly)
        return (struct distribution){0};
    const struct spread *arms = comparison->measures[measure].arms;
    double from = fmin(arms[0].least, arms[1].least);
    double to = fmax(usual_most(trials, 0, measure), usual_most(trials, 1, measure));
    struct distribution distribution = {.from = from, .width = (to - from) / COMPARISON_BINS};
    for (unsigned i = 0; distribution.width > 0 && i < trials->rounds; i++) {
        for (unsigned arm = 0; arm < 2; arm++) {
            double bin = (trials_at(trials, i, arm, measure) - from) / distribution.width;
            distribution.counts[arm][(unsigned)fmin(bin, COMPARISON_BINS - 1)]++;
        }
    }
    return distribution;
}

static struct compared_measure compare_measure(const struct trials *trials, enum measure measure,
                                               double risk)
{
    struct compared_measure compared = {
        {spread_of_arm(trials, 0, measure), spread_of_arm(trials, 1, measure)},
        .ratio = ratio_of(trials, measure, risk)};
    for (unsigned i = 0; measure >= MEASURE_CYCLES && i < 2 * trials->rounds; i++)
        compared.scaled |= trials->runs[i].scaled;
    return compared;
}

/** It goes by the interval's longer side, and never claims to see what the interval allows. */
static double detectable(struct interval ratio, double risk)
{
    double side = log(fmax(ratio.high / ratio.estimate, ratio.estimate / ratio.low));
    double reach = side * (1 + Z_NINE_IN_TEN / signed_rank_z(risk));
    return expm1(verdict_of(ratio) == VERDICT_NO_DIFFERENCE
                     ? fmax(reach, log(fmax(ratio.high, 1 / ratio.low)))
                     : reach);
}

struct comparison comparison_judge(const struct trials *trials, double limit)
{
    struct comparison comparison = {trials, .judged = judged_measure(trials),
                                    .repeats_exactly = repeats_exactly(trials), .limit = limit};
    double risk = trials->ending == ENDING_SETTLED ? early_risk(trials->rounds) : 0;
    risk = risk > 0 ? risk : final_risk(trials);
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        comparison.measures[measure] = compare_measure(trials, measure, risk);
    const struct compared_measure *judged = &comparison.measures[comparison.judged];
    comparison.ratio = judged->ratio;
    comparison.verdict = verdict_of(judged->ratio);
    comparison.detectable = detectable(judged->ratio, risk);
    comparison.only_cpu_differs =
        comparison.verdict == VERDICT_NO_DIFFERENCE &&
        verdict_of(ratio_of(trials, MEASURE_CPU, EARLY_RISK)) != VERDICT_NO_DIFFERENCE;
    comparison.mean_ratio = mean_ratio(trials);
    comparison.means_disagree = means_disagree(trials, judged->ratio, MEANS_APART_ERRORS);
    comparison.needed_seconds =
        isnan(judged->ratio.low) ? ceil(BUDGET_PAIRS * trials->seconds / trials->rounds) : NAN;
    comparison.distribution = distribution_of(&comparison);
    comparison.gate = gate_of(judged->ratio, limit);
    comparison.breach = breach_of(trials, judged->ratio, limit, risk);
    return comparison;
}
