#include "profile/timeline.h"

#include "base/table.h"
#include "profile/sums.h"

enum {
    FIRST_SLOT_NS = 1000000,
    FEWEST_SLOTS = 32, /* however many threads there are */
    MOST_THREADS = 1 << 22,
    MOST_IDS = 1 << 29,
};

/** A cell as a key of the table. Its top bit is clear, so it is never the forbidden key. */
union key {
    struct {
        uint64_t id : 29;         /* of a function or a location, or 0 */
        uint64_t by_location : 1; /* generated code may get its name only later */
        uint64_t activity : 2;
        uint64_t slot : 9;
        uint64_t thread : 22; /* in order of appearance; at the finish, its lane */
    };
    uint64_t bits;
};

struct timeline_sums {
    struct table threads; /* pid and tid, to one more than a key's `thread` */
    struct table cells;   /* union key, to nanoseconds */
    uint64_t latest;      /* the end of the last time added */
    size_t kept;          /* cells, after they were last thinned */
};

struct timeline *timeline_create(void)
{
    struct timeline *timeline = g_new(struct timeline, 1);
    *timeline =
        (struct timeline){FIRST_SLOT_NS, g_array_new(false, false, sizeof(struct timeline_cell)),
                          g_new0(struct timeline_sums, 1)};
    return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
    table_deinit(&timeline->sums->threads);
    table_deinit(&timeline->sums->cells);
    g_free(timeline->sums);
    g_array_unref(timeline->cells);
    g_free(timeline);
}

typedef union key key_change(union key key, uint64_t ns, const void *context);

/** The cells under new keys, summed where those are equal. */
static struct table changed(const struct table *cells, key_change *change, const void *context)
{
    struct table result = {0};
    union key key;
    uint64_t ns;
    for (size_t cursor = 0; table_next(cells, &cursor, &key.bits, &ns);)
        sum_add(table_at(&result, change(key, ns, context).bits), ns);
    return result;
}

static void change_all(struct timeline *timeline, key_change *change, const void *context)
{
    struct table cells = changed(&timeline->sums->cells, change, context);
    table_deinit(&timeline->sums->cells);
    timeline->sums->cells = cells;
}

static union key in_wider_slot(union key key, G_GNUC_UNUSED uint64_t ns,
                               G_GNUC_UNUSED const void *context)
{
    key.slot /= 2;
    return key;
}

static void widen(struct timeline *timeline)
{
    change_all(timeline, in_wider_slot, NULL);
    timeline->slot_ns *= 2;
}

static union key nameless_up_to(union key key, uint64_t ns, const void *limit)
{
    if (ns <= *(const uint64_t *)limit)
        key.id = key.by_location = 0;
    return key;
}

static size_t count_without_names(const struct timeline *timeline)
{
    struct table cells = changed(&timeline->sums->cells, nameless_up_to, &(uint64_t){UINT64_MAX});
    size_t count = cells.count;
    table_deinit(&cells);
    return count;
}

static int compare_weights(const void *left, const void *right)
{
    return falling(*(const uint64_t *)left, *(const uint64_t *)right);
}

/** The weight that at most `count` named cells exceed. */
static uint64_t weight_at_rank(const struct table *cells, size_t count)
{
    g_autoptr(GArray) weights = g_array_new(false, false, sizeof(uint64_t));
    union key key;
    uint64_t ns;
    for (size_t cursor = 0; table_next(cells, &cursor, &key.bits, &ns);)
        if (key.id)
            g_array_append_val(weights, ns);
    g_array_sort(weights, compare_weights);
    return count < weights->len ? g_array_index(weights, uint64_t, count) : 0;
}

/** Gives half of the cells to plain activity, and half to the heaviest functions. */
static void thin(struct timeline *timeline, uint64_t fewest_slots)
{
    struct timeline_sums *sums = timeline->sums;
    while (sums->latest / timeline->slot_ns >= 2 * fewest_slots &&
           count_without_names(timeline) > TIMELINE_CELLS / 2)
        widen(timeline);
    uint64_t limit = weight_at_rank(&sums->cells, TIMELINE_CELLS / 2);
    change_all(timeline, nameless_up_to, &limit);
    sums->kept = sums->cells.count;
}

/** Spreads `weight` over the `duration` that ends at `time`. Either they are equal, or the
 * duration is 0. */
static void add(struct profile *profile, union key key, uint64_t time, uint64_t duration,
                uint64_t weight)
{
    struct timeline *timeline = profile->timeline;
    struct timeline_sums *sums = timeline->sums;
    uint64_t end = MIN(time - MIN(time, profile->run.time), profile->filter.to_ns ?: UINT64_MAX);
    end -= MIN(end, profile->filter.from_ns);
    sums->latest = MAX(sums->latest, end);
    while (end / timeline->slot_ns >= TIMELINE_SLOTS)
        widen(timeline);
    for (uint64_t slot = (end - (duration && end)) / timeline->slot_ns; weight; slot--) {
        uint64_t start = slot * timeline->slot_ns;
        uint64_t part = slot && duration ? MIN(weight, end - start) : weight;
        key.slot = slot;
        sum_add(table_at(&sums->cells, key.bits), part);
        weight -= part;
        end = start;
    }
    if (sums->cells.count > MAX(4 * TIMELINE_CELLS, 2 * sums->kept))
        thin(timeline, FEWEST_SLOTS);
}

static uint64_t thread_id(uint32_t pid, uint32_t tid)
{
    return MIN((uint64_t)pid << 32 | tid, UINT64_MAX - 1);
}

