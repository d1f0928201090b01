#include "analysis/shared_lines.h"

#include "analysis/data_shape.h"
#include "base/order.h"
#include "base/table.h"

enum {
    LINE = DATA_LINE_BYTES,
    MIN_TURNS = 2 /* changes of user, for a line to be shared and not merely handed on */
};

struct candidate {
    struct shared_line line;
    uint32_t last_tid;
    unsigned turns;
    bool wanted;
};

struct search {
    const struct profile *profile;
    const struct profile_function *function;
    GArray *candidates;
    struct table lines; /* 1 + the candidate's index */
    struct table sides; /* by that and a thread: 1 + the side's index */
};

static uint64_t line_key(uint32_t pid, uint64_t address)
{
    return (table_hash(address / LINE) + pid) >> 1;
}

static struct candidate *candidate_at(const struct search *search, uint32_t pid, uint64_t address)
{
    uint64_t number = table_get(&search->lines, line_key(pid, address));
    return number ? &g_array_index(search->candidates, struct candidate, number - 1) : NULL;
}

/** Notes a use. The first instruction that is given for a thread speaks for it. */
static struct line_side *use(struct search *search, struct candidate *candidate, uint32_t tid,
                             uint32_t function, uint32_t offset)
{
    GArray *sides = candidate->line.sides;
    uint64_t index = (uint64_t)(candidate - (struct candidate *)search->candidates->data);
    uint64_t *at = table_at(&search->sides, index << 32 | tid);
    if (!*at)
        *at = g_array_append_vals(sides, &(struct line_side){.tid = tid}, 1)->len;
    struct line_side *side = &g_array_index(sides, struct line_side, *at - 1);
    if (function && !side->function) {
        side->function = search->profile->functions->pdata[function - 1];
        side->offset = offset;
    }
    candidate->wanted |= !search->function || search->function->id == function;
    return side;
}

static void take_turn(struct candidate *candidate, uint32_t tid)
{
    candidate->turns += candidate->last_tid && candidate->last_tid != tid;
    candidate->last_tid = tid;
}

static void add_candidate(struct search *search, const struct event_line *seen)
{
    uint64_t *number = table_at(&search->lines, line_key(seen->pid, seen->address));
    if (*number)
        return;
    struct candidate fresh = {
        .line = {.pid = seen->pid,
                 .address = seen->address,
                 .sides = g_array_new(false, false, sizeof(struct line_side))}};
    *number = g_array_append_val(search->candidates, fresh)->len;
}

static bool is_asked_about(const struct search *search, const struct event_line *seen)
{
    return search->function && search->function->id == seen->function;
}

static void take_line(struct search *search, const struct event_line *seen)
{
    struct candidate *candidate = candidate_at(search, seen->pid, seen->address);
    if (!candidate)
        return;
    struct line_side *side = use(search, candidate, seen->tid, seen->function, seen->offset);
    side->read_bytes |= seen->read_bytes;
    side->written_bytes |= seen->written_bytes;
    if (is_asked_about(search, seen) && (!side->loss || seen->lost > side->loss->lost))
        side->loss = seen;
    if (seen->written_bytes && !side->write)
        side->write = seen;
    candidate->line.lost += seen->lost;
}

/* Sampled accesses name the data, and show the threads that only read. */
static void take_access(struct search *search, const struct event_accesses *batch,
                        const struct sampled_access *access)
{
    const struct profile_data *data = &search->profile->data;
    struct candidate *candidate = candidate_at(search, batch->pid, access->address);
    if (!candidate)
        return;
    struct line_side *side = use(search, candidate, batch->tid, access->function, access->offset);
    uint64_t bytes = UINT64_MAX >> (LINE - CLAMP(access->size, 1, LINE)) << access->address % LINE;
    side->read_bytes |= access->flags & ACCESS_READS ? bytes : 0;
    side->written_bytes |= access->flags & ACCESS_WRITES ? bytes : 0;
    bool speaks =
        side->function && side->function->id == access->function && side->offset == access->offset;
    if (access->type && (speaks || !side->type)) {
        side->type = profile_type(data, access->type);
        side->field = data_field_at(side->type, access->inner);
    }
    candidate->line.object = profile_object(data, access->object);
    candidate->line.accesses += (double)access->weight;
    take_turn(candidate, batch->tid);
}

static double take_accesses(struct search *search)
{
    const GArray *batches = search->profile->data.batches;
    double total = 0;
    for (unsigned i = 0; i < batches->len; i++) {
        const struct event_accesses *batch = &g_array_index(batches, struct event_accesses, i);
        for (size_t j = 0; j < batch->count; j++) {
            take_access(search, batch, &batch->accesses[j]);
            total += (double)batch->accesses[j].weight;
        }
    }
    return total;
}

