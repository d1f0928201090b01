#include "process/regions.h"

#include <stdlib.h>
#include <string.h>

/* Where AddressSanitizer's shadow and LeakSanitizer's heap begin, even when linked statically. They
 * go on for terabytes, unlike what a program maps there for itself. */
static const uint64_t TERABYTE = (uint64_t)1 << 40;
static const uint64_t SANITIZER_AREAS[] = {0x7fff7000, 0x500000000000, 0x600000000000};

/* "start-end rwxp offset major:minor inode   path" */
static bool parse_region(char *line, struct region *out)
{
    char *at;
    out->start = strtoull(line, &at, 16);
    if (*at != '-')
        return false;
    out->end = strtoull(at + 1, &at, 16);
    if (strnlen(at, 6) < 6)
        return false;
    out->readable = at[1] == 'r';
    out->writable = at[2] == 'w';
    out->executable = at[3] == 'x';
    out->shared = at[4] == 's';
    out->offset = strtoull(at + 6, &at, 16);
    at += strspn(at, " ");
    out->inode = strtoull(at + strcspn(at, " "), &at, 10);
    out->path = at + strspn(at, " ");
    return true;
}

bool regions_init(struct regions *regions, const struct host *host, pid_t tid)
{
    *regions = (struct regions){.tid = tid, .text = host_read(host, "/proc/%d/maps", tid)};
    GArray *all = g_array_new(false, false, sizeof(struct region));
    for (char *rest = regions->text, *line; (line = strsep(&rest, "\n"));) {
        struct region region;
        if (parse_region(line, &region))
            g_array_append_val(all, region);
    }
    regions->count = all->len;
    regions->all = (struct region *)g_array_free(all, false);
    if (!regions->count)
        regions_deinit(regions);
    return regions->count;
}

void regions_deinit(struct regions *regions)
{
    g_free(regions->all);
    g_free(regions->text);
    *regions = (struct regions){0};
}

struct regions regions_copy(const struct regions *regions)
{
    size_t size = 0;
    for (size_t i = 0; i < regions->count; i++)
        size += strlen(regions->all[i].path) + 1;
    struct regions copy = {regions->tid,
                           g_memdup2(regions->all, regions->count * sizeof *regions->all),
                           regions->count, g_malloc(size)};
    char *next = copy.text;
    for (size_t i = 0; i < copy.count; i++) {
        copy.all[i].path = next;
        next = g_stpcpy(next, regions->all[i].path) + 1;
    }
    return copy;
}

static int compare_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct region *region = element;
    return address < region->start ? -1 : address >= region->end;
}

const struct region *regions_find(const struct regions *regions, uint64_t address)
{
    if (!regions->count)
        return NULL;
    return bsearch(&address, regions->all, regions->count, sizeof *regions->all, compare_address);
}

const struct region *regions_named(const struct regions *regions, const char *text)
{
    for (size_t i = 0; i < regions->count; i++)
        if (strstr(regions->all[i].path, text))
            return &regions->all[i];
    return NULL;
}

bool regions_show_sanitizer(const struct regions *regions)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SANITIZER_AREAS); i++) {
        const struct region *area = regions_find(regions, SANITIZER_AREAS[i]);
        if (area && area->start == SANITIZER_AREAS[i] &&
            regions_find(regions, area->start + TERABYTE))
            return true;
    }
    for (size_t i = 0; i < regions->count; i++)
        if (strstr(regions->all[i].path, "san") &&
            g_regex_match_simple("/lib((a|hwa|l|t|ub)san\\.so|clang_rt\\.\\w*san)[^/]*$",
                                 regions->all[i].path, 0, 0))
            return true;
    return false;
}
