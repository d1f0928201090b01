#include "experiment/runner.h"

#include "base/clock.h"
#include "collect/exact_total.h"
#include "experiment/controls.h"
#include "experiment/counters.h"
#include "experiment/starter.h"
#include "process/family.h"
#include "process/launch.h"
#include "process/status.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define PADDING_NAME "STALLMAP_PADDING"
#define MOST_NATIVE 0.02
#define CROWDED_SHARE 0.25

enum {
    PIPE_BYTES = 1 << 20,
    TAIL_BYTES = 240,
    GRACE_MS = 1000,
    GLANCE_MS = 3,
    FEWEST_CROWDED = 4, /* a fork or an exit has two ready for a moment */
};

/* Written by tools/embed_bytes.py during the build. */
extern const char starter_bytes[];
extern const unsigned long starter_size;

/* What the child leaves in memory that it shares with us. */
struct testimony {
    struct starter_report run;
    bool bloated; /* the starter's program could not be run, so ours stood in */
    unsigned refused;
    char failure[400];
    struct exact_total total;
};

struct runner {
    const struct host *host;
    struct pmu_set *units; /* or NULL */
    struct testimony *testimony;
    int testimony_fd, starter_fd, signal_fd, null_fd;
    sigset_t earlier_mask;
};

enum {
    GO,
    OUT,
    ERR,
    PIPES
};

struct run {
    struct runner *runner;
    const struct run_request *request;
    int ours[PIPES], theirs[PIPES];
    pid_t pid;
    bool ended;
    int status, interruption;
    unsigned glances, crowded; /* at its threads; those that found several ready to run */
    struct counting *counting; /* or NULL */
    GString *tail;             /* of its stderr */
};

static void take_signals(struct runner *runner)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        // Blocking one that is ignored, as under nohup, would bring it back.
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, endings[i]);
    }
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &set, &runner->earlier_mask);
    runner->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

/** A file in memory, or -1. */
static int hold(const char *name, const void *bytes, size_t size)
{
    AUTO_FD int fd = memfd_create(name, MFD_CLOEXEC);
    return fd >= 0 && write(fd, bytes, size) == (ssize_t)size ? take_fd(&fd) : -1;
}

/** A pipe must not get the number of a standard stream that was closed. */
static int open_null(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    return fd;
}

struct error *runner_create(const struct host *host, struct runner **out)
{
    AUTO(runner) runner = g_new0(struct runner, 1);
    runner->host = host;
    runner->units = counters_detect(host);
    runner->null_fd = open_null();
    runner->starter_fd = hold("stallmap-starter", starter_bytes, starter_size);
    runner->testimony_fd = hold("testimony", &(struct testimony){0}, sizeof(struct testimony));
    runner->testimony = mmap(NULL, sizeof *runner->testimony, PROT_READ | PROT_WRITE, MAP_SHARED,
                             runner->testimony_fd, 0);
    take_signals(runner);
    if (runner->testimony == MAP_FAILED || runner->null_fd < 0 || runner->signal_fd < 0)
        return error_from_errno("cannot get ready to run commands");
    *out = g_steal_pointer(&runner);
    return NULL;
}

void runner_destroy(struct runner *runner)
{
    sigprocmask(SIG_SETMASK, &runner->earlier_mask, NULL);
    if (runner->testimony != MAP_FAILED)
        munmap(runner->testimony, sizeof *runner->testimony);
    fd_release(&runner->testimony_fd);
    fd_release(&runner->starter_fd);
    fd_release(&runner->signal_fd);
    fd_release(&runner->null_fd);
    g_clear_pointer(&runner->units, pmu_set_destroy);
    g_free(runner);
}

static _Noreturn void give_up(struct testimony *testimony, const struct error *error)
{
    g_strlcpy(testimony->failure, error->message, sizeof testimony->failure);
    _exit(STATUS_OWN_FAILURE);
}

static _Noreturn void become_counter(const struct run *run)
{
    struct testimony *testimony = run->runner->testimony;
    struct error *error =
        exact_total_count(run->runner->host, run->request->argv, &testimony->total);
    if (error)
        give_up(testimony, error);
    _exit(testimony->total.status);
}

static _Noreturn void become_starter(const struct run *run)
{
    char *const *argv = run->request->argv;
    setenv(PADDING_NAME, g_strnfill(run->request->padding, 'x'), true);
    int channel = dup(run->theirs[GO]), report = dup(run->runner->testimony_fd);
    const char *program = g_find_program_in_path(argv[0]) ?: argv[0];
    GStrvBuilder *words = g_strv_builder_new();
    g_strv_builder_add_many(words, "stallmap-starter", g_strdup_printf("%d", channel),
                            g_strdup_printf("%d", report), program, NULL);
    g_strv_builder_addv(words, (const char **)argv);
    fexecve(run->runner->starter_fd, g_strv_builder_end(words), environ);
    run->runner->testimony->bloated = true;
    starter_run(channel, report, program, argv);
}

