#include "base/clock.h"
#include "process.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

_Static_assert(STALLMAP_MAX_NAME + 1 == BOARD_NAME_SIZE &&
                   STALLMAP_MAX_REGIONS + 1 == BOARD_REGIONS &&
                   (int)STALLMAP_MAX_THREADS == BOARD_THREADS &&
                   (int)STALLMAP_MAX_EVENTS == BOARD_EVENTS,
               "the header tells the true limits");

static _Thread_local char last_error[MESSAGE_SIZE];

static void restore_errno(const int *saved)
{
    errno = *saved;
}

static void unlock(const bool *locked)
{
    (void)locked;
    process_unlock();
}

#define KEEP_ERRNO __attribute__((cleanup(restore_errno))) const int saved_errno = errno
#define HOLD_LOCK __attribute__((cleanup(unlock))) const bool locked = (process_lock(), true)

__attribute__((format(printf, 2, 3))) static int fail(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return -code;
}

/** Few programs check what begin and end return, so the report tells of their failures. */
static int noted(int result)
{
    if (result) {
        HOLD_LOCK;
        process_note_mistake(last_error);
    }
    return result;
}

const char *stallmap_error(void)
{
    return last_error;
}

int stallmap_events(const char *list)
{
    KEEP_ERRNO;
    HOLD_LOCK;
    if (!list)
        return fail(EINVAL, "the list of events is NULL");
    if (process.planned)
        return fail(EBUSY, "events can be chosen only once, before the first region");
    if (!process_plan(list))
        return fail(E2BIG, "only the first %d events are counted", STALLMAP_MAX_EVENTS);
    process_admit_thread();
    for (unsigned i = 0; i < process.plan.count; i++) {
        const struct planned *event = &process.plan.events[i];
        if (event->obstacle)
            return fail(ENOENT, "%s cannot be counted: %s", event->name, event->obstacle);
    }
    return 0;
}

static int prepare(const char *name)
{
    if (!name || !*name)
        return fail(EINVAL, "a region needs a name");
    if (strnlen(name, BOARD_NAME_SIZE) > STALLMAP_MAX_NAME)
        return fail(ENAMETOOLONG, "the name '%.40s...' has more than %d bytes", name,
                    STALLMAP_MAX_NAME);
    if (process_thread && process_thread->slot)
        return 0;
    HOLD_LOCK;
    return process_admit_thread()
               ? 0
               : fail(ENOMEM, "no memory for a thread's regions, or more than %d threads have some",
                      STALLMAP_MAX_THREADS);
}

static uint32_t innermost(const struct thread *thread)
{
    return thread->depth ? thread->frames[thread->depth - 1].region : 0;
}

static uint32_t find_region(uint32_t parent, const char *name)
{
    uint32_t region = store_find_child(&process.store, parent, name);
    if (region)
        return region;
    HOLD_LOCK;
    return store_add_child(&process.store, parent, name);
}

static int begin(struct thread *thread, const char *name)
{
    bool too_deep = thread->depth == STALLMAP_MAX_DEPTH;
    uint32_t region = too_deep || thread->refused ? 0 : find_region(innermost(thread), name);
    if (!region) {
        thread->refused++;
        return too_deep ? fail(EOVERFLOW, "'%s' is more than %d regions deep; is an end missing?",
                               name, STALLMAP_MAX_DEPTH)
                        : fail(ENOSPC, "'%s' is beyond the %d regions that there is room for", name,
                               STALLMAP_MAX_REGIONS);
    }
    // What is first touched here must not fault inside the region.
    struct frame *frame = &thread->frames[thread->depth++];
    frame->region = region;
    frame->inherited = false;
    snapshot_clear(&frame->snapshot, &process.plan);
    atomic_store_explicit(&thread->slot->marks[thread->slot->mark_count % BOARD_MARKS], UINT64_MAX,
                          memory_order_relaxed);

    counters_read_kernel(&thread->counters, &frame->snapshot);
    frame->began = clock_now();
    board_mark(thread->slot, frame->began, region);
    counters_read_cores(&thread->counters, &frame->snapshot);
    return 0;
}

int stallmap_begin(const char *name)
{
    KEEP_ERRNO;
    return noted(prepare(name) ?: begin(process_thread, name));
}

static const char *name_at(const struct thread *thread, unsigned depth)
{
    return thread->board->regions[thread->frames[depth - 1].region].name;
}

static int end(struct thread *thread, const char *name)
{
    if (thread->refused) {
        thread->refused--;
        return 0;
    }
    unsigned open = thread->depth, depth = open;
    while (depth && strcmp(name_at(thread, depth), name) != 0)
        depth--;
    if (!depth)
        return fail(EINVAL, "'%s' was ended, but this thread is not in it", name);

    struct snapshot now;
    snapshot_clear(&now, &process.plan);
    counters_read_cores(&thread->counters, &now);
    uint64_t time = clock_now();
    counters_read_kernel(&thread->counters, &now);

    const struct frame *frame = &thread->frames[thread->depth = depth - 1];
    board_mark(thread->slot, time, innermost(thread));
    if (!frame->inherited)
        snapshot_add_call(&process.plan, &frame->snapshot, &now, time - frame->began,
                          &thread->slot->totals[frame->region]);
    return depth == open ? 0
                         : fail(EINVAL, "'%s' was ended before '%s' inside it, which is dropped",
                                name, name_at(thread, open));
}

int stallmap_end(const char *name)
{
    KEEP_ERRNO;
    return noted(prepare(name) ?: end(process_thread, name));
}

int stallmap_read(const char *region, const char *event, enum stallmap_scope scope,
                  struct stallmap_count *count)
{
    KEEP_ERRNO;
    if (count)
        *count = (struct stallmap_count){.value = NAN};
    if (!region || !event || !count)
        return fail(EINVAL, "stallmap_read takes no NULL");
    HOLD_LOCK;
    bool all = scope == STALLMAP_ALL_THREADS;
    struct board_totals totals;
    if (!(all ? process.store.board != NULL : process_thread && process_thread->slot) ||
        !store_totals_named(&process.store, region, all ? -1 : process_thread->index, &totals) ||
        !totals.calls)
        return fail(ENOENT, "no call of '%s' has ended%s", region, all ? "" : " on this thread");
    count->calls = totals.calls;
    int index = plan_find(&process.plan, event);
    if (index < 0 && strcmp(event, "time") != 0)
        return fail(ENOENT, "'%s' is not among the events; choose it with stallmap_events", event);
    struct board_count sum =
        index < 0 ? (struct board_count){.count = totals.wall_ns} : totals.events[index];
    count->value = board_value(&sum);
    count->coverage = board_coverage(&sum);
    return count->coverage > 0
               ? 0
               : fail(ENODATA, "%s was not counted: %s", event,
                      process.plan.events[index].obstacle ?: "it never had its turn at a counter");
}

int stallmap_report(FILE *stream, enum stallmap_format format)
{
    KEEP_ERRNO;
    if (!stream)
        return fail(EINVAL, "the stream is NULL");
    HOLD_LOCK;
    struct results results = process_results();
    errno = 0;
    (format == STALLMAP_JSON ? results_print_json : results_print_text)(&results, stream);
    return fflush(stream) == 0 && !ferror(stream)
               ? 0
               : fail(errno ?: EIO, "cannot write the report: %m");
}
