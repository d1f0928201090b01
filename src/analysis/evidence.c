#include "analysis/evidence.h"

#include "analysis/data_advice.h"
#include "analysis/data_names.h"
#include "profile/calls.h"
#include "profile/signature.h"

#include <math.h>

enum {
    LINE_BYTES = 64,
    FEW_CODE_MISSES = 5, /* in 1,000 instructions */
};

/* An instruction with less of its function's evidence than this is only an example. */
static const double MAIN_CULPRIT = 0.4;
static const double VECTORISED = 0.1; /* of the instructions, packed */

struct words {
    GString *evidence;
    const char *advice;
    char *data_advice; /* what follows from the data, which comes first; or NULL */
};

#define say(words, ...) g_string_append_printf((words)->evidence, __VA_ARGS__)

static double ratio(const struct facts *facts, enum insn_stat part, enum insn_stat whole)
{
    return facts_seen(facts, part) / MAX(facts_seen(facts, whole), 1);
}

static double per_thousand(const struct facts *facts, enum insn_stat stat)
{
    const struct profile_function *function = facts->listing->function;
    return 1000 * function_total(function, stat) / MAX(function_total(function, INSN_MODELLED), 1);
}

/** To two significant digits, which is all that an estimate has. */
static double about(double value)
{
    double unit = pow(10, floor(log10(MAX(value, 0.001))) - 1);
    return round(value / unit) * unit;
}

/** "1200", "3.4 million". */
static void say_count(struct words *words, double count)
{
    static const struct {
        double size;
        const char *name;
    } units[] = {{1e12, " trillion"}, {1e9, " billion"}, {1e6, " million"}, {1, ""}};
    size_t at = 0;
    while (about(count) < units[at].size && at + 1 < G_N_ELEMENTS(units))
        at++;
    say(words, "%g%s", about(count / units[at].size), units[at].name);
}

/** "800 ms", "1200 s". */
static void say_time(struct words *words, uint64_t nanoseconds)
{
    double milliseconds = about((double)nanoseconds * 1e-6);
    if (milliseconds < 1000)
        say(words, "%g ms", milliseconds);
    else
        say(words, "%g s", milliseconds / 1000);
}

static double miss_ns(const struct facts *facts)
{
    return ratio(facts, INSN_MISS_LATENCY, INSN_MISSES) / NS_PARTS +
           facts_machine_ns(facts, MACHINE_L1_PS);
}

/** Much else in these namespaces, such as the start of a thread, is the program's code inlined. */
static bool is_library_container(const struct profile_function *function)
{
    return g_regex_match_simple("^<?(std::_|(std|alloc)::collections::)", function->name, 0, 0);
}

static void memory_latency(struct words *words, const struct facts *facts)
{
    bool chained = ratio(facts, INSN_CHAINED_MISSES, INSN_MISSES) >= 0.5;
    bool far = ratio(facts, INSN_FAR_MISSES, INSN_MISSES) >= 0.5 ||
               miss_ns(facts) >= 0.5 * facts_machine_ns(facts, MACHINE_MEMORY_PS);
    double often = ratio(facts, INSN_MISSES, INSN_MODELLED);
    // The model gives a miss that was not timed a token latency, which is no evidence.
    bool timed = facts_seen(facts, INSN_TIMED) > 0;
    if (timed)
        say(words, "waits about %g ns for %s", about(miss_ns(facts)),
            far ? "memory" : "an outer cache");
    else
        say(words, "could not be timed, but misses a simulated L1 cache");
    if (often < 0.8 && facts->culprit.row)
        say(words, " on %g%% of its executions%s", about(100 * often),
            chained ? ", in a dependent chain" : "");
    else
        say(words, chained ? " on each step of a dependent chain" : timed ? " at a time" : "");
    double translation = facts->account->taken_ns[CAUSE_TLB];
    double fetching = facts->account->taken_ns[CAUSE_MEMORY_LATENCY];
    if (translation > 0.2 * (translation + fetching))
        say(words, " (%.0f%% of that is address translation, which huge pages would save)",
            100 * translation / (translation + fetching));
    data_advice_for_misses(facts, CAUSE_MEMORY_LATENCY, chained, words->evidence,
                           &words->data_advice);
    words->advice = chained ? "keep linked data contiguous and in visiting order, make it smaller, "
                              "or follow several chains or lookups at once"
                            : "visit the data in address order, make it smaller, or prefetch it "
                              "some iterations ahead";
    if (chained && is_library_container(facts->listing->function))
        words->advice = ADVICE_ON_CONTAINERS;
}

