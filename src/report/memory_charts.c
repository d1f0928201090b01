#include "base/order.h"
#include "report/bars.h"
#include "report/figure.h"
#include "report/memory.h"
#include "report/wording.h"

#include <inttypes.h>
#include <math.h>

enum {
    CHARTED_ITEMS = 3,
    FEW_BURSTS = 10,
    DEFAULT_BARS = 8,
    DEFAULT_BINS = 30
};

static const double WORTH_A_CHART = 0.05; /* of the accesses or of the run's time */

static void print_title(struct page *page, const char *title, const char *subject)
{
    page_gap(page);
    page_wrap(page, 0, STYLE_STRONG, "%s", title);
    page_paragraph(page, 0, STYLE_PLAIN, "%s", subject);
}

static void print_strides(struct page *page, const struct report *report,
                          const struct data_item *item)
{
    const struct data_shape *shape = &item->shape;
    if (isnan(shape->irregular))
        return;
    AUTO(bars) bars = bars_create("stride, bytes", "~accesses");
    unsigned shown = MIN(shape->strides->len, report->limit ?: DEFAULT_BARS);
    for (unsigned i = 0; i < shown; i++) {
        const struct stride_share *stride = &g_array_index(shape->strides, struct stride_share, i);
        g_autofree char *label = g_strdup_printf("%" PRId64, stride->bytes);
        bars_add(bars, label, figure_percent(stride->share).text, stride->share);
    }
    if (shape->irregular > 0)
        bars_add(bars, "irregular", figure_percent(shape->irregular).text, shape->irregular);
    print_title(page, "Strides in ", item->name);
    bars_print(bars, page);
    wording_left_out(page, shown, shape->strides->len);
}

static int compare_offsets(const void *left, const void *right)
{
    const struct field_share *a = left, *b = right;
    return rising(a->offset, b->offset);
}

static void print_fields(struct page *page, const struct report *report,
                         const struct data_item *item)
{
    const struct data_shape *shape = &item->shape;
    if (!shape->fields->len)
        return;
    unsigned shown = MIN(shape->fields->len, report->limit ?: DEFAULT_BARS);
    g_autoptr(GArray) fields = g_array_set_size(g_array_copy(shape->fields), shown);
    g_array_sort(fields, compare_offsets);
    AUTO(bars) bars = bars_create("offset, bytes", "~accesses");
    for (unsigned i = 0; i < shown; i++) {
        const struct field_share *field = &g_array_index(fields, struct field_share, i);
        g_autofree char *label =
            g_strdup_printf("%-4" PRIu64 " %s", field->offset, field->name ?: "");
        bars_add(bars, label, figure_percent(field->share).text, field->share);
    }
    print_title(page, "Fields of ", item->name);
    bars_print(bars, page);
    wording_left_out(page, shown, shape->fields->len);
    page_wrap(page, 0, STYLE_FAINT, "Elements are %" PRIu64 " bytes%s.", shape->element_bytes,
              shape->type ? ""
              : shape->anchored
                  ? ", going by the strides"
                  : ", going by the strides; offsets count from the first field used");
    if (isfinite(item->figures.line_bytes))
        page_wrap(page, 0, STYLE_FAINT, " About %.0f of each fetched line's %d bytes are used.",
                  item->figures.line_bytes, DATA_LINE_BYTES);
    page_end_line(page);
}

static void print_working_set(struct page *page, const struct working_set *set)
{
    static const char *const GROUNDS[WORKING_METHOD_COUNT] = {
        [WORKING_RECAPTURE] = "how often they met the same lines again",
        [WORKING_EXTENT] = "the range that those lines span, and how densely",
        [WORKING_FLOW] = "the rate at which they met lines",
        [WORKING_FAULTS] = "the pages that the program touched first, and how densely"};
    if (!set->windows->len)
        return;
    AUTO(bars) bars = bars_create("time, seconds", "~touched");
    for (unsigned i = 0; i < set->windows->len; i++) {
        const struct working_window *window =
            &g_array_index(set->windows, struct working_window, i);
        g_autofree char *label = g_strdup_printf("%.2f to %.2f", window->from, window->to);
        bars_add(bars, label, figure_bytes(window->bytes).text, window->bytes);
    }
    print_title(page, "Working set: ~", figure_bytes(set->bytes).text);
    bars_print(bars, page);
    page_paragraph(page, 0, STYLE_FAINT, "%u burst%s saw %s of it. The whole is estimated from %s.",
                   set->bursts, plural(set->bursts), figure_bytes(set->seen_bytes).text,
                   GROUNDS[set->method]);
    if (set->bursts < FEW_BURSTS)
        page_paragraph(page, 0, STYLE_WARNING,
                       "With so few bursts it may be far larger. Record a longer run, or on a "
                       "quieter machine.");
}

static void print_latency(struct page *page, const struct report *report,
                          const struct memory_summary *summary)
{
    if (!summary->bins->len)
        return;
    AUTO(bars) bars = bars_create("latency, cycles", summary->measured ? "loads" : "~loads");
    unsigned shown = MIN(summary->bins->len, report->limit ?: DEFAULT_BINS);
    for (unsigned i = 0; i < shown; i++) {
        const struct latency_bin *bin = &g_array_index(summary->bins, struct latency_bin, i);
        g_autofree char *label = g_strdup_printf("%.0f to %.0f", bin->from, bin->to - 1);
        bars_add(bars, label, figure_percent(bin->share).text, bin->share);
    }
    g_autofree char *time =
        g_strdup_printf(" (%s)", figure_nanoseconds(summary->whole.latency_ns).text);
    g_autofree char *mean =
        g_strdup_printf("%s%s cycles%s on average", summary->measured ? "" : "~",
                        figure_number(summary->whole.latency_cycles).text,
                        isnan(summary->whole.latency_ns) ? "" : time);
    print_title(page, "Load latency: ", mean);
    bars_print(bars, page);
    wording_left_out(page, shown, summary->bins->len);
}

void memory_print_charts(struct page *page, const struct report *report,
                         const struct memory_summary *summary)
{
    unsigned charted = 0;
    for (unsigned i = 0; i < summary->items->len && charted < (report->limit ?: CHARTED_ITEMS);
         i++) {
        const struct data_item *item = &g_array_index(summary->items, struct data_item, i);
        bool large = item->figures.accesses >= WORTH_A_CHART && item->region != REGION_STACK;
        if (!large && !(item->figures.stall >= WORTH_A_CHART) && report->limit != UINT_MAX &&
            summary->items->len > 1)
            continue;
        print_strides(page, report, item);
        print_fields(page, report, item);
        charted++;
    }
    print_working_set(page, &summary->working_set);
    print_latency(page, report, summary);
}
