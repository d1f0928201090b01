#include "walk.h"

#include <stdatomic.h>
#include <stdbool.h>

#if defined(__x86_64__) || defined(__aarch64__)

#include "rule.h"

enum {
    SET_BITS = 15,
    KEY_BITS = 32,
    MAX_FRAME_BYTES = 1 << 26
};

/* A rule fits in one word with its key, so threads share them with no lock. */
static _Atomic uint64_t rules[1 << SET_BITS][2];

static __attribute__((noinline)) uint32_t find_rule(const char *call)
{
    void *bases[3];
    struct frame_state state = {0};
    return _Unwind_Find_FDE(call, bases) && __frame_state_for(call, &state) ? rule_of(&state) : 0;
}

static inline uint32_t rule_for(uintptr_t address)
{
    _Atomic uint64_t *set = rules[address / CODE_ALIGNMENT % (1 << SET_BITS)];
    uint64_t key = address / CODE_ALIGNMENT >> SET_BITS;
    uint64_t newer = atomic_load_explicit(&set[0], memory_order_relaxed);
    if (__builtin_expect(newer >> 32 == key, true))
        return newer;
    uint64_t older = atomic_load_explicit(&set[1], memory_order_relaxed);
    if (older >> 32 == key)
        return older;
    if (key >> KEY_BITS)
        return 0;
    uint32_t rule = find_rule((const char *)address - 1);
    set[1] = newer;
    set[0] = key << 32 | rule;
    return rule;
}

/** One frame of a walk. */
struct level {
    uintptr_t address;
    const uintptr_t *address_slot; /* NULL in the innermost */
    const char *sp, *fp;
    const char *const *fp_slot; /* where the callee saved `fp`, or NULL */
    uint32_t rule;
    bool needs_fp; /* the walk outward from here depends on it */
    uint64_t hash; /* of the stack from here outward */
};

/* A thread's stacks mostly differ only in their innermost frames. Checking that the others are
 * still there is several times faster than walking them, as no load waits for another. */
struct last_walk {
    struct level levels[WALK_MAX_FRAMES]; /* outermost first */
    size_t depth;
    unsigned generation;
};
static __attribute__((tls_model("initial-exec"))) _Thread_local struct last_walk last;
static _Atomic unsigned generation;

/** Moves to the caller, or gives false. */
static inline bool step_out(const struct level *from, struct level *to)
{
    uint32_t rule = from->rule;
    const char *top = (rule & RULE_FROM_FP ? from->fp : from->sp) + rule_top(rule);
    if (!(rule & RULE_GOES_ON) || (uintptr_t)top - (uintptr_t)from->sp - 1 >= MAX_FRAME_BYTES)
        return false;
    unsigned saved = rule_saved_fp(rule);
    to->fp_slot = saved ? (const char *const *)top - saved : NULL;
    to->fp = saved ? *to->fp_slot : rule & RULE_LOSES_FP ? NULL : from->fp;
    to->address_slot = (const uintptr_t *)top - rule_saved_return(rule);
    to->address = rule_plain_address(*to->address_slot);
    to->sp = top;
    return to->address;
}

/** The first remembered level, from `index` outward, that no longer holds; or -1. */
static inline int first_change(int index)
{
    for (; index >= 0; index--) {
        const struct level *level = &last.levels[index];
        if (rule_plain_address(*level->address_slot) != level->address ||
            (level->needs_fp && level->fp_slot && *level->fp_slot != level->fp))
            break;
    }
    return index;
}

/** Walks until it joins the last walk. Returns how many levels it shares with that. */
static inline size_t walk_fresh(struct level *fresh, size_t *count)
{
    int known = last.generation == generation ? (int)last.depth - 1 : -1;
    *count = 0;
    for (struct level *level = fresh;; level++) {
        while (known >= 0 && last.levels[known].sp < level->sp)
            known--;
        struct level *old = &last.levels[known < 0 ? 0 : known];
        if (known >= 0 && old->sp == level->sp && old->address == level->address &&
            (!old->needs_fp || old->fp == level->fp) && *count + known < WALK_MAX_FRAMES) {
            int changed = first_change(known - 1);
            if (changed < 0) {
                old->address_slot = level->address_slot;
                old->fp_slot = level->fp_slot;
                return known + 1;
            }
            known = changed;
        }
        level->rule = rule_for(level->address);
        if (++*count == WALK_MAX_FRAMES || !step_out(level, level + 1))
            return 0;
    }
}

uint64_t walk_stack(const struct frame *frame, struct walk *walk)
{
    struct level fresh[WALK_MAX_FRAMES];
    fresh[0] = (struct level){
        .address = frame->return_address, .sp = rule_top_of(frame), .fp = frame->caller_frame};
    unsigned current = generation;
    size_t count, depth = walk_fresh(fresh, &count);
    bool is_cut = count == WALK_MAX_FRAMES;
    uint64_t hash = depth ? last.levels[depth - 1].hash : 0;
    bool needs_fp = depth && last.levels[depth - 1].needs_fp;
    while (count--) {
        struct level *level = &last.levels[depth++];
        *level = fresh[count];
        bool saves_fp = rule_saved_fp(level->rule);
        level->needs_fp = needs_fp = (level->rule & RULE_FROM_FP) | (needs_fp & !saves_fp);
        level->hash = hash = walk_extend(hash, level->address);
    }
    last.depth = is_cut ? 0 : depth;
    last.generation = current;
    for (size_t i = 0; walk && i < depth; i++)
        walk->addresses[i] = last.levels[i].address;
    if (walk)
        walk->depth = depth;
    return hash;
}

void walk_forget(void)
{
    for (size_t set = 0; set < 1 << SET_BITS; set++)
        if (rules[set][0])
            rules[set][0] = rules[set][1] = 0;
    generation++;
}

#else

uint64_t walk_stack(const struct frame *frame, struct walk *walk)
{
    if (walk)
        *walk = (struct walk){1, {frame->return_address}};
    return walk_extend(0, frame->return_address);
}

void walk_forget(void)
{
}

#endif
