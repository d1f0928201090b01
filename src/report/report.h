/* The views of `stallmap report`. In each, a figure or a column marked ~ is estimated from bursts,
 * and the others are measured. */
#pragma once

#include "analysis/diagnosis.h"
#include "report/page.h"

struct report {
    const struct profile *profile;
    const struct diagnosis *diagnosis;
    const char *path;                        /* the recording, for hints; NULL if none was named */
    const char *const *more_paths;           /* those named after it, ending with NULL; or NULL */
    const char *symfs;                       /* likewise, or NULL */
    const struct profile_function *function; /* the one asked about, or NULL */
    unsigned limit;                          /* the most rows in a list; 0 for the view's default */
};

typedef void report_view(struct page *page, const struct report *report);

/** One screen: the run, its hottest functions, findings, notices and what to try next. */
report_view report_summary;

report_view report_by_function, report_by_line, report_by_module, report_by_thread,
    report_by_process;

/** Where threads were blocked, by stack. */
report_view report_waits;

/** Of `function`, which must be set. */
report_view report_callers, report_callees;

/** Of `function` if it is set, else of the run. */
report_view report_topdown, report_findings;

/** All that the reader must know to trust a view. */
report_view report_notices;

/** The part of that which bears on measured time, for the views that show nothing else. */
report_view report_sampling_notices;
