/* Says in plain words what was seen, and what to do about it. */
#pragma once

#include "analysis/accounts.h"
#include "analysis/client.h"
#include "analysis/culprit.h"

struct facts {
    const struct profile *profile;
    const struct listing *listing;
    const struct account *account; /* NULL for the kernel */
    struct culprit culprit;
    double cpi, instructions;
    struct client client; /* set if the function is a library's, and has one main user */
};

/** Whether the function's own instructions can have lost `ns` to the cause. The model puts a wait
 * where it ends, which may be in the next function. */
bool evidence_bears_out(enum cause cause, const struct facts *facts, double ns);

/** Sets the finding's evidence and advice from its cause. */
void evidence_write(struct finding *finding, const struct facts *facts);

/** The same for a cause that is spread over many functions. False if no fix works on all at once.
 */
bool evidence_write_spread(struct finding *finding);
