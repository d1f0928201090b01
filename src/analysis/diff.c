#include "analysis/diff.h"

#include "analysis/diff_counts.h"
#include "analysis/diff_findings.h"
#include "analysis/diff_names.h"
#include "analysis/diff_stacks.h"
#include "analysis/rates.h"
#include "base/order.h"

#include <math.h>

enum {
    ERRATIC_KERNEL_FUNCTIONS = 2
};

static const double SAME_CLOCK = 0.15;   /* as a logarithm: turbo and load move one machine's */
static const double CLASS_ERROR = 0.1;   /* of the model, in a class that has all the time */
static const double LEAST_CLASS = 0.02;  /* a smaller share is no more certain */
static const double MOSTLY_JUDGED = 0.5; /* of a function's time, for it to have classes */
static const double KERNEL_SPREAD = 0.25;

const char *diff_verdict_name(enum diff_verdict verdict)
{
    static const char *const names[] = {
        [DIFF_WITHIN_NOISE] = "within_noise", [DIFF_FASTER] = "faster", [DIFF_SLOWER] = "slower"};
    return names[verdict];
}

const char *diff_unit_name(enum diff_unit unit)
{
    static const char *const names[] = {
        [UNIT_SECONDS] = "seconds", [UNIT_EVENTS] = "events", [UNIT_SHARE] = "share"};
    return names[unit];
}

const char *diff_event(const struct diff *diff, enum diff_side side)
{
    return diff->exact ? "instructions" : diff->input[side].profile->run.sample_event;
}

double change_ratio(const double amount[SIDES])
{
    return amount[SIDE_A] > 0 ? amount[SIDE_B] / amount[SIDE_A] : NAN;
}

int change_compare(const struct change *first, const struct change *second)
{
    return falling(first->verdict != DIFF_WITHIN_NOISE, second->verdict != DIFF_WITHIN_NOISE)
               ?: falling(fmax(fabs(first->difference), -1), fmax(fabs(second->difference), -1));
}

/** "cycles" for "cycles:u", "cpu-cycles" and "cpu_core/cycles/P". */
static char *bare_event(const char *event)
{
    const char *slash = strchr(event, '/');
    event = slash ? slash + 1 : event;
    event += g_str_has_prefix(event, "cpu-cycles") ? strlen("cpu-") : 0;
    char *bare = g_strndup(event, strcspn(event, "/"));
    char *modifiers = strrchr(bare, ':');
    if (modifiers && !modifiers[1 + strspn(modifiers + 1, "ukhIGHpPSDWeb")])
        *modifiers = '\0';
    return bare;
}

static enum diff_unit unit_of(const struct event_run *a, const struct event_run *b)
{
    if (!((a->traits | b->traits) & RUN_WEIGHS_EVENTS))
        return UNIT_SECONDS;
    g_autofree char *first = bare_event(a->sample_event), *second = bare_event(b->sample_event);
    return a->traits & b->traits & RUN_WEIGHS_EVENTS && g_str_equal(first, second) ? UNIT_EVENTS
                                                                                   : UNIT_SHARE;
}

static bool differ(const char *a, const char *b)
{
    return a && b && *a && *b && !g_str_equal(a, b);
}

static void compare_machines(struct diff *diff)
{
    const struct profile *a = diff->input[SIDE_A].profile, *b = diff->input[SIDE_B].profile;
    for (enum diff_side side = 0; side < SIDES; side++) {
        double ghz = profile_ghz(diff->input[side].profile);
        diff->ghz[side] = ghz > 0 ? ghz : NAN;
    }
    diff->other_machines = differ(a->machine.cpu_name, b->machine.cpu_name) ||
                           differ(a->run.architecture, b->run.architecture) ||
                           fabs(log(change_ratio(diff->ghz))) > SAME_CLOCK;
}

/** Sets a side's totals, and returns what one of its weights is in the diff's unit. */
static double measure_side(struct diff *diff, enum diff_side side)
{
    const struct profile *profile = diff->input[side].profile;
    const struct diagnosis *diagnosis = diff->input[side].diagnosis;
    double user = (double)(profile->sampled_ns - profile->kernel_ns);
    double compared = diff->with_kernel ? (double)profile->sampled_ns : user;
    double scale = diff->unit == UNIT_SECONDS ? 1e-9
                   : diff->unit == UNIT_SHARE ? 1 / MAX(compared, 1)
                                              : 1;
    double total = diff->unit == UNIT_SECONDS ? diagnosis->cpu_seconds : compared * scale;
    scale *= diff->unit == UNIT_SECONDS ? diagnosis->burst_scale : 1;
    diff->total.amount[side] = total;
    diff->kernel.amount[side] = isnan(diagnosis->kernel_share) ? NAN : MAX(total - user * scale, 0);
    diff->cycles[side] = diff->unit == UNIT_SECONDS ? total * diff->ghz[side] * 1e9 : NAN;
    for (enum topdown_class class = 0; class < CLASS_COUNT; class ++)
        diff->classes[class].amount[side] =
            diagnosis->topdown.available ? diagnosis->topdown.share[class] * user * scale : NAN;
    return scale;
}

