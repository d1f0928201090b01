#include "merge/totals.h"

#include "base/printable.h"
#include "collect/notice.h"
#include "profile/sums.h"

struct total {
    struct event event;
    /* Of a notice: */
    const char *first_file, *last_file;
    unsigned files;
    bool varies;
};

struct totals {
    GArray *events;        /* struct total */
    GHashTable *places;    /* by the bytes that tell events apart: 1 + the index there */
    GStringChunk *strings; /* one copy of each, so that pointers tell them apart */
};

struct totals *totals_create(void)
{
    struct totals *totals = g_new(struct totals, 1);
    *totals = (struct totals){
        g_array_new(false, true, sizeof(struct total)),
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        g_string_chunk_new(1 << 12)};
    return totals;
}

void totals_destroy(struct totals *totals)
{
    g_array_unref(totals->events);
    g_hash_table_unref(totals->places);
    g_string_chunk_free(totals->strings);
    g_free(totals);
}

/** The sum for an id and some more bytes, which is `zero` at first. A path's runs are those bytes.
 */
static struct total *sum_for(struct totals *totals, struct event zero, uint32_t id,
                             const void *more, size_t size)
{
    uint32_t head[] = {zero.type, id};
    GByteArray *bytes = g_byte_array_sized_new(sizeof head + size);
    g_byte_array_append(bytes, (const uint8_t *)head, sizeof head);
    if (size)
        g_byte_array_append(bytes, more, size);
    g_autoptr(GBytes) key = g_byte_array_free_to_bytes(bytes);
    unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(totals->places, key));
    if (!place) {
        if (zero.type == EVENT_PATH)
            zero.path.runs =
                (const void *)((const char *)g_bytes_get_data(key, NULL) + sizeof head);
        place = g_array_append_val(totals->events, ((struct total){.event = zero}))->len;
        g_hash_table_insert(totals->places, g_steal_pointer(&key), GUINT_TO_POINTER(place));
    }
    return &g_array_index(totals->events, struct total, place - 1);
}

void totals_add_path(struct totals *totals, const struct event_path *path)
{
    struct event zero = {EVENT_PATH, .path = {path->function, .run_count = path->run_count}};
    size_t size = path->run_count * sizeof *path->runs;
    sum_add(&sum_for(totals, zero, path->function, path->runs, size)->event.path.count,
            path->count);
}

void totals_add_calls(struct totals *totals, const struct event_calls *calls)
{
    struct event zero = {EVENT_CALLS, .calls = {calls->caller, calls->callee, 0}};
    struct total *sum = sum_for(totals, zero, calls->caller, &calls->callee, sizeof calls->callee);
    sum_add(&sum->event.calls.count, calls->count);
}

void totals_add_untraced(struct totals *totals, const struct event_untraced *untraced)
{
    const char *texts[] = {g_string_chunk_insert_const(totals->strings, untraced->process),
                           g_string_chunk_insert_const(totals->strings, untraced->reason)};
    struct event zero = {EVENT_UNTRACED,
                         .untraced = {untraced->function, texts[0], texts[1], 0, 0}};
    struct total *sum = sum_for(totals, zero, untraced->function, texts, sizeof texts);
    sum_add(&sum->event.untraced.times, untraced->times);
    sum_add(&sum->event.untraced.cpu_ns, untraced->cpu_ns);
}

void totals_add_notice(struct totals *totals, const struct event_notice *notice, const char *file)
{
    g_autoptr(GString) words = g_string_new(NULL);
    for (const char *at = notice->text; *at; at++)
        if (!strchr(G_CSET_DIGITS ".,", *at))
            g_string_append_c(words, *at);
    const char *text = g_string_chunk_insert_const(totals->strings, notice->text);
    struct total *sum =
        sum_for(totals, (struct event){EVENT_NOTICE, .notice = {notice->topic, text}},
                notice->topic, words->str, words->len);
    sum->first_file = sum->first_file ?: file;
    sum->files += sum->last_file != file;
    sum->last_file = file;
    sum->varies |= sum->event.notice.text != text;
}

void totals_emit(const struct totals *totals, unsigned recordings, const struct event_sink *sink)
{
    for (unsigned i = 0; i < totals->events->len; i++) {
        const struct total *sum = &g_array_index(totals->events, struct total, i);
        if (sum->event.type != EVENT_NOTICE || (sum->files == recordings && !sum->varies)) {
            event_emit(sink, &sum->event);
            continue;
        }
        g_autofree char *file = printable_copy(sum->first_file);
        g_autofree char *others = g_strdup_printf(", and likewise in %u more", sum->files - 1);
        notice_emit(sink, sum->event.notice.topic, "in %s%s: %s", file,
                    sum->files > 1 ? others : "", sum->event.notice.text);
    }
}
