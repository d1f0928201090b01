#include "binary/lines.h"

#include "base/order.h"
#include "binary/demangle.h"

#include <dwarf.h>
#include <stdbool.h>

enum {
    MAX_NESTING = 256
};

/** One address range of a unit, a function or an inlined call. */
struct span {
    uint64_t start, end;
    Dwarf_Die die;
    const char *name; /* of an inlined call, once it has been needed */
};

struct unit {
    Dwarf_Die die;     /* has the line table: the skeleton, if the unit is split */
    Dwarf_Die tree;    /* has the functions */
    GArray *functions; /* struct span, sorted */
};

struct lines {
    GArray *unit_spans;  /* struct span, sorted */
    GHashTable *units;   /* struct unit, by its DIE's address */
    GHashTable *inlined; /* arrays of struct span, outermost first, by the function DIE's address */
    GHashTable *names;   /* demangled names, by the address of DWARF's string */
    GHashTable *paths;   /* full paths, likewise */
};

static GArray *spans_create(void)
{
    return g_array_new(false, false, sizeof(struct span));
}

static void spans_add(GArray *spans, Dwarf_Die *die)
{
    struct span span = {.die = *die};
    Dwarf_Addr base = 0;
    // Linkers leave the entries of discarded code at address 0.
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &span.start, &span.end)) > 0;)
        if (span.start && span.start < span.end)
            g_array_append_val(spans, span);
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;
    return rising(a->start, b->start);
}

