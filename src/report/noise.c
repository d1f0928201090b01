#include "report/noise.h"

#include "report/figure.h"
#include "report/grid.h"

#include <math.h>

struct name {
    const char *text, *key;
};

static const struct name SOURCES[NOISE_SOURCE_COUNT] = {
    [NOISE_GOVERNOR] = {"governor", "governor"},
    [NOISE_TURBO] = {"turbo", "turbo"},
    [NOISE_SMT] = {"SMT siblings", "smt"},
    [NOISE_ASLR] = {"ASLR", "aslr"},
    [NOISE_HUGE_PAGES] = {"huge pages", "huge_pages"},
    [NOISE_QUOTA] = {"CPU quota", "cpu_quota"},
    [NOISE_STEAL] = {"steal time", "steal"},
    [NOISE_LOAD] = {"other load", "load"},
};

static const struct name CONTROLS[CONTROL_COUNT] = {
    [CONTROL_PIN] = {"pinned", "pin"},
    [CONTROL_NO_ASLR] = {"no ASLR", "no_aslr"},
    [CONTROL_PRIORITY] = {"priority", "priority"},
    [CONTROL_NO_HUGE_PAGES] = {"no huge pages", "no_huge_pages"},
};

char *noise_controls(unsigned controls)
{
    GString *text = g_string_new(controls ? "" : "none");
    for (int control = 0; control < CONTROL_COUNT; control++)
        if (controls & 1U << control)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", CONTROLS[control].text);
    return g_string_free(text, false);
}

void noise_put_controls(json_object *object, unsigned controls)
{
    json_object *list = json_put_list(object, "controls");
    for (int control = 0; control < CONTROL_COUNT; control++)
        if (controls & 1U << control)
            json_object_array_add(list, json_object_new_string(CONTROLS[control].key));
}

void noise_print_notes(struct page *page, const GPtrArray *notes)
{
    for (unsigned i = 0; i < notes->len; i++)
        page_paragraph(page, 2, STYLE_WARNING, "note: %s", (char *)notes->pdata[i]);
}

void noise_put_spread(json_object *object, struct spread spread)
{
    json_put_number(object, "median", spread.median);
    json_put_number(object, "mean", spread.mean);
    json_put_number(object, "least", spread.least);
    json_put_number(object, "most", spread.most);
    json_put_number(object, "deviation", spread.deviation);
    json_put_number(object, "noise", spread.noise);
}

void noise_print_machine(struct page *page, const struct machine_noise *noise)
{
    static const struct column columns[] = {{"source of noise", COLUMN_LABEL, 0},
                                            {"now", COLUMN_TEXT, 0},
                                            {"to remove it", COLUMN_WRAPPED, 0}};
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (int i = 0; i < NOISE_SOURCE_COUNT; i++) {
        const struct noise_source *source = &noise->sources->of[i];
        grid_cell(grid, STYLE_PLAIN, SOURCES[i].text);
        grid_cell(grid, source->remedy ? STYLE_WARNING : STYLE_PLAIN, source->state ?: "-");
        grid_cell(grid, STYLE_CODE, source->remedy ?: "");
    }
    page_gap(page);
    grid_print(grid, page);
    if (isnan(noise->work.noise))
        return;
    page_gap(page);
    page_paragraph(page, 0, STYLE_PLAIN,
                   "Noise is now %s: the same work took from %s to %s. For a command's own, run "
                   "`stallmap machine --noise 'COMMAND'`.",
                   figure_rough_percent(noise->work.noise).text,
                   figure_seconds(noise->work.least).text, figure_seconds(noise->work.most).text);
}

void noise_put_machine(json_object *object, const struct machine_noise *noise)
{
    json_object *sources = json_put_object(object, "sources");
    for (int i = 0; i < NOISE_SOURCE_COUNT; i++) {
        json_object *source = json_put_object(sources, SOURCES[i].key);
        json_put_text(source, "state", noise->sources->of[i].state);
        json_put_text(source, "remedy", noise->sources->of[i].remedy);
    }
    noise_put_spread(json_put_object(object, "fixed_work"), noise->work);
}

/** An arm whose controls were all refused is only the first again. */
static bool is_shown(const struct trials *trials, unsigned arm)
{
    return !arm || trials->arms[arm].controls;
}

