#include "import/perf_stat_line.h"

#include <math.h>

/* Between digits: marks, apostrophes, unbreakable spaces, and whatever was not UTF-8. */
#define MARK "[.,'\\x{2019}\\x{a0}\\x{202f}\\x{2009}\\x{fffd}]"
#define ABSENT "<not.counted>|<not.supported>"
#define EXPONENT "(?:[eE]\\+?\\d\\d?)?"
#define VALUE "(?<value>" ABSENT "|\\d+(?:" MARK "\\d+|(?!~) \\d{3}(?!\\d)){0,9}" EXPONENT ")"
#define REGION "[SN]\\d+(?:-[A-Z]+\\d+){0,5}"
#define THREAD "[^\\s\\d<#].{0,31}?-\\d+"
#define WITH_TERMS "[\\w.-]+/[^/]*/(?::?[A-Za-z]+)?"

/* In both, ~ stands for the separator. After the name come perhaps a variance, then the running
 * time and its share; older versions have none of them. */
static const char SEPARATED[] =
    "^ *(?<place>(?:(?<interval>\\d+(?:\\.|(?!~),)\\d+)~|summary~)?"
    "(?: *(?:CPU\\d+|" REGION "~\\d+|" THREAD ")~)?)"
    " *" VALUE "~ *(?<unit>[A-Za-z%]*)(?:(?<=[a-z])(?!~)\\.)? *~ *(?<name>" WITH_TERMS
    "|[A-Za-z](?:(?!~\\d).)*?)"
    "(?:(?:~ *[\\d.,]+%)?~ *(?<time>\\d+(?:(?!~)" MARK "\\d+)*" EXPONENT ")"
    "~ *(?<share>\\d+(?:\\.\\d+|,\\d\\d?(?![\\d.]))?" EXPONENT ")|(?:~)*$)";

/* After the name come perhaps a cgroup, and then metrics, variance and coverage. */
static const char PLAIN[] =
    "^\\s*(?<place>(?<interval>\\d+\\.\\d{9}\\s+)?"
    "(?:(?:CPU\\d+|" REGION "\\s+\\d+|" THREAD ")\\s+)?)" VALUE
    "\\s+(?:(?<unit>msec|[num]s|Joules|Watts|[KMG]i?B|[Bb]ytes|mJ|MHz|C)\\.?\\s+)?"
    "(?<name>[A-Za-z][^\\s#]*)(?:\\s+\\((?<old_unit>msec)\\))?"
    "(?:\\s+[\\w/][^\\s#]*)?\\s*(?:[#(\\[].*)?$";

enum {
    LONGEST_LINE = 1024,
    LINES_TO_DETECT = 1000,
    SEPARATORS_TO_TRY = 32
};

struct perf_stat_layout {
    GRegex *count, *coverage, *remark, *broken;
    bool separated;
};

static bool is_mark(char letter)
{
    return letter == '.' || letter == ',';
}

double perf_stat_number(const char *text, bool is_time)
{
    static const char digits[] = G_CSET_DIGITS;
    const char *end = text + strcspn(text, "eE"), *last = end;
    while (last > text && g_ascii_isdigit(last[-1]))
        last--;
    bool is_only_mark = last == text + strspn(text, digits) + 1;
    bool has_fraction = last > text && is_mark(last[-1]) &&
                        memchr(text, last[-1], last - text) == last - 1 &&
                        (end - last != 3 || *end || *text == '0' || is_time ||
                         (!is_only_mark && text[strspn(text, digits)] != last[-1]));
    const char *whole_end = has_fraction ? last - 1 : end;
    g_autoptr(GString) plain = g_string_new("");
    for (const char *at = text; at < whole_end; at += strcspn(at, digits)) {
        size_t length = strspn(at, digits);
        // Groups have three digits, or in India two before the last.
        if (at == text ? !length : length != 3 && (length != 2 || at + length == whole_end))
            return NAN;
        g_string_append_len(plain, at, (gssize)length);
        at += length;
    }
    g_string_append_printf(plain, "%s%s", has_fraction ? "." : "", has_fraction ? last : end);
    double value = g_ascii_strtod(plain->str, NULL);
    return g_ascii_isdigit(*text) && isfinite(value) ? value : NAN;
}

