/* A function's instructions, each with its figures, its source and its findings. */
#pragma once

#include "report/report.h"

struct annotation_row {
    struct insn_diagnosis figures;
    uint64_t address;
    char *instruction;
    const struct profile_function *target; /* where it was seen to call or jump most, or NULL */
    const struct source_frame *source;     /* or NULL */
    const char *source_text;               /* NULL when the file or the line cannot be read */
    GSList *findings;                      /* const struct finding */
};

struct annotation {
    GArray *rows;        /* struct annotation_row, by address */
    GPtrArray *problems; /* sentences on source that is missing or has changed */
    GHashTable *files;   /* by path: struct source_file, or NULL if it cannot be read */
    size_t source_bytes;
};

/** Lists `report->function`, given a struct insn_diagnosis for each of its instructions. Looks for
 * source in `source_folder` first, unless that is NULL. */
struct annotation *annotation_create(const struct report *report, const GArray *figures,
                                     const char *source_folder);
void annotation_destroy(struct annotation *annotation);
DEFINE_AUTO(annotation)

/** Says why a function cannot be listed, if it cannot. */
struct error *annotation_check(const struct report *report);

/** Likewise, for a view that must know what the instructions do. */
struct error *annotation_check_decoded(const struct report *report);
