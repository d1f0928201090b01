#include "report/pipeline.h"
#include "analysis/listing.h"
#include "cli/commands.h"
#include "cli/core_choice.h"
#include "cli/request.h"
#include "report/annotation.h"

#include <stdlib.h>

enum {
    KEY_BINARY = 0x100,
    KEY_CPU,
    KEY_TIMELINE,
    USUAL_TIMELINE = 2,
};

struct options {
    struct request request;
    const char *cpu;
    unsigned timeline;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case KEY_BINARY:
        options->request.binary = argument;
        return 0;
    case KEY_CPU:
        options->cpu = argument;
        return 0;
    case KEY_TIMELINE:
        options->timeline = arguments_number(state, "--timeline", argument, 0, PREDICTION_TIMELINE);
        return 0;
    case ARGP_KEY_END:
        if (!options->request.function)
            arguments_refuse(state, "name a function with -f");
        if (options->request.binary && (options->request.files || options->request.counts ||
                                        filter_is_set(&options->request.reading.filter)))
            arguments_refuse(state, "--binary reads no recording, so leave out %s",
                             options->request.files    ? options->request.files[0]
                             : options->request.counts ? "--counts"
                                                       : "the filters");
        return 0;
    default:
        return request_parse(&options->request, key, argument, state);
    }
}

static const struct argp_option OPTIONS[] = {
    {"function", 'f', "FUNCTION", 0,
     "A name, or a part of one. NAME@MODULE, NAME@FILE or NAME@ADDRESS chooses between namesakes",
     0},
    {"binary", KEY_BINARY, "ELF", 0, "Read the code from this file, with no recording", 0},
    {"cpu", KEY_CPU, "MODEL", 0,
     "Predict for this core, by LLVM's name, such as skylake, icelake-server, sapphirerapids, "
     "alderlake or znver2 to znver5. The default is the recording's, else this machine's (native)",
     0},
    COUNTS_OPTION,
    {"limit", 'n', "LOOPS", 0, "Show this many loops, or 'all' (default 3)", 0},
    {"timeline", KEY_TIMELINE, "ITERATIONS", 0, "Chart this many, from 0 to 8 (default 2)", 0},
    CSV_OPTION,
    {0},
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .children = READING_OPTIONS,
    .args_doc = "[FILE...] -f FUNCTION\n--binary ELF -f FUNCTION",
    .doc =
        "Find a function's loops, and say how many cycles an iteration takes and what bounds it: "
        "a chain of dependencies, a port, the divider or the core's width. FILE is the newest "
        "*.stallmap in this folder unless given.\v"
        "Examples:\n"
        "  stallmap pipeline -f dot                  predicted beside measured\n"
        "  stallmap pipeline -f dot --cpu znver4     the same loops on another core\n"
        "  stallmap pipeline -f dot --binary ./app   without running anything",
};

static struct error *show(const struct options *options, const struct report *report)
{
    const struct profile_function *function = report->function;
    if (!listing_is_arm64(report->profile) && !function->code && function->size &&
        *function->module->path == '/')
        return error_create("the recording holds no code for this function, as too few samples "
                            "landed in it; give --binary %s in place of the recording",
                            function->module->path);
    TRY(annotation_check_decoded(report));
    AUTO(core) core = NULL;
    g_autofree char *cpu = NULL;
    TRY(core_choice_make(options->cpu, report->profile, &core, &cpu));
    AUTO(pipeline)
    pipeline = pipeline_create(report->profile, report->diagnosis, function, core);
    struct pipeline_view view = {report, pipeline, cpu, !options->request.binary,
                                 options->timeline};
    if (options->request.output.json) {
        g_autofree char *document = pipeline_json(&view);
        return request_write(&options->request, document, "loops");
    }
    AUTO(page) page = terminal_page(stdout, &options->request.output);
    pipeline_print(page, &view);
    return terminal_write(page->text->str);
}

int pipeline_command(int argc, char **argv)
{
    struct options options = {.request.reading.filter.event = FILTER_TIME,
                              .timeline = USUAL_TIMELINE};
    arguments_parse(&PARSER, argc, argv, &options);
    AUTO(reading) reading = request_open(&options.request);
    return reading ? terminal_finish(show(&options, &reading->report)) : EXIT_FAILURE;
}
