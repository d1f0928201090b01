#include "profile/branch_paths.h"

#include "profile/profile.h"

enum {
    MOST_PATHS = 200000,
    MOST_RUNS = 32,
    MOST_FRAMES = 16
};

/** A function that has been entered, and the path that it is on. */
struct frame {
    const struct profile_function *function;
    bool whole; /* the path's start was seen, and all of it since */
    bool untimed;
    uint64_t cycles;
    size_t run_count;
    struct location_run runs[MOST_RUNS];
};

struct walk {
    GHashTable *paths;
    const struct profile *profile;
    size_t depth;
    struct frame frames[MOST_FRAMES];
};

static unsigned hash_path(const void *key)
{
    const struct branch_path *path = key;
    uint64_t hash = 0;
    for (size_t i = 0; i < path->run_count; i++)
        hash = table_hash(hash + ((uint64_t)path->runs[i].first << 32 | path->runs[i].last));
    return (unsigned)hash;
}

static gboolean same_path(const void *left, const void *right)
{
    const struct branch_path *a = left, *b = right;
    return a->run_count == b->run_count &&
           memcmp(a->runs, b->runs, a->run_count * sizeof *a->runs) == 0;
}

static void path_destroy(void *path)
{
    g_free((void *)((struct branch_path *)path)->runs);
    g_free(path);
}

GHashTable *branch_paths_create(void)
{
    return g_hash_table_new_full(hash_path, same_path, path_destroy, NULL);
}

/** `next` is where the branch that ends it goes. */
static void count_path(GHashTable *paths, const struct frame *frame, uint32_t next)
{
    struct branch_path key = {frame->runs, .run_count = frame->run_count};
    if (!frame->whole)
        return;
    struct branch_path *path = g_hash_table_lookup(paths, &key);
    if (!path && g_hash_table_size(paths) == MOST_PATHS)
        return;
    if (!path) {
        key.runs = g_memdup2(frame->runs, key.run_count * sizeof *key.runs);
        g_hash_table_add(paths, path = g_memdup2(&key, sizeof key));
    }
    path->count++;
    path->repeats += next == path->runs->first;
    path->timed += !frame->untimed;
    path->cycles += frame->untimed ? 0 : frame->cycles;
}

static void begin(struct frame *frame, const struct profile_function *function, bool whole)
{
    frame->function = function;
    frame->whole = whole && function->size;
    frame->untimed = false;
    frame->cycles = frame->run_count = 0;
}

static void add_run(const struct walk *walk, struct frame *frame, uint32_t first,
                    const struct branch_record *record)
{
    const struct profile_location *last = profile_location_at(walk->profile, record->from);
    frame->whole &= last->function == frame->function && frame->run_count < MOST_RUNS &&
                    profile_location_at(walk->profile, first)->address <= last->address;
    if (frame->whole)
        frame->runs[frame->run_count++] = (struct location_run){first, record->from};
    frame->untimed |= !record->cycles;
    frame->cycles += record->cycles;
}

/* A branch to another function's entry is taken for a call, and to its middle for a return. */
static void follow(struct walk *walk, const struct branch_record *record)
{
    const struct profile_location *from = profile_location_at(walk->profile, record->from);
    const struct profile_location *to = profile_location_at(walk->profile, record->to);
    struct frame *frame = &walk->frames[walk->depth];
    if (to->function == from->function) {
        if (to->address <= from->address) {
            count_path(walk->paths, frame, record->to);
            begin(frame, to->function, true);
        }
    } else if (to->address == to->function->address) {
        walk->depth = (walk->depth + 1) % MOST_FRAMES;
        begin(&walk->frames[walk->depth], to->function, true);
    } else {
        count_path(walk->paths, frame, 0);
        // Functions that left by a jump do not return.
        while (walk->depth && walk->frames[walk->depth].function != to->function)
            walk->depth--;
        if (walk->frames[walk->depth].function != to->function)
            begin(walk->frames, to->function, false);
    }
}

void branch_paths_take(GHashTable *paths, const struct profile *profile,
                       const struct event_branches *event)
{
    struct walk walk;
    walk.paths = paths;
    walk.profile = profile;
    walk.depth = 0;
    for (size_t i = event->count; i--;) {
        const struct branch_record *record = &event->records[i];
        if (i + 1 == event->count)
            begin(walk.frames, profile_function_at(walk.profile, record->from), false);
        else
            add_run(&walk, &walk.frames[walk.depth], record[1].to, record);
        follow(&walk, record);
    }
}
