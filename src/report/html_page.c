#include "report/html_page.h"

#include "report/explain.h"
#include "report/fit.h"

extern const char page_script_bytes[], page_style_bytes[];

enum {
    LONGEST_TEXT = 1500, /* characters */
    INNER_PART = 4,      /* a list inside an element may take this fraction of the room */
    SHA256_BYTES = 32,
};

static const char *compact_text(json_object *value)
{
    return json_object_to_json_string_ext(value,
                                          JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

size_t html_size(json_object *value)
{
    size_t size = 0;
    for (const char *at = compact_text(value); *at; at++)
        size += *at == '<' ? strlen("\\u003c") : 1;
    return size;
}

json_object *html_parse(char *view)
{
    json_object *document = view ? json_tokener_parse(view) : NULL;
    g_free(view);
    return document ?: json_object_new_object();
}

json_object *html_take(json_object *object, const char *key)
{
    json_object *member = json_object_get(json_object_object_get(object, key));
    json_object_object_del(object, key);
    return member;
}

/* Nearly all texts of such a length are the names of templates. */
static void clip(json_object *value)
{
    if (!json_object_is_type(value, json_type_string) ||
        g_utf8_strlen(json_object_get_string(value), -1) <= LONGEST_TEXT)
        return;
    g_autofree char *clipped = fit_symbol(json_object_get_string(value), LONGEST_TEXT);
    json_object_set_string(value, clipped);
}

// NOLINTBEGIN(misc-no-recursion): documents are only a few levels deep

void html_fit(json_object *object, const char *key, size_t bytes)
{
    json_object *list = json_object_object_get(object, key);
    if (!json_object_is_type(list, json_type_array))
        return;
    size_t length = json_object_array_length(list), kept = 0;
    for (size_t used = 0; kept < length; kept++) {
        json_object *element = json_object_array_get_idx(list, kept);
        html_fit_all(element, bytes / INNER_PART);
        used += html_size(element) + 1;
        if (used > bytes)
            break;
    }
    if (kept == length)
        return;
    json_object_array_del_idx(list, kept, length - kept);
    json_put_count(json_object_object_get(object, "omitted") ?: json_put_object(object, "omitted"),
                   key, length - kept);
}

void html_fit_all(json_object *object, size_t bytes)
{
    clip(object);
    if (!json_object_is_type(object, json_type_object))
        return;
    json_object_object_foreach(object, key, member)
    {
        html_fit(object, key, bytes);
        html_fit_all(member, bytes);
    }
}

static bool has_keys_of(json_object *object, json_object *model)
{
    if (!json_object_is_type(object, json_type_object) ||
        json_object_object_length(object) != json_object_object_length(model))
        return false;
    json_object_iter member;
    json_object_object_foreachC(model, member)
    {
        if (!json_object_object_get_ex(object, member.key, NULL))
            return false;
    }
    return true;
}

static bool is_table(json_object *list)
{
    size_t length = json_object_array_length(list);
    for (size_t i = 0; i < length; i++)
        if (!has_keys_of(json_object_array_get_idx(list, i), json_object_array_get_idx(list, 0)))
            return false;
    return length > 1 && json_object_object_length(json_object_array_get_idx(list, 0));
}

/** {"$columns": {KEY: [VALUE, ...], ...}} */
static json_object *by_columns(json_object *list)
{
    json_object *table = json_object_new_object(), *columns = json_put_object(table, "$columns");
    json_object_iter member;
    json_object_object_foreachC(json_object_array_get_idx(list, 0), member)
    {
        json_object *column = json_put_list(columns, member.key);
        for (size_t i = 0; i < json_object_array_length(list); i++)
            json_object_array_add(column, json_object_get(json_object_object_get(
                                              json_object_array_get_idx(list, i), member.key)));
    }
    json_object_put(list);
    return table;
}

json_object *html_pack(json_object *value)
{
    clip(value);
    if (json_object_is_type(value, json_type_array) && is_table(value))
        value = by_columns(value);
    if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach(value, key, member)
            json_object_object_add(value, key, html_pack(json_object_get(member)));
    } else if (json_object_is_type(value, json_type_array)) {
        for (size_t i = 0; i < json_object_array_length(value); i++)
            json_object_array_put_idx(
                value, i, html_pack(json_object_get(json_object_array_get_idx(value, i))));
    }
    return value;
}

// NOLINTEND(misc-no-recursion)

static char *hash_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    uint8_t digest[SHA256_BYTES];
    size_t size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* The policy lets only this script and style run, nothing be fetched, and no text become markup. */
static void append_head(GString *page)
{
    g_autofree char *script_hash = hash_of(page_script_bytes);
    g_autofree char *style_hash = hash_of(page_style_bytes);
    g_string_append_printf(
        page,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "script-src 'sha256-%s'; style-src 'sha256-%s'; img-src data:; base-uri 'none'; "
        "form-action 'none'; require-trusted-types-for 'script'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>stallmap</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>%s</style>\n"
        "<body>\n<noscript>This report needs JavaScript. It makes no network request.</noscript>\n",
        script_hash, style_hash, page_style_bytes);
}

char *html_page(json_object *data)
{
    json_object *glossary = html_parse(explain_json(NULL));
    json_object_object_add(data, "terms", html_take(glossary, "terms"));
    json_object_put(glossary);
    json_put_text(data, "version", STALLMAP_VERSION);
    data = html_pack(data);

    GString *page = g_string_new(NULL);
    append_head(page);
    g_string_append(page, "<script type=\"application/json\" id=\"data\">");
    // With no '<' in it, no text can end the element or open a comment.
    for (const char *at = compact_text(data); *at; at++)
        if (*at == '<')
            g_string_append(page, "\\u003c");
        else
            g_string_append_c(page, *at);
    json_object_put(data);
    g_string_append_printf(page, "</script>\n<script type=\"module\">%s</script>\n</html>\n",
                           page_script_bytes);
    return g_string_free(page, false);
}