/** How many of the sorted spans start at or below an address. */
static size_t spans_up_to(const GArray *spans, uint64_t address)
{
    size_t low = 0;
    for (size_t high = spans->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (g_array_index(spans, struct span, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct span *spans_find(GArray *spans, uint64_t address)
{
    size_t count = spans_up_to(spans, address);
    struct span *span = count ? &g_array_index(spans, struct span, count - 1) : NULL;
    return span && address < span->end ? span : NULL;
}

/** Adds the ranges of the entries with `tag` under `parent`, parents before their children. */
static void collect(GArray *spans, Dwarf_Die *parent, int tag, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_NESTING || dwarf_child(parent, &child) != 0)
        return;
    do {
        int found = dwarf_tag(&child);
        if (found == tag)
            spans_add(spans, &child);
        // The inlined calls of a nested function are not those of the function around it.
        if (found != DW_TAG_subprogram || tag == DW_TAG_subprogram)
            collect(spans, &child, tag, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static void unit_destroy(void *pointer)
{
    struct unit *unit = pointer;
    g_array_unref(unit->functions);
    g_free(unit);
}

struct lines *lines_create(Dwarf *dwarf)
{
    struct lines *lines = g_new(struct lines, 1);
    lines->unit_spans = spans_create();
    lines->units = g_hash_table_new_full(NULL, NULL, NULL, unit_destroy);
    lines->inlined = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    lines->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    lines->paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    // Our own index, as .debug_aranges is optional: clang leaves it out.
    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            spans_add(lines->unit_spans, &die);
    g_array_sort(lines->unit_spans, compare_spans);
    return lines;
}

static struct unit *unit_at(struct lines *lines, uint64_t address)
{
    const struct span *span = spans_find(lines->unit_spans, address);
    if (!span)
        return NULL;
    struct unit *unit = g_hash_table_lookup(lines->units, span->die.addr);
    if (unit)
        return unit;
    unit = g_new(struct unit, 1);
    *unit = (struct unit){.die = span->die, .tree = span->die, .functions = spans_create()};
    uint8_t type = 0;
    Dwarf_Die split;
    if (dwarf_cu_info(span->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
        type == DW_UT_skeleton && split.addr)
        unit->tree = split;
    collect(unit->functions, &unit->tree, DW_TAG_subprogram, 0);
    g_array_sort(unit->functions, compare_spans);
    g_hash_table_insert(lines->units, span->die.addr, unit);
    return unit;
}

Dwarf_Die *lines_function(struct lines *lines, uint64_t address)
{
    struct unit *unit = unit_at(lines, address);
    struct span *function = unit ? spans_find(unit->functions, address) : NULL;
    return function ? &function->die : NULL;
}

/** The inlined calls in the function that holds an address, or NULL. */
static GArray *inlined_calls(struct lines *lines, struct unit *unit, uint64_t address)
{
    struct span *function = spans_find(unit->functions, address);
    if (!function)
        return NULL;
    GArray *calls = g_hash_table_lookup(lines->inlined, function->die.addr);
    if (!calls) {
        calls = spans_create();
        collect(calls, &function->die, DW_TAG_inlined_subroutine, 0);
        g_hash_table_insert(lines->inlined, function->die.addr, calls);
    }
    return calls;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *function_name(struct lines *lines, Dwarf_Die *die)
{
    const char *symbol = string_attribute(die, DW_AT_linkage_name);
    if (!symbol)
        symbol = string_attribute(die, DW_AT_MIPS_linkage_name);
    // In C a linkage name is an assembler alias, such as __GI_memcpy.
    if (!symbol || !(g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R"))) {
        const char *plain = string_attribute(die, DW_AT_name);
        return plain ? plain : "[inlined]";
    }
    char *name = g_hash_table_lookup(lines->names, symbol);
    if (!name)
        g_hash_table_insert(lines->names, (void *)symbol, name = demangle(symbol));
    return name;
}

static const char *full_path(struct lines *lines, struct unit *unit, const char *file)
{
    if (!file)
        return "";
    char *path = g_hash_table_lookup(lines->paths, file);
    if (path)
        return path;
    const char *folder = string_attribute(&unit->die, DW_AT_comp_dir);
    bool rooted = folder && g_path_is_absolute(folder);
    path = rooted || g_path_is_absolute(file) ? g_canonicalize_filename(file, rooted ? folder : "/")
                                              : g_strdup(file);
    g_hash_table_insert(lines->paths, (void *)file, path);
    return path;
}

static void locate_call(struct lines *lines, struct unit *unit, Dwarf_Die *call,
                        struct position *position)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Files *files = NULL;
    const char *file = NULL;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
        file = dwarf_filesrc(files, number, NULL, NULL);
    position->file = full_path(lines, unit, file);
    bool has_line = dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0;
    position->line = has_line ? (uint32_t)number : 0;
}

void lines_find(struct lines *lines, uint64_t address, GArray *positions)
{
    g_array_set_size(positions, 0);
    struct unit *unit = unit_at(lines, address);
    if (!unit)
        return;
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;
    dwarf_lineno(row, &line);
    struct position position = {.file = full_path(lines, unit, dwarf_linesrc(row, NULL, NULL)),
                                .line = (uint32_t)line};
    GArray *calls = inlined_calls(lines, unit, address);
    for (size_t i = calls ? calls->len : 0; i-- > 0;) {
        struct span *call = &g_array_index(calls, struct span, i);
        if (address < call->start || address >= call->end)
            continue;
        position.function = call->name = call->name ?: function_name(lines, &call->die);
        g_array_append_val(positions, position);
        locate_call(lines, unit, &call->die, &position);
    }
    position.function = NULL;
    if (row || positions->len)
        g_array_append_val(positions, position);
}

static uint64_t next_row(struct unit *unit, uint64_t address)
{
    Dwarf_Lines *rows = NULL;
    size_t high = 0;
    uint64_t next = UINT64_MAX;
    if (dwarf_getsrclines(&unit->die, &rows, &high) != 0)
        return next;
    for (size_t low = 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        Dwarf_Addr start = 0;
        dwarf_lineaddr(dwarf_onesrcline(rows, middle), &start);
        if (start <= address) {
            low = middle + 1;
        } else {
            high = middle;
            next = start;
        }
    }
    return next;
}

uint64_t lines_next(struct lines *lines, uint64_t address)
{
    struct unit *unit = unit_at(lines, address);
    if (unit)
        return next_row(unit, address);
    size_t passed = spans_up_to(lines->unit_spans, address);
    return passed < lines->unit_spans->len
               ? g_array_index(lines->unit_spans, struct span, passed).start
               : UINT64_MAX;
}

void lines_destroy(struct lines *lines)
{
    g_array_unref(lines->unit_spans);
    g_hash_table_unref(lines->units);
    g_hash_table_unref(lines->inlined);
    g_hash_table_unref(lines->names);
    g_hash_table_unref(lines->paths);
    g_free(lines);
}
