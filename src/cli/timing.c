#include "cli/timing.h"

#include "report/figure.h"

#include <stdlib.h>

enum {
    KEY_BUDGET = 0x400,
    KEY_RUNS,
    KEY_TIMEOUT,
    KEY_INPUT,
    KEY_PREPARE,
    KEY_SHELL,
    USUAL_BUDGET = 10,
    STRETCHED_BUDGET = 30
};

struct timing_progress {
    bool on_terminal, may_stretch;
    double next; /* the seconds at which to draw again */
};

const char *timing_command(const struct argp_state *state, const char *text)
{
    if (!text[strspn(text, " \t\n")])
        arguments_refuse(state, "a command is empty");
    return text;
}

static double parse_seconds(const struct argp_state *state, const char *option, const char *text)
{
    uint64_t ns = arguments_seconds(state, option, text);
    if (!ns)
        arguments_refuse(state, "%s takes more than 0 seconds", option);
    return (double)ns / 1e9;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct experiment_plan *plan = state->input;
    switch (key) {
    case KEY_BUDGET:
        plan->budget = parse_seconds(state, "--budget", argument);
        return 0;
    case KEY_TIMEOUT:
        plan->timeout = parse_seconds(state, "--timeout", argument);
        return 0;
    case KEY_RUNS:
        plan->rounds = arguments_number(state, "--runs", argument, 1, MOST_ROUNDS);
        return 0;
    case KEY_INPUT:
        plan->input = argument;
        return 0;
    case KEY_PREPARE:
        plan->prepare = timing_command(state, argument);
        return 0;
    case KEY_SHELL:
        plan->shell = timing_command(state, argument);
        return 0;
    case ARGP_KEY_END:
        if (plan->rounds && plan->budget > 0)
            arguments_refuse(state, "give --budget or --runs, not both");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option OPTIONS[] = {
    {"budget", KEY_BUDGET, "SECONDS", 0,
     "Start no run that would end after this long (default 10, stretched for the fewest runs that "
     "give an answer, and by `compare` up to 30 if noise leaves it open)",
     0},
    {"runs", KEY_RUNS, "N", 0, "Time each just this often, however long it takes", 0},
    {"timeout", KEY_TIMEOUT, "SECONDS", 0,
     "Fail if one run takes this long (default: 20 times the longest so far, and at least 10)", 0},
    {"input", KEY_INPUT, "FILE", 0,
     "Give each run this file as its stdin, which is otherwise empty", 0},
    {"prepare", KEY_PREPARE, "COMMAND", 0, "Run this before each run, untimed", 0},
    {"shell", KEY_SHELL, "PROGRAM", 0, "Use this shell (default: /bin/sh, if one is needed)", 0},
    {0},
};

static const struct argp PARSER = {.options = OPTIONS, .parser = parse_option};

const struct argp_child TIMING_OPTIONS[] = {
    {&OUTPUT_PARSER, 0, "Output:", 2}, {&PARSER, 0, "Running commands:", 1}, {0}};

/** It shows no figure of the commands': to stop on seeing one would void the interval. */
static void show_progress(void *context, const struct trials *trials, double expected)
{
    struct timing_progress *progress = context;
    if (progress->on_terminal && trials->seconds >= progress->next) {
        progress->next = trials->seconds + 0.25;
        if (trials->rounds)
            fprintf(stderr, "\r\033[K%u runs of each, %.0f of %.0f s", trials->rounds,
                    trials->seconds, MAX(expected, trials->seconds));
        else
            fputs("\r\033[Kwarming up", stderr);
    }
    if (progress->may_stretch && !trials->two_ends && expected > 2 * USUAL_BUDGET) {
        progress->may_stretch = false;
        if (progress->on_terminal)
            fputs("\r\033[K", stderr);
        terminal_complain("enough runs for an answer will take about %s; --budget sets a limit",
                          figure_seconds(expected).text);
    }
}

int timing_run(struct experiment_plan *plan, unsigned fewest, struct trials **out)
{
    struct timing_progress progress = {terminal_is_smart(stderr),
                                       plan->budget == 0 && !plan->rounds, 0};
    if (plan->budget == 0) {
        plan->budget = USUAL_BUDGET;
        plan->stretched = plan->wants_more ? STRETCHED_BUDGET : 0;
        plan->fewest = fewest;
    }
    const struct experiment_observer observer = {&progress, show_progress};
    AUTO(trials) trials = NULL;
    struct error *error = experiment_run(host_real(), plan, &observer, &trials);
    if (progress.on_terminal)
        fputs("\r\033[K", stderr);
    if (error)
        return terminal_finish(error);
    int status = trials->signal ? 128 + trials->signal : EXIT_SUCCESS;
    if (trials->rounds)
        *out = g_steal_pointer(&trials);
    else
        terminal_complain("interrupted before anything was measured");
    return status;
}
