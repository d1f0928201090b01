#include "model/usage.h"

#include "base/order.h"

#include <math.h>

enum {
    LINE = DATA_LINE_BYTES,
    MAX_LINES = 384,
    MAX_PAIRS = 4 * MAX_LINES,
    MAX_RUN_LINES = 1 << 18,
    MAX_SHIFT = 40,
    COVERING_SLICES = 8,
    STRATUM_SAMPLES = 96,
    SLOWEST_L2_CYCLES = 22, /* above a hit in L1 */
};

static const double MEMORY_FROM = 0.5; /* of the calibrated latency of main memory */

void line_sample_begin(struct line_sample *sample)
{
    if (!sample->touched)
        sample->touched = g_array_new(false, false, sizeof(struct model_touched));
    g_array_set_size(sample->touched, 0);
    table_clear(&sample->pairs);
    table_clear(&sample->lines);
    sample->shift = 0;
    sample->instructions = 0;
    sample->run_budget = MAX_RUN_LINES;
}

void line_sample_deinit(struct line_sample *sample)
{
    g_clear_pointer(&sample->touched, g_array_unref);
    table_deinit(&sample->pairs);
    table_deinit(&sample->lines);
}

/** Functions start at multiples of 16 bytes, so that one instruction can speak for its neighbours.
 */
static uint64_t pair_key(struct model_touched touched)
{
    return (table_hash(touched.line) + touched.instruction / 16) >> 1;
}

static void halve(struct line_sample *sample)
{
    struct model_touched *all = (struct model_touched *)sample->touched->data;
    unsigned kept = 0;
    sample->shift++;
    table_clear(&sample->pairs);
    table_clear(&sample->lines);
    for (unsigned i = 0; i < sample->touched->len; i++) {
        if (!line_is_sampled(all[i].line, sample->shift))
            continue;
        *table_at(&sample->pairs, pair_key(all[i])) = true;
        *table_at(&sample->lines, all[i].line) = true;
        all[kept++] = all[i];
    }
    g_array_set_size(sample->touched, kept);
}

static inline void touch_line(struct line_sample *sample, struct model_touched touched)
{
    if (!line_is_sampled(touched.line, sample->shift) ||
        table_find(&sample->pairs, pair_key(touched)))
        return;
    if (sample->touched->len >= MAX_PAIRS && table_find(&sample->lines, touched.line))
        return;
    *table_at(&sample->pairs, pair_key(touched)) = true;
    *table_at(&sample->lines, touched.line) = true;
    g_array_append_val(sample->touched, touched);
    while (sample->lines.count > MAX_LINES && sample->shift < MAX_SHIFT)
        halve(sample);
}

static void touch_run(struct line_sample *sample, const struct insn *insn, unsigned which,
                      const uint64_t *words)
{
    // A search or comparison stops where it likes, and its count is only a limit.
    if (!insn->accesses[0].writes && !insn->accesses[insn->access_count - 1].writes)
        return;
    uint64_t count = MIN(words[insn->access_count], UINT32_MAX);
    uint64_t lines = MIN(count * insn->accesses[which].size / LINE, sample->run_budget);
    sample->run_budget -= lines;
    for (uint64_t i = 1; i < lines; i++)
        touch_line(sample, (struct model_touched){words[which] / LINE + i, insn->address});
}

void line_sample_add(struct line_sample *sample, const struct stretch *stretch)
{
    const uint64_t *words = stretch->words;
    sample->instructions += stretch->count;
    for (unsigned i = 0; i < stretch->count; words += op_words(&stretch->ops[i++])) {
        const struct insn *insn = &stretch->ops[i].insn;
        for (unsigned which = 0; which < insn->access_count && !insn->is_prefetch; which++) {
            touch_line(sample, (struct model_touched){words[which] / LINE, insn->address});
            if (insn->is_repeated)
                touch_run(sample, insn, which, words);
        }
    }
}

/* Slow accesses may be rare and yet take all the time, so they are sampled apart from the rest. */
struct stratum {
    unsigned total, seen, taken;
    unsigned next; /* the next to take */
};

/** What an instruction's access last did. */
struct recent {
    uint64_t address;
    float near_ns;      /* a hit in L2 */
    float cold_page_ns; /* a TLB miss that the timing did not hide */
};