static _Noreturn void become_command(const struct run *run)
{
    const struct runner *runner = run->runner;
    const struct run_request *request = run->request;
    struct testimony *testimony = runner->testimony;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(run->ours[GO]);
    int input = open(request->input, O_RDONLY);
    if (input < 0)
        give_up(testimony, error_from_errno("cannot read %s", request->input));
    dup2(input, STDIN_FILENO);
    close(input);
    dup2(run->theirs[OUT], STDOUT_FILENO);
    dup2(run->theirs[ERR], STDERR_FILENO);
    testimony->refused = controls_apply(request->controls, request->cpu);
    sigprocmask(SIG_SETMASK, &runner->earlier_mask, NULL);
    if (request->exact)
        become_counter(run);
    become_starter(run);
}

static struct error *start(struct run *run)
{
    for (int i = 0; i < PIPES; i++) {
        int ends[2];
        if (i == GO ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                    : pipe2(ends, O_CLOEXEC))
            return error_from_errno("could not be started");
        run->ours[i] = ends[0];
        run->theirs[i] = ends[1];
        fcntl(run->ours[i], F_SETFL, O_NONBLOCK);
    }
    fcntl(run->ours[OUT], F_SETPIPE_SZ, PIPE_BYTES);
    *run->runner->testimony = (struct testimony){0};
    run->pid = fork();
    if (run->pid < 0)
        return error_from_errno("could not be started");
    if (run->pid == 0)
        become_command(run);
    setpgid(run->pid, run->pid);
    return NULL;
}

/** Counters opened now are inherited by the command, and begin at its exec. */
static void let_go(struct run *run)
{
    char byte;
    if (read(run->ours[GO], &byte, 1) != 1)
        return;
    if (run->runner->units)
        run->counting = counters_open(run->runner->units, run->pid);
    send(run->ours[GO], &byte, 1, MSG_NOSIGNAL);
}

static bool read_errors(struct run *run)
{
    char bytes[1 << 14];
    ssize_t size = read(run->ours[ERR], bytes, sizeof bytes);
    if (size <= 0)
        return false;
    g_string_append_len(run->tail, bytes + MAX(size - TAIL_BYTES, 0), MIN(size, TAIL_BYTES));
    if (run->tail->len > TAIL_BYTES)
        g_string_erase(run->tail, 0, (gssize)run->tail->len - TAIL_BYTES);
    return true;
}

static void drop_output(const struct run *run)
{
    char bytes[1 << 12];
    if (splice(run->ours[OUT], NULL, run->runner->null_fd, NULL, PIPE_BYTES, SPLICE_F_NONBLOCK) < 0)
        (void)!read(run->ours[OUT], bytes, sizeof bytes);
}

/** On a busy machine, threads that could run together get no more CPU time than one would. */
static void glance(struct run *run)
{
    const struct host *host = run->runner->host;
    g_autoptr(GArray) threads = family_list(host, &run->pid, 1);
    unsigned ready = 0;
    for (unsigned i = 0; i < threads->len && ready < 2; i++) {
        pid_t tid = g_array_index(threads, struct thread_id, i).tid;
        struct thread_status status;
        ready += tid != run->pid && status_read(host, tid, &status) && status.running;
    }
    run->glances += ready > 0;
    run->crowded += ready > 1;
}

/** Until the child has ended, or a signal or the deadline comes. We hold
 * the pipes' other ends too, so that their closing does not wake us. */
static void await(struct run *run, double seconds)
{
    struct pollfd waits[] = {{run->runner->signal_fd, POLLIN, 0},
                             {run->ours[OUT], POLLIN, 0},
                             {run->ours[ERR], POLLIN, 0},
                             {run->ours[GO], POLLIN, 0}};
    uint64_t start = clock_now();
    double left;
    while ((left = seconds - (double)(clock_now() - start) / 1e9) > 0) {
        int longest = run->request->watched ? GLANCE_MS : INT_MAX;
        if (poll(waits, G_N_ELEMENTS(waits), (int)fmin(ceil(left * 1e3), longest)) == 0 &&
            run->request->watched)
            glance(run);
        struct signalfd_siginfo info;
        if (waits[0].revents && read(waits[0].fd, &info, sizeof info) == sizeof info) {
            if (info.ssi_signo != SIGCHLD) {
                run->interruption = (int)info.ssi_signo;
                return;
            }
            run->ended = waitpid(run->pid, &run->status, WNOHANG | WUNTRACED) == run->pid;
            if (run->ended)
                return;
        }
        if (waits[1].revents)
            drop_output(run);
        if (waits[2].revents)
            read_errors(run);
        if (waits[3].revents)
            let_go(run);
    }
}

/** The other groups that the command has made in our session, as `timeout` does. */
static GArray *find_other_groups(const struct run *run)
{
    GArray *groups = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) threads = family_list(run->runner->host, &run->pid, 1);
    for (unsigned i = 0; i < threads->len; i++) {
        pid_t id = g_array_index(threads, struct thread_id, i).tid;
        if (id != run->pid && getpgid(id) == id && getsid(id) == getsid(0))
            g_array_append_val(groups, id);
    }
    return groups;
}

