#include "collect/region_recorder.h"

#include "base/clock.h"
#include "collect/notice.h"
#include "collect/region_boards.h"

struct known {
    uint32_t parent;
    char *name, *path;
    bool wanted; /* it is within the limit */
    struct region_tally tally;
};

struct region_recorder {
    const char *limit;
    /* The draining thread's, until it stops: */
    struct region_boards *boards;
    GHashTable *ids; /* by "PARENT NAME" */
    unsigned unread;
    uint64_t unplaced; /* samples */
    bool any_wanted, overflowed;
    /* Only the draining thread adds to it, under the lock: */
    GMutex lock;
    GPtrArray *regions; /* struct known, at id - 1 */
    /* The writing thread's: */
    uint32_t defined;
    bool limit_told;
    GHashTable *current; /* ids other than 0, by tid */
};

static void known_destroy(void *pointer)
{
    struct known *known = pointer;
    g_free(known->name);
    g_free(known->path);
    g_free(known);
}

static struct known *known_at(const struct region_recorder *recorder, uint32_t id)
{
    return id ? recorder->regions->pdata[id - 1] : NULL;
}

static uint32_t identify(void *context, uint32_t parent, const char *name)
{
    struct region_recorder *recorder = context;
    g_autofree char *key = g_strdup_printf("%u %s", parent, name);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(recorder->ids, key));
    if (id)
        return id;
    if (recorder->regions->len >= MAX_REGION_IDS - 1 &&
        (parent || !g_str_equal(name, REGION_UNKNOWN))) {
        recorder->overflowed = true;
        return identify(recorder, 0, REGION_UNKNOWN);
    }
    const struct known *outer = known_at(recorder, parent);
    struct known *known = g_new(struct known, 1);
    *known =
        (struct known){parent, g_strdup(name), region_path_of(outer ? outer->path : NULL, name),
                       .wanted = outer && outer->wanted};
    known->wanted |= recorder->limit && region_is_listed(recorder->limit, name, known->path);
    recorder->any_wanted |= known->wanted;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&recorder->lock);
    g_ptr_array_add(recorder->regions, known);
    g_hash_table_insert(recorder->ids, g_steal_pointer(&key),
                        GUINT_TO_POINTER(recorder->regions->len));
    return recorder->regions->len;
}

static void add_totals(void *recorder, const struct event_region_totals *totals)
{
    region_tally_add(&known_at(recorder, totals->region)->tally, totals);
}

struct region_recorder *region_recorder_create(const struct host *host, const char *limit,
                                               uint64_t start_time)
{
    struct region_recorder *recorder = g_new0(struct region_recorder, 1);
    recorder->limit = limit;
    recorder->boards = region_boards_create(
        host, start_time, &(struct region_listener){recorder, identify, add_totals});
    recorder->ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    recorder->regions = g_ptr_array_new_with_free_func(known_destroy);
    recorder->current = g_hash_table_new(NULL, NULL);
    g_mutex_init(&recorder->lock);
    return recorder;
}

/** Samples, and our own records of a thread. */
static bool has_region(const struct perf_record *record)
{
    return record->tid && (record->type == PERF_RECORD_SAMPLE || record->type >= RECORD_WAIT);
}

/* Its weight stays, to tell what share of the run the regions were. So does a page fault's stack,
 * which names the data that a region may go on to use. */
static void strip(struct perf_record *record)
{
    record->outside = true;
    struct perf_sample *sample = record->type == RECORD_WAIT          ? &record->wait.place
                                 : record->type == PERF_RECORD_SAMPLE ? &record->sample
                                                                      : NULL;
    if (!sample || sample->is_fault)
        return;
    sample->ip = sample->stack.size = sample->user.depth = 0;
    sample->abi = PERF_SAMPLE_REGS_ABI_NONE;
}

