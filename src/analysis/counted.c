#include "analysis/counted.h"

#include "analysis/rates.h"
#include "base/order.h"
#include "base/printable.h"
#include "profile/calls.h"
#include "profile/counts.h"
#include "profile/sums.h"

#include <math.h>

static struct error *check_module(const struct profile_module *module, bool is_hottest,
                                  const char *path, const struct profile *counts,
                                  const char *counts_path)
{
    g_autofree char *identity = profile_module_identity(module),
                    *name = printable_copy(module->name);
    bool has_namesake = false;
    for (unsigned i = 0; i < counts->modules->len; i++) {
        const struct profile_module *other = counts->modules->pdata[i];
        g_autofree char *other_identity = profile_module_identity(other);
        if (g_str_equal(identity, other_identity))
            return NULL;
        has_namesake |= g_str_equal(module->name, other->name);
    }
    if (has_namesake)
        return error_create("%s and %s ran different builds of %s; record both from one build",
                            path, counts_path, name);
    return is_hottest ? error_create("%s spent most of its time in %s, of which %s has no counts; "
                                     "record the same program with --exact",
                                     path, name, counts_path)
                      : NULL;
}

static bool is_file(const struct profile_module *module)
{
    return *module->path == '/';
}

/** Two programs can both spend most of their time in one library. */
static bool is_library(const struct profile_module *module)
{
    return g_str_has_suffix(module->name, ".so") || strstr(module->name, ".so.");
}

struct error *counted_check(const struct profile *profile, const char *path,
                            const struct profile *counts, const char *counts_path)
{
    if (!counts->run.exact)
        return error_create("%s has no exact counts; make one that has with 'stallmap record "
                            "--exact PROGRAM'",
                            counts_path);
    if (profile->run.exact)
        return error_create("%s is an exact run, whose times are perturbed; name an ordinary "
                            "recording before --counts",
                            path);
    if (!counts->complete)
        return error_create("%s is incomplete, so its counts are too low; record it again",
                            counts_path);
    if (!profile->complete || profile->end.detached || profile->end.delayed ||
        filter_is_set(&profile->filter))
        return error_create("--counts are of a whole run, and this is a part of one; use a "
                            "complete recording made without -p, -d or --delay, and no filter");
    g_autoptr(GPtrArray) modules = profile_hottest_modules(profile);
    bool file_seen = false, program_seen = false;
    for (unsigned i = 0; i < modules->len; i++) {
        const struct profile_module *module = modules->pdata[i];
        if (!is_file(module))
            continue;
        bool is_program = !is_library(module);
        TRY(check_module(module, !file_seen || (is_program && !program_seen), path, counts,
                         counts_path));
        file_seen = true;
        program_seen |= is_program;
    }
    return NULL;
}

static char *key_of(const struct profile_function *function)
{
    g_autofree char *identity = profile_module_identity(function->module);
    return g_strdup_printf("%" G_GINT64_MODIFIER "x %s", function->address, identity);
}

static void match_functions(struct diagnosis *diagnosis, const struct profile *profile,
                            const struct profile *counts)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; counts != profile && i < counts->functions->len; i++)
        g_hash_table_insert(by_key, key_of(counts->functions->pdata[i]),
                            counts->functions->pdata[i]);
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct profile_function *function = profile->functions->pdata[i];
        g_autofree char *key = counts == profile ? NULL : key_of(function);
        const struct profile_function *counted = key ? g_hash_table_lookup(by_key, key) : function;
        diagnosis->functions[i].counted = counted && counts_instructions(counted) ? counted : NULL;
    }
}

