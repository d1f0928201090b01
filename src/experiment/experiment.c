#include "experiment/experiment.h"

#include "base/clock.h"
#include "experiment/command_line.h"
#include "experiment/controls.h"
#include "experiment/runner.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#define USUAL_SHELL "/bin/sh"
#define WARM_SECONDS 0.2
#define LEAST_SECONDS 1.0 /* before settling, so that one moment does not stand for the machine */
#define SHORT_SECONDS 0.005
#define PARALLEL 1.1 /* CPU time over wall time */

enum {
    HUNG_FACTOR = 20,
    HUNG_SECONDS = 10,
    PADDINGS = 4096,
    NOT_WHILE_WARMING = 1 << CONTROL_PIN | 1 << CONTROL_PRIORITY,
};

struct arm_state {
    char **argv;
    unsigned runs;
    double longest; /* seconds */
};

struct experiment {
    const struct experiment_plan *plan;
    const struct experiment_observer *observer;
    struct trials *trials;
    struct runner *runner;
    struct arm_state arms[MOST_ARMS];
    char **prepare; /* or NULL */
    bool has_shell, watched, parallel;
    int cpu;
    unsigned withheld; /* controls */
    uint64_t start_ns;
    double budget;
    double round_seconds; /* the mean so far, or 0 */
};

/** Says each thing once. */
static G_GNUC_PRINTF(2, 3) void note(struct experiment *experiment, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    GPtrArray *notes = experiment->trials->notes;
    if (!g_ptr_array_find_with_equal_func(notes, text, g_str_equal, NULL))
        g_ptr_array_add(notes, g_steal_pointer(&text));
}

static double elapsed(const struct experiment *experiment)
{
    return (double)(clock_now() - experiment->start_ns) / 1e9;
}

static void report_progress(const struct experiment *experiment)
{
    const struct experiment_plan *plan = experiment->plan;
    experiment->trials->seconds = elapsed(experiment);
    double needed = ((plan->rounds ?: plan->fewest) + 1) * experiment->round_seconds;
    experiment->observer->progress(experiment->observer->context, experiment->trials,
                                   plan->rounds ? needed : fmax(needed, experiment->budget));
}

static struct error *run_named(struct experiment *experiment, const char *name, unsigned number,
                               const struct run_request *request, struct run_outcome *outcome)
{
    AUTO(error) error = runner_run(experiment->runner, request, outcome);
    experiment->trials->signal = outcome->interruption;
    if (!error)
        return NULL;
    struct error *named = error_create("on run %u, %s %s", number, name, error->message);
    return error->code == ETIMEDOUT ? error_advise(named, "--timeout allows longer") : named;
}

static struct error *prepare(struct experiment *experiment, unsigned number)
{
    double timeout = experiment->plan->timeout;
    struct run_request request = {experiment->prepare, "/dev/null",
                                  .timeout = timeout > 0 ? timeout : INFINITY};
    struct run_outcome outcome;
    return run_named(experiment, "the command of --prepare", number, &request, &outcome);
}

static void learn(struct experiment *experiment, const char *name,
                  const struct run_outcome *outcome)
{
    const double *figures = outcome->figures.of;
    experiment->parallel |= figures[MEASURE_CPU] > PARALLEL * figures[MEASURE_WALL] + SHORT_SECONDS;
    experiment->parallel |= outcome->parallel;
    experiment->withheld |= outcome->refused;
    for (int control = 0; control < CONTROL_COUNT; control++)
        if (outcome->refused & 1U << control)
            note(experiment, "%s", controls_refusal(control));
    if (outcome->left_children)
        note(experiment,
             "Processes that %s left running were killed after each run, and their work is not "
             "measured. To include it, end the command with `wait`.",
             name);
    if (outcome->uncounted)
        note(experiment, "A little of %s ran natively, and is not counted.", name);
}

