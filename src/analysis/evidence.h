/* Says in plain words what was seen, and what to do about it. */
#pragma once

#include "analysis/accounts.h"
#include "analysis/client.h"
#include "analysis/culprit.h"
#include "analysis/rates.h"

struct facts {
    const struct profile *profile;
    const struct listing *listing;
    const struct account *account; /* NULL for the kernel */
    struct culprit culprit;
    double cpi, instructions;
    struct client client; /* set if the function is a library's, and has one main user */
};

/** A figure of the guilty instruction, or of the whole function if there is none. */
static inline double facts_seen(const struct facts *facts, enum insn_stat stat)
{
    return facts->culprit.row ? row_stat(facts->culprit.row, stat)
                              : function_total(facts->listing->function, stat);
}

static inline double facts_machine_ns(const struct facts *facts, enum machine_stat picoseconds)
{
    return (double)facts->profile->machine.stat[picoseconds] * 1e-3;
}

/** Sets the finding's evidence and advice from its cause. */
void evidence_write(struct finding *finding, const struct facts *facts);

/** The same for a cause that is spread over many functions. False if no fix works on all at once.
 */
bool evidence_write_spread(struct finding *finding);