static void add_part(struct diff *diff, enum diff_side side, const struct diff_part *part,
                     double scale)
{
    const struct profile_function *function = part->function;
    const struct function_diagnosis *diagnosis =
        &diff->input[side].diagnosis->functions[function->id - 1];
    struct diff_function *row = part->row;
    double own = (double)function->sampled.self_ns;
    double fraction = own > 0 ? MIN(part->weight / own, 1) : 0;
    if (!row->hottest[side] || function->sampled.self_ns > row->hottest[side]->sampled.self_ns)
        row->hottest[side] = function;
    row->self.amount[side] += part->weight * scale;
    row->samples[side] += fraction * (double)function->sampled.samples;
    row->judged[side] += diagnosis->topdown.available ? part->weight * scale : 0;
    if (!isnan(diagnosis->instructions))
        row->instructions[side] += fraction * diagnosis->instructions;
    for (enum topdown_class class = 0; diagnosis->topdown.available && class < CLASS_COUNT;
         class ++)
        row->classes[side][class] += diagnosis->topdown.share[class] * part->weight * scale;
}

static void finish_row(const struct diff *diff, struct diff_function *row, enum diff_side side)
{
    double self = row->self.amount[side], judged = row->judged[side];
    for (enum topdown_class class = 0; class < CLASS_COUNT; class ++)
        row->classes[side][class] *= judged > MOSTLY_JUDGED * self ? self / judged : NAN;
    if (!(row->instructions[side] > 0))
        row->instructions[side] = NAN;
    row->cycles[side] = diff->unit == UNIT_SECONDS ? self * diff->ghz[side] * 1e9 : NAN;
}

/** Sums a side's rows, and moves each function's entry in `rows` to where most of its time went. */
static void sum_parts(struct diff *diff, enum diff_side side, const GArray *parts, double scale,
                      GPtrArray *rows)
{
    g_autofree double *largest = g_new0(double, rows->len);
    for (unsigned i = 0; i < parts->len; i++) {
        const struct diff_part *part = &g_array_index(parts, struct diff_part, i);
        add_part(diff, side, part, scale);
        if (part->weight > largest[part->function->id - 1]) {
            largest[part->function->id - 1] = part->weight;
            rows->pdata[part->function->id - 1] = part->row;
        }
    }
    for (unsigned i = 0; i < diff->functions->len; i++)
        finish_row(diff, diff->functions->pdata[i], side);
}

static int compare_functions(const void *left, const void *right)
{
    const struct diff_function *const *a = left, *const *b = right;
    return change_compare(&(*a)->self, &(*b)->self);
}

/* When a host backs a page that its guest touches for the first time, all the wait falls in one or
 * two of the kernel's functions, and comes and goes from run to run. More faults or system calls
 * lengthen a whole path. */
static void judge_kernel(struct diff *diff, const struct noise *noise)
{
    struct change steady = diff->kernel;
    unsigned left_out = 0;
    for (unsigned i = 0; i < diff->functions->len && left_out < ERRATIC_KERNEL_FUNCTIONS; i++) {
        const struct diff_function *function = diff->functions->pdata[i];
        for (enum diff_side side = 0; function->kernel && side < SIDES; side++)
            steady.amount[side] = MAX(steady.amount[side] - function->self.amount[side], 0);
        left_out += function->kernel;
    }
    struct doubt doubt = {.spread = KERNEL_SPREAD};
    noise_judge(noise, &steady, doubt);
    noise_judge(noise, &diff->kernel, doubt);
    change_confirm(&diff->kernel, &steady);
    diff->erratic = fmin(fabs(1 - steady.difference / diff->kernel.difference), 1);
    for (unsigned i = 0; i < diff->functions->len; i++) {
        struct diff_function *function = diff->functions->pdata[i];
        if (function->kernel)
            change_confirm(&function->self, &diff->kernel);
    }
}

