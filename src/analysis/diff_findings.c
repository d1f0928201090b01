#include "analysis/diff_findings.h"

#include <math.h>

static const double COST_ERROR = 0.07; /* of the model, as a share of the function's time */

static struct diff_finding *pair_for(struct diff *diff, GHashTable *places,
                                     const struct diff_function *function, enum cause cause)
{
    char *key = g_strdup_printf("%p %u", (const void *)function, cause);
    unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));
    if (!place) {
        struct diff_finding pair = {.function = function, .cause = cause};
        place = g_array_append_val(diff->findings, pair)->len;
    }
    g_hash_table_insert(places, key, GUINT_TO_POINTER(place));
    return &g_array_index(diff->findings, struct diff_finding, place - 1);
}

/** Whether a side would have reported the finding, had it been there. */
static bool would_report(const struct diff *diff, const struct diff_finding *pair,
                         enum diff_side side)
{
    const struct diagnosis *diagnosis = diff->input[side].diagnosis;
    if (!pair->function)
        return diagnosis->topdown.available && !isnan(diagnosis->topdown.cause_share[pair->cause]);
    if (pair->cause == CAUSE_KERNEL)
        return !diagnosis->no_verdict || diagnosis->findings->len;
    if (isnan(pair->function->classes[side][CLASS_RETIRING]))
        return false;
    uint32_t id = pair->function->hottest[side]->id;
    return !isnan(diagnosis->functions[id - 1].topdown.cause_share[pair->cause]);
}

/** The time that the finding is a part of. */
static const struct change *whole_of(const struct diff *diff, const struct diff_finding *pair)
{
    if (pair->cause == CAUSE_KERNEL)
        return &diff->kernel;
    return pair->function ? &pair->function->self : &diff->classes[cause_class(pair->cause)];
}

static void judge(const struct diff *diff, const struct noise *noise, struct diff_finding *pair)
{
    const struct change *whole = whole_of(diff, pair);
    struct change *cost = &pair->cost;
    struct doubt doubt = {.spread = noise_spread(diff, pair->function)};
    if (pair->cause != CAUSE_KERNEL)
        doubt.error = COST_ERROR * hypot(whole->amount[SIDE_A], whole->amount[SIDE_B]);

    // A side that could not judge has at most all of that time in the cause.
    bool known[SIDES];
    for (enum diff_side side = 0; side < SIDES; side++) {
        known[side] = pair->finding[side] || would_report(diff, pair, side);
        if (!known[side])
            cost->amount[side] = fmin(whole->amount[side], cost->amount[!side]);
    }
    noise_judge(noise, cost, doubt);
    if (pair->cause == CAUSE_KERNEL)
        cost->noise = MAX(cost->noise, diff->erratic * fabs(cost->difference));
    for (enum diff_side side = 0; side < SIDES; side++)
        if (!known[side] && cost->amount[side] > 0) {
            cost->amount[side] = NAN;
            if (cost->difference == 0)
                cost->difference = cost->noise = NAN;
        }
    // The model's blame moves from run to run; only measured time shows that something changed.
    change_confirm(cost, whole);
}

static int compare_pairs(const void *left, const void *right)
{
    const struct diff_finding *a = left, *b = right;
    if (a->cost.verdict == DIFF_WITHIN_NOISE || b->cost.verdict == DIFF_WITHIN_NOISE)
        return change_compare(&a->cost, &b->cost);
    double first = fabs(a->cost.difference) - a->cost.noise;
    double second = fabs(b->cost.difference) - b->cost.noise;
    return (first < second) - (first > second);
}

void diff_findings_pair(struct diff *diff, const struct noise *noise, GPtrArray *const homes[SIDES])
{
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (enum diff_side side = 0; side < SIDES; side++) {
        const struct diagnosis *diagnosis = diff->input[side].diagnosis;
        for (unsigned i = 0; i < diagnosis->findings->len; i++) {
            const struct finding *finding = &g_array_index(diagnosis->findings, struct finding, i);
            const struct diff_function *function =
                finding->function ? homes[side]->pdata[finding->function->id - 1] : NULL;
            struct diff_finding *pair = pair_for(diff, places, function, finding->cause);
            pair->finding[side] = pair->finding[side] ?: finding;
            pair->cost.amount[side] += finding->cost * diff->total.amount[side];
        }
    }
    for (unsigned i = 0; i < diff->findings->len; i++)
        judge(diff, noise, &g_array_index(diff->findings, struct diff_finding, i));
    g_array_sort(diff->findings, compare_pairs);
}
