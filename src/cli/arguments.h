/* What the reading commands' arguments have in common. */
#pragma once

#include "cli/reading.h"
#include "cli/terminal.h"

#include <argp.h>

extern const struct argp OUTPUT_PARSER;

/** The children of a command's parser. Its input for them is a struct output_options. */
extern const struct argp_child OUTPUT_OPTIONS[];

/** Likewise for a command that reads a recording. Its second input is a struct reading_options. */
extern const struct argp_child READING_OPTIONS[];

/** Exits after --help, and on wrong usage. */
void arguments_parse(const struct argp *parser, int argc, char **argv, void *input);

/** Prints one line, and exits with EXIT_USAGE. */
G_GNUC_NORETURN void arguments_refuse(const struct argp_state *state, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

/** Nanoseconds, from a number of seconds that may have a fraction. Refuses anything else. */
uint64_t arguments_seconds(const struct argp_state *state, const char *option, const char *text);

/** A whole number in a range. Refuses anything else. */
unsigned arguments_number(const struct argp_state *state, const char *option, const char *text,
                          unsigned least, unsigned most);

/** A number of rows, or UINT_MAX for 'all'. Refuses anything else. */
unsigned arguments_limit(const struct argp_state *state, const char *text);
