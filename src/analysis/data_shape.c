#include "analysis/data_shape.h"

#include "base/order.h"
#include "base/table.h"
#include "profile/parts.h"

#include <math.h>

enum {
    MAX_ELEMENT = 1 << 16, /* that strides may suggest */
    MIN_SAMPLES = 8
};

static const double RARE_STRIDE = 0.01, RARE_OFFSET = 0.01;
static const double MOST = 0.6, MOSTLY = 0.8;

/** Weights summed by key, and then sorted with the heaviest first. */
struct vote {
    uint64_t key;
    double weight;
    unsigned samples;
};

struct ballot {
    GArray *votes;
    struct table index;
    double total;
};

static void ballot_add(struct ballot *ballot, uint64_t key, double weight)
{
    ballot->votes = ballot->votes ?: g_array_new(false, false, sizeof(struct vote));
    // A stride of -1 is the one key that a table cannot hold.
    uint64_t *at = table_at(&ballot->index, key & INT64_MAX);
    if (!*at)
        *at = g_array_append_vals(ballot->votes, &(struct vote){.key = key}, 1)->len;
    struct vote *vote = &g_array_index(ballot->votes, struct vote, *at - 1);
    vote->weight += weight;
    vote->samples++;
    ballot->total += weight;
}

static int compare_votes(const void *left, const void *right)
{
    const struct vote *a = left, *b = right;
    return falling(a->weight, b->weight) ?: rising(a->key, b->key);
}

/** Ends the ballot. The weights become shares. */
static GArray *ballot_count(struct ballot *ballot)
{
    GArray *votes = ballot->votes ?: g_array_new(false, false, sizeof(struct vote));
    table_deinit(&ballot->index);
    for (unsigned i = 0; i < votes->len; i++)
        g_array_index(votes, struct vote, i).weight /= ballot->total;
    g_array_sort(votes, compare_votes);
    return votes;
}

struct span {
    const struct data_sample *first, *end;
};

#define FOR_EACH_SAMPLE(span)                                                                      \
    for (const struct data_sample *sample = (span).first; sample < (span).end; sample++)

static void find_strides(struct data_shape *shape, struct span samples)
{
    struct ballot ballot = {0};
    FOR_EACH_SAMPLE (samples)
        if (sample->access->flags & ACCESS_STRIDED)
            ballot_add(&ballot, (uint64_t)sample->access->stride, sample->count);
    g_autoptr(GArray) votes = ballot_count(&ballot);
    shape->irregular = votes->len ? 0 : NAN;
    for (unsigned i = 0; i < votes->len; i++) {
        struct vote vote = g_array_index(votes, struct vote, i);
        if (vote.samples > 1 && vote.weight >= RARE_STRIDE)
            g_array_append_val(shape->strides,
                               ((struct stride_share){(int64_t)vote.key, vote.weight}));
        else
            shape->irregular += vote.weight;
    }
}

static const struct event_data_type *commonest_type(const struct profile *profile,
                                                    struct span samples)
{
    struct ballot ballot = {0};
    FOR_EACH_SAMPLE (samples)
        if (sample->access->type)
            ballot_add(&ballot, sample->access->type, sample->count);
    g_autoptr(GArray) votes = ballot_count(&ballot);
    return votes->len
               ? profile_type(&profile->data, (uint32_t)g_array_index(votes, struct vote, 0).key)
               : NULL;
}

const struct data_field *data_field_at(const struct event_data_type *type, uint64_t offset)
{
    for (size_t i = type ? type->field_count : 0; i-- > 0;) {
        const struct data_field *field = &type->fields[i];
        if (field->offset <= offset)
            return offset - field->offset < field->size || !field->size ? field : NULL;
    }
    return NULL;
}