static void memory_bandwidth(struct words *words, const struct facts *facts)
{
    const struct row *row = facts->culprit.row;
    if (row && row->insn.is_repeated) {
        say(words, "copies or fills long runs of memory");
        words->advice =
            "copy or clear less: reuse buffers, pass pointers, or clear only what is used";
        return;
    }
    double stride = ratio(facts, INSN_STREAM_STRIDE, INSN_STREAM_LINES);
    double lines_a_cycle = per_thousand(facts, INSN_STREAM_LINES) / 1000 / facts->cpi;
    say(words, "streams through more data than the near caches hold");
    if (lines_a_cycle > 0)
        say(words, ", at about %g GB/s",
            about(lines_a_cycle * LINE_BYTES * profile_ghz(facts->profile)));
    double streams_seen = 0;
    for (size_t i = 0; i < facts->listing->count; i++)
        streams_seen += facts->listing->rows[i].insn.access_count *
                        row_stat(&facts->listing->rows[i], INSN_MODELLED) *
                        facts->listing->rows[i].insn.accesses[0].size;
    double used = streams_seen / MAX(listing_total(facts->listing, INSN_STREAM_LINES), 1);
    bool sparse = row && used < LINE_BYTES / 2.0;
    if (data_advice_for_misses(facts, CAUSE_MEMORY_BANDWIDTH, false, words->evidence,
                               &words->data_advice))
        sparse = false;
    if (sparse)
        say(words, ", with a stride of %.0f bytes, using about %.0f of each line's 64 bytes",
            stride, used);
    words->advice = sparse
                        ? "keep the fields that this loop uses in an array of their own, so that "
                          "every byte fetched is used"
                        : "use smaller elements, or do more with each block of data while it is "
                          "cached (merge the passes, or tile the loop)";
}

static void tlb(struct words *words, const struct facts *facts)
{
    say(words,
        "spreads its accesses over more pages than the TLB holds: translating an address "
        "takes about %g ns",
        about(facts->account->translation_ns));
    data_advice_for_misses(facts, CAUSE_TLB, false, words->evidence, &words->data_advice);
    words->advice =
        "put the data on huge pages (madvise with MADV_HUGEPAGE), or pack it into fewer "
        "pages";
}

static void sharing(struct words *words, const struct facts *facts)
{
    if (facts_seen(facts, INSN_LOST) > 0)
        say(words, "waits about %g ns for a cache line that it had just used",
            about(ratio(facts, INSN_LOST_LATENCY, INSN_LOST) / NS_PARTS));
    else
        say(words, "takes longer than it would with the cache line to itself");
    if (facts_seen(facts, INSN_ATOMIC_TIME) > 0)
        say(words, ", besides %g cycles for the lock itself",
            about(ratio(facts, INSN_ATOMIC_TIME, INSN_MODELLED) / CYCLE_PARTS));
    words->advice =
        "give each thread its own copy, in a cache line of its own, and combine them at "
        "the end";
    if (!data_advice_for_sharing(facts, words->evidence, &words->data_advice))
        say(words, "; another core takes it away, but the writer was not seen");
}

static void store_forwarding(struct words *words, const struct facts *facts)
{
    say(words,
        "reads bytes that a narrower or overlapping store has just written, and waits about "
        "%g cycles for that store to finish",
        about(ratio(facts, INSN_BLOCKED_TIME, INSN_BLOCKED) / CYCLE_PARTS));
    words->advice = "build the value in a register and store it whole, or read it back in the same "
                    "pieces as it was written";
}

static void split_access(struct words *words, const struct facts *facts)
{
    say(words,
        "straddles two cache lines or pages on %g%% of its executions, at about %g cycles more "
        "each",
        about(100 * ratio(facts, INSN_SPLITS, INSN_MODELLED)),
        about(ratio(facts, INSN_SPLIT_TIME, INSN_SPLITS) / CYCLE_PARTS));
    words->advice = "align the data to the size of its accesses, and avoid packed structures here";
}

static void atomic(struct words *words, const struct facts *facts)
{
    say(words,
        "is a locked operation or fence, which takes about %g cycles even with no other "
        "thread near",
        about(ratio(facts, INSN_ATOMIC_TIME, INSN_MODELLED) / CYCLE_PARTS));
    words->advice =
        "add up in a local variable and publish once, or take the lock once for a batch";
}

static void branch_mispredict(struct words *words, const struct facts *facts)
{
    const struct row *row = facts->culprit.row;
    say(words, "%s mispredicted about %g%% of the time, at %g ns or more each",
        row ? "is" : "its branches are",
        about(100 * ratio(facts, INSN_MISPREDICTED, INSN_PREDICTED)),
        about(facts_machine_ns(facts, MACHINE_MISPREDICT_PS)));
    if (row && flow_is_indirect(row->insn.flow))
        words->advice =
            "group the work by kind, so that the same target comes many times in a row, "
            "or replace the dispatch by a table of data";
    else
        words->advice =
            "compute both outcomes and select one without a branch, or sort the data so "
            "that the outcome comes in runs";
}

