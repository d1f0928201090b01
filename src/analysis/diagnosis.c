#include "analysis/diagnosis.h"

#include "analysis/counted.h"
#include "analysis/findings.h"
#include "analysis/located.h"
#include "analysis/measured.h"
#include "analysis/rates.h"
#include "base/order.h"
#include "profile/sums.h"

#include <math.h>

enum {
    ENOUGH_WORK_NS = 500000000,
    LONG_RUN_SAMPLES = 1000,
    MIN_BURSTS = 2,
    MANY_BURSTS = 8,
};

static const double HOT_SHARE = 0.02, NOTABLE_UNMET_SHARE = 0.1, ORDINARY_CPI = 1;

struct context {
    const struct profile *profile;
    struct diagnosis *diagnosis;
    struct rates rates;
    struct core *core;
    double run_ns; /* CPU time outside bursts, with the kernel's */
    double user_ns;
};

static struct core *core_of(const struct profile *profile)
{
    struct core *core = NULL;
    if (profile->machine.core_name)
        error_destroy(core_create(profile->machine.core_name, &core));
    return core;
}

const char DIAGNOSIS_NO_BURSTS[] =
    "No bursts were taken, so this report says where the time goes but not why.";

static const char *why_no_verdict(const struct context *context)
{
    const struct profile *profile = context->profile;
    if (profile->run.traits & RUN_IMPORTED)
        return "A perf.data has no bursts, so this report says where the samples fall but not why. "
               "For causes, run the program under stallmap.";
    if (profile->run.traits & RUN_WEIGHS_METER)
        return "These are shares of an event, and not of time. For time and its causes, add "
               "--event time.";
    if (profile->run.exact)
        return "An exact run gives counts but no causes or CPI. Record the program again without "
               "--exact, and give that recording's report this one with --counts.";
    if (profile->time_samples < DIAGNOSIS_MIN_RUN_SAMPLES && !profile->complete)
        return "Too little of the recording could be read to judge.";
    if (profile->time_samples < DIAGNOSIS_MIN_RUN_SAMPLES && profile->left_out_ns)
        return "The filter keeps too few samples to judge.";
    if (profile->time_samples < DIAGNOSIS_MIN_RUN_SAMPLES && context->run_ns < ENOUGH_WORK_NS &&
        profile->end.user_ns >= ENOUGH_WORK_NS)
        return "Sampling saw too little of the run to judge.";
    if (profile->time_samples < DIAGNOSIS_MIN_RUN_SAMPLES && context->run_ns >= ENOUGH_WORK_NS)
        return "Too few samples were taken to judge. Give the program more work, or raise -F.";
    if (profile->time_samples < DIAGNOSIS_MIN_RUN_SAMPLES)
        return "The run is too short to judge. Give the program at least half a second of work.";
    if (!profile->rates->len)
        return DIAGNOSIS_NO_BURSTS;
    if (context->rates.bursts < MIN_BURSTS &&
        (profile->time_samples >= LONG_RUN_SAMPLES || profile->rates->len >= MANY_BURSTS))
        return "Bursts saw too little to say why, as happens when system calls come every few "
               "microseconds, processes are brief or every CPU is busy. Profile one process that "
               "makes fewer calls, with a CPU to spare.";
    if (context->rates.bursts < MIN_BURSTS || !(profile_ghz(profile) > 0))
        return "Too few bursts were taken to say why. Give the program more work.";
    return NULL;
}

/** No more instructions than the core can retire in that time. */
static double within_width(const struct context *context, double instructions, double cycles)
{
    double most = cycles * (double)context->profile->machine.stat[MACHINE_WIDTH];
    return most > 0 && instructions > most ? most : instructions;
}

static struct function_diagnosis measure(const struct context *context,
                                         const struct profile_function *function)
{
    const struct instruction_estimate *estimate = &context->rates.functions[function->id - 1];
    struct function_diagnosis result = {NAN, NAN, NAN, NAN, .counted = NULL};
    if (context->diagnosis->no_verdict)
        return result;
    result.instructions = estimate->native * context->rates.scale;
    if (function->sampled.samples < DIAGNOSIS_MIN_SAMPLES)
        return result;
    double cycles = (double)function->sampled.self_ns * profile_ghz(context->profile);
    double native = within_width(context, estimate->native, cycles);
    double doubt = exp(Z_95 * estimate->spread);
    result.instructions = native * context->rates.scale;
    result.cpi = cycles / native;
    result.cpi_low = cycles / within_width(context, native * doubt, cycles);
    result.cpi_high = result.cpi * doubt;
    return result;
}