static union key key_of(struct timeline *timeline, uint32_t pid, uint32_t tid,
                        enum activity activity)
{
    struct table *threads = &timeline->sums->threads;
    uint64_t *number = table_at(threads, thread_id(pid, tid));
    *number = *number ?: MIN(threads->count, MOST_THREADS);
    union key key = {.bits = 0};
    key.thread = *number - 1;
    key.activity = activity;
    return key;
}

void timeline_add_sample(struct profile *profile, const struct event_sample *sample)
{
    if (!profile->timeline)
        return;
    bool in_user_code = sample->kind == SAMPLE_USER;
    union key key = key_of(profile->timeline, sample->pid, sample->tid,
                           in_user_code ? ACTIVITY_USER : ACTIVITY_KERNEL);
    if (in_user_code && sample->stack) {
        uint32_t location = profile_stack_at(profile, sample->stack)->location;
        const struct profile_function *function = profile_function_at(profile, location);
        uint32_t id = function->size ? function->id : location;
        key.id = id < MOST_IDS ? id : 0;
        key.by_location = key.id && !function->size;
    }
    add(profile, key, sample->time, profile->run.traits & RUN_WEIGHS_EVENTS ? 0 : sample->weight,
        sample->weight);
}

void timeline_add_wait(struct profile *profile, const struct event_wait *wait)
{
    if (!profile->timeline)
        return;
    union key key = key_of(profile->timeline, wait->pid, wait->tid,
                           wait->reason == WAIT_CPU ? ACTIVITY_READY : ACTIVITY_BLOCKED);
    add(profile, key, wait->time, wait->duration_ns, wait->duration_ns);
}

struct settling {
    const struct profile *profile;
    struct table lanes; /* a key's `thread`, to its lane */
};

static union key settled(union key key, G_GNUC_UNUSED uint64_t ns, const void *context)
{
    const struct settling *settling = context;
    const uint64_t *lane = table_find(&settling->lanes, key.thread);
    key.thread = lane ? *lane : TIMELINE_LANES;
    if (key.by_location)
        key.id = profile_function_at(settling->profile, key.id)->id;
    key.by_location = 0;
    return key;
}

static uint64_t ready_key(unsigned lane, unsigned slot)
{
    union key key = {.bits = 0};
    key.thread = lane;
    key.slot = slot;
    key.activity = ACTIVITY_READY;
    return key.bits;
}

/** By ready_key: the time that is known to lie in each slot of each lane. */
static struct table placed_time(const struct profile *profile)
{
    struct table placed = {0};
    union key key;
    uint64_t ns;
    for (size_t cursor = 0; table_next(&profile->timeline->sums->cells, &cursor, &key.bits, &ns);) {
        bool is_time =
            key.activity == ACTIVITY_BLOCKED || !(profile->run.traits & RUN_WEIGHS_EVENTS);
        if (key.activity != ACTIVITY_READY && is_time)
            sum_add(table_at(&placed, ready_key(key.thread, key.slot)), ns);
    }
    return placed;
}

/* The kernel gives only the sum of a thread's waits for a CPU, about once a second. They belong in
 * the gaps before that, when the thread neither ran nor was blocked. */
static void move_ready_to_gaps(const struct profile *profile)
{
    const struct timeline *timeline = profile->timeline;
    struct table *cells = &timeline->sums->cells, placed = placed_time(profile);
    for (unsigned lane = 0; lane < MIN(profile->threads->len, TIMELINE_LANES); lane++) {
        unsigned first = 0;
        while (first < TIMELINE_SLOTS && !table_get(&placed, ready_key(lane, first)) &&
               !table_get(cells, ready_key(lane, first)))
            first++;
        uint64_t carried = 0;
        for (unsigned slot = TIMELINE_SLOTS; slot-- > first;) {
            uint64_t key = ready_key(lane, slot);
            uint64_t gap = timeline->slot_ns - MIN(timeline->slot_ns, table_get(&placed, key));
            sum_add(&carried, table_get(cells, key));
            uint64_t kept = slot == first ? carried : MIN(carried, gap);
            if (carried)
                *table_at(cells, key) = kept;
            carried -= kept;
        }
    }
    table_deinit(&placed);
}

static int compare_cells(const void *left, const void *right)
{
    const struct timeline_cell *a = left, *b = right;
    return rising(a->lane, b->lane)
               ?: rising(a->slot, b->slot)
                      ?: rising(a->activity, b->activity) ?: rising(a->function, b->function);
}

void timeline_finish(struct profile *profile)
{
    struct timeline *timeline = profile->timeline;
    if (!timeline)
        return;
    struct timeline_sums *sums = timeline->sums;
    struct settling settling = {.profile = profile};
    for (unsigned lane = 0; lane < MIN(profile->threads->len, TIMELINE_LANES); lane++) {
        const struct profile_task *thread =
            &g_array_index(profile->threads, struct profile_task, lane);
        uint64_t number = table_get(&sums->threads, thread_id(thread->pid, thread->tid));
        if (number)
            *table_at(&settling.lanes, number - 1) = lane;
    }
    change_all(timeline, settled, &settling);
    table_deinit(&settling.lanes);
    move_ready_to_gaps(profile);
    if (sums->cells.count > TIMELINE_CELLS)
        thin(timeline, 1);

    union key key;
    uint64_t ns;
    for (size_t cursor = 0; table_next(&sums->cells, &cursor, &key.bits, &ns);) {
        struct timeline_cell cell = {key.thread, key.slot, key.activity, key.id, ns};
        if (ns)
            g_array_append_val(timeline->cells, cell);
    }
    g_array_sort(timeline->cells, compare_cells);
    table_deinit(&sums->cells);
}
