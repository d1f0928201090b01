/* The file that a recording goes to. Opening one never destroys an earlier recording. */
#pragma once

#include "base/scope.h"

#include <stdbool.h>

struct output {
    int fd;
    char *path;    /* as the user would name it */
    char *created; /* the regular file made, or NULL for a device or a pipe */
    char *backup;  /* where the file that had its name went, or NULL */
};

/** Opens `path`, with mode 0600. A regular file of that name first moves to `path`.~N~. */
struct error *output_create(const char *path, struct output **out);

/** Opens PROGRAM-LABEL and `ending` in `folder`, numbered if that is taken. With NULL for them, the
 * folder is the working one and the label is YYYYMMDD-HHMMSS. */
struct error *output_create_fresh(const char *folder, const char *program, const char *label,
                                  const char *ending, struct output **out);

/** Removes the new file and puts the earlier one back. */
void output_undo(struct output *output);

/** Some file systems report a failed write only now. */
struct error *output_close(struct output *output);

void output_destroy(struct output *output);
DEFINE_AUTO(output)
