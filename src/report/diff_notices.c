#include "report/diff.h"

#include "analysis/diff_counts.h"

#include <math.h>

static const double NOTABLE_SHARE = 0.02; /* of a side's total */

static const char SIDE_NAMES[SIDES] = {'A', 'B'};

static G_GNUC_PRINTF(2, 3) void add(GPtrArray *notices, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(notices, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void add_side(GPtrArray *notices, const struct diff *diff, enum diff_side side)
{
    const struct profile *profile = diff->input[side].profile;
    const struct profile *other = diff->input[!side].profile;
    char name = SIDE_NAMES[side];
    if (!profile->complete)
        add(notices, "%c is incomplete, so its figures cover only part of the run.", name);
    if (profile->end.status != other->end.status && profile->end.status)
        add(notices, "%c exited with status %u, and may not have done all its work.", name,
            profile->end.status);
    if (profile->end.detached && !(profile->run.traits & RUN_IMPORTED))
        add(notices, "%c was stopped before its program ended, and may cover other work.", name);
    if (diff->exact) {
        if (diff_counts_are_partial(diff, side))
            add(notices, "Part of %c ran natively and is in no count, so nothing is marked.", name);
        if (profile->left_out_ns)
            add(notices, "Filters do not apply to counts, so %c's are of the whole run.", name);
        return;
    }
    if (profile->end.lost)
        add(notices, "%c lost %s sample%s, which its figures lack.", name,
            figure_exact(profile->end.lost).text, plural(profile->end.lost));
    if (profile->run.kernel_sampled && !diff->with_kernel)
        add(notices, "Only %c sampled the kernel, so the kernel's functions are left out.", name);
    if (diff->input[side].diagnosis->no_verdict && !diff->input[!side].diagnosis->no_verdict)
        add(notices, "%c has no classes or causes. %s", name,
            diff->input[side].diagnosis->no_verdict);
}

static bool is_notable(const struct diff *diff, const struct change *change)
{
    return fabs(change->difference) >
           NOTABLE_SHARE * MAX(diff->total.amount[SIDE_A], diff->total.amount[SIDE_B]);
}

static void add_functions(GPtrArray *notices, const struct diff *diff)
{
    bool erratic = false, alone[SIDES] = {false}, more[SIDES] = {false};
    for (unsigned i = 0; i < diff->functions->len; i++) {
        const struct diff_function *function = diff->functions->pdata[i];
        if (!is_notable(diff, &function->self))
            continue;
        erratic |= function->kernel && isnan(function->self.noise);
        if (function->kernel || function->self.verdict == DIFF_WITHIN_NOISE)
            continue;
        enum diff_side side = function->self.verdict == DIFF_FASTER ? SIDE_A : SIDE_B;
        more[side] = true;
        alone[side] |= !function->hottest[!side];
    }
    if (erratic)
        add(notices, "Kernel time moved in only a function or two. That happens between runs of "
                     "one program, as when a virtual machine touches new memory, so it counts as "
                     "noise.");
    bool moved = (alone[SIDE_A] && more[SIDE_B]) || (alone[SIDE_B] && more[SIDE_A]);
    if (moved && diff->exact)
        add(notices, "A function on one side only may have been renamed or inlined. Its "
                     "instructions are then in another row.");
    else if (moved)
        add(notices, "A function on one side only may have been renamed, or inlined where no "
                     "sample or debug information shows it. Its time is then in another row.");
}

GPtrArray *diff_notices(const struct diff_report *report)
{
    const struct diff *diff = report->diff;
    GPtrArray *notices = g_ptr_array_new_with_free_func(g_free);
    if (diff->unit == UNIT_SHARE)
        add(notices, "A weighs %s and B weighs %s, so only shares are compared. Record both alike.",
            diff->input[SIDE_A].profile->run.sample_event,
            diff->input[SIDE_B].profile->run.sample_event);
    add_side(notices, diff, SIDE_A);
    add_side(notices, diff, SIDE_B);
    if (diff->other_machines)
        add(notices, "The CPUs differ in model or clock. A function is marked if it changed more "
                     "than the clocks and the other functions explain.");
    for (unsigned i = 0; i < diff->unnamed->len; i++)
        add(notices,
            "A build of %s lacks symbols, so the functions that cannot be paired by name are one "
            "row. "
            "Install its debug symbols, or do not strip it.",
            (const char *)diff->unnamed->pdata[i]);
    add_functions(notices, diff);
    return notices;
}

const char *diff_finding_status(const struct diff_finding *pair)
{
    if (pair->finding[SIDE_A] && pair->finding[SIDE_B])
        return "kept";
    if (isnan(pair->cost.amount[SIDE_A]) || isnan(pair->cost.amount[SIDE_B]))
        return "unknown";
    return pair->finding[SIDE_A] ? "gone" : "new";
}
