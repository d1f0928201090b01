/* The out-of-order core's loads and stores: misses, streams, forwarding and fences. Private to
 * window.c, and inline so that each vector width there gets its own copy. */
#pragma once

#include "model/window_state.h"

enum {
    LINE_BITS = 6,
    PAGE_BITS = 12,
    WORD_BITS = 3,
    /* Typical cycles: */
    PREFETCH_LEAD = 64, /* a prefetcher runs this far ahead of a stream */
    CACHED_LINE = 3,    /* a line of a stream from a cache beyond L1 */
};

/* A stream with gaps, or one that shares the memory bus, is slower than the calibrated one. */
static const double SLOWEST_STREAM_FACTOR = 3;

/** When the access's line is in L1, for one that asks for it at `asked`. */
static inline struct lanes fetch_line(struct window *w, const struct touch *touch,
                                      struct lanes asked)
{
    uint64_t line = touch->address >> LINE_BITS;
    struct fill *fill = &w->fills[line % G_N_ELEMENTS(w->fills)];
    if (!touch->l1_miss && touch->latency_ns <= 0)
        return fill->line == line ? lanes_max(asked, fill->done) : asked;
    struct lanes done = asked;
    if (touch->regular && touch->l1_miss) {
        int32_t slowest =
            touch->l2_miss
                ? (int32_t)(w->calibration->line_ns * w->parts_per_ns * SLOWEST_STREAM_FACTOR)
                : parts(2 * CACHED_LINE);
        w->streamed = lanes_max(w->streamed, lanes_plus(w->dispatched, -parts(PREFETCH_LEAD)));
        w->streamed =
            lanes_delay(w->streamed, touch->l2_miss ? parts(CACHED_LINE) : 0, w->has.streams);
        // A stride too long for a prefetcher makes misses, however slow the streams beside it are.
        w->streamed = lanes_delay(w->streamed, touch_is_prefetched(touch) ? slowest : 0,
                                  w->has.slowest_streams);
        done = lanes_max(done, w->streamed);
    }
    if (touch->latency_ns > 0) {
        struct lanes applies = touch->streaming && touch->l1_miss ? w->has.streams : w->has.misses;
        struct lanes sent = lanes_max(asked, lanes_only(queue_room(&w->misses), applies));
        sent = lanes_delay(sent, (int32_t)(touch->latency_ns * w->parts_per_ns), applies);
        queue_add(&w->misses, sent);
        done = lanes_max(done, sent);
    }
    *fill = (struct fill){done, line};
    return done;
}

/** The time beyond an aligned access's that a run of such accesses takes, each. */
static inline int32_t split_cost(const struct window *w, const struct access *access,
                                 uint64_t address, struct tally *tally)
{
    uint64_t differing = address ^ (address + access->size - 1);
    if (!(differing >> LINE_BITS))
        return 0;
    const double *costs = w->calibration->access[access->writes];
    double cost = costs[differing >> PAGE_BITS ? STRADDLES_PAGES : STRADDLES_LINES];
    int32_t extra = parts(MAX(cost - costs[STRADDLES_NOTHING], 0));
    // Calibration's stores each begin in the line where the last one ended.
    if (access->writes && address >> LINE_BITS != w->stored_line)
        extra = MAX(extra, w->line_store);
    tally->stat[INSN_SPLITS]++;
    tally->stat[INSN_SPLIT_TIME] += (uint32_t)extra;
    return extra;
}

/** The youngest store in flight that overlaps the load, or NULL. */
static inline const struct store *find_store(const struct window *w, uint64_t address,
                                             unsigned size)
{
    const struct store *youngest = NULL;
    for (uint64_t word = address >> WORD_BITS; word <= (address + size - 1) >> WORD_BITS; word++) {
        unsigned number = w->store_of_word[word % RING];
        // Narrow stores share a word, so the latest may not be the one.
        for (int tries = 1 << WORD_BITS;
             tries && number && w->stores.count - number < w->stores.room; tries--) {
            const struct store *store = &w->recent_stores[(number - 1) % RING];
            if (store->access && store->address < address + size &&
                address < store->address + store->access->size) {
                youngest = youngest && youngest->step > store->step ? youngest : store;
                break;
            }
            number = store->earlier;
        }
    }
    return youngest;
}

/** Whether the load is fed from as many stores back as it last was. `store` may be NULL. */
static inline bool is_regular(struct window *w, const struct store *store, const struct op *op)
{
    uint16_t *last = &w->fed_from[op->insn.address % RING], before = *last;
    *last = store ? (w->stores.count - (unsigned)(store - w->recent_stores)) % RING : 0;
    return *last == before;
}

/** Whether renaming can tell, before it has the address, that the load reads what was stored. */
static inline bool is_renamed(const struct window *w, const struct store *store,
                              const struct op *op, const struct access *load, bool regular)
{
    const struct access *stored = store->access;
    if (!w->core->renames_memory || store->vector || op->insn.is_vector || load->size < 4 ||
        load->size != stored->size)
        return false;
    if (regular && w->core->predicts_renaming)
        return true;
    return load->base == stored->base && load->index == stored->index &&
           (load->base == RSP || w->written_at[load->base] < store->step) &&
           w->written_at[load->index] < store->step;
}

static inline void note_load(struct window *w, int32_t latency, const struct store *store,
                             int32_t store_latency, bool blocked)
{
    if (w->moments)
        w->moments[w->step - 1] = (struct moment){.load_latency = latency,
                                                  .store_latency = store_latency,
                                                  .store = store ? store->step : 0,
                                                  .blocked = blocked};
}

