/* The terms of hardware counters. */
#include "report/glossary.h"

const struct term GLOSSARY_COUNTERS[] = {
    {
        .kind = TERM_METRIC,
        .name = "counters",
        .aliases = "counter pmu hardware_counters event events",
        .summary = "registers in the core that count events",
        .meaning = "Each core has a few, which count cycles, misses, stalls and the like without "
                   "slowing the program; saving them adds a little to each context switch. Most "
                   "virtual machines hide them.",
        .method =
            "'stallmap stat' counts the events of the vendor's top-down formulas, or any "
            "that -e names, over a whole run. A recording reads them about once a millisecond, and "
            "samples a few events: 3,000 to 5,000 interrupts a second in each busy thread.",
        .remedy = "'stallmap machine' says whether there are any here, and 'stallmap events' what "
                  "they can count.",
    },
    {
        .kind = TERM_METRIC,
        .name = "coverage",
        .aliases = "multiplexing not_counted impossible",
        .summary = "the share of the run that an event was counted",
        .meaning = "With more events than counters, groups of them take turns of a few "
                   "milliseconds. Counts are scaled up to the whole run, and marked ~. A group "
                   "whose turn never came is not counted. A program with phases can make a share "
                   "fall outside 0 to 100%, which is marked impossible.",
        .method = "The kernel's time on the counters, over the time that the program ran on that "
                  "kind of core. A formula's events share a group where they fit one.",
        .remedy = "Run for longer, or count less with --level or -e.",
    },
    {
        .kind = TERM_METRIC,
        .name = "libstallmap",
        .aliases = "named_regions elapsed",
        .summary = "regions: parts that a program names itself",
        .meaning = "A thread is in a region from its stallmap_begin(\"name\") to its stallmap_end. "
                   "Threads that it starts are not. The region [unknown] holds samples that the "
                   "recorder was too late to place.",
        .method =
            "Total and self are shares of the samples, with and without the regions inside. Calls, "
            "elapsed time and counts are the library's own sums over the calls that ended.",
        .remedy = "Include <stallmap.h>, and build with `pkg-config --cflags --libs stallmap`. "
                  "Then --region NAME narrows a recording or any report.",
    },
    {
        .kind = TERM_METRIC,
        .name = "lbr",
        .aliases = "last_branch_record branch_stack brs",
        .summary = "the core's log of its last taken branches",
        .meaning = "The last 16 or 32 taken branches before a sample, each with whether it was "
                   "mispredicted and, on Intel, its cycles. Logging does not slow the program. "
                   "Reading the log makes each sample dearer, and it covers only a few hundred "
                   "instructions, so long paths and trip counts are out of its sight.",
        .method = "It needs Intel, or AMD from Zen 4 (some Zen 3 have a simpler form), and virtual "
                  "machines seldom have it. Bursts give edges and paths without it.",
        .remedy = "Prefer it for true mispredictions; prefer bursts for trip counts.",
    },
    {
        .kind = TERM_METRIC,
        .name = "pebs",
        .aliases = "precise precise_sampling skid",
        .summary = "Intel's samples of the exact instruction",
        .meaning = "An ordinary sample lands some instructions after its event. With PEBS the "
                   "core itself writes down the instruction and, for a load, its address, latency "
                   "and source. Each record briefly stalls the core and takes cache space, so "
                   "short periods disturb the misses that they measure.",
        .method = "It works for some events, on some counters, and virtual machines seldom have "
                  "it. Bursts time loads without it.",
        .remedy = "Keep to a few thousand samples a second. A load's latency is not its cost: "
                  "other work may hide it.",
    },
    {
        .kind = TERM_METRIC,
        .name = "ibs",
        .aliases = "instruction_based_sampling",
        .summary = "AMD's samples of one tagged micro-op",
        .meaning = "The core tags a micro-op now and then, and reports all that befell it: "
                   "address, cache and TLB misses, latency, misprediction. Each sample costs an "
                   "interrupt. It cannot choose loads, so rare misses need many samples, and it "
                   "gives a latency only for loads that missed L1.",
        .method = "It needs Linux 6.2 to follow one process, and on most kernels privilege. "
                  "Virtual machines seldom have it. Bursts time loads without it.",
        .remedy = "Do not compare its latencies with Intel's, which include hits.",
    },
    {
        .kind = TERM_METRIC,
        .name = "records",
        .aliases = "branch_records",
        .summary = "how often the hardware recorded a branch",
        .meaning = "Some CPUs keep their last 16 or 32 taken branches, and each sample copies "
                   "them. A branch's records are a small part of its executions.",
        .method = "Counted in a recording where the CPU has them, or in a perf.data from `perf "
                  "record -b`. Two records in a row bound a "
                  "block, which the later one's cycle count times.",
        .remedy = "Compare branches with each other. In a perf.data sampled on cycles, slow code "
                  "has more records for each execution.",
    },
    {
        .kind = TERM_METRIC,
        .name = "locates",
        .aliases = "locator sampled_events",
        .summary = "the class that an event finds in the code",
        .meaning = "A class says what the core waited for, and a precise event says on which "
                   "instruction: loads that miss L3 for dram_bound, for one.",
        .method = "When a class is high for a tenth of a second, the recorder starts to sample the "
                  "vendor's event for it, about 240 times a second. That needs PEBS.",
        .remedy = "'stallmap annotate --event NAME -f FUNCTION' shows its samples by instruction.",
    },
    {0},
};
