#include "report/diff.h"

#include "profile/signature.h"
#include "report/grid.h"
#include "report/notices.h"
#include "report/wording.h"

#include <math.h>

enum {
    USUAL_FUNCTIONS = 12,
    USUAL_FINDINGS = 6,
    MOST_ABSORBED_NAMES = 3,
};

static const double NEXT_TO_NOTHING = 1e-6; /* in any unit */
static const double NOTABLE_CHANGE = 0.05;  /* of A's total */

#define CHANGE_COLUMNS(mark)                                                                       \
    {mark "change", COLUMN_NUMBER, 0}, {mark "A", COLUMN_NUMBER, 0}, {mark "B", COLUMN_NUMBER, 0}, \
        {"B/A", COLUMN_NUMBER, 2},                                                                 \
    {                                                                                              \
        "noise", COLUMN_NUMBER, 3                                                                  \
    }

enum {
    AFTER_CHANGE = 5 /* the index of the next column */
};

static struct figure amount_figure(const struct diff *diff, double amount)
{
    if (amount < NEXT_TO_NOTHING)
        return (struct figure){"0"};
    return diff->unit == UNIT_SECONDS  ? figure_seconds(amount)
           : diff->unit == UNIT_EVENTS ? figure_count(amount)
                                       : figure_percent(amount);
}

static struct figure signed_figure(const struct diff *diff, double difference)
{
    struct figure figure;
    g_snprintf(figure.text, sizeof figure.text, "%s%s",
               difference >= NEXT_TO_NOTHING    ? "+"
               : difference <= -NEXT_TO_NOTHING ? "-"
                                                : "",
               amount_figure(diff, fabs(difference)).text);
    return figure;
}

static struct figure ratio_figure(const double amount[SIDES])
{
    double ratio = amount[SIDE_A] < NEXT_TO_NOTHING ? NAN : change_ratio(amount);
    return ratio < 0.005 ? (struct figure){"<0.01"} : figure_number(ratio);
}

/** An amount of nothing is shown as `nothing`. */
static void add_change(struct grid *grid, const struct diff *diff, const struct change *change,
                       const char *nothing)
{
    bool beyond = change->verdict != DIFF_WITHIN_NOISE;
    grid_cell(grid, beyond ? STYLE_HOT : STYLE_PLAIN, signed_figure(diff, change->difference).text);
    for (enum diff_side side = 0; side < SIDES; side++)
        grid_cell(grid, STYLE_PLAIN,
                  change->amount[side] == 0 ? nothing
                                            : amount_figure(diff, change->amount[side]).text);
    grid_cell(grid, STYLE_PLAIN,
              change->amount[SIDE_B] > 0 ? ratio_figure(change->amount).text : "-");
    grid_cell(grid, STYLE_FAINT, amount_figure(diff, change->noise).text);
}

static void print_sides(struct page *page, const struct diff_report *report)
{
    static const struct column columns[] = {
        {"", COLUMN_LABEL, 0},         {"file", COLUMN_PATH, 0},      {"total", COLUMN_NUMBER, 0},
        {"wall", COLUMN_NUMBER, 5},    {"samples", COLUMN_NUMBER, 6}, {"~instr", COLUMN_NUMBER, 4},
        {"~cycles", COLUMN_NUMBER, 1}, {"GHz", COLUMN_NUMBER, 1},     {"CPU", COLUMN_TEXT, 2},
        {"command", COLUMN_PATH, 3},
    };
    const struct diff *diff = report->diff;
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (enum diff_side side = 0; side < SIDES; side++) {
        const struct profile *profile = diff->input[side].profile;
        bool other = diff->other_machines;
        grid_cell(grid, STYLE_STRONG, side == SIDE_A ? "A" : "B");
        grid_cell(grid, STYLE_PLAIN, report->paths[side]);
        grid_cell(grid, STYLE_STRONG, amount_figure(diff, diff->total.amount[side]).text);
        grid_cell(grid, STYLE_PLAIN, figure_seconds(profile_wall_seconds(profile)).text);
        grid_cell(grid, STYLE_PLAIN, figure_exact(profile->time_samples).text);
        grid_cell(grid, STYLE_PLAIN,
                  diff->exact ? "" : figure_count(diff->input[side].diagnosis->instructions).text);
        grid_cell(grid, STYLE_PLAIN, other ? figure_count(diff->cycles[side]).text : "");
        grid_cell(grid, STYLE_PLAIN, other ? figure_number(diff->ghz[side]).text : "");
        grid_cell(grid, STYLE_PLAIN, other ? profile->machine.cpu_name ?: "" : "");
        grid_cell(grid, STYLE_FAINT, profile->run.command);
    }
    grid_print(grid, page);
}

