#include "report/stat.h"

#include "analysis/catalogue.h"
#include "report/figure.h"
#include "report/grid.h"

#include <math.h>

#define LARGEST_EXACT 1e18

const char *stat_state_name(enum pmu_state state)
{
    static const char *const names[] = {[PMU_COUNTED] = "counted",
                                        [PMU_NOT_COUNTED] = "not counted",
                                        [PMU_NOT_SUPPORTED] = "not supported"};
    return names[state];
}

static void print_times(struct page *page, const struct pmu_run *run)
{
    if (run->command)
        page_paragraph(page, 0, STYLE_STRONG, "%s", run->command);
    if (isnan(run->wall_seconds))
        return;
    page_wrap(page, 0, STYLE_PLAIN, "%s elapsed", figure_seconds(run->wall_seconds).text);
    if (!isnan(run->user_seconds + run->system_seconds))
        page_wrap(page, 0, STYLE_PLAIN, ", %s in user mode, %s in the kernel",
                  figure_seconds(run->user_seconds).text, figure_seconds(run->system_seconds).text);
    page_end_line(page);
}

static void put_coverage(struct grid *grid, double coverage)
{
    grid_cell(grid, STYLE_FAINT,
              coverage > 0 && coverage < 1 ? figure_whole_percent(coverage).text : "");
}

static char *word_count(const struct pmu_reading *reading)
{
    double value = reading->count.value;
    const char *mark = reading->count.coverage < 1 ? "~" : "";
    if (reading->state != PMU_COUNTED)
        return g_strdup(stat_state_name(reading->state));
    if (reading->unit && !g_str_equal(reading->unit, "ns"))
        return g_strdup_printf("%s%.2f %s", mark, value, reading->unit);
    return g_strdup_printf("%s%s%s", mark,
                           value < LARGEST_EXACT ? figure_exact((uint64_t)round(value)).text
                                                 : figure_count(value).text,
                           reading->unit ? " ns" : "");
}

/** An event may be in several groups. It is shown where it ran longest. */
static bool is_shown(const struct pmu_run *run, const struct pmu_reading *reading)
{
    for (unsigned i = 0; i < run->readings->len; i++) {
        const struct pmu_reading *other = pmu_run_reading(run, i);
        if (other->kind == reading->kind && g_str_equal(other->name, reading->name) &&
            (other->count.coverage > reading->count.coverage ||
             (other->count.coverage == reading->count.coverage && other < reading)))
            return false;
    }
    return !reading->incidental;
}

static void print_events(struct page *page, const struct breakdown *breakdown)
{
    static const struct column columns[] = {{"count", COLUMN_NUMBER, 0},
                                            {"event", COLUMN_CODE, 0},
                                            {"cores", COLUMN_LABEL, 1},
                                            {"coverage", COLUMN_NUMBER, 2}};
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (unsigned i = 0; i < breakdown->run->readings->len; i++) {
        const struct pmu_reading *reading = pmu_run_reading(breakdown->run, i);
        if (!is_shown(breakdown->run, reading))
            continue;
        g_autofree char *count = word_count(reading);
        grid_cell(grid, STYLE_PLAIN, count);
        grid_cell(grid, STYLE_CODE, reading->name);
        grid_cell(grid, STYLE_PLAIN,
                  breakdown->count > 1 && reading->kind >= 0
                      ? breakdown->parts[reading->kind].pmu->name
                      : "");
        put_coverage(grid, reading->count.coverage);
        if (reading->reason)
            grid_note(grid, 1, STYLE_FAINT, reading->reason);
    }
    page_gap(page);
    grid_print(grid, page);
}

static char *word_figure(const struct breakdown_row *row)
{
    const struct pmu_value *figure = &row->figure;
    const char *mark = figure->approximate || figure->coverage < 1 ? "~" : "";
    if (isnan(figure->value))
        return g_strdup(figure->coverage == 0 ? "not counted" : "-");
    if (row->metric->kind == PMU_RATIO)
        return g_strconcat(mark, figure_number(figure->value).text, NULL);
    return g_strdup_printf("%s%.1f%%", mark,
                           100 * (figure->impossible ? figure->value : fmax(figure->value, 0)));
}

static void put_row(struct grid *grid, const struct breakdown_row *row)
{
    g_autofree char *name =
        g_strdup_printf("%*s%s", row->level ? 2 * ((int)row->level - 1) : 0, "", row->metric->name);
    g_autofree char *figure = word_figure(row);
    grid_cell(grid, STYLE_CODE, name);
    grid_cell(grid, row->high ? STYLE_HOT : STYLE_PLAIN, figure);
    grid_cell(grid, STYLE_WARNING, row->figure.impossible ? "impossible" : "");
    put_coverage(grid, row->figure.coverage);
}

static void print_rows(struct page *page, const struct breakdown_part *part, bool classes,
                       unsigned level)
{
    const struct column columns[] = {{classes ? "top-down" : "ratio", COLUMN_CODE, 0},
                                     {classes ? "share" : "value", COLUMN_NUMBER, 0},
                                     {"", COLUMN_LABEL, 1},
                                     {"coverage", COLUMN_NUMBER, 2}};
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    bool any = false;
    for (unsigned i = 0; i < part->rows->len; i++) {
        const struct breakdown_row *row = breakdown_row(part, i);
        if ((row->level > 0) == classes &&
            (level ? row->level <= level : row->relevant || row->figure.impossible)) {
            put_row(grid, row);
            any = true;
        }
    }
    if (any) {
        page_gap(page);
        grid_print(grid, page);
    }
}

static void print_verdict(struct page *page, const struct breakdown_row *verdict)
{
    const char *name = verdict->metric->name;
    g_autofree char *meaning = catalogue_meaning(verdict->metric);
    page_gap(page);
    page_paragraph(page, 0, STYLE_STRONG, "Look first at %s%s%s", name, meaning ? ": " : "",
                   meaning ?: "");
    page_paragraph(page, 2, STYLE_FAINT, "What to do: stallmap explain %s", name);
    page_paragraph(page, 2, STYLE_FAINT, "Where in the code: stallmap PROGRAM");
}

static void print_part(struct page *page, const struct breakdown *breakdown,
                       const struct breakdown_part *part, unsigned level)
{
    if (breakdown->count > 1 && part->rows->len) {
        page_gap(page);
        page_put(page, STYLE_STRONG, "On %s", part->pmu->name);
        if (!isnan(part->time_share))
            page_put(page, STYLE_PLAIN, ", %s of the time",
                     figure_whole_percent(part->time_share).text);
        page_end_line(page);
    }
    if (part->time_share == 0)
        return;
    print_rows(page, part, true, level);
    print_rows(page, part, false, level);
}

void stat_print_trees(struct page *page, const struct breakdown *breakdown)
{
    for (unsigned kind = 0; kind < breakdown->count; kind++)
        print_part(page, breakdown, &breakdown->parts[kind], 0);
}

void stat_print(struct page *page, const struct breakdown *breakdown, unsigned level)
{
    print_times(page, breakdown->run);
    print_events(page, breakdown);
    for (unsigned kind = 0; kind < breakdown->count; kind++)
        print_part(page, breakdown, &breakdown->parts[kind], level);
    if (breakdown->main->verdict)
        print_verdict(page, breakdown->main->verdict);
    for (unsigned i = 0; i < breakdown->run->notices->len; i++) {
        page_gap(page);
        page_paragraph(page, 0, STYLE_WARNING, "%s", (char *)breakdown->run->notices->pdata[i]);
    }
}
