#include "report/notices.h"

#include "analysis/measured.h"
#include "profile/heap.h"
#include "report/exact.h"
#include "report/figure.h"
#include "report/fit.h"
#include "report/wording.h"

static const double FEW_WHOLE_STACKS = 0.9;
static const double NOTABLE_SHIM_SHARE = 0.01, MUCH_ASSUMED = 0.25;
enum {
    ENOUGH_TO_JUDGE_STACKS = 50, /* samples */
    LONGEST_NAME = 40,
};

static void notice_clear(void *notice)
{
    g_free(((struct notice *)notice)->text);
}

static G_GNUC_PRINTF(3, 4) void add(GArray *notices, const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct notice notice = {topic, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(notices, notice);
}

static void add_recorded(GArray *notices, const struct profile *profile, bool tracing)
{
    // The profile keeps one copy of equal strings.
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < profile->notices->len; i++) {
        const struct event_notice *notice =
            &g_array_index(profile->notices, struct event_notice, i);
        if ((notice->topic == NOTICE_TRACING) == tracing &&
            g_hash_table_add(seen, (void *)notice->text))
            add(notices, tracing ? "tracing" : "sampling", "%s", notice->text);
    }
}

static bool mentions(const GArray *notices, const char *word)
{
    for (unsigned i = 0; i < notices->len; i++)
        if (strcasestr(g_array_index(notices, struct notice, i).text, word))
            return true;
    return false;
}

static void add_filter(GArray *notices, const struct profile *profile)
{
    g_autofree char *options = wording_filter(&profile->filter);
    double kept = (double)profile->sampled_ns /
                  MAX((double)profile->sampled_ns + (double)profile->left_out_ns, 1);
    add(notices, "filter",
        "Narrowed by%s to %s of the sampled time; shares are of that part.%s%s Lost samples and "
        "other notes are of the whole recording.",
        options, figure_whole_percent(kept).text,
        profile->machine.core_name
            ? " The filter cannot narrow what bursts saw inside a function: its classes, causes, "
              "latencies and branch figures rest on all threads and times."
            : "",
        profile->run.kernel_sampled || profile->run.traits & RUN_IMPORTED
            ? ""
            : " Kernel time is that share of the whole run's.");
}

static void add_exact(GArray *notices, const struct report *report)
{
    if (report->profile->run.exact)
        add(notices, "sampling",
            "Times are perturbed: counting slows calls, short blocks and system calls most.");
    g_autoptr(GPtrArray) cautions = exact_cautions(report);
    for (unsigned i = 0; i < cautions->len; i++)
        add(notices, "counts", "%s", (const char *)cautions->pdata[i]);
}

static GArray *list_about_time(const struct report *report)
{
    const struct profile *profile = report->profile;
    GArray *notices = g_array_new(false, false, sizeof(struct notice));
    g_array_set_clear_func(notices, notice_clear);
    if (!profile->complete)
        add(notices, "recording",
            "The recording is incomplete: it was cut short or damaged, or is still being written. "
            "This shows the part that could be read.");
    if (filter_is_set(&profile->filter))
        add_filter(notices, profile);
    add_exact(notices, report);
    add_recorded(notices, profile, false);
    double in_shim = profile_share(profile, heap_shim_ns(profile));
    if (in_shim >= NOTABLE_SHIM_SHARE)
        add(notices, "sampling",
            "%s of the time went to recording the heap, in the functions marked [--heap]. Record "
            "without that option to time the program alone.",
            figure_whole_percent(in_shim).text);
    if (profile->time_samples && !profile->run.kernel_sampled && !mentions(notices, "kernel"))
        add(notices, "sampling",
            "Kernel time was not sampled, so self and total are shares of user time. To see it, "
            "record as root or with kernel.perf_event_paranoid at 1 or less.");
    if (profile->end.lost)
        add(notices, "sampling",
            "The recorder fell behind and lost %s sample%s; a lower -F would lose fewer.",
            figure_exact(profile->end.lost).text, plural(profile->end.lost));
    double whole = profile_whole_share(profile);
    if (profile->time_samples >= ENOUGH_TO_JUDGE_STACKS && whole < FEW_WHOLE_STACKS)
        add(notices, "sampling",
            "Only %s of stacks reach their thread's entry, so outer callers' totals are too low.",
            figure_whole_percent(whole).text);
    return notices;
}

