#include "analysis/diff_stacks.h"

#include "base/numbering.h"
#include "profile/signature.h"

enum {
    REACH = 8 /* levels of inlining that one call may stand for, as tail calls leave no frame */
};

/** How a side's stacks show one function of the source using another. */
enum use {
    USE_INLINED = 1,
    USE_CALLED = 2,
};

struct merger {
    struct diff *diff;
    GHashTable *bare_names;   /* a number for each */
    struct table names;       /* the same, by the address of a full name */
    struct table uses[SIDES]; /* enum use, by both numbers */
    struct table numbers;     /* of rows, by address */
    struct table nodes;       /* index plus one, by caller and row */
};

/* Debug information and symbols spell parameters and templates differently. */
static uint64_t name_number(struct merger *merger, const char *name)
{
    uint64_t *number = table_at(&merger->names, (uintptr_t)name);
    if (*number)
        return *number;
    char *bare = signature_bare(name);
    *number = GPOINTER_TO_UINT(g_hash_table_lookup(merger->bare_names, bare))
                  ?: g_hash_table_size(merger->bare_names) + 1;
    g_hash_table_insert(merger->bare_names, bare, GUINT_TO_POINTER(*number));
    return *number;
}

static uint64_t use_key(struct merger *merger, const char *user, const char *used)
{
    uint64_t first = name_number(merger, user);
    return table_pair(first, name_number(merger, used));
}

/** The function whose text is at a level of a location's inlining, from the innermost. */
static const char *text_at(const struct profile_location *location, size_t level)
{
    return level + 1 < location->frame_count ? location->frames[level].function
                                             : location->function->name;
}

static uint64_t call_key(struct merger *merger, const struct profile *profile, uint32_t stack)
{
    return use_key(merger,
                   text_at(profile_leaf(profile, profile_stack_at(profile, stack)->caller), 0),
                   profile_leaf(profile, stack)->function->name);
}

static void gather_uses(struct merger *merger, enum diff_side side)
{
    const struct profile *profile = merger->diff->input[side].profile;
    for (unsigned i = 0; i < profile->locations->len; i++) {
        const struct profile_location *location =
            &g_array_index(profile->locations, struct profile_location, i);
        for (size_t inner = 0; inner < location->frame_count; inner++)
            for (size_t outer = inner + 1; outer < MIN(location->frame_count, inner + REACH);
                 outer++)
                *table_at(&merger->uses[side], use_key(merger, text_at(location, outer),
                                                       text_at(location, inner))) |= USE_INLINED;
    }
    for (uint32_t id = 1; id <= profile->stacks->len; id++)
        if (profile_stack_at(profile, id)->caller)
            *table_at(&merger->uses[side], call_key(merger, profile, id)) |= USE_CALLED;
}

/** Whether a frame is part of its caller's: a piece split off it, or inlined on the other side. */
static bool joins_caller(struct merger *merger, enum diff_side side, const GPtrArray *rows,
                         uint32_t stack)
{
    const struct profile *profile = merger->diff->input[side].profile;
    const struct profile_function *callee = profile_leaf(profile, stack)->function;
    const struct profile_function *caller =
        profile_leaf(profile, profile_stack_at(profile, stack)->caller)->function;
    if (caller != callee && rows->pdata[caller->id - 1] == rows->pdata[callee->id - 1])
        return true;
    uint64_t key = call_key(merger, profile, stack);
    return table_get(&merger->uses[!side], key) == USE_INLINED &&
           table_get(&merger->uses[side], key) == USE_CALLED;
}

static struct diff_stack *node_at(const struct merger *merger, uint32_t node)
{
    return &g_array_index(merger->diff->stacks, struct diff_stack, node - 1);
}