static bool is_wrapper(const struct profile_function *function)
{
    return function->sampled.syscall_ns >= function->sampled.self_ns;
}

static struct unmet find_unmet(const struct diagnosis *diagnosis, const struct profile *profile)
{
    struct unmet unmet = {0};
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct profile_function *function = profile->functions->pdata[i];
        double share = profile_share(profile, function->sampled.self_ns);
        // More bursts would not help generated code, or a wrapper: each ends at a system call.
        bool reachable = *function->module->path == '/' && !is_wrapper(function);
        if (diagnosis->functions[i].topdown.available || !(share >= HOT_SHARE) || !reachable)
            continue;
        if (!unmet.hottest || function->sampled.self_ns > unmet.hottest->sampled.self_ns)
            unmet.hottest = function;
        unmet.count++;
        unmet.share += share;
    }
    return unmet.share >= NOTABLE_UNMET_SHARE ? unmet : (struct unmet){0};
}

static void judge(struct context *context)
{
    const struct profile *profile = context->profile;
    struct diagnosis *diagnosis = context->diagnosis;
    struct accounts accounts;
    accounts_init(&accounts, profile, context->core, diagnosis->functions, context->rates.scale);
    for (unsigned i = 0; i < profile->functions->len; i++)
        diagnosis->functions[i].topdown = account_topdown(&accounts.functions[i]);
    diagnosis->topdown = account_topdown(&accounts.total);
    diagnosis->unmet = find_unmet(diagnosis, profile);
    measured_apply(diagnosis, profile);
    findings_add(diagnosis, profile, context->core, &accounts, context->run_ns);
    accounts_deinit(&accounts);
}

static void judge_without_bursts(const struct context *context)
{
    const struct profile *profile = context->profile;
    measured_apply(context->diagnosis, profile);
    if (profile->time_samples >= DIAGNOSIS_MIN_RUN_SAMPLES && !profile->run.exact &&
        !(profile->run.traits & RUN_WEIGHS_EVENTS))
        findings_add(context->diagnosis, profile, context->core, NULL, context->run_ns);
}

/** Rates give functions that no burst met the others' pace. Where those stall badly, that is far
 * less likely than an ordinary one. Returns the total, and notes the part of it that is assumed. */
static double add_unmet_instructions(const struct context *context)
{
    const struct profile *profile = context->profile;
    double unmet_ns = 0;
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct profile_function *function = profile->functions->pdata[i];
        if (isnan(context->rates.functions[i].native) && !function->module->kernel &&
            !is_wrapper(function))
            unmet_ns += (double)function->sampled.self_ns;
    }
    double alike = context->rates.native * unmet_ns / context->user_ns;
    double assumed = MAX(alike, unmet_ns * profile_ghz(profile) / ORDINARY_CPI);
    double total = context->rates.native - alike + assumed;
    context->diagnosis->assumed_share = assumed / total;
    return total;
}

static void measure_run(struct context *context)
{
    const struct profile *profile = context->profile;
    struct diagnosis *diagnosis = context->diagnosis;
    double kernel_ns =
        (double)(profile->run.kernel_sampled ? profile->kernel_ns : profile->end.system_ns);
    bool kernel_known =
        profile->run.kernel_sampled ||
        (profile->end.time && !(profile->run.traits & (RUN_IMPORTED | RUN_WEIGHS_METER)));
    context->user_ns = (double)(profile->sampled_ns - profile->kernel_ns);
    context->run_ns = context->user_ns + kernel_ns;
    diagnosis->cpu_seconds = (context->user_ns * context->rates.scale + kernel_ns) * 1e-9;
    if (profile->run.traits & RUN_WEIGHS_EVENTS)
        diagnosis->cpu_seconds = NAN;
    diagnosis->kernel_share = kernel_known ? kernel_ns / context->run_ns : NAN;
    diagnosis->no_verdict = why_no_verdict(context);
    double cycles = context->user_ns * profile_ghz(profile);
    double native = diagnosis->no_verdict
                        ? NAN
                        : within_width(context, add_unmet_instructions(context), cycles);
    diagnosis->instructions = native * context->rates.scale;
    diagnosis->untimed = !diagnosis->no_verdict && context->rates.timed_share < 0.5;
    diagnosis->cpi = cycles / native;
}

