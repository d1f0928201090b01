#include "report/events.h"
#include "cli/commands.h"
#include "cli/tables.h"

struct options {
    struct output_options output;
    struct table_options tables;
    const char *pattern; /* or NULL */
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->output;
        state->child_inputs[1] = &options->tables;
        return 0;
    case ARGP_KEY_ARG:
        if (options->pattern)
            arguments_refuse(state, "give one pattern, in quotes if it has spaces or *");
        options->pattern = argument;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp PARSER = {
    .parser = parse_option,
    .children = TABLE_OPTIONS,
    .args_doc = "[PATTERN]",
    .doc = "List the metrics and events of this CPU or another. A pattern searches names and "
           "meanings, in any case, and also the many events that libpfm4 knows.\v"
           "Examples:\n"
           "  stallmap events\n"
           "  stallmap events tlb\n"
           "  stallmap events 'mem_load*miss' --cpu sapphirerapids",
};

static struct error *list(const struct options *options)
{
    AUTO(pmu_set) set = NULL;
    TRY(tables_load(&options->tables, &set));
    g_autoptr(GPtrArray) items = catalogue_search(set, options->pattern);
    if (options->output.json) {
        g_autofree char *document = events_json(set, items);
        return terminal_write(document);
    }
    AUTO(page) page = terminal_page(stdout, &options->output);
    events_print(page, set, items);
    return terminal_write(page->text->str);
}

int events_command(int argc, char **argv)
{
    struct options options = {0};
    arguments_parse(&PARSER, argc, argv, &options);
    return terminal_finish(list(&options));
}