static inline struct lanes load(struct window *w, const struct step *step, unsigned which,
                                struct lanes asked, struct tally *tally)
{
    const struct op *op = step->op;
    const struct access *access = &op->insn.accesses[which];
    uint64_t address = step->touches[which].address;
    int32_t split = access->writes ? 0 : split_cost(w, access, address, tally);
    asked = lanes_max(asked, w->fenced);
    if (split) {
        w->unsplit = lanes_delay(lanes_max(w->unsplit, w->dispatched),
                                 split + parts(w->calibration->access[0][STRADDLES_NOTHING]),
                                 w->has.hazards);
        asked = lanes_max(asked, w->unsplit);
    }
    const struct store *store = find_store(w, address, access->size);
    bool forwards = store && store->address <= address &&
                    address + access->size <= store->address + store->access->size;
    bool regular = is_regular(w, forwards ? store : NULL, op);
    if (forwards && !step->touches[which].lost && is_renamed(w, store, op, access, regular)) {
        note_load(w, 0, store, 0, false);
        return lanes_max(w->dispatched, store->data);
    }
    int32_t latency =
        parts(op->insn.is_vector ? w->core->vector_load_latency : w->core->load_latency);
    note_load(w, latency, store,
              parts(forwards ? w->calibration->forward : w->calibration->blocked),
              store && !forwards);
    bool from_store = forwards && !step->touches[which].lost && !op->insn.is_atomic;
    struct lanes done = from_store ? asked : fetch_line(w, &step->touches[which], asked);
    done = lanes_delay(done, latency, w->has.latency);
    if (forwards)
        return lanes_max(done,
                         lanes_delay(store->data, parts(w->calibration->forward), w->has.latency));
    if (!store)
        return done;
    struct lanes written =
        lanes_only(lanes_plus(store->retired, parts(w->calibration->blocked)), w->has.hazards);
    if (written.at[AS_IS] > done.at[AS_IS]) {
        tally->stat[INSN_BLOCKED]++;
        tally->stat[INSN_BLOCKED_TIME] +=
            (uint32_t)MIN(written.at[AS_IS] - done.at[AS_IS], parts(w->calibration->blocked));
    }
    return lanes_max(done, written);
}

/** Stores leave their queue in order, after retiring, a line at a time. */
static inline void store(struct window *w, const struct step *step, unsigned which,
                         struct lanes asked, struct lanes data, struct tally *tally)
{
    const struct access *access = &step->op->insn.accesses[which];
    uint64_t address = step->touches[which].address;
    uint64_t line = (address + access->size - 1) >> LINE_BITS;
    struct lanes owned = access->reads ? asked : fetch_line(w, &step->touches[which], asked);
    w->committed =
        lanes_delay(w->committed, line == w->stored_line ? 0 : w->line_store, w->has.ports);
    w->committed = lanes_delay(w->committed, split_cost(w, access, address, tally), w->has.hazards);
    w->committed = lanes_max(w->committed, lanes_max(w->retired, owned));
    w->stored_line = line;
    w->recent_stores[w->stores.count % RING] =
        (struct store){data,
                       w->retired,
                       address,
                       access,
                       w->step,
                       w->store_of_word[(address >> WORD_BITS) % RING],
                       step->op->insn.is_vector};
    queue_add(&w->stores, w->committed);
    for (uint64_t word = address >> WORD_BITS; word <= (address + access->size - 1) >> WORD_BITS;
         word++)
        w->store_of_word[word % RING] = w->stores.count;
}

/** An atomic waits for earlier stores, and later loads wait for it. */
static inline struct lanes fence(struct window *w, struct lanes ready, struct tally *tally)
{
    int32_t cost = parts(w->calibration->atomic);
    struct lanes after_earlier = lanes_plus(lanes_max(w->committed, w->fenced), cost);
    ready = lanes_max(ready, lanes_only(after_earlier, w->has.hazards));
    w->fenced = lanes_only(ready, w->has.hazards);
    tally->stat[INSN_ATOMIC_TIME] += (uint32_t)cost;
    return ready;
}

/** The latest step whose miss this one's result waits for. Tallies a miss that waited itself. */
static inline unsigned follow_misses(const struct window *w, const struct step *step,
                                     struct tally *tally)
{
    const struct insn *insn = &step->op->insn;
    unsigned latest = 0;
    for (unsigned i = 0; i < insn->source_count; i++)
        latest = MAX(latest, w->missed_at[insn->sources[i]]);
    for (unsigned i = 0; i < insn->access_count; i++) {
        const struct access *access = &insn->accesses[i];
        const struct touch *touch = &step->touches[i];
        uint64_t line = touch->address >> LINE_BITS;
        const struct fill *fill = &w->fills[line % G_N_ELEMENTS(w->fills)];
        unsigned behind = MAX(w->missed_at[access->base], w->missed_at[access->index]);
        bool misses = touch->latency_ns > 0 && !touch->streaming;
        tally->stat[INSN_CHAINED_MISSES] +=
            misses && behind && w->step - behind < w->in_flight.room;
        latest = MAX(latest, behind);
        if (misses || (fill->line == line && fill->done.at[AS_IS] > w->dispatched.at[AS_IS]))
            latest = w->step;
    }
    return latest;
}
