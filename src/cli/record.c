#include "cli/record.h"

#include "cli/arguments.h"
#include "cli/output_name.h"
#include "collect/exact_recorder.h"
#include "collect/heap_recorder.h"
#include "host/perf_access.h"
#include "process/shield.h"
#include "process/status.h"

#include <signal.h>
#include <stdlib.h>

enum {
    MAX_FREQUENCY = 20000, /* beyond this the kernel's timer silently falls behind */
    KEY_NO_TRACE = 0x1000,
    KEY_DELAY,
    KEY_REGION,
    KEY_HEAP,
    KEY_EXACT
};

struct options {
    struct recorder_options recorder;
    const char *output; /* or NULL */
    char *const *argv;  /* of the program, or NULL */
    pid_t pid;          /* or 0 */
    bool heap, exact_heap;
};

static pid_t parse_pid(const struct argp_state *state, const char *text)
{
    guint64 pid;
    if (!g_ascii_string_to_unsigned(text, 10, 1, INT_MAX, &pid, NULL))
        arguments_refuse(state, "-p takes one process id, not '%s'", text);
    return (pid_t)pid;
}

static void check_exact(const struct argp_state *state, const struct options *options)
{
    const char *other = options->pid                    ? "-p"
                        : options->recorder.duration_ns ? "-d"
                        : options->recorder.delay_ns    ? "--delay"
                        : options->recorder.regions     ? "--region"
                        : !options->recorder.trace      ? "--no-trace"
                                                        : NULL;
    if (options->recorder.events)
        arguments_refuse(state, "--exact would disturb the events of -e; leave out one of them");
    if (other)
        arguments_refuse(
            state, "--exact traces a whole run from its start; leave out either --exact or %s",
            other);
}