struct picker {
    const struct core *core;
    const GArray *tallies;
    const struct calibration *calibration;
    double l1_ns;
    bool any_timed, shares_memory;
    struct stratum strata[2];
    GArray *picked;
    struct recent *recent;              /* by tally and access */
    struct table resident;              /* by line: 1 + the index of the sample that fetched it */
    uint64_t used[2 * STRATUM_SAMPLES]; /* by sample: a bit for each byte of that line */
};

static bool is_slow(const struct touch *touch)
{
    return touch->l1_miss || touch->tlb_miss || touch->lost;
}

static unsigned quota(const struct stratum *stratum)
{
    return MIN(stratum->total, STRATUM_SAMPLES);
}

/** One at random from each equal share of the stratum: a fixed step could keep pace with a loop. */
static void aim(struct stratum *stratum, uint64_t seed)
{
    if (stratum->taken >= quota(stratum)) {
        stratum->next = UINT_MAX;
        return;
    }
    unsigned first = stratum->taken * stratum->total / quota(stratum);
    unsigned end = (stratum->taken + 1) * stratum->total / quota(stratum);
    stratum->next = first + table_hash(table_hash(seed + stratum->taken)) % (end - first);
}

static bool is_beyond_l2(const struct picker *picker, const struct touch *touch)
{
    return touch->latency_ns * picker->calibration->ghz > SLOWEST_L2_CYCLES;
}

/** The simulated L2 starts each trace empty, but an instruction that roams a small range, and
 * covers it every few slices, keeps it cached. */
static bool is_in_l2(const struct picker *picker, const struct step *step, unsigned which)
{
    const struct touch *touch = &step->touches[which];
    uint64_t range = step->op->highest_address - step->op->lowest_address;
    uint64_t runs = g_array_index(picker->tallies, struct tally, step->tally).stat[INSN_MODELLED];
    return touch->in_l2 ||
           (!which && touch->l1_miss && !touch->regular && range <= picker->core->l2_bytes / 2 &&
            range <= COVERING_SLICES * runs * LINE);
}

/** A touch as it would be natively. A burst's log and its pauses push lines out of L2, and some
 * timings warm the page first. The instruction's last fair reading stands in for those. */
static struct touch undisturbed(const struct picker *picker, const struct step *step,
                                unsigned which, struct recent *recent)
{
    struct touch touch = step->touches[which];
    touch.in_l2 = is_in_l2(picker, step, which);
    if (!touch.timed || touch.lost)
        return touch;
    if (touch.in_l2 && !is_beyond_l2(picker, &touch)) {
        recent->near_ns = touch.latency_ns;
    } else if (touch.in_l2 && !picker->shares_memory) {
        touch.latency_ns = recent->near_ns;
        touch.timed = recent->near_ns > 0;
    } else if (touch.tlb_miss && !touch.page_warm) {
        recent->cold_page_ns = touch.latency_ns;
    } else if (touch.tlb_miss && recent->cold_page_ns > 0) {
        touch.latency_ns = recent->cold_page_ns;
    }
    return touch;
}

static enum data_level level_of(const struct picker *picker, const struct touch *touch)
{
    if (touch->lost)
        return LEVEL_OTHER_CORE;
    if (!touch->l1_miss)
        return LEVEL_L1;
    if (!touch->timed)
        return LEVEL_UNKNOWN;
    if (touch->latency_ns > MEMORY_FROM * picker->calibration->memory_ns)
        return LEVEL_MEMORY;
    if (is_beyond_l2(picker, touch))
        return LEVEL_L3;
    if (touch->streaming && touch->l2_miss)
        return LEVEL_PREFETCHED;
    return touch->latency_ns > 0 ? LEVEL_L2 : LEVEL_L1;
}