static void add_unmet(GArray *notices, const struct report *report)
{
    const struct unmet *unmet = &report->diagnosis->unmet;
    g_autofree char *name = fit_symbol(unmet->hottest->name, LONGEST_NAME);
    g_autofree char *others =
        g_strdup_printf(" and %u other function%s", unmet->count - 1, plural(unmet->count - 1));
    add(notices, "verdict",
        "Bursts saw too little of %s%s, %s of the run, to say why. A longer run gets more "
        "bursts, but each ends at a system call or at generated code.",
        name, unmet->count > 1 ? others : "", figure_whole_percent(unmet->share).text);
}

/** Whether the recorder has said already that there are no bursts, and why. */
static bool repeats_recorder(const struct report *report)
{
    const GArray *recorded = report->profile->notices;
    for (unsigned i = 0; i < recorded->len; i++)
        if (g_array_index(recorded, struct event_notice, i).topic == NOTICE_TRACING)
            return report->diagnosis->no_verdict == DIAGNOSIS_NO_BURSTS;
    return false;
}

GArray *notices_list(const struct report *report)
{
    GArray *notices = list_about_time(report);
    if (report->diagnosis->no_verdict && !repeats_recorder(report)) {
        struct notice verdict = {"verdict", g_strdup(report->diagnosis->no_verdict)};
        g_array_insert_val(notices, report->profile->complete ? 0 : 1, verdict);
    }
    if (measured_shortfall(report->diagnosis))
        add(notices, "counters", "%s", measured_shortfall(report->diagnosis));
    if (report->diagnosis->untimed && !report->diagnosis->measured) {
        struct notice untimed = {
            "verdict",
            g_strdup_printf(
                "Few bursts could be timed, as %sthe program kept entering new code or the kernel. "
                "Instructions and CPI rest on the model and may be off by a factor of 2, and less "
                "shows as unexplained than should. For true counts, use 'record --exact'.",
                report->profile->filter.regions ? "the regions are briefer than a burst, or "
                                                : "")};
        g_array_append_val(notices, untimed);
    }
    if (report->diagnosis->unmet.hottest)
        add_unmet(notices, report);
    if (report->diagnosis->assumed_share >= MUCH_ASSUMED && !report->diagnosis->untimed &&
        !report->diagnosis->counts && !report->diagnosis->measured)
        add(notices, "verdict",
            "%s of the total of instructions is a guess, for code that no burst met. For true "
            "counts, use 'record --exact'.",
            figure_whole_percent(report->diagnosis->assumed_share).text);
    add_recorded(notices, report->profile, true);
    return notices;
}

void notices_print_one(struct page *page, const char *text)
{
    page_put(page, STYLE_WARNING, "Note:");
    page_tab(page, page->column + 1);
    page_paragraph(page, page->column, STYLE_PLAIN, "%c%s%s", g_ascii_toupper(*text) ?: '?',
                   *text ? text + 1 : "", g_str_has_suffix(text, ".") ? "" : ".");
}

static void print_first(struct page *page, const GArray *notices, unsigned limit)
{
    if (notices->len)
        page_gap(page);
    for (unsigned i = 0; i < MIN(notices->len, limit); i++)
        notices_print_one(page, g_array_index(notices, struct notice, i).text);
    if (notices->len > limit)
        page_paragraph(page, 0, STYLE_FAINT, "and %u more; stallmap report --findings shows them",
                       notices->len - limit);
}

void notices_print(struct page *page, const struct report *report, unsigned limit)
{
    g_autoptr(GArray) notices = notices_list(report);
    print_first(page, notices, limit);
}

void report_notices(struct page *page, const struct report *report)
{
    notices_print(page, report, UINT_MAX);
}

void report_sampling_notices(struct page *page, const struct report *report)
{
    g_autoptr(GArray) notices = list_about_time(report);
    print_first(page, notices, UINT_MAX);
}