void region_recorder_label(struct region_recorder *recorder, GPtrArray *records)
{
    // Records are in order only within each CPU.
    for (unsigned i = 0; i < records->len; i++)
        region_boards_observe(recorder->boards, records->pdata[i]);
    for (unsigned i = 0; i < records->len; i++) {
        struct perf_record *record = records->pdata[i];
        if (!has_region(record))
            continue;
        record->region =
            region_boards_locate(recorder->boards, record->pid, record->tid, record->time);
        const struct known *known = known_at(recorder, record->region);
        recorder->unplaced +=
            known && record->type == PERF_RECORD_SAMPLE && g_str_equal(known->path, REGION_UNKNOWN);
        if (recorder->limit && !(known && known->wanted))
            strip(record);
    }
    region_boards_sweep(recorder->boards, clock_now());
}

void region_recorder_stop(struct region_recorder *recorder)
{
    recorder->unread = region_boards_finish(recorder->boards);
}

static void define_up_to(struct region_recorder *recorder, uint32_t id,
                         const struct event_sink *sink)
{
    if (recorder->limit && !recorder->limit_told)
        event_emit(sink, &(struct event){EVENT_REGION_LIMIT, .region_limit = {recorder->limit}});
    recorder->limit_told = true;
    while (recorder->defined < id) {
        g_mutex_lock(&recorder->lock);
        const struct known *known = known_at(recorder, ++recorder->defined);
        g_mutex_unlock(&recorder->lock);
        event_emit(sink, &(struct event){EVENT_REGION, .region = {recorder->defined, known->parent,
                                                                  known->name}});
    }
}

void region_recorder_introduce(struct region_recorder *recorder, const struct perf_record *record,
                               const struct event_sink *sink)
{
    define_up_to(recorder, record->region, sink);
    void *tid = GUINT_TO_POINTER(record->tid);
    if ((!has_region(record) && record->type != PERF_RECORD_EXIT) ||
        record->region == GPOINTER_TO_UINT(g_hash_table_lookup(recorder->current, tid)))
        return;
    if (record->region)
        g_hash_table_insert(recorder->current, tid, GUINT_TO_POINTER(record->region));
    else
        g_hash_table_remove(recorder->current, tid);
    struct event_region_switch change = {record->pid, record->tid, record->time, record->region};
    event_emit(sink, &(struct event){EVENT_REGION_SWITCH, .region_switch = change});
}

static void tell_gaps(const struct region_recorder *recorder, const struct event_sink *sink)
{
    if (recorder->unread)
        notice_emit(sink, NOTICE_SAMPLING,
                    "the regions of %u process%s could not be read; a process must live for some "
                    "10 ms, have no `ulimit -f`, and use the libstallmap of this stallmap",
                    recorder->unread, recorder->unread == 1 ? "" : "es");
    if (recorder->unplaced)
        notice_emit(sink, NOTICE_SAMPLING,
                    "%" G_GUINT64_FORMAT
                    " samples are under the region %s, which --region leaves out; on a busy "
                    "machine the recorder can be too late to place them",
                    recorder->unplaced, REGION_UNKNOWN);
    if (recorder->overflowed)
        notice_emit(sink, NOTICE_SAMPLING, "regions after the first %d are put under %s",
                    MAX_REGION_IDS - 1, REGION_UNKNOWN);
    if (recorder->limit && !recorder->any_wanted)
        notice_emit(sink, NOTICE_SAMPLING, "the program entered no region '%s'; %s",
                    recorder->limit,
                    recorder->regions->len ? "`stallmap report --by region` lists those that it did"
                                           : "mark one with libstallmap's stallmap_begin");
}

void region_recorder_finish(struct region_recorder *recorder, const struct event_sink *sink)
{
    define_up_to(recorder, recorder->regions->len, sink);
    for (uint32_t id = 1; id <= recorder->regions->len; id++) {
        const struct region_tally *tally = &known_at(recorder, id)->tally;
        struct event_region_totals totals = {id, tally->calls, tally->wall_ns, tally->counts,
                                             tally->count};
        if (totals.calls)
            event_emit(sink, &(struct event){EVENT_REGION_TOTALS, .region_totals = totals});
    }
    tell_gaps(recorder, sink);
}

void region_recorder_destroy(struct region_recorder *recorder)
{
    region_boards_destroy(recorder->boards);
    g_hash_table_unref(recorder->ids);
    g_hash_table_unref(recorder->current);
    g_ptr_array_unref(recorder->regions);
    g_mutex_clear(&recorder->lock);
    g_free(recorder);
}
