#include "analysis/findings.h"

#include "analysis/evidence.h"
#include "analysis/measured.h"
#include "analysis/rates.h"
#include "profile/calls.h"
#include "profile/heap.h"
#include "profile/mpi.h"

#include <math.h>

enum {
    MIN_FINDING_SAMPLES = 4, /* that its cost must amount to */
    MOST_PENALTIES = 10,     /* that one misprediction costs, besides a wait for memory */
};

static const double MIN_COST = 0.002;       /* of the run */
static const double MIN_SAVING = 0.1;       /* of the function */
static const double MIN_SPREAD_COST = 0.08; /* of the run, for a cause with no one place */
static const double CONTENDED = 0.5;        /* of the cost of the locks themselves */
static const double SMALL_FUNCTION = 0.05;  /* of the run */
/* Translation is a finding of its own when it is this much of the misses' time, and the data itself
 * is cached. Otherwise it goes with them, since the same fixes remove both. */
static const double MOSTLY_TRANSLATION = 0.6, FAR_DATA = 0.4;

struct finder {
    struct diagnosis *diagnosis;
    const struct profile *profile;
    struct core *core;
    double run_ns, least_ns;
    double left_ns[CAUSE_COUNT]; /* in functions where the cause is no finding */
    GArray *strays;              /* struct finding: those that their function does not bear out */
    struct client *clients;      /* found when first needed */
};

static void locate(const struct profile *profile, struct finding *finding, const struct row *row)
{
    const struct profile_function *function = finding->function;
    finding->located = true;
    finding->offset = row->offset;
    finding->instruction = listing_instruction_at(profile, function, row->offset);
    finding->source = profile_own_source_at(function, row->offset);
}

/** Of a whole run. The predictor warms up later than the model, so it judges fewer executions. */
static double mispredictions(const struct facts *facts)
{
    const struct listing *listing = facts->listing;
    double modelled = 0;
    for (const struct row *row = listing->rows; row < listing->rows + listing->count; row++)
        modelled += row_stat(row, INSN_MISPREDICTED) / MAX(row_stat(row, INSN_PREDICTED), 1) *
                    row_stat(row, INSN_MODELLED);
    modelled = fmax(modelled, function_total(listing->function, INSN_MISPREDICTED));
    return facts->instructions * modelled /
           MAX(function_total(listing->function, INSN_MODELLED), 1);
}

/** Whether the function's own instructions can have lost `ns` to the cause. The model puts a wait
 * where it ends, which may be in the next function. */
static bool bears_out(enum cause cause, const struct facts *facts, double ns)
{
    switch (cause) {
    case CAUSE_BRANCH_MISPREDICT:
        return facts_seen(facts, INSN_MISPREDICTED) > 0 &&
               !(ns / mispredictions(facts) >
                 MOST_PENALTIES * facts_machine_ns(facts, MACHINE_MISPREDICT_PS) +
                     facts_machine_ns(facts, MACHINE_MEMORY_PS));
    case CAUSE_STORE_FORWARDING:
        return facts_seen(facts, INSN_BLOCKED_TIME) > 0;
    case CAUSE_SPLIT_ACCESS:
        return facts_seen(facts, INSN_SPLIT_TIME) > 0;
    case CAUSE_ATOMIC:
        return facts_seen(facts, INSN_ATOMIC_TIME) > 0;
    default:
        return true;
    }
}

static struct client client_of(struct finder *finder, const struct profile_function *function)
{
    if (!client_is_library(function->module))
        return (struct client){0};
    if (!finder->clients)
        finder->clients = clients_find(finder->profile);
    return finder->clients[function->id];
}

static void add(struct finder *finder, const struct profile_function *function,
                const struct account *account, enum cause cause, double ns)
{
    struct finding finding = {.function = function,
                              .cause = cause,
                              .cost = ns / finder->run_ns,
                              .measured =
                                  cause == CAUSE_KERNEL && finder->profile->run.kernel_sampled};
    const struct function_diagnosis *measured = &finder->diagnosis->functions[function->id - 1];
    if (measured_rules_out(&measured->topdown, cause, ns / (double)function->sampled.self_ns))
        return;
    struct listing listing;
    listing_init(&listing, finder->profile, function, finder->core);
    struct facts facts = {.profile = finder->profile,
                          .listing = &listing,
                          .account = account,
                          .culprit = culprit_find(&listing, cause),
                          .cpi = measured->cpi,
                          .instructions = measured->instructions,
                          .client = client_of(finder, function)};
    if (bears_out(cause, &facts, ns)) {
        if (facts.culprit.row)
            locate(finder->profile, &finding, facts.culprit.row);
        evidence_write(&finding, &facts);
        g_array_append_val(finder->diagnosis->findings, finding);
    } else {
        g_array_append_val(finder->strays, finding);
    }
    listing_deinit(&listing);
}

/* A small function can run wholly in the wake of its caller's stall, and the caller's fix then
 * saves that time too. */
