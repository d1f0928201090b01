#include "report/glossary.h"

#include <glib.h>

const struct term *glossary_after(const struct term *term)
{
    static const struct term *const parts[] = {GLOSSARY_CAUSES,   GLOSSARY_CODE, GLOSSARY_DATA,
                                               GLOSSARY_COUNTERS, GLOSSARY_DIFF, GLOSSARY_COMPARE};
    if (term && term[1].name)
        return term + 1;
    for (size_t i = 0; term && i + 1 < G_N_ELEMENTS(parts); i++)
        for (const struct term *at = parts[i]; at->name; at++)
            if (at == term)
                return parts[i + 1];
    return term ? NULL : parts[0];
}

const struct term *glossary_find(const char *name)
{
    g_autofree char *key =
        g_strdelimit(g_ascii_strdown(name + (name[0] == '~' && name[1]), -1), "- ", '_');
    for (const struct term *term = glossary_after(NULL); term; term = glossary_after(term)) {
        g_auto(GStrv) aliases = g_strsplit(term->aliases ?: "", " ", -1);
        if (g_str_equal(term->name, key) || g_strv_contains((const char *const *)aliases, key))
            return term;
    }
    return NULL;
}
