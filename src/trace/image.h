/* A process's code as the translator saw it: which of it may be translated, copies of the pages
 * that were, and whether they still stand. */
#pragma once

#include "base/table.h"
#include "trace/witness.h"

struct range {
    uint64_t start, end;
};

struct image {
    const struct memory *memory;
    struct regions regions;
    time_t began;
    uint32_t rseq_signature;
    bool threaded;
    struct table pages;    /* address to a copy */
    struct table pristine; /* address to whether, when last compared, it was the file's own */
    struct table scanned;  /* starts of the regions that have been surveyed */
    GArray *libraries;     /* struct library: code that another thread could unload */
    GArray *sequences;     /* struct range: restartable sequences */
    GArray *unstable;      /* struct range: code that changed under other threads' feet */
};

void image_init(struct image *image, const struct memory *memory);
void image_deinit(struct image *image);

/** Takes over the process's present regions. False when copied code has changed or gone: the
 * copies are then dropped, and so must be all that was made from them. With `threaded`, code that
 * changed once is never offered again, since it could change during a burst. `rseq_signature` is 0
 * if the thread has none. */
bool image_refresh(struct image *image, struct regions *regions, bool threaded,
                   uint32_t rseq_signature);

/** Copies up to `size` bytes of code, and returns how many. None where translating is not safe:
 * code that is writable, shared or not from a file, or a restartable sequence. */
size_t image_fetch(struct image *image, uint64_t address, uint8_t *bytes, size_t size);

/** The same bytes in place, if one page offers them all; else NULL. */
const uint8_t *image_peek(struct image *image, uint64_t address, size_t size);

/** The witness for code that has been fetched, if it needs one. */
struct witness image_witness(const struct image *image, uint64_t address);

/** Why the code at an address is not offered, or NULL if it is. */
const char *image_objection(const struct image *image, uint64_t address);
