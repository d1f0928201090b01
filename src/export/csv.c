#include "export/csv.h"

#include "base/printable.h"

#include <json.h>

/** The members that tell an object from its neighbours, in order of preference. */
static const char *const IDENTITIES[] = {"name", "function", "address"};

struct sheet {
    const char *wanted;
    bool found;
    GPtrArray *tables;  /* the names of all lists of objects */
    GPtrArray *columns; /* their titles */
    GPtrArray *rows;    /* each a GPtrArray of cells, which may be NULL, by column */
    GPtrArray *owners;  /* titles and cells that name the rows around the list being visited */
};

static bool is_object(const json_object *value)
{
    return json_object_is_type(value, json_type_object);
}

static bool is_list(const json_object *value)
{
    return json_object_is_type(value, json_type_array);
}

static bool is_table(const json_object *value)
{
    return is_list(value) && is_object(json_object_array_get_idx(value, 0));
}

static char *dotted(const char *path, const char *key)
{
    return g_strconcat(path, *path ? "." : "", key, NULL);
}

static bool starts_formula(const char *text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
    text += strspn(text, " \"");
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (g_str_has_prefix(text, signs[i]))
            return true;
    return false;
}

/* Where the comma is the decimal mark, spreadsheets start a cell at each semicolon. */
static char *text_cell(const char *raw)
{
    g_autofree char *text = printable_copy(raw);
    GString *cell = g_string_new("\"");
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == ';') && starts_formula(at))
            g_string_append_c(cell, '\'');
        if (*at == '"')
            g_string_append_c(cell, '"');
        g_string_append_c(cell, *at);
    }
    return g_string_free(g_string_append_c(cell, '"'), false);
}

static char *cell_of(json_object *value)
{
    if (json_object_is_type(value, json_type_string))
        return text_cell(json_object_get_string(value));
    if (!is_list(value))
        return g_strdup(json_object_get_string(value));
    g_autoptr(GString) joined = g_string_new(NULL);
    for (size_t i = 0; i < json_object_array_length(value); i++)
        g_string_append_printf(joined, "%s%s", i ? " | " : "",
                               json_object_get_string(json_object_array_get_idx(value, i)) ?: "");
    return text_cell(joined->str);
}

static unsigned index_of(GPtrArray *names, const char *name)
{
    unsigned index = names->len;
    if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, &index))
        g_ptr_array_add(names, g_strdup(name));
    return index;
}

static void set_cell(struct sheet *sheet, GPtrArray *row, const char *title, char *cell)
{
    unsigned column = index_of(sheet->columns, title);
    g_ptr_array_set_size(row, (int)MAX(row->len, column + 1));
    g_free(row->pdata[column]);
    row->pdata[column] = cell;
}

/** The member that names an object, or NULL. */
static const char *identity_of(json_object *object)
{
    for (size_t i = 0; i < G_N_ELEMENTS(IDENTITIES); i++)
        if (json_object_is_type(json_object_object_get(object, IDENTITIES[i]), json_type_string))
            return IDENTITIES[i];
    return NULL;
}

