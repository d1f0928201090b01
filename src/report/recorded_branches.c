#include "report/recorded_branches.h"

#include "report/figure.h"
#include "report/grid.h"
#include "report/wording.h"

#include <inttypes.h>
#include <math.h>

enum {
    DEFAULT_EDGES = 24,
    DEFAULT_BLOCKS = 12,
    DEFAULT_LOOPS = 6,
    DEFAULT_PATHS = 8,
};

static const double OFTEN_MISSED = 0.05;

static void add_address(struct grid *grid, const struct profile_location *location)
{
    g_autofree char *address = g_strdup_printf("0x%" PRIx64, location->address);
    grid_cell(grid, STYLE_FAINT, address);
}

/** Fills three cells: the function, unless the view has only one; the line; and the address. */
static void add_place(struct grid *grid, const struct report *report,
                      const struct profile_location *location)
{
    g_autofree char *position = wording_position(recorded_source(location));
    grid_cell(grid, STYLE_PLAIN, report->function ? "" : location->function->name);
    grid_cell(grid, STYLE_PLAIN, position);
    add_address(grid, location);
}

static void print_table(struct page *page, const char *title, struct grid *grid, unsigned shown,
                        unsigned count, const char *key)
{
    page_heading(page, title);
    if (!shown) {
        page_paragraph(page, 0, STYLE_PLAIN, "None seen.");
        return;
    }
    grid_print(grid, page);
    wording_left_out(page, shown, count);
    page_paragraph(page, 0, STYLE_FAINT, "%s", key);
}

static void print_edges(struct page *page, const struct report *report, const GArray *edges)
{
    static const struct column COLUMNS[] = {
        {"records", COLUMN_NUMBER, 0},  {"taken", COLUMN_NUMBER, 2}, {"missed", COLUMN_NUMBER, 0},
        {"function", COLUMN_SYMBOL, 1}, {"line", COLUMN_PATH, 3},    {"from", COLUMN_LABEL, 0},
        {"to", COLUMN_LABEL, 2},        {"in", COLUMN_SYMBOL, 4}};
    AUTO(grid) grid = grid_create(COLUMNS, G_N_ELEMENTS(COLUMNS));
    unsigned shown = MIN(edges->len, report->limit ?: DEFAULT_EDGES);
    for (unsigned i = 0; i < shown; i++) {
        const struct recorded_edge *edge = &g_array_index(edges, struct recorded_edge, i);
        grid_cell(grid, STYLE_STRONG, figure_exact(edge->count).text);
        grid_cell(grid, STYLE_PLAIN, figure_percent(edge->share).text);
        grid_cell(grid, edge->mispredict_rate >= OFTEN_MISSED ? STYLE_HOT : STYLE_PLAIN,
                  figure_percent(edge->mispredict_rate).text);
        add_place(grid, report, edge->from);
        add_address(grid, edge->to);
        grid_cell(grid, STYLE_PLAIN,
                  edge->to->function == edge->from->function ? "" : edge->to->function->name);
    }
    print_table(
        page, "Taken branches (measured)", grid, shown, edges->len,
        "records: how often the hardware recorded it, which is far less often than it ran. "
        "taken: how often the branch went this way. missed: how many of these were mispredicted.");
}

static void print_blocks(struct page *page, const struct report *report, const GArray *blocks)
{
    static const struct column COLUMNS[] = {
        {"share", COLUMN_NUMBER, 0}, {"records", COLUMN_NUMBER, 0},  {"cycles", COLUMN_NUMBER, 0},
        {"instr", COLUMN_NUMBER, 4}, {"function", COLUMN_SYMBOL, 1}, {"line", COLUMN_PATH, 2},
        {"from", COLUMN_LABEL, 0},   {"to", COLUMN_LABEL, 3}};
    AUTO(grid) grid = grid_create(COLUMNS, G_N_ELEMENTS(COLUMNS));
    unsigned shown = MIN(blocks->len, report->limit ?: DEFAULT_BLOCKS);
    for (unsigned i = 0; i < shown; i++) {
        const struct recorded_block *block = &g_array_index(blocks, struct recorded_block, i);
        grid_cell(grid, STYLE_STRONG, figure_percent(block->time).text);
        grid_cell(grid, STYLE_PLAIN, figure_exact(block->count).text);
        grid_cell(grid, STYLE_PLAIN, figure_number(block->cycles).text);
        grid_cell(grid, STYLE_PLAIN,
                  isnan(block->instructions) ? "" : figure_count(block->instructions).text);
        add_place(grid, report, block->first);
        add_address(grid, block->last);
    }
    print_table(page, "Blocks between taken branches (measured)", grid, shown, blocks->len,
                "share: of the cycles of all recorded blocks. cycles: for one execution, on CPUs "
                "that count them.");
}