void perf_stat_line_clear(struct perf_stat_line *line)
{
    g_free(line->name);
    g_free(line->unit);
    g_free(line->place);
}

static GRegex *compile(const char *text, const char *separator)
{
    g_autoptr(GString) pattern = g_string_new(text);
    g_autofree char *escaped = g_regex_escape_string(separator ?: "\n", -1);
    g_string_replace(pattern, "~", escaped, 0);
    return g_regex_new(pattern->str, 0, 0, NULL);
}

struct perf_stat_layout *perf_stat_layout_create(const char *separator)
{
    struct perf_stat_layout *layout = g_new(struct perf_stat_layout, 1);
    *layout = (struct perf_stat_layout){
        .count = compile(separator ? SEPARATED : PLAIN, separator),
        .coverage = compile("[(\\[] *(\\d+(?:[.,]\\d+)?)%[)\\]]\\s*$", NULL),
        .remark =
            compile(separator ? "(?:~){4}" : "^[\\d.,\\s]*(?:\\([-+][\\d.,]+\\) *)?#", separator),
        .broken = compile("^(?!\\W*(?i:(?:grand |sub)?total|sum)\\b)(?:\\s*[\\d<]|.*~\\d+~\\d)",
                          separator),
        .separated = separator};
    return layout;
}

void perf_stat_layout_destroy(struct perf_stat_layout *layout)
{
    g_regex_unref(layout->count);
    g_regex_unref(layout->coverage);
    g_regex_unref(layout->remark);
    g_regex_unref(layout->broken);
    g_free(layout);
}

static char *part(const GMatchInfo *match, const char *name)
{
    char *text = g_match_info_fetch_named(match, name);
    if (text && !*text)
        g_clear_pointer(&text, g_free);
    return text;
}

/** A spreadsheet puts quotes around fields, and then may put commas in numbers. */
static char *without_quotes(const char *text)
{
    g_auto(GStrv) pieces = g_strsplit(text, "\"", -1);
    GString *bare = g_string_new("");
    for (size_t i = 0; pieces[i]; i++) {
        bool has_commas =
            i % 2 && strchr(pieces[i], ',') && !pieces[i][strspn(pieces[i], G_CSET_DIGITS ".,")];
        double number = has_commas ? perf_stat_number(pieces[i], false) : NAN;
        char plain[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append(bare, isnan(number) ? pieces[i]
                                            : g_ascii_formatd(plain, sizeof plain, "%.2f", number));
    }
    return g_strchomp(g_string_free(bare, false));
}

/** `tried` holds a layout for each separator met so far.  */
static struct perf_stat_layout *detect_in(const GRegex *around_unit, GHashTable *tried,
                                          const char *line)
{
    g_autofree char *bare = without_quotes(line);
    g_autoptr(GMatchInfo) candidates = NULL;
    for (g_regex_match(around_unit, bare, 0, &candidates); g_match_info_matches(candidates);
         g_match_info_next(candidates, NULL)) {
        g_autofree char *separator = g_match_info_fetch(candidates, 1);
        if (!g_hash_table_contains(tried, separator) &&
            g_hash_table_size(tried) < SEPARATORS_TO_TRY)
            g_hash_table_insert(tried, g_strdup(separator), perf_stat_layout_create(separator));
        const struct perf_stat_layout *layout = g_hash_table_lookup(tried, separator);
        g_autoptr(GMatchInfo) match = NULL;
        if (!layout || !g_regex_match(layout->count, bare, 0, &match))
            continue;
        // With spaces between its fields, only the running time tells it from a plain line.
        g_autofree char *time = part(match, "time");
        if ((time && !separator[1]) || separator[strspn(separator, " \t")])
            return perf_stat_layout_create(separator);
    }
    return NULL;
}

struct perf_stat_layout *perf_stat_layout_detect(char **lines)
{
    g_autoptr(GRegex) around_unit = g_regex_new(
        "(?:\\d|ed>)(?=([^\\d\\pL]{1,8}?|\\D{1,8}?)[A-Za-z%]{0,8}\\.?\\1[A-Za-z])", 0, 0, NULL);
    g_autoptr(GHashTable) tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                        (GDestroyNotify)perf_stat_layout_destroy);
    struct perf_stat_layout *layout = NULL;
    for (char **line = lines; *line; line++)
        if (**line == '#' && strstr(*line, " counts "))
            return perf_stat_layout_create(NULL);
    // The program's own messages come first, so the search starts at the end.
    for (size_t i = g_strv_length(lines), left = LINES_TO_DETECT; i-- && !layout && left--;)
        if (strlen(lines[i]) < LONGEST_LINE)
            layout = detect_in(around_unit, tried, lines[i]);
    return layout ?: perf_stat_layout_create(NULL);
}