static void add_arm(struct grid *grid, const struct steadiness *steadiness, unsigned index)
{
    const struct steadiness_arm *arm = &steadiness->arms[index];
    g_autofree char *name = noise_controls(steadiness->trials->arms[index].controls);
    g_autofree char *interval =
        g_strdup_printf("%s to %s", figure_number(arm->change.low).text,
                        isinf(arm->change.high) ? "any" : figure_number(arm->change.high).text);
    grid_cell(grid, STYLE_PLAIN, name);
    grid_cell(grid, STYLE_PLAIN, figure_seconds(arm->spread.median).text);
    grid_cell(grid, STYLE_PLAIN, figure_seconds(arm->spread.deviation).text);
    grid_cell(grid, STYLE_STRONG, figure_percent(arm->spread.noise).text);
    grid_cell(grid, STYLE_PLAIN, index ? figure_number(arm->change.estimate).text : "");
    grid_cell(grid, STYLE_PLAIN, isnan(arm->change.low) ? "" : interval);
    grid_cell(grid, STYLE_STRONG,
              arm->change.high < 1  ? "steadier"
              : arm->change.low > 1 ? "noisier"
                                    : "");
}

static void print_conclusion(struct page *page, const struct steadiness *steadiness)
{
    g_autofree char *best = noise_controls(steadiness->trials->arms[steadiness->best].controls);
    if (steadiness->trials->rounds < STEADINESS_FEWEST_ROUNDS)
        page_paragraph(page, 0, STYLE_STRONG,
                       "Too few runs to tell what helps: that needs %d of each. Raise --budget.",
                       STEADINESS_FEWEST_ROUNDS);
    else if (!steadiness->best)
        page_paragraph(page, 0, STYLE_STRONG, "No control was found to reduce the noise.");
    else
        page_paragraph(page, 0, STYLE_STRONG, "The steadiest (%s) has %s of noise, against %s.",
                       best, figure_percent(steadiness->arms[steadiness->best].spread.noise).text,
                       figure_percent(steadiness->arms[0].spread.noise).text);
}

void noise_print_command(struct page *page, const struct steadiness *steadiness)
{
    static const struct column columns[] = {
        {"controls", COLUMN_TEXT, 0}, {"median", COLUMN_NUMBER, 2},  {"std dev", COLUMN_NUMBER, 4},
        {"noise", COLUMN_NUMBER, 0},  {"vs none", COLUMN_NUMBER, 0}, {"interval", COLUMN_NUMBER, 3},
        {"", COLUMN_LABEL, 1}};
    const struct trials *trials = steadiness->trials;
    page_paragraph(page, 0, STYLE_CODE, "%s", trials->arms[0].command);
    page_gap(page);
    print_conclusion(page, steadiness);
    page_gap(page);
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (unsigned i = 0; i < trials->arm_count; i++)
        if (is_shown(trials, i))
            add_arm(grid, steadiness, i);
    grid_print(grid, page);
    page_gap(page);
    page_paragraph(page, 0, STYLE_FAINT,
                   "Measured in %s run%s of each over %s. Noise is the mean distance of the wall "
                   "time from its median. `stallmap compare --steady` pins, turns ASLR off and "
                   "raises the priority.",
                   figure_exact(trials->rounds).text, plural(trials->rounds),
                   figure_seconds(trials->seconds).text);
    noise_print_notes(page, trials->notes);
}

char *noise_command_json(const struct steadiness *steadiness)
{
    const struct trials *trials = steadiness->trials;
    json_object *document = json_object_new_object();
    json_put_text(document, "command", trials->arms[0].command);
    json_put_count(document, "runs", trials->rounds);
    json_put_number(document, "seconds", trials->seconds);
    json_object *setups = json_put_list(document, "setups");
    for (unsigned i = 0; i < trials->arm_count; i++) {
        if (!is_shown(trials, i))
            continue;
        json_object *setup = json_append_object(setups);
        noise_put_controls(setup, trials->arms[i].controls);
        noise_put_spread(setup, steadiness->arms[i].spread);
        json_put_number(setup, "noise_ratio", steadiness->arms[i].change.estimate);
        json_put_number(setup, "low", steadiness->arms[i].change.low);
        json_put_number(setup, "high", steadiness->arms[i].change.high);
    }
    json_put_texts(document, "notes", trials->notes);
    return json_finish(document);
}