static void print_loops(struct page *page, const struct report *report, const GArray *loops)
{
    static const struct column COLUMNS[] = {{"records", COLUMN_NUMBER, 0},
                                            {"~trips", COLUMN_NUMBER, 0},
                                            {"function", COLUMN_SYMBOL, 1},
                                            {"line", COLUMN_PATH, 2},
                                            {"head", COLUMN_LABEL, 0}};
    AUTO(grid) grid = grid_create(COLUMNS, G_N_ELEMENTS(COLUMNS));
    unsigned shown = MIN(loops->len, report->limit ?: DEFAULT_LOOPS);
    for (unsigned i = 0; i < shown; i++) {
        const struct recorded_loop *loop = &g_array_index(loops, struct recorded_loop, i);
        grid_cell(grid, STYLE_STRONG, figure_exact(loop->count).text);
        grid_cell(grid, STYLE_PLAIN, figure_number(loop->trips).text);
        add_place(grid, report, loop->head);
    }
    print_table(page, "Loops (measured)", grid, shown, loops->len,
                "trips: turns for each recorded entry, which is rough for a long loop.");
}

/** By line where there are lines, else by address. */
static char *word_path(const struct recorded_path *path)
{
    GString *text = g_string_new(NULL);
    const struct source_frame *first = recorded_source(recorded_path_start(path));
    for (unsigned i = 0; i < path->blocks->len; i++) {
        const struct profile_location *block = path->blocks->pdata[i];
        const struct source_frame *source = recorded_source(block);
        g_autofree char *position = wording_position(source);
        g_string_append(text, i ? " > " : "");
        if (!source || !source->line)
            g_string_append_printf(text, "0x%" PRIx64, block->address);
        else if (i && first && source->file == first->file)
            g_string_append_printf(text, "%u", source->line);
        else
            g_string_append(text, position);
    }
    return g_string_free(text, false);
}

static void print_paths(struct page *page, const struct report *report, const GArray *paths)
{
    static const struct column COLUMNS[] = {{"records", COLUMN_NUMBER, 0},
                                            {"share", COLUMN_NUMBER, 0},
                                            {"cycles", COLUMN_NUMBER, 2},
                                            {"function", COLUMN_SYMBOL, 1},
                                            {"path", COLUMN_WRAPPED, 0}};
    AUTO(grid) grid = grid_create(COLUMNS, G_N_ELEMENTS(COLUMNS));
    unsigned shown = MIN(paths->len, report->limit ?: DEFAULT_PATHS);
    for (unsigned i = 0; i < shown; i++) {
        const struct recorded_path *path = &g_array_index(paths, struct recorded_path, i);
        g_autofree char *text = word_path(path);
        grid_cell(grid, STYLE_STRONG, figure_exact(path->count).text);
        grid_cell(grid, STYLE_PLAIN, figure_percent(path->share).text);
        grid_cell(grid, STYLE_PLAIN, figure_number(path->cycles).text);
        grid_cell(grid, STYLE_PLAIN,
                  report->function ? "" : recorded_path_start(path)->function->name);
        grid_cell(grid, STYLE_PLAIN, text);
    }
    print_table(
        page, "Hot paths (measured)", grid, shown, paths->len,
        "path: where it starts, and where each taken branch leads. share: of its function's "
        "recorded paths; one must fit a sample's records, so long ones are seen too seldom.");
}

void recorded_branches_print(struct page *page, const struct report *report,
                             const struct recorded_flow *flow)
{
    if (report->function) {
        wording_heading(page, "Branches of ", report->function, "");
        wording_function_figures(page, report);
    }
    print_edges(page, report, flow->edges);
    print_blocks(page, report, flow->blocks);
    if (flow->paths->len) {
        print_loops(page, report, flow->loops);
        print_paths(page, report, flow->paths);
    } else if (flow->blocks->len) {
        page_paragraph(page, 0, STYLE_FAINT,
                       "No loop or path was recorded whole in a function with a symbol.");
    }
    if (report->profile->rates->len)
        page_paragraph(page, 0, STYLE_FAINT,
                       "--basis estimated shows what bursts saw: counts for the whole run, and "
                       "longer loops and paths.");
    if (report->profile->branches.partial)
        page_paragraph(
            page, 0, STYLE_PLAIN,
            "Only some kinds of branch were recorded. Blocks need all: `perf record -b`.");
    report_sampling_notices(page, report);
}
