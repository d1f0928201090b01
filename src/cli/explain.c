#include "report/explain.h"
#include "cli/commands.h"
#include "cli/tables.h"

struct options {
    struct output_options output;
    struct table_options tables;
    char **words; /* of the name, which may have been typed with spaces; or NULL */
};

static error_t parse_option(int key, G_GNUC_UNUSED char *argument, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->output;
        state->child_inputs[1] = &options->tables;
        return 0;
    case ARGP_KEY_ARGS:
        options->words = state->argv + state->next;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp PARSER = {
    .parser = parse_option,
    .children = TABLE_OPTIONS,
    .args_doc = "[NAME]",
    .doc = "Say what a class, cause, metric or event means, how stallmap finds it, and what to "
           "do about it. With no name, list the terms; 'stallmap events' lists those of counters.\v"
           "Examples:\n"
           "  stallmap explain\n"
           "  stallmap explain store_forwarding\n"
           "  stallmap explain cpi\n"
           "  stallmap explain dram_bound --cpu skylake",
};

static struct error *show(const struct options *options, const struct term *term)
{
    if (options->output.json) {
        g_autofree char *document = explain_json(term);
        return terminal_write(document);
    }
    AUTO(page) page = terminal_page(stdout, &options->output);
    explain_print(page, term);
    return terminal_write(page->text->str);
}

/** What the chosen CPU calls by a name. With no --cpu, what any does if this one has no such. */
static struct error *find_on_cpus(const struct options *options, const char *name, bool anywhere,
                                  GPtrArray **items)
{
    AUTO(pmu_set) set = NULL;
    TRY(tables_load(&options->tables, &set));
    *items = catalogue_find(set, name);
    g_auto(GStrv) models = pmu_models();
    for (char **model = models; *model && anywhere && !options->tables.model && !(*items)->len;
         model++) {
        AUTO(pmu_set) other = NULL;
        TRY(pmu_set_named(*model, &other));
        g_ptr_array_unref(*items);
        *items = catalogue_find(other, name);
    }
    return NULL;
}

static struct error *explain(const struct options *options)
{
    if (!options->words)
        return show(options, NULL);
    g_autofree char *name = g_strjoinv(" ", options->words);
    const struct term *known = glossary_find(name);
    g_autoptr(GPtrArray) items = NULL;
    TRY(find_on_cpus(options, name, !known, &items));
    if (!items->len)
        return known ? show(options, known) : explain_unknown(name);
    const struct catalogue_item *first = items->pdata[0];
    g_autoptr(GString) method = g_string_new(known ? known->method : "");
    for (unsigned i = 0; i < items->len; i++)
        g_string_append_printf(method, "%s%s", method->len ? " " : "",
                               ((struct catalogue_item *)items->pdata[i])->method);
    struct term term = known ? *known : explain_term_for(first);
    term.method = method->str;
    // A term that has this name only as an alias means something else by it.
    return show(options,
                known && g_ascii_strcasecmp(known->name, first->name) != 0 ? known : &term);
}

int explain_command(int argc, char **argv)
{
    struct options options = {0};
    arguments_parse(&PARSER, argc, argv, &options);
    return terminal_finish(explain(&options));
}