static void signal_groups(const GArray *groups, int number)
{
    for (unsigned i = 0; i < groups->len; i++)
        kill(-g_array_index(groups, pid_t, i), number);
}

/** Gives a command that is still there a moment to clean up. True if others outlived it. */
static bool end_group(struct run *run)
{
    if (!run->ended) {
        g_autoptr(GArray) others = find_other_groups(run);
        signal_groups(others, run->interruption ?: SIGTERM);
        kill(-run->pid, run->interruption ?: SIGTERM);
        await(run, GRACE_MS / 1e3);
        signal_groups(others, SIGKILL);
    }
    bool any = kill(-run->pid, SIGKILL) == 0;
    if (!run->ended || WIFSTOPPED(run->status)) {
        kill(run->pid, SIGKILL);
        waitpid(run->pid, NULL, 0);
    }
    return any;
}

static struct error *with_last_words(struct run *run, struct error *error)
{
    for (int i = 0; i < PIPE_BYTES >> 14 && read_errors(run); i++)
        continue;
    char *text = g_strchomp(run->tail->str), *line = strrchr(text, '\n');
    return *text ? error_advise(error, "it last wrote \"%s\"", line ? line + 1 : text) : error;
}

static struct error *find_failure(struct run *run)
{
    const struct testimony *testimony = run->runner->testimony;
    int status = run->status ?: testimony->run.status;
    if (testimony->run.exec_errno)
        return error_create("could not be started: %s: %s", run->request->argv[0],
                            g_strerror(testimony->run.exec_errno));
    if (*testimony->failure)
        return error_create("could not be measured: %s", testimony->failure);
    if (WIFSTOPPED(status) && (WSTOPSIG(status) == SIGTTIN || WSTOPSIG(status) == SIGTTOU))
        return error_create("tried to use the terminal, which a timed command cannot");
    if (WIFSTOPPED(status))
        return error_create("was stopped by a signal");
    if (WIFSIGNALED(status))
        return with_last_words(run, error_create("was killed by signal %d (%s)", WTERMSIG(status),
                                                 g_strsignal(WTERMSIG(status))));
    if (WEXITSTATUS(status))
        return with_last_words(run, error_create("exited with status %d", WEXITSTATUS(status)));
    if (testimony->total.native_share > MOST_NATIVE)
        return error_create("cannot be counted exactly, as part of it ran natively because %s; "
                            "compare times instead",
                            testimony->total.reason);
    return NULL;
}

static double cpu_seconds(const struct rusage *usage)
{
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
           (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

static void take_figures(const struct run *run, struct run_outcome *outcome)
{
    const struct testimony *testimony = run->runner->testimony;
    const struct rusage *before = &testimony->run.before, *after = &testimony->run.after;
    double *figures = outcome->figures.of;
    if (run->request->exact) {
        figures[MEASURE_INSTRUCTIONS] = (double)testimony->total.instructions;
        outcome->uncounted = *testimony->total.reason;
        return;
    }
    figures[MEASURE_WALL] = (double)(testimony->run.end_ns - testimony->run.start_ns) / 1e9;
    figures[MEASURE_CPU] = cpu_seconds(after) - cpu_seconds(before);
    figures[MEASURE_FAULTS] =
        (double)(after->ru_minflt + after->ru_majflt - before->ru_minflt - before->ru_majflt);
    figures[MEASURE_PEAK] = testimony->bloated ? NAN : 1024 * (double)after->ru_maxrss;
    if (run->counting)
        counters_read(run->counting, &outcome->figures);
}

static struct error *see_through(struct run *run, struct run_outcome *outcome)
{
    TRY(start(run));
    await(run, run->request->timeout);
    bool ended = run->ended;
    outcome->left_children = end_group(run);
    outcome->parallel = run->crowded >= MAX(FEWEST_CROWDED, CROWDED_SHARE * run->glances);
    outcome->interruption = run->interruption;
    outcome->refused = run->runner->testimony->refused;
    if (run->interruption)
        return NULL;
    if (!ended) {
        struct error *error = error_create("had not ended after %.3g s", run->request->timeout);
        error->code = ETIMEDOUT;
        return error;
    }
    TRY(find_failure(run));
    take_figures(run, outcome);
    return NULL;
}

struct error *runner_run(struct runner *runner, const struct run_request *request,
                         struct run_outcome *outcome)
{
    *outcome = (struct run_outcome){0};
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        outcome->figures.of[measure] = NAN;
    g_autoptr(GString) tail = g_string_new(NULL);
    struct run run = {runner, request, {-1, -1, -1}, {-1, -1, -1}, .tail = tail};
    struct error *error = see_through(&run, outcome);
    g_clear_pointer(&run.counting, counting_destroy);
    for (int i = 0; i < PIPES; i++) {
        fd_release(&run.ours[i]);
        fd_release(&run.theirs[i]);
    }
    return error;
}
