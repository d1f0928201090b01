#include "analysis/breakdown.h"

#include "base/order.h"

#include <math.h>

#define SUM_TOLERANCE 0.05 /* of level 1, whose classes may be counted at different times */
#define AGREEMENT 0.01     /* between two models' figures */

enum {
    ALWAYS_RELEVANT = 2,
    MAX_LEVEL = 16,
    ALL_MODES = 4
};

struct breakdown_row *breakdown_find(const struct breakdown_part *part, const char *name)
{
    for (unsigned i = 0; i < part->rows->len; i++)
        if (g_str_equal(breakdown_row(part, i)->metric->name, name))
            return breakdown_row(part, i);
    return NULL;
}

static int by_value(const void *a, const void *b)
{
    double first = ((const struct breakdown_row *)a)->figure.value;
    double second = ((const struct breakdown_row *)b)->figure.value;
    return isnan(first) || isnan(second) ? !!isnan(first) - !!isnan(second)
                                         : falling(first, second);
}

static void add_classes(struct breakdown_part *part, const struct pmu_counts *counts,
                        const char *parent, unsigned level)
{
    const GPtrArray *metrics = part->pmu->table->metrics;
    g_autoptr(GArray) siblings = g_array_new(false, false, sizeof(struct breakdown_row));
    for (unsigned i = 0; i < metrics->len && level <= MAX_LEVEL; i++) {
        struct breakdown_row row = {metrics->pdata[i], .level = level};
        if (row.metric->kind == PMU_CLASS && g_strcmp0(row.metric->parent, parent) == 0) {
            row.figure = pmu_metric_evaluate(row.metric, counts);
            g_array_append_val(siblings, row);
        }
    }
    g_array_sort(siblings, by_value);
    for (unsigned i = 0; i < siblings->len; i++) {
        struct breakdown_row row = g_array_index(siblings, struct breakdown_row, i);
        unsigned place = part->rows->len;
        add_classes(part, counts, row.metric->name, level + 1);
        // An unknown class is kept only to say whose its children are.
        if (row.figure.complete || part->rows->len > place)
            g_array_insert_val(part->rows, place, row);
    }
}

static void add_ratios(struct breakdown_part *part, const struct pmu_counts *counts)
{
    const GPtrArray *metrics = part->pmu->table->metrics;
    for (unsigned i = 0; i < metrics->len; i++) {
        struct breakdown_row row = {.metric = metrics->pdata[i], .relevant = true};
        if (row.metric->kind != PMU_SHARE && row.metric->kind != PMU_RATIO)
            continue;
        row.figure = pmu_metric_evaluate(row.metric, counts);
        if (row.figure.complete)
            g_array_append_val(part->rows, row);
    }
}

static void fill_part(struct breakdown_part *part, const struct pmu_run *run, int kind)
{
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct pmu_count));
    unsigned in_modes[ALL_MODES] = {0};
    struct pmu_counts counts = {part->pmu, .tsc_hz = run->tsc_hz};
    for (unsigned i = 0; i < run->readings->len; i++) {
        const struct pmu_reading *reading = pmu_run_reading(run, i);
        if (reading->kind != kind || reading->state == PMU_NOT_SUPPORTED)
            continue;
        g_array_append_vals(list, &reading->count, 1);
        // A formula must not divide one mode's count by another's. It takes the commonest.
        if (++in_modes[reading->count.event.modes] > in_modes[counts.modes])
            counts.modes = reading->count.event.modes;
    }
    counts.counts = (struct pmu_count *)list->data;
    counts.count = list->len;
    part->rows = g_array_new(false, false, sizeof(struct breakdown_row));
    add_classes(part, &counts, NULL, 1);
    add_ratios(part, &counts);
}

static struct breakdown *evaluate(const struct pmu_run *run, const struct pmu_set *set)
{
    g_assert((int)set->count > 0);
    struct breakdown *breakdown = g_new(struct breakdown, 1);
    *breakdown = (struct breakdown){run, set->model, .count = set->count};
    for (int kind = 0; kind < (int)set->count; kind++) {
        breakdown->parts[kind] =
            (struct breakdown_part){&set->units[kind], .time_share = run->time_shares[kind]};
        fill_part(&breakdown->parts[kind], run, kind);
    }
    return breakdown;
}

