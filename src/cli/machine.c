#include "report/machine.h"
#include "cli/commands.h"
#include "cli/timing.h"
#include "collect/counting.h"
#include "collect/meter_sources.h"
#include "experiment/fixed_work.h"
#include "process/launch.h"
#include "process/stops.h"

enum {
    OPTION_NO_TIMING = 0x200,
    OPTION_NOISE
};

struct options {
    struct output_options output;
    struct experiment_plan plan; /* with no arms unless there is a command */
    bool untimed;
};

/** The command as it is, under each control, and under all those of `compare --steady`. */
static void plan_noise(struct experiment_plan *plan, const char *command)
{
    plan->arm_count = MOST_ARMS;
    for (int i = 0; i < MOST_ARMS; i++)
        plan->arms[i] = (struct arm){"the command", command, i ? 1U << (i - 1) : 0};
    plan->arms[MOST_ARMS - 1].controls = CONTROLS_STEADY;
}

static void check_options(const struct argp_state *state, const struct options *options)
{
    const struct experiment_plan *plan = &options->plan;
    if (plan->arm_count && options->untimed)
        arguments_refuse(state, "give --noise or --no-timing, not both");
    if (!plan->arm_count && (plan->budget > 0 || plan->timeout > 0 || plan->rounds || plan->input ||
                             plan->prepare || plan->shell))
        arguments_refuse(state, "the options for running commands go with --noise");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->output;
        state->child_inputs[1] = &options->plan;
        return 0;
    case OPTION_NOISE:
        plan_noise(&options->plan, timing_command(state, argument));
        return 0;
    case ARGP_KEY_END:
        check_options(state, options);
        return 0;
    case OPTION_NO_TIMING:
        options->untimed = true;
        return 0;
    case ARGP_KEY_ARG:
        arguments_refuse(state, "unexpected argument '%s'", argument);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option OPTIONS[] = {
    {"no-timing", OPTION_NO_TIMING, NULL, 0, "Measure no speeds, and so put no load on it", 0},
    {"noise", OPTION_NOISE, "COMMAND", 0,
     "Only measure how much this command's time varies, and what steadies it", 0},
    {0},
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .children = TIMING_OPTIONS,
    .doc = "Describe this machine: what stallmap can measure on it and how to get the rest, its "
           "topology, and the latency and bandwidth of its caches, its memory and the links "
           "between its cores and nodes; and what makes its timings vary.\v"
           "Examples:\n"
           "  stallmap machine\n"
           "  stallmap machine --noise './app input.txt'\n"
           "  taskset -c 8-15 stallmap machine --json",
};

/** Tries it on a child that never runs a program. */
static struct error *try_ptrace(const struct host *host)
{
    AUTO(launch) child = NULL;
    TRY(launch_create((char *[]){"true", NULL}, &child));
    return stops_probe(host, launch_pid(child));
}

static struct error *describe(const struct host *host, const struct options *options)
{
    AUTO(error) ptrace_refusal = try_ptrace(host);
    AUTO(abilities) abilities = abilities_create(host, ptrace_refusal);
    AUTO(pmu_set) units = pmu_set_detect(host);
    abilities->remedy[ABILITY_TOPDOWN] = g_strdup(counting_topdown_obstacle(units));
    abilities->remedy[ABILITY_PRECISE] = g_strdup(meter_sources_precise_obstacle(units));
    abilities->remedy[ABILITY_BRANCH_RECORDS] = g_strdup(meter_sources_branches_obstacle(units));
    abilities->remedy[ABILITY_ACCESS_SAMPLES] = g_strdup(meter_sources_accesses_obstacle(units));
    AUTO(topology) topology = NULL;
    TRY(topology_create(NULL, &topology));
    AUTO(probes)
    probes = topology->is_real && !options->untimed ? probes_create(host, topology) : NULL;
    AUTO(survey) survey = survey_create(topology, probes);
    double seconds[FIXED_WORK_RUNS];
    AUTO(noise_sources) sources = fixed_work_time(host, probes ? seconds : NULL);
    struct machine_noise noise = {sources, spread_of(seconds, probes ? FIXED_WORK_RUNS : 0)};
    if (options->output.json) {
        g_autofree char *document = machine_json(abilities, survey, &noise);
        return terminal_write(document);
    }
    AUTO(page) page = terminal_page(stdout, &options->output);
    machine_print(page, abilities, survey);
    noise_print_machine(page, &noise);
    return terminal_write(page->text->str);
}

static struct error *show_noise(const struct output_options *output, const struct trials *trials)
{
    struct steadiness steadiness = steadiness_judge(trials);
    if (output->json) {
        g_autofree char *document = noise_command_json(&steadiness);
        return terminal_write(document);
    }
    AUTO(page) page = terminal_page(stdout, output);
    noise_print_command(page, &steadiness);
    return terminal_write(page->text->str);
}

int machine_command(int argc, char **argv)
{
    struct options options = {0};
    arguments_parse(&PARSER, argc, argv, &options);
    if (!options.plan.arm_count)
        return terminal_finish(describe(host_real(), &options));
    AUTO(trials) trials = NULL;
    int status = timing_run(&options.plan, STEADINESS_FEWEST_ROUNDS, &trials);
    int shown = trials ? terminal_finish(show_noise(&options.output, trials)) : 0;
    return status ?: shown;
}
