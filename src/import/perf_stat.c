#include "import/perf_stat.h"

#include "import/perf_stat_line.h"

#include <fcntl.h>
#include <math.h>

#define HEADING "Performance counter stats for "

enum {
    MAX_BYTES = 256 << 20,
    MAX_EVENTS = 4096
};

struct parsing {
    struct pmu_run *run;
    GArray *lines; /* of the current run */
    unsigned earlier_runs;
    unsigned skipped, first_skipped; /* lines that began like a count */
    bool headed;                     /* under a heading whose closing times have not come yet */
};

static void start_run(struct parsing *parsing)
{
    struct pmu_run *run = parsing->run;
    parsing->earlier_runs += parsing->lines->len > 0;
    parsing->skipped = 0;
    g_array_set_size(parsing->lines, 0);
    g_clear_pointer(&run->command, g_free);
    run->wall_seconds = run->user_seconds = run->system_seconds = NAN;
}

static struct error *add_line(struct parsing *parsing, struct perf_stat_line line, unsigned number)
{
    g_array_append_val(parsing->lines, line);
    if (line.state == PMU_COUNTED && isnan(line.value))
        return error_create("the count of %s in line %u is not a number", line.name, number);
    return NULL;
}

static void skip_line(struct parsing *parsing, unsigned number)
{
    if (!parsing->skipped++)
        parsing->first_skipped = number;
}

static struct error *parse_json(struct parsing *parsing, const char *text)
{
    unsigned number = 1;
    for (const char *at = text; *at; number += *at++ == '\n') {
        if (g_str_has_prefix(at, "# started on"))
            start_run(parsing);
        if (*at != '{')
            continue;
        size_t length = strcspn(at + 1, "{}") + 1;
        g_autofree char *object = g_strndup(at, length);
        struct perf_stat_line line;
        if (at[length] == '}' && perf_stat_line_parse_json(object, &line))
            TRY(add_line(parsing, line, number));
        else if (strstr(object, "\"counter-value\"") || strstr(object, "\"event\""))
            skip_line(parsing, number);
    }
    return NULL;
}

/** "'./app input' (5 runs):" gives ./app input. */
static char *command_in(const char *heading)
{
    const char *open = strchr(heading, '\''), *close = strrchr(heading, '\'');
    return open < close ? g_strndup(open + 1, close - open - 1) : NULL;
}

static bool parse_time(struct parsing *parsing, const char *line)
{
    struct pmu_run *run = parsing->run;
    double *seconds = strstr(line, " seconds time elapsed") ? &run->wall_seconds
                      : strstr(line, " seconds user")       ? &run->user_seconds
                      : strstr(line, " seconds sys")        ? &run->system_seconds
                                                            : NULL;
    if (!seconds)
        return false;
    g_autofree char *number = g_strndup(line, strcspn(line, " "));
    *seconds = perf_stat_number(number, true);
    parsing->headed = false;
    return true;
}

/** An event with several metrics has its coverage after the last. */
static void continue_line(struct parsing *parsing, double coverage)
{
    if (parsing->lines->len && !isnan(coverage))
        g_array_index(parsing->lines, struct perf_stat_line, parsing->lines->len - 1).coverage =
            coverage;
}

static struct error *parse_text(struct parsing *parsing, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, strchr(text, '\n') ? "\n" : "\r", -1);
    // Before a heading, and after the times that close it, is the program's own output.
    bool has_heading = strstr(text, HEADING);
    AUTO(perf_stat_layout)
    layout = has_heading ? perf_stat_layout_create(NULL) : perf_stat_layout_detect(lines);
    for (unsigned i = 0; lines[i]; i++) {
        const char *bare = lines[i] + strspn(lines[i], " \t"), *heading = strstr(bare, HEADING);
        struct perf_stat_line line;
        if (heading || g_str_has_prefix(bare, "# started on")) {
            start_run(parsing);
            parsing->run->command = heading ? command_in(heading) : NULL;
            parsing->headed = heading;
        } else if (parse_time(parsing, bare) || (has_heading && !parsing->headed)) {
            continue;
        } else if (perf_stat_line_parse(layout, bare, &line)) {
            TRY(add_line(parsing, line, i + 1));
        } else if (perf_stat_line_is_remark(layout, lines[i])) {
            continue_line(parsing, perf_stat_line_coverage(layout, bare));
        } else if (perf_stat_line_is_broken(layout, bare)) {
            skip_line(parsing, i + 1);
        }
    }
    if (parsing->headed)
        pmu_run_notice(parsing->run,
                       "The file ends before perf's closing times, so it may be cut.");
    return NULL;
}

/** Takes over the key. */
static unsigned *counter_at(GHashTable *table, char *key)
{
    unsigned *counter = g_hash_table_lookup(table, key);
    if (counter)
        g_free(key);
    else
        g_hash_table_insert(table, key, counter = g_new0(unsigned, 1));
    return counter;
}

static void add_to(struct pmu_reading *reading, const struct perf_stat_line *line, unsigned *terms)
{
    reading->state = MIN(reading->state, line->state);
    if (line->state != PMU_COUNTED)
        return;
    struct pmu_count *count = &reading->count;
    count->value = (*terms ? count->value : 0) + line->value;
    count->coverage = ((*terms ? count->coverage * *terms : 0) + line->coverage) / (*terms + 1);
    ++*terms;
}