static int compare_findings(const void *a, const void *b)
{
    const struct finding *first = a, *second = b;
    return falling(first->cost, second->cost);
}

struct diagnosis *diagnosis_create(const struct profile *profile)
{
    struct diagnosis *diagnosis = g_new0(struct diagnosis, 1);
    diagnosis->functions = g_new0(struct function_diagnosis, profile->functions->len);
    diagnosis->findings = g_array_new(false, false, sizeof(struct finding));
    AUTO(core) core = core_of(profile);
    struct context context = {.profile = profile, .diagnosis = diagnosis, .core = core};
    rates_init(&context.rates, profile);
    measure_run(&context);
    for (unsigned i = 0; i < profile->functions->len; i++)
        diagnosis->functions[i] = measure(&context, profile->functions->pdata[i]);
    diagnosis->burst_scale = context.rates.scale;
    if (diagnosis->no_verdict)
        judge_without_bursts(&context);
    else
        judge(&context);
    if (diagnosis->topdown.measured)
        located_apply(diagnosis, profile);
    if (diagnosis->no_verdict && diagnosis->topdown.measured && !profile->rates->len)
        diagnosis->no_verdict = "No bursts were taken, so the counters say which class takes the "
                                "time, but mostly not its cause.";
    g_array_sort(diagnosis->findings, compare_findings);
    if (profile->run.exact)
        counted_apply(diagnosis, profile, profile);
    rates_deinit(&context.rates);
    return diagnosis;
}

void diagnosis_destroy(struct diagnosis *diagnosis)
{
    for (unsigned i = 0; i < diagnosis->findings->len; i++) {
        struct finding *finding = &g_array_index(diagnosis->findings, struct finding, i);
        g_free(finding->instruction);
        g_free(finding->evidence);
        g_free(finding->advice);
    }
    g_array_unref(diagnosis->findings);
    g_clear_pointer(&diagnosis->metered, metered_destroy);
    g_free(diagnosis->functions);
    g_free(diagnosis);
}

GArray *diagnosis_listing(const struct diagnosis *diagnosis, const struct profile *profile,
                          const struct profile_function *function)
{
    GArray *result = g_array_new(false, false, sizeof(struct insn_diagnosis));
    struct listing listing;
    listing_init(&listing, profile, function, NULL);
    double each =
        diagnosis->functions[function->id - 1].instructions / listing_total(&listing, INSN_COUNTED);
    double l1_ns = (double)profile->machine.stat[MACHINE_L1_PS] * 1e-3;
    for (const struct row *row = listing.rows; row < listing.rows + listing.count; row++) {
        const struct sampled *sampled = &row->seen->sampled;
        bool predicted = row->insn.flow == FLOW_CONDITIONAL || flow_is_indirect(row->insn.flow);
        // A zero count divided by zero gives NAN, as it should: nothing was seen.
        struct insn_diagnosis entry = {
            .offset = row->offset,
            .time = row->time,
            .kernel_time = profile_knows_entries(profile)
                               ? profile_share(profile, sampled->syscall_ns + sampled->trap_ns)
                               : NAN,
            .executions =
                row_stat(row, INSN_COUNTED) > 0 ? row_stat(row, INSN_COUNTED) * each : NAN,
            .latency_ns =
                row_stat(row, INSN_LATENCY) / NS_PARTS / row_stat(row, INSN_TIMED) + l1_ns,
            .mispredict_rate =
                predicted ? row_stat(row, INSN_MISPREDICTED) / row_stat(row, INSN_PREDICTED) : NAN,
        };
        const struct profile_function *counted = diagnosis->functions[function->id - 1].counted;
        if (counted)
            entry.executions = (double)counted_executions(counted, row->offset);
        g_array_append_val(result, entry);
    }
    listing_deinit(&listing);
    return result;
}
