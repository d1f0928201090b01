/* The code cache of one process: lays translations out, and links them to each other. */
#pragma once

#include "trace/x86/arenas.h"
#include "trace/x86/instrument.h"
#include "trace/x86/lookups.h"

struct cache {
    struct arenas arenas;
    struct blocks blocks;
    GPtrArray *counted;         /* struct block, by counter: a small loop's blocks have several */
    struct lookups *lookups;    /* NULL until the process has them */
    struct paged_table waiting; /* a mode and address to 1 + the index of a branch in `branches` */
    GArray *branches; /* the branches that leave the cache until their target is translated */
    bool ahead;       /* see cache_begin_ahead */
    bool focused;     /* see cache_focus */
    bool broken;      /* a write failed: what is in the process must not run */
};

void cache_init(struct cache *cache, struct image *image, struct core *core,
                struct injector injector);
void cache_deinit(struct cache *cache);

/** Forgets every translation. */
void cache_flush(struct cache *cache);

/** Whether it should be flushed to make room. */
bool cache_is_crowded(const struct cache *cache);

/** Gives the process the memory for translations of `pc`, unless that cannot be translated. Only
 * this needs the tracee held: the rest may be done while the process runs its own code. */
bool cache_map(struct cache *cache, uint64_t pc);

/** The same for every module that is loaded, without reading any of them. */
bool cache_map_all(struct cache *cache, uint64_t pc);

/** The address that runs `pc` in a mode, translated if need be; 0 if it cannot be. With
 * `looked_up`, later indirect branches find it too. */
uint64_t cache_enter(struct cache *cache, uint64_t pc, enum mode mode, bool looked_up);

/** From now until a flush, there is one way through the cache: enter it in MODE_COUNT, and the
 * blocks that are prepared for logging run in MODE_TIME instead. */
void cache_focus(struct cache *cache);

/** Translates these blocks for both logging modes, ahead of need. Reorders them. */
void cache_prepare_logging(struct cache *cache, GPtrArray *blocks);

/** Between these no thread may run in the cache, and changes to the lookup tables are gathered into
 * a few large writes. */
void cache_begin_ahead(struct cache *cache);
void cache_end_ahead(struct cache *cache);

/** Code that goes into one arena in one write. */
struct batch {
    struct cache *cache;
    struct arena *arena;
    struct instrumenter in;
    GPtrArray *placed; /* struct block */
};

/** For a translator with a layout of its own. Committing links the batch to the rest, both ways. */
struct batch cache_begin(struct cache *cache, struct arena *arena);
void cache_commit(struct batch *batch);
