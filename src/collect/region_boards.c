#include "collect/region_boards.h"

#include "base/table.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define BOARD_PATH "/memfd:" BOARD_FILE

enum {
    SWEEP_INTERVAL_NS = 250000000,
    MAX_REMEMBERED_TIDS = 1 << 16
};

struct followed {
    const struct board *board; /* NULL if it could not be read */
    uint32_t pid;
    ino_t inode;
    uint64_t announced, until;
    bool gone;                     /* as of the last sweep */
    GArray *ids;                   /* uint32_t, by the board's index */
    struct board_totals *baseline; /* by that index, or NULL */
    uint32_t baseline_count;
    struct table inner_tids; /* for a process in another pid namespace */
};

struct region_boards {
    const struct host *host;
    struct region_listener listener;
    uint64_t start_time, sweep_time;
    GHashTable *by_pid;
    unsigned unread;
};

static const struct board_slot *slot_of(const struct board *board, uint32_t thread)
{
    return (const struct board_slot *)((const char *)board + board_slot_offset(thread));
}

static uint32_t count_threads(const struct board *board)
{
    uint32_t count = board->thread_count;
    return MIN(count, BOARD_THREADS);
}

static uint32_t count_regions(const struct board *board)
{
    uint32_t count = board->region_count;
    return MIN(count, BOARD_REGIONS);
}

static struct board_totals totals_of(const struct board *board, uint32_t region)
{
    struct board_totals sum = board->earlier[region];
    for (uint32_t i = 0; i < count_threads(board); i++)
        board_totals_add(&sum, &slot_of(board, i)->totals[region]);
    return sum;
}

static void subtract(struct board_totals *totals, const struct board_totals *before)
{
    totals->calls -= before->calls;
    totals->wall_ns -= before->wall_ns;
    for (unsigned i = 0; i < BOARD_EVENTS; i++) {
        totals->events[i].count -= before->events[i].count;
        totals->events[i].enabled_ns -= before->events[i].enabled_ns;
        totals->events[i].missed_ns -= before->events[i].missed_ns;
    }
}

static uint32_t id_of(struct region_boards *boards, struct followed *followed, uint32_t index)
{
    GArray *ids = followed->ids;
    while (ids->len <= index) {
        struct board_region region = followed->board->regions[ids->len];
        region.name[BOARD_NAME_SIZE - 1] = '\0';
        uint32_t parent =
            region.parent < ids->len ? g_array_index(ids, uint32_t, region.parent) : 0;
        uint32_t id = boards->listener.identify(boards->listener.context, parent, region.name);
        g_array_append_val(ids, id);
    }
    return g_array_index(ids, uint32_t, index);
}

static void hand_in_totals(struct region_boards *boards, struct followed *followed)
{
    const struct board *board = followed->board;
    unsigned event_count = board->event_count;
    event_count = MIN(event_count, BOARD_EVENTS);
    g_auto(GStrv) events = g_new0(char *, event_count + 1);
    for (unsigned i = 0; i < event_count; i++)
        events[i] = g_strndup(board->events[i], BOARD_NAME_SIZE - 1);
    for (uint32_t index = 1; index < count_regions(board); index++) {
        struct board_totals totals = totals_of(board, index);
        if (index < followed->baseline_count)
            subtract(&totals, &followed->baseline[index]);
        struct region_count counts[BOARD_EVENTS];
        for (unsigned i = 0; i < event_count; i++)
            counts[i] = (struct region_count){events[i], totals.events[i]};
        boards->listener.total(boards->listener.context,
                               &(struct event_region_totals){id_of(boards, followed, index),
                                                             totals.calls, totals.wall_ns, counts,
                                                             event_count});
    }
}

static void let_go(struct region_boards *boards, struct followed *followed)
{
    if (followed->board) {
        hand_in_totals(boards, followed);
        munmap((void *)followed->board, BOARD_FILE_SIZE);
    }
    g_array_unref(followed->ids);
    table_deinit(&followed->inner_tids);
    g_free(followed->baseline);
    g_free(followed);
}

struct region_boards *region_boards_create(const struct host *host, uint64_t start_time,
                                           const struct region_listener *listener)
{
    struct region_boards *boards = g_new(struct region_boards, 1);
    *boards =
        (struct region_boards){host, *listener, start_time, .by_pid = g_hash_table_new(NULL, NULL)};
    return boards;
}

/** Looks through the thread, since a process whose main thread has exited shows no files. */
static int open_board(const struct host *host, uint32_t tid)
{
    g_autofree char *path = g_strdup_printf("%s/proc/%u/fd", host->root, tid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *link = g_build_filename(path, name, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        if (target && g_str_has_prefix(target, BOARD_PATH))
            return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    }
    return -1;
}

/** In another time namespace, its marks are by a clock that is not ours. */
static bool shares_our_clock(const struct host *host, uint32_t tid)
{
    g_autofree char *theirs = host_read(host, "/proc/%u/timens_offsets", tid);
    g_autofree char *ours = host_read(host, "/proc/self/timens_offsets");
    return !theirs || !*theirs || !ours || g_str_equal(theirs, ours);
}

/** Only a file that cannot shrink is safe to map. */
static const struct board *map_board(int fd, off_t size)
{
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || size != BOARD_FILE_SIZE)
        return NULL;
    struct board *board = mmap(NULL, BOARD_FILE_SIZE, PROT_READ, MAP_SHARED, fd, 0);
    if (board == MAP_FAILED)
        return NULL;
    if (board->version == BOARD_VERSION)
        return board;
    munmap(board, BOARD_FILE_SIZE);
    return NULL;
}