static double share_of(const char *percent)
{
    double share = percent ? perf_stat_number(percent, true) / 100 : NAN;
    return share > 1 ? 1 : share;
}

double perf_stat_line_coverage(const struct perf_stat_layout *layout, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (layout->separated || !g_regex_match(layout->coverage, text, 0, &match))
        return NAN;
    g_autofree char *percent = g_match_info_fetch(match, 1);
    return share_of(percent);
}

bool perf_stat_line_is_remark(const struct perf_stat_layout *layout, const char *text)
{
    return g_regex_match(layout->remark, text, 0, NULL);
}

bool perf_stat_line_is_broken(const struct perf_stat_layout *layout, const char *text)
{
    return g_regex_match(layout->broken, text, 0, NULL);
}

static void set_value(struct perf_stat_line *line, const char *text, double coverage)
{
    line->state = *text != '<'                ? PMU_COUNTED
                  : strstr(text, "supported") ? PMU_NOT_SUPPORTED
                                              : PMU_NOT_COUNTED;
    line->value = perf_stat_number(text, g_ascii_strcasecmp(line->unit ?: "", "msec") == 0);
    line->coverage = isnan(coverage) ? 1 : coverage;
}

bool perf_stat_line_parse(const struct perf_stat_layout *layout, const char *text,
                          struct perf_stat_line *out)
{
    g_autofree char *bare = without_quotes(text);
    g_autoptr(GMatchInfo) match = NULL;
    if (strlen(bare) >= LONGEST_LINE || !g_regex_match(layout->count, bare, 0, &match))
        return false;
    g_autofree char *value = part(match, "value");
    g_autofree char *percent = part(match, "share");
    g_autofree char *interval = part(match, "interval");
    *out = (struct perf_stat_line){
        g_strchomp(part(match, "name")), part(match, "unit") ?: part(match, "old_unit"),
        .place = g_match_info_fetch_named(match, "place"), .in_interval = interval};
    set_value(out, value, percent ? share_of(percent) : perf_stat_line_coverage(layout, bare));
    return true;
}

/** A member as text, or NULL. In a locale with decimal commas, what perf writes is not JSON. */
static char *json_member(const char *object, const char *key)
{
    static const char blank[] = " \t\r\n";
    g_autofree char *quoted = g_strdup_printf("\"%s\"", key);
    const char *at = strstr(object, quoted);
    if (!at)
        return NULL;
    at += strlen(quoted);
    at += strspn(at, blank);
    if (*at++ != ':')
        return NULL;
    at += strspn(at, blank);
    size_t length = *at == '"' ? strcspn(++at, "\"") : strspn(at, G_CSET_DIGITS ".,eE+");
    GString *text = g_string_new_len(at, (gssize)(length - (length && at[length - 1] == ',')));
    g_string_replace(text, "\\/", "/", 0);
    return *g_strstrip(text->str) ? g_string_free(text, false) : g_string_free(text, true);
}

bool perf_stat_line_parse_json(const char *object, struct perf_stat_line *out)
{
    static const char *const places[] = {"interval", "cpu",   "core",    "socket", "die",
                                         "node",     "cache", "cluster", "thread"};
    g_autofree char *value = json_member(object, "counter-value");
    g_autofree char *name = json_member(object, "event");
    g_autofree char *percent = json_member(object, "pcnt-running");
    if (!value || !name)
        return false;
    GString *place = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *text = json_member(object, places[i]);
        g_string_append_printf(place, "%s ", text ?: "");
    }
    *out = (struct perf_stat_line){g_steal_pointer(&name), json_member(object, "unit"),
                                   .place = g_string_free(place, false),
                                   .in_interval = strstr(object, "\"interval\"")};
    set_value(out, value, share_of(percent));
    // Digits are never grouped here.
    if (out->state == PMU_COUNTED)
        out->value = perf_stat_number(value, true);
    return true;
}
