#include "report/explain.h"

#include "analysis/diagnosis.h"
#include "base/spelling.h"
#include "report/json_values.h"

enum {
    INDENT = 2,
    SUMMARY_COLUMN = 22,
    SHORTEST_PART = 3 /* of a name, that is worth a suggestion */
};

static const struct {
    const char *name, *heading;
} KINDS[TERM_KIND_COUNT] = {
    [TERM_CLASS] = {"class", "Classes: how the core's time divides"},
    [TERM_CAUSE] = {"cause", "Causes: what a finding can name"},
    [TERM_METRIC] = {"metric", "Metrics and terms"},
};

/** The name of the class that a term is a cause in, or NULL. */
static const char *class_of(const struct term *term)
{
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (g_str_equal(term->name, cause_name(cause)) && cause_class(cause) != CLASS_COUNT)
            return class_name(cause_class(cause));
    return NULL;
}

static void print_entry(struct page *page, const struct term *term)
{
    page_tab(page, INDENT);
    page_put(page, STYLE_CODE, "%s", term->name);
    page_tab(page, MAX(SUMMARY_COLUMN, page->column + 1));
    page_paragraph(page, SUMMARY_COLUMN, STYLE_PLAIN, "%s", term->summary);
}

static void print_list(struct page *page)
{
    for (enum term_kind kind = 0; kind < TERM_KIND_COUNT; kind++) {
        page_paragraph(page, 0, STYLE_STRONG, "%s", KINDS[kind].heading);
        for (const struct term *term = glossary_after(NULL); term; term = glossary_after(term))
            if (term->kind == kind)
                print_entry(page, term);
        page_gap(page);
    }
    page_paragraph(page, 0, STYLE_FAINT, "For more on any of them: stallmap explain NAME");
}

static void print_section(struct page *page, const char *heading, const char *text)
{
    page_heading(page, heading);
    page_paragraph(page, INDENT, STYLE_PLAIN, "%s", text);
}

static void print_causes(struct page *page, const struct term *class)
{
    bool begun = false;
    for (const struct term *term = glossary_after(NULL); term; term = glossary_after(term)) {
        if (g_strcmp0(class_of(term), class->name) != 0)
            continue;
        if (!begun) {
            page_heading(page, "Its causes");
        }
        begun = true;
        print_entry(page, term);
    }
}

void explain_print(struct page *page, const struct term *term)
{
    if (!term) {
        print_list(page);
        return;
    }
    page_put(page, STYLE_STRONG, "%s", term->name);
    if (class_of(term))
        page_wrap(page, 0, STYLE_FAINT, " (a cause in %s)", class_of(term));
    page_paragraph(page, 0, STYLE_PLAIN, ": %s", term->summary);
    print_section(page, "What it means", term->meaning);
    print_section(page, "How stallmap finds it", term->method);
    print_section(page, "What to do", term->remedy);
    print_causes(page, term);
}

static void fill_term(json_object *object, const struct term *term)
{
    json_put_text(object, "name", term->name);
    json_put_text(object, "kind", KINDS[term->kind].name);
    json_put_text(object, "class", class_of(term));
    json_put_text(object, "summary", term->summary);
    json_put_text(object, "meaning", term->meaning);
    json_put_text(object, "method", term->method);
    json_put_text(object, "remedy", term->remedy);
}

char *explain_json(const struct term *term)
{
    json_object *document = json_object_new_object();
    if (term) {
        fill_term(document, term);
    } else {
        json_object *list = json_put_list(document, "terms");
        for (term = glossary_after(NULL); term; term = glossary_after(term))
            fill_term(json_append_object(list), term);
    }
    return json_finish(document);
}

struct term explain_term_for(const struct catalogue_item *item)
{
    bool is_class = g_str_equal(item->kind, "class");
    return (struct term){
        .kind = is_class ? TERM_CLASS : TERM_METRIC,
        .name = item->name,
        .summary = item->meaning ?: item->kind,
        .meaning = is_class ? "A class of the top-down tree, as a share of the core's issue slots "
                              "or, below level 2, often of its cycles. There siblings overlap, "
                              "and need not add up to their parent."
                   : item->formula ? "A figure that `stallmap stat` works out from counted events."
                                   : "An event that the core or the kernel counts while the "
                                     "program runs.",
        .method = item->method,
        .remedy = item->remedy
                      ?: "A count alone does not say what it costs. Set it against "
                         "instructions or cycles, or explain a metric that it goes into."};
}

static bool comes_close(const char *typed, const struct term *term)
{
    g_auto(GStrv) aliases = g_strsplit(term->aliases ?: "", " ", -1);
    for (char **alias = aliases; *alias; alias++)
        if (spelling_is_close(typed, *alias))
            return true;
    return spelling_is_close(typed, term->name) || strcasestr(typed, term->name) ||
           (strlen(typed) >= SHORTEST_PART && strcasestr(term->name, typed));
}

struct error *explain_unknown(const char *name)
{
    g_autoptr(GString) near = g_string_new(NULL);
    for (const struct term *term = glossary_after(NULL); term; term = glossary_after(term))
        if (comes_close(name, term))
            g_string_append_printf(near, "%s%s", near->len ? " or " : "", term->name);
    struct error *error = error_create("nothing is called '%s'", name);
    return near->len
               ? error_advise(error, "did you mean %s?", near->str)
               : error_advise(
                     error,
                     "'stallmap explain' lists the names, and 'stallmap events' those of counters");
}
