#include "analysis/working_set.h"

#include "base/order.h"
#include "base/table.h"

#include <math.h>

enum {
    MIN_MEETINGS =
        12,        /* pairs of bursts that shared lines, for their overlap to be more than luck */
    CELL_BITS = 3, /* a cell has room for 2^this sampled lines, at the least */
    LINE_NUMBER_BITS = 58,
    MAX_PERIOD = 64, /* lines */
    PERIOD_SAMPLES = 2048,
    PAGE_LINES = 64,
    FAULT_RANGE_BITS = 20, /* about one sampled fault apart */
    WINDOW_BURSTS = 6,
    MAX_WINDOWS = 12,
};

/* With fewer than this share seen only once, little is left unseen. */
static const double FEW_LINES_ONCE = 0.15, FEW_CELLS_ONCE = 0.35;

struct sighting {
    uint64_t owner; /* a process and an object */
    uint64_t line;
    uint32_t burst;
};

struct scope {
    const struct profile *profile;
    const struct profile_function *function;
    const struct event_footprint *bursts;
    double weight_ns;     /* the CPU time that each unit of a burst's weight stands for */
    struct table faulted; /* by owner: pages */
};

struct census {
    double seen, once, twice; /* things, by the number of bursts that met them */
    size_t meetings;          /* distinct pairs of bursts behind `twice` */
};

const char *working_method_name(enum working_method method)
{
    static const char *const NAMES[WORKING_METHOD_COUNT] = {"recapture", "extent", "flow",
                                                            "faults"};
    return NAMES[method];
}

static int compare_sightings(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    return rising(a->owner, b->owner) ?: rising(a->line, b->line);
}

/** Counts the cells of 2^bits lines, among sightings that are in order. */
static struct census take_census(const struct sighting *all, size_t count, unsigned bits)
{
    struct census census = {0};
    struct table pairs = {0};
    for (size_t first = 0, i = 0; first < count; first = i) {
        uint32_t one = all[first].burst, other = one;
        bool more = false;
        for (; i < count && all[i].line >> bits == all[first].line >> bits; i++) {
            other = other == one ? all[i].burst : other;
            more |= all[i].burst != one && all[i].burst != other;
        }
        census.seen++;
        census.once += other == one;
        if (other != one && !more) {
            census.twice++;
            *table_at(&pairs, (uint64_t)MIN(one, other) << 32 | MAX(one, other)) = true;
        }
    }
    census.meetings = pairs.count;
    table_deinit(&pairs);
    return census;
}

/** Chao's estimator of the things seen and unseen. */
static double population(struct census census)
{
    return census.seen + census.once * MAX(census.once - 1, 0) / (2 * (census.twice + 1));
}

/** The lines in the ranges that were used: the finest cells that bursts covered well. */
static double extent(const struct sighting *all, size_t count, unsigned shift, unsigned bursts)
{
    double range = (double)(all[count - 1].line - all[0].line) + ldexp(1, (int)shift);
    // Some of a range lies beyond the outermost bursts.
    range *= (bursts + 1.0) / MAX(bursts - 1.0, 1);
    for (unsigned bits = shift + CELL_BITS; bits < LINE_NUMBER_BITS; bits++) {
        struct census census = take_census(all, count, bits);
        if (census.once <= FEW_CELLS_ONCE * census.seen)
            return MIN(ldexp(population(census), (int)bits), range);
    }
    return range;
}

/** The share of a range's lines that are used, if their numbers repeat as an array's fields do. */
static double density(const struct sighting *all, size_t count)
{
    double least = 1;
    size_t step = count / PERIOD_SAMPLES + 1;
    for (unsigned period = 2; period <= MAX_PERIOD && count / step >= (size_t)8 * period;
         period++) {
        uint32_t met_by[MAX_PERIOD] = {0};
        uint64_t seen = 0, again = 0;
        for (size_t i = 0; i < count; i += step) {
            unsigned residue = all[i].line % period;
            again |= (uint64_t)(seen >> residue & 1 && met_by[residue] != all[i].burst) << residue;
            seen |= 1ULL << residue;
            met_by[residue] = all[i].burst;
        }
        if (seen == again)
            least = MIN(least, (double)__builtin_popcountll(seen) / period);
    }
    return least;
}

struct estimate {
    double lines, seen;
    enum working_method method;
};

static void bound(struct estimate *estimate, double lines, enum working_method method)
{
    if (lines < estimate->lines)
        *estimate = (struct estimate){MAX(lines, estimate->seen), estimate->seen, method};
}

/** Of one owner. Drops the sightings that not all of its bursts would have sampled. */
static struct estimate estimate_owner(const struct scope *scope, struct sighting *all, size_t count)
{
    struct table bursts = {0};
    unsigned shift = 0;
    double flow = 0;
    for (size_t i = 0; i < count; i++) {
        const struct event_footprint *burst = &scope->bursts[all[i].burst];
        *table_at(&bursts, all[i].burst) = true;
        shift = MAX(shift, burst->shift);
        flow += ldexp(scope->weight_ns * burst->weight / (double)MAX(burst->duration_ns, 1),
                      (int)burst->shift);
    }
    unsigned burst_count = (unsigned)bursts.count;
    table_deinit(&bursts);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (line_is_sampled(all[i].line, shift))
            all[kept++] = all[i];
    if (!kept)
        return (struct estimate){0};
    struct census census = take_census(all, kept, 0);
    struct estimate estimate = {INFINITY, ldexp(census.seen, (int)shift), WORKING_RECAPTURE};
    bool founded = census.once <= FEW_LINES_ONCE * census.seen || census.meetings >= MIN_MEETINGS;
    if (founded)
        estimate.lines = ldexp(population(census), (int)shift);
    double range = extent(all, kept, shift, burst_count);
    double faulted = (double)table_get(&scope->faulted, all->owner) * PAGE_LINES;
    const struct event_object *object = profile_object(&scope->profile->data, (uint32_t)all->owner);
    if (object && object->bytes && !object->stack && object->region != REGION_MAPPED) {
        double room = ceil((double)object->bytes / DATA_LINE_BYTES);
        range = MIN(range, room);
        faulted = MIN(faulted, room);
        estimate.seen = MIN(estimate.seen, room);
    }
    double used = density(all, kept);
    bound(&estimate, range * used, WORKING_EXTENT);
    // Bursts see little of data that is written once and seldom read.
    if (faulted * used > estimate.lines)
        estimate = (struct estimate){faulted * used, estimate.seen, WORKING_FAULTS};
    bound(&estimate, flow, WORKING_FLOW);
    return estimate;
}