/** NAN unless every class of level 1 is known. */
static double top_sum(const struct breakdown_part *part)
{
    const GPtrArray *metrics = part->pmu->table->metrics;
    double sum = 0;
    for (unsigned i = 0; i < metrics->len; i++) {
        const struct pmu_metric *metric = metrics->pdata[i];
        if (metric->kind == PMU_CLASS && !metric->parent) {
            const struct breakdown_row *row = breakdown_find(part, metric->name);
            sum += row ? row->figure.value : NAN;
        }
    }
    return pmu_table_metric(part->pmu->table, "retiring") ? sum : NAN;
}

static void judge(struct breakdown_part *part)
{
    for (unsigned i = 0; i < part->rows->len && breakdown_row(part, i)->level; i++) {
        struct breakdown_row *row = breakdown_row(part, i);
        const char *above = row->metric->parent;
        const struct breakdown_row *parent = above ? breakdown_find(part, above) : NULL;
        bool is_open = !parent || parent->high || (parent->relevant && isnan(parent->figure.value));
        row->relevant = is_open || row->level <= ALWAYS_RELEVANT;
        // Useful work may be of a wasteful kind, however little of it there is.
        row->high = (is_open || g_str_equal(above, "retiring")) && !row->figure.impossible &&
                    row->figure.value > row->metric->threshold;
        if (row->high && part->verdict == parent)
            part->verdict = row;
    }
}

/** The time on a kind of core, or else the least that its counts show it to be. */
static double presence(const struct breakdown *breakdown, int kind)
{
    double most = 0;
    for (unsigned i = 0; i < breakdown->run->readings->len; i++)
        if (pmu_run_reading(breakdown->run, i)->kind == kind)
            most = fmax(most, pmu_run_reading(breakdown->run, i)->count.coverage);
    return isnan(breakdown->parts[kind].time_share) ? most : breakdown->parts[kind].time_share;
}

static void notice_counts(struct pmu_run *run)
{
    unsigned missed = 0, counted = 0;
    double sum = 0;
    for (unsigned i = 0; i < run->readings->len; i++) {
        const struct pmu_reading *reading = pmu_run_reading(run, i);
        if (reading->kind < 0 || run->time_shares[reading->kind] == 0)
            continue;
        missed += reading->state == PMU_NOT_COUNTED;
        counted += reading->state == PMU_COUNTED;
        sum += reading->state == PMU_COUNTED ? reading->count.value : 0;
    }
    if (missed)
        pmu_run_notice(run, "Some events were not counted: their turn never came. Run for longer, "
                            "count fewer, or free the counters that the NMI watchdog or another "
                            "profiler holds.");
    if (counted > 1 && sum == 0)
        pmu_run_notice(run, "Every hardware event counted 0, as under a hypervisor that only "
                            "pretends to have counters. `stallmap PROGRAM` needs none.");
}

static void conclude(struct breakdown *breakdown, struct pmu_run *run)
{
    bool impossible = false;
    int longest = 0;
    notice_counts(run);
    for (int kind = 0; kind < (int)breakdown->count; kind++) {
        struct breakdown_part *part = &breakdown->parts[kind];
        judge(part);
        if (presence(breakdown, kind) > presence(breakdown, longest))
            longest = kind;
        for (unsigned i = 0; i < part->rows->len; i++)
            impossible |= breakdown_row(part, i)->figure.impossible;
        if (fabs(top_sum(part) - 1) > SUM_TOLERANCE) {
            pmu_run_notice(run, "Level 1 of %s adds up to %.0f%%, not 100%%: do not rely on it.",
                           part->pmu->name, 100 * top_sum(part));
            part->verdict = NULL;
        }
    }
    breakdown->main = &breakdown->parts[longest];
    if (impossible)
        pmu_run_notice(run, "A share outside 0 to 100%% is impossible. Its events were counted in "
                            "different phases of the program, or its formula does not suit this "
                            "CPU or this code.");
}

struct breakdown *breakdown_create(struct pmu_run *run, const struct pmu_set *set)
{
    struct breakdown *breakdown = evaluate(run, set);
    conclude(breakdown, run);
    return breakdown;
}

/** Gives each reading the event of the first kind of core that knows its name. Returns how many. */
static unsigned bind_names(struct pmu_run *run, const struct pmu_set *set)
{
    unsigned bound = 0;
    for (unsigned i = 0; i < run->readings->len; i++) {
        struct pmu_reading *reading = pmu_run_reading(run, i);
        reading->kind = -1;
        for (int kind = 0; kind < (int)set->count && reading->kind < 0; kind++) {
            AUTO(error)
            error = pmu_event_resolve(&set->units[kind], reading->name, &reading->count.event);
            reading->kind = !error && reading->count.event.counters ? kind : -1;
        }
        bound += reading->kind >= 0;
    }
    return bound;
}

