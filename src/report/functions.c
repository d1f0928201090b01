#include "report/functions.h"

#include "analysis/measured.h"
#include "report/figure.h"
#include "report/grid.h"

#include <math.h>

enum {
    WIDTH_FOR_ALL_CLASSES = 96,
    WIDTH_OF_COUNTS = 36
};

enum {
    SELF,
    TOTAL,
    NAME,
    MODULE,
    INSTRUCTIONS,
    CALLS,
    CPI,
    FIRST_CLASS,
    MAIN_CLASS = FIRST_CLASS + CLASS_COUNT,
    MAIN_SHARE,
    COLUMN_COUNT
};

static const char BACKEND_TITLE[] = "back";

static const struct column COLUMNS[COLUMN_COUNT] = {
    [SELF] = {"self", COLUMN_NUMBER, 0},
    [TOTAL] = {"total", COLUMN_NUMBER, 2},
    [NAME] = {"function", COLUMN_SYMBOL, 0},
    [MODULE] = {"module", COLUMN_TEXT, 4},
    [INSTRUCTIONS] = {"~instr", COLUMN_NUMBER, 5},
    [CALLS] = {"calls", COLUMN_NUMBER, 3},
    [CPI] = {"~CPI", COLUMN_NUMBER, 1},
    [FIRST_CLASS + CLASS_RETIRING] = {"~retire", COLUMN_NUMBER, 0},
    [FIRST_CLASS + CLASS_BAD_SPECULATION] = {"~spec", COLUMN_NUMBER, 0},
    [FIRST_CLASS + CLASS_FRONTEND_BOUND] = {"~front", COLUMN_NUMBER, 0},
    [FIRST_CLASS + CLASS_MEMORY_BOUND] = {"~mem", COLUMN_NUMBER, 0},
    [FIRST_CLASS + CLASS_CORE_BOUND] = {"~core", COLUMN_NUMBER, 0},
    [FIRST_CLASS + CLASS_UNEXPLAINED] = {"~unexpl", COLUMN_NUMBER, 0},
    [MAIN_CLASS] = {"~class", COLUMN_LABEL, 0},
    [MAIN_SHARE] = {"", COLUMN_NUMBER, 0},
};

/** Where some rows are measured, an estimate has its mark in the cell and not in the title. */
struct marks {
    bool counts, classes;
    bool backend; /* some counters cannot tell memory from the core, so one column has both */
};

static void add_figure(struct grid *grid, enum style style, bool marked, struct figure figure)
{
    g_autofree char *text =
        g_strconcat(marked && strcmp(figure.text, "-") != 0 ? "~" : "", figure.text, NULL);
    grid_cell(grid, style, text);
}

static bool lumps_backend(const struct topdown *topdown)
{
    return topdown->available && isnan(topdown->share[CLASS_MEMORY_BOUND]);
}

static void add_share(struct grid *grid, const struct topdown *topdown, enum topdown_class class,
                      struct marks marks)
{
    if (topdown->available)
        add_figure(grid, topdown->matters[class] ? STYLE_HOT : STYLE_PLAIN,
                   marks.classes && !topdown->measured,
                   figure_whole_percent(topdown->share[class]));
    else
        grid_cell(grid, STYLE_FAINT, "-");
}

static void add_classes(struct grid *grid, const struct topdown *whole, struct marks marks)
{
    struct topdown topdown = marks.backend ? measured_lump_backend(whole) : *whole;
    enum topdown_class largest = 0;
    for (enum topdown_class class = 0; class < CLASS_COUNT; class ++) {
        add_share(grid, &topdown, class, marks);
        if (topdown.share[class] > topdown.share[largest])
            largest = class;
    }
    // The column's title stands in for the class in a wide table.
    grid_cell(grid, STYLE_PLAIN,
              !topdown.available ? ""
              : marks.backend && largest == CLASS_MEMORY_BOUND
                  ? BACKEND_TITLE
                  : COLUMNS[FIRST_CLASS + largest].title + 1);
    add_share(grid, &topdown, largest, marks);
}

static void add_instructions(struct grid *grid, const struct diagnosis *diagnosis, double count,
                             bool marked)
{
    bool exact = diagnosis->counts && count < (double)INT64_MAX;
    add_figure(grid, STYLE_PLAIN, marked,
               exact ? figure_exact((uint64_t)count) : figure_count(count));
}

