#include "report/machine.h"

#include "report/figure.h"
#include "report/grid.h"

#include <math.h>

enum {
    ANSWER_COLUMN = 19,
    PURPOSE_COLUMN = 24,
    CELL_WIDTH = 7,
};

static void heading(struct page *page, const char *title, const char *detail)
{
    page_gap(page);
    page_put(page, STYLE_STRONG, "%s ", title);
    page_paragraph(page, 2, STYLE_FAINT, "%s", detail);
}

static void print_abilities(struct page *page, const struct abilities *abilities)
{
    static const char *const words[ABILITY_COUNT][2] = {
        [ABILITY_PERF_EVENTS] = {"perf events", "samples that stop no thread, and page faults"},
        [ABILITY_KERNEL_SAMPLES] = {"kernel samples", "kernel time by function"},
        [ABILITY_PTRACE] = {"ptrace", "bursts, and samples without perf events"},
        [ABILITY_ATTACH] = {"ptrace with -p", "the same for a process that is already running"},
        [ABILITY_BURSTS] = {"bursts", "causes, instruction counts, branches and data"},
        [ABILITY_COUNTERS] = {"hardware counters", "measured cycles and events"},
        [ABILITY_TOPDOWN] = {"measured top-down", "the vendor's classes, in reports and `stat`"},
        [ABILITY_PRECISE] = {"precise events", "PEBS: the very instruction behind a class"},
        [ABILITY_BRANCH_RECORDS] = {"branch records", "LBR: true mispredictions, and block timing"},
        [ABILITY_ACCESS_SAMPLES] = {"access samples",
                                    "PEBS or IBS: true latencies and cache levels"},
    };
    heading(page, "What can be measured", "by this user");
    for (int i = 0; i < ABILITY_COUNT; i++) {
        const char *remedy = abilities->remedy[i];
        page_put(page, STYLE_PLAIN, "%s", words[i][0]);
        page_tab(page, ANSWER_COLUMN);
        page_put(page, remedy ? STYLE_WARNING : STYLE_PLAIN, remedy ? "no" : "yes");
        page_tab(page, PURPOSE_COLUMN);
        page_paragraph(page, PURPOSE_COLUMN, STYLE_PLAIN, "%s", words[i][1]);
        if (remedy) {
            page_tab(page, PURPOSE_COLUMN);
            page_paragraph(page, PURPOSE_COLUMN, STYLE_WARNING, "%s", remedy);
        }
    }
}

static void print_counts(struct page *page, const struct topology *topology)
{
    page_paragraph(page, 0, STYLE_STRONG, "%s", topology->name ?: "An unnamed CPU");
    page_wrap(page, 0, STYLE_PLAIN, "%u package%s, %u core%s, %u CPU%s, %u memory node%s",
              topology->package_count, plural(topology->package_count), topology->core_count,
              plural(topology->core_count), topology->cpu_count, plural(topology->cpu_count),
              topology->node_count, plural(topology->node_count));
    if (topology->usable_count < topology->cpu_count)
        page_wrap(page, 0, STYLE_PLAIN, "; this process may use %u CPU%s", topology->usable_count,
                  plural(topology->usable_count));
    page_end_line(page);
}

static G_GNUC_PRINTF(2, 3) void put_cell(struct grid *grid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    grid_cell(grid, STYLE_PLAIN, text);
}

static void put_size(struct grid *grid, uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = bytes ? MIN((size_t)g_bit_nth_msf(bytes, -1) / 10, G_N_ELEMENTS(units) - 1) : 0;
    double size = ldexp((double)bytes, -10 * (int)unit);
    if (bytes)
        put_cell(grid, "%.*g %s", size < 999.5 ? 3 : 4, size, units[unit]);
    else
        put_cell(grid, "-");
}

static void put_speed(struct grid *grid, const struct survey_level *level)
{
    double rate = level->speed.bytes_per_second;
    put_cell(grid, "%s", figure_nanoseconds(level->speed.latency_ns).text);
    put_cell(grid, "%s%s", figure_number(rate / 1e9).text, isnan(rate) ? "" : " GB/s");
    put_size(grid, level->tested_bytes);
}

static void print_levels(struct page *page, const struct survey *survey)
{
    static const struct column columns[] = {
        {"level", COLUMN_LABEL, 0},      {"size", COLUMN_NUMBER, 0},
        {"count", COLUMN_NUMBER, 2},     {"CPUs each", COLUMN_NUMBER, 3},
        {"latency", COLUMN_NUMBER, 0},   {"reading", COLUMN_NUMBER, 0},
        {"tested on", COLUMN_NUMBER, 1},
    };
    const struct topology *topology = survey->topology;
    heading(page, "Caches and memory", "measured from one core");
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (unsigned i = 0; i < topology->cache_count; i++) {
        put_cell(grid, "L%u", topology->caches[i].level);
        put_size(grid, topology->caches[i].bytes);
        put_cell(grid, "%u", topology->caches[i].count);
        put_cell(grid, "%u", topology->caches[i].cpus);
        put_speed(grid, &survey->caches[i]);
    }
    put_cell(grid, "memory");
    put_size(grid, topology->nodes[MAX(topology->usable->node, 0)].bytes);
    put_cell(grid, "%u", topology->node_count);
    grid_cell(grid, STYLE_PLAIN, "");
    put_speed(grid, &survey->memory);
    grid_print(grid, page);
    if (!isnan(survey->node_bytes_per_second))
        page_paragraph(page, 0, STYLE_PLAIN, "%u cores of one node together read %s GB/s.",
                       survey->node_readers,
                       figure_number(survey->node_bytes_per_second / 1e9).text);
    if (survey->memory.tested_bytes && !survey->huge_pages)
        page_paragraph(page, 0, STYLE_PLAIN,
                       "There were no huge pages, so latencies include TLB misses.");
}

