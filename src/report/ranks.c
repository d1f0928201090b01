#include "report/ranks.h"

#include "analysis/imbalance.h"
#include "base/order.h"
#include "report/figure.h"
#include "report/fit.h"
#include "report/grid.h"
#include "report/wording.h"

enum {
    RANK_ROWS = 32,
    FUNCTION_ROWS = 10,
    LEAD_FUNCTIONS = 3,
    NAME_WIDTH = 40,
};

static struct figure amount(const struct profile *profile, double weight)
{
    return profile->run.traits & RUN_WEIGHS_EVENTS ? figure_count(weight)
                                                   : figure_nanoseconds(weight);
}

/** A part is known by its rank, or else by its place among those merged. */
static struct figure number_of(const struct profile *profile, bool ranked, unsigned part)
{
    struct figure figure;
    g_snprintf(figure.text, sizeof figure.text, "%u",
               ranked ? parts_at(profile, part)->origin.rank - 1 : part + 1);
    return figure;
}

static unsigned count_hosts(const struct profile *profile)
{
    // The profile keeps one copy of equal names.
    g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < parts_count(profile); i++)
        if (*parts_at(profile, i)->origin.host)
            g_hash_table_add(hosts, (void *)parts_at(profile, i)->origin.host);
    return g_hash_table_size(hosts);
}

static void print_labelled(struct page *page, enum style style, const char *label, const char *text)
{
    page_put(page, style, "%s", label);
    page_tab(page, strlen("Estimated: "));
    page_paragraph(page, page->column, STYLE_PLAIN, "%s", text);
}

static void print_merged(struct page *page, const struct profile *profile,
                         const struct imbalance *imbalance)
{
    const struct event_origin *first = &parts_at(profile, 0)->origin;
    unsigned count = parts_count(profile), hosts = count_hosts(profile);
    g_autoptr(GString) line = g_string_new(figure_exact(count).text);
    if (!parts_are_one_job(profile))
        g_string_append(line, " recordings");
    else if (count < first->ranks)
        g_string_append_printf(line, " of %s ranks", figure_exact(first->ranks).text);
    else
        g_string_append(line, " ranks");
    if (hosts > 1)
        g_string_append_printf(line, " from %s hosts", figure_exact(hosts).text);
    if (first->rank && !parts_are_one_job(profile))
        g_string_append(line, ", of more than one job");
    if (imbalance->mpi_share > 0)
        g_string_append_printf(line, "; %s of the CPU time is in MPI, waiting or communicating",
                               figure_whole_percent(imbalance->mpi_share).text);
    print_labelled(page, STYLE_FAINT, "Merged:", line->str);
}

static void describe_whole(GString *line, const struct profile *profile, const struct spread *whole)
{
    g_string_append_printf(
        line,
        "rank %s works for %s, the mean rank for %s and rank %s for %s. Even shares would "
        "spare the busiest %s of its work.",
        number_of(profile, true, whole->busiest).text, amount(profile, whole->most).text,
        amount(profile, whole->mean).text, number_of(profile, true, whole->idlest).text,
        amount(profile, whole->least).text, figure_whole_percent(whole->imbalance).text);
}

static unsigned describe_functions(GString *line, const struct profile *profile,
                                   const GArray *spreads)
{
    unsigned named = 0;
    for (unsigned i = 0; i < spreads->len && named < LEAD_FUNCTIONS; i++) {
        const struct spread *spread = &g_array_index(spreads, struct spread, i);
        if (!spread->matters)
            continue;
        g_autofree char *name = fit_symbol(spread->function->name, NAME_WIDTH);
        g_string_append_printf(line, "%s %s (%s on rank %s, mean %s)",
                               named++ ? "," : " Uneven:", name, amount(profile, spread->most).text,
                               number_of(profile, true, spread->busiest).text,
                               amount(profile, spread->mean).text);
    }
    g_string_append(line, named ? "." : "");
    return named;
}

static bool print_verdict(struct page *page, const struct profile *profile,
                          const struct imbalance *imbalance)
{
    g_autoptr(GString) line = g_string_new(NULL);
    if (imbalance->whole.matters)
        describe_whole(line, profile, &imbalance->whole);
    else
        g_string_append(line, "the ranks' totals of work are about even.");
    bool uneven =
        describe_functions(line, profile, imbalance->functions) || imbalance->whole.matters;
    if (uneven)
        print_labelled(page, STYLE_WARNING, "Imbalance:", line->str);
    else
        print_labelled(page, STYLE_FAINT, "Balance:", "no imbalance of work stands out");
    return uneven;
}

static void print_lone_rank(struct page *page, const struct profile *profile)
{
    const struct event_origin *origin = &parts_at(profile, 0)->origin;
    g_autofree char *of = g_strdup_printf(" of %s", figure_exact(origin->ranks).text);
    g_autofree char *line =
        g_strdup_printf("only rank %u%s, on %s; name all ranks' recordings to merge them",
                        origin->rank - 1, origin->ranks ? of : "", origin->host);
    print_labelled(page, STYLE_FAINT, "Ranks:", line);
}

bool ranks_print_lead(struct page *page, const struct report *report)
{
    const struct profile *profile = report->profile;
    AUTO(imbalance) imbalance = imbalance_create(profile);
    if (imbalance)
        print_merged(page, profile, imbalance);
    else if (parts_are_one_job(profile))
        print_lone_rank(page, profile);
    return imbalance && parts_are_one_job(profile) && profile->time_samples &&
           print_verdict(page, profile, imbalance);
}

static int compare_work(const void *left, const void *right, void *context)
{
    const double *work = context;
    double a = work[*(const unsigned *)left], b = work[*(const unsigned *)right];
    return falling(a, b);
}

