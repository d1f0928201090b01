#include "report/meters.h"

#include "analysis/metered.h"
#include "analysis/sampled_events.h"
#include "report/figure.h"
#include "report/grid.h"
#include "report/stat.h"
#include "report/wording.h"

#include <math.h>

enum {
    USUAL_FUNCTIONS = 5,
    EVENTS_IN_BRIEF = 6
};

static void add_event(struct grid *grid, const struct sampled_event *event, unsigned limit)
{
    for (unsigned i = 0; i < MAX(MIN(event->functions->len, limit), 1); i++) {
        const struct function_share *part =
            i < event->functions->len ? &g_array_index(event->functions, struct function_share, i)
                                      : NULL;
        grid_cell(grid, STYLE_CODE, i ? "" : event->name);
        grid_cell(grid, STYLE_FAINT, i ? "" : event->locates ?: "");
        grid_cell(grid, STYLE_PLAIN, i ? "" : figure_exact(event->samples).text);
        grid_cell(grid, STYLE_PLAIN,
                  i || !event->asked || !event->samples ? "" : figure_count(event->count).text);
        grid_cell(grid, STYLE_STRONG, part ? figure_percent(part->share).text : "-");
        grid_cell(grid, STYLE_PLAIN, part ? part->function->name : "");
    }
}

static void print_events(struct page *page, const struct report *report, const GArray *events,
                         unsigned most_events, unsigned most_functions)
{
    static const struct column columns[] = {
        {"event", COLUMN_CODE, 0},   {"locates", COLUMN_LABEL, 2}, {"samples", COLUMN_NUMBER, 3},
        {"count", COLUMN_NUMBER, 1}, {"self", COLUMN_NUMBER, 0},   {"function", COLUMN_SYMBOL, 0}};
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (unsigned i = 0; i < MIN(events->len, most_events); i++)
        add_event(grid, &g_array_index(events, struct sampled_event, i), most_functions);
    page_gap(page);
    grid_print(grid, page);
    g_autofree char *all = wording_command(report, "report", "--events", NULL);
    page_paragraph(page, 0, STYLE_FAINT, "%s%s--event NAME makes a report weigh one of them.",
                   most_events == UINT_MAX ? "" : all,
                   most_events == UINT_MAX ? "" : " shows more; ");
}

void report_events(struct page *page, const struct report *report)
{
    g_autoptr(GArray) events = sampled_events_list(report->profile);
    if (events->len)
        print_events(page, report, events, UINT_MAX, report->limit ?: USUAL_FUNCTIONS);
    else
        page_paragraph(page, 0, STYLE_PLAIN, "Only %s was sampled; `record -e` adds events.",
                       report->profile->run.sample_event);
}

void meters_print_lead(struct page *page, const struct report *report)
{
    g_autoptr(GArray) events = sampled_events_list(report->profile);
    for (unsigned i = events->len; i--;) {
        const struct sampled_event *event = &g_array_index(events, struct sampled_event, i);
        if (!event->asked || event->name == report->profile->run.sample_event)
            g_array_remove_index(events, i);
    }
    if (events->len)
        print_events(page, report, events, EVENTS_IN_BRIEF, 1);
}

bool meters_print_tree(struct page *page, const struct report *report)
{
    const struct metered *metered = report->diagnosis->metered;
    if (!metered || !pmu_table_metric(metered->set.units[0].table, "retiring"))
        return false;
    AUTO(metered_part)
    own = report->function ? metered_part_create(metered, report->function) : NULL;
    if (report->function && !own) {
        page_paragraph(page, 0, STYLE_FAINT,
                       "The counters are read about once a millisecond, and this function seldom "
                       "runs for so long on end, so it has no measured classes.");
        return false;
    }
    const struct metered_part *part = own ?: metered->whole;
    stat_print_trees(page, part->breakdown);
    page_gap(page);
    page_paragraph(page, 0, STYLE_FAINT,
                   "From hardware counters; ~ scaled up from its coverage; * worth acting on.");
    return true;
}

static void put_event(json_object *object, const struct sampled_event *event)
{
    json_put_text(object, "name", event->name);
    json_put_text(object, "locates", event->locates);
    json_put_flag(object, "precise", event->precise);
    json_put_count(object, "samples", event->samples);
    json_put_number(object, "count", event->asked ? event->count : NAN);
    json_object *list = json_put_list(object, "functions");
    for (unsigned i = 0; i < event->functions->len; i++) {
        const struct function_share *part =
            &g_array_index(event->functions, struct function_share, i);
        json_object *item = json_append_object(list);
        json_put_text(item, "name", part->function->name);
        json_put_text(item, "module", part->function->module->name);
        json_put_number(item, "self", part->share);
    }
}

void meters_put_json(json_object *document, const struct report *report)
{
    json_object *list = json_put_list(document, "events");
    g_autoptr(GArray) events = sampled_events_list(report->profile);
    for (unsigned i = 0; i < events->len; i++)
        put_event(json_append_object(list), &g_array_index(events, struct sampled_event, i));
    const struct metered *metered = report->diagnosis->metered;
    AUTO(metered_part)
    own = metered && report->function ? metered_part_create(metered, report->function) : NULL;
    const struct metered_part *part = !metered ? NULL : report->function ? own : metered->whole;
    if (part)
        stat_put_cores(json_put_object(document, "counters"), part->breakdown);
    else
        json_put_null(document, "counters");
}
