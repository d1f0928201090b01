#include "report/heap.h"

#include "base/order.h"
#include "report/figure.h"
#include "report/fit.h"
#include "report/grid.h"
#include "report/notices.h"
#include "report/wording.h"

#include <math.h>

enum {
    SITE_ROWS = 12,
    STACK_ROWS = 5,
    STACK_FRAMES = 8,
    NAME_WIDTH = 48,
    CHART_ROWS = 5,
    CHART_COLUMNS = 60,
    AXIS_WIDTH = 11
};

const char *const HEAP_ORDER_NAMES[] = {"bytes", "allocations", "peak", "leaked", "short-lived"};

#define SITE_COLUMNS(mark)                                                                         \
    {                                                                                              \
        {mark "bytes", COLUMN_NUMBER, 0}, {"+/-", COLUMN_NUMBER, 3},                               \
            {mark "allocations", COLUMN_NUMBER, 0}, {mark "short-lived", COLUMN_NUMBER, 2},        \
            {mark "at peak", COLUMN_NUMBER, 1}, {mark "leaked", COLUMN_NUMBER, 1},                 \
            {"function", COLUMN_SYMBOL, 0}, {"mostly at", COLUMN_PATH, 4},                         \
    }
static const struct column EXACT_COLUMNS[] = SITE_COLUMNS("");
static const struct column SAMPLED_COLUMNS[] = SITE_COLUMNS("~");

GPtrArray *heap_notices(const struct profile *profile)
{
    GPtrArray *texts = g_ptr_array_new();
    if (!profile->complete)
        g_ptr_array_add(texts,
                        "the recording is incomplete, so the sums cover only an earlier part "
                        "of the run");
    for (unsigned i = 0; i < profile->notices->len; i++) {
        struct event_notice notice = g_array_index(profile->notices, struct event_notice, i);
        if (notice.topic == NOTICE_HEAP)
            g_ptr_array_add(texts, (char *)notice.text);
    }
    return texts;
}

bool heap_was_asked_for(const struct profile *profile)
{
    g_autoptr(GPtrArray) notices = heap_notices(profile);
    return profile->heap || notices->len > !profile->complete;
}

static struct figure count_of(const struct profile_heap *heap, uint64_t count)
{
    return heap->last.exact ? figure_exact(count) : figure_count((double)count);
}

static struct figure size_of(uint64_t bytes)
{
    return figure_bytes((double)bytes);
}

static struct figure leaked_of(const struct profile_heap *heap, const struct event_heap_stack *sum)
{
    return figure_bytes(heap->last.leaks_known ? (double)sum->leaked_bytes : NAN);
}

static void print_totals(struct page *page, const struct profile *profile)
{
    const struct profile_heap *heap = profile->heap;
    const char *mark = heap->last.exact ? "" : "~";
    page_put(page, STYLE_STRONG, "Heap:");
    page_tab(page, page->column + 1);
    page_paragraph(page, page->column, STYLE_PLAIN,
                   "%s%s in %s%s allocation%s; peak %s%s at %s; leaked %s%s (%s)", mark,
                   size_of(heap->sum.bytes).text, mark, count_of(heap, heap->sum.allocations).text,
                   plural(heap->sum.allocations), mark, size_of(heap->last.peak_bytes).text,
                   figure_seconds(profile_seconds_at(profile, heap->last.peak_time)).text,
                   heap->last.leaks_known ? mark : "", leaked_of(heap, &heap->sum).text,
                   heap->last.exact ? "measured" : "estimated from a sample");
}

void heap_print_lead(struct page *page, const struct report *report)
{
    if (report->profile->heap)
        print_totals(page, report->profile);
}

static void print_chart(struct page *page, const struct profile *profile)
{
    const struct event_heap *last = &profile->heap->last;
    size_t columns = MIN(CHART_COLUMNS, page->width - AXIS_WIDTH - 2);
    uint64_t highs[CHART_COLUMNS];
    heap_highs(profile, highs, columns);
    page_heading(page, "Live bytes over time");
    for (int row = CHART_ROWS; row > 0; row--) {
        page_put(page, STYLE_FAINT, "%*s |", AXIS_WIDTH - 2,
                 row == CHART_ROWS ? size_of(last->peak_bytes).text : "");
        for (size_t i = 0; i < columns; i++) {
            double fill = (double)highs[i] / (double)last->peak_bytes * CHART_ROWS - (row - 1);
            page_put(page, STYLE_PLAIN, "%c", fill > 0.75 ? '#' : fill > 0.25 ? '.' : ' ');
        }
        page_end_line(page);
    }
    g_autofree char *axis = g_strnfill(columns, '-');
    page_put(page, STYLE_FAINT, "%*s +%s", AXIS_WIDTH - 2, "0", axis);
    page_end_line(page);
    page_put(page, STYLE_FAINT, "%*s%*s", AXIS_WIDTH + 1, "0", (int)columns - 1,
             figure_seconds(profile_seconds_at(profile, last->time)).text);
    page_end_line(page);
}

static uint64_t key_of(const struct event_heap_stack *sum, enum heap_order order)
{
    return (uint64_t[]){sum->bytes, sum->allocations, sum->peak_bytes, sum->leaked_bytes,
                        sum->short_lived}[order];
}

