#include "report/memory.h"
#include "cli/commands.h"
#include "cli/request.h"

#include <stdlib.h>

enum {
    OPTION_BIN = 0x200
};

struct options {
    struct request request;
    unsigned bin;
};

static unsigned parse_bin(const struct argp_state *state, const char *text)
{
    guint64 cycles = 0;
    if (!g_ascii_string_to_unsigned(text, 10, 1, UINT_MAX, &cycles, NULL))
        arguments_refuse(state, "--bin takes a whole number of cycles above 0, not '%s'", text);
    return (unsigned)cycles;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case OPTION_BIN:
        options->bin = parse_bin(state, argument);
        return 0;
    default:
        return request_parse(&options->request, key, argument, state);
    }
}

static const struct argp_option OPTIONS[] = {
    {"function", 'f', "FUNCTION", 0, "Only this function: a name, or a part of one", 0},
    {"bin", OPTION_BIN, "CYCLES", 0,
     "The width of the latency histogram's bins; by default each is twice the last", 0},
    {"limit", 'n', "ROWS", 0, "Show this many rows of each list, or 'all'", 0},
    CSV_OPTION,
    BASIS_OPTION,
    {0},
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .children = READING_OPTIONS,
    .args_doc = "[FILE...]",
    .doc = "Show which data is slow: accesses, stalls, cache levels and TLB misses by region and "
           "object; strides, fields, working set and load latency; cache lines that threads share; "
           "remote accesses; and page faults. FILE is the newest *.stallmap in this folder unless "
           "given.\v"
           "Examples:\n"
           "  stallmap memory\n"
           "  stallmap memory -f update --bin 50\n"
           "  stallmap explain working_set",
};

static struct error *show(const struct options *options, const struct report *report)
{
    AUTO(memory_summary)
    summary =
        memory_summary_create(report->diagnosis, report->profile, report->function, options->bin);
    if (options->request.output.json) {
        g_autofree char *document = memory_json(report, summary);
        return request_write(&options->request, document, "objects");
    }
    AUTO(page) page = terminal_page(stdout, &options->request.output);
    memory_print(page, report, summary);
    return terminal_write(page->text->str);
}

int memory_command(int argc, char **argv)
{
    struct options options = {.request.reading.filter.event = FILTER_TIME};
    arguments_parse(&PARSER, argc, argv, &options);
    AUTO(reading) reading = request_open(&options.request);
    return reading ? terminal_finish(show(&options, &reading->report)) : EXIT_FAILURE;
}
