#include "binary/kallsyms.h"

#include <stdlib.h>
#include <string.h>

enum {
    // The list gives no sizes, so this bounds the last function before each gap.
    LARGEST_FUNCTION = 1 << 17,
    LONGEST_NAME = 512, /* the kernel's KSYM_NAME_LEN */
};

/** "ffffffff81000080 T name", perhaps followed by a tab and "[module]". */
static bool add_line(struct symbols *table, const char *line)
{
    char *rest = NULL, name[LONGEST_NAME];
    uint64_t address = g_ascii_isxdigit(*line) ? strtoull(line, &rest, 16) : 0;
    if (!address || rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
        return false;
    size_t length = MIN(strcspn(rest + 3, "\t\n"), sizeof name - 1);
    *(char *)mempcpy(name, rest + 3, length) = '\0';
    symbols_add(table, (struct symbol){address, LARGEST_FUNCTION, name, SYMBOL_LABEL});
    return true;
}

struct symbols *kallsyms_parse(const char *text)
{
    AUTO(symbols) table = symbols_create();
    bool any = false;
    for (const char *line = text; line && *line; line = strchrnul(line, '\n'), line += *line != 0)
        any |= add_line(table, line);
    symbols_seal(table);
    return any ? g_steal_pointer(&table) : NULL;
}
