/* `stallmap report --html`. The page shows the documents of the JSON views, cut to a bounded size.
 */
#pragma once

#include "analysis/pipeline.h"
#include "report/json_values.h"
#include "report/report.h"

struct html_options {
    bool no_source;
    const char *source_folder; /* to look in first, or NULL */
    struct core *core;         /* that loops are predicted for; NULL if there is none */
    const char *cpu;           /* its name */
};

/** The whole page, which the caller frees. The profile must have its timeline. It opens on
 * `report->function`, if that is set. `source_files` gets the number of files whose text it quotes.
 */
char *html_report(const struct report *report, const struct html_options *options,
                  unsigned *source_files);

/* The parts of that, each of which adds members to the page's data. */

/** "code" and "sources": the listings, paths, loops and data of the hottest functions, in no
 * more than about `room` bytes. */
void html_put_code(json_object *data, const struct report *report,
                   const struct html_options *options, size_t room);

/** "memory", of `report->function` or of the run. */
void html_put_memory(json_object *object, const struct report *report, size_t bytes);

/** "tree", and "symbols" for the functions that are not in `listed`, a list of JSON functions. */
void html_put_tree(json_object *object, const struct profile *profile, json_object *listed);

/** "counters": the CPU's own top-down tree, and its shares in the run and in hot functions. */
void html_put_counters(json_object *data, const struct report *report);

/** "calls" and "timeline". */
void html_put_calls(json_object *data, const struct profile *profile);
void html_put_timeline(json_object *data, const struct profile *profile);