static void hand_to_callers(struct finder *finder, const struct finding *stray)
{
    g_autoptr(GArray) callers = calls_into(finder->profile, stray->function);
    GArray *findings = finder->diagnosis->findings;
    for (unsigned i = 0; i < callers->len; i++) {
        const struct profile_call *call = &g_array_index(callers, struct profile_call, i);
        for (unsigned j = 0; j < findings->len; j++) {
            struct finding *finding = &g_array_index(findings, struct finding, j);
            if (finding->function == call->function && finding->cause == stray->cause)
                finding->cost += call->part * stray->cost;
        }
    }
}

static bool mostly_retires(const struct account *account)
{
    struct topdown topdown = account_topdown(account);
    for (enum topdown_class class = 0; class < CLASS_UNEXPLAINED; class ++)
        if (topdown.share[class] > topdown.share[CLASS_RETIRING])
            return false;
    return topdown.share[CLASS_UNEXPLAINED] < 1.5 * topdown.share[CLASS_RETIRING];
}

static bool only_translation_is_slow(const struct profile *profile,
                                     const struct profile_function *function, const double *saving)
{
    double data_ns = function_total(function, INSN_WARMED_PAGE_LATENCY) / NS_PARTS /
                     function_total(function, INSN_WARMED_PAGES);
    return saving[CAUSE_TLB] >=
               MOSTLY_TRANSLATION * (saving[CAUSE_TLB] + saving[CAUSE_MEMORY_LATENCY]) &&
           data_ns < FAR_DATA * 1e-3 * (double)profile->machine.stat[MACHINE_MEMORY_PS];
}

static void add_stalls(struct finder *finder, const struct profile_function *function,
                       const struct account *account)
{
    double saving[CAUSE_COUNT];
    memcpy(saving, account->saving_ns, sizeof saving);
    if (!only_translation_is_slow(finder->profile, function, saving)) {
        saving[CAUSE_MEMORY_LATENCY] += saving[CAUSE_TLB];
        saving[CAUSE_TLB] = 0;
    }
    // A lock on a contended line is one problem, which the finding on sharing describes.
    if (saving[CAUSE_SHARING] >= CONTENDED * saving[CAUSE_ATOMIC])
        saving[CAUSE_ATOMIC] = 0;
    if (!mostly_retires(account))
        saving[CAUSE_INSTRUCTION_COUNT] = 0;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (function->id && saving[cause] >= MAX(MIN_SAVING * account->ns, finder->least_ns))
            add(finder, function, account, cause, saving[cause]);
        else if (!function->id || account->ns < SMALL_FUNCTION * finder->run_ns)
            finder->left_ns[cause] += saving[cause];
}

/* A large program can lose much to one cause and little in any one function. */
static void add_spread(struct finder *finder, enum cause cause)
{
    struct finding finding = {.cause = cause, .cost = finder->left_ns[cause] / finder->run_ns};
    if (finding.cost >= MIN_SPREAD_COST && evidence_write_spread(&finding))
        g_array_append_val(finder->diagnosis->findings, finding);
}

void findings_add(struct diagnosis *diagnosis, const struct profile *profile, struct core *core,
                  const struct accounts *accounts, double run_ns)
{
    double sample_ns = (double)profile->sampled_ns / (double)profile->time_samples;
    g_autoptr(GArray) strays = g_array_new(false, false, sizeof(struct finding));
    struct finder finder = {.diagnosis = diagnosis,
                            .strays = strays,
                            .profile = profile,
                            .core = core,
                            .run_ns = run_ns,
                            .least_ns = MAX(MIN_COST * run_ns, MIN_FINDING_SAMPLES * sample_ns)};
    // A rank that waits faster finishes no sooner.
    g_autofree bool *in_mpi = mpi_find_functions(profile);
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct profile_function *function = profile->functions->pdata[i];
        if (heap_is_shim(function->module) || in_mpi[function->id])
            continue;
        double own_ns = (double)function->sampled.self_ns;
        double fault_ns = rates_fault_ns(profile, &function->sampled);
        double kernel_ns = (double)function->sampled.syscall_ns + fault_ns;
        // Interrupts give every function a little kernel time.
        if (!function->module->kernel && kernel_ns >= MAX(MIN_SAVING * own_ns, finder.least_ns))
            add(&finder, function, NULL, CAUSE_KERNEL, kernel_ns);
        // What little user time goes with many faults is their own aftermath.
        if (accounts && accounts->functions[i].judged && fault_ns < 2 * own_ns)
            add_stalls(&finder, function, &accounts->functions[i]);
    }
    if (accounts && accounts->of_small.judged)
        add_stalls(&finder, &accounts->small, &accounts->of_small);
    for (unsigned i = 0; i < strays->len; i++)
        hand_to_callers(&finder, &g_array_index(strays, struct finding, i));
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        add_spread(&finder, cause);
    g_free(finder.clients);
}
