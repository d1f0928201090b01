#include "report/memory.h"

#include "analysis/data_names.h"
#include "report/figure.h"
#include "report/grid.h"
#include "report/wording.h"

#include <inttypes.h>
#include <math.h>

enum {
    DEFAULT_ROWS = 10,
    DEFAULT_FEW = 5,
    STACK_FRAMES = 4,
    INDENT = 3,
    FIRST_LEVEL_COLUMN = 3,
};

static const double RARE_LEVEL = 0.001; /* of the accesses: it gets no column */

struct view {
    struct page *page;
    const struct report *report;
    const struct memory_summary *summary;
};

static unsigned to_show(const struct view *view, const GArray *rows, unsigned usual)
{
    return MIN(rows->len, view->report->limit ?: usual);
}

// clang-format off
#define FIGURE_COLUMNS                                                                             \
    {"~accesses", COLUMN_NUMBER, 0}, {"~stall", COLUMN_NUMBER, 0}, {"~TLB", COLUMN_NUMBER, 2},     \
    {"~L1", COLUMN_NUMBER, 3}, {"~L2", COLUMN_NUMBER, 3}, {"~L3", COLUMN_NUMBER, 3},               \
    {"~DRAM", COLUMN_NUMBER, 3}, {"~peer", COLUMN_NUMBER, 3}, {"~stream", COLUMN_NUMBER, 3},       \
    {"~in flight", COLUMN_NUMBER, 3}, {"~latency", COLUMN_NUMBER, 1}
// clang-format on

/** Takes the mark of an estimate off each title, if hardware took the samples. The level that
 * serves the fewest accesses is the first to make room; DRAM is the last. */
static struct grid *figures_grid(const struct view *view, struct column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        columns[i].title += view->summary->measured && *columns[i].title == '~';
    const double *shares = view->summary->whole.levels;
    for (enum data_level level = LEVEL_L1; level < LEVEL_COUNT; level++)
        for (enum data_level other = LEVEL_L1; other < LEVEL_COUNT; other++)
            columns[FIRST_LEVEL_COLUMN + level - LEVEL_L1].spare +=
                level != LEVEL_MEMORY && shares[other] >= shares[level];
    return grid_create(columns, count);
}

static void add_figures(const struct view *view, struct grid *grid,
                        const struct data_figures *figures)
{
    grid_cell(grid, STYLE_STRONG, figure_percent(figures->accesses).text);
    grid_cell(grid, STYLE_STRONG, figure_whole_percent(figures->stall).text);
    grid_cell(grid, STYLE_PLAIN, figure_whole_percent(figures->dtlb_misses).text);
    for (enum data_level level = LEVEL_L1; level < LEVEL_COUNT; level++)
        grid_cell(grid, STYLE_PLAIN,
                  view->summary->whole.levels[level] >= RARE_LEVEL
                      ? figure_whole_percent(figures->levels[level]).text
                      : "");
    g_autofree char *cycles =
        g_strconcat(figure_number(figures->latency_cycles).text, " cycles", NULL);
    bool only_cycles = isnan(figures->latency_ns) && !isnan(figures->latency_cycles);
    grid_cell(grid, STYLE_PLAIN,
              only_cycles ? cycles : figure_nanoseconds(figures->latency_ns).text);
}

static void print_regions(const struct view *view)
{
    struct column columns[] = {FIGURE_COLUMNS, {"region", COLUMN_LABEL, 0}};
    AUTO(grid) grid = figures_grid(view, columns, G_N_ELEMENTS(columns));
    for (unsigned i = 0; i < REGION_COUNT && view->summary->regions[i].figures.samples; i++) {
        add_figures(view, grid, &view->summary->regions[i].figures);
        grid_cell(grid, STYLE_PLAIN, region_name(view->summary->regions[i].region));
    }
    page_heading(view->page, view->summary->measured ? "Regions (measured)" : "Regions");
    grid_print(grid, view->page);
}