static void print_verdict(struct page *page, const struct diff *diff)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (diff->unit != UNIT_SHARE) {
        g_string_printf(text, "B %s %s times A's %s", diff->exact ? "executed" : "took",
                        ratio_figure(diff->total.amount).text,
                        diff->unit == UNIT_SECONDS ? "CPU time" : diff_event(diff, SIDE_A));
        if (diff->other_machines && !isnan(change_ratio(diff->cycles)))
            g_string_append_printf(text, ": %s times the cycles, at %s times the clock speed",
                                   ratio_figure(diff->cycles).text,
                                   figure_number(change_ratio(diff->ghz)).text);
        if (!isnan(diff->drift))
            g_string_append_printf(text, "; its typical function took %s times as much",
                                   figure_number(diff->drift).text);
        g_string_append(text, ". ");
    }
    unsigned changed = 0;
    for (unsigned i = 0; i < diff->functions->len; i++)
        changed += ((const struct diff_function *)diff->functions->pdata[i])->self.verdict !=
                   DIFF_WITHIN_NOISE;
    if (changed)
        g_string_append_printf(text, "%u function%s", changed, plural(changed));
    else
        g_string_append(text, "No function");
    page_gap(page);
    page_paragraph(page, 0, STYLE_STRONG, "%s changed beyond noise.", text->str);
}

/** "Nothing changed" must not be read into a large change that could not be marked. */
static void print_open_change(struct page *page, const struct diff *diff)
{
    const struct diff_function *first = diff->functions->len ? diff->functions->pdata[0] : NULL;
    if (!first || first->self.verdict != DIFF_WITHIN_NOISE || diff->unit == UNIT_SHARE)
        return;
    const struct change *change = &first->self;
    double reach = change->noise / change->amount[SIDE_A];
    if (!isfinite(reach) || fabs(change->difference) < NOTABLE_CHANGE * diff->total.amount[SIDE_A])
        return;
    g_autofree char *name = signature_bare(first->name);
    page_paragraph(page, 0, STYLE_PLAIN,
                   "The largest change is %+.0f%%, in %s. It may be real: two recordings cannot "
                   "show less than about %.0f%% there.",
                   100 * change->difference / change->amount[SIDE_A], name, 100 * reach);
}

static void print_advice(struct page *page, const struct diff *diff)
{
    page_paragraph(page, 0, STYLE_FAINT, "* marks a change beyond noise. %s",
                   diff->exact
                       ? "Threads and randomised hashing, as in Python without PYTHONHASHSEED, can "
                         "move counts further: "
                         "to check, record A twice. Instructions are not time; for that, run: "
                         "stallmap compare 'COMMAND A' 'COMMAND B'"
                       : "One recording a side cannot tell a small change, or one to the whole "
                         "program, from a busier machine. For that, run: stallmap compare 'COMMAND "
                         "A' 'COMMAND B'. To see smaller changes by function, in instructions, "
                         "record both with --exact.");
}

static void print_findings(struct page *page, const struct diff_report *report)
{
    static const struct column columns[] = {
        CHANGE_COLUMNS("~"),
        {"finding", COLUMN_LABEL, 0},
        {"in", COLUMN_SYMBOL, 0},
        {"at", COLUMN_PATH, 4},
    };
    const GArray *findings = report->diff->findings;
    if (!findings->len)
        return;
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    unsigned shown = MIN(findings->len, report->limit ?: USUAL_FINDINGS);
    for (unsigned i = 0; i < shown; i++) {
        const struct diff_finding *pair = &g_array_index(findings, struct diff_finding, i);
        const struct finding *latest = pair->finding[SIDE_B] ?: pair->finding[SIDE_A];
        g_autofree char *position = wording_position(latest->located ? latest->source : NULL);
        add_change(grid, report->diff, &pair->cost, "none");
        grid_cell(grid, STYLE_PLAIN, cause_name(pair->cause));
        grid_cell(grid, STYLE_PLAIN, pair->function ? pair->function->name : finding_scope(latest));
        grid_cell(grid, STYLE_FAINT, position);
    }
    page_gap(page);
    grid_print(grid, page);
    wording_left_out(page, shown, findings->len);
}

