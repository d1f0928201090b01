#include "cli/commands.h"
#include "cli/core_choice.h"
#include "cli/page_file.h"
#include "cli/request.h"
#include "report/figure.h"
#include "report/html.h"
#include "report/json_report.h"
#include "report/meters.h"
#include "report/ranks.h"
#include "report/regions.h"

#include <stdlib.h>

enum {
    KEY_BY = 0x100,
    KEY_HTML,
    KEY_NO_SOURCE,
    KEY_SOURCE_DIR,
    KEY_CALLERS,
    KEY_CALLEES,
    KEY_TOPDOWN,
    KEY_FINDINGS,
    KEY_WAITS,
    KEY_EVENTS,
    MOST_VIEWS = 12
};

struct options {
    struct request request;
    report_view *views[MOST_VIEWS]; /* in the order asked for, each once */
    size_t view_count;
    const char *html_path;
    struct html_options html;
};

static bool has_view(const struct options *options, report_view *view)
{
    for (size_t i = 0; i < options->view_count; i++)
        if (options->views[i] == view)
            return true;
    return false;
}

static void add_view(struct options *options, report_view *view)
{
    if (!has_view(options, view) && options->view_count < MOST_VIEWS)
        options->views[options->view_count++] = view;
}

static report_view *parse_table(const struct argp_state *state, const char *name)
{
    static const struct {
        const char *name;
        report_view *view;
    } tables[] = {
        {"function", report_by_function}, {"line", report_by_line},
        {"module", report_by_module},     {"thread", report_by_thread},
        {"process", report_by_process},   {"region", report_by_region},
        {"rank", report_by_rank},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        if (g_str_equal(name, tables[i].name))
            return tables[i].view;
    arguments_refuse(state,
                     "--by takes function, line, module, thread, process, rank or region, not '%s'",
                     name);
}

static void set_function(const struct argp_state *state, struct options *options, const char *name)
{
    if (options->request.function && !g_str_equal(options->request.function, name))
        arguments_refuse(state, "one function at a time, not '%s' and '%s'",
                         options->request.function, name);
    options->request.function = name;
}

static void settle_views(const struct argp_state *state, struct options *options)
{
    struct filter *filter = &options->request.reading.filter;
    if (has_view(options, report_waits) && !filter->event)
        filter->event = FILTER_TIME;
    if (!options->request.function)
        return;
    if (has_view(options, report_by_function) || has_view(options, report_by_module) ||
        has_view(options, report_by_thread) || has_view(options, report_by_process) ||
        has_view(options, report_by_region))
        arguments_refuse(state,
                         "of the tables, only --by line and rank can be narrowed to a function");
    if (!options->view_count) {
        add_view(options, report_topdown);
        add_view(options, report_findings);
    }
}

static void check_html(const struct argp_state *state, const struct options *options)
{
    if (!options->html_path && (options->html.no_source || options->html.source_folder))
        arguments_refuse(state, "--no-source and --source-dir go with --html");
    if (options->html_path &&
        (options->view_count || options->request.output.json || options->request.limit))
        arguments_refuse(state, "--html writes every view; leave out --json, -n and other views");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case KEY_BY:
        add_view(options, parse_table(state, argument));
        return 0;
    case KEY_CALLERS:
    case KEY_CALLEES:
        add_view(options, key == KEY_CALLERS ? report_callers : report_callees);
        set_function(state, options, argument);
        return 0;
    case KEY_TOPDOWN:
    case KEY_FINDINGS:
        add_view(options, key == KEY_TOPDOWN ? report_topdown : report_findings);
        return 0;
    case KEY_EVENTS:
        add_view(options, report_events);
        return 0;
    case KEY_WAITS:
        add_view(options, report_waits);
        return 0;
    case 'f':
        set_function(state, options, argument);
        return 0;
    case KEY_HTML:
        options->html_path = argument;
        options->request.reading.timeline = true;
        return 0;
    case KEY_NO_SOURCE:
        options->html.no_source = true;
        return 0;
    case KEY_SOURCE_DIR:
        options->html.source_folder = argument;
        return 0;
    case ARGP_KEY_END:
        check_html(state, options);
        settle_views(state, options);
        return 0;
    default:
        return request_parse(&options->request, key, argument, state);
    }
}

