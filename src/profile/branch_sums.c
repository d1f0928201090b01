#include "profile/branch_sums.h"

#include "profile/branch_paths.h"
#include "profile/profile.h"

/* Between two records lies straight code, unless an interrupt or a switch of privilege hid some. */
enum {
    LONGEST_BLOCK = 1 << 14
};

void branch_sums_init(struct branch_sums *sums)
{
    *sums = (struct branch_sums){.edges = g_array_new(false, false, sizeof(struct branch_sum)),
                                 .blocks = g_array_new(false, false, sizeof(struct branch_sum)),
                                 .paths = branch_paths_create()};
}

void branch_sums_deinit(struct branch_sums *sums)
{
    g_array_unref(sums->edges);
    g_array_unref(sums->blocks);
    g_hash_table_unref(sums->paths);
    table_deinit(&sums->edge_index);
    table_deinit(&sums->block_index);
}

static struct branch_sum *count_in(GArray *all, struct table *index, uint32_t from, uint32_t to)
{
    uint64_t *number = table_at(index, (uint64_t)from << 32 | to);
    if (!*number)
        *number = g_array_append_val(all, ((struct branch_sum){.from = from, .to = to}))->len;
    struct branch_sum *sum = &g_array_index(all, struct branch_sum, *number - 1);
    sum->count++;
    return sum;
}

static bool is_straight(const struct profile *profile, uint32_t first, uint32_t last)
{
    const struct profile_location *start = profile_location_at(profile, first);
    const struct profile_location *end = profile_location_at(profile, last);
    // A generated function has one location for all its addresses.
    bool blurred = !start->function->size && start->address == start->function->address;
    return start->function == end->function && end->address - start->address < LONGEST_BLOCK &&
           !blurred;
}

bool branch_sums_take(struct profile *profile, const struct event_branches *event, bool chosen)
{
    struct branch_sums *sums = &profile->branches;
    const struct branch_record *records = event->records;
    for (size_t i = 0; i < event->count; i++)
        if (records[i].from - 1 >= profile->locations->len ||
            records[i].to - 1 >= profile->locations->len)
            return false;
    sums->recorded = true;
    sums->partial |= !event->consecutive;
    if (chosen && event->consecutive)
        branch_paths_take(sums->paths, profile, event);
    for (size_t i = 0; chosen && i < event->count; i++) {
        struct branch_sum *edge =
            count_in(sums->edges, &sums->edge_index, records[i].from, records[i].to);
        edge->judged += records[i].outcome != OUTCOME_UNKNOWN;
        edge->mispredicted += records[i].outcome == OUTCOME_MISPREDICTED;
        if (!event->consecutive || i + 1 == event->count ||
            !is_straight(profile, records[i + 1].to, records[i].from))
            continue;
        struct branch_sum *block =
            count_in(sums->blocks, &sums->block_index, records[i + 1].to, records[i].from);
        block->timed += records[i].cycles > 0;
        block->cycles += records[i].cycles;
    }
    return true;
}
