#include "report/stat.h"
#include "cli/commands.h"
#include "cli/request.h"
#include "cli/tables.h"
#include "collect/counted_run.h"
#include "export/csv.h"
#include "export/destination.h"
#include "host/abilities.h"
#include "import/perf_stat.h"
#include "process/launch.h"

#include <signal.h>

enum {
    KEY_FROM = 0x200,
    KEY_LEVEL,
    USUAL_LEVEL = 3,
    DEEPEST_LEVEL = 9
};

struct options {
    struct output_options output;
    struct table_options tables;
    char *events;      /* or NULL */
    const char *from;  /* or NULL */
    const char *file;  /* for the result, or NULL */
    const char *csv;   /* the table to print, or NULL */
    char *const *argv; /* of the program, or NULL */
    unsigned level;    /* or 0 */
};

static void check_options(const struct argp_state *state, const struct options *options)
{
    if (!options->argv == !options->from)
        arguments_refuse(state, "name either a program to run, or perf stat's output with --from");
    if (options->from && options->events)
        arguments_refuse(state, "--from shows every event in the file; leave out -e");
    if (options->from && options->tables.folder && !options->tables.model)
        arguments_refuse(state, "with --from, --tables needs --cpu to say which to take");
    if (options->argv && options->tables.model)
        arguments_refuse(state, "a program is counted on this CPU; --cpu goes with --from");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->output;
        state->child_inputs[1] = &options->tables;
        return 0;
    case 'e': {
        g_autofree char *earlier = options->events;
        options->events = earlier ? g_strjoin(",", earlier, argument, NULL) : g_strdup(argument);
        return 0;
    }
    case 'o':
        options->file = argument;
        return 0;
    case KEY_CSV:
        options->csv = argument ?: "events";
        options->output.json = true;
        return 0;
    case KEY_FROM:
        options->from = argument;
        return 0;
    case KEY_LEVEL:
        options->level = arguments_number(state, "--level", argument, 1, DEEPEST_LEVEL);
        return 0;
    case ARGP_KEY_ARG:
        // All that follows the program's name is the program's.
        options->argv = state->argv + state->next - 1;
        state->next = state->argc;
        return 0;
    case ARGP_KEY_END:
        check_options(state, options);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option OPTIONS[] = {
    {"events", 'e', "LIST", 0,
     "Count these instead of the top-down's: names or raw codes, with commas. Braces keep some on "
     "the counters together",
     0},
    {"level", KEY_LEVEL, "N", 0,
     "Count and show the whole tree down to this level. By default it counts three, and shows the "
     "third only under what is high",
     0},
    {"from", KEY_FROM, "FILE", 0, "Run nothing, and read perf stat's output; - is stdin", 0},
    {"output", 'o', "FILE", 0, "Write the result here", 0},
    CSV_OPTION,
    {0},
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .children = TABLE_OPTIONS,
    .args_doc = "[--] PROGRAM [ARGUMENT...]\n--from FILE",
    .doc = "Count a whole run: time, faults and switches and, where there are hardware counters, "
           "the top-down tree and any event.\v"
           "After a program, text goes to stderr and JSON to stdout, and the exit status is as "
           "for 'record'.\n\n"
           "Examples:\n"
           "  stallmap stat ./app input.txt\n"
           "  stallmap stat -e '{cycles,instructions},r01c2:u' ./app\n"
           "  stallmap stat --level 6 --tables ~/perfmon ./app\n"
           "  stallmap stat --json -o counts.json ./app\n"
           "  stallmap stat --from perf.txt --cpu znver4",
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static struct error *open_output(const struct options *options, FILE **out)
{
    if (!options->file)
        return NULL;
    g_autofree char *output = realpath(options->file, NULL);
    g_autofree char *input = realpath(options->from ?: options->argv[0], NULL);
    if (g_strcmp0(output, input) == 0 && g_file_test(options->file, G_FILE_TEST_IS_REGULAR))
        return error_create("will not write over %s, which is the input; give -o another name",
                            options->file);
    TRY(destination_check_file(options->file));
    *out = fopen(options->file, "we");
    return !*out ? error_from_errno("cannot write %s", options->file) : NULL;
}

static struct error *show(const struct options *options, const struct breakdown *breakdown,
                          FILE *file)
{
    FILE *stream = file ?: options->argv && !options->output.json ? stderr : stdout;
    AUTO(page) page = terminal_page(stream, &options->output);
    g_autofree char *document = options->output.json ? stat_json(breakdown) : NULL;
    if (!document)
        stat_print(page, breakdown, options->level);
    g_autofree char *table = NULL;
    if (options->csv)
        TRY(csv_from_json(document, options->csv, &table));
    const char *text = table ?: document ?: page->text->str;
    if (stream == stdout)
        return terminal_write(text);
    bool written = fprintf(stream, "%s%s", file ? "" : "\n", text) >= 0 && fflush(stream) == 0;
    return file && !written ? error_from_errno("cannot write %s", options->file) : NULL;
}

static struct error *show_file(const struct options *options)
{
    AUTO(pmu_set) set = NULL;
    if (options->tables.model)
        TRY(tables_load(&options->tables, &set));
    AUTO(pmu_run) run = NULL;
    TRY(perf_stat_read(options->from, &run));
    AUTO(breakdown) breakdown = breakdown_import(run, set);
    g_autoptr(FILE) file = NULL;
    TRY(open_output(options, &file));
    return show(options, breakdown, file);
}

static void notice_no_counters(const struct pmu_set *set, struct pmu_run *run)
{
    for (unsigned i = 0; i < run->readings->len; i++)
        if (pmu_run_reading(run, i)->kind >= 0 &&
            pmu_run_reading(run, i)->state != PMU_NOT_SUPPORTED)
            return;
    AUTO(abilities) abilities = abilities_create(host_real(), NULL);
    const char *why = abilities->remedy[ABILITY_PERF_EVENTS]
                          ?: set->count == 1 ? abilities->remedy[ABILITY_COUNTERS]
                                             : NULL;
    if (why && !ABILITIES_MAY_BURST)
        pmu_run_notice(run, "There are no hardware counters (%s).", why);
    else if (why)
        pmu_run_notice(run,
                       "There are no hardware counters (%s). For causes without them, "
                       "run `stallmap %s`.",
                       why, run->command);
}

/** `*status` is set only once known. */
static struct error *count_program(const struct options *options, int *status)
{
    AUTO(pmu_set) set = NULL;
    TRY(tables_load(&options->tables, &set));
    AUTO(counting) counting = NULL;
    struct error *error =
        counting_create(set, options->events, options->level ?: USUAL_LEVEL, &counting);
    if (error) {
        *status = EXIT_USAGE;
        return error;
    }
    g_autoptr(FILE) file = NULL;
    TRY(open_output(options, &file));
    AUTO(pmu_run) run = NULL;
    TRY(counted_run(counting, options->argv, &run, status));
    // A closed stderr must not replace the program's status.
    (void)signal(SIGPIPE, SIG_IGN);
    notice_no_counters(set, run);
    AUTO(breakdown) breakdown = breakdown_create(run, set);
    error = show(options, breakdown, file);
    if (error) {
        error_advise(error, "the program ran to its end, with status %d", *status);
        *status = STATUS_OWN_FAILURE;
    }
    return error;
}

int stat_command(int argc, char **argv)
{
    struct options options = {0};
    argp_err_exit_status = EXIT_USAGE;
    argp_parse(&PARSER, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, &options);
    int status = STATUS_OWN_FAILURE;
    if (options.from)
        status = terminal_finish(show_file(&options));
    else
        terminal_finish(count_program(&options, &status));
    g_free(options.events);
    return status;
}