static void check_heap(const struct argp_state *state, const struct options *options)
{
    if (options->recorder.exact)
        arguments_refuse(state, "--exact would count the instructions of --heap too; make one "
                                "recording with each, or write --heap=exact to count every call");
    if (options->pid || options->recorder.delay_ns)
        arguments_refuse(state,
                         "--heap follows a program from its start; leave out either --heap or %s",
                         options->pid ? "-p" : "--delay");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case 'o':
        options->output = argument;
        return 0;
    case 'F':
        options->recorder.frequency = arguments_number(state, "-F", argument, 1, MAX_FREQUENCY);
        return 0;
    case 'e':
        if (options->recorder.events)
            arguments_refuse(state, "give -e once, with commas between the events");
        options->recorder.events = argument;
        return 0;
    case 'p':
        options->pid = parse_pid(state, argument);
        return 0;
    case 'd':
        options->recorder.duration_ns = arguments_seconds(state, "-d", argument);
        if (!options->recorder.duration_ns)
            arguments_refuse(state, "-d takes more than 0 seconds");
        return 0;
    case KEY_DELAY:
        options->recorder.delay_ns = arguments_seconds(state, "--delay", argument);
        return 0;
    case KEY_REGION:
        if (options->recorder.regions || !*argument)
            arguments_refuse(state, "--region takes one list of names, with commas");
        options->recorder.regions = argument;
        return 0;
    case KEY_NO_TRACE:
        options->recorder.trace = false;
        return 0;
    case KEY_HEAP:
        if (argument && !g_str_equal(argument, "exact"))
            arguments_refuse(state, "write --heap or --heap=exact, not --heap=%s", argument);
        options->heap = true;
        options->exact_heap = argument;
        return 0;
    case KEY_EXACT:
        options->recorder.exact = true;
        return 0;
    case 'h':
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
        exit(terminal_finish(terminal_write("")));
    case ARGP_KEY_ARG:
        // All that follows the program's name is the program's.
        options->argv = state->argv + state->next - 1;
        state->next = state->argc;
        return 0;
    case ARGP_KEY_END:
        if (!options->argv && !options->pid)
            arguments_refuse(state, "name a program to run, or a running process with -p");
        if (options->argv && options->pid)
            arguments_refuse(state, "give a program or -p, not both");
        if (options->heap)
            check_heap(state, options);
        if (options->recorder.exact)
            check_exact(state, options);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option OPTIONS[] = {
    {"output", 'o', "FILE", 0,
     "Write the recording to this file or folder/, not to PROGRAM-DATE-TIME.stallmap. %r is the "
     "rank, %h the host and %p a process id. Under mpirun or srun each rank has its own file. An "
     "existing file first moves to "
     "FILE.~N~",
     0},
    {"pid", 'p', "PID", 0,
     "Record a running process, until it exits or you press Ctrl-C. It runs on afterwards", 0},
    {"duration", 'd', "SECONDS", 0, "Stop recording after this long. The program runs on", 0},
    {"delay", KEY_DELAY, "SECONDS", 0, "Start recording after this long", 0},
    {"region", KEY_REGION, "LIST", 0,
     "Record a thread only while it is in one of these regions, which the program marks with "
     "libstallmap: names or paths, with commas and *",
     0},
    {"frequency", 'F', "HZ", 0,
     "Samples for each second of CPU time, up to 20000 (default 997; through ptrace, 499; with "
     "--exact, 199)",
     0},
    {"events", 'e', "EVENTS", 0,
     "Also sample these, named as for `stat -e`. Reports then weigh the first in place of time, "
     "and "
     "`report --event` chooses another. `-e cpu-clock` leaves the hardware counters alone",
     0},
    {"no-trace", KEY_NO_TRACE, NULL, 0, "Only sample: find where the time goes, but not why", 0},
    {"exact", KEY_EXACT, NULL, 0,
     "Count every instruction, branch and call. The program runs two or three times slower, so its "
     "times are perturbed; `report --counts` pairs the counts with an ordinary recording",
     0},
    {"heap", KEY_HEAP, "exact", OPTION_ARG_OPTIONAL,
     "Also record allocations, for `stallmap heap`: a sample by bytes, or with =exact every call. "
     "This preloads a library, which calls the program's own allocator",
     0},
    {"help", 'h', NULL, 0, "Show this help", 0},
    {0},
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .args_doc = "[--] PROGRAM [ARGUMENT...]\n-p PID",
    .doc = "Record a program or a running process, with all its threads and children.\v"
           "The exit status is the program's: 128 + N after signal N, 126 or 127 if it cannot be "
           "run, and 125 if stallmap itself fails. With -p it is 0 or 125.\n\n"
           "Examples:\n"
           "  stallmap record ./app input.txt\n"
           "  stallmap record -o build.stallmap make -j8\n"
           "  mpirun -n 4 stallmap record -o run/ ./app\n"
           "  stallmap record -p 4242 -d 10\n"
           "  stallmap record --delay 2 ./slow-starter\n"
           "  stallmap record --exact -o counts.stallmap ./app input.txt\n"
           "  stallmap record -e page-faults,branch-misses ./app\n"
           "  stallmap record --region solve ./app\n"
           "  stallmap record --heap ./app input.txt\n"
           "  stallmap record -F 10000 --no-trace ./short-run",
};

/** An error before the program started leaves no new file. `*status` is set only once known. */
static struct error *record_to(struct output *output, const struct options *options, int *status)
{
    AUTO(target) target = NULL;
    AUTO(recorder) recorder = NULL;
    struct error *error = options->pid ? target_attach(host_real(), options->pid, &target)
                                       : target_launch(options->argv, &target);
    if (!error)
        target->shielded = options->recorder.shield;
    AUTO(exact_recorder) exact = NULL;
    if (!error && options->recorder.exact)
        error = exact_recorder_start(host_real(), &options->recorder, target, status, &exact);
    else if (!error)
        error = recorder_create(host_real(), &options->recorder, target, &recorder);
    if (!error && recorder && target->launch)
        error = launch_start(target->launch, status);
    if (error) {
        output_undo(output);
        return error;
    }
    AUTO(writer) writer = writer_create(output->fd, output->path);
    error = exact ? exact_recorder_run(exact, writer) : recorder_run(recorder, writer);
    if (!error)
        error = output_close(output);
    g_clear_pointer(&recorder, recorder_destroy);
    int program_status = target_finish(target).status;
    if (error && target->launch)
        return error_advise(error, "the program ran to its end, with status %d", program_status);
    if (!error)
        *status = program_status;
    return error;
}

static void announce(const struct output *output, bool ranked)
{
    const char *others = ranked ? ", and each other rank to a file of its own" : "";
    if (output->backup)
        terminal_complain("recorded to %s%s; the earlier file is now %s", output->path, others,
                          output->backup);
    else
        terminal_complain("recorded to %s%s", output->path, others);
}

static struct error *record(struct options *options, int *status, char **recorded_path)
{
    if (options->recorder.exact || !perf_access_is_granted(host_real())) {
        TRY(shield_create(options->recorder.exact, &options->recorder.shield, status));
        if (!options->recorder.shield)
            return NULL;
    }
    struct thread_status process = {.name = "process"};
    if (options->pid)
        status_read(host_real(), options->pid, &process);
    AUTO(heap_recorder) heap = NULL;
    if (options->heap)
        TRY(heap_recorder_create(host_real(), options->exact_heap, &heap));
    options->recorder.heap = heap;
    AUTO(output) output = NULL;
    struct launcher launcher = launcher_find();
    TRY(output_name_open(options->output, options->pid ? process.name : options->argv[0],
                         options->pid ?: getpid(), &launcher, &output));
    struct error *error = record_to(output, options, status);
    // A closed stderr must not replace the program's status. The program is past inheriting this.
    (void)signal(SIGPIPE, SIG_IGN);
    if (error)
        return error;
    if (recorded_path && output->created)
        *recorded_path = g_strdup(output->path);
    else if (!launcher.rank)
        announce(output, launcher.ranked);
    return NULL;
}

int record_command(int argc, char **argv, char **recorded_path)
{
    struct options options = {.recorder = {.trace = true}};
    argp_err_exit_status = EXIT_USAGE;
    argp_parse(&PARSER, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, &options);
    if (recorded_path)
        *recorded_path = NULL;
    int status = STATUS_OWN_FAILURE;
    terminal_finish(record(&options, &status, recorded_path));
    return status;
}
