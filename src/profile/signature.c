#include "profile/signature.h"

#include <glib.h>
#include <stdbool.h>

static const char ANONYMOUS[] = "(anonymous namespace)";

/** The length of a token whose brackets and spaces are no structure, or 0. */
static size_t literal_length(const char *name, const char *at)
{
    static const char *const operators[] = {"()", "<=>", "<<=", ">>=", "->*", "<< ", "<<", ">>",
                                            "<=", ">=",  "->",  "< ",  "<",   ">",   " "};
    if (strncmp(at, ANONYMOUS, strlen(ANONYMOUS)) == 0)
        return strlen(ANONYMOUS);
    if (strncmp(at, "->", 2) == 0)
        return 2;
    bool starts_word = at == name || !(g_ascii_isalnum(at[-1]) || at[-1] == '_');
    size_t keyword = strlen("operator");
    if (!starts_word || strncmp(at, "operator", keyword) != 0)
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (strncmp(at + keyword, operators[i], strlen(operators[i])) == 0)
            return keyword + strlen(operators[i]);
    return 0;
}

/** The end of the token or the bracketed group that starts at `at`. */
static const char *skip_group(const char *name, const char *at)
{
    size_t depth = 0;
    do {
        size_t literal = literal_length(name, at);
        if (!literal && strchr("(<{[", *at))
            depth++;
        else if (!literal && depth && strchr(")>}]", *at))
            depth--;
        at += literal ?: 1;
    } while (*at && depth);
    return at;
}

static bool opens_parameters(const char *name, const char *at)
{
    // Go writes a method as "main.(*Tree).Insert".
    return *at == '(' && at > name && at[-1] != '.' && !literal_length(name, at);
}

char *signature_without_parameters(const char *name)
{
    GString *kept = g_string_new(NULL);
    for (const char *at = name; *at;) {
        const char *end = skip_group(name, at);
        if (!opens_parameters(name, at))
            g_string_append_len(kept, at, end - at);
        else if (strncmp(end, " const::", strlen(" const::")) == 0)
            end += strlen(" const");
        else if (*end != ':' && at[-1] != ' ')
            break; // Only qualifiers follow, unless this function is the scope of a lambda.
        at = end;
    }
    return g_string_free(kept, false);
}

static void replace_arguments(GString *kept, const char *filler)
{
    if (filler)
        g_string_append_printf(kept, "<%s>", filler);
    else if (kept->len >= 2 && g_str_equal(kept->str + kept->len - 2, "::"))
        g_string_truncate(kept, kept->len - 2); // Rust writes "parse::<u8>".
}

char *signature_outline(const char *name, const char *filler)
{
    g_autofree char *plain = signature_without_parameters(name);
    GString *kept = g_string_new(NULL);
    bool in_operator = false; // as in "operator unsigned long"
    for (const char *at = plain; *at;) {
        const char *end = skip_group(plain, at);
        in_operator |= *at == 'o' && literal_length(plain, at);
        // A leading bracket is Rust's "<Type as Trait>::method", which says nothing without it.
        if (*at == '<' && at > plain)
            replace_arguments(kept, filler);
        else if (*at == ' ' && *end && *end != '[' && !in_operator)
            g_string_truncate(kept, 0); // That was the return type.
        else if (strncmp(at, "[abi:", strlen("[abi:")) != 0)
            g_string_append_len(kept, at, end - at);
        at = end;
    }
    return g_strchomp(g_string_free(kept, false));
}

char *signature_bare(const char *name)
{
    static const char *const copies[] = {".constprop.", ".isra.", ".part.",  ".cold",
                                         ".lto_priv.",  ".llvm.", " [clone "};
    char *bare = signature_outline(name, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++) {
        char *suffix = strstr(bare, copies[i]);
        if (suffix && suffix > bare)
            *suffix = '\0';
    }
    return bare;
}

char *signature_brief(const char *name)
{
    enum {
        LONGEST_WHOLE = 40
    };
    return strlen(name) <= LONGEST_WHOLE ? g_strdup(name) : signature_outline(name, "..");
}
