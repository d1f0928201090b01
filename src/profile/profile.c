#include "profile/profile.h"

#include "binary/disassemble.h"
#include "profile/calls.h"
#include "profile/counts.h"
#include "profile/heap.h"
#include "profile/intake.h"
#include "profile/meters.h"
#include "profile/parts.h"
#include "profile/regions.h"
#include "profile/sums.h"
#include "profile/tasks.h"
#include "profile/timeline.h"
#include "profile/waits.h"

#include <math.h>

static void function_destroy(void *pointer)
{
    struct profile_function *function = pointer;
    g_array_unref(function->insns);
    g_array_unref(function->edges);
    g_array_unref(function->paths);
    g_array_unref(function->lines);
    g_free(function);
}

struct profile *profile_create(void)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){
        .run = {.command = "", .architecture = "", .sample_event = ""},
        .modules = g_ptr_array_new_with_free_func(g_free),
        .functions = g_ptr_array_new_with_free_func(function_destroy),
        .rates = g_array_new(false, false, sizeof(struct event_rate)),
        .shared_lines = g_array_new(false, false, sizeof(struct event_line)),
        .calls = g_array_new(false, false, sizeof(struct event_calls)),
        .untraced = g_array_new(false, false, sizeof(struct event_untraced)),
        .notices = g_array_new(false, false, sizeof(struct event_notice)),
        .locations = g_array_new(false, false, sizeof(struct profile_location)),
        .stacks = g_array_new(false, false, sizeof(struct profile_stack)),
        .stack_order = g_array_new(false, false, sizeof(struct stack_visit)),
        .threads = g_array_new(false, false, sizeof(struct profile_task)),
        .processes = g_array_new(false, false, sizeof(struct profile_task)),
        .waits = g_array_new(false, false, sizeof(struct profile_wait)),
        .meters = meters_create(),
        .timeline = timeline_create(),
        .regions = region_sums_create(),
        .tasks = tasks_create(),
        .intake = intake_create(),
    };
    profile_data_init(&profile->data);
    branch_sums_init(&profile->branches);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    g_ptr_array_unref(profile->modules);
    g_ptr_array_unref(profile->functions);
    g_array_unref(profile->rates);
    g_array_unref(profile->shared_lines);
    g_array_unref(profile->calls);
    g_array_unref(profile->untraced);
    g_array_unref(profile->notices);
    g_array_unref(profile->locations);
    g_array_unref(profile->stacks);
    g_array_unref(profile->stack_order);
    g_array_unref(profile->threads);
    g_array_unref(profile->processes);
    g_array_unref(profile->waits);
    g_ptr_array_unref(profile->meters);
    profile_data_deinit(&profile->data);
    branch_sums_deinit(&profile->branches);
    g_clear_pointer(&profile->heap, heap_destroy);
    g_clear_pointer(&profile->parts, parts_destroy);
    g_clear_pointer(&profile->timeline, timeline_destroy);
    tasks_destroy(profile->tasks);
    region_sums_destroy(profile->regions);
    intake_destroy(profile->intake);
    g_free(profile);
}

struct event_sink profile_sink(struct profile *profile)
{
    return (struct event_sink){intake_take, profile};
}

static void sum_location(struct profile *profile, const struct profile_location *location)
{
    const struct sampled *sampled = &location->sampled;
    if (!sampled->samples && !sampled->syscall_ns && !sampled->trap_ns && !sampled->faults)
        return;
    struct profile_function *function = location->function;
    struct profile_module *module = profile->modules->pdata[function->module->id - 1];
    sum_add_sampled(&function->sampled, sampled);
    sum_add(&module->self_ns, sampled->self_ns);
    uint64_t offset = location->address - function->address;
    if (offset < MIN(MAX(function->size, function->code_size), UINT32_MAX)) {
        struct profile_insn insn = {.offset = (uint32_t)offset, .sampled = *sampled};
        g_array_append_val(function->insns, insn);
    }
}

static bool is_inside(const struct profile *profile, uint32_t function_id, uint32_t offset)
{
    if (!function_id)
        return true;
    const struct profile_function *function = profile->functions->pdata[function_id - 1];
    return !function->code || offset < function->code_size;
}

static void finish_function(const struct profile *profile, struct profile_function *function)
{
    GArray *insns = function->insns;
    sum_insns(insns);
    while (insns->len &&
           !is_inside(profile, function->id,
                      g_array_index(insns, struct profile_insn, insns->len - 1).offset))
        g_array_set_size(insns, insns->len - 1);

    sum_paths(function->paths);
    sum_edges(function->edges);
    unsigned kept = 0;
    for (unsigned i = 0; i < function->edges->len; i++) {
        struct edge edge = g_array_index(function->edges, struct edge, i);
        if (is_inside(profile, function->id, edge.offset) &&
            is_inside(profile, edge.to_function, edge.to_offset))
            g_array_index(function->edges, struct edge, kept++) = edge;
    }
    g_array_set_size(function->edges, kept);
}

static void finish_shared_lines(struct profile *profile)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < profile->shared_lines->len; i++) {
        struct event_line line = g_array_index(profile->shared_lines, struct event_line, i);
        if (is_inside(profile, line.function, line.offset))
            g_array_index(profile->shared_lines, struct event_line, kept++) = line;
    }
    g_array_set_size(profile->shared_lines, kept);
}

