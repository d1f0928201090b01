#include "binary/kallsyms.h"

#include <stdlib.h>
#include <string.h>

// The list gives no sizes, so this bounds the last function before each gap.
enum {
    LARGEST_FUNCTION = 1 << 17
};

/** "ffffffff81000080 T name", perhaps followed by a tab and "[module]". */
static bool add_line(struct symbols *table, char *line)
{
    char *rest = NULL;
    uint64_t address = strtoull(line, &rest, 16);
    if (!address || rest[0] != ' ' || !rest[1] || !strchr("tTwW", rest[1]) || rest[2] != ' ')
        return false;
    char *name = rest + 3;
    name[strcspn(name, "\t")] = '\0';
    symbols_add(table, (struct symbol){address, LARGEST_FUNCTION, name, SYMBOL_LABEL});
    return true;
}

struct symbols *kallsyms_parse(char *text)
{
    AUTO(symbols) table = symbols_create();
    bool any = false;
    for (char *line; (line = strsep(&text, "\n"));)
        any |= add_line(table, line);
    symbols_seal(table);
    return any ? g_steal_pointer(&table) : NULL;
}