static struct error *run_arm(struct experiment *experiment, unsigned index, unsigned padding,
                             struct run_figures *figures)
{
    const struct experiment_plan *plan = experiment->plan;
    const struct arm *arm = &plan->arms[index];
    struct arm_state *state = &experiment->arms[index];
    double hung = state->runs++ ? fmax(HUNG_SECONDS, HUNG_FACTOR * state->longest) : INFINITY;
    report_progress(experiment);
    if (experiment->prepare)
        TRY(prepare(experiment, state->runs));
    if (experiment->trials->signal)
        return NULL;
    struct run_request request = {state->argv,
                                  plan->input ?: "/dev/null",
                                  arm->controls & ~experiment->withheld,
                                  experiment->cpu,
                                  padding,
                                  plan->timeout > 0 ? plan->timeout : hung,
                                  plan->exact,
                                  experiment->watched};
    struct run_outcome outcome;
    double start = elapsed(experiment);
    TRY(run_named(experiment, arm->name, state->runs, &request, &outcome));
    state->longest = fmax(state->longest, elapsed(experiment) - start);
    *figures = outcome.figures;
    if (!outcome.interruption)
        learn(experiment, arm->name, &outcome);
    return NULL;
}

/** Leaves its figures after the last round's, without counting it. */
static struct error *run_round(struct experiment *experiment, bool shuffled)
{
    struct trials *trials = experiment->trials;
    unsigned order[MOST_ARMS] = {0}, count = trials->arm_count;
    for (unsigned i = 0; i < count; i++) {
        unsigned place = shuffled ? (unsigned)g_random_int_range(0, (int)i + 1) : i;
        order[i] = order[place];
        order[place] = i;
    }
    trials->runs =
        g_renew(struct run_figures, trials->runs, count << g_bit_storage(trials->rounds));
    // The environment's size sets the stack's alignment, which can favour either command.
    unsigned padding = g_random_int_range(0, PADDINGS);
    for (unsigned i = 0; i < count && !trials->signal; i++)
        TRY(run_arm(experiment, order[i], padding,
                    &trials->runs[trials->rounds * count + order[i]]));
    experiment->round_seconds = elapsed(experiment) / MAX(experiment->arms[0].runs, 1);
    return NULL;
}

static bool wants_pinning(const struct experiment_plan *plan)
{
    for (unsigned i = 0; i < plan->arm_count; i++)
        if (plan->arms[i].controls & 1 << CONTROL_PIN)
            return true;
    return false;
}

/** It is not pinned, to see whether one CPU is enough; and a priority would leave us none to see
 * that from. */
static struct error *warm_up(struct experiment *experiment, const struct host *host)
{
    const struct experiment_plan *plan = experiment->plan;
    experiment->withheld = NOT_WHILE_WARMING;
    experiment->watched = wants_pinning(plan);
    do
        TRY(run_round(experiment, false));
    while (!experiment->trials->signal && !plan->rounds &&
           elapsed(experiment) < fmin(WARM_SECONDS, plan->budget / 10));
    experiment->watched = false;
    experiment->withheld &= ~(1U << CONTROL_PRIORITY);
    if (wants_pinning(plan) && experiment->parallel) {
        note(experiment, "Nothing was pinned, as a command can use several CPUs at once. To choose "
                         "them, run stallmap under taskset.");
    } else if (wants_pinning(plan)) {
        experiment->cpu = controls_choose_cpu(host);
        experiment->withheld &= ~(1U << CONTROL_PIN);
    }
    return NULL;
}

/** Whether to go on, though the budget is spent. */
static bool stretch(struct experiment *experiment)
{
    const struct experiment_plan *plan = experiment->plan;
    struct trials *trials = experiment->trials;
    if (trials->two_ends || 2 * trials->seconds > plan->stretched)
        return false;
    // Two ends share the risk of one, and the fewest rounds give no interval for half of it.
    if (trials->rounds == plan->fewest)
        return true;
    trials->two_ends = true;
    if (!plan->wants_more(plan->context, trials))
        return false;
    experiment->budget = plan->stretched;
    return true;
}

/** Sets the ending, if this is the end. */
static bool is_over(struct experiment *experiment)
{
    const struct experiment_plan *plan = experiment->plan;
    struct trials *trials = experiment->trials;
    double seconds = trials->seconds = elapsed(experiment);
    bool may_settle = plan->exact || seconds >= fmin(LEAST_SECONDS, plan->budget / 10);
    if (trials->signal)
        trials->ending = ENDING_SIGNAL;
    else if (trials->rounds == (plan->rounds ?: MOST_ROUNDS))
        trials->ending = ENDING_COUNT;
    else if (plan->rounds || !trials->rounds)
        return false;
    else if (trials->rounds >= plan->fewest &&
             seconds + experiment->round_seconds > experiment->budget && !stretch(experiment))
        trials->ending = ENDING_BUDGET;
    else if (may_settle && plan->is_settled && plan->is_settled(plan->context, trials))
        trials->ending = ENDING_SETTLED;
    else
        return false;
    return true;
}

