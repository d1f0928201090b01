#include "store.h"

#include "base/clock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HASH_SIZE = 2 * BOARD_REGIONS,
    // Up to here, a thread that has exited keeps its own row in the results.
    UNSHARED_SLOTS = 256,
    RECORDER_LAG_NS = 200000000,
};

/** The kernel reports an executable mapping to the recorder. */
static void *announce(int fd)
{
    return mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
}

static void create_file(struct store *store)
{
    int first = memfd_create(BOARD_FILE, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (first < 0)
        return;
    // A program that runs with stdout closed must not print into it.
    int fd = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    // Growing a file past this limit raises a signal.
    struct rlimit limit;
    bool fits = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= BOARD_FILE_SIZE;
    struct stat file;
    if (fd >= 0 && fits && ftruncate(fd, BOARD_FILE_SIZE) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0 && fstat(fd, &file) == 0) {
        store->fd = fd;
        store->inode = file.st_ino;
    } else if (fd >= 0) {
        // Told of a board that it cannot read, the recorder says that regions are missing.
        store->announcement = announce(fd);
        close(fd);
    }
}

/** A daemon may have closed the descriptor, and opened something else in its place. */
static bool has_file(const struct store *store)
{
    struct stat file;
    return store->fd >= 0 && fstat(store->fd, &file) == 0 && file.st_ino == store->inode &&
           file.st_size == BOARD_FILE_SIZE;
}

static void *map_part(const struct store *store, size_t offset)
{
    bool shared = has_file(store);
    void *part = mmap(NULL, BOARD_SLOT_SIZE, PROT_READ | PROT_WRITE,
                      shared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, shared ? store->fd : -1,
                      shared ? (off_t)offset : 0);
    return part == MAP_FAILED ? NULL : part;
}

bool store_init(struct store *store, const struct plan *plan)
{
    store->fd = -1;
    store->announcement = MAP_FAILED;
    create_file(store);
    struct board *board = store->board = map_part(store, 0);
    if (!board) {
        store_disown(store);
        return false;
    }
    board->version = BOARD_VERSION;
    board->pid = getpid();
    board->created = clock_now();
    board->region_count = 1;
    board->event_count = plan->count;
    for (unsigned i = 0; i < plan->count; i++)
        memcpy(board->events[i], plan->events[i].name, BOARD_NAME_SIZE);
    if (store->fd >= 0)
        store->announcement = announce(store->fd);
    return true;
}

void store_disown(struct store *store)
{
    for (unsigned i = 0; i < BOARD_THREADS && store->slots[i]; i++)
        munmap(store->slots[i], BOARD_SLOT_SIZE);
    if (store->announcement != MAP_FAILED)
        munmap(store->announcement, 1);
    if (has_file(store))
        close(store->fd);
    memset(store, 0, sizeof *store);
}

/** The place of a region in the hash table, or else the empty one that it would take. */
static uint32_t probe(const struct store *store, uint32_t parent, const char *name,
                      uint32_t *region)
{
    uint32_t hash = parent;
    for (const char *at = name; *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    for (hash = hash * 2654435761U >> 16;; hash++) {
        *region = store->children[hash % HASH_SIZE];
        const struct board_region *found = &store->board->regions[*region];
        if (!*region || (found->parent == parent && strcmp(found->name, name) == 0))
            return hash % HASH_SIZE;
    }
}

uint32_t store_find_child(const struct store *store, uint32_t parent, const char *name)
{
    uint32_t region;
    probe(store, parent, name, &region);
    return region;
}

uint32_t store_add_child(struct store *store, uint32_t parent, const char *name)
{
    struct board *board = store->board;
    uint32_t region, place = probe(store, parent, name, &region);
    if (region || board->region_count == BOARD_REGIONS)
        return region;
    region = board->region_count;
    board->regions[region].parent = parent;
    memcpy(board->regions[region].name, name, strnlen(name, BOARD_NAME_SIZE - 1));
    board->region_count++;
    store->children[place] = region;
    return region;
}

/** The slot whose thread exited first, if it is time to use one again; or -1. */
static int find_spare(const struct board *board)
{
    int spare = -1;
    uint64_t limit = clock_now() - (board->thread_count < BOARD_THREADS ? RECORDER_LAG_NS : 0);
    for (unsigned i = 0; board->thread_count >= UNSHARED_SLOTS && i < board->thread_count; i++) {
        if (board->threads[i].ended && board->threads[i].ended <= limit) {
            limit = board->threads[i].ended;
            spare = (int)i;
        }
    }
    return spare;
}

static void vacate(struct board *board, struct board_slot *slot)
{
    for (uint32_t region = 1; region < board->region_count; region++) {
        struct board_totals totals = slot->totals[region];
        slot->totals[region] = (struct board_totals){0};
        board_totals_add(&board->earlier[region], &totals);
    }
    slot->mark_count = 0;
}

int store_add_thread(struct store *store)
{
    struct board *board = store->board;
    struct board_thread thread = {.tid = gettid(), .began = clock_now()};
    int index = find_spare(board);
    if (index >= 0) {
        vacate(board, store->slots[index]);
        thread.hidden = board->threads[index].hidden;
        board->threads[index] = thread;
        return index;
    }
    index = (int)board->thread_count;
    if (index == BOARD_THREADS ||
        !(store->slots[index] = map_part(store, board_slot_offset(index))))
        return -1;
    thread.hidden = !has_file(store);
    board->threads[index] = thread;
    board->thread_count++;
    return index;
}

struct board_totals store_totals(const struct store *store, uint32_t region, int thread)
{
    if (thread >= 0)
        return store->slots[thread]->totals[region];
    struct board_totals sum = store->board->earlier[region];
    for (unsigned i = 0; i < store->board->thread_count; i++)
        board_totals_add(&sum, &store->slots[i]->totals[region]);
    return sum;
}

static bool has_path(const struct board *board, uint32_t region, const char *path, size_t length)
{
    const struct board_region *at = &board->regions[region];
    size_t own = strlen(at->name);
    if (own > length || memcmp(path + length - own, at->name, own) != 0)
        return false;
    length -= own;
    return at->parent
               ? length && path[length - 1] == '/' && has_path(board, at->parent, path, length - 1)
               : !length;
}

bool store_totals_named(const struct store *store, const char *query, int thread,
                        struct board_totals *totals)
{
    const struct board *board = store->board;
    // A region inside another that is counted, as by recursion, must not count again.
    bool counted[BOARD_REGIONS] = {false}, any = false;
    *totals = (struct board_totals){0};
    for (uint32_t region = 1; region < board->region_count; region++) {
        counted[region] = counted[board->regions[region].parent];
        if (counted[region] || (strcmp(board->regions[region].name, query) != 0 &&
                                !has_path(board, region, query, strlen(query))))
            continue;
        struct board_totals more = store_totals(store, region, thread);
        board_totals_add(totals, &more);
        counted[region] = any = true;
    }
    return any;
}
