#include "model/caches.h"

#include <math.h>

enum {
    LINE_BITS = 6,
    PAGE_BITS = 12,
    STREAM_REACH = 1024, /* bytes */
    MIN_HITS_FOR_BASELINE = 64,
    PRIOR_WEIGHT = 4,
    MIN_LOST = 8,
    NEAR_PAGES = 512, /* that any second-level TLB holds */
    RECENT_LINES = 256,
};

/* The timer may tick only every 10 ns, so one reading tells only the nearer caches from the rest.
 * Below SLOW_NS, an access takes the mean of its instruction's readings. */
static const float SLOW_NS = 15, INTERRUPTED_NS = 1500, NEGLIGIBLE_NS = 0.8F, UNTIMED_MISS_NS = 2;
static const float FAULT_TO_MEMORY = 7, LEAST_FAULT_NS = 600;
static const float MIN_LOST_SHARE = 0.05F;

void caches_init(struct caches *caches, const struct core *core)
{
    // Half of each, which a sibling hyperthread leaves: a hit in these is then a hit for sure.
    tags_init(&caches->l1, core->l1d_bytes >> LINE_BITS >> 1, core->l1d_ways / 2);
    tags_init(&caches->l2, core->l2_bytes >> LINE_BITS >> 1, 8);
    caches->short_stream = core->l2_bytes / 4;
    tags_init(&caches->tlb, core->l1_tlb, 8);
    tags_init(&caches->huge_tlb, core->l1_tlb, 8);
}

void caches_deinit(struct caches *caches)
{
    tags_deinit(&caches->l1);
    tags_deinit(&caches->l2);
    tags_deinit(&caches->tlb);
    tags_deinit(&caches->huge_tlb);
}

void caches_clear(struct caches *caches)
{
    tags_clear(&caches->l1);
    tags_clear(&caches->l2);
    tags_clear(&caches->tlb);
    tags_clear(&caches->huge_tlb);
}

struct touch caches_touch(struct caches *caches, struct op *op, unsigned access, uint64_t address)
{
    struct touch touch = {.address = address, .latency_ns = NAN};
    touch.l1_miss = !tags_touch(&caches->l1, address >> LINE_BITS);
    touch.l2_miss = touch.l1_miss && !tags_touch(&caches->l2, address >> LINE_BITS);
    touch.tlb_miss = !tags_touch(&caches->tlb, address >> PAGE_BITS);
    touch.huge_tlb_miss =
        touch.tlb_miss && !tags_touch(&caches->huge_tlb, address >> HUGE_PAGE_BITS);
    if (access)
        return touch;
    int64_t stride = (int64_t)(address - op->last_address);
    touch.streaming = stride && stride >= -STREAM_REACH && stride <= STREAM_REACH;
    touch.regular = stride && stride == op->last_stride;
    touch.streaming &= touch.regular || llabs(stride) <= 1 << LINE_BITS;
    touch.regular |= touch.streaming;
    touch.stride = touch.regular ? (uint16_t)MIN(llabs(stride), UINT16_MAX) : 0;
    // The simulated caches start each trace empty, but a short stream stays cached between traces.
    op->lowest_address = op->highest_address ? MIN(op->lowest_address, address) : address;
    op->highest_address = MAX(op->highest_address, address);
    touch.in_l2 =
        touch.l1_miss && !touch.l2_miss &&
        (!touch.tlb_miss || op->highest_address - op->lowest_address < NEAR_PAGES << PAGE_BITS);
    touch.l2_miss &= op->highest_address - op->lowest_address > caches->short_stream;
    op->last_address = address;
    op->last_stride = stride;
    return touch;
}

struct mean {
    double sum;
    unsigned count;
};

static void mean_add(struct mean *mean, double value)
{
    mean->sum += value;
    mean->count++;
}

/** One instruction's readings. */
struct readings {
    struct mean near; /* misses that were not slow */
    unsigned hits, slow_hits;
    float cold_page_ns; /* its latest reading with the page not warmed */
};

/** Declares `step` and `touch`. */
#define FOR_EACH_TOUCH(steps)                                                                      \
    for (struct step *step = (struct step *)(steps)->data, *first_ = step;                         \
         step - first_ < (steps)->len; step++)                                                     \
        for (struct touch *touch = step->touches;                                                  \
             touch < step->touches + step->op->insn.access_count; touch++)

/** What a hit reads just now, which varies with the sibling hyperthread's load. */
static float baseline_ns(GArray *steps, double timer_ns)
{
    struct mean hits = {0};
    FOR_EACH_TOUCH (steps)
        if (!touch->l1_miss && !touch->tlb_miss && touch->latency_ns < timer_ns + SLOW_NS)
            mean_add(&hits, touch->latency_ns);
    return (float)(hits.count >= MIN_HITS_FOR_BASELINE ? hits.sum / hits.count : timer_ns);
}

