#include "cli/arguments.h"

#include <stdlib.h>

enum {
    KEY_JSON = 0x1000,
    KEY_WIDTH,
    KEY_COLOUR,
    KEY_THREAD,
    KEY_PROCESS,
    KEY_REGION,
    KEY_FROM,
    KEY_TO,
    KEY_SYMFS,
    KEY_EVENT,
    KEY_HELP = 'h'
};

static enum colour_choice parse_colour(const struct argp_state *state, const char *when)
{
    static const char *const names[] = {
        [COLOUR_AUTO] = "auto", [COLOUR_ALWAYS] = "always", [COLOUR_NEVER] = "never"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_equal(when, names[i]))
            return i;
    arguments_refuse(state, "--color takes auto, always or never, not '%s'", when);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct output_options *options = state->input;
    switch (key) {
    case KEY_JSON:
        options->json = true;
        return 0;
    case KEY_WIDTH:
        options->width = arguments_number(state, "--width", argument, PAGE_NARROWEST, PAGE_WIDEST);
        return 0;
    case KEY_COLOUR:
        options->colour = parse_colour(state, argument);
        return 0;
    case KEY_HELP:
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
        exit(terminal_finish(terminal_write("")));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option OPTIONS[] = {
    {"json", KEY_JSON, NULL, 0, "Print one JSON document, with nothing left out", 0},
    {"width", KEY_WIDTH, "COLUMNS", 0, "Lay text out for this width", 0},
    {"color", KEY_COLOUR, "WHEN", 0, "Use colour: auto, always or never", 0},
    {"help", KEY_HELP, NULL, 0, "Show this help", 0},
    {"usage", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0},
    {0},
};

const struct argp OUTPUT_PARSER = {.options = OPTIONS, .parser = parse_option};

const struct argp_child OUTPUT_OPTIONS[] = {{&OUTPUT_PARSER, 0, "Output:", 1}, {0}};

static void set_list(const struct argp_state *state, const char *option, const char *text,
                     const char **list)
{
    if (*list || !*text)
        arguments_refuse(state, "%s takes one list of ids or names, with commas", option);
    *list = text;
}

static error_t parse_filter_option(int key, char *argument, struct argp_state *state)
{
    struct reading_options *options = state->input;
    struct filter *filter = &options->filter;
    switch (key) {
    case KEY_SYMFS:
        options->symfs = argument;
        return 0;
    case KEY_EVENT:
        filter->event = argument;
        return 0;
    case KEY_THREAD:
        set_list(state, "--thread", argument, &filter->threads);
        return 0;
    case KEY_PROCESS:
        set_list(state, "--process", argument, &filter->processes);
        return 0;
    case KEY_REGION:
        set_list(state, "--region", argument, &filter->regions);
        return 0;
    case KEY_FROM:
        filter->from_ns = arguments_seconds(state, "--from", argument);
        return 0;
    case KEY_TO:
        filter->to_ns = arguments_seconds(state, "--to", argument);
        if (!filter->to_ns)
            arguments_refuse(state, "--to takes more than 0 seconds");
        return 0;
    case ARGP_KEY_END:
        if (filter->to_ns && filter->to_ns <= filter->from_ns)
            arguments_refuse(state, "--to must be later than --from");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option FILTER_OPTIONS[] = {
    {"thread", KEY_THREAD, "LIST", 0, "Only these threads: ids or names, with commas and *", 0},
    {"process", KEY_PROCESS, "LIST", 0, "Only these processes, likewise", 0},
    {"region", KEY_REGION, "LIST", 0, "Only inside these regions of libstallmap: names or paths",
     0},
    {"from", KEY_FROM, "SECONDS", 0, "Only from this long after the recording's start", 0},
    {"to", KEY_TO, "SECONDS", 0, "Only up to this long after it", 0},
    {"event", KEY_EVENT, "NAME", 0, "Weigh this sampled event, or `time`, and not the first", 0},
    {NULL, 0, NULL, 0, "FILE may also be a perf.data, or - for standard input:", 0},
    {"symfs", KEY_SYMFS, "FOLDER", 0, "Look for its programs and libraries under this folder", 0},
    {0},
};

static const struct argp FILTER_PARSER = {.options = FILTER_OPTIONS, .parser = parse_filter_option};

const struct argp_child READING_OPTIONS[] = {
    {&OUTPUT_PARSER, 0, "Output:", 2}, {&FILTER_PARSER, 0, "Filters:", 1}, {0}};

void arguments_parse(const struct argp *parser, int argc, char **argv, void *input)
{
    argp_err_exit_status = EXIT_USAGE;
    // The help is our own, as argp's does not notice a failure to write it.
    argp_parse(parser, argc, argv, ARGP_NO_HELP, NULL, input);
}

void arguments_refuse(const struct argp_state *state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    terminal_complain("%s; see '%s --help'", message, state->name);
    g_free(message);
    exit(EXIT_USAGE);
}

uint64_t arguments_seconds(const struct argp_state *state, const char *option, const char *text)
{
    char *end;
    double seconds = g_ascii_strtod(text, &end);
    if (end == text || *end || !(seconds >= 0 && seconds <= 1e9))
        arguments_refuse(state, "%s takes a number of seconds, not '%s'", option, text);
    return (uint64_t)(seconds * 1e9 + 0.5);
}

unsigned arguments_number(const struct argp_state *state, const char *option, const char *text,
                          unsigned least, unsigned most)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, 10, least, most, &number, NULL))
        arguments_refuse(state, "%s takes a number from %u to %u, not '%s'", option, least, most,
                         text);
    return number;
}

unsigned arguments_limit(const struct argp_state *state, const char *text)
{
    guint64 limit = 0;
    if (!g_str_equal(text, "all") &&
        !g_ascii_string_to_unsigned(text, 10, 0, UINT_MAX, &limit, NULL))
        arguments_refuse(state, "--limit takes a number or 'all', not '%s'", text);
    return limit ?: UINT_MAX;
}