/** A wide access is shared among the fields that it covers, in this element and the next. */
static void vote_for_fields(struct ballot *ballot, const struct event_data_type *type,
                            const struct data_sample *sample)
{
    const struct sampled_access *access = sample->access;
    const struct data_field *first = data_field_at(type, access->inner);
    if (!first)
        return;
    size_t start = (size_t)(first - type->fields), covered = 1;
    for (; covered < type->field_count; covered++) {
        uint64_t offset = type->fields[(start + covered) % type->field_count].offset;
        if (!first->size || (offset + type->size - access->inner) % type->size >= access->size)
            break;
    }
    for (size_t i = 0; i < covered; i++)
        ballot_add(ballot, (start + i) % type->field_count, sample->count / (double)covered);
}

static void find_named_fields(struct data_shape *shape, struct span samples)
{
    const struct event_data_type *type = shape->type;
    struct ballot ballot = {0};
    FOR_EACH_SAMPLE (samples)
        if (sample->access->type == type->id)
            vote_for_fields(&ballot, type, sample);
    g_autoptr(GArray) votes = ballot_count(&ballot);
    for (unsigned i = 0; i < votes->len; i++) {
        struct vote vote = g_array_index(votes, struct vote, i);
        const struct data_field *field = &type->fields[vote.key];
        g_array_append_val(shape->fields, ((struct field_share){field->offset, field->size,
                                                                field->name, vote.weight}));
    }
    if (!type->field_count)
        g_array_append_val(shape->fields, ((struct field_share){0, type->size, NULL, 1}));
}

