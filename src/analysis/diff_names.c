#include "analysis/diff_names.h"

static const double STRIPPED_SHARE = 0.1; /* of a file's time, in code with no name */
static const double SAME_CODE = 0.8;      /* of the bytes; the others may be addresses */

enum {
    SHORTEST_RENAMED = 32, /* bytes; shorter functions are often alike */
    MOST_RENAMED = 200     /* of a side's hottest functions */
};

/** The files of both sides that are builds of one program or library. */
struct family {
    const char *name;
    bool on[SIDES];
    double weight[SIDES], unnamed[SIDES]; /* of its own code, and of that which names cannot pair */
    bool has_functions[SIDES];            /* false where a perf.data's binary could not be read */
    struct family *same;                  /* of side A, when this is its new name */
};

struct pairing {
    struct diff *diff;
    GHashTable *families;      /* struct family, by stem */
    GHashTable *builds[SIDES]; /* struct family, by build; the families are borrowed */
    GPtrArray *of[SIDES];      /* struct family, at module id - 1 */
    GHashTable *names[SIDES];  /* of the functions that have symbols, by each of two keys */
    GHashTable *new_names;     /* the function of B, by that of A which was renamed to it */
    GHashTable *rows;          /* struct diff_function, by family and name */
};

/** "libz.so" for "libz.so.1.2.13". */
static char *stem_of(const struct profile_module *module)
{
    const char *version = strstr(module->name, ".so.");
    return version ? g_strndup(module->name, version - module->name + strlen(".so"))
                   : g_strdup(module->name);
}

/** Less the suffixes that compilers give to their copies and pieces of a function. */
static char *original_name(const char *name)
{
    static const char *const copies[] = {".constprop.", ".isra.",        ".part.",
                                         ".lto_priv.",  ".llvm.",        ".__uniq.",
                                         " [clone ",    ".specialized.", ".cold."};
    char *original = g_strdup(name);
    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++) {
        char *suffix = strstr(original, copies[i]);
        if (suffix && suffix > original)
            *suffix = '\0';
    }
    if (g_str_has_suffix(original, ".cold") && *original != '.')
        *strrchr(original, '.') = '\0';
    return original;
}

static bool is_named_by_address(const struct profile_function *function)
{
    g_autofree char *ending = g_strdup_printf("+0x%" G_GINT64_MODIFIER "x", function->address);
    return g_str_has_suffix(function->name, ending);
}

/** Whether it stands for the code of its module that is in no function. */
static bool is_gap(const struct profile_function *function)
{
    return *function->name == '[' && !function->address && !function->size;
}

static void gather_families(struct pairing *pairing, enum diff_side side)
{
    const GPtrArray *modules = pairing->diff->input[side].profile->modules;
    pairing->of[side] = g_ptr_array_new();
    pairing->builds[side] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < modules->len; i++) {
        const struct profile_module *module = modules->pdata[i];
        g_autofree char *stem = stem_of(module);
        struct family *family = g_hash_table_lookup(pairing->families, stem);
        if (!family) {
            family = g_new0(struct family, 1);
            g_hash_table_insert(pairing->families, g_steal_pointer(&stem), family);
        }
        family->name = module->name;
        family->on[side] = true;
        g_ptr_array_add(pairing->of[side], family);
        g_hash_table_insert(pairing->builds[side], profile_module_identity(module), family);
    }
}

static bool is_single(const struct family *family)
{
    return family->on[SIDE_A] != family->on[SIDE_B];
}

static void join(struct family *old, struct family *renamed)
{
    old->on[SIDE_B] = renamed->on[SIDE_A] = true;
    old->name = renamed->name;
    renamed->same = old;
}

static void join_by_build(struct pairing *pairing)
{
    const GPtrArray *modules = pairing->diff->input[SIDE_B].profile->modules;
    for (unsigned i = 0; i < modules->len; i++) {
        g_autofree char *build = profile_module_identity(modules->pdata[i]);
        struct family *old = g_hash_table_lookup(pairing->builds[SIDE_A], build);
        if (old && is_single(old) && is_single(pairing->of[SIDE_B]->pdata[i]))
            join(old, pairing->of[SIDE_B]->pdata[i]);
    }
}

static struct family *family_of(const struct pairing *pairing, enum diff_side side,
                                const struct profile_function *function)
{
    struct family *family = pairing->of[side]->pdata[function->module->id - 1];
    return family->same ?: family;
}

