#include "report/branches.h"

#include "report/figure.h"
#include "report/grid.h"
#include "report/wording.h"

#include <inttypes.h>
#include <math.h>

enum {
    DEFAULT_ROWS = 12,
    DEFAULT_PATHS = 5,
    INDENT = 3,
};

struct view {
    struct page *page;
    const struct report *report;
    const struct flow_summary *flow;
    const char *mark; /* of an estimated count */
};

static unsigned to_show(const struct view *view, const GArray *rows, unsigned usual)
{
    return MIN(rows->len, view->report->limit ?: usual);
}

static struct figure figure_of(const struct view *view, double count)
{
    return view->flow->exact && count < 0x1p63 ? figure_exact((uint64_t)llround(count))
                                               : figure_count(count);
}

/** Fills three cells: the function, unless the view has only one; the address; and the line. */
static void add_place(const struct view *view, struct grid *grid, struct flow_place place)
{
    g_autofree char *address = g_strdup_printf("%#" PRIx64, place.function->address + place.offset);
    g_autofree char *position = wording_position(profile_source_at(place.function, place.offset));
    grid_cell(grid, STYLE_PLAIN, view->report->function ? "" : place.function->name);
    grid_cell(grid, STYLE_FAINT, address);
    grid_cell(grid, STYLE_PLAIN, position);
}

#define PLACE_COLUMNS                                                                              \
    {"function", COLUMN_SYMBOL, 1}, {"address", COLUMN_LABEL, 3},                                  \
    {                                                                                              \
        "line", COLUMN_PATH, 2                                                                     \
    }

static void finish_table(const struct view *view, struct grid *grid, unsigned shown,
                         const GArray *rows)
{
    if (shown)
        grid_print(grid, view->page);
    else
        page_paragraph(view->page, 0, STYLE_PLAIN, "None seen.");
    wording_left_out(view->page, shown, rows->len);
}

static char *describe_edge(const struct flow_edge *edge)
{
    const struct profile_function *from = edge->from.function, *to = edge->to.function;
    g_autofree char *text = profile_instruction_at(from, edge->from.offset);
    if (edge->kind < BRANCH_INDIRECT_JUMP && to == from)
        return g_strdup(text);
    if (edge->kind < BRANCH_INDIRECT_JUMP)
        text[strcspn(text, " ")] = '\0';
    if (to == from)
        return g_strdup_printf("%s, to %#" PRIx64, text, to->address + edge->to.offset);
    return g_strdup_printf("%s%s %s", text, edge->kind < BRANCH_INDIRECT_JUMP ? "" : ", to",
                           to ? to->name : "[unknown]");
}

static void print_edges(const struct view *view)
{
    g_autofree char *count = g_strconcat(view->mark, "count", NULL),
                    *share = g_strconcat(view->mark, "taken", NULL);
    const struct column columns[] = {{count, COLUMN_NUMBER, 0},
                                     {share, COLUMN_NUMBER, 0},
                                     {"~missed", COLUMN_NUMBER, 0},
                                     PLACE_COLUMNS,
                                     {"branch", COLUMN_CODE, 0}};
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    const GArray *edges = view->flow->edges;
    unsigned shown = to_show(view, edges, 2 * DEFAULT_ROWS);
    for (unsigned i = 0; i < shown; i++) {
        const struct flow_edge *edge = &g_array_index(edges, struct flow_edge, i);
        g_autofree char *branch = describe_edge(edge);
        grid_cell(grid, STYLE_STRONG, figure_of(view, edge->count).text);
        grid_cell(grid, STYLE_PLAIN, figure_percent(edge->share).text);
        grid_cell(grid, edge->mispredict_rate >= 0.05 ? STYLE_HOT : STYLE_PLAIN,
                  figure_percent(edge->mispredict_rate).text);
        add_place(view, grid, edge->from);
        grid_cell(grid, STYLE_CODE, branch);
    }
    page_heading(view->page, "Taken branches");
    finish_table(view, grid, shown, edges);
    if (shown)
        page_paragraph(view->page, 0, STYLE_FAINT,
                       "taken: how often the branch went this way. missed: how often it was "
                       "mispredicted, whichever way it went.");
}

