#include "trace/image.h"

#include "process/pristine.h"

#include <linux/rseq.h>
#include <string.h>

enum {
    PAGE = 4096,
    SCAN_CHUNK = 1 << 18,
    LONGEST_INSTRUCTION = 15,
    USUAL_RSEQ_SIGNATURE = 0x53053053,
};

struct library {
    struct range code;
    struct witness witness;
};

void image_init(struct image *image, const struct memory *memory)
{
    *image = (struct image){
        .memory = memory,
        .began = time(NULL),
        .rseq_signature = USUAL_RSEQ_SIGNATURE,
        .libraries = g_array_new(false, false, sizeof(struct library)),
        .sequences = g_array_new(false, false, sizeof(struct range)),
        .unstable = g_array_new(false, false, sizeof(struct range)),
    };
}

static void drop_copies(struct image *image)
{
    uint64_t address, copy;
    for (size_t at = 0; table_next(&image->pages, &at, &address, &copy);)
        g_free((void *)(uintptr_t)copy);
    table_deinit(&image->pages);
    table_deinit(&image->pristine);
    table_deinit(&image->scanned);
    g_array_set_size(image->libraries, 0);
    g_array_set_size(image->sequences, 0);
}

void image_deinit(struct image *image)
{
    drop_copies(image);
    g_array_unref(image->libraries);
    g_array_unref(image->sequences);
    g_array_unref(image->unstable);
    regions_deinit(&image->regions);
}

static bool ranges_hold(const GArray *ranges, uint64_t address)
{
    for (unsigned i = 0; i < ranges->len; i++) {
        const struct range *range = &g_array_index(ranges, struct range, i);
        if (address >= range->start && address < range->end)
            return true;
    }
    return false;
}

static bool is_fixed_code(const struct region *region)
{
    if (!region || !region->executable || !region->readable || region->writable || region->shared)
        return false;
    // Generators of code write to a memory file through a second mapping.
    return strcmp(region->path, "[vdso]") == 0 ||
           (region->inode && !g_str_has_prefix(region->path, "/memfd:") &&
            !g_str_has_prefix(region->path, "/dev/zero"));
}

struct check {
    struct image *image;
    const struct regions *regions;
    GHashTable *pristine; /* by region: its pristine pages, or NULL */
};

static bool is_pristine(struct check *check, const struct region *region, uint64_t address)
{
    void *pages;
    if (!g_hash_table_lookup_extended(check->pristine, region, NULL, &pages)) {
        const struct region *was = regions_find(&check->image->regions, address);
        bool same = was && was->offset == region->offset && was->start == region->start &&
                    was->end == region->end && was->inode == region->inode &&
                    strcmp(was->path, region->path) == 0;
        // File times are coarse, so one that changed just before the first copy is not trusted.
        pages = same ? pristine_pages(check->regions, region, check->image->began - 1) : NULL;
        g_hash_table_insert(check->pristine, (void *)region, pages);
    }
    return pages && ((const bool *)pages)[(address - region->start) / PAGE];
}

/* Comparing a large program's pages would take longer than the burst. */
static bool page_stands(struct check *check, uint64_t address, const uint8_t *copy)
{
    const struct region *region = regions_find(check->regions, address);
    if (!is_fixed_code(region))
        return false;
    uint64_t *pristine = table_at(&check->image->pristine, address);
    bool was_pristine = *pristine;
    *pristine = is_pristine(check, region, address);
    uint8_t now[PAGE];
    return (was_pristine && *pristine) ||
           (memory_read(check->image->memory, address, now, PAGE) && memcmp(now, copy, PAGE) == 0);
}

/** A private mapping shows what is written to its file through a shared one. */
static void mark_aliases_writable(struct regions *regions)
{
    struct table written = {0};
    for (size_t i = 0; i < regions->count; i++)
        if (regions->all[i].shared && regions->all[i].writable)
            *table_at(&written, regions->all[i].inode) = true;
    for (size_t i = 0; written.count && i < regions->count; i++)
        if (regions->all[i].executable && regions->all[i].inode)
            regions->all[i].writable |= table_get(&written, regions->all[i].inode);
    table_deinit(&written);
}

/** Whether what translation took for granted about the process is still so. */
static bool update_premises(struct image *image, bool threaded, uint32_t rseq_signature)
{
    bool hold = (image->threaded || !threaded) &&
                (!rseq_signature || rseq_signature == image->rseq_signature);
    image->threaded |= threaded;
    image->rseq_signature = rseq_signature ? rseq_signature : image->rseq_signature;
    for (unsigned i = 0; hold && i < image->libraries->len; i++)
        hold = witness_holds(image->memory,
                             g_array_index(image->libraries, struct library, i).witness);
    return hold || !image->scanned.count;
}

bool image_refresh(struct image *image, struct regions *regions, bool threaded,
                   uint32_t rseq_signature)
{
    mark_aliases_writable(regions);
    g_autoptr(GHashTable) pristine = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct check check = {image, regions, pristine};
    bool stands = update_premises(image, threaded, rseq_signature);
    uint64_t address, copy;
    for (size_t at = 0; table_next(&image->pages, &at, &address, &copy);) {
        if (page_stands(&check, address, (uint8_t *)(uintptr_t)copy))
            continue;
        stands = false;
        const struct region *was = regions_find(&image->regions, address);
        if (threaded && was && !ranges_hold(image->unstable, address))
            g_array_append_val(image->unstable, ((struct range){was->start, was->end}));
    }
    if (!stands)
        drop_copies(image);
    regions_deinit(&image->regions);
    image->regions = *regions;
    *regions = (struct regions){0};
    return stands;
}

