#include "report/diff.h"
#include "cli/commands.h"
#include "cli/page_file.h"
#include "cli/request.h"
#include "report/html_diff.h"

#include <stdlib.h>

enum {
    KEY_HTML = 0x100
};

struct options {
    struct request request;
    const char *paths[SIDES];
    const char *html_path;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case ARGP_KEY_ARG:
        if (state->arg_num >= SIDES)
            arguments_refuse(state, "two recordings are compared, and '%s' is a third", argument);
        options->paths[state->arg_num] = argument;
        return 0;
    case KEY_HTML:
        options->html_path = argument;
        return 0;
    case ARGP_KEY_END:
        if (options->html_path && (options->request.output.json || options->request.limit))
            arguments_refuse(state, "--html writes every view; leave out --json and -n");
        if (state->arg_num < SIDES)
            arguments_refuse(state, "name two recordings: the one before, then the one after");
        if (g_str_equal(options->paths[SIDE_A], "-") && g_str_equal(options->paths[SIDE_B], "-"))
            arguments_refuse(state, "only one recording can come from the standard input");
        return 0;
    default:
        return request_parse(&options->request, key, argument, state);
    }
}

static const struct argp_option OPTIONS[] = {
    {"html", KEY_HTML, "OUT", 0,
     "Write one page that works offline, with a differential flame graph", 0},
    {"limit", 'n', "ROWS", 0, "Show this many rows of each list, or 'all'", 0},
    CSV_OPTION,
    {0},
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .children = READING_OPTIONS,
    .args_doc = "FILE_A FILE_B",
    .doc = "Show which findings, functions and classes changed from one recording to another, and "
           "which changes are beyond noise. The two may be of different builds or machines. "
           "Two --exact recordings are compared in instructions. Filters apply to both.\v"
           "Examples:\n"
           "  stallmap diff before.stallmap after.stallmap\n"
           "  stallmap diff before.stallmap after.stallmap --html diff.html\n"
           "  stallmap diff old.data perf.data --thread 'worker*'\n"
           "  stallmap diff a.stallmap b.stallmap --json | jq '.findings[0]'",
};

static struct error *read_side(const struct options *options, enum diff_side side,
                               struct reading **out)
{
    TRY(reading_create(options->paths[side], &options->request.reading, out));
    if (!(*out)->profile->sampled_ns && !(*out)->profile->run.exact)
        return error_create("%s has no samples to compare; give the program more work",
                            options->paths[side]);
    return NULL;
}

static struct error *show(const struct options *options)
{
    AUTO(reading) a = NULL;
    AUTO(reading) b = NULL;
    TRY(read_side(options, SIDE_A, &a));
    TRY(read_side(options, SIDE_B, &b));
    if (a->profile->run.exact != b->profile->run.exact)
        return error_create("only %s is an exact run, and its times are perturbed; record both "
                            "with --exact, or neither",
                            a->profile->run.exact ? a->path : b->path);
    AUTO(diff)
    diff = diff_create((struct diff_input){a->profile, a->diagnosis},
                       (struct diff_input){b->profile, b->diagnosis});
    struct diff_report report = {diff, {a->path, b->path}, options->request.limit};
    if (options->html_path) {
        g_autofree char *html = html_diff(&report);
        return page_file_write(options->html_path, html, "");
    }
    const struct output_options *output = &options->request.output;
    if (output->json) {
        g_autofree char *document = diff_json(&report);
        return request_write(&options->request, document, "functions");
    }
    AUTO(page) page = terminal_page(stdout, output);
    diff_print(page, &report);
    return terminal_write(page->text->str);
}

int diff_command(int argc, char **argv)
{
    struct options options = {0};
    arguments_parse(&PARSER, argc, argv, &options);
    return terminal_finish(show(&options));
}