static uint64_t magnitude(int64_t stride)
{
    return stride < 0 ? -(uint64_t)stride : (uint64_t)stride;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static uint64_t position(const struct data_shape *shape, const struct data_sample *sample)
{
    return shape->anchored ? sample->access->inner : sample->access->address;
}

/* In an array of structures each instruction keeps to one offset. Down the columns of a matrix it
 * does not. */
static bool keeps_offsets(const struct data_shape *shape, struct span samples, uint64_t element)
{
    struct table last = {0}; /* by instruction: 1 + its first offset */
    double kept = 0, all = 0;
    FOR_EACH_SAMPLE (samples) {
        if (!sample->access->stride)
            continue;
        uint64_t offset = position(shape, sample) % element + 1;
        uint64_t *first =
            table_at(&last, (uint64_t)sample->access->function << 31 ^ sample->access->offset);
        all += *first ? sample->count : 0;
        kept += *first == offset ? sample->count : 0;
        *first = *first ?: offset;
    }
    table_deinit(&last);
    return all > 0 && kept >= MOSTLY * all;
}

/** The step that most strides are multiples of. 0 for a jumble of things, such as a whole heap. */
static uint64_t guess_element(const struct data_shape *shape, struct span samples)
{
    struct ballot divisors = {0};
    uint64_t recent[MIN_SAMPLES] = {0}, seen = 0;
    double all = 0, moving = 0, bytes = 0;
    FOR_EACH_SAMPLE (samples) {
        all += sample->count;
        if (!sample->access->stride)
            continue;
        moving += sample->count;
        bytes += sample->count * sample->access->size;
        recent[seen++ % MIN_SAMPLES] = magnitude(sample->access->stride);
        uint64_t divisor = 0;
        for (unsigned i = 0; seen >= MIN_SAMPLES && i < MIN_SAMPLES; i++)
            divisor = common_divisor(recent[i], divisor);
        if (divisor)
            ballot_add(&divisors, divisor, sample->count);
    }
    g_autoptr(GArray) votes = ballot_count(&divisors);
    const struct vote *best = (const struct vote *)votes->data;
    if (!votes->len || best->weight < MOST || moving < MOST * all || best->key > MAX_ELEMENT ||
        (double)best->key < round(bytes / moving))
        return 0;
    return keeps_offsets(shape, samples, best->key) ? best->key : 0;
}

static GArray *offsets_in(const struct data_shape *shape, struct span samples, uint64_t element,
                          struct table *sizes)
{
    struct ballot ballot = {0};
    table_clear(sizes);
    FOR_EACH_SAMPLE (samples)
        ballot_add(&ballot, position(shape, sample) % element, sample->count);
    GArray *votes = ballot_count(&ballot);
    while (votes->len && g_array_index(votes, struct vote, votes->len - 1).weight < RARE_OFFSET)
        g_array_set_size(votes, votes->len - 1);
    for (unsigned i = 0; i < votes->len; i++)
        *table_at(sizes, g_array_index(votes, struct vote, i).key) = 0;
    FOR_EACH_SAMPLE (samples) {
        uint64_t *size = table_find(sizes, position(shape, sample) % element);
        if (size && !*size)
            *size = sample->access->size;
    }
    return votes;
}

/** An unrolled loop strides over several elements, and so repeats its offsets at a shorter period.
 */
static uint64_t shortest_period(const GArray *offsets, const struct table *sizes, uint64_t element)
{
    for (unsigned copies = offsets->len; copies > 1; copies--) {
        bool repeats = element % copies == 0;
        for (unsigned i = 0; repeats && i < offsets->len; i++)
            repeats = table_find(
                sizes, (g_array_index(offsets, struct vote, i).key + element / copies) % element);
        if (repeats)
            return element / copies;
    }
    return element;
}

/** The offset that follows the widest gap, which is the likeliest to come first. */
static uint64_t likely_start(const GArray *offsets, uint64_t element)
{
    uint64_t start = 0, widest = 0;
    for (unsigned i = 0; i < offsets->len; i++) {
        uint64_t own = g_array_index(offsets, struct vote, i).key, gap = element;
        for (unsigned j = 0; j < offsets->len; j++)
            if (j != i)
                gap = MIN(gap,
                          (own + element - g_array_index(offsets, struct vote, j).key) % element);
        start = gap > widest ? own : start;
        widest = MAX(widest, gap);
    }
    return start;
}

static void guess_fields(struct data_shape *shape, struct span samples)
{
    uint64_t element = guess_element(shape, samples);
    if (!element)
        return;
    struct table sizes = {0};
    g_autoptr(GArray) unrolled = offsets_in(shape, samples, element, &sizes);
    shape->element_bytes = element = shortest_period(unrolled, &sizes, element);
    g_autoptr(GArray) offsets = offsets_in(shape, samples, element, &sizes);
    uint64_t start = shape->anchored ? 0 : likely_start(offsets, element);
    for (unsigned i = 0; i < offsets->len; i++) {
        struct vote vote = g_array_index(offsets, struct vote, i);
        g_array_append_val(
            shape->fields,
            ((struct field_share){(vote.key + element - start) % element,
                                  (uint32_t)table_get(&sizes, vote.key), NULL, vote.weight}));
    }
    table_deinit(&sizes);
}

/** Each process of a merge has the data at an address of its own, so offsets would not agree. */
static struct span first_process(struct span samples)
{
    FOR_EACH_SAMPLE (samples)
        if (sample->batch->pid != samples.first->batch->pid)
            return (struct span){samples.first, sample};
    return samples;
}

void data_shape_init(struct data_shape *shape, const struct profile *profile,
                     const struct data_sample *samples, size_t count)
{
    struct span span = {samples, samples + count};
    const struct event_object *object = profile_object(&profile->data, samples->access->object);
    *shape = (struct data_shape){.strides = g_array_new(false, false, sizeof(struct stride_share)),
                                 .type = commonest_type(profile, span),
                                 .fields = g_array_new(false, false, sizeof(struct field_share))};
    shape->anchored = shape->type || (object && object->single);
    find_strides(shape, span);
    if (shape->type) {
        shape->element_bytes = shape->type->size;
        find_named_fields(shape, span);
    } else if (object && object->region != REGION_STACK) {
        guess_fields(shape,
                     shape->anchored || parts_count(profile) == 1 ? span : first_process(span));
    }
}

void data_shape_deinit(struct data_shape *shape)
{
    g_array_unref(shape->strides);
    g_array_unref(shape->fields);
}