static struct marks marks_for(const struct diagnosis *diagnosis, const GPtrArray *hottest,
                              unsigned count)
{
    struct marks marks = {diagnosis->measured, diagnosis->topdown.measured,
                          lumps_backend(&diagnosis->topdown)};
    for (unsigned i = 0; i < count; i++) {
        const struct function_diagnosis *row =
            &diagnosis->functions[((const struct profile_function *)hottest->pdata[i])->id - 1];
        marks.counts |= row->measured;
        marks.classes |= row->topdown.measured;
        marks.backend |= lumps_backend(&row->topdown);
    }
    marks.counts &= !diagnosis->counts;
    return marks;
}

static void set_titles(struct column *columns, const struct diagnosis *diagnosis,
                       struct marks marks)
{
    memcpy(columns, COLUMNS, sizeof COLUMNS);
    columns[INSTRUCTIONS].title += marks.counts;
    columns[CPI].title += marks.counts || diagnosis->counts;
    for (size_t column = FIRST_CLASS; column <= MAIN_CLASS; column++)
        columns[column].title += marks.classes;
    if (marks.backend)
        columns[FIRST_CLASS + CLASS_MEMORY_BOUND].title = BACKEND_TITLE;
    if (diagnosis->counts)
        columns[INSTRUCTIONS] = (struct column){"instructions", COLUMN_NUMBER, 1};
}

static void add_function(struct grid *grid, const struct report *report,
                         const struct profile_function *function, struct marks marks)
{
    const struct profile *profile = report->profile;
    const struct function_diagnosis *diagnosis = &report->diagnosis->functions[function->id - 1];
    bool tagged = function->module->kernel && *function->name != '[';
    g_autofree char *name = g_strconcat(function->name, tagged ? " [k]" : "", NULL);
    grid_cell(grid, STYLE_STRONG,
              figure_percent(profile_share(profile, function->sampled.self_ns)).text);
    grid_cell(grid, STYLE_PLAIN, figure_percent(profile_share(profile, function->total_ns)).text);
    grid_cell(grid, STYLE_PLAIN, name);
    grid_cell(grid, STYLE_FAINT, function->module->name);
    bool marked = marks.counts && !diagnosis->measured;
    add_instructions(grid, report->diagnosis, diagnosis->instructions, marked);
    grid_cell(grid, STYLE_PLAIN,
              diagnosis->counted ? figure_exact(diagnosis->counted->calls).text : "-");
    add_figure(grid, STYLE_PLAIN, marked, figure_number(diagnosis->cpi));
    add_classes(grid, &diagnosis->topdown, marks);
}

static void add_whole_run(struct grid *grid, const struct diagnosis *diagnosis, struct marks marks)
{
    for (int column = SELF; column <= MODULE; column++)
        grid_cell(grid, STYLE_FAINT, column == NAME ? "(all user code)" : "");
    bool marked = marks.counts && !diagnosis->measured;
    add_instructions(grid, diagnosis, diagnosis->instructions, marked);
    grid_cell(grid, STYLE_PLAIN, "");
    add_figure(grid, STYLE_PLAIN, marked, figure_number(diagnosis->cpi));
    add_classes(grid, &diagnosis->topdown, marks);
}

void functions_print(struct page *page, const struct report *report, const GPtrArray *hottest,
                     unsigned count)
{
    struct column columns[COLUMN_COUNT];
    struct marks marks = marks_for(report->diagnosis, hottest, count);
    set_titles(columns, report->diagnosis, marks);
    AUTO(grid) grid = grid_create(columns, COLUMN_COUNT);
    if (!report->diagnosis->counts)
        grid_hide(grid, CALLS);
    bool classified = report->diagnosis->topdown.available;
    for (unsigned i = 0; i < count; i++) {
        const struct profile_function *function = hottest->pdata[i];
        add_function(grid, report, function, marks);
        classified |= report->diagnosis->functions[function->id - 1].topdown.available;
    }
    if (report->diagnosis->topdown.available || report->diagnosis->measured)
        add_whole_run(grid, report->diagnosis, marks);
    if (marks.backend)
        grid_hide(grid, FIRST_CLASS + CLASS_CORE_BOUND);

    bool wide =
        page->width >= WIDTH_FOR_ALL_CLASSES + (report->diagnosis->counts ? WIDTH_OF_COUNTS : 0);
    for (size_t column = FIRST_CLASS; column < COLUMN_COUNT; column++)
        if (!classified || wide != (column < MAIN_CLASS))
            grid_hide(grid, column);
    grid_print(grid, page);
    if (classified)
        page_paragraph(page, 0, STYLE_FAINT,
                       "Classes divide a function's own time; * marks those worth acting on.");
}