/** Indexes of the parts, busiest first. */
static unsigned *order_parts(const struct profile *profile, double *work)
{
    unsigned *order = g_new(unsigned, parts_count(profile));
    for (unsigned i = 0; i < parts_count(profile); i++)
        order[i] = i;
    g_qsort_with_data(order, (int)parts_count(profile), sizeof *order, compare_work, work);
    return order;
}

static void add_part(struct grid *grid, const struct profile *profile,
                     const struct profile_part *part)
{
    double mpi = (double)part->mpi_ns / (double)part->sampled_ns;
    g_autofree char *pid = g_strdup_printf("%u", part->pid);
    grid_cell(grid, STYLE_PLAIN, mpi > 0 ? figure_whole_percent(mpi).text : "");
    grid_cell(grid, STYLE_PLAIN, amount(profile, (double)part->sampled_ns).text);
    grid_cell(grid, STYLE_PLAIN, figure_nanoseconds((double)part->origin.wall_ns).text);
    grid_cell(grid, STYLE_PLAIN, part->pid ? pid : "-");
    grid_cell(grid, STYLE_PLAIN, part->origin.host);
    grid_cell(grid, STYLE_FAINT, part->origin.file);
}

static void print_parts(struct page *page, const struct report *report, bool ranked)
{
    const struct column columns[] = {
        {ranked ? "rank" : "number", COLUMN_NUMBER, 0},
        {"work", COLUMN_NUMBER, 0},
        {"of mean", COLUMN_NUMBER, 0},
        {"in MPI", COLUMN_NUMBER, 1},
        {"CPU", COLUMN_NUMBER, 2},
        {"wall", COLUMN_NUMBER, 4},
        {"pid", COLUMN_NUMBER, 5},
        {"host", COLUMN_TEXT, 3},
        {"file", COLUMN_PATH, ranked ? 6 : 0},
    };
    const struct profile *profile = report->profile;
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    g_autofree double *work = imbalance_work(profile, report->function);
    g_autofree unsigned *order = order_parts(profile, work);
    struct spread spread = imbalance_spread(profile, work);
    unsigned shown = MIN(parts_count(profile), report->limit ?: RANK_ROWS);
    for (unsigned i = 0; i < shown; i++) {
        grid_cell(grid, STYLE_STRONG, number_of(profile, ranked, order[i]).text);
        grid_cell(grid, STYLE_PLAIN, amount(profile, work[order[i]]).text);
        grid_cell(grid, !i && spread.matters ? STYLE_HOT : STYLE_PLAIN,
                  figure_whole_percent(work[order[i]] / spread.mean).text);
        add_part(grid, profile, parts_at(profile, order[i]));
    }
    grid_print(grid, page);
    wording_left_out(page, shown, parts_count(profile));
}

static void print_functions(struct page *page, const struct report *report, bool ranked,
                            const GArray *spreads)
{
    const struct column columns[] = {
        {"excess", COLUMN_NUMBER, 0},   {"imbalance", COLUMN_NUMBER, 0},
        {"least", COLUMN_NUMBER, 2},    {"mean", COLUMN_NUMBER, 1},
        {"most", COLUMN_NUMBER, 0},     {ranked ? "on rank" : "in number", COLUMN_NUMBER, 0},
        {"function", COLUMN_SYMBOL, 0}, {"module", COLUMN_TEXT, 3},
    };
    const struct profile *profile = report->profile;
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    unsigned shown = MIN(spreads->len, report->limit ?: FUNCTION_ROWS);
    for (unsigned i = 0; i < shown; i++) {
        const struct spread *spread = &g_array_index(spreads, struct spread, i);
        grid_cell(grid, STYLE_STRONG, amount(profile, spread->excess).text);
        grid_cell(grid, spread->matters ? STYLE_HOT : STYLE_PLAIN,
                  figure_whole_percent(spread->imbalance).text);
        grid_cell(grid, STYLE_PLAIN, amount(profile, spread->least).text);
        grid_cell(grid, STYLE_PLAIN, amount(profile, spread->mean).text);
        grid_cell(grid, STYLE_PLAIN, amount(profile, spread->most).text);
        grid_cell(grid, STYLE_PLAIN, number_of(profile, ranked, spread->busiest).text);
        grid_cell(grid, STYLE_PLAIN, spread->function->name);
        grid_cell(grid, STYLE_FAINT, spread->function->module->name);
    }
    page_gap(page);
    page_put(page, STYLE_STRONG, "Imbalance by function");
    page_paragraph(page, 0, STYLE_PLAIN, " (excess is the most less the mean; * stands out)");
    grid_print(grid, page);
    wording_left_out(page, shown, spreads->len);
}

void report_by_rank(struct page *page, const struct report *report)
{
    AUTO(imbalance) imbalance = imbalance_create(report->profile);
    bool ranked = parts_are_one_job(report->profile);
    page_gap(page);
    if (!imbalance) {
        page_paragraph(page, 0, STYLE_PLAIN,
                       "This is one recording, so it has no ranks to compare. Name several, or "
                       "record with 'mpirun stallmap record PROGRAM'.");
        return;
    }
    const char *by = ranked ? " by rank" : " by recording";
    if (report->function) {
        wording_heading(page, "Work in ", report->function, by);
    } else {
        page_put(page, STYLE_STRONG, "Work%s", by);
        page_paragraph(page, 0, STYLE_PLAIN, " (measured; CPU time outside MPI)");
    }
    print_parts(page, report, ranked);
    if (!report->function && imbalance->functions->len)
        print_functions(page, report, ranked, imbalance->functions);
}
