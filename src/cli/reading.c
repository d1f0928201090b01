#include "cli/reading.h"

#include "analysis/counted.h"
#include "base/clock.h"
#include "cli/terminal.h"
#include "collect/code.h"
#include "collect/static_file.h"
#include "merge/inputs.h"
#include "merge/merge.h"
#include "profile/intake.h"
#include "profile/match.h"
#include "profile/meters.h"
#include "profile/timeline.h"
#include "report/candidates.h"
#include "report/figure.h"
#include "report/wording.h"

enum {
    EVENTS_BETWEEN_CLOCK_READS = 4096,
    PROGRESS_DELAY_NS = 500000000,
    PROGRESS_PERIOD_NS = 100000000,
};

struct progress {
    struct event_sink next;
    uint64_t events, due;
    bool wanted, shown;
};

static void show_progress(struct progress *progress, const char *stage)
{
    if (!progress->wanted || clock_now() < progress->due)
        return;
    fprintf(stderr, "\r%s %s events\033[K", stage, figure_count((double)progress->events).text);
    progress->due = clock_now() + PROGRESS_PERIOD_NS;
    progress->shown = true;
}

static void count_event(void *context, G_GNUC_UNUSED const struct event *event)
{
    struct progress *progress = context;
    if (++progress->events % EVENTS_BETWEEN_CLOCK_READS == 0)
        show_progress(progress, "Reading:");
}

static void take_with_progress(void *context, const struct event *event)
{
    count_event(context, event);
    event_emit(&((struct progress *)context)->next, event);
}

static struct error *read_and_diagnose(struct reading *reading, const char *symfs,
                                       struct progress *progress)
{
    bool damaged = false;
    struct event_sink sink = {take_with_progress, progress}, tick = {count_event, progress};
    TRY(merge_read(reading->paths, symfs, &sink, &tick, &damaged));
    if (progress->shown)
        progress->due = 0;
    show_progress(progress, "Analysing");
    profile_finish(reading->profile, damaged);
    reading->diagnosis = diagnosis_create(reading->profile);
    return NULL;
}

struct error *reading_create_merged(const char *const *names, const struct reading_options *options,
                                    struct reading **out)
{
    const struct filter *filter = &options->filter;
    AUTO(reading) reading = g_new0(struct reading, 1);
    reading->profile = profile_create();
    reading->profile->filter = *filter;
    if (!options->timeline)
        g_clear_pointer(&reading->profile->timeline, timeline_destroy);
    intake_tap(reading->profile->intake, options->tap);
    TRY(inputs_list(names, &reading->paths));
    const char *first = reading->paths->pdata[0];
    reading->path = reading->paths->len == 1
                        ? g_strdup(first)
                        : g_strdup_printf("%s and %u more", first, reading->paths->len - 1);

    struct progress progress = {.next = profile_sink(reading->profile),
                                .due = clock_now() + PROGRESS_DELAY_NS,
                                .wanted = terminal_is_smart(stderr)};
    struct error *error = read_and_diagnose(reading, options->symfs, &progress);
    if (progress.shown)
        fputs("\r\033[K", stderr);
    TRY(error);
    if (filter->event && meters_replace_time(reading->profile) &&
        !(reading->profile->run.traits & RUN_WEIGHS_METER))
        return error_create(
            "%s has no samples of '%s'; 'stallmap report --events' lists its events", reading->path,
            filter->event);
    if (filter_is_set(filter) && !reading->profile->threads->len) {
        g_autofree char *words = wording_filter(filter);
        const char *kind = filter->regions ? "region" : "thread";
        return error_create("nothing in %s passes%s; 'stallmap report --by %s' lists its %ss",
                            reading->path, words, kind, kind);
    }

    reading->report =
        (struct report){.profile = reading->profile,
                        .diagnosis = reading->diagnosis,
                        .path = names ? names[0] : NULL,
                        .more_paths = names && names[0] && names[1] ? names + 1 : NULL,
                        .symfs = options->symfs};
    *out = g_steal_pointer(&reading);
    return NULL;
}

struct error *reading_create(const char *name, const struct reading_options *options,
                             struct reading **out)
{
    return reading_create_merged((const char *[]){name, NULL}, options, out);
}