static char *stack_cell(json_object *frames)
{
    json_object *names = json_object_new_array();
    for (size_t i = 0; i < json_object_array_length(frames); i++) {
        json_object *frame = json_object_array_get_idx(frames, i);
        const char *key = identity_of(frame);
        if (key)
            json_object_array_add(names, json_object_get(json_object_object_get(frame, key)));
    }
    char *cell = cell_of(names);
    json_object_put(names);
    return cell;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as our own documents
static void fill_row(struct sheet *sheet, GPtrArray *row, const char *path, json_object *object)
{
    json_object_object_foreach(object, key, value)
    {
        g_autofree char *title = dotted(path, key);
        if (is_object(value))
            fill_row(sheet, row, title, value);
        else if (!is_table(value))
            set_cell(sheet, row, title, cell_of(value));
        else if (g_str_equal(key, "stack"))
            set_cell(sheet, row, title, stack_cell(value));
    }
}

static void add_row(struct sheet *sheet, json_object *object)
{
    GPtrArray *row = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(sheet->rows, row);
    for (unsigned i = 0; i < sheet->owners->len; i += 2)
        set_cell(sheet, row, sheet->owners->pdata[i], g_strdup(sheet->owners->pdata[i + 1]));
    fill_row(sheet, row, "", object);
}

static void push_owner(struct sheet *sheet, const char *path, json_object *object, size_t index)
{
    g_ptr_array_add(sheet->owners, dotted(path, "row"));
    g_ptr_array_add(sheet->owners, g_strdup_printf("%zu", index + 1));
    const char *key = identity_of(object);
    if (key) {
        g_ptr_array_add(sheet->owners, dotted(path, key));
        g_ptr_array_add(sheet->owners, cell_of(json_object_object_get(object, key)));
    }
}

// NOLINTNEXTLINE(misc-no-recursion): likewise
static void visit(struct sheet *sheet, const char *path, json_object *value)
{
    if (is_object(value)) {
        json_object_object_foreach(value, key, member)
        {
            g_autofree char *inner =
                is_object(member) || is_list(member) ? dotted(path, key) : NULL;
            if (inner)
                visit(sheet, inner, member);
        }
        return;
    }
    size_t length = json_object_array_length(value);
    bool wanted = g_str_equal(path, sheet->wanted);
    bool leads_to_wanted =
        g_str_has_prefix(sheet->wanted, path) && sheet->wanted[strlen(path)] == '.';
    sheet->found |= length ? wanted && is_table(value) : wanted || leads_to_wanted;
    if (is_table(value))
        index_of(sheet->tables, path);
    for (size_t i = 0; i < length && is_object(json_object_array_get_idx(value, i)); i++) {
        json_object *object = json_object_array_get_idx(value, i);
        unsigned owners = sheet->owners->len;
        if (wanted)
            add_row(sheet, object);
        push_owner(sheet, path, object, i);
        visit(sheet, path, object);
        g_ptr_array_set_size(sheet->owners, (int)owners);
    }
}

/** A member that is null in some rows and an object in others has only the latter's columns. */
static bool is_superseded(const struct sheet *sheet, unsigned column)
{
    g_autofree char *prefix = g_strconcat(sheet->columns->pdata[column], ".", NULL);
    for (unsigned i = 0; i < sheet->rows->len; i++) {
        const GPtrArray *row = sheet->rows->pdata[i];
        if (column < row->len && row->pdata[column])
            return false;
    }
    for (unsigned i = 0; i < sheet->columns->len; i++)
        if (g_str_has_prefix(sheet->columns->pdata[i], prefix))
            return true;
    return false;
}

static void append_row(GString *text, const GPtrArray *cells, const GArray *shown)
{
    for (unsigned i = 0; i < shown->len; i++) {
        unsigned column = g_array_index(shown, unsigned, i);
        g_string_append(text, column < cells->len ? cells->pdata[column] ?: "" : "");
        g_string_append_c(text, i + 1 < shown->len ? ',' : '\n');
    }
}

static char *text_of(const struct sheet *sheet)
{
    g_autoptr(GArray) shown = g_array_new(false, false, sizeof(unsigned));
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);
    for (unsigned column = 0; column < sheet->columns->len; column++) {
        g_ptr_array_add(titles, text_cell(sheet->columns->pdata[column]));
        if (!is_superseded(sheet, column))
            g_array_append_val(shown, column);
    }
    GString *text = g_string_new(NULL);
    append_row(text, titles, shown);
    for (unsigned i = 0; i < sheet->rows->len; i++)
        append_row(text, sheet->rows->pdata[i], shown);
    return g_string_free(text, false);
}

struct error *csv_from_json(const char *document, const char *table, char **out)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) owners = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    struct sheet sheet = {table, false, tables, columns, rows, owners};
    json_object *root = json_tokener_parse(document);
    if (is_object(root))
        visit(&sheet, "", root);
    json_object_put(root);
    if (!sheet.found) {
        g_ptr_array_add(tables, NULL);
        g_autofree char *names = g_strjoinv(", ", (char **)tables->pdata);
        return error_create("there is no table '%s' for this recording; --csv=TABLE takes %s",
                            table, *names ? names : "none");
    }
    *out = text_of(&sheet);
    return NULL;
}
