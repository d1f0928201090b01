#include "analysis/diff_counts.h"

#include "profile/counts.h"

#include <math.h>

/* Addresses, the seeds of hash tables and the order of threads move counts a little. */
static const double FUNCTION_PLAY = 0.02, RUN_PLAY = 0.005;
static const double MOST_NATIVE = 0.02;

bool diff_counts_are_partial(const struct diff *diff, enum diff_side side)
{
    return counts_untraced_share(diff->input[side].profile) > MOST_NATIVE;
}

static void sum_side(struct diff *diff, enum diff_side side, const GPtrArray *rows)
{
    const GPtrArray *functions = diff->input[side].profile->functions;
    for (unsigned i = 0; i < functions->len; i++) {
        const struct profile_function *function = functions->pdata[i];
        struct diff_function *row = rows->pdata[i];
        double count = (double)counts_instructions(function);
        row->instructions[side] = row->self.amount[side] += count;
        row->samples[side] += (double)function->sampled.samples;
        diff->total.amount[side] += count;
        if (count > 0 && !row->hottest[side])
            row->hottest[side] = function;
    }
    diff->kernel.amount[side] = diff->cycles[side] = NAN;
    for (enum topdown_class class = 0; class < CLASS_COUNT; class ++)
        diff->classes[class].amount[side] = NAN;
    for (unsigned i = 0; i < diff->functions->len; i++) {
        struct diff_function *row = diff->functions->pdata[i];
        row->cycles[side] = NAN;
        for (enum topdown_class class = 0; class < CLASS_COUNT; class ++)
            row->classes[side][class] = NAN;
    }
}

static void judge(struct change *change, double noise)
{
    change->difference = change->amount[SIDE_B] - change->amount[SIDE_A];
    change->noise = noise;
    if (fabs(change->difference) > noise)
        change->verdict = change->difference > 0 ? DIFF_SLOWER : DIFF_FASTER;
}

static double larger(const struct change *change)
{
    return MAX(change->amount[SIDE_A], change->amount[SIDE_B]);
}

void diff_counts_compare(struct diff *diff, GPtrArray *const rows[SIDES])
{
    sum_side(diff, SIDE_A, rows[SIDE_A]);
    sum_side(diff, SIDE_B, rows[SIDE_B]);
    bool partial = diff_counts_are_partial(diff, SIDE_A) || diff_counts_are_partial(diff, SIDE_B);
    double least = partial ? NAN : RUN_PLAY * larger(&diff->total);
    for (unsigned i = 0; i < diff->functions->len; i++) {
        struct diff_function *row = diff->functions->pdata[i];
        judge(&row->self, least + FUNCTION_PLAY * larger(&row->self));
        double a = row->self.amount[SIDE_A], b = row->self.amount[SIDE_B];
        struct diff_stack stack = {0, row, {a, b}, {a, b}};
        if (diff_function_has_time(row))
            g_array_append_val(diff->stacks, stack);
    }
    judge(&diff->total, NAN);
    judge(&diff->kernel, NAN);
    for (enum topdown_class class = 0; class < CLASS_COUNT; class ++)
        judge(&diff->classes[class], NAN);
    diff->drift = NAN;
}
