#include "report/comparison.h"

#include "base/printable.h"
#include "report/figure.h"
#include "report/grid.h"
#include "report/noise.h"

#include <math.h>

enum {
    CELLS = 5,
    LONGEST_BAR = 30,
    MARKDOWN_WIDTH = 80,
    MOST_DECIMALS = 9
};

static const struct column COLUMNS[CELLS] = {{"median", COLUMN_LABEL, 0},
                                             {"A", COLUMN_NUMBER, 0},
                                             {"B", COLUMN_NUMBER, 0},
                                             {"B/A", COLUMN_NUMBER, 0},
                                             {"95% interval", COLUMN_NUMBER, 1}};

static const struct {
    const char *name;
    struct figure (*format)(double value);
} MEASURES[MEASURE_COUNT] = {
    [MEASURE_WALL] = {"wall time", figure_seconds},
    [MEASURE_CPU] = {"CPU time", figure_seconds},
    [MEASURE_PEAK] = {"peak memory", figure_bytes},
    [MEASURE_FAULTS] = {"page faults", figure_count},
    [MEASURE_CYCLES] = {"cycles", figure_count},
    [MEASURE_INSTRUCTIONS] = {"instructions", figure_count},
    [MEASURE_BRANCH_MISSES] = {"branch misses", figure_count},
    [MEASURE_CACHE_MISSES] = {"cache misses", figure_count},
};

/** At least `fewest`, and enough to show a step of this size. */
static int decimals_for(double step, int fewest)
{
    return step > 0 ? (int)CLAMP(ceil(-log10(step)), fewest, MOST_DECIMALS) : fewest;
}

static struct figure decimal(double value, int decimals, const char *unit)
{
    struct figure figure = {"-"};
    if (isfinite(value))
        g_snprintf(figure.text, sizeof figure.text, "%.*f%s", decimals, value, unit);
    return figure;
}

/** A small share keeps a digit, so that it does not read as nothing. */
static struct figure percent(double share)
{
    double size = 100 * fabs(share);
    return decimal(size, decimals_for(size, size < 99.5), "%");
}

static char *word_bound(const struct comparison *comparison, double ratio)
{
    bool exact = comparison->trials->exact;
    return g_strdup_printf("%s %s", percent(ratio - 1).text,
                           ratio < 1 ? exact ? "fewer" : "less" : "more");
}

static char *word_difference(const struct comparison *comparison)
{
    struct interval ratio = comparison->ratio;
    bool slower = comparison->verdict == VERDICT_SLOWER, exact = comparison->trials->exact;
    double near = slower ? ratio.low : ratio.high, far = slower ? ratio.high : ratio.low;
    GString *text = g_string_new(exact    ? "B executes"
                                 : slower ? "B is slower: it takes"
                                          : "B is faster: it takes");
    g_autofree char *change = word_bound(comparison, ratio.estimate);
    g_string_append_printf(text, " %s %s than A", change, exact ? "instructions" : "time");
    if (!comparison->repeats_exactly)
        g_string_append_printf(text, " (%s to %s)", percent(near - 1).text, percent(far - 1).text);
    if (!exact && fabs(log2(ratio.estimate)) >= 1)
        g_string_append_printf(text, ", so %s is %s times as fast", slower ? "A" : "B",
                               figure_number(slower ? ratio.estimate : 1 / ratio.estimate).text);
    g_string_append_c(text, '.');
    return g_string_free(text, false);
}

static char *word_verdict(const struct comparison *comparison)
{
    const struct trials *trials = comparison->trials;
    if (isnan(comparison->ratio.low)) {
        g_autofree char *remedy =
            trials->ending == ENDING_BUDGET
                ? g_strdup_printf(" Try --budget %.0f.", comparison->needed_seconds)
                : g_strdup("");
        return g_strdup_printf("Too few runs to tell: an interval needs %d pairs.%s",
                               COMPARISON_FEWEST_PAIRS, remedy);
    }
    if (comparison->verdict != VERDICT_NO_DIFFERENCE)
        return word_difference(comparison);
    if (comparison->repeats_exactly)
        return g_strdup("No difference found: A and B execute the same number of instructions.");
    g_autofree char *low = word_bound(comparison, comparison->ratio.low);
    g_autofree char *high = word_bound(comparison, comparison->ratio.high);
    return g_strdup_printf("No difference found: B takes between %s and %s %s than A. A difference "
                           "of about %s would have been found.",
                           low, high, trials->exact ? "instructions" : "time",
                           percent(comparison->detectable).text);
}