static void take_baseline(struct followed *followed)
{
    followed->baseline_count = count_regions(followed->board);
    followed->baseline = g_new(struct board_totals, followed->baseline_count);
    for (uint32_t index = 0; index < followed->baseline_count; index++)
        followed->baseline[index] = totals_of(followed->board, index);
}

static void follow(struct region_boards *boards, const struct perf_record *record)
{
    struct followed *known = g_hash_table_lookup(boards->by_pid, GUINT_TO_POINTER(record->pid));
    AUTO_FD int fd = open_board(boards->host, record->tid);
    if (fd < 0)
        fd = open_board(boards->host, record->pid);
    struct stat file = {0};
    if (fd >= 0)
        fstat(fd, &file);
    if (known && known->inode == (file.st_ino ?: record->mapping.inode)) {
        known->announced = MAX(known->announced, record->time);
        known->until = UINT64_MAX;
        return;
    }
    if (known)
        let_go(boards, known);
    struct followed *followed = g_new(struct followed, 1);
    *followed = (struct followed){.pid = record->pid,
                                  .inode = file.st_ino,
                                  .announced = record->time,
                                  .until = UINT64_MAX,
                                  .ids = g_array_new(false, true, sizeof(uint32_t))};
    g_array_set_size(followed->ids, 1);
    if (shares_our_clock(boards->host, record->tid))
        followed->board = map_board(fd, file.st_size);
    boards->unread += !followed->board;
    if (followed->board && followed->board->created < boards->start_time)
        take_baseline(followed);
    g_hash_table_insert(boards->by_pid, GUINT_TO_POINTER(record->pid), followed);
}

void region_boards_observe(struct region_boards *boards, const struct perf_record *record)
{
    if (record->type == PERF_RECORD_MMAP2 && g_str_has_prefix(record->mapping.path, BOARD_PATH))
        follow(boards, record);
    if (record->type != PERF_RECORD_COMM || !record->comm.exec)
        return;
    struct followed *known = g_hash_table_lookup(boards->by_pid, GUINT_TO_POINTER(record->pid));
    if (known && record->time > known->announced)
        known->until = MIN(known->until, record->time);
}

/** The id that a thread knows itself by, or 0. */
static uint32_t inner_tid(const struct host *host, struct followed *followed, uint32_t tid)
{
    if (followed->board->pid == followed->pid)
        return tid;
    if (followed->inner_tids.count > MAX_REMEMBERED_TIDS)
        table_clear(&followed->inner_tids);
    uint64_t *inner = table_at(&followed->inner_tids, tid);
    g_autofree char *status = *inner ? NULL : host_read(host, "/proc/%u/status", tid);
    char *at = status ? strstr(status, "\nNSpid:") : NULL;
    for (at = at ? strchr(at, '\t') : NULL; at && *at == '\t';)
        *inner = g_ascii_strtoull(at, &at, 10);
    return (uint32_t)*inner;
}

/** False if it cannot be told. */
static bool find_index(const struct board *board, uint32_t tid, uint64_t time, uint32_t *index)
{
    for (uint32_t i = 0; i < count_threads(board); i++) {
        struct board_thread thread = board->threads[i];
        if (thread.tid == tid && thread.began <= time && (!thread.ended || time < thread.ended))
            return !thread.hidden && board_region_at(slot_of(board, i), time, index) &&
                   *index < count_regions(board);
    }
    *index = 0;
    return tid;
}

uint32_t region_boards_locate(struct region_boards *boards, uint32_t pid, uint32_t tid,
                              uint64_t time)
{
    struct followed *followed = g_hash_table_lookup(boards->by_pid, GUINT_TO_POINTER(pid));
    if (!followed || time >= followed->until || (!followed->board && time < followed->announced))
        return 0;
    uint32_t index;
    return followed->board &&
                   find_index(followed->board, inner_tid(boards->host, followed, tid), time, &index)
               ? id_of(boards, followed, index)
               : boards->listener.identify(boards->listener.context, 0, REGION_UNKNOWN);
}

void region_boards_sweep(struct region_boards *boards, uint64_t now)
{
    if (now < boards->sweep_time)
        return;
    boards->sweep_time = now + SWEEP_INTERVAL_NS;
    GHashTableIter each;
    g_hash_table_iter_init(&each, boards->by_pid);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct followed *followed = value;
        if (followed->gone) {
            let_go(boards, followed);
            g_hash_table_iter_remove(&each);
        } else {
            followed->gone = followed->until != UINT64_MAX ||
                             (kill((pid_t)followed->pid, 0) != 0 && errno == ESRCH);
        }
    }
}

unsigned region_boards_finish(struct region_boards *boards)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, boards->by_pid);
    for (void *followed; g_hash_table_iter_next(&each, NULL, &followed);)
        let_go(boards, followed);
    g_hash_table_remove_all(boards->by_pid);
    return boards->unread;
}

void region_boards_destroy(struct region_boards *boards)
{
    region_boards_finish(boards);
    g_hash_table_unref(boards->by_pid);
    g_free(boards);
}