static unsigned count_known(const struct breakdown *breakdown)
{
    unsigned known = 0;
    for (unsigned kind = 0; kind < breakdown->count; kind++)
        for (unsigned i = 0; i < breakdown->parts[kind].rows->len; i++)
            known += !isnan(breakdown_row(&breakdown->parts[kind], i)->figure.value);
    return known;
}

/** The breakdowns of the models that know the most names, and whose level 1 adds up if any does. */
static GPtrArray *best_guesses(struct pmu_run *run)
{
    GPtrArray *best = g_ptr_array_new_with_free_func((GDestroyNotify)breakdown_destroy);
    g_auto(GStrv) models = pmu_models();
    unsigned best_score = 0;
    // The generic table comes first, and so wins where no other adds anything.
    for (int i = -1; i < 0 || models[i]; i++) {
        struct pmu_set *set = NULL;
        if (pmu_set_named(i < 0 ? NULL : models[i], &set))
            g_assert_not_reached();
        unsigned score = 2 * bind_names(run, set);
        AUTO(breakdown) guess = evaluate(run, set);
        guess->guess = set;
        score += fabs(top_sum(guess->parts) - 1) <= SUM_TOLERANCE;
        if (score > best_score)
            g_ptr_array_set_size(best, 0);
        if (score >= best_score)
            g_ptr_array_add(best, g_steal_pointer(&guess));
        best_score = MAX(score, best_score);
    }
    return best;
}

/** Whether it found a figure to doubt. */
static bool compare_parts(const struct breakdown_part *part, const struct breakdown_part *other)
{
    bool doubted = false;
    for (unsigned i = 0; i < part->rows->len; i++) {
        struct breakdown_row *row = breakdown_row(part, i);
        const struct breakdown_row *rival = breakdown_find(other, row->metric->name);
        if (rival && fabs(rival->figure.value - row->figure.value) > AGREEMENT) {
            row->figure = (struct pmu_value){.value = NAN, .coverage = NAN};
            doubted = true;
        }
    }
    return doubted;
}

static struct breakdown *guess_model(struct pmu_run *run)
{
    g_autoptr(GPtrArray) guesses = best_guesses(run);
    unsigned fullest = 0;
    for (unsigned i = 0; i < guesses->len; i++)
        if (count_known(guesses->pdata[i]) > count_known(guesses->pdata[fullest]))
            fullest = i;
    struct breakdown *chosen = g_ptr_array_steal_index(guesses, fullest);
    const char *rival = NULL;
    for (unsigned i = 0; i < guesses->len; i++) {
        const struct breakdown *other = guesses->pdata[i];
        for (unsigned kind = 0; kind < MIN(chosen->count, other->count); kind++)
            if (compare_parts(&chosen->parts[kind], &other->parts[kind]))
                rival = other->model ?: "generic";
    }
    if (rival)
        pmu_run_notice(run,
                       "Some figures are left out, as these events fit CPUs with different "
                       "formulas, such as %s and %s. Name the right one with --cpu.",
                       chosen->model ?: "generic", rival);
    chosen->model = NULL;
    bind_names(run, chosen->guess);
    return chosen;
}

struct breakdown *breakdown_import(struct pmu_run *run, const struct pmu_set *set)
{
    if (set)
        bind_names(run, set);
    struct breakdown *breakdown = set ? evaluate(run, set) : guess_model(run);
    conclude(breakdown, run);
    if (!breakdown->main->rows->len || !breakdown_row(breakdown->main, 0)->level)
        pmu_run_notice(run,
                       "These events give no top-down%s%s. `stallmap stat PROGRAM` counts those "
                       "that do, and `stallmap PROGRAM` finds causes without counters.",
                       set ? " on " : "", set ? set->model : "");
    return breakdown;
}

void breakdown_destroy(struct breakdown *breakdown)
{
    for (unsigned kind = 0; kind < breakdown->count; kind++)
        g_array_unref(breakdown->parts[kind].rows);
    g_clear_pointer(&breakdown->guess, pmu_set_destroy);
    g_free(breakdown);
}