/** Sums over places. The second line of a name in one place is that of another group. */
static struct error *sum_lines(const GArray *lines, struct pmu_run *run)
{
    g_autoptr(GHashTable) repeats = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) ranks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree unsigned *terms = g_new0(unsigned, MAX_EVENTS);
    for (unsigned i = 0; i < lines->len; i++) {
        const struct perf_stat_line *line = &g_array_index(lines, struct perf_stat_line, i);
        // The totals of `-I --summary` repeat the intervals.
        if (g_array_index(lines, struct perf_stat_line, 0).in_interval && !line->in_interval)
            continue;
        unsigned *repeat = counter_at(repeats, g_strjoin("\n", line->name, line->place, NULL));
        unsigned *rank = counter_at(ranks, g_strdup_printf("%s\n%u", line->name, ++*repeat));
        if (!*rank && run->readings->len == MAX_EVENTS)
            return error_create("it has more than %d events; give one run's output", MAX_EVENTS);
        if (!*rank) {
            struct pmu_reading fresh = {g_strdup(line->name), g_strdup(line->unit), line->state,
                                        .kind = -1, .count = {.value = NAN, .coverage = NAN}};
            *rank = g_array_append_val(run->readings, fresh)->len;
        }
        add_to(pmu_run_reading(run, *rank - 1), line, &terms[*rank - 1]);
    }
    return NULL;
}

/** perf does not mark groups, but prints each in one piece, with one coverage and no name twice. */
static void find_groups(struct pmu_run *run)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned group = 0;
    for (unsigned i = 0; i < run->readings->len; i++) {
        struct pmu_reading *reading = pmu_run_reading(run, i);
        if (reading->state == PMU_NOT_COUNTED)
            reading->count.coverage = 0;
        if (i && (reading->count.coverage != reading[-1].count.coverage ||
                  g_hash_table_contains(names, reading->name))) {
            g_hash_table_remove_all(names);
            group++;
        }
        g_hash_table_add(names, reading->name);
        reading->count.group = group;
    }
}

/** Layouts with no closing lines may have the times as events. */
static void find_times(struct pmu_run *run)
{
    const struct {
        const char *name;
        double *seconds;
    } times[] = {{"duration_time", &run->wall_seconds},
                 {"user_time", &run->user_seconds},
                 {"system_time", &run->system_seconds}};
    for (unsigned i = 0; i < run->readings->len; i++)
        for (size_t t = 0; t < G_N_ELEMENTS(times); t++)
            if (g_str_has_prefix(pmu_run_reading(run, i)->name, times[t].name) &&
                isnan(*times[t].seconds))
                *times[t].seconds = pmu_run_reading(run, i)->count.value / 1e9;
}

static char *decode(const char *bytes, size_t size)
{
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        return g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, NULL, NULL) ?: g_strdup("");
    size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return size > mark ? g_utf8_make_valid(bytes + mark, (gssize)(size - mark)) : g_strdup("");
}

/** perf colours what it writes to a terminal. */
static char *without_colours(const char *text)
{
    g_autoptr(GRegex) colour = g_regex_new("\\e\\[[0-9;]{0,16}m", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(colour, text, -1, 0, "", 0, NULL);
}

static gboolean put_narrow(const GMatchInfo *match, GString *text, G_GNUC_UNUSED void *context)
{
    g_autofree char *wide = g_match_info_fetch(match, 0);
    g_autofree char *narrow = g_utf8_normalize(wide, -1, G_NORMALIZE_NFKC);
    g_string_append(text, narrow);
    return false;
}

/** Only full-width forms are folded: unbreakable spaces must stay apart from plain ones. */
static char *without_wide_forms(const char *text)
{
    g_autoptr(GRegex) wide = g_regex_new("[\\x{ff01}-\\x{ff5e}\\x{3000}]+", 0, 0, NULL);
    return g_regex_replace_eval(wide, text, -1, 0, 0, put_narrow, NULL, NULL) ?: g_strdup(text);
}

struct error *perf_stat_parse(const char *bytes, size_t size, struct pmu_run **out)
{
    g_autofree char *decoded = decode(bytes, size);
    g_autofree char *plain = without_colours(decoded);
    g_autofree char *text = without_wide_forms(plain);
    if (g_str_has_prefix(text, "PERFILE2"))
        return error_create("it is a perf.data; give the text that `perf stat` or `perf stat "
                            "report` prints");
    AUTO(pmu_run) run = pmu_run_create();
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct perf_stat_line));
    g_array_set_clear_func(lines, (GDestroyNotify)perf_stat_line_clear);
    struct parsing parsing = {.run = run, .lines = lines};
    TRY(strstr(text, "\"counter-value\"") ? parse_json(&parsing, text)
                                          : parse_text(&parsing, text));
    if (!lines->len)
        return error_create("it holds no counts; perf stat prints them on stderr, so save them "
                            "with `perf stat -o FILE`, and without --metric-only");
    TRY(sum_lines(lines, run));
    find_groups(run);
    find_times(run);
    if (parsing.earlier_runs)
        pmu_run_notice(run, "The file holds %u sets of counts. This is the last.",
                       parsing.earlier_runs + 1);
    if (parsing.skipped)
        pmu_run_notice(run, "Line %u is left out, as it is not a whole count (%u in all).",
                       parsing.first_skipped, parsing.skipped);
    *out = g_steal_pointer(&run);
    return NULL;
}

struct error *perf_stat_read(const char *path, struct pmu_run **out)
{
    AUTO_FD int fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) bytes = g_string_new("");
    char block[1 << 16];
    ssize_t length = -1;
    while (fd >= 0 && bytes->len <= MAX_BYTES && (length = read(fd, block, sizeof block)) > 0)
        g_string_append_len(bytes, block, length);
    if (length < 0)
        return error_from_errno("cannot read %s", path);
    AUTO(error)
    error = bytes->len > MAX_BYTES ? error_create("it is larger than %d MiB", MAX_BYTES >> 20)
                                   : perf_stat_parse(bytes->str, bytes->len, out);
    return error ? error_create("cannot read %s as perf stat's output: %s", path, error->message)
                 : NULL;
}
