/* A recording, read and diagnosed for a command. */
#pragma once

#include "report/report.h"

struct reading_options {
    struct filter filter;
    const char *symfs;     /* where the files that a perf.data names are, or NULL */
    struct event_sink tap; /* if set, as for intake_tap */
    bool timeline;         /* keep one, which costs time for each sample */
};

struct reading {
    char *path;       /* for messages: of a merge, "a.stallmap and 3 more" */
    GPtrArray *paths; /* the files that were read, for merge_read; NULL for a binary */
    struct profile *profile;
    struct diagnosis *diagnosis;
    struct report report;
    bool is_static;         /* `path` is a binary */
    struct reading *counts; /* or NULL */
};

/** Reads and merges all that inputs_list makes of `names`, which must outlive the result. Shows
 * progress on a terminal when it takes long. */
struct error *reading_create_merged(const char *const *names, const struct reading_options *options,
                                    struct reading **out);

/** Likewise for one name, or NULL. */
struct error *reading_create(const char *name, const struct reading_options *options,
                             struct reading **out);

/** The functions of an ELF file, with no samples, and with the code of the one that fits `query`.
 */
struct error *reading_create_static(const char *path, const char *query, struct reading **out);

void reading_destroy(struct reading *reading);
DEFINE_AUTO(reading)

/** Takes instructions and calls from an exact run of the same program, unless `path` is NULL. */
struct error *reading_add_counts(struct reading *reading, const char *path);

/** Sets `report.function`. Otherwise it says why not, lists the candidates, and returns false. */
bool reading_choose(struct reading *reading, const char *query);
