/* What the commands that time other commands have in common. */
#pragma once

#include "cli/arguments.h"
#include "experiment/experiment.h"

/** The children of such a command's parser. Its inputs for them are a struct output_options and a
 * struct experiment_plan. */
extern const struct argp_child TIMING_OPTIONS[];

/** Refuses a command that is blank. */
const char *timing_command(const struct argp_state *state, const char *text);

/** Shows progress on stderr. With no budget given, the usual one stretches to `fewest` rounds.
 * Unless it returns 0 it has said why, and the result is the exit status; after an interruption
 * there may be trials even so. */
int timing_run(struct experiment_plan *plan, unsigned fewest, struct trials **out);