void counted_apply(struct diagnosis *diagnosis, const struct profile *profile,
                   const struct profile *counts)
{
    // Samples leave out the time of bursts, and counts do not.
    double ghz = counts != profile && profile_ghz(profile) > 0 ? profile_ghz(profile) : NAN;
    double cycles_per_ns = ghz * diagnosis->burst_scale;
    diagnosis->counts = counts;
    diagnosis->estimated_instructions = diagnosis->instructions;
    diagnosis->instructions = counts_total(counts);
    diagnosis->cpi = (double)(profile->sampled_ns - profile->kernel_ns) * cycles_per_ns /
                     diagnosis->instructions;
    match_functions(diagnosis, profile, counts);
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct profile_function *function = profile->functions->pdata[i];
        struct function_diagnosis *result = &diagnosis->functions[i];
        double samples = (double)function->sampled.samples;
        result->instructions = result->counted ? (double)counts_instructions(result->counted) : NAN;
        result->cpi = samples >= DIAGNOSIS_MIN_SAMPLES
                          ? (double)function->sampled.self_ns * cycles_per_ns / result->instructions
                          : NAN;
        result->cpi_low = result->cpi / exp(Z_95 / sqrt(samples));
        result->cpi_high = result->cpi * exp(Z_95 / sqrt(samples));
    }
}

static int compare_offset(const void *element, const void *key)
{
    uint32_t offset = ((const struct profile_insn *)element)->offset;
    uint32_t wanted = ((const struct profile_insn *)key)->offset;
    return rising(offset, wanted);
}

uint64_t counted_executions(const struct profile_function *function, uint32_t offset)
{
    unsigned at;
    struct profile_insn key = {.offset = offset};
    return g_array_binary_search(function->insns, &key, compare_offset, &at)
               ? g_array_index(function->insns, struct profile_insn, at).stat[INSN_COUNTED]
               : 0;
}

static bool has_same_code(const struct profile_function *a, const struct profile_function *b)
{
    return a->code && b->code && a->code_size == b->code_size &&
           memcmp(a->code, b->code, a->code_size) == 0;
}

void counted_listing_init(struct listing *listing, const struct diagnosis *diagnosis,
                          const struct profile *profile, const struct profile_function *function)
{
    const struct profile_function *counted = diagnosis->functions[function->id - 1].counted;
    if (counted && has_same_code(counted, function) &&
        g_str_equal(profile->run.architecture, diagnosis->counts->run.architecture))
        listing_init(listing, diagnosis->counts, counted, NULL);
    else
        listing_init(listing, profile, function, NULL);
}

static int compare_calls(const void *left, const void *right)
{
    const struct profile_call *a = left, *b = right;
    if (a->total_ns != b->total_ns)
        return a->total_ns < b->total_ns ? 1 : -1;
    return falling(a->count, b->count);
}

GArray *counted_calls(const struct diagnosis *diagnosis, const struct profile *profile,
                      const struct profile_function *function, bool callers)
{
    GArray *calls = (callers ? calls_into : calls_from)(profile, function);
    const struct profile_function *counted = diagnosis->functions[function->id - 1].counted;
    if (!counted)
        return calls;
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < calls->len; i++) {
        const struct profile_function *other =
            g_array_index(calls, struct profile_call, i).function;
        if (other)
            g_hash_table_insert(rows, (void *)diagnosis->functions[other->id - 1].counted,
                                GUINT_TO_POINTER(i + 1));
    }
    const struct profile *counts = diagnosis->counts;
    for (unsigned i = 0; i < counts->calls->len; i++) {
        const struct event_calls *pair = &g_array_index(counts->calls, struct event_calls, i);
        if ((callers ? pair->callee : pair->caller) != counted->id)
            continue;
        struct profile_call unseen = {
            .function = counts->functions->pdata[(callers ? pair->caller : pair->callee) - 1],
            .part = function->total_ns ? 0 : NAN};
        unsigned row = GPOINTER_TO_UINT(g_hash_table_lookup(rows, unseen.function))
                           ?: g_array_append_val(calls, unseen)->len;
        g_array_index(calls, struct profile_call, row - 1).count = pair->count;
    }
    g_array_sort(calls, compare_calls);
    return calls;
}
