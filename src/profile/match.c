#include "profile/match.h"

#include "base/order.h"
#include "base/printable.h"
#include "base/spelling.h"
#include "profile/signature.h"

#include <inttypes.h>

enum {
    LONGEST_QUERY = 60 /* that is still worth typing */
};

enum fit {
    FIT_NONE,
    FIT_PART,
    FIT_UNSCOPED,
    FIT_BARE,
    FIT_WITHOUT_PARAMETERS,
    FIT_EXACT
};

static enum fit fit_of(const char *name, const char *query)
{
    if (strcmp(name, query) == 0)
        return FIT_EXACT;
    // Every spelling of a name keeps its last word, and most names fail this cheap test.
    const char *last_word = strrchr(query, ':');
    if (!strstr(name, last_word ? last_word + 1 : query))
        return FIT_NONE;
    g_autofree char *plain = signature_without_parameters(name);
    if (strcmp(plain, query) == 0)
        return FIT_WITHOUT_PARAMETERS;
    g_autofree char *bare = signature_bare(name);
    if (strcmp(bare, query) == 0)
        return FIT_BARE;
    g_autofree char *scoped = g_strconcat("::", query, NULL);
    if (g_str_has_suffix(bare, scoped))
        return FIT_UNSCOPED;
    return strstr(name, query) || strstr(bare, query) ? FIT_PART : FIT_NONE;
}

static bool is_at(const struct profile_function *function, const char *where)
{
    guint64 address;
    if (g_str_has_prefix(where, "0x") &&
        g_ascii_string_to_unsigned(where + 2, 16, 0, UINT64_MAX, &address, NULL))
        return function->address == address;
    const char *file = function->source ? function->source->file : function->module->path;
    return g_str_equal(where, function->module->name) ||
           g_str_equal(where, function->module->path) || g_str_equal(where, file) ||
           g_str_equal(where, path_base(file));
}

static int compare_total_time(const void *left, const void *right)
{
    const struct profile_function *const *a = left, *const *b = right;
    return falling((*a)->total_ns, (*b)->total_ns);
}

static GPtrArray *hottest_first(GPtrArray *functions)
{
    g_ptr_array_sort(functions, compare_total_time);
    return functions;
}

static void add_best_fits(GPtrArray *best, const struct profile *profile, const char *name,
                          const char *where)
{
    enum fit best_fit = FIT_PART;
    for (unsigned i = 0; i < profile->functions->len; i++) {
        struct profile_function *function = profile->functions->pdata[i];
        enum fit fit = !where || is_at(function, where) ? fit_of(function->name, name) : FIT_NONE;
        if (fit > best_fit) {
            best_fit = fit;
            g_ptr_array_set_size(best, 0);
        }
        if (fit == best_fit)
            g_ptr_array_add(best, function);
    }
}

GPtrArray *match_functions(const struct profile *profile, const char *query)
{
    GPtrArray *best = g_ptr_array_new();
    guint64 id;
    if (*query == '@' && profile->functions->len &&
        g_ascii_string_to_unsigned(query + 1, 10, 1, profile->functions->len, &id, NULL)) {
        g_ptr_array_add(best, profile->functions->pdata[id - 1]);
        return best;
    }
    // The sign may be part of a name, as in "memcpy@plt".
    add_best_fits(best, profile, query, NULL);
    const char *sign = strrchr(query, '@');
    if (!best->len && sign) {
        g_autofree char *name = g_strndup(query, sign - query);
        add_best_fits(best, profile, name, sign + 1);
    }
    return hottest_first(best);
}

GPtrArray *match_near_misses(const struct profile *profile, const char *query)
{
    GPtrArray *near = g_ptr_array_new();
    for (unsigned i = 0; i < profile->functions->len; i++) {
        struct profile_function *function = profile->functions->pdata[i];
        g_autofree char *bare = signature_bare(function->name);
        const char *scope_end = strrchr(bare, ':');
        if (spelling_is_close(query, bare) ||
            (scope_end && spelling_is_close(query, scope_end + 1)))
            g_ptr_array_add(near, function);
    }
    return hottest_first(near);
}

static bool has_inlined_frame(const struct profile_location *location, const char *name)
{
    for (size_t i = 0; i + 1 < location->frame_count; i++)
        if (fit_of(location->frames[i].function, name) > FIT_PART)
            return true;
    return false;
}

GPtrArray *match_inlined_into(const struct profile *profile, const char *name)
{
    GPtrArray *hosts = g_ptr_array_new();
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < profile->locations->len; i++) {
        const struct profile_location *location =
            &g_array_index(profile->locations, struct profile_location, i);
        if (has_inlined_frame(location, name) && g_hash_table_add(listed, location->function))
            g_ptr_array_add(hosts, location->function);
    }
    return hottest_first(hosts);
}

static bool singles_out(const struct profile *profile, const char *query,
                        const struct profile_function *function)
{
    if (!*query || strlen(query) > LONGEST_QUERY || !printable_is(query))
        return false;
    g_autoptr(GPtrArray) matches = match_functions(profile, query);
    return matches->len == 1 && matches->pdata[0] == function;
}

char *match_query_for(const struct profile *profile, const struct profile_function *function)
{
    g_autofree char *bare = signature_bare(function->name);
    g_autoptr(GPtrArray) queries = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(queries, g_strdup(bare));
    g_ptr_array_add(queries, g_strdup(function->name));
    if (function->source)
        g_ptr_array_add(queries, g_strconcat(bare, "@", path_base(function->source->file), NULL));
    g_ptr_array_add(queries, g_strconcat(bare, "@", function->module->name, NULL));
    g_ptr_array_add(queries, g_strdup_printf("%s@0x%" PRIx64, bare, function->address));
    for (unsigned i = 0; i < queries->len; i++)
        if (singles_out(profile, queries->pdata[i], function))
            return g_strdup(queries->pdata[i]);
    return g_strdup_printf("@%u", function->id);
}
