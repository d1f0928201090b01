/* How much each arm's wall time varies, against the first arm's. */
#pragma once

#include "analysis/signed_rank.h"
#include "analysis/spread.h"

enum {
    STEADINESS_FEWEST_ROUNDS = 20 /* that give an interval */
};

struct steadiness {
    const struct trials *trials;
    struct steadiness_arm {
        struct spread spread;
        struct interval change; /* its noise over the first arm's; together, at about 95% */
    } arms[MOST_ARMS];
    unsigned best; /* the steadiest of the arms that surely beat the first, or 0 */
};

/** The trials must outlive the result. */
struct steadiness steadiness_judge(const struct trials *trials);
