#include "analysis/data_advice.h"

#include "analysis/data_names.h"
#include "analysis/memory.h"
#include "base/table.h"
#include "profile/signature.h"

#include <inttypes.h>
#include <math.h>

enum {
    LINE = DATA_LINE_BYTES,
    NAMED_FIELDS = 4,
    MIN_SAMPLES = 4
};

static const double MOST = 0.5, HOT_FIELD = 0.02;

/** The data that the guilty instruction uses. */
struct subject {
    char *name;
    struct data_shape own; /* of that instruction's accesses */
    struct data_shape all; /* of the function's accesses to the same item */
    struct data_figures figures;
    int64_t stride;   /* the usual one, or 0 */
    unsigned copies;  /* instructions with that stride on the same field, as in an unrolled loop */
    uint64_t touched; /* distinct bytes of the element that the samples show; 0 without a type */
    bool on_huge_pages;
    const struct event_object *object;
};

static bool is_guilty(const struct facts *facts, const struct data_sample *sample)
{
    return !facts->culprit.row || sample->access->offset == facts->culprit.row->offset;
}

/** The run of samples, all of one item, in which the guilty instruction waits most. */
static size_t find_item(const struct facts *facts, const GArray *samples,
                        const struct data_sample **first)
{
    const struct data_sample *all = (const struct data_sample *)samples->data;
    size_t count = 0;
    double most = 0;
    for (size_t start = 0, end = 0; start < samples->len; start = end) {
        uint64_t key = data_item_key(facts->profile, all[start].access);
        double weight = 0;
        unsigned seen = 0;
        for (; end < samples->len && data_item_key(facts->profile, all[end].access) == key; end++) {
            seen += is_guilty(facts, &all[end]);
            weight +=
                is_guilty(facts, &all[end]) * all[end].count * (all[end].access->latency_ps + 1.0);
        }
        if (weight > most && seen >= MIN_SAMPLES) {
            most = weight;
            *first = all + start;
            count = end - start;
        }
    }
    return count;
}

static unsigned count_copies(const struct subject *subject, const struct data_sample *samples,
                             size_t count, const struct sampled_access *guilty)
{
    struct table instructions = {0};
    for (size_t i = 0; i < count; i++) {
        const struct sampled_access *access = samples[i].access;
        if (access->stride == subject->stride &&
            (!access->type || access->inner == guilty->inner) &&
            !((access->flags ^ guilty->flags) & ACCESS_WRITES))
            *table_at(&instructions, access->offset) = true;
    }
    unsigned copies = (unsigned)instructions.count;
    table_deinit(&instructions);
    return MAX(copies, 1);
}

static uint64_t count_touched(const struct data_sample *samples, size_t count)
{
    struct table bytes = {0};
    for (size_t i = 0; i < count; i++) {
        const struct sampled_access *access = samples[i].access;
        for (unsigned j = 0; access->type && j < MIN(access->size, LINE); j++)
            *table_at(&bytes, (uint32_t)(access->inner + j)) = true;
    }
    uint64_t touched = bytes.count;
    table_deinit(&bytes);
    return touched;
}

static bool subject_init(struct subject *subject, const struct facts *facts)
{
    const struct profile *profile = facts->profile;
    g_autoptr(GArray) samples = data_samples_list(profile, NULL, facts->listing->function);
    const struct data_sample *item = NULL;
    size_t count = find_item(facts, samples, &item);
    if (!count)
        return false;
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct data_sample));
    struct data_sums sums = {0};
    for (size_t i = 0; i < count; i++) {
        data_sums_add(&sums, &item[i]);
        if (is_guilty(facts, &item[i]))
            g_array_append_val(own, item[i]);
    }
    const struct data_sample *guilty = (const struct data_sample *)own->data;
    *subject = (struct subject){.object = profile_object(&profile->data, item->access->object),
                                .figures = data_figures_of(profile, &sums, &sums)};
    subject->on_huge_pages = sums.huge > MOST * sums.tlb_misses;
    data_shape_init(&subject->own, profile, guilty, own->len);
    data_shape_init(&subject->all, profile, item, count);
    const struct stride_share *usual = (const struct stride_share *)subject->own.strides->data;
    subject->stride = subject->own.strides->len && usual->share >= MOST ? usual->bytes : 0;
    subject->copies = count_copies(subject, item, count, guilty[own->len - 1].access);
    subject->touched = count_touched(item, count);
    subject->name = data_name(profile, subject->object, subject->all.type);
    return true;
}

static void subject_deinit(struct subject *subject)
{
    g_free(subject->name);
    data_shape_deinit(&subject->own);
    data_shape_deinit(&subject->all);
}

static bool is_sparse(const struct subject *subject)
{
    return subject->figures.line_bytes <= LINE / 2.0;
}

