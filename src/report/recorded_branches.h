/* The views of `stallmap branches` for a profile with the hardware's branch records. */
#pragma once

#include "analysis/recorded_flow.h"
#include "report/report.h"

static inline const struct source_frame *recorded_source(const struct profile_location *location)
{
    return location->frame_count && *location->frames->file ? location->frames : NULL;
}

void recorded_branches_print(struct page *page, const struct report *report,
                             const struct recorded_flow *flow);

/** The caller frees it. */
char *recorded_branches_json(const struct report *report, const struct recorded_flow *flow);