/* Where samples miss the kernel, its time is known only for the whole run. */
static void share_out_unsampled_time(struct profile *profile)
{
    if (!filter_is_set(&profile->filter))
        return;
    double kept = (double)profile->sampled_ns /
                  MAX((double)profile->sampled_ns + (double)profile->left_out_ns, 1);
    profile->end.user_ns = (uint64_t)(MIN(profile->end.user_ns, INT64_MAX) * kept);
    profile->end.system_ns = (uint64_t)(MIN(profile->end.system_ns, INT64_MAX) * kept);
}

void profile_finish(struct profile *profile, bool damaged)
{
    profile->complete = !damaged && intake_is_whole(profile->intake);
    for (unsigned i = 0; i < profile->locations->len; i++)
        sum_location(profile, &g_array_index(profile->locations, struct profile_location, i));
    for (unsigned i = 0; i < profile->functions->len; i++)
        finish_function(profile, profile->functions->pdata[i]);
    finish_shared_lines(profile);
    share_out_unsampled_time(profile);
    region_sums_finish(profile);
    tasks_finish(profile);
    parts_finish(profile);
    timeline_finish(profile);
    heap_finish(profile);
    waits_finish(profile);
    calls_finish(profile);
    counts_finish(profile);
}

static const struct code_line *row_at(const struct profile_function *function, uint32_t offset)
{
    if (offset >= function->code_size)
        return NULL;
    unsigned low = 0, high = function->lines->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(function->lines, struct code_line, middle).offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &g_array_index(function->lines, struct code_line, low - 1) : NULL;
}

const struct source_frame *profile_source_at(const struct profile_function *function,
                                             uint32_t offset)
{
    const struct code_line *row = row_at(function, offset);
    return row && *row->source.file ? &row->source : NULL;
}

const struct source_frame *profile_own_source_at(const struct profile_function *function,
                                                 uint32_t offset)
{
    const struct code_line *row = row_at(function, offset);
    return row && *row->own.file ? &row->own : profile_source_at(function, offset);
}

double profile_share(const struct profile *profile, uint64_t ns)
{
    return profile->sampled_ns ? (double)ns / (double)profile->sampled_ns : NAN;
}

double profile_nanoseconds(const struct profile *profile, uint64_t ns)
{
    return profile->run.traits & RUN_WEIGHS_EVENTS ? NAN : (double)ns;
}

double profile_whole_share(const struct profile *profile)
{
    if (profile->run.traits & RUN_NOT_UNWOUND)
        return NAN;
    return profile->time_samples ? (double)profile->whole_stacks / (double)profile->time_samples
                                 : NAN;
}

double profile_wall_seconds(const struct profile *profile)
{
    if (profile->end.time <= profile->run.time)
        return NAN;
    uint64_t whole = profile->end.time - profile->run.time;
    return (double)filter_overlap(&profile->filter, whole, whole) * 1e-9;
}

static int compare_functions(const void *left, const void *right)
{
    const struct profile_function *const *a = left, *const *b = right;
    return falling((*a)->sampled.self_ns, (*b)->sampled.self_ns)
               ?: falling((*a)->total_ns, (*b)->total_ns);
}

static int compare_counts(const void *left, const void *right)
{
    const struct profile_function *const *a = left, *const *b = right;
    return falling(counts_instructions(*a), counts_instructions(*b)) ?: compare_functions(a, b);
}

GPtrArray *profile_hottest_functions(const struct profile *profile)
{
    GPtrArray *hottest = g_ptr_array_new();
    for (unsigned i = 0; i < profile->functions->len; i++) {
        struct profile_function *function = profile->functions->pdata[i];
        if (function->total_ns || function->sampled.faults ||
            (profile->run.exact && counts_instructions(function)))
            g_ptr_array_add(hottest, function);
    }
    g_ptr_array_sort(hottest, profile->run.exact ? compare_counts : compare_functions);
    return hottest;
}

static int compare_modules(const void *left, const void *right)
{
    const struct profile_module *const *a = left, *const *b = right;
    return falling((*a)->self_ns, (*b)->self_ns) ?: falling((*a)->total_ns, (*b)->total_ns);
}

GPtrArray *profile_hottest_modules(const struct profile *profile)
{
    GPtrArray *hottest = g_ptr_array_new();
    for (unsigned i = 0; i < profile->modules->len; i++) {
        struct profile_module *module = profile->modules->pdata[i];
        if (module->total_ns)
            g_ptr_array_add(hottest, module);
    }
    g_ptr_array_sort(hottest, compare_modules);
    return hottest;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

char *profile_instruction_at(const struct profile_function *function, uint32_t offset)
{
    char text[DISASSEMBLY_SIZE];
    disassemble(function->code + offset, function->code_size - offset, function->address + offset,
                text);
    return g_strdup(text);
}

char *profile_module_identity(const struct profile_module *module)
{
    return *module->build_id
               ? g_strdup(module->build_id)
               : g_strdup_printf("%s %" G_GUINT64_FORMAT, module->path, module->modified);
}
