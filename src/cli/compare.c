#include "cli/commands.h"
#include "cli/timing.h"
#include "report/comparison.h"

#include <math.h>
#include <stdlib.h>

enum {
    KEY_FAIL_ABOVE = 0x200,
    KEY_MARKDOWN,
    KEY_EXACT,
    KEY_STEADY
};

struct options {
    struct output_options output;
    struct experiment_plan plan;
    double limit; /* a share, or NAN */
    bool markdown, steady;
};

static double parse_limit(const struct argp_state *state, const char *text)
{
    if (!g_regex_match_simple("^\\+?(\\d{1,9}([.,]\\d*)?|[.,]\\d+) ?%?$", text, G_REGEX_RAW, 0))
        arguments_refuse(state, "--fail-above takes a percentage such as 3%% or 0.5%%, not '%s'",
                         text);
    g_autofree char *number = g_strdelimit(g_strdup(text), ",", '.');
    return g_ascii_strtod(number, NULL) / 100;
}

static void finish_options(const struct argp_state *state, struct options *options)
{
    struct experiment_plan *plan = &options->plan;
    if (plan->arm_count < 2)
        arguments_refuse(state, "name two commands, each in quotes");
    if (options->markdown && options->output.json)
        arguments_refuse(state, "give --markdown or --json, not both");
    if (plan->exact && options->steady)
        arguments_refuse(state, "--exact measures no time, so it needs no --steady");
    // Addresses steer hash tables and the handling of alignment, and so the count.
    plan->arms[0].controls = plan->arms[1].controls = plan->exact       ? 1 << CONTROL_NO_ASLR
                                                      : options->steady ? CONTROLS_STEADY
                                                                        : 0;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    struct experiment_plan *plan = &options->plan;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->output;
        state->child_inputs[1] = plan;
        return 0;
    case KEY_FAIL_ABOVE:
        options->limit = parse_limit(state, argument);
        return 0;
    case KEY_MARKDOWN:
        options->markdown = true;
        return 0;
    case KEY_EXACT:
        plan->exact = true;
        return 0;
    case KEY_STEADY:
        options->steady = true;
        return 0;
    case ARGP_KEY_ARG:
        if (plan->arm_count == 2)
            arguments_refuse(state, "'%s' is a third command; put each of the two in quotes",
                             argument);
        plan->arms[plan->arm_count] =
            (struct arm){plan->arm_count ? "B" : "A", timing_command(state, argument), 0};
        plan->arm_count++;
        return 0;
    case ARGP_KEY_END:
        finish_options(state, options);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option OPTIONS[] = {
    {"fail-above", KEY_FAIL_ABOVE, "PERCENT", 0,
     "Exit with 1 if B is found to be slower by more than this, in a typical run or on average", 0},
    {"markdown", KEY_MARKDOWN, NULL, 0, "Print Markdown, as for a pull request", 0},
    {"exact", KEY_EXACT, NULL, 0, "Compare exact counts of instructions, which noise does not move",
     0},
    {"steady", KEY_STEADY, NULL, 0,
     "Pin the commands to a CPU, turn ASLR off for them and raise their priority, as far as "
     "permitted",
     0},
    {0},
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .children = TIMING_OPTIONS,
    .args_doc = "'COMMAND A' 'COMMAND B'",
    .doc = "Say whether B is faster or slower than A, and by how much, even on a noisy machine. "
           "They run in pairs, in random order, until the answer is clear or the budget is spent.\v"
           "Their output is dropped, and a run that fails is an error. Ctrl-C gives the result so "
           "far.\n\n"
           "Examples:\n"
           "  stallmap compare './old input.txt' './new input.txt'\n"
           "  stallmap compare --input data.json 'jq .' 'python3 -m json.tool'\n"
           "  stallmap compare --budget 60 --fail-above 3% --markdown ./main ./branch\n"
           "  stallmap compare --exact --fail-above 0.5% ./main ./branch",
};

static bool is_settled(void *context, const struct trials *trials)
{
    return comparison_is_settled(trials, ((const struct options *)context)->limit);
}

static bool wants_more(void *context, const struct trials *trials)
{
    return comparison_wants_more(trials, ((const struct options *)context)->limit);
}

static struct error *show(const struct options *options, const struct comparison *comparison)
{
    if (options->output.json || options->markdown) {
        g_autofree char *document =
            options->markdown ? comparison_markdown(comparison) : comparison_json(comparison);
        return terminal_write(document);
    }
    AUTO(page) page = terminal_page(stdout, &options->output);
    comparison_print(page, comparison);
    return terminal_write(page->text->str);
}

int compare_command(int argc, char **argv)
{
    struct options options = {
        .plan = {.context = &options, .is_settled = is_settled, .wants_more = wants_more},
        .limit = NAN};
    arguments_parse(&PARSER, argc, argv, &options);
    AUTO(trials) trials = NULL;
    int status = timing_run(&options.plan, COMPARISON_FEWEST_PAIRS, &trials);
    if (!trials)
        return status;
    struct comparison comparison = comparison_judge(trials, options.limit);
    int shown = terminal_finish(show(&options, &comparison));
    return status ?: comparison.breach ? EXIT_FAILURE : shown;
}
