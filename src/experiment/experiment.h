/* Warms some commands up, then runs them in rounds until there are enough or the time is spent. */
#pragma once

#include "base/scope.h"
#include "base/trials.h"
#include "host/host.h"

struct experiment_plan {
    struct arm arms[MOST_ARMS]; /* borrowed by the trials */
    unsigned arm_count;
    const char *shell;   /* NULL: /bin/sh for all the commands if any needs it, else none */
    const char *input;   /* the file for stdin, or NULL */
    const char *prepare; /* a command to run, untimed, before each run; or NULL */
    double budget;       /* seconds */
    double stretched;    /* what the budget becomes if `wants_more` says so at its end; or 0 */
    double timeout;      /* for one run; 0 allows far longer than the command has ever taken */
    unsigned fewest;     /* rounds to run even beyond the budget */
    unsigned rounds;     /* run just so many, whatever the time; or 0 */
    bool exact;
    void *context;
    bool (*is_settled)(void *context, const struct trials *trials); /* or NULL */
    bool (*wants_more)(void *context, const struct trials *trials);
};

struct experiment_observer {
    void *context;
    /** Comes before each run, with the seconds that all are expected to take. */
    void (*progress)(void *context, const struct trials *trials, double expected);
};

/** A run that fails is an error. A signal such as SIGINT ends it with the rounds so far. */
struct error *experiment_run(const struct host *host, const struct experiment_plan *plan,
                             const struct experiment_observer *observer, struct trials **out);

void trials_destroy(struct trials *trials);
DEFINE_AUTO(trials)