static void dependency_chain(struct words *words, const struct facts *facts)
{
    const struct row *row = facts->culprit.row;
    say(words, "is on a chain in which each instruction waits for the one before");
    if (row)
        say(words, "; it adds about %g cycles a turn%s",
            about(ratio(facts, INSN_CORE_TIME, INSN_MODELLED) / CYCLE_PARTS),
            row->insn.access_count ? ", with its data in L1" : "");
    words->advice =
        "run several independent chains at once (more accumulators, or several items in "
        "each turn of the loop), or take work off the chain";
}

static void divider(struct words *words, const struct facts *facts)
{
    const struct row *row = facts->culprit.row;
    say(words, "keeps the divider busy");
    if (row)
        say(words, " for about %g cycles, and its result takes %g",
            about(row_divider_cycles(facts->listing, row)), about(row->timing->latency));
    words->advice = "multiply by a reciprocal worked out once, or make the divisor a compile-time "
                    "constant or a power of two";
}

/** The runtime calls the program on the program's own behalf. */
static bool is_called_back(const struct profile_function *function,
                           const struct profile_function *caller)
{
    return g_str_equal(function->name, "main") ||
           (client_is_library(caller->module) && !client_is_library(function->module));
}

static void name_main_caller(struct words *words, const struct facts *facts)
{
    if (facts->client.site)
        return;
    g_autoptr(GArray) callers = calls_into(facts->profile, facts->listing->function);
    const struct profile_call *main =
        callers->len ? &g_array_index(callers, struct profile_call, 0) : NULL;
    if (!main || !main->function || main->part < MAIN_CULPRIT ||
        is_called_back(facts->listing->function, main->function))
        return;
    g_autofree char *name = signature_brief(main->function->name);
    say(words, ", %.0f%% of it on behalf of %s", 100 * main->part, name);
}

static bool is_vectorised(const struct listing *listing)
{
    double packed = 0;
    for (const struct row *row = listing->rows; row < listing->rows + listing->count; row++)
        packed += row->packed ? row_stat(row, INSN_MODELLED) : 0;
    return packed > VECTORISED * listing_total(listing, INSN_MODELLED);
}

static void port_pressure(struct words *words, const struct facts *facts)
{
    const struct core_resource *ports = culprit_busiest_ports(facts->listing);
    say(words, "has more work for some execution units than they can take");
    if (ports)
        say(words, "; the busiest are the %s", ports->name);
    words->advice = is_vectorised(facts->listing)
                        ? "use fewer instructions of this kind; the code is vectorised already, "
                          "and `stallmap pipeline` shows whether wider vectors exist"
                        : "use fewer instructions of this kind, or wider ones (vectorise, with -O3 "
                          "and -march=native)";
}

static void frontend(struct words *words, const struct facts *facts)
{
    double misses = per_thousand(facts, INSN_CODE_MISSES),
           unknown = per_thousand(facts, INSN_TARGET_MISSES),
           taken = per_thousand(facts, INSN_TAKEN);
    if (misses + unknown >= FEW_CODE_MISSES) {
        say(words,
            "waits for its own code: %g instruction cache misses and %g unknown branch targets in "
            "1,000 instructions",
            about(misses), about(unknown));
        words->advice = "make the hot code smaller and keep it together: build with profile-guided "
                        "optimisation, and inline and unroll less";
        return;
    }
    say(words,
        "waits for instructions to be fetched and decoded: it takes %g branches in 1,000 "
        "instructions, and fetching starts afresh at each",
        about(taken));
    words->advice =
        "make the usual path run straight on: inline small calls, unroll short loops, or "
        "build with profile-guided optimisation";
}

static void instruction_count(struct words *words, const struct facts *facts)
{
    say(words, "does not stall, but runs about ");
    say_count(words, facts->instructions);
    say(words, " instructions, %.1f a cycle", 1 / facts->cpi);
    name_main_caller(words, facts);
    words->advice =
        is_vectorised(facts->listing)
            ? "call it less often, or on less data; the code is vectorised already"
            : "do less work: call it less often, use a better algorithm, or vectorise the loop";
}

