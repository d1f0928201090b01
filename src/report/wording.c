#include "report/wording.h"

#include "profile/counts.h"
#include "profile/match.h"
#include "report/figure.h"

#include <math.h>

char *wording_position(const struct source_frame *source)
{
    if (!source || !source->line)
        return g_strdup(source ? path_base(source->file) : "");
    return g_strdup_printf("%s:%u", path_base(source->file), source->line);
}

char *wording_cost(const struct finding *finding)
{
    return g_strdup_printf("about %s of the run (%s)", figure_rough_percent(finding->cost).text,
                           finding->measured ? "measured" : "estimated");
}

void wording_heading(struct page *page, const char *before, const struct profile_function *function,
                     const char *after)
{
    page_gap(page);
    page_put(page, STYLE_STRONG, "%s", before);
    page_symbol(page, STYLE_STRONG, function->name, MIN(page_room(page), PAGE_USUAL));
    page_paragraph(page, 0, STYLE_PLAIN, "%s", after);
}

void wording_function_figures(struct page *page, const struct report *report)
{
    const struct profile_function *function = report->function;
    const struct function_diagnosis *diagnosis = &report->diagnosis->functions[function->id - 1];
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "In %s: self %s (%s sample%s), total %s", function->module->name,
                    figure_percent(profile_share(report->profile, function->sampled.self_ns)).text,
                    figure_exact(function->sampled.samples).text, plural(function->sampled.samples),
                    figure_percent(profile_share(report->profile, function->total_ns)).text);
    if (diagnosis->counted)
        g_string_append_printf(line, "; exactly %s instructions in %s call%s",
                               figure_exact(counts_instructions(diagnosis->counted)).text,
                               figure_exact(diagnosis->counted->calls).text,
                               plural(diagnosis->counted->calls));
    else if (!isnan(diagnosis->instructions))
        g_string_append_printf(line, "; %s%s instructions", diagnosis->measured ? "" : "~",
                               figure_count(diagnosis->instructions).text);
    if (!isnan(diagnosis->cpi))
        g_string_append_printf(line, ", CPI %s%s",
                               diagnosis->counted || diagnosis->measured ? "" : "~",
                               figure_number(diagnosis->cpi).text);
    if (diagnosis->cpi_low < diagnosis->cpi_high)
        g_string_append_printf(line, " (%s to %s)", figure_number(diagnosis->cpi_low).text,
                               figure_number(diagnosis->cpi_high).text);
    page_paragraph(page, 0, STYLE_PLAIN, "%s", line->str);
}

void wording_left_out(struct page *page, unsigned shown, unsigned count)
{
    if (shown < count)
        page_paragraph(page, 0, STYLE_FAINT, "and %s more; -n all shows them",
                       figure_exact(count - shown).text);
}

char *wording_shell_word(const char *word)
{
    static const char harmless[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+.,/:@=";
    return *word && !word[strspn(word, harmless)] ? g_strdup(word) : g_shell_quote(word);
}

static void append_word(GString *line, const char *word)
{
    g_autofree char *quoted = wording_shell_word(word);
    g_string_append_printf(line, " %s", quoted);
}

char *wording_filter(const struct filter *filter)
{
    GString *line = g_string_new(NULL);
    if (filter->processes) {
        append_word(line, "--process");
        append_word(line, filter->processes);
    }
    if (filter->threads) {
        append_word(line, "--thread");
        append_word(line, filter->threads);
    }
    if (filter->regions) {
        append_word(line, "--region");
        append_word(line, filter->regions);
    }
    if (filter->from_ns)
        g_string_append_printf(line, " --from %.12g", (double)filter->from_ns / 1e9);
    if (filter->to_ns)
        g_string_append_printf(line, " --to %.12g", (double)filter->to_ns / 1e9);
    return g_string_free(line, false);
}

/** Many files, most likely from a pattern, are no use in a hint. */
static void append_paths(GString *line, const char *first, const char *const *more)
{
    enum {
        MOST_PATHS = 3
    };
    if (more && g_strv_length((char **)more) >= MOST_PATHS) {
        g_string_append(line, " FILE...");
        return;
    }
    // What came through a pipe cannot be read again.
    append_word(line, g_str_equal(first, "-") ? "FILE" : first);
    for (; more && *more; more++)
        append_word(line, *more);
}

char *wording_command(const struct report *report, const char *command, const char *option,
                      const struct profile_function *function)
{
    GString *line = g_string_new("stallmap");
    append_word(line, command);
    if (report->path)
        append_paths(line, report->path, report->more_paths);
    if (report->symfs) {
        append_word(line, "--symfs");
        append_word(line, report->symfs);
    }
    g_autofree char *filter = wording_filter(&report->profile->filter);
    g_string_append(line, filter);
    if (report->profile->filter.event && report->profile->meters->len) {
        append_word(line, "--event");
        append_word(line, report->profile->filter.event);
    }
    append_word(line, option);
    if (function) {
        g_autofree char *query = match_query_for(report->profile, function);
        append_word(line, query);
    }
    return g_string_free(line, false);
}
