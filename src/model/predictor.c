#include "model/predictor.h"

#include "base/table.h"

#include <glib.h>

enum {
    TABLES = 9, /* the first uses no history */
    LEAST_INDEX_BITS = 9,
    INDEX_BITS = 14,
    HISTORY = 256,
    MAX_CONFIDENCE = 3,
    MAX_USE = 3,
    TRUST_RANGE = 8,
};

static const unsigned history_length[TABLES] = {0, 2, 4, 8, 14, 26, 50, 100, 200};
static const uint64_t multiplier = 0xd1342543de82ef95U;

struct entry {
    uint16_t tag, next;
    uint8_t confidence, use;
};

struct predictor {
    struct entry tables[TABLES][1 << INDEX_BITS];
    /* Polynomial hashes of the whole history so far, from which that of any stretch is one step. */
    uint64_t prefix[HISTORY], power[TABLES];
    unsigned now, history_bits;           /* of an index, in the tables that use history */
    bool varied[1 << INDEX_BITS];         /* by branch: whether it has gone more than one way */
    int8_t trust_in_new[1 << INDEX_BITS]; /* by branch: whether unproven entries tend to be right */
};

struct predictor *predictor_create(unsigned pattern)
{
    struct predictor *predictor = g_new0(struct predictor, 1);
    // Each outcome of a random pattern takes a few entries, spread over the tables.
    predictor->history_bits = CLAMP(g_bit_storage(pattern) - 2, LEAST_INDEX_BITS, INDEX_BITS);
    for (int table = 0; table < TABLES; table++) {
        predictor->power[table] = 1;
        for (unsigned i = 0; i < history_length[table]; i++)
            predictor->power[table] *= multiplier;
    }
    return predictor;
}

void predictor_destroy(struct predictor *predictor)
{
    g_free(predictor);
}

void predictor_follow(struct predictor *predictor, uint64_t address, uint64_t next)
{
    uint64_t before = predictor->prefix[predictor->now++ % HISTORY];
    predictor->prefix[predictor->now % HISTORY] = before * multiplier + (address ^ next << 7);
}

struct lookup {
    struct entry *entries[TABLES];
    uint16_t tags[TABLES];
    int longest, proven; /* the longest match, and the longest with any confidence */
};

static uint16_t tag_of(uint64_t hash)
{
    return (uint16_t)(hash >> 32) | 1;
}

static void look_up(struct predictor *predictor, uint64_t address, struct lookup *out)
{
    uint64_t whole = predictor->prefix[predictor->now % HISTORY];
    out->longest = out->proven = 0;
    for (int table = 0; table < TABLES; table++) {
        uint64_t older = predictor->prefix[(predictor->now - history_length[table]) % HISTORY];
        uint64_t hash = ((whole - older * predictor->power[table]) ^ address << 3) * multiplier;
        struct entry *entry =
            &predictor
                 ->tables[table][hash >> (64 - (table ? predictor->history_bits : INDEX_BITS))];
        out->entries[table] = entry;
        out->tags[table] = tag_of(hash);
        bool match = entry->tag == out->tags[table];
        out->longest = match ? table : out->longest;
        out->proven = match && entry->confidence ? table : out->proven;
    }
}

static void train(struct entry *entry, uint16_t next)
{
    if (entry->next == next)
        entry->confidence += entry->confidence < MAX_CONFIDENCE;
    else if (entry->confidence)
        entry->confidence--;
    else
        entry->next = next;
}

/** Takes up to two entries with longer history than the one that was wrong. */
static void allocate(const struct lookup *found, uint16_t next)
{
    for (int table = found->longest + 1, taken = 0; table < TABLES && taken < 2; table++) {
        struct entry *entry = found->entries[table];
        if (entry->use) {
            entry->use--;
            continue;
        }
        *entry = (struct entry){.tag = found->tags[table], .next = next};
        taken++;
        table++;
    }
}

/** Most branches always go one way, and then no table with history has an entry for them. */
static bool goes_as_ever(struct predictor *predictor, uint64_t address, uint16_t next)
{
    uint64_t hash = (address << 3) * multiplier, index = hash >> (64 - INDEX_BITS);
    struct entry *base = &predictor->tables[0][index];
    if (predictor->varied[index] || base->tag != tag_of(hash))
        return false;
    if (base->next == next)
        train(base, next);
    else
        predictor->varied[index] = true;
    return base->next == next;
}

bool predictor_predicts(struct predictor *predictor, uint64_t address, uint64_t next_address)
{
    uint16_t next = (uint16_t)table_hash(next_address);
    if (goes_as_ever(predictor, address, next))
        return true;
    struct lookup found;
    look_up(predictor, address, &found);
    struct entry *base = found.entries[0], *longest = found.entries[found.longest],
                 *proven = found.entries[found.proven];
    if (base->tag != found.tags[0]) {
        *base = (struct entry){.tag = found.tags[0], .next = next};
        if (!found.longest)
            return true;
    }
    int8_t *trust = &predictor->trust_in_new[base - predictor->tables[0]];
    bool right = (*trust >= 0 ? longest : proven)->next == next;
    if (longest->next != proven->next && (longest->next == next || proven->next == next))
        *trust =
            (int8_t)CLAMP(*trust + (longest->next == next ? 1 : -1), -TRUST_RANGE, TRUST_RANGE);
    if (longest->next == next && base->next != next)
        longest->use += longest->use < MAX_USE;
    if (!right && longest->next != next)
        allocate(&found, next);
    if (proven != longest)
        train(proven, next);
    train(longest, next);
    return right;
}
