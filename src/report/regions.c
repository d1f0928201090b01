#include "report/regions.h"

#include "profile/regions.h"
#include "report/figure.h"
#include "report/grid.h"
#include "report/wording.h"

#include <math.h>

enum {
    DEFAULT_ROWS = 30,
    SUMMARY_ROWS = 6
};

static double share_of(const struct profile *profile, const struct profile_region *region,
                       uint64_t ns)
{
    return region->chosen ? profile_share(profile, ns) : NAN;
}

/** Indented below its parent, or its whole path where the parent has no row. */
static void add_name(struct grid *grid, const struct profile_region *region)
{
    int depth = 0;
    for (const struct profile_region *at = region;
         at->parent && at->parent->chosen == region->chosen; at = at->parent)
        depth++;
    g_autofree char *text =
        g_strdup_printf("%*s%s", 2 * MIN(depth, 16), "", depth ? region->name : region->path);
    grid_cell(grid, STYLE_PLAIN, text);
}

static void add_region(struct grid *grid, const struct profile *profile,
                       const struct profile_region *region)
{
    double wall_ns = region->tally.calls ? (double)region->tally.wall_ns : NAN;
    grid_cell(grid, STYLE_STRONG, figure_percent(share_of(profile, region, region->total_ns)).text);
    grid_cell(grid, STYLE_PLAIN, figure_percent(share_of(profile, region, region->self_ns)).text);
    grid_cell(grid, STYLE_PLAIN,
              region->tally.calls ? figure_exact(region->tally.calls).text : "-");
    grid_cell(grid, STYLE_PLAIN, figure_nanoseconds(wall_ns).text);
    grid_cell(grid, STYLE_PLAIN, figure_nanoseconds(wall_ns / (double)region->tally.calls).text);
    add_name(grid, region);
    grid_cell(grid, STYLE_FAINT, region->hottest ? region->hottest->name : "");
}

static int compare_hottest_first(const void *left, const void *right)
{
    const struct profile_region *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

/** The sort is stable, so a region still comes before those inside it. */
static GPtrArray *hottest_first(const struct profile *profile)
{
    GPtrArray *regions = g_ptr_array_copy((GPtrArray *)profile_regions(profile), NULL, NULL);
    g_ptr_array_sort(regions, compare_hottest_first);
    return regions;
}

/** The hottest, in the order of the tree. */
static GPtrArray *choose_rows(const struct profile *profile, unsigned most)
{
    const GPtrArray *all = profile_regions(profile);
    g_autoptr(GPtrArray) hottest = hottest_first(profile);
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < MIN(most, all->len); i++)
        g_hash_table_add(wanted, hottest->pdata[i]);
    GPtrArray *rows = g_ptr_array_new();
    for (unsigned i = 0; i < all->len; i++)
        if (g_hash_table_contains(wanted, all->pdata[i]))
            g_ptr_array_add(rows, all->pdata[i]);
    return rows;
}

static void print_times(struct page *page, const struct profile *profile, const GPtrArray *rows)
{
    static const struct column columns[] = {
        {"total", COLUMN_NUMBER, 0},
        {"self", COLUMN_NUMBER, 0},
        {"calls", COLUMN_NUMBER, 0},
        {"elapsed", COLUMN_NUMBER, 1},
        {"each", COLUMN_NUMBER, 2},
        {"region", COLUMN_CODE, 0},
        {"hottest function", COLUMN_SYMBOL, 3},
    };
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (unsigned i = 0; i < rows->len; i++)
        add_region(grid, profile, rows->pdata[i]);
    uint64_t outside = profile_regions_outside_ns(profile);
    struct figure share = figure_percent(profile_share(profile, outside));
    const char *cells[] = {share.text, share.text, "", "", "", "(in no region)", ""};
    for (unsigned i = 0; outside && i < G_N_ELEMENTS(cells); i++)
        grid_cell(grid, STYLE_FAINT, cells[i]);
    grid_print(grid, page);
}

static void add_count(struct grid *grid, const char *event, const struct board_count *count)
{
    double value = count ? board_value(count) : NAN, coverage = count ? board_coverage(count) : 0;
    struct figure figure =
        strcasestr(event, "clock") && (strcasestr(event, "task-") || strcasestr(event, "cpu-"))
            ? figure_nanoseconds(value)
            : figure_count(value);
    g_autofree char *scaled =
        g_strdup_printf("~%s (%s)", figure.text, figure_whole_percent(coverage).text);
    grid_cell(grid, STYLE_PLAIN, coverage > 0 && coverage < 1 ? scaled : figure.text);
}

