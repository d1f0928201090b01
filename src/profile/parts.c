#include "profile/parts.h"

#include "profile/mpi.h"
#include "profile/sums.h"

/** Only now are the names of its generated code final. */
static void end_part(const struct profile *profile)
{
    struct profile_parts *parts = profile->parts;
    struct table by_function = {0};
    uint64_t key, ns;
    for (size_t cursor = 0; table_next(&parts->pending, &cursor, &key, &ns);)
        sum_add(table_at(&by_function, profile_function_at(profile, key)->id), ns);
    for (size_t cursor = 0; table_next(&by_function, &cursor, &key, &ns);)
        g_array_append_val(parts->work,
                           ((struct part_work){(uint32_t)key, parts->all->len - 1, ns}));
    table_deinit(&by_function);
    table_clear(&parts->pending);
}

static struct profile_parts *parts_create(void)
{
    struct profile_parts *parts = g_new(struct profile_parts, 1);
    *parts = (struct profile_parts){.all = g_array_new(false, false, sizeof(struct profile_part)),
                                    .work = g_array_new(false, false, sizeof(struct part_work)),
                                    .owners = g_array_new(false, false, sizeof(uint32_t)),
                                    .strings = g_string_chunk_new(1 << 10)};
    return parts;
}

bool parts_take_origin(struct profile *profile, const struct event_origin *origin)
{
    if (profile->parts && !origin->file)
        return false;
    struct profile_parts *parts = profile->parts = profile->parts ?: parts_create();
    end_part(profile);
    struct profile_part part = {.origin = *origin};
    part.origin.host = g_string_chunk_insert_const(parts->strings, origin->host);
    part.origin.job = g_string_chunk_insert_const(parts->strings, origin->job);
    part.origin.file = origin->file ? g_string_chunk_insert(parts->strings, origin->file) : NULL;
    g_array_append_val(parts->all, part);
    return true;
}

void parts_take_sample(struct profile *profile, const struct event_sample *sample)
{
    struct profile_parts *parts = profile->parts;
    struct profile_part *part =
        parts ? &g_array_index(parts->all, struct profile_part, parts->all->len - 1) : NULL;
    if (!part || !part->origin.file)
        return;
    part->pid = part->pid ?: sample->pid;
    part->samples++;
    sum_add(&part->sampled_ns, sample->weight);
    uint32_t owner = mpi_owner_of(profile, parts->owners, sample->stack);
    if (owner == MPI_OWNER) {
        sum_add(&part->mpi_ns, sample->weight);
    } else if (owner != OPENMP_OWNER) {
        sum_add(&part->work_ns, sample->weight);
        if (owner && sample->weight)
            sum_add(table_at(&parts->pending, owner), sample->weight);
    }
}

static int compare_work(const void *left, const void *right)
{
    const struct part_work *a = left, *b = right;
    return rising(a->function, b->function) ?: rising(a->part, b->part);
}

static int compare_footprints(const void *a, const void *b)
{
    return rising(((const struct event_footprint *)a)->time,
                  ((const struct event_footprint *)b)->time);
}

void parts_finish(struct profile *profile)
{
    if (!profile->parts)
        return;
    end_part(profile);
    g_array_sort(profile->parts->work, compare_work);
    if (parts_count(profile) > 1)
        g_array_sort(profile->data.footprints, compare_footprints);
}

bool parts_are_one_job(const struct profile *profile)
{
    for (unsigned i = 1; i < parts_count(profile); i++) {
        const struct event_origin *last = &parts_at(profile, i - 1)->origin;
        const struct event_origin *next = &parts_at(profile, i)->origin;
        if (!last->rank || next->rank <= last->rank || next->ranks != last->ranks ||
            next->job != last->job)
            return false;
    }
    return profile->parts && parts_at(profile, 0)->origin.rank;
}

void parts_destroy(struct profile_parts *parts)
{
    g_array_unref(parts->all);
    g_array_unref(parts->work);
    g_array_unref(parts->owners);
    table_deinit(&parts->pending);
    g_string_chunk_free(parts->strings);
    g_free(parts);
}
