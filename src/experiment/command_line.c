#include "experiment/command_line.h"

#include <glib.h>

static bool has_shell_syntax(const char *text)
{
    char quote = 0;
    for (const char *at = text; *at; at++) {
        if (quote ? *at == quote : *at == '\'' || *at == '"')
            quote = quote ? 0 : *at;
        else if (quote != '\'' && strchr(quote ? "$`\\" : "|&;<>()$`\\*?[#~{}!\n", *at))
            return true;
    }
    return false;
}

bool command_line_needs_shell(const char *text)
{
    g_auto(GStrv) words = NULL;
    if (has_shell_syntax(text) || !g_shell_parse_argv(text, NULL, &words, NULL))
        return true;
    // The shell knows what to do with an assignment or a built-in, and what to say of the rest.
    g_autofree char *program = strchr(words[0], '=') ? NULL : g_find_program_in_path(words[0]);
    return !program;
}

char **command_line_split(const char *text, const char *shell)
{
    if (shell)
        return g_strdupv((char *[]){(char *)shell, "-c", (char *)text, NULL});
    char **words = NULL;
    g_shell_parse_argv(text, NULL, &words, NULL);
    return words;
}