static const struct argp_option OPTIONS[] = {
    {"by", KEY_BY, "KEY", 0, "Time by function, line, module, thread, process, rank or region", 0},
    {"callers", KEY_CALLERS, "FUNCTION", 0, "Where a function's time is called from", 0},
    {"callees", KEY_CALLEES, "FUNCTION", 0, "What a function calls, by time", 0},
    {"topdown", KEY_TOPDOWN, NULL, 0, "The tree of classes and causes", 0},
    {"findings", KEY_FINDINGS, NULL, 0, "Every finding and notice", 0},
    {"waits", KEY_WAITS, NULL, 0, "Where threads were blocked, by stack", 0},
    {"events", KEY_EVENTS, NULL, 0, "Each other event that was sampled, by function", 0},
    {"html", KEY_HTML, "OUT", 0,
     "Write every view as one page that works offline, and quotes the hot source lines. With -f, "
     "it opens on that function",
     0},
    {"no-source", KEY_NO_SOURCE, NULL, 0, "Keep source text out of that page", 0},
    {"source-dir", KEY_SOURCE_DIR, "FOLDER", 0, "Look for its source files here first", 0},
    COUNTS_OPTION,
    {"function", 'f', "FUNCTION", 0,
     "Narrow --topdown, --findings, --by line or --by rank to one function", 0},
    {"limit", 'n', "ROWS", 0, "Show this many rows, or 'all'", 0},
    CSV_OPTION,
    {0},
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .children = READING_OPTIONS,
    .args_doc = "[FILE...]",
    .doc = "Say where a recorded run's time went, and why. With no options, print a summary. FILE "
           "is the newest *.stallmap in this folder unless given, with the other ranks of its job. "
           "Several, or a folder, are merged.\v"
           "Examples:\n"
           "  stallmap report                     the summary of the last recording\n"
           "  stallmap report --html report.html  a page to explore and to share\n"
           "  stallmap report --by line -n 10     the ten hottest source lines\n"
           "  stallmap report --callers malloc    who allocates\n"
           "  stallmap report --by rank run/      merge a folder, and compare the ranks\n"
           "  stallmap report -f parse            one function's classes and findings\n"
           "  stallmap report --thread 'io*' --from 2   some threads, after start-up\n"
           "  stallmap report a.stallmap --counts exact.stallmap   with exact counts and CPI\n"
           "  stallmap report --json | jq '.findings[0]'",
};

/** The list of the JSON that holds the first view asked for. */
static const char *main_table(const struct options *options)
{
    static const struct {
        report_view *view;
        const char *table;
    } tables[] = {
        {report_by_line, "lines"},           {report_by_module, "modules"},
        {report_by_thread, "threads"},       {report_by_process, "processes"},
        {report_callers, "callers"},         {report_callees, "callees"},
        {report_findings, "findings"},       {report_waits, "waits"},
        {report_by_rank, "ranks"},           {report_by_region, "regions"},
        {report_events, "events.functions"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        if (options->views[0] == tables[i].view)
            return tables[i].table;
    return options->request.function ? "findings" : "functions";
}

static struct error *write_html(const struct options *options, const struct report *report)
{
    AUTO(core) core = NULL;
    g_autofree char *cpu = NULL;
    AUTO(error) no_core = core_choice_make(NULL, report->profile, &core, &cpu);
    struct html_options html = options->html;
    html.core = no_core ? NULL : core;
    html.cpu = cpu;
    unsigned files = 0;
    g_autofree char *page = html_report(report, &html, &files);
    g_autofree char *quoted =
        g_strdup_printf("; it quotes source text from %u file%s, which --no-source leaves out",
                        files, plural(files));
    return page_file_write(options->html_path, page, files ? quoted : "; it holds no source text");
}

static struct error *print_views(const struct options *options, const struct report *report)
{
    if (options->html_path)
        return write_html(options, report);
    if (options->request.output.json) {
        g_autofree char *document = json_report(report);
        return request_write(&options->request, document, main_table(options));
    }
    AUTO(page) page = terminal_page(stdout, &options->request.output);
    for (size_t i = 0; i < options->view_count; i++)
        options->views[i](page, report);
    if (!options->view_count)
        report_summary(page, report);
    else if (has_view(options, report_topdown) || has_view(options, report_findings) ||
             has_view(options, report_by_function))
        report_notices(page, report);
    else
        report_sampling_notices(page, report);
    return terminal_write(page->text->str);
}

int report_command(int argc, char **argv)
{
    struct options options = {0};
    arguments_parse(&PARSER, argc, argv, &options);
    struct error *refusal = options.html_path ? page_file_check(options.html_path) : NULL;
    if (refusal)
        return terminal_finish(refusal);
    AUTO(reading) reading = request_open(&options.request);
    return reading ? terminal_finish(print_views(&options, &reading->report)) : EXIT_FAILURE;
}