static void judge_classes(struct diff *diff, const struct noise *noise)
{
    double user[SIDES] = {0};
    for (enum topdown_class class = 0; class < CLASS_COUNT; class ++)
        for (enum diff_side side = 0; side < SIDES; side++)
            user[side] += fmax(diff->classes[class].amount[side], 0);
    for (struct change *class = diff->classes; class < diff->classes + CLASS_COUNT; class ++) {
        double variance = 0;
        for (enum diff_side side = 0; side < SIDES; side++)
            variance += MAX(class->amount[side], LEAST_CLASS * user[side]) * user[side];
        noise_judge(noise, class,
                    (struct doubt){NULL, noise_spread(diff, NULL), CLASS_ERROR * sqrt(variance)});
    }
    // Time that only one side could explain is no change in the program.
    double unaccounted = fabs(diff->classes[CLASS_UNEXPLAINED].difference);
    for (struct change *class = diff->classes; class < diff->classes + CLASS_COUNT; class ++)
        if (fabs(class->difference) < class->noise + unaccounted)
            change_confirm(class, &(struct change){.verdict = DIFF_WITHIN_NOISE});
}

static void judge(struct diff *diff, const struct noise *noise)
{
    for (unsigned i = 0; i < diff->functions->len; i++) {
        struct diff_function *function = diff->functions->pdata[i];
        double spread = function->kernel ? KERNEL_SPREAD : noise_spread(diff, function);
        noise_judge(noise, &function->self, (struct doubt){function, spread, 0});
    }
    g_ptr_array_sort(diff->functions, compare_functions);
    judge_kernel(diff, noise);
    g_ptr_array_sort(diff->functions, compare_functions);
    judge_classes(diff, noise);
    diff->total.difference = diff->total.amount[SIDE_B] - diff->total.amount[SIDE_A];
    diff->total.noise = NAN;
    diff->drift = noise_drift(noise, diff->functions->len ? diff->functions->pdata[0] : NULL);
}

static void function_destroy(void *pointer)
{
    struct diff_function *function = pointer;
    g_clear_pointer(&function->absorbed, g_ptr_array_unref);
    g_free(function);
}

static void compare_samples(struct diff *diff, GPtrArray *const rows[SIDES])
{
    compare_machines(diff);
    double scales[SIDES], sample[SIDES];
    for (enum diff_side side = 0; side < SIDES; side++) {
        const struct profile *profile = diff->input[side].profile;
        scales[side] = measure_side(diff, side);
        sample[side] =
            scales[side] * (double)profile->sampled_ns / (double)MAX(profile->time_samples, 1);
    }
    GArray *parts[SIDES];
    diff_stacks_merge(diff, rows, scales, parts);
    for (enum diff_side side = 0; side < SIDES; side++) {
        sum_parts(diff, side, parts[side], scales[side], rows[side]);
        g_array_unref(parts[side]);
    }

    struct noise noise;
    noise_init(&noise, diff, sample);
    judge(diff, &noise);
    diff_findings_pair(diff, &noise, rows);
    noise_deinit(&noise);
}

struct diff *diff_create(struct diff_input a, struct diff_input b)
{
    bool exact = a.profile->run.exact && b.profile->run.exact;
    struct diff *diff = g_new(struct diff, 1);
    *diff = (struct diff){
        .input = {a, b},
        .unit = exact ? UNIT_EVENTS : unit_of(&a.profile->run, &b.profile->run),
        .exact = exact,
        .with_kernel = a.profile->run.kernel_sampled && b.profile->run.kernel_sampled,
        .functions = g_ptr_array_new_with_free_func(function_destroy),
        .findings = g_array_new(false, false, sizeof(struct diff_finding)),
        .stacks = g_array_new(false, false, sizeof(struct diff_stack)),
        .unnamed = g_ptr_array_new(),
        .strings = g_string_chunk_new(1 << 16),
    };
    GPtrArray *rows[SIDES];
    diff_names_pair(diff, rows);
    if (exact) {
        diff_counts_compare(diff, rows);
        g_ptr_array_sort(diff->functions, compare_functions);
    } else {
        compare_samples(diff, rows);
    }
    g_ptr_array_unref(rows[SIDE_A]);
    g_ptr_array_unref(rows[SIDE_B]);
    return diff;
}

void diff_destroy(struct diff *diff)
{
    g_ptr_array_unref(diff->functions);
    g_array_unref(diff->findings);
    g_array_unref(diff->stacks);
    g_ptr_array_unref(diff->unnamed);
    g_string_chunk_free(diff->strings);
    g_free(diff);
}