/** Lets NAME@FILE choose, without reading the debug information of every other function. */
static void locate_namesakes(struct image *image, struct profile *profile, const char *query)
{
    const char *sign = strrchr(query, '@');
    if (!sign || sign == query)
        return;
    g_autofree char *name = g_strndup(query, sign - query);
    g_autoptr(GPtrArray) namesakes = match_functions(profile, name);
    struct event_sink sink = profile_sink(profile);
    for (unsigned i = 0; i < namesakes->len; i++) {
        const struct profile_function *function = namesakes->pdata[i];
        static_file_locate(image, i + 1, function->id, function->address, &sink);
    }
}

struct error *reading_create_static(const char *path, const char *query, struct reading **out)
{
    AUTO(image) image = NULL;
    TRY(static_file_open(path, "/usr/lib/debug", &image));
    AUTO(reading) reading = g_new0(struct reading, 1);
    reading->path = g_strdup(path);
    reading->is_static = true;
    reading->profile = profile_create();
    struct event_sink sink = profile_sink(reading->profile);
    static_file_emit(image, &sink);
    locate_namesakes(image, reading->profile, query);
    g_autoptr(GPtrArray) matches = match_functions(reading->profile, query);
    if (matches->len == 1) {
        const struct profile_function *match = matches->pdata[0];
        struct event_function function = {match->id, match->module->id, match->name, match->address,
                                          match->size};
        if (!code_emit(image, &function, &sink))
            return error_create("cannot read the code of '%s' in %s; name the binary itself, not "
                                "its debug file, and a function of under 4 MiB",
                                query, path);
    }
    profile_finish(reading->profile, false);
    reading->diagnosis = diagnosis_create(reading->profile);
    reading->report = (struct report){.profile = reading->profile, .diagnosis = reading->diagnosis};
    *out = g_steal_pointer(&reading);
    return NULL;
}

struct error *reading_add_counts(struct reading *reading, const char *path)
{
    if (!path)
        return NULL;
    TRY(reading_create(path, &(struct reading_options){0}, &reading->counts));
    if (reading->paths && reading->paths->len != reading->counts->paths->len)
        return error_create("the times are of %u recording%s and the counts of %u; give --counts "
                            "one exact run for each",
                            reading->paths->len, plural(reading->paths->len),
                            reading->counts->paths->len);
    TRY(counted_check(reading->profile, reading->path, reading->counts->profile, path));
    counted_apply(reading->diagnosis, reading->profile, reading->counts->profile);
    return NULL;
}

void reading_destroy(struct reading *reading)
{
    g_clear_pointer(&reading->counts, reading_destroy);
    if (reading->diagnosis)
        diagnosis_destroy(reading->diagnosis);
    profile_destroy(reading->profile);
    g_clear_pointer(&reading->paths, g_ptr_array_unref);
    g_free(reading->path);
    g_free(reading);
}

/** Says that nothing matches, and returns what the user may have meant. */
static GPtrArray *complain_of_unknown(const struct reading *reading, const char *query)
{
    const struct profile *profile = reading->profile;
    const char *place = reading->is_static ? reading->path : "the recording";
    g_autoptr(GPtrArray) hosts = match_inlined_into(profile, query);
    if (hosts->len) {
        terminal_complain("'%s' was inlined; choose a function that contains it:", query);
        return g_steal_pointer(&hosts);
    }
    g_autoptr(GPtrArray) near = match_near_misses(profile, query);
    if (near->len) {
        terminal_complain("no function '%s' in %s; these are close:", query, place);
        return g_steal_pointer(&near);
    }
    if (reading->is_static) {
        terminal_complain("no function '%s' in %s; if it was inlined, name its caller", query,
                          place);
        return g_steal_pointer(&near);
    }
    GPtrArray *hottest = profile_hottest_functions(profile);
    terminal_complain("no function '%s' in the recording%s", query,
                      hottest->len ? "; the hottest are:" : ", which has no samples");
    return hottest;
}

bool reading_choose(struct reading *reading, const char *query)
{
    g_autoptr(GPtrArray) candidates = match_functions(reading->profile, query);
    if (candidates->len == 1) {
        reading->report.function = candidates->pdata[0];
        return true;
    }
    if (candidates->len) {
        terminal_complain("'%s' fits %u functions; choose one:", query, candidates->len);
    } else {
        g_ptr_array_unref(candidates);
        candidates = complain_of_unknown(reading, query);
    }
    AUTO(page) page = terminal_page(stderr, &(struct output_options){0});
    candidates_print(page, reading->profile, candidates);
    fputs(page->text->str, stderr);
    return false;
}
