#include "report/annotate.h"
#include "cli/commands.h"
#include "cli/request.h"

#include <stdlib.h>

enum {
    KEY_SOURCE_DIR = 0x100
};

struct options {
    struct request request;
    const char *source_folder;
    bool all;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case 'a':
        options->all = true;
        return 0;
    case KEY_SOURCE_DIR:
        options->source_folder = argument;
        return 0;
    case ARGP_KEY_END:
        if (!options->request.function)
            arguments_refuse(state, "name a function with -f");
        return 0;
    default:
        return request_parse(&options->request, key, argument, state);
    }
}

static const struct argp_option OPTIONS[] = {
    {"function", 'f', "FUNCTION", 0,
     "A name, or a part of one. NAME@MODULE, NAME@FILE or NAME@ADDRESS chooses between namesakes",
     0},
    {"all", 'a', NULL, 0, "Show cold instructions too", 0},
    COUNTS_OPTION,
    {"source-dir", KEY_SOURCE_DIR, "FOLDER", 0, "Look for source files here first", 0},
    CSV_OPTION,
    {0},
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .children = READING_OPTIONS,
    .args_doc = "[FILE...] -f FUNCTION",
    .doc = "Show a function's source and instructions, with the time, executions, load latency and "
           "misprediction rate of each. FILE is the newest *.stallmap in this folder unless "
           "given.\v"
           "Examples:\n"
           "  stallmap annotate -f parse\n"
           "  stallmap annotate -f init@lexer.c --all\n"
           "  stallmap annotate ci.stallmap -f Parser::next --source-dir ~/src/app",
};

static struct error *annotate(const struct options *options, const struct report *report)
{
    TRY(annotation_check(report));
    g_autoptr(GArray) figures =
        diagnosis_listing(report->diagnosis, report->profile, report->function);
    AUTO(annotation) annotation = annotation_create(report, figures, options->source_folder);
    if (options->request.output.json) {
        g_autofree char *document = annotate_json(report, annotation);
        return request_write(&options->request, document, "instructions");
    }
    AUTO(page) page = terminal_page(stdout, &options->request.output);
    annotate_print(page, report, annotation, !options->all);
    return terminal_write(page->text->str);
}

int annotate_command(int argc, char **argv)
{
    struct options options = {0};
    arguments_parse(&PARSER, argc, argv, &options);
    AUTO(reading) reading = request_open(&options.request);
    return reading ? terminal_finish(annotate(&options, &reading->report)) : EXIT_FAILURE;
}