static GArray *list_sightings(const struct scope *scope, unsigned first, unsigned end)
{
    GArray *all = g_array_new(false, false, sizeof(struct sighting));
    for (unsigned burst = first; burst < end; burst++) {
        const struct event_footprint *print = &scope->bursts[burst];
        uint64_t last = UINT64_MAX;
        for (const struct touched_line *line = print->lines; line < print->lines + print->count;
             line++) {
            if (line->number == last || (scope->function && line->function != scope->function->id))
                continue;
            last = line->number;
            g_array_append_val(
                all, ((struct sighting){(uint64_t)print->pid << 32 | line->object, last, burst}));
        }
    }
    g_array_sort(all, compare_sightings);
    return all;
}

static struct estimate estimate_bursts(const struct scope *scope, unsigned first, unsigned end)
{
    g_autoptr(GArray) sightings = list_sightings(scope, first, end);
    struct sighting *all = (struct sighting *)sightings->data;
    double by_method[WORKING_METHOD_COUNT] = {0};
    struct estimate sum = {0};
    for (size_t start = 0, stop = 0; start < sightings->len; start = stop) {
        while (stop < sightings->len && all[stop].owner == all[start].owner)
            stop++;
        struct estimate own = estimate_owner(scope, all + start, stop - start);
        sum.lines += own.lines;
        sum.seen += own.seen;
        by_method[own.method] += own.lines;
        sum.method = by_method[own.method] > by_method[sum.method] ? own.method : sum.method;
    }
    return sum;
}

/** A page that is given back and touched again counts once, or nearly. */
static void count_faulted_pages(struct scope *scope)
{
    const GArray *faults = scope->profile->data.faults;
    struct table ranges = {0};
    for (unsigned i = 0; i < faults->len; i++) {
        const struct event_fault *fault = &g_array_index(faults, struct event_fault, i);
        uint64_t key = table_hash(fault->address >> FAULT_RANGE_BITS) + fault->pid;
        if (!(*table_at(&ranges, key & INT64_MAX))++)
            *table_at(&scope->faulted, (uint64_t)fault->pid << 32 | fault->object) += fault->count;
    }
    table_deinit(&ranges);
}

static unsigned count_meeting_bursts(const struct scope *scope)
{
    unsigned count = 0;
    for (unsigned burst = 0; burst < scope->profile->data.footprints->len; burst++) {
        const struct event_footprint *print = &scope->bursts[burst];
        bool met = !scope->function;
        for (size_t i = 0; i < print->count && !met; i++)
            met = print->lines[i].function == scope->function->id;
        count += met;
    }
    return count;
}

static void add_windows(struct working_set *set, const struct scope *scope)
{
    unsigned all = scope->profile->data.footprints->len;
    unsigned count = CLAMP(all / WINDOW_BURSTS, 1, MAX_WINDOWS);
    for (uint64_t i = 0; i < count; i++) {
        unsigned first = (unsigned)(i * all / count), end = (unsigned)((i + 1) * all / count);
        double bytes = estimate_bursts(scope, first, end).lines * DATA_LINE_BYTES;
        struct working_window window = {
            profile_seconds_at(scope->profile, scope->bursts[first].time),
            profile_seconds_at(scope->profile, scope->bursts[MIN(end, all - 1)].time),
            MIN(bytes, set->bytes)};
        g_array_append_val(set->windows, window);
    }
}

void working_set_init(struct working_set *set, const struct profile *profile,
                      const struct profile_function *function)
{
    const GArray *footprints = profile->data.footprints;
    struct scope scope = {
        profile, function, (const struct event_footprint *)footprints->data, 0, {0}};
    double weights = 0;
    for (unsigned i = 0; i < footprints->len; i++)
        weights += scope.bursts[i].weight;
    scope.weight_ns = (double)(profile->sampled_ns - profile->kernel_ns) / MAX(weights, 1);
    if (!function)
        count_faulted_pages(&scope);
    struct estimate whole = estimate_bursts(&scope, 0, footprints->len);
    table_deinit(&scope.faulted);
    *set = (struct working_set){whole.seen > 0 ? whole.lines * DATA_LINE_BYTES : NAN,
                                whole.seen > 0 ? whole.seen * DATA_LINE_BYTES : NAN, whole.method,
                                count_meeting_bursts(&scope),
                                g_array_new(false, false, sizeof(struct working_window))};
    if (whole.seen > 0)
        add_windows(set, &scope);
}

void working_set_deinit(struct working_set *set)
{
    g_array_unref(set->windows);
}
