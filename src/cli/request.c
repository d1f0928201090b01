#include "cli/request.h"

#include "export/csv.h"

error_t request_parse(struct request *request, int key, char *argument, struct argp_state *state)
{
    switch (key) {
    case 'f':
        request->function = argument;
        return 0;
    case 'n':
        request->limit = arguments_limit(state, argument);
        return 0;
    case KEY_COUNTS:
        request->counts = argument;
        return 0;
    case ARGP_KEY_ARGS:
        request->files = (const char *const *)state->argv + state->next;
        return 0;
    case KEY_CSV:
        request->csv = argument ?: "";
        request->output.json = true;
        return 0;
    case KEY_BASIS:
        if (!g_str_equal(argument, "measured") && !g_str_equal(argument, "estimated"))
            arguments_refuse(state, "--basis takes measured or estimated, not '%s'", argument);
        request->reading.filter.basis = *argument == 'm' ? BASIS_MEASURED : BASIS_ESTIMATED;
        return 0;
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->output;
        state->child_inputs[1] = &request->reading;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

struct reading *request_open(const struct request *request)
{
    AUTO(reading) reading = NULL;
    struct error *error = request->binary
                              ? reading_create_static(request->binary, request->function, &reading)
                              : reading_create_merged(request->files, &request->reading, &reading);
    if (!error)
        error = reading_add_counts(reading, request->counts);
    if (error) {
        terminal_finish(error);
        return NULL;
    }
    if (request->function && !reading_choose(reading, request->function))
        return NULL;
    reading->report.limit = request->limit;
    return g_steal_pointer(&reading);
}

struct error *request_write(const struct request *request, const char *document,
                            const char *main_table)
{
    if (!request->csv)
        return terminal_write(document);
    g_autofree char *text = NULL;
    TRY(csv_from_json(document, *request->csv ? request->csv : main_table, &text));
    return terminal_write(text);
}
