/* What every command that shows a recording is asked: which file, which part of it, and how. */
#pragma once

#include "cli/arguments.h"

enum {
    KEY_COUNTS = 0x800,
    KEY_CSV,
    KEY_BASIS
};

#define COUNTS_OPTION                                                                              \
    {                                                                                              \
        "counts", KEY_COUNTS, "EXACT", 0,                                                          \
            "Take exact counts from a `record --exact` of the same program and input", 0           \
    }

#define CSV_OPTION                                                                                 \
    {                                                                                              \
        "csv", KEY_CSV, "TABLE", OPTION_ARG_OPTIONAL,                                              \
            "Print a table as CSV: the main one, or any list of the JSON", 0                       \
    }

#define BASIS_OPTION                                                                               \
    {                                                                                              \
        "basis", KEY_BASIS, "BASIS", 0,                                                            \
            "Where the recording has both: `measured` by the hardware, or `estimated` from "       \
            "bursts",                                                                              \
            0                                                                                      \
    }

struct request {
    struct output_options output;
    struct reading_options reading;
    const char *const *files; /* ends with NULL; or NULL */
    const char *counts, *function;
    const char *binary; /* to read in place of a recording */
    unsigned limit;
    const char *csv; /* the table, or "" for the main one; `output.json` is then set too */
};

/** For the keys that a command's own parser leaves: FILE, -f, -n, --counts, --csv and --basis. Its
 * children are READING_OPTIONS. */
error_t request_parse(struct request *request, int key, char *argument, struct argp_state *state);

/** Reads the recording and chooses the function. Otherwise it says why not, and returns NULL. */
struct reading *request_open(const struct request *request);

/** Prints a JSON document, or the table of it that --csv asks for. */
struct error *request_write(const struct request *request, const char *document,
                            const char *main_table);
