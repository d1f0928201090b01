#include "base/spelling.h"
#include "cli/commands.h"
#include "cli/record.h"
#include "cli/terminal.h"

enum {
    EXIT_NOT_FOUND = 127
};

static int record_only(int argc, char **argv)
{
    return record_command(argc, argv, NULL);
}

static int print_help(int argc, char **argv);

static int print_version(G_GNUC_UNUSED int argc, G_GNUC_UNUSED char **argv)
{
    return terminal_finish(terminal_write("stallmap " STALLMAP_VERSION "\n"));
}

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary; /* NULL: not listed in the help */
} COMMANDS[] = {
    {"record", record_only, "run a program and write a recording"},
    {"report", report_command, "summary, tables, callers and callees, top-down tree, findings"},
    {"annotate", annotate_command, "a function's source and instructions, with figures for each"},
    {"branches", branches_command, "taken branches, loop trip counts, block timing and hot paths"},
    {"memory", memory_command, "which data is slow: objects, fields, strides, sharing"},
    {"pipeline", pipeline_command, "a function's loops: cycles, bound, critical chain and ports"},
    {"machine", machine_command, "what can be measured here; topology, latency and bandwidth"},
    {"heap", heap_command, "allocations, peak and leaks by site and stack, after record --heap"},
    {"stat", stat_command, "count a whole run, or read perf stat's output: top-down, events"},
    {"events", events_command, "search the metrics and events of this CPU or another"},
    {"diff", diff_command, "which functions, classes and findings differ between two recordings"},
    {"compare", compare_command, "time two commands: is one faster, and by how much"},
    {"export", export_command,
     "samples for pprof, KCachegrind, Firefox Profiler, flame graphs, CTF"},
    {"explain", explain_command, "what a class, cause or metric means, and what to do about it"},
    {"help", print_help, NULL},
    {"--help", print_help, NULL},
    {"-h", print_help, NULL},
    {"--version", print_version, NULL},
    {"-V", print_version, NULL},
};

static const char USAGE[] = "Usage: stallmap [RECORD OPTIONS] [--] PROGRAM [ARGUMENT...]\n"
                            "       stallmap COMMAND [OPTION...]\n";

static const char ABOUT[] =
    "\nSay where a native program's time goes and why, with no need for hardware\n"
    "counters. The first form records PROGRAM, prints a summary on stderr, and exits\n"
    "with the program's status.\n\nCommands:\n";

static const char EXAMPLES[] =
    "\nExamples:\n"
    "  stallmap ./app input.txt            profile a run, and read the summary\n"
    "  stallmap record -o a.stallmap make  record make and all that it starts\n"
    "  stallmap report --by line           the hottest lines of the last recording\n"
    "  stallmap annotate -f parse          which instructions of parse are slow\n"
    "  stallmap explain memory_latency     what a cause means, and what to do\n"
    "\n'stallmap COMMAND --help' lists a command's options; RECORD OPTIONS are those of\n"
    "'record'. Build with -g to see source lines.\n";

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        if (g_str_equal(name, COMMANDS[i].name))
            return &COMMANDS[i];
    return NULL;
}

static int dispatch(const struct command *command, int argc, char **argv)
{
    static char name[32];
    g_snprintf(name, sizeof name, "stallmap %s", command->name);
    argv[0] = name;
    return command->run(argc, argv);
}

static int print_help(int argc, char **argv)
{
    const struct command *subject = argc > 1 ? find_command(argv[1]) : NULL;
    if (subject && subject->summary)
        return dispatch(subject, 2, (char *[]){NULL, "--help", NULL});
    g_autoptr(GString) help = g_string_new(USAGE);
    g_string_append(help, ABOUT);
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
        if (COMMANDS[i].summary)
            g_string_append_printf(help, "  %-10s%s\n", COMMANDS[i].name, COMMANDS[i].summary);
    g_string_append(help, EXAMPLES);
    return terminal_finish(terminal_write(help->str));
}

/** The command that a word is a slip for, if it names no program either. */
static const char *mistyped_command(const char *word)
{
    if (*word == '-' || strchr(word, '/'))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++) {
        if (COMMANDS[i].summary && spelling_is_close(word, COMMANDS[i].name)) {
            g_autofree char *program = g_find_program_in_path(word);
            return program ? NULL : COMMANDS[i].name;
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "%sSee 'stallmap --help' for the commands, and examples.\n", USAGE);
        return EXIT_USAGE;
    }
    const struct command *command = find_command(argv[1]);
    if (command)
        return dispatch(command, argc - 1, argv + 1);
    const char *meant = mistyped_command(argv[1]);
    if (meant) {
        terminal_complain("no command or program '%s'; did you mean 'stallmap %s'?", argv[1],
                          meant);
        return EXIT_NOT_FOUND;
    }
    argv[0] = "stallmap";
    return run_command(argc, argv);
}
