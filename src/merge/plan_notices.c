#include "merge/plan.h"

#include "base/printable.h"
#include "collect/notice.h"

/** The recordings of which something holds. */
struct some {
    unsigned count;
    const struct plan_part *first;
};

static void count_if(struct some *some, const struct plan_part *part, bool holds)
{
    if (holds && !some->count++)
        some->first = part;
}

/** Begins a notice with "of the recordings, a.stallmap and 2 more". */
static void tell(const struct event_sink *sink, enum notice_topic topic, struct some some,
                 const char *text)
{
    if (!some.count)
        return;
    g_autofree char *file = printable_copy(some.first->origin.file);
    g_autofree char *more = g_strdup_printf(" and %u more", some.count - 1);
    notice_emit(sink, topic, "of the recordings, %s%s %s", file, some.count > 1 ? more : "", text);
}

void plan_emit_notices(const struct plan *plan, const struct event_sink *sink)
{
    struct some cut = {0}, other_command = {0}, other_core = {0}, untraced = {0}, kernel = {0},
                no_heap = {0}, other_meters = {0};
    for (unsigned i = 0; i < plan->parts->len; i++) {
        const struct plan_part *part = plan_part(plan, i);
        // The plan keeps one copy of equal strings.
        count_if(&cut, part, !part->complete);
        count_if(&other_command, part, part->run.command && part->run.command != plan->run.command);
        count_if(&other_core, part,
                 part->bursts > 0 && part->machine.core_name != plan->machine.core_name);
        count_if(&untraced, part, !(part->bursts > 0));
        count_if(&kernel, part, part->run.kernel_sampled && !plan->run.kernel_sampled);
        count_if(&other_meters, part, part->meters != plan_part(plan, 0)->meters);
        count_if(&no_heap, part, !part->has_heap);
    }
    tell(sink, NOTICE_SAMPLING, cut, "could not be read to the end");
    tell(sink, NOTICE_SAMPLING, other_command, "ran another command than the one shown");
    tell(sink, NOTICE_SAMPLING, kernel,
         "sampled the kernel and the rest did not, so those samples are left out");
    tell(sink, NOTICE_SAMPLING, other_meters,
         "had other counters or events than the first, so each of those covers only some of the "
         "time");
    tell(sink, NOTICE_TRACING, other_core,
         "ran on another kind of core. Classes, CPI and latencies are means over all, and may fit "
         "no one machine; read each kind apart before you act on a finding");
    if (untraced.count < plan->parts->len && !(plan->run.traits & RUN_IMPORTED))
        tell(sink, NOTICE_TRACING, untraced,
             "had no bursts, so estimates assume that the same code behaved there as in the rest");
    if (no_heap.count < plan->parts->len) {
        tell(sink, NOTICE_HEAP, no_heap, "had no allocations recorded");
        notice_emit(sink, NOTICE_HEAP,
                    "the peak is the sum of each recording's own, and those need not have come at "
                    "once. The chart starts all recordings together");
    }
    if (!plan->footprints_kept)
        notice_emit(sink, NOTICE_TRACING,
                    "the working set is left out of so large a merge; for that, give `stallmap "
                    "memory` fewer recordings");
}
