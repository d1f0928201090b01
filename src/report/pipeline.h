/* `stallmap pipeline`, as text and as JSON. */
#pragma once

#include "analysis/pipeline.h"
#include "report/report.h"

struct pipeline_view {
    const struct report *report; /* its `limit` counts loops */
    const struct pipeline *pipeline;
    const char *cpu;     /* what was asked for, or the vendor's name for this machine's */
    bool recorded;       /* false: the code is from a binary */
    unsigned iterations; /* in the timeline */
};

void pipeline_print(struct page *page, const struct pipeline_view *view);

/** The caller frees it. */
char *pipeline_json(const struct pipeline_view *view);

/** Sentences on what the reader must know of the whole function. The array frees them. */
GPtrArray *pipeline_notices(const struct pipeline_view *view);

/** Likewise for one loop. */
GPtrArray *pipeline_loop_notices(const struct pipeline_view *view,
                                 const struct pipeline_loop *loop);

/** The first iterations, a line for each instruction and a column for each cycle. */
void pipeline_print_timeline(struct page *page, const struct prediction *prediction,
                             unsigned iterations);