static void describe(const struct subject *subject, GString *evidence)
{
    const struct field_share *field = (const struct field_share *)subject->own.fields->data;
    g_string_append(evidence, "; the data is ");
    if (subject->own.fields->len && field->name && field->share >= MOST)
        g_string_append_printf(evidence, "field %s (offset %" PRIu64 ") of ", field->name,
                               field->offset);
    g_string_append(evidence, subject->name);
    if (subject->stride)
        g_string_append_printf(evidence, ", with a stride of %" PRId64 " bytes", subject->stride);
    if (is_sparse(subject))
        g_string_append_printf(evidence, ", using about %.0f of each line's %d bytes",
                               subject->figures.line_bytes, LINE);
    if (subject->figures.remote >= MOST)
        g_string_append_printf(evidence, ", %.0f%% of it on another memory node",
                               100 * subject->figures.remote);
}

/** The fields that the function uses much. */
struct hot_fields {
    char *names;     /* "a, b and c" */
    uint64_t bytes;  /* that they take */
    uint64_t spread; /* from the start of the first to the end of the last */
};

static struct hot_fields hot_fields_of(const struct data_shape *shape)
{
    const struct field_share *fields = (const struct field_share *)shape->fields->data;
    GString *names = g_string_new(NULL);
    uint64_t bytes = 0, low = UINT64_MAX, high = 0;
    unsigned count = 0;
    for (; count < shape->fields->len && fields[count].share >= HOT_FIELD; count++) {
        bytes += fields[count].size ?: shape->element_bytes;
        low = MIN(low, fields[count].offset);
        high = MAX(high, fields[count].offset + fields[count].size);
    }
    bool named = count && count <= NAMED_FIELDS && fields->name;
    for (unsigned i = 0; named && i < count; i++)
        g_string_append_printf(names, "%s%s",
                               !i              ? ""
                               : i + 1 < count ? ", "
                                               : " and ",
                               fields[i].name);
    if (!named)
        g_string_append(names, "the fields that this function uses");
    return (struct hot_fields){g_string_free(names, false), count ? bytes : shape->element_bytes,
                               count ? high - low : 0};
}

/** Each access skips whole elements, as one down a column does. */
static bool skips_elements(const struct subject *subject)
{
    double step = fabs((double)subject->stride) / subject->copies;
    return step >= LINE && step > (double)subject->all.element_bytes && is_sparse(subject);
}

/** Whether a type's layout is the standard library's. A pair's or an array's is the program's. */
static bool is_library_type(const struct event_data_type *type)
{
    return type && type->field_count &&
           g_regex_match_simple(
               "^(struct|class) (_[_A-Z]\\w*node|(std|alloc)::(?!(__\\w+::)?(pair|tuple|array)<))",
               type->name, 0, 0);
}

static char *layout_advice(const struct subject *subject, bool chained)
{
    const struct data_shape *shape = &subject->all;
    g_autofree char *type = signature_brief(shape->type ? shape->type->name : "the structure");
    bool library = is_library_type(shape->type);
    if (library && (chained || g_regex_match_simple("^[^<]*[Nn]ode", shape->type->name, 0, 0)))
        return g_strdup(ADVICE_ON_CONTAINERS);
    struct hot_fields hot = hot_fields_of(shape);
    g_autofree char *whole = hot.names;
    // A scan of one item of an array that is a field uses that item, not the field.
    bool partly = subject->stride && shape->type && shape->type->field_count &&
                  subject->stride % (int64_t)MAX(shape->element_bytes, 1) == 0 &&
                  subject->touched && 2 * subject->touched <= hot.bytes;
    g_autofree char *names = g_strconcat(partly ? "the used part of " : "", whole, NULL);
    hot.bytes = partly ? subject->touched : hot.bytes;
    bool wasteful =
        is_sparse(subject) && shape->element_bytes && 2 * hot.bytes <= shape->element_bytes;
    if (skips_elements(subject))
        return g_strdup("interchange the loops, so that the inner one steps through adjacent "
                        "elements; or transpose the data, or tile the loops");
    if (library)
        return NULL;
    if (wasteful && subject->stride)
        return g_strdup_printf(
            "split %s: keep %s in an array apart, so that every byte fetched is used (%" PRIu64
            " of each element's %" PRIu64 " are now)",
            type, names, hot.bytes, shape->element_bytes);
    if (hot.spread > LINE && hot.bytes <= LINE)
        return g_strdup_printf("reorder %s: put %s side by side, so that a visit fetches one line",
                               type, names);
    if (chained && shape->type && shape->type->field_count)
        return g_strdup_printf("keep each %s next to the one that is visited after it, make it "
                               "smaller, or walk several chains at once",
                               type);
    if (wasteful && !chained)
        return g_strdup_printf("split %s: keep %s in an array apart, so that more of them stay "
                               "cached; or visit them in address order",
                               type, names);
    return NULL;
}