static void print_links(struct page *page, const struct survey *survey)
{
    static const char *const names[KINSHIP_COUNT] = {
        "threads of one core", "cores that share a cache", "cores of one node",
        "nodes of one package", "packages"};
    static const struct column columns[] = {
        {"between", COLUMN_TEXT, 0}, {"mean", COLUMN_NUMBER, 0},  {"least", COLUMN_NUMBER, 2},
        {"most", COLUMN_NUMBER, 2},  {"pairs", COLUMN_NUMBER, 3},
    };
    heading(page, "Core to core", "measured time for one CPU to see another's write");
    if (survey->topology->usable_count < 2) {
        page_paragraph(page, 0, STYLE_PLAIN, "Unavailable: this process may use only one CPU.");
        return;
    }
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (int i = 0; i < KINSHIP_COUNT; i++) {
        const struct survey_link *link = &survey->links[i];
        if (!link->pair_count)
            continue;
        put_cell(grid, "%s", names[i]);
        put_cell(grid, "%s", figure_nanoseconds(link->mean_ns).text);
        put_cell(grid, "%s", figure_nanoseconds(link->least_ns).text);
        put_cell(grid, "%s", figure_nanoseconds(link->most_ns).text);
        put_cell(grid, "%u", link->pair_count);
    }
    grid_print(grid, page);
}

static double latency_at(const struct survey *survey, size_t cell)
{
    return survey->matrix[cell].latency_ns;
}

static double gigabytes_at(const struct survey *survey, size_t cell)
{
    return survey->matrix[cell].bytes_per_second / 1e9;
}

static double distance_at(const struct survey *survey, size_t cell)
{
    return survey->topology->distances[cell];
}

/** Leaves out empty rows and columns, and goes on below with the columns that do not fit. */
static void print_matrix(struct page *page, const struct survey *survey, const char *title,
                         double (*value_at)(const struct survey *survey, size_t cell))
{
    const struct topology_node *nodes = survey->topology->nodes;
    size_t count = survey->topology->node_count, column_count = 0;
    g_autofree size_t *columns = g_new(size_t, count);
    g_autofree bool *has_row = g_new0(bool, count);
    for (size_t to = 0; to < count; to++) {
        bool filled = false;
        for (size_t from = 0; from < count; from++)
            if (!isnan(value_at(survey, from * count + to)))
                filled = has_row[from] = true;
        if (filled)
            columns[column_count++] = to;
    }
    if (column_count)
        heading(page, title, "from a row's CPUs to a column's memory");
    for (size_t first = 0, end; first < column_count; first = end) {
        end = MIN(first + page->width / CELL_WIDTH - 1, column_count);
        page_put(page, STYLE_FAINT, "node");
        for (size_t i = first; i < end; i++)
            page_put(page, STYLE_FAINT, "%*u", CELL_WIDTH, nodes[columns[i]].id);
        page_end_line(page);
        for (size_t from = 0; from < count; from++) {
            if (!has_row[from])
                continue;
            page_put(page, STYLE_FAINT, "%4u", nodes[from].id);
            for (size_t i = first; i < end; i++)
                page_put(page, columns[i] == from ? STYLE_STRONG : STYLE_PLAIN, "%*s", CELL_WIDTH,
                         figure_number(value_at(survey, from * count + columns[i])).text);
            page_end_line(page);
        }
    }
}

static void print_nodes(struct page *page, const struct survey *survey)
{
    static const struct column columns[] = {
        {"node", COLUMN_NUMBER, 0}, {"memory", COLUMN_NUMBER, 0}, {"CPUs", COLUMN_TEXT, 0}};
    const struct topology *topology = survey->topology;
    page_gap(page);
    if (topology->node_count == 1) {
        page_paragraph(page, 0, STYLE_PLAIN, "There is one memory node, so no access is remote.");
        return;
    }
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (unsigned i = 0; i < topology->node_count; i++) {
        put_cell(grid, "%u", topology->nodes[i].id);
        put_size(grid, topology->nodes[i].bytes);
        put_cell(grid, "%s", *topology->nodes[i].cpus ? topology->nodes[i].cpus : "none");
    }
    grid_print(grid, page);
    print_matrix(page, survey, "Measured latency in ns", latency_at);
    print_matrix(page, survey, "Measured reading in GB/s", gigabytes_at);
    if (isnan(survey->remote_ratio)) {
        print_matrix(page, survey, "The firmware's distance", distance_at);
        return;
    }
    page_gap(page);
    page_paragraph(page, 0, STYLE_STRONG,
                   "Remote memory has %.2f times the latency of local (at worst %.2f), and %s "
                   "times the bandwidth.",
                   survey->remote_ratio, survey->worst_ratio,
                   figure_number(survey->remote_bandwidth_ratio).text);
}

void machine_print(struct page *page, const struct abilities *abilities,
                   const struct survey *survey)
{
    print_counts(page, survey->topology);
    print_abilities(page, abilities);
    print_levels(page, survey);
    print_links(page, survey);
    print_nodes(page, survey);
    if (survey->notes->len)
        page_gap(page);
    noise_print_notes(page, survey->notes);
}