static const char *gate_reason(const struct comparison *comparison)
{
    static const char *const reasons[] = {
        [BREACH_NONE] = "B is within it",
        [BREACH_RATIO] = "B is above it",
        [BREACH_NO_INTERVAL] = "nothing could be checked",
        [BREACH_PROBABLE] =
            "B is slower and probably above it, though the interval reaches below the limit",
        [BREACH_CPU] = "wall time is too noisy to decide, and B's CPU time is above it",
        [BREACH_MEAN] = "B's slow runs put its mean above it",
    };
    if (!comparison->breach && comparison->gate == GATE_UNDECIDED)
        return "it is undecided, as the interval reaches above the limit; a larger --budget "
               "narrows it";
    return reasons[comparison->breach];
}

/** NULL with no gate. */
static char *word_gate(const struct comparison *comparison)
{
    if (comparison->gate == GATE_NONE)
        return NULL;
    return g_strdup_printf("The limit of %g%% %s: %s.", 100 * comparison->limit,
                           comparison->breach ? "fails" : "passes", gate_reason(comparison));
}

static char *word_method(const struct comparison *comparison)
{
    static const char *const endings[] = {[ENDING_SETTLED] = ", until the answer was clear",
                                          [ENDING_BUDGET] = ", until the budget was spent",
                                          [ENDING_COUNT] = "",
                                          [ENDING_SIGNAL] = ", until interrupted"};
    const struct trials *trials = comparison->trials;
    return g_strdup_printf("Measured in %s pair%s of runs over %s%s. %s",
                           figure_exact(trials->rounds).text, plural(trials->rounds),
                           figure_seconds(trials->seconds).text, endings[trials->ending],
                           comparison->repeats_exactly ? "Each count was the same every time."
                                                       : "B/A is for a typical pair.");
}

GPtrArray *comparison_notes(const struct comparison *comparison)
{
    const struct trials *trials = comparison->trials;
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    if (comparison->means_disagree)
        g_ptr_array_add(notes, g_strdup_printf("Some runs are far from typical: B's mean is %s "
                                               "times A's, and means are what many runs add up to.",
                                               figure_number(comparison->mean_ratio).text));
    struct interval cpu = comparison->measures[MEASURE_CPU].ratio;
    if (comparison->only_cpu_differs)
        g_ptr_array_add(
            notes,
            g_strdup_printf("B does use %s %s CPU time, which other load disturbs less.",
                            percent(cpu.estimate - 1).text, cpu.estimate < 1 ? "less" : "more"));
    g_autofree char *controls = noise_controls(trials->arms[0].controls);
    if (trials->exact)
        g_ptr_array_add(notes, g_strdup("Instructions are not time: they leave out cache misses, "
                                        "mispredictions, the kernel and waiting."));
    else if (trials->arms[0].controls)
        g_ptr_array_add(notes, g_strdup_printf("Steadied (%s). Such figures suit A against B, and "
                                               "are no forecast for the field.",
                                               controls));
    if (trials->arms[0].controls & 1 << CONTROL_PIN)
        g_ptr_array_add(notes,
                        g_strdup("Pinned to one CPU, a command gains nothing from threads."));
    for (unsigned i = 0; i < trials->notes->len; i++)
        g_ptr_array_add(notes, g_strdup(trials->notes->pdata[i]));
    return notes;
}

/** False if neither command has the measure. */
static bool fill_row(const struct comparison *comparison, enum measure measure,
                     struct figure cells[CELLS])
{
    const struct compared_measure *compared = &comparison->measures[measure];
    struct interval ratio = compared->ratio;
    g_strlcpy(cells[0].text, MEASURES[measure].name, sizeof cells[0].text);
    for (int arm = 0; arm < 2; arm++) {
        double median = compared->arms[arm].median;
        struct figure figure = comparison->trials->exact && median >= 0
                                   ? figure_exact((uint64_t)median)
                                   : MEASURES[measure].format(median);
        g_snprintf(cells[1 + arm].text, sizeof figure.text, "%s%s",
                   compared->scaled && median >= 0 ? "~" : "", figure.text);
    }
    int decimals = ratio.estimate >= 10 ? 1 : decimals_for(ratio.estimate / 100, 3);
    if (comparison->trials->exact)
        decimals = decimals_for(fabs(ratio.estimate - 1), decimals);
    cells[3] = decimal(ratio.estimate, decimals, "");
    cells[4] = decimal(ratio.low, decimals, " to ");
    if (!isnan(ratio.low))
        g_strlcat(cells[4].text, decimal(ratio.high, decimals, "").text, sizeof cells[4].text);
    return !isnan(compared->arms[0].median) || !isnan(compared->arms[1].median);
}

static void print_measures(struct page *page, const struct comparison *comparison)
{
    AUTO(grid) grid = grid_create(COLUMNS, CELLS);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        struct figure cells[CELLS];
        if (!fill_row(comparison, measure, cells))
            continue;
        for (int i = 0; i < CELLS; i++)
            grid_cell(grid, measure == comparison->judged ? STYLE_STRONG : STYLE_PLAIN,
                      cells[i].text);
    }
    grid_print(grid, page);
}

