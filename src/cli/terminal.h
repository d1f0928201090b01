/* Where a command's text and errors go. */
#pragma once

#include "report/page.h"

#include <stdio.h>

enum {
    EXIT_USAGE = 2
};

enum colour_choice {
    COLOUR_AUTO,
    COLOUR_ALWAYS,
    COLOUR_NEVER
};

struct output_options {
    bool json;
    unsigned width; /* 0 stands for $COLUMNS, else the terminal's */
    enum colour_choice colour;
};

struct page *terminal_page(FILE *stream, const struct output_options *output);

/** Whether a stream is a terminal that understands escape sequences. */
bool terminal_is_smart(FILE *stream);

/** Writes and flushes the standard output. */
struct error *terminal_write(const char *text);

/** Prints an error, if there is one, and destroys it. Returns the exit status. */
int terminal_finish(struct error *error);

/** Prints one line on stderr. */
void terminal_complain(const char *format, ...) G_GNUC_PRINTF(1, 2);