static void kernel(struct words *words, const struct facts *facts)
{
    const struct sampled *sampled = &facts->listing->function->sampled;
    if (sampled->syscall_ns > sampled->trap_ns) {
        say(words, "spends ");
        say_time(words, sampled->syscall_ns);
        say(words, " in system calls");
        name_main_caller(words, facts);
        words->advice =
            "make fewer, larger calls: buffer input and output, and keep memory and files "
            "instead of giving them back";
        return;
    }
    if (sampled->faults) {
        say(words, "takes about ");
        say_count(words, (double)sampled->faults);
        say(words, " page faults");
    } else {
        say(words, "spends ");
        say_time(words, sampled->trap_ns);
        say(words, " in the kernel, on page faults and interrupts");
    }
    data_advice_for_faults(facts, words->evidence);
    words->advice =
        "reuse memory instead of freeing it and touching new pages, or ask for huge pages "
        "(madvise with MADV_HUGEPAGE)";
}

/** Whether the fix lies in the function's own code, and not in its data or its calls. */
static bool needs_rewriting(enum cause cause)
{
    return cause != CAUSE_KERNEL && cause != CAUSE_ATOMIC &&
           (cause_class(cause) != CLASS_MEMORY_BOUND || cause == CAUSE_STORE_FORWARDING);
}

static void name_client(struct words *words, const struct facts *facts, enum cause cause)
{
    const struct client *client = &facts->client;
    const struct source_frame *source = data_own_source(client->site);
    g_autofree char *caller =
        signature_brief(source ? source->function : client->site->function->name);
    g_autofree char *callee = signature_brief(client->callee->name);
    say(words, "; %.0f%% of its time is on behalf of %s", 100 * client->part, caller);
    if (source)
        say(words, " (%s:%u)", path_base(source->file), source->line);
    if (client->callee != facts->listing->function)
        say(words, ", which calls %s", callee);
    if (needs_rewriting(cause))
        words->data_advice =
            g_strdup_printf("this is a library's code: have %s call %s less often, or on less "
                            "data, or use a faster library",
                            caller, callee);
}

void evidence_write(struct finding *finding, const struct facts *facts)
{
    static void (*const writers[CAUSE_COUNT])(struct words *, const struct facts *) = {
        [CAUSE_MEMORY_LATENCY] = memory_latency,
        [CAUSE_MEMORY_BANDWIDTH] = memory_bandwidth,
        [CAUSE_TLB] = tlb,
        [CAUSE_SHARING] = sharing,
        [CAUSE_STORE_FORWARDING] = store_forwarding,
        [CAUSE_SPLIT_ACCESS] = split_access,
        [CAUSE_ATOMIC] = atomic,
        [CAUSE_BRANCH_MISPREDICT] = branch_mispredict,
        [CAUSE_DEPENDENCY_CHAIN] = dependency_chain,
        [CAUSE_DIVIDER] = divider,
        [CAUSE_PORT_PRESSURE] = port_pressure,
        [CAUSE_FRONTEND] = frontend,
        [CAUSE_INSTRUCTION_COUNT] = instruction_count,
        [CAUSE_KERNEL] = kernel,
    };
    struct words words = {.evidence = g_string_new(NULL)};
    writers[finding->cause](&words, facts);
    bool of_whole_function =
        finding->cause == CAUSE_INSTRUCTION_COUNT || finding->cause == CAUSE_FRONTEND ||
        finding->cause == CAUSE_PORT_PRESSURE || finding->cause == CAUSE_DEPENDENCY_CHAIN;
    if (facts->culprit.row && facts->culprit.share < MAIN_CULPRIT && !of_whole_function)
        say(&words,
            "; this is the worst of several places in the function, with %.0f%% of the cost",
            MAX(100 * facts->culprit.share, 1));
    if (facts->client.site)
        name_client(&words, facts, finding->cause);
    finding->evidence = g_string_free(words.evidence, false);
    finding->advice = words.data_advice ?: g_strdup(words.advice);
}

bool evidence_write_spread(struct finding *finding)
{
    static const struct {
        const char *what, *advice;
    } words[CAUSE_COUNT] = {
        [CAUSE_FRONTEND] =
            {"waiting for code",
             "build with link-time and profile-guided optimisation, which put the hot "
             "code together"},
        [CAUSE_BRANCH_MISPREDICT] = {"the wait after mispredicted branches",
                                     "process items of one kind together, so that the same paths "
                                     "recur"},
        [CAUSE_MEMORY_LATENCY] =
            {"waiting for data", "make the main structures smaller, allocate what is used together "
                                 "from one arena, or put the heap on huge pages"},
    };
    if (!words[finding->cause].what)
        return false;
    finding->evidence = g_strdup_printf("%s is spread over many functions, each too small to list",
                                        words[finding->cause].what);
    finding->advice = g_strdup(words[finding->cause].advice);
    return true;
}