static struct figure bin_label(const struct comparison *comparison, int bin)
{
    const struct distribution *distribution = &comparison->distribution;
    double from = distribution->from + bin * distribution->width;
    if (comparison->trials->exact)
        return figure_exact((uint64_t)ceil(from));
    double scale = distribution->from < 1 ? 1e3 : 1;
    return decimal(from * scale, decimals_for(distribution->width * scale, 0),
                   scale > 1 ? " ms" : " s");
}

static void print_distribution(struct page *page, const struct comparison *comparison)
{
    static const struct column columns[] = {
        {"from", COLUMN_NUMBER, 0}, {"runs of A", COLUMN_LABEL, 0}, {"runs of B", COLUMN_LABEL, 0}};
    const struct distribution *distribution = &comparison->distribution;
    unsigned most = 1;
    for (int bin = 0; bin < COMPARISON_BINS; bin++)
        most = MAX(most, MAX(distribution->counts[0][bin], distribution->counts[1][bin]));
    size_t room = MIN(MIN(LONGEST_BAR, most), (page->width - PAGE_NARROWEST) / 2 + 5);
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (int bin = 0; bin < COMPARISON_BINS; bin++) {
        grid_cell(grid, STYLE_PLAIN, bin_label(comparison, bin).text);
        for (int arm = 0; arm < 2; arm++) {
            unsigned count = distribution->counts[arm][bin];
            g_autofree char *bar = g_strnfill((count * room + most - 1) / most, '#');
            g_autofree char *cell = g_strdup_printf("%s %u", bar, count);
            grid_cell(grid, STYLE_CODE, count ? cell : "");
        }
    }
    grid_print(grid, page);
}

void comparison_print(struct page *page, const struct comparison *comparison)
{
    for (int i = 0; i < 2; i++) {
        const struct arm *arm = &comparison->trials->arms[i];
        page_put(page, STYLE_STRONG, "%s: ", arm->name);
        page_paragraph(page, 3, STYLE_CODE, "%s", arm->command);
    }
    g_autofree char *verdict = word_verdict(comparison), *gate = word_gate(comparison);
    page_heading(page, verdict);
    if (gate)
        page_paragraph(page, 0, comparison->breach ? STYLE_HOT : STYLE_PLAIN, "%s", gate);
    page_gap(page);
    print_measures(page, comparison);
    page_gap(page);
    if (comparison->distribution.width > 0)
        print_distribution(page, comparison);
    page_gap(page);
    g_autofree char *method = word_method(comparison);
    page_paragraph(page, 0, STYLE_FAINT, "%s", method);
    g_autoptr(GPtrArray) notes = comparison_notes(comparison);
    noise_print_notes(page, notes);
}

/** In a fenced block, no line that starts with our own words can be taken for markup. */
static void append_commands(GString *text, const struct trials *trials)
{
    g_string_append(text, "```text\n");
    for (int i = 0; i < 2; i++) {
        g_autofree char *command = printable_copy(trials->arms[i].command);
        g_string_append_printf(text, "%s: %s\n", trials->arms[i].name, command);
    }
    g_string_append(text, "```\n\n");
}

static void append_measures(GString *text, const struct comparison *comparison)
{
    for (int i = 0; i < CELLS; i++)
        g_string_append_printf(text, "| %s ", COLUMNS[i].title);
    g_string_append(text, "|\n|---|--:|--:|--:|--:|\n");
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        struct figure cells[CELLS];
        if (!fill_row(comparison, measure, cells))
            continue;
        for (int i = 0; i < CELLS; i++)
            g_string_append_printf(text, "| %s ", cells[i].text);
        g_string_append(text, "|\n");
    }
}

char *comparison_markdown(const struct comparison *comparison)
{
    g_autofree char *verdict = word_verdict(comparison), *gate = word_gate(comparison);
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "**%s**\n\n", verdict);
    if (gate)
        g_string_append_printf(text, "%s\n\n", gate);
    append_commands(text, comparison->trials);
    append_measures(text, comparison);
    if (comparison->distribution.width > 0) {
        AUTO(page) page = page_create(MARKDOWN_WIDTH, false);
        print_distribution(page, comparison);
        g_string_append_printf(text, "\n```text\n%s```\n", page->text->str);
    }
    g_autofree char *method = word_method(comparison);
    g_string_append_printf(text, "\n%s\n", method);
    g_autoptr(GPtrArray) notes = comparison_notes(comparison);
    for (unsigned i = 0; i < notes->len; i++)
        g_string_append_printf(text, "%s- %s\n", i ? "" : "\n", (char *)notes->pdata[i]);
    return g_string_free(text, false);
}