static void print_items(const struct view *view)
{
    struct column columns[] = {
        FIGURE_COLUMNS, {"size", COLUMN_NUMBER, 2}, {"object", COLUMN_WRAPPED, 0}};
    AUTO(grid) grid = figures_grid(view, columns, G_N_ELEMENTS(columns));
    const GArray *items = view->summary->items;
    unsigned shown = to_show(view, items, DEFAULT_ROWS);
    for (unsigned i = 0; i < shown; i++) {
        const struct data_item *item = &g_array_index(items, struct data_item, i);
        add_figures(view, grid, &item->figures);
        grid_cell(
            grid, STYLE_PLAIN,
            figure_bytes(item->object && item->object->bytes ? (double)item->object->bytes : NAN)
                .text);
        grid_cell(grid, STYLE_CODE, item->name);
    }
    page_heading(view->page, view->summary->measured ? "Objects (measured)" : "Objects");
    grid_print(grid, view->page);
    wording_left_out(view->page, shown, items->len);
    page_paragraph(view->page, 0, STYLE_FAINT,
                   "stall: its share of the run's time. TLB: its share of the data-TLB misses. L1 "
                   "to DRAM: where its accesses found their line; peer: in another core; %s.",
                   view->summary->measured ? "in flight: asked for by an earlier miss"
                                           : "stream: prefetched from beyond L2");
}

static void print_side(struct page *page, const struct line_side *side)
{
    page_tab(page, INDENT);
    page_wrap(page, 2 * INDENT, STYLE_PLAIN, "thread %u %s %d bytes at offset %u", side->tid,
              side->written_bytes ? "writes" : "reads", __builtin_popcountll(line_side_bytes(side)),
              line_side_offset(side));
    if (side->field)
        page_wrap(page, 2 * INDENT, STYLE_CODE, " (%s)", side->field->name);
    if (side->function) {
        g_autofree char *position =
            wording_position(profile_own_source_at(side->function, side->offset));
        page_wrap(page, 2 * INDENT, STYLE_PLAIN, " in %s%s%s", side->function->name,
                  *position ? ", " : "", position);
    }
    page_end_line(page);
}

static void print_shared_lines(const struct view *view)
{
    const GArray *lines = view->summary->shared_lines;
    unsigned shown = to_show(view, lines, DEFAULT_FEW);
    if (lines->len)
        page_heading(view->page, "Cache lines shared between threads");
    for (unsigned i = 0; i < shown; i++) {
        const struct shared_line *line = &g_array_index(lines, struct shared_line, i);
        const struct line_side *sides = (const struct line_side *)line->sides->data;
        g_autofree char *name = data_name(view->report->profile, line->object, sides->type);
        page_put(view->page, STYLE_PLAIN, "%u. ", i + 1);
        page_paragraph(view->page, INDENT, STYLE_PLAIN,
                       "%s sharing at %#" PRIx64 ", ~%s of the run's accesses: %s",
                       line->is_false ? "false" : "true", line->address,
                       figure_rough_percent(line->accesses).text, name);
        unsigned listed = to_show(view, line->sides, DEFAULT_ROWS);
        for (unsigned j = 0; j < listed; j++)
            print_side(view->page, &sides[j]);
        wording_left_out(view->page, listed, line->sides->len);
    }
    wording_left_out(view->page, shown, lines->len);
}

static char *describe_stack(const struct profile *profile, uint32_t stack)
{
    g_autoptr(GPtrArray) locations = data_stack(profile, stack);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(locations->len, STACK_FRAMES); i++)
        g_string_append_printf(
            text, "%s%s", i ? " < " : "",
            ((const struct profile_location *)locations->pdata[i])->function->name);
    return g_string_free(text, false);
}

static void print_faults(const struct view *view)
{
    static const struct column COLUMNS[] = {{"~faults", COLUMN_NUMBER, 0},
                                            {"share", COLUMN_NUMBER, 1},
                                            {"object", COLUMN_CODE, 0},
                                            {"stack", COLUMN_CODE, 0}};
    const GArray *faults = view->summary->stack_faults;
    if (!faults->len)
        return;
    AUTO(grid) grid = grid_create(COLUMNS, G_N_ELEMENTS(COLUMNS));
    unsigned shown = to_show(view, faults, DEFAULT_FEW);
    for (unsigned i = 0; i < shown; i++) {
        const struct fault_sum *sum = &g_array_index(faults, struct fault_sum, i);
        g_autofree char *name = data_name(view->report->profile, sum->object, NULL);
        g_autofree char *stack = describe_stack(view->report->profile, sum->stack);
        grid_cell(grid, STYLE_STRONG, figure_count(sum->count).text);
        grid_cell(grid, STYLE_PLAIN, figure_whole_percent(sum->share).text);
        grid_cell(grid, STYLE_CODE, name);
        grid_cell(grid, STYLE_PLAIN, stack);
    }
    page_heading(view->page, "Page faults");
    grid_print(grid, view->page);
    wording_left_out(view->page, shown, faults->len);
}

