#include "base/printable.h"
#include "profile/counts.h"
#include "report/figure.h"
#include "report/findings.h"
#include "report/fit.h"
#include "report/functions.h"
#include "report/heap.h"
#include "report/meters.h"
#include "report/notices.h"
#include "report/ranks.h"
#include "report/regions.h"
#include "report/waits.h"
#include "report/wording.h"

#include <math.h>

enum {
    SCREEN_LINES = 40,
    MOST_FUNCTIONS = 10,
    MOST_FUNCTIONS_WITHOUT_FINDINGS = 20,
    MOST_FUNCTIONS_AFTER_WAITS = 5,
    FEWEST_FINDINGS = 3, /* even if they overflow the screen */
    MOST_NOTICES = 5,
    HARDLY_ANY_NS = 50000000,
};

static const double NEGLIGIBLE_PART = 0.005; /* of the hottest function's time */

static void print_command(struct page *page, const struct profile *profile)
{
    g_autofree char *status =
        profile->end.status ? g_strdup_printf("  (exit status %u)", profile->end.status) : NULL;
    g_autofree char *printable = printable_copy(profile->run.command);
    g_autofree char *command = fit_head(printable, page->width - (status ? strlen(status) : 0));
    page_put(page, STYLE_STRONG, "%s", command);
    page_put(page, STYLE_WARNING, "%s", status ?: "");
    page_end_line(page);
}

static void print_measured(struct page *page, const struct report *report)
{
    const struct profile *profile = report->profile;
    g_autoptr(GString) line = g_string_new(NULL);
    if (profile->run.traits & RUN_WEIGHS_EVENTS)
        g_string_printf(line, "%s events", figure_count((double)profile->sampled_ns).text);
    else
        g_string_printf(line, "%s of CPU", figure_seconds(report->diagnosis->cpu_seconds).text);
    if (report->diagnosis->kernel_share > 0)
        g_string_append_printf(line, " (%s kernel)",
                               figure_whole_percent(report->diagnosis->kernel_share).text);
    if (!isnan(profile_wall_seconds(profile)))
        g_string_append_printf(line, " in %s", figure_seconds(profile_wall_seconds(profile)).text);
    g_string_append_printf(line, ", %s %s sample%s", figure_exact(profile->time_samples).text,
                           profile->run.sample_event, plural(profile->time_samples));
    if (profile->threads->len > 1)
        g_string_append_printf(line, ", %s threads", figure_exact(profile->threads->len).text);
    if (profile->processes->len > 1)
        g_string_append_printf(line, " in %s processes",
                               figure_exact(profile->processes->len).text);
    page_put(page, STYLE_FAINT, profile->run.exact ? "Perturbed:" : "Measured:");
    page_tab(page, strlen("Estimated: "));
    page_paragraph(page, page->column, STYLE_PLAIN, "%s", line->str);
}

static void print_counted(struct page *page, const struct report *report)
{
    const struct profile *counts = report->diagnosis->counts;
    if (!counts)
        return;
    double total = report->diagnosis->instructions, untraced = counts_untraced_share(counts);
    g_autoptr(GString) line = g_string_new("nothing could be counted");
    if (total < (double)INT64_MAX)
        g_string_printf(line, "%s instructions, and every call",
                        figure_exact((uint64_t)total).text);
    if (untraced > 0)
        g_string_append_printf(line, "; %s of the CPU time ran untraced",
                               figure_rough_percent(untraced).text);
    page_put(page, STYLE_FAINT, "Counted:");
    page_tab(page, strlen("Estimated: "));
    page_paragraph(page, page->column, STYLE_PLAIN, "%s", line->str);
}

static void print_metered(struct page *page, const struct report *report)
{
    const struct diagnosis *diagnosis = report->diagnosis;
    if (!diagnosis->measured || diagnosis->counts)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s instructions in user mode, CPI %s",
                    figure_count(diagnosis->instructions).text, figure_number(diagnosis->cpi).text);
    if (diagnosis->topdown.measured)
        g_string_append_printf(line, "; classes counted for %s of the time",
                               figure_whole_percent(diagnosis->topdown.coverage).text);
    page_put(page, STYLE_FAINT, "Counters:");
    page_tab(page, strlen("Estimated: "));
    page_paragraph(page, page->column, STYLE_PLAIN, "%s", line->str);
}

static void print_estimated(struct page *page, const struct report *report)
{
    const struct diagnosis *diagnosis = report->diagnosis;
    bool estimated = !isnan(diagnosis->instructions) && !diagnosis->counts && !diagnosis->measured;
    if (diagnosis->no_verdict || (!estimated && !diagnosis->topdown.available))
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    if (estimated)
        g_string_printf(line, "%s instructions, and ", figure_count(diagnosis->instructions).text);
    unsigned bursts = report->profile->rates->len;
    g_string_append_printf(line, "all that is marked ~, from %s burst%s", figure_exact(bursts).text,
                           plural(bursts));
    if (report->profile->machine.core_name)
        g_string_append_printf(line, " and a model of %s", report->profile->machine.core_name);
    page_put(page, STYLE_FAINT, "Estimated:");
    page_tab(page, page->column + 1);
    page_paragraph(page, page->column, STYLE_PLAIN, "%s", line->str);
}

