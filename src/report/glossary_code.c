/* The figures of time and code. */
#include "report/glossary.h"

const struct term GLOSSARY_CODE[] = {
    {
        .kind = TERM_METRIC,
        .name = "self",
        .aliases = "time",
        .summary = "time in a function's own instructions",
        .meaning = "The share of all sampled CPU time spent in a function itself, with the code "
                   "inlined into it but without what it calls. In 'stallmap annotate', time is an "
                   "instruction's share of that.",
        .method = "It is measured by sampling. A sample lands just after the instruction that held "
                  "the core up, so listings move it back to that instruction.",
        .remedy = "Start with the largest. A share that rests on n samples is uncertain by about "
                  "one part in the square root of n.",
    },
    {
        .kind = TERM_METRIC,
        .name = "total",
        .summary = "time in a function and all that it calls",
        .meaning = "The share of sampled CPU time with the function anywhere on the stack, kernel "
                   "time included. Recursion counts once.",
        .method = "It is measured: each sample's stack is unwound while recording, from the unwind "
                  "tables, with no need for frame pointers.",
        .remedy = "Where total is large and self is small, follow the time with 'stallmap report "
                  "--callees FUNCTION'.",
    },
    {
        .kind = TERM_METRIC,
        .name = "waited",
        .aliases = "waits waiting waited_seconds",
        .summary = "time that threads spent off the CPU",
        .meaning = "Time blocked on input, a lock, a timer, a child or the disk, or ready with no "
                   "CPU free. It is summed over threads, so idle workers can top the list.",
        .method = "It is measured: up to 100 times a second, the recorder reads the state of each "
                  "thread from /proc, and the stack of each that is blocked.",
        .remedy = "See the stacks with 'stallmap report --waits', and add --thread to follow the "
                  "thread that the others depend on.",
    },
    {
        .kind = TERM_METRIC,
        .name = "cpi",
        .aliases = "ipc cpi_low cpi_high",
        .summary = "cycles per instruction",
        .meaning = "The mean number of cycles for each instruction of a function. Current cores "
                   "reach about 0.2 to 0.3 at best; well above 1, the code mostly waits.",
        .method = "Sampled time at the calibrated clock speed, divided by the instructions "
                  "estimated from bursts. Few bursts give a wide interval, which 'stallmap report "
                  "-f FUNCTION' shows.",
        .remedy = "Use it as a sign of stalls, and the classes to learn which. Judge a change by "
                  "time: vectorising raises CPI and still wins.",
    },
    {
        .kind = TERM_METRIC,
        .name = "instructions",
        .aliases = "instr executions execs",
        .summary = "how many instructions ran",
        .meaning = "The instructions that a function ran in the whole run, in user mode; in a "
                   "listing, how often one instruction ran.",
        .method =
            "Bursts count every instruction for a few milliseconds. The counts are corrected for "
            "the cost of counting and scaled up to the sampled time, so they are estimates. "
            "'stallmap record --exact' counts them all.",
        .remedy = "Read them as orders of magnitude in a short run. Cold code may have been in no "
                  "burst, and then has no figure.",
    },
    {
        .kind = TERM_METRIC,
        .name = "cost",
        .aliases = "finding findings",
        .summary = "the share of the run that a fix could save",
        .meaning = "The share of the whole run's CPU time that removing a finding's cause would "
                   "save. Findings are ranked by it.",
        .method = "The model removes one cause at a time, and the cycles saved are scaled to the "
                  "function's sampled time. The cost of kernel time is measured directly where the "
                  "kernel can be sampled.",
        .remedy = "Take it as the most that a fix can gain: another limit may take over, and the "
                  "fix has its own cost. Time the program before and after.",
    },
    {
        .kind = TERM_METRIC,
        .name = "topdown",
        .aliases = "top_down class classes",
        .summary = "the division of time into classes and causes",
        .meaning = "A way to narrow down a slowdown: first to a class, such as memory_bound, then "
                   "to a cause within it. The classes of a function's own time sum to 100%.",
        .method = "Measured time is the truth, and a model of the core only divides it. What the "
                  "model cannot account for is left as unexplained.",
        .remedy = "Follow the classes marked * in 'stallmap report --topdown -f FUNCTION', and "
                  "leave the others alone.",
    },
    {
        .kind = TERM_METRIC,
        .name = "latency",
        .aliases = "latency_ns load_latency",
        .summary = "how long a load takes to return",
        .meaning = "The mean time that an instruction's memory access took. It is not stall time: "
                   "independent loads overlap, so each may cost far less than its latency.",
        .method = "Bursts time one load in a few hundred with the time-stamp counter. One reading "
                  "is coarse, but the mean tells the cache levels apart.",
        .remedy = "A few nanoseconds is an inner cache, tens an outer one, and a hundred or more "
                  "is main memory. It matters where the time column is high too.",
    },
    {
        .kind = TERM_METRIC,
        .name = "mispredict_rate",
        .aliases = "mispred",
        .summary = "how often a branch is guessed wrong",
        .meaning = "The share of a branch's executions whose direction or target was mispredicted. "
                   "A coin toss gives 50%.",
        .method = "The branch's traced outcomes go through a simulated predictor. The real one is "
                  "not public, and may do a little better or worse.",
        .remedy = "Weigh it by the executions: a few percent on a very hot branch can cost more "
                  "than 50% on a rare one.",
    },
    {
        .kind = TERM_METRIC,
        .name = "cycles_per_iteration",
        .aliases = "pipeline predicted bound limits measured_cycles_per_iteration",
        .summary = "what one trip round a loop costs",
        .meaning = "The predicted figure is the loop's best case: all data in L1, no branch "
                   "mispredicted, and the core to itself. Each limit is what one resource alone "
                   "would allow, and the bound is the tightest of them.",
        .method = "The likeliest path round the loop runs through a model of the core until it "
                  "settles. The measured figure is sampled time over the iterations that bursts "
                  "suggest.",
        .remedy = "If the two agree, ease the bound; the next limit shows how far that can go. If "
                  "the measured one is much higher, see 'stallmap report -f FUNCTION' first.",
    },
    {
        .kind = TERM_METRIC,
        .name = "critical_chain",
        .summary = "the slowest cycle of dependencies in a loop",
        .meaning = "Instructions that each need the result of the one before, through a register "
                   "or through memory, and that lead back to themselves in a later iteration.",
        .method = "Latencies come from the CPU tables. A load follows a store if the code makes "
                  "their addresses meet; pointers that it does not relate are taken to differ.",
        .remedy = "Split it over several accumulators, or move work off it. If it runs through "
                  "memory, keep the value in a local variable, or declare the pointers restrict.",
    },
    {
        .kind = TERM_METRIC,
        .name = "uops",
        .aliases = "micro_ops fusion macro micro macro_fused micro_fused eliminated",
        .summary = "micro-ops: the slots that instructions take",
        .meaning = "A core starts a fixed number each cycle. Macro-fusion gives a compare and its "
                   "branch one slot. Micro-fusion gives one to a load and its operation, or to the "
                   "halves of a store; on Intel an indexed address can split a load off again. An "
                   "eliminated move or zeroing takes a slot, but no port and no time.",
        .method = "They come from the CPU tables and each core's rules, not from counters.",
        .remedy = "They matter when the bound is instruction_count: unroll or vectorise the loop.",
    },
    {
        .kind = TERM_METRIC,
        .name = "vectors",
        .aliases = "vector_width packed scalar",
        .summary = "vector width used, against that available",
        .meaning = "The widest data that a loop handles in vector registers, beside the core's "
                   "widest register. A scalar instruction works on one element, a packed one on "
                   "several.",
        .method = "It is read from the instructions, leaving out copies, zeroing and sign masks.",
        .remedy =
            "Try -O3 with -march. A floating-point sum also needs leave to be reordered. Some "
            "cores run 512 bits as two halves or at a lower clock, so time the result.",
    },
    {
        .kind = TERM_METRIC,
        .name = "timeline",
        .summary = "a loop's first iterations, cycle by cycle",
        .meaning = "A row is one instruction: D when it enters the core, dots while it waits for "
                   "an operand or a port, e while it loads and executes, dashes while older ones "
                   "finish, and R when it retires. The ruler counts cycles.",
        .method = "It is the start of the simulation that predicts the loop, from an empty core.",
        .remedy = "Rows of dots that lengthen from one iteration to the next point to the bound.",
    },
    {
        .kind = TERM_METRIC,
        .name = "sample",
        .aliases = "samples sampling cpu_clock cycles",
        .summary = "a look at where a running thread is",
        .meaning = "About a thousand times a CPU-second, the kernel notes where each running "
                   "thread is. Threads that sleep or wait are not sampled, so every share is of "
                   "CPU time, not wall time.",
        .method = "It uses the cpu-clock timer, or the cycle counter where that sees more. "
                  "Samples that land inside a burst are left out.",
        .remedy = "For more detail, run for longer or raise the rate with 'stallmap record -F'. If "
                  "wall time far exceeds CPU time, the program is waiting, and a CPU profile will "
                  "not say for what.",
    },
    {
        .kind = TERM_METRIC,
        .name = "burst",
        .aliases = "bursts trace tracing",
        .summary = "a few milliseconds of traced execution",
        .meaning = "The program runs natively nearly all the time. Many times a second, one thread "
                   "briefly runs an instrumented copy of its own code, which logs blocks, branches "
                   "and addresses. Every estimate comes from these bursts. The thread runs a few "
                   "times slower meanwhile, which costs a run some percent, and the log takes "
                   "cache space. Samples that fall in a burst are left out.",
        .method = "stallmap steers the thread into the copy with ptrace, and the burst ends by "
                  "itself. It needs x86-64. Code that cannot be copied safely is left alone, and a "
                  "notice says so.",
        .remedy = "A longer run gives more bursts and better estimates. 'stallmap record "
                  "--no-trace' turns them off, and leaves where the time goes without why.",
    },
    {
        .kind = TERM_METRIC,
        .name = "imbalance",
        .aliases = "rank ranks work excess in_mpi balance",
        .summary = "how unevenly the ranks of a job share work",
        .meaning = "The busiest rank's work less the mean is the excess, and the imbalance is that "
                   "as a share of the busiest rank's work. Work is CPU time outside MPI: a rank "
                   "waits by spinning, so its whole CPU time hides how little it had to do.",
        .method = "Each sample is put down to MPI if its stack passes through an MPI library, and "
                  "otherwise to its innermost function outside the kernel and the C library. Sums "
                  "are over the whole run, so an imbalance that moves from rank to rank averages "
                  "out, and shows only as time in MPI.",
        .remedy = "Move work in the uneven functions away from the busiest rank. If the busiest "
                  "ranks share a host, check that it is no slower or fuller than the others.",
    },
    {
        .kind = TERM_METRIC,
        .name = "measured",
        .summary = "taken from the program as it ran natively",
        .meaning =
            "A figure that comes from samples or the operating system's accounts, with no model "
            "between: CPU and wall time, self, total, and time by line and instruction.",
        .method = "Samples are summed by stack. Their only error is that of any random sample.",
        .remedy = "Where a measured figure and an estimate disagree, believe the measured one.",
    },
    {
        .kind = TERM_METRIC,
        .name = "estimated",
        .aliases = "estimate basis ~",
        .summary = "worked out from bursts and a model",
        .meaning = "A figure marked ~, or with the basis \"estimated\": instructions, CPI, "
                   "classes, most costs, latencies and misprediction rates. A figure that is "
                   "unavailable is shown as -, and in JSON as null.",
        .method = "Bursts trace a small part of the run. A model of the core, calibrated on the "
                  "machine, replays them, and its results are reconciled with the samples.",
        .remedy = "Use estimates to choose what to try, and timing to learn whether it worked.",
    },
    {0},
};