/* A file whose name is on one side only is the one that has its hottest function by name. */
static void join_by_functions(struct pairing *pairing)
{
    g_autoptr(GHashTable) homes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (enum diff_side side = 0; side < SIDES; side++) {
        g_autoptr(GPtrArray) hot = profile_hottest_functions(pairing->diff->input[side].profile);
        for (unsigned i = 0; i < hot->len; i++) {
            const struct profile_function *function = hot->pdata[i];
            struct family *family = family_of(pairing, side, function);
            if (!is_single(family))
                continue;
            g_autofree char *name = original_name(function->name);
            struct family *old = g_hash_table_lookup(homes, name);
            if (side == SIDE_A && !old)
                g_hash_table_insert(homes, g_steal_pointer(&name), family);
            else if (side == SIDE_B && old && is_single(old))
                join(old, family);
        }
    }
}

/** The only file of a side that is still single and is no library, or NULL. */
static struct family *single_program(const struct pairing *pairing, enum diff_side side)
{
    const GPtrArray *modules = pairing->diff->input[side].profile->modules;
    struct family *found = NULL;
    for (unsigned i = 0; i < modules->len; i++) {
        const struct profile_module *module = modules->pdata[i];
        struct family *family = pairing->of[side]->pdata[i];
        if (!module->total_ns || module->kernel || *module->path == '[' ||
            strstr(module->name, ".so") || !is_single(family))
            continue;
        if (found && found != family)
            return NULL;
        found = family;
    }
    return found;
}

static void join_programs(struct pairing *pairing)
{
    struct family *old = single_program(pairing, SIDE_A);
    struct family *renamed = single_program(pairing, SIDE_B);
    if (old && renamed)
        join(old, renamed);
}

static char *key_by_name(const struct family *family, const char *name)
{
    return g_strdup_printf("%p %s", (const void *)family, name);
}

static char *key_by_address(const struct profile_function *function)
{
    g_autofree char *build = profile_module_identity(function->module);
    return g_strdup_printf("%s@%" G_GUINT64_FORMAT, build, function->address);
}

static bool is_on_other_side(const struct pairing *pairing, enum diff_side side,
                             const struct profile_module *module)
{
    g_autofree char *build = profile_module_identity(module);
    return g_hash_table_contains(pairing->builds[!side], build);
}

/** Addresses say nothing across builds. */
static bool is_nameless(const struct pairing *pairing, enum diff_side side,
                        const struct profile_function *function)
{
    const struct family *family = family_of(pairing, side, function);
    if (is_gap(function))
        return *family->name != '[';
    return is_named_by_address(function) && !is_single(family) &&
           !is_on_other_side(pairing, side, function->module);
}

static void gather_names(struct pairing *pairing, enum diff_side side)
{
    const GPtrArray *functions = pairing->diff->input[side].profile->functions;
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    pairing->names[side] = names;
    for (unsigned i = 0; i < functions->len; i++) {
        const struct profile_function *function = functions->pdata[i];
        struct family *family = family_of(pairing, side, function);
        family->weight[side] += (double)function->sampled.self_ns;
        if (is_gap(function))
            continue;
        family->has_functions[side] = true;
        if (is_nameless(pairing, side, function)) {
            family->unnamed[side] += (double)function->sampled.self_ns;
        } else if (!is_named_by_address(function)) {
            g_autofree char *name = original_name(function->name);
            g_hash_table_insert(names, key_by_name(family, name), (void *)function->name);
            g_hash_table_insert(names, key_by_address(function), (void *)function->name);
        }
    }
}

/** The hottest functions of a side that have code, and a name which the other side lacks. */
static GPtrArray *unpaired_functions(const struct pairing *pairing, enum diff_side side)
{
    g_autoptr(GPtrArray) hot = profile_hottest_functions(pairing->diff->input[side].profile);
    GPtrArray *unpaired = g_ptr_array_new();
    for (unsigned i = 0; i < MIN(hot->len, MOST_RENAMED); i++) {
        const struct profile_function *function = hot->pdata[i];
        g_autofree char *name = original_name(function->name);
        g_autofree char *key = key_by_name(family_of(pairing, side, function), name);
        if (function->code && function->code_size >= SHORTEST_RENAMED &&
            !is_named_by_address(function) && !is_on_other_side(pairing, side, function->module) &&
            !g_hash_table_contains(pairing->names[!side], key))
            g_ptr_array_add(unpaired, hot->pdata[i]);
    }
    return unpaired;
}

/** The only one of a side's functions that has much the same code as one of the other, or NULL. */
static struct profile_function *find_twin(const struct pairing *pairing, enum diff_side side,
                                          const GPtrArray *functions,
                                          const struct profile_function *other)
{
    struct profile_function *twin = NULL;
    for (unsigned i = 0; i < functions->len; i++) {
        struct profile_function *function = functions->pdata[i];
        if (function->code_size != other->code_size ||
            family_of(pairing, side, function) != family_of(pairing, !side, other))
            continue;
        double same = 0;
        for (size_t at = 0; at < other->code_size; at++)
            same += function->code[at] == other->code[at];
        if (same < SAME_CODE * (double)other->code_size)
            continue;
        if (twin)
            return NULL;
        twin = function;
    }
    return twin;
}