static void pick(struct picker *picker, const struct step *step, unsigned which,
                 const struct touch *touch, uint64_t last)
{
    const struct access *access = &step->op->insn.accesses[which];
    struct stratum *stratum = &picker->strata[is_slow(touch)];
    bool known = touch->timed || (picker->any_timed && !is_slow(touch));
    struct model_access picked = {
        .instruction = step->op->insn.address,
        .on_stack = access->base == RSP,
        .per_thread = access->thread_local,
        .misses_if_huge = touch->huge_tlb_miss,
        .count = (float)stratum->total / (float)quota(stratum),
        .seen = {.address = touch->address,
                 .stride = last ? (int64_t)(touch->address - last) : 0,
                 .size = access->size,
                 .flags = (access->reads ? ACCESS_READS : 0) |
                          (access->writes ? ACCESS_WRITES : 0) |
                          (touch->tlb_miss ? ACCESS_TLB_MISS : 0) | (last ? ACCESS_STRIDED : 0),
                 .latency_ps =
                     known ? 100 * (uint32_t)lround(10 * (picker->l1_ns + touch->latency_ns)) : 0,
                 .level = level_of(picker, touch)}};
    g_array_append_val(picker->picked, picked);
    // The trace goes on to use more of a line, and only what is left of the slice can show that.
    if (touch->l1_miss && !step->op->insn.is_repeated)
        *table_at(&picker->resident, touch->address / LINE) = picker->picked->len;
    stratum->taken++;
    aim(stratum, touch->address);
}

static void visit(struct picker *picker, const struct step *step, unsigned which)
{
    const struct touch *touch = &step->touches[which];
    struct stratum *stratum = &picker->strata[is_slow(touch)];
    struct recent *recent = &picker->recent[step->tally * INSN_MAX_ACCESSES + which];
    struct touch native = undisturbed(picker, step, which, recent);
    uint64_t *fetcher = table_find(&picker->resident, touch->address / LINE);
    if (fetcher && touch->l1_miss)
        *fetcher = 0;
    if (stratum->seen++ == stratum->next) {
        pick(picker, step, which, &native, recent->address);
        fetcher = table_find(&picker->resident, touch->address / LINE);
    }
    unsigned size = CLAMP(step->op->insn.accesses[which].size, 1, LINE);
    if (fetcher && *fetcher)
        picker->used[*fetcher - 1] |= UINT64_MAX >> (LINE - size) << touch->address % LINE;
    recent->address = touch->address;
}

static unsigned accesses_of(const struct step *step)
{
    return step->op->insn.is_prefetch ? 0 : step->op->insn.access_count;
}

static GArray *sample_accesses(const GArray *steps, struct picker *picker)
{
    const struct step *all = (const struct step *)steps->data;
    for (unsigned i = 0; i < steps->len; i++) {
        for (unsigned which = 0; which < accesses_of(&all[i]); which++) {
            picker->strata[is_slow(&all[i].touches[which])].total++;
            picker->any_timed |= all[i].touches[which].timed;
        }
    }
    g_autofree struct recent *recent =
        g_new0(struct recent, (size_t)picker->tallies->len * INSN_MAX_ACCESSES);
    picker->recent = recent;
    picker->picked = g_array_new(false, false, sizeof(struct model_access));
    aim(&picker->strata[0], steps->len);
    aim(&picker->strata[1], steps->len);
    for (unsigned i = 0; i < steps->len; i++)
        for (unsigned which = 0; which < accesses_of(&all[i]); which++)
            visit(picker, &all[i], which);
    for (unsigned i = 0; i < picker->picked->len; i++)
        g_array_index(picker->picked, struct model_access, i).seen.line_bytes =
            (uint32_t)__builtin_popcountll(picker->used[i]);
    table_deinit(&picker->resident);
    return picker->picked;
}

static int compare_touched(const void *left, const void *right)
{
    const struct model_touched *a = left, *b = right;
    return rising(a->line, b->line) ?: rising(a->instruction, b->instruction);
}

struct usage_sample usage_reduce(struct line_sample *lines, const GArray *steps,
                                 const GArray *tallies, const struct core *core,
                                 const struct calibration *calibration,
                                 struct conditions conditions)
{
    struct picker picker = {.core = core,
                            .tallies = tallies,
                            .calibration = calibration,
                            .l1_ns = core->load_latency / conditions.ghz,
                            .shares_memory = conditions.shares_memory};
    g_array_sort(lines->touched, compare_touched);
    return (struct usage_sample){sample_accesses(steps, &picker), g_steal_pointer(&lines->touched),
                                 lines->shift, lines->instructions};
}

void usage_sample_deinit(struct usage_sample *sample)
{
    g_clear_pointer(&sample->accesses, g_array_unref);
    g_clear_pointer(&sample->touched, g_array_unref);
}
