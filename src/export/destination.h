/* Where an export goes. It appears whole or not at all, and never in place of a recording. */
#pragma once

#include "export/export.h"

struct export_file {
    const char *name; /* within the folder; NULL for a format that is one file */
    void (*write)(struct export *export, FILE *file);
};

enum {
    MOST_EXPORT_FILES = 2
};

struct export_format {
    const char *name;
    bool timed;          /* it needs each sample */
    bool binary;         /* and so not for a terminal */
    const char *to_open; /* words that the output's name follows */
    struct export_file files[MOST_EXPORT_FILES];
};

/** Ends with one whose name is NULL. */
extern const struct export_format EXPORT_FORMATS[];

/** Refuses a place that is unfit, or holds what should not be lost. A `path` of "-" is the
 * standard output. */
struct error *destination_check(const char *path, const struct export_format *format);

/** Refuses to let any text replace a recording or a program. What is not a regular file passes. */
struct error *destination_check_file(const char *path);

/** For a place that passed. A signal that ends the program while it writes leaves nothing behind.
 */
struct error *destination_write(const char *path, const struct export_format *format,
                                struct export *export);