static void note_absorbed(struct grid *grid, const GPtrArray *names)
{
    g_autoptr(GString) note = g_string_new("  with what one side inlines:");
    for (unsigned i = 0; i < MIN(names->len, MOST_ABSORBED_NAMES); i++) {
        g_autofree char *name = signature_bare(names->pdata[i]);
        g_string_append_printf(note, "%s %s", i ? "," : "", name);
    }
    if (names->len > MOST_ABSORBED_NAMES)
        g_string_append_printf(note, " and %u more", names->len - MOST_ABSORBED_NAMES);
    grid_note(grid, AFTER_CHANGE + 1, STYLE_FAINT, note->str);
}

static void add_function(struct grid *grid, const struct diff *diff,
                         const struct diff_function *function)
{
    bool tagged = function->kernel && *function->name != '[';
    g_autofree char *name = g_strconcat(function->name, tagged ? " [k]" : "", NULL);
    add_change(grid, diff, &function->self, "0");
    grid_cell(grid, STYLE_PLAIN, diff->other_machines ? ratio_figure(function->cycles).text : "");
    grid_cell(grid, STYLE_PLAIN, name);
    grid_cell(grid, STYLE_FAINT, function->module);
    grid_cell(grid, STYLE_PLAIN,
              function->self.verdict == DIFF_WITHIN_NOISE ? ""
              : !function->hottest[SIDE_B]                ? "only in A"
              : !function->hottest[SIDE_A]                ? "only in B"
                                                          : "");
    if (function->former_name) {
        g_autofree char *bare = signature_bare(function->former_name);
        g_autofree char *note = g_strconcat("  paired by its code with A's ", bare, NULL);
        grid_note(grid, AFTER_CHANGE + 1, STYLE_FAINT, note);
    }
    if (function->absorbed)
        note_absorbed(grid, function->absorbed);
}

static void print_functions(struct page *page, const struct diff_report *report)
{
    static const struct column columns[] = {
        CHANGE_COLUMNS(""),
        {"~cycles B/A", COLUMN_NUMBER, 1},
        {"function", COLUMN_SYMBOL, 0},
        {"module", COLUMN_TEXT, 5},
        {"", COLUMN_LABEL, 4},
    };
    const GPtrArray *functions = report->diff->functions;
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    unsigned count = 0, limit = report->limit ?: USUAL_FUNCTIONS;
    for (unsigned i = 0; i < functions->len; i++)
        if (diff_function_has_time(functions->pdata[i]) && count++ < limit)
            add_function(grid, report->diff, functions->pdata[i]);
    page_gap(page);
    grid_print(grid, page);
    wording_left_out(page, MIN(count, limit), count);
}

static void print_classes(struct page *page, const struct diff *diff)
{
    static const struct column estimated[] = {CHANGE_COLUMNS("~"), {"class", COLUMN_LABEL, 0}};
    static const struct column measured[] = {CHANGE_COLUMNS(""), {"class", COLUMN_LABEL, 0}};
    if (isnan(diff->classes[CLASS_RETIRING].difference))
        return;
    bool counted = diff->input[SIDE_A].diagnosis->topdown.measured &&
                   diff->input[SIDE_B].diagnosis->topdown.measured;
    AUTO(grid) grid = grid_create(counted ? measured : estimated, G_N_ELEMENTS(measured));
    for (enum topdown_class class = 0; class < CLASS_COUNT; class ++) {
        add_change(grid, diff, &diff->classes[class], "0");
        grid_cell(grid, STYLE_PLAIN, class_name(class));
    }
    add_change(grid, diff, &diff->kernel, "0");
    grid_cell(grid, STYLE_PLAIN, "kernel (measured)");
    page_gap(page);
    grid_print(grid, page);
}

void diff_print(struct page *page, const struct diff_report *report)
{
    print_sides(page, report);
    print_verdict(page, report->diff);
    print_open_change(page, report->diff);
    print_findings(page, report);
    print_functions(page, report);
    print_classes(page, report->diff);
    page_gap(page);
    print_advice(page, report->diff);
    g_autoptr(GPtrArray) notices = diff_notices(report);
    if (notices->len)
        page_gap(page);
    for (unsigned i = 0; i < notices->len; i++)
        notices_print_one(page, notices->pdata[i]);
}
