/* The terms of comparisons and noise. */
#include "report/glossary.h"

const struct term GLOSSARY_COMPARE[] = {
    {
        .kind = TERM_METRIC,
        .name = "ratio",
        .aliases = "b/a compare verdict",
        .summary = "B's time over A's, in a typical pair of runs",
        .meaning =
            "1.05 means that B takes 5% longer. Rare slow runs have little weight in it. Its "
            "interval holds the truth at least 95 times in 100, however early the runs stop.",
        .method = "A and B run in pairs, in random order, so that drift and load favour neither. "
                  "The ratio is the Hodges-Lehmann centre of the pairs' log ratios, and the "
                  "interval is that of a signed-rank test.",
        .remedy = "'stallmap diff' shows which functions made the difference.",
    },
    {
        .kind = TERM_METRIC,
        .name = "no_difference_found",
        .aliases = "detectable undecided",
        .summary = "the runs cannot tell A from B",
        .meaning =
            "The ratio's interval holds 1. There may still be a difference, of any size that "
            "the interval allows. Likewise a limit is undecided if the interval holds it.",
        .method = "The difference that would have been found, nine times in ten, is estimated from "
                  "the interval's width.",
        .remedy = "Four times the --budget halves the interval. --steady may narrow it too, and "
                  "--exact compares instructions, which noise does not move.",
    },
    {
        .kind = TERM_METRIC,
        .name = "noise",
        .aliases = "steady steal steal_time aslr governor turbo",
        .summary = "how much the time of the same work varies",
        .meaning =
            "Other programs, and other VMs (steal time), take turns on the CPU. The governor "
            "and turbo vary its clock, and an SMT sibling shares its core. ASLR and huge "
            "pages give each run another layout in memory.",
        .method = "The mean distance of the runs' wall times from their median, as a share of it.",
        .remedy =
            "'stallmap machine' lists the sources here, each with its remedy. With --noise "
            "COMMAND it measures what pinning, ASLR, priority and huge pages do to a command.",
    },
    {0},
};
