#include "cli/commands.h"
#include "cli/request.h"
#include "export/destination.h"
#include "report/figure.h"
#include "report/json_values.h"
#include "report/wording.h"

#include <stdlib.h>

enum {
    KEY_FORMAT = 0x100
};

#define FORMAT_NAMES "folded, pprof, firefox, callgrind or ctf"

struct options {
    struct request request;
    const struct export_format *format;
    const char *output;
};

static const struct export_format *parse_format(const struct argp_state *state, const char *name)
{
    for (const struct export_format *format = EXPORT_FORMATS; format->name; format++)
        if (g_str_equal(name, format->name))
            return format;
    if (g_str_equal(name, "csv"))
        arguments_refuse(state, "CSV comes from each table's command, as in 'report --csv'");
    arguments_refuse(state, "--format takes " FORMAT_NAMES ", not '%s'", name);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case KEY_FORMAT:
        options->format = parse_format(state, argument);
        return 0;
    case 'o':
        options->output = argument;
        return 0;
    case ARGP_KEY_END:
        if (!options->format)
            arguments_refuse(state, "choose a --format: " FORMAT_NAMES);
        if (!options->output || !*options->output)
            arguments_refuse(state, "name the output with -o, or write '-o -' for standard output");
        if (options->request.output.json && g_str_equal(options->output, "-"))
            arguments_refuse(state, "--json and '-o -' both need the standard output");
        return 0;
    default:
        return request_parse(&options->request, key, argument, state);
    }
}

static const struct argp_option OPTIONS[] = {
    {"format", KEY_FORMAT, "FORMAT", 0, FORMAT_NAMES, 0},
    {"output", 'o', "OUT", 0, "The file to write, or - for standard output. For ctf, a folder", 0},
    {0},
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .children = READING_OPTIONS,
    .args_doc = "[FILE...]",
    .doc = "Write a recording's samples for another tool, with their stacks, inlined functions and "
           "lines. FILE is the newest *.stallmap in this folder unless given.\v"
           "Examples:\n"
           "  stallmap export --format folded -o - | flamegraph.pl >app.svg\n"
           "  stallmap export --format pprof -o app.pb.gz\n"
           "  stallmap export --format firefox -o app.json --thread 'worker*'\n"
           "  stallmap export --format callgrind -o callgrind.out.app\n"
           "  stallmap export perf.data --format ctf -o trace",
};

static struct error *print_receipt(const struct options *options, const struct export *export)
{
    const struct profile *profile = export->profile;
    if (options->request.output.json) {
        json_object *receipt = json_object_new_object();
        json_put_text(receipt, "output", options->output);
        json_put_text(receipt, "format", options->format->name);
        json_put_count(receipt, "samples", profile->time_samples);
        json_put_count(receipt, "weight", profile->sampled_ns);
        json_put_text(receipt, "unit", export->weighs_time ? "nanoseconds" : "events");
        json_put_text(receipt, "event", export->event);
        json_put_flag(receipt, "complete", profile->complete);
        g_autofree char *document = json_finish(receipt);
        return terminal_write(document);
    }
    g_autofree char *output = wording_shell_word(options->output);
    if (!g_str_equal(options->output, "-"))
        terminal_complain("wrote %s sample%s; %s %s", figure_exact(profile->time_samples).text,
                          plural(profile->time_samples), options->format->to_open, output);
    return NULL;
}

static struct error *write_export(const struct options *options, const struct reading *reading,
                                  const struct samples *samples)
{
    if (!reading->profile->time_samples)
        return error_create("%s has no samples to export", reading->path);
    AUTO(export) export = export_create(reading->profile, samples);
    TRY(destination_write(options->output, options->format, export));
    TRY(print_receipt(options, export));
    const struct output_options *output = &options->request.output;
    AUTO(page) page = terminal_page(stderr, output);
    report_sampling_notices(page, &reading->report);
    fputs(page->text->str, stderr);
    return NULL;
}

int export_command(int argc, char **argv)
{
    struct options options = {0};
    arguments_parse(&PARSER, argc, argv, &options);
    struct error *error = destination_check(options.output, options.format);
    if (error)
        return terminal_finish(error);
    AUTO(samples) samples = samples_create(options.format->timed);
    options.request.reading.tap = samples_sink(samples);
    AUTO(reading) reading = request_open(&options.request);
    return reading ? terminal_finish(write_export(&options, reading, samples)) : EXIT_FAILURE;
}