static void print_loops(const struct view *view)
{
    g_autofree char *turns = g_strconcat(view->mark, "turns", NULL),
                    *trips = g_strconcat(view->mark, "each time", NULL);
    const struct column columns[] = {
        {turns, COLUMN_NUMBER, 0}, {trips, COLUMN_NUMBER, 0}, PLACE_COLUMNS};
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    const GArray *loops = view->flow->loops;
    unsigned shown = to_show(view, loops, DEFAULT_ROWS / 2);
    for (unsigned i = 0; i < shown; i++) {
        const struct flow_loop *loop = &g_array_index(loops, struct flow_loop, i);
        grid_cell(grid, STYLE_STRONG, figure_of(view, loop->turns).text);
        grid_cell(grid, STYLE_PLAIN,
                  (loop->trips < 1000 ? figure_number : figure_count)(loop->trips).text);
        add_place(view, grid, loop->head);
    }
    page_heading(view->page, "Loops");
    finish_table(view, grid, shown, loops);
}

static void print_blocks(const struct view *view)
{
    g_autofree char *runs = g_strconcat(view->mark, "runs", NULL);
    const struct column columns[] = {{"of run", COLUMN_NUMBER, 0},
                                     {runs, COLUMN_NUMBER, 0},
                                     {"~cycles", COLUMN_NUMBER, 0},
                                     {"instr", COLUMN_NUMBER, 0},
                                     PLACE_COLUMNS};
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    const GArray *blocks = view->flow->blocks;
    unsigned shown = to_show(view, blocks, DEFAULT_ROWS);
    for (unsigned i = 0; i < shown; i++) {
        const struct flow_block *block = &g_array_index(blocks, struct flow_block, i);
        grid_cell(grid, STYLE_STRONG, figure_percent(block->time).text);
        grid_cell(grid, STYLE_PLAIN, figure_of(view, block->executions).text);
        grid_cell(grid, STYLE_PLAIN, figure_number(block->cycles).text);
        grid_cell(grid, STYLE_PLAIN, figure_exact(block->instructions).text);
        add_place(view, grid, block->start);
    }
    page_heading(view->page, "Basic blocks, without what they call");
    finish_table(view, grid, shown, blocks);
}

/** "a.c:3 4 9, b.h:12, a.c:10", and the blocks' addresses if the lines show no route. */
static char *describe_route(const struct flow_path *path)
{
    GString *text = g_string_new(NULL);
    const char *file = "";
    for (unsigned i = 0; i < path->lines->len; i++) {
        const struct source_frame *line =
            g_array_index(path->lines, const struct source_frame *, i);
        if (i && g_str_equal(line->file, file))
            g_string_append_printf(text, " %u", line->line);
        else
            g_string_append_printf(text, "%s%s:%u", i ? ", " : "", path_base(line->file),
                                   line->line);
        file = line->file;
    }
    for (unsigned i = 0; path->lines->len < 2 && i < path->blocks->len; i++)
        g_string_append_printf(text, "%s%#" PRIx64, text->len ? " " : "",
                               path->function->address + g_array_index(path->blocks, uint32_t, i));
    return g_string_free(text, false);
}

static void print_paths(const struct view *view)
{
    struct page *page = view->page;
    const GArray *paths = view->flow->paths;
    unsigned shown = to_show(view, paths, DEFAULT_PATHS);
    page_heading(view->page, "Hot paths (estimated)");
    for (unsigned i = 0; i < shown; i++) {
        const struct flow_path *path = &g_array_index(paths, struct flow_path, i);
        g_autofree char *route = describe_route(path);
        page_put(page, STYLE_PLAIN, "%u. ", i + 1);
        page_symbol(page, STYLE_STRONG, path->function->name, page->width / 3);
        page_paragraph(page, INDENT, STYLE_PLAIN,
                       ": %s of its paths, %s of the run; %u instructions in %s cycles",
                       figure_rough_percent(path->share).text,
                       figure_rough_percent(path->time).text, path->instructions,
                       figure_number(path->cycles).text);
        page_paragraph(page, INDENT, STYLE_CODE, "%s", route);
    }
    if (!shown)
        page_paragraph(page, 0, STYLE_PLAIN, "None seen. Only bursts see whole paths.");
    wording_left_out(page, shown, paths->len);
}

void branches_print(struct page *page, const struct report *report, const struct flow_summary *flow)
{
    struct view view = {page, report, flow, flow->exact ? "" : "~"};
    if (report->function) {
        wording_heading(page, "Branches of ", report->function, "");
        wording_function_figures(page, report);
    }
    if (report->profile->run.traits & RUN_IMPORTED && !flow->exact) {
        page_paragraph(page, 0, STYLE_PLAIN,
                       "The file has no branch records. `perf record -b` takes them, where the CPU "
                       "can; stallmap's own recordings need none.");
        return;
    }
    print_edges(&view);
    print_loops(&view);
    print_blocks(&view);
    print_paths(&view);
    report_notices(page, report);
}