static char *advise(const struct subject *subject, enum cause cause, bool chained)
{
    if (cause == CAUSE_TLB && subject->on_huge_pages && !skips_elements(subject))
        return g_strdup_printf("pack %s into fewer pages, which are huge already", subject->name);
    if (cause == CAUSE_TLB && !skips_elements(subject))
        return g_strdup_printf(
            "put %s on huge pages (madvise with MADV_HUGEPAGE), or pack it into fewer pages",
            subject->name);
    char *advice = layout_advice(subject, chained);
    if (!(subject->figures.remote >= MOST))
        return advice;
    g_autofree char *second = advice;
    return g_strconcat(
        "have the thread that uses the data touch it first, and keep that thread on its node",
        second ? "; and " : NULL, second, NULL);
}

bool data_advice_for_misses(const struct facts *facts, enum cause cause, bool chained,
                            GString *evidence, char **advice)
{
    struct subject subject;
    if (!subject_init(&subject, facts))
        return false;
    describe(&subject, evidence);
    *advice = advise(&subject, cause, chained && !subject.stride);
    subject_deinit(&subject);
    return true;
}

static void append_bytes(GString *evidence, const struct line_side *side, uint64_t bytes)
{
    g_string_append_printf(evidence, "byte %u",
                           bytes ? (unsigned)__builtin_ctzll(bytes) : line_side_offset(side));
    if (side->field)
        g_string_append_printf(evidence, " (%s)", side->field->name);
}

static char *padding_advice(const struct line_side *own, const struct line_side *other)
{
    if (!own->field || !other->field || own->type != other->type)
        return NULL;
    if (own->field == other->field &&
        own->field->size <= (unsigned)__builtin_popcountll(line_side_bytes(own)))
        return g_strdup_printf("pad %s to a line of its own with alignas(64), so that no two "
                               "threads' elements share one",
                               own->type->name);
    if (is_library_type(own->type))
        return NULL;
    if (own->field == other->field)
        return g_strdup_printf(
            "pad each thread's part of %s in %s to a line of its own, with alignas(64)",
            own->field->name, own->type->name);
    const struct data_field *later = MAX(own->field, other->field),
                            *earlier = MIN(own->field, other->field);
    return g_strdup_printf("pad field %s of %s with alignas(64), so that it shares no line with %s",
                           later->name, own->type->name, earlier->name);
}

/** The function's worst shared line, first in the array: one whose data is known, if it can be. */
static GArray *worst_line(const struct profile *profile, const struct profile_function *function)
{
    GArray *lines = shared_lines_find(profile, function);
    if (lines->len && g_array_index(lines, struct shared_line, 0).object)
        return lines;
    g_array_unref(lines);
    return shared_lines_traced(profile, function);
}

bool data_advice_for_sharing(const struct facts *facts, GString *evidence, char **advice)
{
    const struct profile *profile = facts->profile;
    g_autoptr(GArray) lines = worst_line(profile, facts->listing->function);
    if (!lines->len)
        return false;
    const struct shared_line *line = (const struct shared_line *)lines->data;
    struct line_pair pair = shared_line_pair(line, facts->listing->function);
    const struct line_side *own = pair.own, *other = pair.other;
    const struct profile_function *rival =
        other->write && other->write->function
            ? profile->functions->pdata[other->write->function - 1]
            : other->function;
    g_autofree char *rival_name = signature_brief(rival ? rival->name : "code");
    g_string_append_printf(evidence, "; %s in another thread %s ", rival_name,
                           other->written_bytes ? "writes" : "reads");
    if (pair.is_false) {
        append_bytes(evidence, other, other->written_bytes);
        g_string_append(evidence, " of the line, while this uses ");
        append_bytes(evidence, own,
                     own->loss ? own->loss->read_bytes | own->loss->written_bytes : 0);
        g_string_append(evidence, " (false sharing)");
        *advice =
            padding_advice(own, other)
                ?: g_strdup(
                       "pad or align each thread's data to 64 bytes, so that no two share a line");
    } else {
        g_string_append(evidence, "the same bytes (true sharing)");
    }
    if (line->object) {
        g_autofree char *name = data_name(profile, line->object, own->type);
        g_string_append(evidence, "; the data is ");
        if (own->field && !pair.is_false)
            g_string_append_printf(evidence, "field %s of ", own->field->name);
        g_string_append(evidence, name);
    }
    return true;
}

void data_advice_for_faults(const struct facts *facts, GString *evidence)
{
    g_autoptr(GArray) sums =
        data_faults_sum(facts->profile, facts->listing->function, FAULTS_BY_OBJECT);
    const struct fault_sum *most = (const struct fault_sum *)sums->data;
    if (!sums->len || most->share < MOST || !most->object || most->object->region == REGION_OTHER)
        return;
    g_autofree char *name = data_name(facts->profile, most->object, NULL);
    g_string_append_printf(evidence, "; %.0f%% of the faults are on %s", 100 * most->share, name);
}
