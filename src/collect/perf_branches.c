#include "collect/perf_branches.h"

#include <glib.h>

/** The bits of the third word of a struct perf_branch_entry. */
enum {
    MISPREDICTED = 1 << 0,
    PREDICTED = 1 << 1,
    ABORT = 1 << 3,
    CYCLES_SHIFT = 4,
    SPECULATION_SHIFT = 24,
    SPECULATION_MASK = 3,
    WRONG_PATH = 1,
};

bool perf_branches_next(struct reader *branches, struct perf_branch *branch)
{
    if (!reader_left(branches))
        return false;
    branch->from = reader_u64(branches);
    branch->to = reader_u64(branches);
    uint64_t flags = reader_u64(branches);
    branch->cycles = (uint16_t)(flags >> CYCLES_SHIFT);
    branch->outcome = flags & MISPREDICTED ? OUTCOME_MISPREDICTED
                      : flags & PREDICTED  ? OUTCOME_PREDICTED
                                           : OUTCOME_UNKNOWN;
    branch->off_path =
        flags & ABORT || (flags >> SPECULATION_SHIFT & SPECULATION_MASK) == WRONG_PATH;
    return true;
}

bool perf_branches_are_calls(const struct perf_event_attr *attr)
{
    return attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

/** Whether they are of every kind of branch, so that the code between two of them ran straight. */
static bool are_consecutive(const struct perf_event_attr *attr)
{
    uint64_t some = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
                    PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND |
                    PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL;
    // Records that perf made from an instruction trace name no kind.
    return attr->branch_sample_type & PERF_SAMPLE_BRANCH_ANY || !(attr->branch_sample_type & some);
}

static void emit_stretch(struct event_branches *stretch, const struct event_sink *sink)
{
    if (stretch->count)
        event_emit(sink, &(struct event){EVENT_BRANCHES, .branches = *stretch});
    stretch->count = 0;
}

void perf_branches_emit(const struct perf_event_attr *attr, const struct perf_fields *fields,
                        perf_branches_locator *locate, void *context, const struct event_sink *sink)
{
    struct reader in = fields->branches;
    g_autofree struct branch_record *records =
        g_new(struct branch_record, reader_left(&in) / sizeof(struct perf_branch_entry) + 1);
    struct event_branches stretch = {fields->pid,           fields->tid, fields->time,
                                     are_consecutive(attr), records,     0};
    for (struct perf_branch branch; perf_branches_next(&in, &branch);) {
        bool empty = !branch.from && !branch.to;
        if (empty || branch.off_path)
            emit_stretch(&stretch, sink);
        if (empty)
            continue;
        struct branch_record *record = &records[stretch.count++];
        *record = (struct branch_record){.cycles = branch.cycles, .outcome = branch.outcome};
        record->from = locate(context, branch.from);
        record->to = locate(context, branch.to);
        if (branch.off_path)
            emit_stretch(&stretch, sink);
    }
    emit_stretch(&stretch, sink);
}
