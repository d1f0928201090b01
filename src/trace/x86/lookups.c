#include "trace/x86/lookups.h"

#include <string.h>

enum {
    SLOTS = MODES * LOOKUP_ENTRIES,
    SLOTS_IN_PAGE = 512, /* a write costs as much as copying a page */
    PAGES = SLOTS / SLOTS_IN_PAGE,
};

struct lookups {
    uint64_t slots[SLOTS];
    bool changed[PAGES];
};

struct lookups *lookups_create(uint64_t miss)
{
    struct lookups *lookups = g_new(struct lookups, 1);
    for (size_t i = 0; i < SLOTS; i++)
        lookups->slots[i] = miss;
    memset(lookups->changed, true, sizeof lookups->changed);
    return lookups;
}

uint64_t lookups_push(struct lookups *lookups, enum mode mode, uint64_t address, uint64_t entry)
{
    size_t slot = (size_t)mode * LOOKUP_ENTRIES + address % LOOKUP_ENTRIES;
    uint64_t former = lookups->slots[slot];
    lookups->slots[slot] = entry;
    lookups->changed[slot / SLOTS_IN_PAGE] = true;
    return former;
}

bool lookups_write(struct lookups *lookups, const struct arenas *arenas)
{
    const size_t page_bytes = SLOTS_IN_PAGE * sizeof *lookups->slots;
    for (size_t first = 0, end = 0; first < PAGES; first = ++end) {
        while (end < PAGES && lookups->changed[end])
            lookups->changed[end++] = false;
        if (end > first &&
            !arenas_write(arenas, CONTROL(lookup) + (int32_t)(first * page_bytes),
                          lookups->slots + first * SLOTS_IN_PAGE, (end - first) * page_bytes))
            return false;
    }
    return true;
}