static void add_notes(struct experiment *experiment)
{
    const struct trials *trials = experiment->trials;
    double shortest = INFINITY;
    for (unsigned i = 0; i < trials->rounds * trials->arm_count; i++)
        shortest = fmin(shortest, trials->runs[i].of[MEASURE_WALL]);
    if (shortest < SHORT_SECONDS)
        note(experiment, "In runs this short, starting %s is much of the time.",
             experiment->has_shell ? "the shell" : "a process");
    int waiting = 0;
    if (!experiment->plan->input && !isatty(STDIN_FILENO) &&
        ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0)
        note(experiment, "Commands get an empty stdin, not stallmap's; --input gives them a file.");
}

static struct error *conduct(struct experiment *experiment, const struct host *host)
{
    const struct experiment_plan *plan = experiment->plan;
    struct trials *trials = experiment->trials;
    TRY(warm_up(experiment, host));
    if (!trials->signal && !plan->fewest && !plan->rounds && experiment->arms[0].runs == 1 &&
        elapsed(experiment) + experiment->round_seconds > plan->budget) {
        note(experiment, "The budget left no time to warm up.");
        experiment->withheld |= NOT_WHILE_WARMING;
        trials->rounds = 1;
    }
    while (!is_over(experiment)) {
        TRY(run_round(experiment, true));
        trials->rounds += !trials->signal;
    }
    for (unsigned i = 0; i < plan->arm_count; i++)
        trials->arms[i].controls &= ~experiment->withheld;
    add_notes(experiment);
    return NULL;
}

/** All go through a shell or none does, so that its start costs each the same. */
static void split_commands(struct experiment *experiment)
{
    const struct experiment_plan *plan = experiment->plan;
    const char *shell = plan->shell;
    for (unsigned i = 0; !shell && i < plan->arm_count; i++)
        shell = command_line_needs_shell(plan->arms[i].command) ? USUAL_SHELL : NULL;
    for (unsigned i = 0; i < plan->arm_count; i++)
        experiment->arms[i].argv = command_line_split(plan->arms[i].command, shell);
    if (plan->prepare)
        experiment->prepare = command_line_split(plan->prepare, shell ?: USUAL_SHELL);
    experiment->has_shell = shell;
}

static struct error *check_input(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return error_from_errno("cannot read %s", path);
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || S_ISDIR(status.st_mode))
        return error_create("%s cannot be read afresh for each run; give --input a file", path);
    return NULL;
}

static struct trials *trials_create(const struct experiment_plan *plan)
{
    struct trials *trials = g_new(struct trials, 1);
    *trials = (struct trials){.arm_count = plan->arm_count,
                              .exact = plan->exact,
                              .notes = g_ptr_array_new_with_free_func(g_free)};
    memcpy(trials->arms, plan->arms, sizeof trials->arms);
    return trials;
}

void trials_destroy(struct trials *trials)
{
    g_free(trials->runs);
    g_ptr_array_unref(trials->notes);
    g_free(trials);
}

struct error *experiment_run(const struct host *host, const struct experiment_plan *plan,
                             const struct experiment_observer *observer, struct trials **out)
{
    if (plan->input)
        TRY(check_input(plan->input));
    AUTO(trials) trials = trials_create(plan);
    AUTO(runner) runner = NULL;
    TRY(runner_create(host, &runner));
    struct experiment experiment = {
        plan, observer, trials, runner, .start_ns = clock_now(), .budget = plan->budget};
    split_commands(&experiment);
    struct error *error = conduct(&experiment, host);
    for (unsigned i = 0; i < plan->arm_count; i++)
        g_strfreev(experiment.arms[i].argv);
    g_strfreev(experiment.prepare);
    if (!error)
        *out = g_steal_pointer(&trials);
    return error;
}
