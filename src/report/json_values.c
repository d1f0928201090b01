#include "report/json_values.h"

#include "profile/profile.h"

#include <inttypes.h>
#include <math.h>

void json_put_null(json_object *object, const char *key)
{
    json_object_object_add(object, key, NULL);
}

void json_put_number(json_object *object, const char *key, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.6g", value);
    json_object_object_add(object, key,
                           isfinite(value) ? json_object_new_double_s(value, text) : NULL);
}

void json_put_count(json_object *object, const char *key, uint64_t value)
{
    json_object_object_add(object, key, json_object_new_uint64(value));
}

void json_put_count_if(json_object *object, const char *key, bool known, uint64_t value)
{
    if (known)
        json_put_count(object, key, value);
    else
        json_put_null(object, key);
}

void json_put_nonzero(json_object *object, const char *key, uint64_t value)
{
    json_put_count_if(object, key, value != 0, value);
}

void json_put_rounded(json_object *object, const char *key, double value)
{
    bool known = value >= 0 && value < 0x1p63;
    json_put_count_if(object, key, known, known ? (uint64_t)llround(value) : 0);
}

void json_put_flag(json_object *object, const char *key, bool value)
{
    json_object_object_add(object, key, json_object_new_boolean(value));
}

void json_put_address(json_object *object, const char *key, uint64_t address)
{
    g_autofree char *text = g_strdup_printf("0x%" PRIx64, address);
    json_put_text(object, key, text);
}

void json_put_text(json_object *object, const char *key, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    json_object_object_add(object, key, valid ? json_object_new_string(valid) : NULL);
}

void json_put_texts(json_object *object, const char *key, const GPtrArray *texts)
{
    json_object *list = json_put_list(object, key);
    for (unsigned i = 0; texts && i < texts->len; i++) {
        g_autofree char *valid = g_utf8_make_valid(texts->pdata[i], -1);
        json_object_array_add(list, json_object_new_string(valid));
    }
}

void json_put_position(json_object *object, const struct source_frame *source)
{
    bool known = source && *source->file;
    json_put_text(object, "file", known ? path_base(source->file) : NULL);
    json_put_text(object, "path", known ? source->file : NULL);
    if (known && source->line)
        json_put_count(object, "line", source->line);
    else
        json_put_null(object, "line");
}

json_object *json_put_object(json_object *object, const char *key)
{
    json_object *member = json_object_new_object();
    json_object_object_add(object, key, member);
    return member;
}

json_object *json_put_list(json_object *object, const char *key)
{
    json_object *list = json_object_new_array();
    json_object_object_add(object, key, list);
    return list;
}

json_object *json_append_object(json_object *list)
{
    json_object *element = json_object_new_object();
    json_object_array_add(list, element);
    return element;
}

char *json_finish(json_object *document)
{
    const char *text =
        json_object_to_json_string_ext(document, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                     JSON_C_TO_STRING_NOSLASHESCAPE);
    GString *safe = g_string_sized_new(strlen(text) + 1);
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        // JSON lets DEL and the C1 controls stand unescaped, but terminals obey them.
        gunichar character = g_utf8_get_char(at);
        if (character >= 0x7f && character <= 0x9f)
            g_string_append_printf(safe, "\\u%04x", character);
        else
            g_string_append_unichar(safe, character);
    }
    json_object_put(document);
    return g_string_free(g_string_append_c(safe, '\n'), false);
}
