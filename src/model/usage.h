/* Reduces a trace's addresses to two small samples: of its accesses, and of the lines it touched.
 */
#pragma once

#include "base/sampled_access.h"
#include "base/table.h"
#include "cpu/calibration.h"
#include "model/window.h"

struct model_access {
    uint64_t instruction;
    bool on_stack;              /* addressed from the stack pointer */
    bool per_thread;            /* addressed from the thread's base */
    bool misses_if_huge;        /* the TLB */
    float count;                /* the accesses of the slice that it stands for */
    struct sampled_access seen; /* but for its weight, and all that takes a name */
};

struct model_touched {
    uint64_t line, instruction;
};

struct usage_sample {
    GArray *accesses;      /* struct model_access */
    GArray *touched;       /* struct model_touched, by line */
    unsigned shift;        /* for line_is_sampled */
    uint64_t instructions; /* that touched those lines */
};

/** The lines of the trace in hand. A zeroed struct is ready for line_sample_begin. */
struct line_sample {
    GArray *touched;
    struct table pairs, lines;
    unsigned shift;
    uint64_t instructions;
    uint64_t run_budget; /* lines that repeated string instructions may yet add */
};

void line_sample_begin(struct line_sample *sample);
void line_sample_deinit(struct line_sample *sample);

/** Notes the lines that a stretch touches. */
void line_sample_add(struct line_sample *sample, const struct stretch *stretch);

/** Ends the line sample, and samples the accesses of settled steps. */
struct usage_sample usage_reduce(struct line_sample *lines, const GArray *steps,
                                 const GArray *tallies, const struct core *core,
                                 const struct calibration *calibration,
                                 struct conditions conditions);

void usage_sample_deinit(struct usage_sample *sample);
