/* The terms of `diff`. */
#include "report/glossary.h"

const struct term GLOSSARY_DIFF[] = {
    {
        .kind = TERM_METRIC,
        .name = "within_noise",
        .aliases = "beyond_noise change",
        .summary = "a difference that a rerun could make too",
        .meaning = "Two runs of one program differ, by sampling and by whatever else the machine "
                   "was doing. A change within noise may be real, but these two recordings "
                   "cannot show it.",
        .method = "'stallmap diff' allows for sampling, for the drift of the other functions, for "
                  "more variation in memory-bound code, and for the number of functions. The "
                  "noise column is how far a change must go beyond the drift to be marked *.",
        .remedy = "Longer runs and a higher -F help small functions. To show a change of a few "
                  "percent, or one to the whole program, use 'stallmap compare'. Two --exact "
                  "recordings are compared in instructions.",
    },
    {
        .kind = TERM_METRIC,
        .name = "drift",
        .aliases = "typical_function",
        .summary = "how much slower the typical function ran in B",
        .meaning = "When most functions change alike, the cause is either the machine or "
                   "something that they share, such as a compiler option. Two recordings cannot "
                   "tell which.",
        .method = "The median of B over A among the user functions that have samples on both "
                  "sides, less the most changed, weighted by how well each is measured.",
        .remedy = "'stallmap compare' interleaves many runs, so that the machine's part cancels.",
    },
    {0},
};