static bool should_hit(const struct touch *touch)
{
    return !touch->l1_miss && !touch->tlb_miss;
}

static uint32_t in_parts(float ns)
{
    return (uint32_t)(MAX(ns, 0) * NS_PARTS + 0.5F);
}

static float settle(struct touch *touch, const struct readings *own, float near_prior)
{
    float ns = touch->latency_ns;
    if (should_hit(touch)) {
        touch->lost = touch->revisited && ns >= SLOW_NS && own->slow_hits >= MIN_LOST &&
                      (float)own->slow_hits >= MIN_LOST_SHARE * (float)own->hits;
        return touch->lost ? ns : 0;
    }
    if (isnan(ns))
        return touch->l1_miss && !touch->regular ? UNTIMED_MISS_NS : 0;
    if (ns >= SLOW_NS)
        return ns;
    double near = (own->near.sum + PRIOR_WEIGHT * near_prior) / (own->near.count + PRIOR_WEIGHT);
    return near < NEGLIGIBLE_NS ? 0 : (float)near;
}

static void tally_timing(uint32_t *stat, struct touch *touch, struct readings *own, float reading)
{
    if (touch->tlb_miss) {
        // Raw readings, so that settling cannot blur the difference between the two kinds.
        stat[touch->page_warm ? INSN_WARMED_PAGES : INSN_COLD_PAGES]++;
        stat[touch->page_warm ? INSN_WARMED_PAGE_LATENCY : INSN_COLD_PAGE_LATENCY] +=
            in_parts(reading);
        if (touch->page_warm)
            touch->latency_ns = MAX(touch->latency_ns, own->cold_page_ns);
        else
            own->cold_page_ns = touch->latency_ns;
    }
    stat[INSN_TIMED]++;
    stat[INSN_LATENCY] += in_parts(touch->latency_ns);
}

static void tally_miss(uint32_t *stat, const struct touch *touch,
                       const struct calibration *calibration)
{
    if (touch_is_prefetched(touch) && touch->l1_miss) {
        stat[INSN_STREAM_LINES]++;
        stat[INSN_STREAM_STRIDE] += touch->stride;
    } else if (touch->latency_ns > 0) {
        stat[INSN_MISSES]++;
        stat[INSN_MISS_LATENCY] += in_parts(touch->latency_ns);
        stat[INSN_FAR_MISSES] += touch->latency_ns > calibration->memory_ns * 0.6;
        stat[INSN_LOST] += touch->lost;
        stat[INSN_LOST_LATENCY] += touch->lost ? in_parts(touch->latency_ns) : 0;
    }
}

void caches_settle(GArray *steps, GArray *tallies, const struct calibration *calibration,
                   struct conditions conditions)
{
    // A thread that was stopped may wake on another core, where each line is slow once.
    uint64_t timed_lines[RECENT_LINES] = {0};
    float baseline =
        baseline_ns(steps, conditions.timer_ns > 0 ? conditions.timer_ns : calibration->timer_ns);
    double longest =
        CLAMP(FAULT_TO_MEMORY * calibration->memory_ns, LEAST_FAULT_NS, INTERRUPTED_NS);
    g_autofree struct readings *readings = g_new0(struct readings, tallies->len);
    struct mean near = {0};
    FOR_EACH_TOUCH (steps) {
        // Slower still is an interrupt, or the first touch of a page.
        float ns = touch->latency_ns < longest ? touch->latency_ns - baseline : NAN;
        struct readings *own = &readings[step->tally];
        touch->latency_ns = ns;
        if (isnan(ns))
            continue;
        uint64_t line = touch->address >> LINE_BITS;
        touch->revisited = conditions.shares_memory && timed_lines[line % RECENT_LINES] == line;
        timed_lines[line % RECENT_LINES] = line;
        if (should_hit(touch)) {
            own->hits++;
            own->slow_hits += touch->revisited && ns >= SLOW_NS;
        } else if (ns < SLOW_NS && !(touch->page_warm && touch->tlb_miss)) {
            mean_add(&own->near, ns);
            mean_add(&near, ns);
        }
    }
    float near_prior = (float)(near.sum / (near.count + PRIOR_WEIGHT));
    FOR_EACH_TOUCH (steps) {
        uint32_t *stat = g_array_index(tallies, struct tally, step->tally).stat;
        float reading = touch->latency_ns;
        touch->latency_ns = settle(touch, &readings[step->tally], near_prior);
        touch->timed = !isnan(reading);
        if (touch->timed)
            tally_timing(stat, touch, &readings[step->tally], reading);
        tally_miss(stat, touch, calibration);
    }
}