/** Whether the kernel would take this as the descriptor of a restartable sequence in `code`. */
static bool describes_sequence(const struct image *image, const struct rseq_cs *descriptor,
                               const struct region *code)
{
    uint32_t signature;
    return descriptor->version == 0 && descriptor->start_ip >= code->start &&
           descriptor->start_ip < code->end &&
           descriptor->post_commit_offset <= code->end - descriptor->start_ip &&
           memory_read(image->memory, descriptor->abort_ip - sizeof signature, &signature,
                       sizeof signature) &&
           signature == image->rseq_signature;
}

static void scan_data(struct image *image, const struct region *data, const struct region *code)
{
    g_autofree uint8_t *chunk = g_malloc(SCAN_CHUNK);
    for (uint64_t at = data->start; at < data->end; at += SCAN_CHUNK) {
        size_t size = MIN(SCAN_CHUNK, data->end - at);
        if (!memory_read(image->memory, at, chunk, size))
            return;
        for (size_t i = 0; i < size; i += sizeof(struct rseq_cs)) {
            struct rseq_cs descriptor;
            memcpy(&descriptor, chunk + i, sizeof descriptor);
            if (!describes_sequence(image, &descriptor, code))
                continue;
            // The instruction before it names it to the kernel, which forgets that if it preempts
            // the thread anywhere but inside.
            struct range range = {descriptor.start_ip - LONGEST_INSTRUCTION,
                                  descriptor.start_ip + descriptor.post_commit_offset};
            g_array_append_val(image->sequences, range);
        }
    }
}

/* The kernel aborts a restartable sequence only at its own address, so a copy would lose updates.
 * The section that lists them is optional, but each has an aligned descriptor in its file's data.
 */
static void find_sequences(struct image *image, const struct region *code)
{
    for (size_t i = 0; code->inode && i < image->regions.count; i++) {
        const struct region *data = &image->regions.all[i];
        if (data->inode == code->inode && data->readable && !data->executable)
            scan_data(image, data, code);
    }
}

static const struct library *library_at(const struct image *image, uint64_t address)
{
    for (unsigned i = 0; i < image->libraries->len; i++) {
        const struct library *library = &g_array_index(image->libraries, struct library, i);
        if (address >= library->code.start && address < library->code.end)
            return library;
    }
    return NULL;
}

static bool lacks_witness(const struct image *image, uint64_t address)
{
    const struct library *library = library_at(image, address);
    return library && !library->witness.address;
}

/** Learns, once, what must be known of a region before any of it is translated. */
static void survey(struct image *image, const struct region *code)
{
    uint64_t identity = table_hash(code->inode) + code->end;
    uint64_t *scanned = table_at(&image->scanned, code->start);
    if (*scanned == identity)
        return;
    *scanned = identity;
    find_sequences(image, code);
    if (image->threaded && witness_is_needed(&image->regions, code)) {
        struct library library = {{code->start, code->end},
                                  witness_find(image->memory, &image->regions, code)};
        g_array_prepend_val(image->libraries, library);
    }
}

/** Not as the argument with which glibc registers each thread: mov r10d, signature. */
static bool bears_signature(const uint8_t *copy, uint32_t signature)
{
    static const uint8_t as_argument[] = {0x41, 0xba};
    const uint8_t *at = copy, *end = at + PAGE;
    for (; (at = memmem(at, (size_t)(end - at), &signature, sizeof signature)); at++)
        if (at < copy + sizeof as_argument ||
            memcmp(at - sizeof as_argument, as_argument, sizeof as_argument) != 0)
            return true;
    return false;
}

/** The copy of a page of fixed code, or NULL. */
static const uint8_t *page_at(struct image *image, uint64_t address)
{
    uint64_t known = table_get(&image->pages, address);
    if (known)
        return (const uint8_t *)(uintptr_t)known;
    const struct region *region = regions_find(&image->regions, address);
    if (!is_fixed_code(region) || ranges_hold(image->unstable, address))
        return NULL;
    g_autofree uint8_t *copy = g_malloc(PAGE);
    survey(image, region);
    if (lacks_witness(image, address) || !memory_read(image->memory, address, copy, PAGE))
        return NULL;
    // A descriptor can also be built at run time. Its abort handler still bears the signature.
    if (bears_signature(copy, image->rseq_signature))
        g_array_append_val(image->sequences, ((struct range){address, address + PAGE}));
    *table_at(&image->pages, address) = (uintptr_t)copy;
    return g_steal_pointer(&copy);
}

const uint8_t *image_peek(struct image *image, uint64_t address, size_t size)
{
    size_t offset = address % PAGE;
    const uint8_t *page = offset + size <= PAGE ? page_at(image, address - offset) : NULL;
    return page && !ranges_hold(image->sequences, address) ? page + offset : NULL;
}

size_t image_fetch(struct image *image, uint64_t address, uint8_t *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        size_t offset = (address + done) % PAGE, part = MIN(size - done, PAGE - offset);
        const uint8_t *page = page_at(image, address + done - offset);
        if (!page)
            break;
        memcpy(bytes + done, page + offset, part);
        done += part;
    }
    return ranges_hold(image->sequences, address) ? 0 : done;
}

struct witness image_witness(const struct image *image, uint64_t address)
{
    const struct library *library = library_at(image, address);
    return library ? library->witness : (struct witness){0};
}

const char *image_objection(const struct image *image, uint64_t address)
{
    if (!is_fixed_code(regions_find(&image->regions, address)))
        return "it is generated at run time, or writable";
    if (ranges_hold(image->unstable, address))
        return "it changes or is unloaded while other threads run";
    if (lacks_witness(image, address))
        return "another thread could unload it, and it has no build ID to tell by";
    return ranges_hold(image->sequences, address) ? "it has restartable sequences" : NULL;
}