static void print_placement(const struct view *view, const struct data_item *item)
{
    static const struct column COLUMNS[] = {{"thread", COLUMN_NUMBER, 0},
                                            {"node", COLUMN_NUMBER, 0},
                                            {"~accesses", COLUMN_NUMBER, 0},
                                            {"~remote", COLUMN_NUMBER, 0},
                                            {"~latency", COLUMN_NUMBER, 1}};
    AUTO(grid) grid = grid_create(COLUMNS, G_N_ELEMENTS(COLUMNS));
    unsigned shown = to_show(view, item->threads, DEFAULT_ROWS);
    for (unsigned i = 0; i < shown; i++) {
        const struct thread_use *thread = &g_array_index(item->threads, struct thread_use, i);
        g_autofree char *tid = g_strdup_printf("%u", thread->tid);
        grid_cell(grid, STYLE_PLAIN, tid);
        grid_cell(grid, STYLE_PLAIN,
                  figure_count(thread->node < 0 ? NAN : (double)thread->node).text);
        grid_cell(grid, STYLE_PLAIN, figure_percent(thread->figures.accesses).text);
        grid_cell(grid, STYLE_STRONG, figure_whole_percent(thread->figures.remote).text);
        grid_cell(grid, STYLE_PLAIN, figure_nanoseconds(thread->figures.latency_ns).text);
    }
    page_gap(view->page);
    page_wrap(view->page, 0, STYLE_CODE, "%s", item->name);
    page_wrap(view->page, 0, STYLE_PLAIN, ": ~%s remote",
              figure_whole_percent(item->figures.remote).text);
    if (item->first_toucher) {
        g_autofree char *stack = describe_stack(view->report->profile, item->first_toucher->stack);
        page_wrap(view->page, 0, STYLE_PLAIN, "; thread %u touched ~%s of it first, in %s",
                  item->first_toucher->tid, figure_whole_percent(item->first_toucher->share).text,
                  stack);
    }
    page_end_line(view->page);
    grid_print(grid, view->page);
    wording_left_out(view->page, shown, item->threads->len);
}

static void print_nodes(const struct view *view)
{
    const struct memory_summary *summary = view->summary;
    if (summary->node_count < 2)
        return;
    page_heading(view->page, "Memory nodes");
    if (isnan(summary->whole.remote))
        page_paragraph(
            view->page, 0, STYLE_PLAIN,
            "The kernel would not say where the pages lay: the threads ended first, or a container "
            "forbids move_pages.");
    else
        page_paragraph(
            view->page, 0, STYLE_PLAIN,
            "The machine has %u. ~%s of accesses were to pages on another node than the thread's.",
            summary->node_count, figure_whole_percent(summary->whole.remote).text);
    unsigned shown = 0;
    for (unsigned i = 0; i < summary->items->len && shown < (view->report->limit ?: DEFAULT_FEW);
         i++) {
        const struct data_item *item = &g_array_index(summary->items, struct data_item, i);
        if (item->figures.remote > 0) {
            print_placement(view, item);
            shown++;
        }
    }
}

void memory_print(struct page *page, const struct report *report,
                  const struct memory_summary *summary)
{
    struct view view = {page, report, summary};
    if (report->function) {
        wording_heading(page, "Data of ", report->function, "");
        wording_function_figures(page, report);
    }
    if (summary->items->len) {
        print_regions(&view);
        print_items(&view);
        memory_print_charts(page, report, summary);
        if (!summary->measured && data_samples_has(report->profile, true))
            page_paragraph(page, 0, STYLE_FAINT,
                           "The hardware sampled accesses too: --basis measured shows their levels "
                           "and latencies.");
    } else {
        page_gap(page);
        page_paragraph(
            page, 0, STYLE_PLAIN, "No accesses were sampled%s. %s.",
            report->function ? " in this function" : "",
            report->profile->filter.basis == BASIS_MEASURED
                ? "The hardware's samples need PEBS or IBS: see `stallmap machine`"
            : report->profile->run.traits & RUN_IMPORTED ? "`perf mem record` samples them"
            : !g_str_equal(report->profile->run.architecture, "x86_64")
                ? "Only bursts see them"
                : "Only bursts see them: record a longer run, without --no-trace or --exact");
    }
    print_shared_lines(&view);
    print_nodes(&view);
    print_faults(&view);
    report_notices(page, report);
}
