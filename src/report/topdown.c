#include "analysis/measured.h"
#include "report/figure.h"
#include "report/glossary.h"
#include "report/grid.h"
#include "report/meters.h"
#include "report/wording.h"

#include <math.h>

enum {
    BAR_WIDTH = 20
};

/** In a class that matters, so does a cause with this part of it. */
static const double LEADING_PART = 0.3;

static void add_node(struct grid *grid, const char *branch, const char *name, double share,
                     bool matters)
{
    enum style style = matters ? STYLE_HOT : share >= 0.0005 ? STYLE_PLAIN : STYLE_FAINT;
    g_autofree char *label = g_strconcat(branch, name, NULL);
    g_autofree char *bar = g_strnfill((size_t)lround(fmin(fmax(share, 0), 1) * BAR_WIDTH), '#');
    const struct term *term = glossary_find(name);
    grid_cell(grid, style, label);
    grid_cell(grid, style, figure_percent(share).text);
    grid_cell(grid, style, bar);
    grid_cell(grid, STYLE_FAINT, term ? term->summary : "");
}

static void add_class(struct grid *grid, const struct topdown *topdown, enum topdown_class class)
{
    add_node(grid, "", class_name(class), topdown->share[class], topdown->matters[class]);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        double share = topdown->cause_share[cause];
        if (cause_class(cause) == class)
            add_node(grid, "  ", cause_name(cause), share,
                     topdown->matters[class] && share >= LEADING_PART * topdown->share[class]);
    }
}

static void print_tree(struct page *page, struct topdown topdown)
{
    static const struct column columns[] = {
        {"class, cause", COLUMN_LABEL, 0},
        {"~share", COLUMN_NUMBER, 0},
        {"", COLUMN_LABEL, 1},
        {"", COLUMN_LABEL, 2},
    };
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (enum topdown_class class = 0; class < CLASS_COUNT; class ++)
        add_class(grid, &topdown, class);
    page_gap(page);
    grid_print(grid, page);
    page_paragraph(page, 0, STYLE_FAINT,
                   "~ estimated; * worth acting on. For any name here: stallmap explain NAME");
}

void report_topdown(struct page *page, const struct report *report)
{
    const struct diagnosis *diagnosis = report->diagnosis;
    const struct topdown *topdown = &diagnosis->topdown;
    const char *mark = diagnosis->measured ? "" : "~";
    if (report->function) {
        topdown = &diagnosis->functions[report->function->id - 1].topdown;
        wording_heading(page, "Top-down of ", report->function, "");
        wording_function_figures(page, report);
    } else {
        page_heading(page, "Top-down of all user code");
        if (!isnan(diagnosis->cpi))
            page_paragraph(page, 0, STYLE_PLAIN, "%s%s instructions, CPI %s%s", mark,
                           figure_count(diagnosis->instructions).text, mark,
                           figure_number(diagnosis->cpi).text);
    }
    bool counted = meters_print_tree(page, report);
    if (topdown->available && !isnan(topdown->cause_share[0]))
        print_tree(page, topdown->measured ? measured_estimate_behind(topdown) : *topdown);
    else if (counted)
        return;
    else if (diagnosis->no_verdict || !report->function)
        page_paragraph(page, 0, STYLE_PLAIN, "Not available for this recording.");
    else if (report->function->module->kernel)
        page_paragraph(page, 0, STYLE_PLAIN, "Not available: kernel code is not traced.");
    else
        page_paragraph(page, 0, STYLE_PLAIN,
                       "Not available: too little of this function's own code was sampled and "
                       "traced. A longer run would show more.");
}
