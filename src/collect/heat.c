#include "collect/heat.h"

#include "base/table.h"

#include <glib.h>

enum {
    LEADERS = 12, /* a few more than the summary shows, as their order is still uncertain */
    LEAST_SAMPLES = 8,
    MET_INSTRUCTIONS = 400,
    /* A function is owed a burst for each so many samples, while they are this share of all. */
    SAMPLES_TO_MEETINGS = 40,
    ONE_IN_TO_MEETINGS = 40,
    LASTING_MEETINGS = 3,
    MOST_MEETINGS = 8,
    MAX_HITS = 4,
    MAX_ATTEMPTS = 16,
    LONGEST_GAP_NS = 1500000, /* between the samples of one stay in a function */
    UNSEEN_STAY_NS = 1000000, /* a shorter one seldom draws two samples */
    DWELL_HALVINGS = 4,
    LONGEST_DWELL_NS = 8000000,
    LATELY_NS = 150000000,
};

struct function {
    uint64_t samples;
    unsigned meetings;
    bool lasting; /* it has filled a whole slice, which then showed only a part of it */
    /* Since the latest of those: */
    uint64_t modelled;
    unsigned attempts, hits;
};

struct leader {
    struct heat_sample latest;
    uint64_t stay_began, last_stay_ns;
};

struct heat {
    uint64_t samples;
    GArray *functions;              /* struct function, by id */
    struct leader leaders[LEADERS]; /* the hottest functions, in order */
};

struct heat *heat_create(void)
{
    struct heat *heat = g_new0(struct heat, 1);
    heat->functions = g_array_new(false, true, sizeof(struct function));
    return heat;
}

void heat_destroy(struct heat *heat)
{
    g_array_unref(heat->functions);
    g_free(heat);
}

static struct function *function_at(const struct heat *heat, uint32_t id)
{
    if (id >= heat->functions->len)
        g_array_set_size(heat->functions, id + 1);
    return &g_array_index(heat->functions, struct function, id);
}

static uint64_t samples_at(const struct heat *heat, unsigned rank)
{
    return function_at(heat, heat->leaders[rank].latest.place.function)->samples;
}

static struct leader follow(struct leader leader, const struct heat_sample *sample)
{
    const struct heat_sample *latest = &leader.latest;
    if (latest->place.function != sample->place.function)
        return (struct leader){*sample, sample->time, 0};
    if (latest->tid != sample->tid || latest->time + LONGEST_GAP_NS < sample->time)
        return (struct leader){*sample, sample->time, latest->time - leader.stay_began};
    leader.latest = *sample;
    return leader;
}

void heat_add_sample(struct heat *heat, const struct heat_sample *sample)
{
    heat->samples++;
    if (!sample->place.function)
        return;
    uint64_t samples = ++function_at(heat, sample->place.function)->samples;
    unsigned rank = 0;
    while (rank < LEADERS - 1 &&
           heat->leaders[rank].latest.place.function != sample->place.function)
        rank++;
    if (samples < samples_at(heat, rank))
        return;
    struct leader leader = follow(heat->leaders[rank], sample);
    for (; rank && samples > samples_at(heat, rank - 1); rank--)
        heat->leaders[rank] = heat->leaders[rank - 1];
    heat->leaders[rank] = leader;
}

void heat_add_modelled(struct heat *heat, uint32_t id, uint64_t instructions, uint64_t of_all)
{
    struct function *function = function_at(heat, id);
    function->modelled += instructions;
    if (function->modelled >= MET_INSTRUCTIONS)
        *function = (struct function){.samples = function->samples,
                                      .meetings = function->meetings + 1,
                                      .lasting = function->lasting || instructions == of_all};
}

void heat_add_attempt(struct heat *heat, uint32_t function, bool hit)
{
    function_at(heat, function)->attempts++;
    function_at(heat, function)->hits += hit;
}

static bool is_wanted(const struct heat *heat, const struct function *function)
{
    uint64_t owed = MIN(function->samples / SAMPLES_TO_MEETINGS,
                        function->samples * ONE_IN_TO_MEETINGS / MAX(heat->samples, 1));
    return function->samples >= LEAST_SAMPLES &&
           function->meetings <
               CLAMP(owed, function->lasting ? LASTING_MEETINGS : 1, MOST_MEETINGS) &&
           function->hits < MAX_HITS && function->attempts < MAX_ATTEMPTS;
}

/** A thread comes to a breakpoint early in its stay, so this is a random part of the last one. A
 * stay too short for samples to measure is guessed, ever shorter while attempts overshoot it. */
static uint32_t dwell_ns(const struct leader *leader, const struct function *function,
                         uint64_t time)
{
    uint64_t guess = function->lasting ? UNSEEN_STAY_NS >> function->attempts % DWELL_HALVINGS : 0;
    uint64_t stay = leader->last_stay_ns ?: guess;
    return (uint32_t)(table_hash(time) % (MIN(stay, LONGEST_DWELL_NS) + 1));
}

struct aim heat_aim(const struct heat *heat, uint64_t time)
{
    struct aim aim = {0};
    for (unsigned rank = 0; rank < LEADERS && aim.count < AIM_MAX_MARKS; rank++) {
        const struct heat_sample *at = &heat->leaders[rank].latest;
        const struct function *function = function_at(heat, at->place.function);
        if (!is_wanted(heat, function) || at->time + LATELY_NS < time ||
            (aim.count && at->tid != aim.tid))
            continue;
        if (!aim.count)
            aim = (struct aim){.pid = at->pid, .tid = at->tid, .brief = function->hits % 2};
        aim.marks[aim.count++] =
            (struct mark){at->address - at->place.offset, at->address, at->place.size,
                          dwell_ns(&heat->leaders[rank], function, time)};
    }
    return aim;
}