static unsigned count_worth_showing(const struct report *report, const GPtrArray *hottest,
                                    bool waited)
{
    if (report->limit)
        return MIN(report->limit, hottest->len);
    unsigned most =
        report->diagnosis->findings->len ? MOST_FUNCTIONS : MOST_FUNCTIONS_WITHOUT_FINDINGS;
    unsigned count = MIN(waited ? MOST_FUNCTIONS_AFTER_WAITS : most, hottest->len);
    const struct profile_function *first = hottest->pdata[0];
    for (; count > 1 && !report->profile->run.exact; count--) {
        const struct profile_function *last = hottest->pdata[count - 1];
        if ((double)last->sampled.self_ns > NEGLIGIBLE_PART * (double)first->sampled.self_ns)
            break;
    }
    return count;
}

static size_t lines_of_finding(const struct page *page, const struct finding *finding)
{
    AUTO(page) trial = page_create(page->width, false);
    findings_print_one(trial, finding, 1);
    return trial->lines;
}

static void print_findings(struct page *page, const struct report *report, size_t last_line)
{
    const GArray *findings = report->diagnosis->findings;
    if (!findings->len && report->diagnosis->no_verdict)
        return;
    page_gap(page);
    if (!findings->len) {
        page_paragraph(page, 0, STYLE_PLAIN,
                       "No findings: no single cause costs enough to be worth a fix.");
        return;
    }
    page_paragraph(page, 0, STYLE_STRONG, "Findings, by the time that a fix could save");
    unsigned shown = 0;
    for (; shown < MIN(findings->len, report->limit ?: UINT_MAX); shown++) {
        const struct finding *finding = &g_array_index(findings, struct finding, shown);
        if (!report->limit && shown >= FEWEST_FINDINGS &&
            page->lines + lines_of_finding(page, finding) >= last_line)
            break;
        findings_print_one(page, finding, shown + 1);
    }
    if (shown < findings->len)
        page_paragraph(page, 0, STYLE_FAINT, "and %u more; stallmap report --findings shows all",
                       findings->len - shown);
}

static char *next_command(const struct report *report, const GPtrArray *hottest)
{
    const GArray *findings = report->diagnosis->findings;
    const struct profile_function *function =
        findings->len ? g_array_index(findings, struct finding, 0).function : hottest->pdata[0];
    if (!function)
        return wording_command(report, "report", "--topdown", NULL);
    return function->code ? wording_command(report, "annotate", "-f", function)
                          : wording_command(report, "report", "--callers", function);
}

static void print_foot(struct page *page, const struct report *report, const char *command)
{
    notices_print(page, report, MOST_NOTICES);
    if (!command)
        return;
    page_gap(page);
    page_put(page, STYLE_FAINT, "Next: ");
    page_put(page, STYLE_CODE, "%s", command);
    page_end_line(page);
}

static const char *why_no_samples(const struct profile *profile)
{
    if (profile->left_out_ns)
        return "the filter leaves them all out";
    if (!profile->complete)
        return "none could be read";
    if (profile->run.traits & RUN_WEIGHS_METER)
        return "the event hardly happened";
    if (profile->run.traits & RUN_IMPORTED)
        return "the file has none";
    return profile->end.user_ns > HARDLY_ANY_NS ? "none could be taken"
                                                : "the program hardly used the CPU";
}

void report_summary(struct page *page, const struct report *report)
{
    print_command(page, report->profile);
    bool waited = waits_print_lead(page, report);
    print_measured(page, report);
    print_counted(page, report);
    print_metered(page, report);
    print_estimated(page, report);
    heap_print_lead(page, report);
    regions_print_lead(page, report);
    bool uneven = ranks_print_lead(page, report);
    page_gap(page);
    g_autoptr(GPtrArray) hottest = profile_hottest_functions(report->profile);
    if (!hottest->len || !(report->profile->sampled_ns || report->profile->run.exact)) {
        page_paragraph(page, 0, STYLE_PLAIN, "No samples: %s.", why_no_samples(report->profile));
        meters_print_lead(page, report);
        print_foot(page, report, NULL);
        return;
    }
    functions_print(page, report, hottest, count_worth_showing(report, hottest, waited));
    meters_print_lead(page, report);

    g_autofree char *command = uneven   ? wording_command(report, "report", "--by=rank", NULL)
                               : waited ? wording_command(report, "report", "--waits", NULL)
                                        : next_command(report, hottest);
    AUTO(page) foot = page_create(page->width, false);
    print_foot(foot, report, command);
    print_findings(page, report, SCREEN_LINES - MIN(foot->lines + 1, SCREEN_LINES));
    print_foot(page, report, command);
}