static const struct region_tally *tally_at(const GPtrArray *rows, unsigned index)
{
    return &((const struct profile_region *)rows->pdata[index])->tally;
}

static void print_counts(struct page *page, const struct profile *profile, const GPtrArray *rows)
{
    struct column columns[1 + BOARD_EVENTS] = {{"region", COLUMN_CODE, 0}};
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned count = 1;
    for (unsigned i = 0; i < rows->len; i++) {
        const struct region_tally *tally = tally_at(rows, i);
        for (unsigned j = 0; j < tally->count && count < G_N_ELEMENTS(columns); j++) {
            const char *event = tally->counts[j].event;
            if (g_hash_table_add(seen, (void *)event))
                columns[count++] = (struct column){event, COLUMN_NUMBER, 0};
        }
    }
    if (count == 1)
        return;
    AUTO(grid) grid = grid_create(columns, count);
    for (unsigned i = 0; i < rows->len; i++) {
        add_name(grid, rows->pdata[i]);
        for (unsigned j = 1; j < count; j++)
            add_count(grid, columns[j].title,
                      region_tally_find(tally_at(rows, i), columns[j].title));
    }
    page_gap(page);
    page_put(page, STYLE_STRONG, "Counts by region");
    page_paragraph(page, 0, STYLE_PLAIN,
                   " (measured; ~ is scaled up from the share shown; - was not counted)");
    grid_print(grid, page);
    if (profile->rates->len)
        page_paragraph(
            page, 0, STYLE_FAINT,
            "These include the work and the stops of bursts; --no-trace leaves them out.");
}

void report_by_region(struct page *page, const struct report *report)
{
    const struct profile *profile = report->profile;
    g_autoptr(GPtrArray) rows = choose_rows(profile, report->limit ?: DEFAULT_ROWS);
    page_gap(page);
    page_put(page, STYLE_STRONG, "Time by region");
    page_paragraph(page, 0, STYLE_PLAIN, " (measured; elapsed is summed over threads)");
    if (!rows->len) {
        page_paragraph(
            page, 0, STYLE_PLAIN, "None: %s.",
            profile->run.exact
                ? "--exact records no regions"
                : "a program marks them with libstallmap; see 'stallmap explain libstallmap'");
        return;
    }
    print_times(page, profile, rows);
    wording_left_out(page, rows->len, profile_regions(profile)->len);
    print_counts(page, profile, rows);
}

void regions_print_lead(struct page *page, const struct report *report)
{
    g_autoptr(GPtrArray) rows = choose_rows(report->profile, report->limit ?: SUMMARY_ROWS);
    unsigned more = profile_regions(report->profile)->len - rows->len;
    if (!rows->len)
        return;
    page_gap(page);
    print_times(page, report->profile, rows);
    if (more)
        page_paragraph(page, 0, STYLE_FAINT, "and %u more; stallmap report --by region shows them",
                       more);
}

static void put_region(json_object *object, const struct profile *profile,
                       const struct profile_region *region)
{
    json_put_text(object, "name", region->name);
    json_put_text(object, "path", region->path);
    json_put_number(object, "self", share_of(profile, region, region->self_ns));
    json_put_number(object, "total", share_of(profile, region, region->total_ns));
    json_put_text(object, "hottest_function", region->hottest ? region->hottest->name : NULL);
    if (region->tally.calls)
        json_put_count(object, "calls", region->tally.calls);
    else
        json_put_null(object, "calls");
    json_put_number(object, "elapsed_seconds",
                    region->tally.calls ? (double)region->tally.wall_ns * 1e-9 : NAN);
    json_object *events = json_put_list(object, "events");
    for (unsigned i = 0; i < region->tally.count; i++) {
        const struct region_count *count = &region->tally.counts[i];
        json_object *event = json_append_object(events);
        json_put_text(event, "name", count->event);
        if (board_coverage(&count->sum) == 1)
            json_put_count(event, "value", count->sum.count);
        else
            json_put_number(event, "value", board_value(&count->sum));
        json_put_number(event, "coverage", board_coverage(&count->sum));
    }
}

void regions_put_json(json_object *document, const struct profile *profile)
{
    json_object *list = json_put_list(document, "regions");
    g_autoptr(GPtrArray) regions = hottest_first(profile);
    for (unsigned i = 0; i < regions->len; i++)
        put_region(json_append_object(list), profile, regions->pdata[i]);
}