static int compare_by(const void *left, const void *right, void *order)
{
    uint64_t a = key_of(*(void *const *)left, *(enum heap_order *)order);
    uint64_t b = key_of(*(void *const *)right, *(enum heap_order *)order);
    return falling(a, b);
}

static char *position_of(const struct profile_location *location)
{
    bool known = location && location->frame_count;
    return wording_position(known ? &location->frames[location->frame_count - 1] : NULL);
}

static char *describe_callers(const struct profile *profile, uint32_t stack, unsigned most)
{
    GString *text = g_string_new(NULL);
    heap_frame(profile, stack, &stack);
    for (unsigned i = 0; stack && i < most; i++) {
        const struct profile_location *location = heap_frame(profile, stack, &stack);
        g_autofree char *name = fit_symbol(location->function->name, NAME_WIDTH);
        g_autofree char *position = position_of(location);
        g_string_append_printf(text, "%s< %s", i ? " " : "", name);
        if (*position)
            g_string_append_printf(text, " (%s)", position);
        if (g_str_equal(name, "main"))
            stack = 0;
    }
    return g_string_free(g_string_append(text, stack ? " < .." : ""), false);
}

static void add_row(struct grid *grid, const struct profile *profile,
                    const struct event_heap_stack *sum)
{
    const struct profile_heap *heap = profile->heap;
    const struct profile_location *location = heap_frame(profile, sum->stack, NULL);
    g_autofree char *position = position_of(location);
    grid_cell(grid, STYLE_STRONG, size_of(sum->bytes).text);
    grid_cell(grid, STYLE_FAINT,
              heap->last.exact ? "" : figure_whole_percent(heap_margin(sum)).text);
    grid_cell(grid, STYLE_PLAIN, count_of(heap, sum->allocations).text);
    grid_cell(grid, STYLE_PLAIN, count_of(heap, sum->short_lived).text);
    grid_cell(grid, STYLE_PLAIN, size_of(sum->peak_bytes).text);
    grid_cell(grid, STYLE_PLAIN, leaked_of(heap, sum).text);
    grid_cell(grid, STYLE_PLAIN, location ? location->function->name : "[unknown]");
    grid_cell(grid, STYLE_FAINT, position);
}

/** `sums` holds those of sites, or with `are_stacks` those of single stacks. */
static void print_table(struct page *page, const struct report *report, GPtrArray *sums,
                        enum heap_order order, bool are_stacks)
{
    const struct profile *profile = report->profile;
    g_ptr_array_sort_with_data(sums, compare_by, &order);
    unsigned count = sums->len;
    while (order != HEAP_BY_BYTES && count && !key_of(sums->pdata[count - 1], order))
        count--;
    unsigned rows = MIN(count, report->limit ?: are_stacks ? STACK_ROWS : SITE_ROWS);
    AUTO(grid)
    grid = grid_create(profile->heap->last.exact ? EXACT_COLUMNS : SAMPLED_COLUMNS,
                       G_N_ELEMENTS(EXACT_COLUMNS));
    page_gap(page);
    page_paragraph(page, 0, STYLE_STRONG, "%s, by %s%s", are_stacks ? "Stacks" : "Sites",
                   HEAP_ORDER_NAMES[order], rows ? "" : ": none");
    for (unsigned i = 0; i < rows; i++) {
        const struct event_heap_stack *sum = sums->pdata[i];
        add_row(grid, profile, sum);
        g_autofree char *callers =
            describe_callers(profile, are_stacks ? sum->stack : 0,
                             report->limit == UINT_MAX ? UINT_MAX : STACK_FRAMES);
        if (*callers)
            grid_note(grid, 2, STYLE_HOT, callers);
    }
    if (rows)
        grid_print(grid, page);
    wording_left_out(page, rows, count);
}

static bool passes_through(const struct profile *profile, uint32_t stack,
                           const struct profile_function *function)
{
    while (stack)
        if (heap_frame(profile, stack, &stack)->function == function)
            return true;
    return false;
}

static void print_tables(struct page *page, const struct report *report, enum heap_order order)
{
    const struct profile *profile = report->profile;
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    g_autoptr(GPtrArray) stacks = g_ptr_array_new();
    for (unsigned i = 0; i < profile->heap->sites->len; i++) {
        struct heap_site *site = &g_array_index(profile->heap->sites, struct heap_site, i);
        g_ptr_array_add(sites, &site->sum);
        for (size_t j = 0; j < site->stack_count; j++)
            if (!report->function ||
                passes_through(profile, site->stacks[j].stack, report->function))
                g_ptr_array_add(stacks, (void *)&site->stacks[j]);
    }
    if (!report->function)
        print_table(page, report, sites, order, false);
    print_table(page, report, stacks, order, true);
}

void heap_print(struct page *page, const struct report *report, enum heap_order order)
{
    const struct profile *profile = report->profile;
    if (profile->heap) {
        print_totals(page, profile);
        if (profile->heap->last.peak_bytes && !report->function)
            print_chart(page, profile);
        print_tables(page, report, order);
    } else {
        page_paragraph(page, 0, STYLE_WARNING, "No heap figures: no allocator could be hooked.");
    }
    g_autoptr(GPtrArray) notices = heap_notices(profile);
    if (notices->len)
        page_gap(page);
    for (unsigned i = 0; i < notices->len; i++)
        notices_print_one(page, notices->pdata[i]);
}
