#include "report/heap.h"
#include "cli/commands.h"
#include "cli/request.h"

#include <stdlib.h>

struct options {
    struct request request;
    enum heap_order order;
};

static enum heap_order parse_order(const struct argp_state *state, const char *text)
{
    for (enum heap_order order = 0; order < HEAP_ORDER_COUNT; order++)
        if (g_str_equal(text, HEAP_ORDER_NAMES[order]))
            return order;
    arguments_refuse(
        state, "--sort takes bytes, allocations, peak, leaked or short-lived, not '%s'", text);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT: // it has no filters, and so only one child
        state->child_inputs[0] = &options->request.output;
        return 0;
    case 's':
        options->order = parse_order(state, argument);
        return 0;
    case ARGP_KEY_END:
        if (options->request.output.json && options->request.function)
            arguments_refuse(state, "--json and --csv list every stack; leave out -f");
        return 0;
    default:
        return request_parse(&options->request, key, argument, state);
    }
}

static const struct argp_option OPTIONS[] = {
    {"function", 'f', "FUNCTION", 0, "Only the stacks that pass through this function", 0},
    {"sort", 's', "KEY", 0, "bytes (the default), allocations, peak, leaked or short-lived", 0},
    {"limit", 'n', "ROWS", 0, "Show this many rows of each list, or 'all'", 0},
    CSV_OPTION,
    {0},
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .children = OUTPUT_OPTIONS,
    .args_doc = "[FILE...]",
    .doc = "Show what a program allocated, by site and by stack: bytes, calls, short-lived blocks, "
           "the peak, leaks, and live bytes over time. FILE was recorded with --heap or "
           "--heap=exact, and is the newest *.stallmap in this folder unless given.\v"
           "Examples:\n"
           "  stallmap record --heap ./app && stallmap heap\n"
           "  stallmap heap --sort leaked\n"
           "  stallmap heap -f parse -n all",
};

static struct error *show(const struct options *options, const struct report *report)
{
    if (options->request.output.json) {
        g_autofree char *document = heap_json(report);
        return request_write(&options->request, document, "sites");
    }
    AUTO(page) page = terminal_page(stdout, &options->request.output);
    heap_print(page, report, options->order);
    return terminal_write(page->text->str);
}

int heap_command(int argc, char **argv)
{
    struct options options = {0};
    arguments_parse(&PARSER, argc, argv, &options);
    AUTO(reading) reading = NULL;
    struct error *error =
        reading_create_merged(options.request.files, &(struct reading_options){0}, &reading);
    if (!error && !heap_was_asked_for(reading->profile))
        error = error_create("%s holds no allocations; record with --heap or --heap=exact",
                             reading->path);
    if (error)
        return terminal_finish(error);
    if (options.request.function && !reading_choose(reading, options.request.function))
        return EXIT_FAILURE;
    reading->report.limit = options.request.limit;
    return terminal_finish(show(&options, &reading->report));
}
