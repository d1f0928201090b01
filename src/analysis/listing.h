/* A function's instructions, each with its figures and the sampled time that it is to blame for. */
#pragma once

#include "binary/insn.h"
#include "cpu/core.h"
#include "profile/profile.h"

struct row {
    uint32_t offset;
    struct insn insn;
    const struct timing *timing;     /* NULL without a core, or for bytes that are no instruction */
    bool packed;                     /* it works on several elements at once */
    const struct profile_insn *seen; /* never NULL */
    double time;                     /* share of the function's own time */
    double after_mispredict;         /* mispredictions that led here */
    unsigned first_edge, edge_count; /* among the function's */
};

struct listing {
    const struct profile *profile;
    const struct profile_function *function;
    const struct core *core;
    struct row *rows; /* never NULL, so that `rows + count` is defined */
    size_t count;     /* 0 when the function's code was not stored */
};

/** `core` may be NULL. */
void listing_init(struct listing *listing, const struct profile *profile,
                  const struct profile_function *function, struct core *core);
void listing_deinit(struct listing *listing);

/** If so, rows have no more than a length, and keep the time of the samples that landed on them. */
bool listing_is_arm64(const struct profile *profile);

/** As profile_instruction_at, for either architecture. */
char *listing_instruction_at(const struct profile *profile, const struct profile_function *function,
                             uint32_t offset);

/** What a listing of this profile lacks, as a notice, or NULL. */
const char *listing_shortfall(const struct profile *profile);

/** NULL if no instruction starts there. */
struct row *listing_row_at(const struct listing *listing, uint64_t offset);

static inline double row_stat(const struct row *row, enum insn_stat stat)
{
    return (double)row->seen->stat[stat];
}

/** The executions of a branch that its edges' counts are out of. */
static inline double row_branchings(const struct row *row)
{
    return row_stat(row, row->seen->stat[INSN_PREDICTED] ? INSN_PREDICTED : INSN_COUNTED);
}

/** The edges seen from a row, up to `*end`. */
const struct edge *listing_edges(const struct listing *listing, const struct row *row,
                                 const struct edge **end);

/** The figure that says how often a branch was seen to choose its way. */
enum insn_stat listing_decisions(const struct listing *listing);

/** The sum of a figure over the rows. */
double listing_total(const struct listing *listing, enum insn_stat stat);

/** Cycles for which one execution holds a divider. */
double row_divider_cycles(const struct listing *listing, const struct row *row);