static void find_new_names(struct pairing *pairing)
{
    g_autoptr(GPtrArray) old = unpaired_functions(pairing, SIDE_A);
    g_autoptr(GPtrArray) fresh = unpaired_functions(pairing, SIDE_B);
    for (unsigned i = 0; i < old->len; i++) {
        struct profile_function *twin = find_twin(pairing, SIDE_B, fresh, old->pdata[i]);
        if (twin && find_twin(pairing, SIDE_A, old, twin))
            g_hash_table_insert(pairing->new_names, old->pdata[i], twin);
    }
}

static bool lacks_names(const struct family *family, enum diff_side side)
{
    if (!family->has_functions[side])
        return family->weight[side] > 0 && *family->name != '[';
    return family->unnamed[side] > STRIPPED_SHARE * family->weight[side];
}

/** A file's nameless code is one function. So are those that may be in the other side's. */
static char *name_of(struct pairing *pairing, enum diff_side side,
                     const struct profile_function *function)
{
    const struct family *family = family_of(pairing, side, function);
    bool pooled = is_nameless(pairing, side, function);
    if (!pooled && is_named_by_address(function) && !is_single(family)) {
        g_autofree char *key = key_by_address(function);
        const char *symbol = g_hash_table_lookup(pairing->names[!side], key);
        if (symbol)
            return original_name(symbol);
        if (!lacks_names(family, !side))
            return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", family->name, function->address);
    }
    g_autofree char *name = original_name(function->name);
    g_autofree char *key = key_by_name(family, name);
    pooled |= lacks_names(family, !side) && !g_hash_table_contains(pairing->names[!side], key);
    if (!pooled)
        return g_steal_pointer(&name);
    GPtrArray *unnamed = pairing->diff->unnamed;
    if (function->sampled.self_ns && !is_gap(function) &&
        !g_ptr_array_find(unnamed, family->name, NULL))
        g_ptr_array_add(unnamed, (void *)family->name);
    return g_strdup_printf("[%s]", family->name);
}

static struct diff_function *row_of(struct pairing *pairing, enum diff_side side,
                                    const struct profile_function *function)
{
    const struct family *family = family_of(pairing, side, function);
    g_autofree char *name = name_of(pairing, side, function);
    g_autofree char *key = key_by_name(family, name);
    struct diff_function *row = g_hash_table_lookup(pairing->rows, key);
    if (row)
        return row;
    row = g_new0(struct diff_function, 1);
    row->name = g_string_chunk_insert(pairing->diff->strings, name);
    row->module = family->name;
    row->kernel = function->module->kernel;
    g_ptr_array_add(pairing->diff->functions, row);
    g_hash_table_insert(pairing->rows, g_steal_pointer(&key), row);
    return row;
}

void diff_names_pair(struct diff *diff, GPtrArray *rows[SIDES])
{
    struct pairing pairing = {
        .diff = diff,
        .families = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .new_names = g_hash_table_new(NULL, NULL),
        .rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    gather_families(&pairing, SIDE_A);
    gather_families(&pairing, SIDE_B);
    join_by_build(&pairing);
    join_by_functions(&pairing);
    join_programs(&pairing);
    gather_names(&pairing, SIDE_A);
    gather_names(&pairing, SIDE_B);
    find_new_names(&pairing);
    for (enum diff_side side = 0; side < SIDES; side++) {
        const GPtrArray *functions = diff->input[side].profile->functions;
        rows[side] = g_ptr_array_sized_new(functions->len);
        for (unsigned i = 0; i < functions->len; i++) {
            const struct profile_function *function = functions->pdata[i];
            const struct profile_function *twin = g_hash_table_lookup(pairing.new_names, function);
            struct diff_function *row = row_of(&pairing, twin ? SIDE_B : side, twin ?: function);
            if (twin)
                row->former_name = function->name;
            g_ptr_array_add(rows[side], row);
        }
    }
    for (enum diff_side side = 0; side < SIDES; side++) {
        g_ptr_array_unref(pairing.of[side]);
        g_hash_table_unref(pairing.builds[side]);
        g_hash_table_unref(pairing.names[side]);
    }
    g_hash_table_unref(pairing.new_names);
    g_hash_table_unref(pairing.rows);
    g_hash_table_unref(pairing.families);
}