static uint32_t node_for(struct merger *merger, uint32_t caller, const struct diff_function *row)
{
    uint64_t key = table_pair(caller, table_number(&merger->numbers, (uintptr_t)row));
    uint32_t node = table_number(&merger->nodes, key);
    if (node > merger->diff->stacks->len) {
        struct diff_stack stack = {.caller = caller, .function = row};
        g_array_append_val(merger->diff->stacks, stack);
    }
    return node;
}

static void absorb(struct diff_function *host, const struct diff_function *callee)
{
    if (host == callee)
        return;
    if (!host->absorbed)
        host->absorbed = g_ptr_array_new();
    if (!g_ptr_array_find(host->absorbed, callee->name, NULL))
        g_ptr_array_add(host->absorbed, (void *)callee->name);
}

/** The weight of the samples that end at each node, at its id. */
static uint64_t *own_weights(const struct profile *profile)
{
    uint64_t *own = g_new0(uint64_t, profile->stacks->len + 1);
    for (uint32_t id = 1; id <= profile->stacks->len; id++) {
        const struct profile_stack *stack = profile_stack_at(profile, id);
        own[id] = stack->total_ns;
        own[stack->caller] -= MIN(own[stack->caller], stack->total_ns);
    }
    return own;
}

static void add_part(struct merger *merger, GArray *parts, struct table *places,
                     struct diff_part part)
{
    uint64_t key =
        table_pair(part.function->id, table_number(&merger->numbers, (uintptr_t)part.row));
    uint64_t place = table_number(places, key);
    if (place > parts->len)
        g_array_append_val(parts, part);
    else
        g_array_index(parts, struct diff_part, place - 1).weight += part.weight;
}

static GArray *merge_side(struct merger *merger, enum diff_side side, const GPtrArray *rows,
                          double scale)
{
    const struct profile *profile = merger->diff->input[side].profile;
    GArray *parts = g_array_new(false, false, sizeof(struct diff_part));
    struct table places = {0};
    g_autofree uint64_t *own = own_weights(profile);
    g_autofree uint32_t *nodes = g_new0(uint32_t, profile->stacks->len + 1);
    for (uint32_t id = 1; id <= profile->stacks->len; id++) {
        const struct profile_stack *stack = profile_stack_at(profile, id);
        const struct profile_function *function = profile_leaf(profile, id)->function;
        uint32_t caller = nodes[stack->caller];
        if (!stack->total_ns || (function->module->kernel && !merger->diff->with_kernel))
            continue;
        const struct diff_function *own_row = rows->pdata[function->id - 1];
        nodes[id] = caller && joins_caller(merger, side, rows, id)
                        ? caller
                        : node_for(merger, caller, own_row);
        struct diff_stack *node = node_at(merger, nodes[id]);
        struct diff_function *row = (struct diff_function *)node->function;
        absorb(row, own_row);
        node->self[side] += (double)own[id] * scale;
        add_part(merger, parts, &places, (struct diff_part){function, row, (double)own[id]});
    }
    table_deinit(&places);
    return parts;
}

void diff_stacks_merge(struct diff *diff, GPtrArray *const rows[SIDES], const double scales[SIDES],
                       GArray *parts[SIDES])
{
    struct merger merger = {
        .diff = diff, .bare_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    gather_uses(&merger, SIDE_A);
    gather_uses(&merger, SIDE_B);
    for (enum diff_side side = 0; side < SIDES; side++)
        parts[side] = merge_side(&merger, side, rows[side], scales[side]);
    for (enum diff_side side = 0; side < SIDES; side++) {
        for (uint32_t id = diff->stacks->len; id; id--) {
            struct diff_stack *node = node_at(&merger, id);
            node->total[side] += node->self[side];
            if (node->caller)
                node_at(&merger, node->caller)->total[side] += node->total[side];
        }
        table_deinit(&merger.uses[side]);
    }
    table_deinit(&merger.names);
    table_deinit(&merger.numbers);
    table_deinit(&merger.nodes);
    g_hash_table_unref(merger.bare_names);
}