static int compare_sides(const void *left, const void *right)
{
    const struct line_side *a = left, *b = right;
    return (int)line_side_offset(a) - (int)line_side_offset(b) ?: rising(a->tid, b->tid);
}

static bool judge(struct candidate *candidate)
{
    struct shared_line *line = &candidate->line;
    uint64_t used = 0, written = 0;
    line->is_false = true;
    g_array_sort(line->sides, compare_sides);
    for (unsigned i = 0; i < line->sides->len; i++) {
        const struct line_side *side = &g_array_index(line->sides, struct line_side, i);
        line->is_false &= !(side->written_bytes & used) && !(line_side_bytes(side) & written);
        used |= line_side_bytes(side);
        written |= side->written_bytes;
    }
    return candidate->wanted && written && line->sides->len > 1;
}

static bool has_moved(const struct candidate *candidate)
{
    return candidate->line.lost || candidate->turns >= MIN_TURNS;
}

static int compare_lines(const void *left, const void *right)
{
    const struct shared_line *a = left, *b = right;
    return falling(a->lost, b->lost) ?: falling(a->accesses, b->accesses);
}

static void clear_line(void *line)
{
    g_array_unref(((struct shared_line *)line)->sides);
}

static GArray *join(const struct profile *profile, const struct profile_function *function,
                    bool traces_only)
{
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct candidate));
    struct search search = {profile, function, .candidates = candidates};
    const struct event_line *seen = (const struct event_line *)profile->shared_lines->data;
    for (unsigned i = 0; i < profile->shared_lines->len; i++)
        if (!traces_only || is_asked_about(&search, &seen[i]))
            add_candidate(&search, &seen[i]);
    for (unsigned i = 0; candidates->len && i < profile->shared_lines->len; i++)
        take_line(&search, &seen[i]);
    double total = traces_only ? 0 : take_accesses(&search);
    GArray *lines = g_array_new(false, false, sizeof(struct shared_line));
    g_array_set_clear_func(lines, clear_line);
    for (unsigned i = 0; i < candidates->len; i++) {
        struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        candidate->line.accesses /= total;
        if (judge(candidate) && (traces_only || has_moved(candidate)))
            g_array_append_val(lines, candidate->line);
        else
            clear_line(&candidate->line);
    }
    table_deinit(&search.lines);
    table_deinit(&search.sides);
    return lines;
}

GArray *shared_lines_find(const struct profile *profile, const struct profile_function *function)
{
    GArray *lines = join(profile, function, false);
    g_array_sort(lines, compare_lines);
    return lines;
}

GArray *shared_lines_traced(const struct profile *profile, const struct profile_function *function)
{
    GArray *lines = join(profile, function, true);
    const struct event_line *worst = NULL;
    unsigned at = 0;
    for (unsigned i = 0; i < lines->len; i++) {
        struct line_pair pair =
            shared_line_pair(&g_array_index(lines, struct shared_line, i), function);
        if (pair.other->write && (!worst || pair.own->loss->lost > worst->lost)) {
            worst = pair.own->loss;
            at = i;
        }
    }
    if (at)
        g_array_remove_range(lines, 0, at);
    return g_array_set_size(lines, worst ? 1 : 0);
}

const struct event_line *shared_lines_victim(const struct profile *profile,
                                             const struct profile_function *function)
{
    g_autoptr(GArray) lines = shared_lines_traced(profile, function);
    return lines->len ? shared_line_pair((struct shared_line *)lines->data, function).own->loss
                      : NULL;
}

static bool suffers_more(const struct line_side *a, const struct line_side *b,
                         const struct profile_function *function)
{
    if (a->loss || b->loss)
        return a->loss && (!b->loss || a->loss->lost > b->loss->lost);
    return a->function == function && b->function != function;
}

static bool overlap(const struct line_side *a, const struct line_side *b)
{
    return (a->written_bytes & line_side_bytes(b)) || (b->written_bytes & line_side_bytes(a));
}

/** A writer takes the line away, and padding cannot part two that overlap. */
static int harm(const struct line_side *other, const struct line_side *own)
{
    return 2 * (other->written_bytes != 0) + overlap(other, own);
}

struct line_pair shared_line_pair(const struct shared_line *line,
                                  const struct profile_function *function)
{
    const struct line_side *sides = (const struct line_side *)line->sides->data;
    const struct line_side *own = sides;
    for (unsigned i = 1; i < line->sides->len; i++)
        if (suffers_more(&sides[i], own, function))
            own = &sides[i];
    const struct line_side *other = own == sides ? &sides[1] : sides;
    for (unsigned i = 1; i < line->sides->len; i++)
        if (&sides[i] != own && harm(&sides[i], own) > harm(other, own))
            other = &sides[i];
    return (struct line_pair){own, other, !overlap(own, other)};
}
