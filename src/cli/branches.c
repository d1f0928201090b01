#include "report/branches.h"
#include "cli/commands.h"
#include "cli/request.h"
#include "report/annotation.h"
#include "report/recorded_branches.h"

#include <stdlib.h>

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    return request_parse(state->input, key, argument, state);
}

static const struct argp_option OPTIONS[] = {
    {"function", 'f', "FUNCTION", 0, "Only this function: a name, or a part of one", 0},
    {"limit", 'n', "ROWS", 0, "Show this many rows of each list, or 'all'", 0},
    COUNTS_OPTION,
    CSV_OPTION,
    BASIS_OPTION,
    {0},
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .children = READING_OPTIONS,
    .args_doc = "[FILE...]",
    .doc = "Show how control flows through the hot functions: taken branches and their "
           "mispredictions, indirect targets, loop trip counts, cycles for each basic block, and "
           "the commonest paths. FILE is the newest *.stallmap in this folder unless given.\v"
           "Examples:\n"
           "  stallmap branches\n"
           "  stallmap branches -f parse -n all",
};

static struct error *show_recorded(const struct request *request, const struct report *report)
{
    AUTO(recorded_flow) flow = recorded_flow_create(report->profile, report->function);
    if (request->output.json) {
        g_autofree char *document = recorded_branches_json(report, flow);
        return request_write(request, document, "branches");
    }
    AUTO(page) page = terminal_page(stdout, &request->output);
    recorded_branches_print(page, report, flow);
    return terminal_write(page->text->str);
}

static struct error *show(const struct request *request, const struct report *report)
{
    enum filter_basis basis = report->profile->filter.basis;
    if (basis == BASIS_MEASURED && !report->profile->branches.recorded)
        return error_create("the recording has no branch records; 'stallmap machine' says whether "
                            "they can be had here");
    if (report->profile->branches.recorded && !request->counts && basis != BASIS_ESTIMATED)
        return show_recorded(request, report);
    if (report->function)
        TRY(annotation_check_decoded(report));
    AUTO(flow_summary)
    flow = flow_summary_create(report->diagnosis, report->profile, report->function);
    if (request->output.json) {
        g_autofree char *document = branches_json(report, flow);
        return request_write(request, document, "branches");
    }
    AUTO(page) page = terminal_page(stdout, &request->output);
    branches_print(page, report, flow);
    return terminal_write(page->text->str);
}

int branches_command(int argc, char **argv)
{
    struct request request = {.reading.filter.event = FILTER_TIME};
    arguments_parse(&PARSER, argc, argv, &request);
    AUTO(reading) reading = request_open(&request);
    return reading ? terminal_finish(show(&request, &reading->report)) : EXIT_FAILURE;
}
