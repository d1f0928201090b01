#include "report/figure.h"
#include "report/pipeline.h"
#include "report/wording.h"

#include <math.h>

static const double MOST_ITERATIONS = 0.95;

#define ADD(notices, ...) g_ptr_array_add(notices, g_strdup_printf(__VA_ARGS__))

/** Whether the recording was made on the core that the prediction is for. */
static bool is_recorded_core(const struct pipeline_view *view)
{
    return g_strcmp0(view->report->profile->machine.core_name, view->pipeline->core->name) == 0;
}

GPtrArray *pipeline_notices(const struct pipeline_view *view)
{
    const struct pipeline *pipeline = view->pipeline;
    const char *recorded_core = view->report->profile->machine.core_name;
    GPtrArray *notices = g_ptr_array_new_with_free_func(g_free);
    if (!pipeline->core->exact)
        ADD(notices, "There are no tables for %s, so these are those of a relative, %s.", view->cpu,
            pipeline->core->name);
    if (recorded_core && !is_recorded_core(view))
        ADD(notices, "The measured cycles are from %s; the predicted ones are for %s.",
            recorded_core, pipeline->core->name);
    if (!isnan(pipeline->usable_width))
        ADD(notices,
            "A sibling hyperthread left the program about %s of the core's %u slots a cycle. The "
            "prediction is for a core of its own.",
            figure_number(pipeline->usable_width).text,
            (unsigned)view->report->profile->machine.stat[MACHINE_WIDTH]);
    if (pipeline->cold)
        ADD(notices, "Left out: %u loop%s never seen to run; --binary lists every loop.",
            pipeline->cold, plural(pipeline->cold));
    if (pipeline->too_long)
        ADD(notices, "Left out: %u loop%s too long to simulate.", pipeline->too_long,
            plural(pipeline->too_long));
    return notices;
}

static void add_gap(GPtrArray *notices, const struct pipeline_view *view,
                    const struct pipeline_loop *loop)
{
    g_autofree char *command =
        wording_command(view->report, "report", "-f", view->report->function);
    if (loop->finding) {
        g_autofree char *cost = wording_cost(loop->finding);
        ADD(notices, "The prediction leaves out %s, which costs %s here. For more, try: %s",
            cause_name(loop->finding->cause), cost, command);
    } else if (is_recorded_core(view)) {
        ADD(notices, "It ran slower than predicted. For the causes, try: %s", command);
    }
}

GPtrArray *pipeline_loop_notices(const struct pipeline_view *view, const struct pipeline_loop *loop)
{
    const struct prediction *prediction = &loop->prediction;
    GPtrArray *notices = g_ptr_array_new_with_free_func(g_free);
    if (prediction->unknown)
        ADD(notices,
            "%u instruction%s not in the tables for %s, which may be unable to run this code. Each "
            "is marked, and counted as an addition.",
            prediction->unknown, prediction->unknown == 1 ? " is" : "s are",
            view->pipeline->core->name);
    if (prediction->calls)
        ADD(notices, "The loop makes %u call%s. The time in the callee is in none of its figures.",
            prediction->calls, plural(prediction->calls));
    if (prediction->bound == CAUSE_FRONTEND && prediction->crossings)
        ADD(notices, "The loop crosses a 64-byte boundary, which takes another fetch; a build with "
                     "-falign-loops=64 may avoid it.");
    if (!loop->innermost)
        ADD(notices, "It holds other loops, and its figures count at most one trip of each.");
    if (isnan(loop->path_share))
        ADD(notices,
            "There are several paths round the loop. With no branch counts, the prediction "
            "is for the one that falls through most.");
    else if (loop->path_share < MOST_ITERATIONS)
        ADD(notices, "The prediction is for the commonest path, which about %s of iterations take.",
            figure_rough_percent(loop->path_share).text);
    if (loop->finding || loop->slower)
        add_gap(notices, view, loop);
    if (loop->faster && is_recorded_core(view))
        ADD(notices,
            "It ran faster than predicted, so do not trust the bound: the core does better "
            "than its tables, or the loop's addresses or path are not those assumed.");
    return notices;
}
