#include "merge/inputs.h"

#include "base/clock.h"
#include "base/order.h"
#include "base/scope.h"
#include "import/perf_header.h"
#include "recording/chunk.h"
#include "recording/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#define SUFFIX ".stallmap"

enum {
    POLL_US = 50000
};

/* Where a launcher gives its job no name, ranks are known by starting together. */
static const uint64_t SAME_START_NS = 60000000000;

static GPtrArray *list_create(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/** In order, without the earlier files that stallmap and perf move aside. NULL if unreadable. */
static GPtrArray *list_folder(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder)
        return NULL;
    GPtrArray *paths = list_create();
    for (const char *name; (name = g_dir_read_name(folder));)
        if (!g_str_has_suffix(name, "~") && !g_str_has_suffix(name, ".old"))
            g_ptr_array_add(paths, g_str_equal(path, ".") ? g_strdup(name)
                                                          : g_build_filename(path, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

static bool has_magic(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    uint8_t start[MAX(PERF_MAGIC_SIZE, FILE_MAGIC_SIZE)];
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return g_str_has_suffix(path, SUFFIX); // so that reading it says why not
    return read(fd, start, sizeof start) == sizeof start &&
           (memcmp(start, FILE_MAGIC, FILE_MAGIC_SIZE) == 0 ||
            perf_header_has_magic(reader_over(start, PERF_MAGIC_SIZE)));
}

/** What `perf record --threads` writes. */
static bool is_perf_folder(const char *path)
{
    g_autofree char *head = g_build_filename(path, "data", NULL);
    return has_magic(head);
}

/** What the start of a recording says of its job. */
struct label {
    char *job; /* the same in all its ranks */
    bool named;
    uint32_t rank, ranks;
    uint64_t started;
};

static void label_clear(struct label *label)
{
    g_free(label->job);
}
#define AUTO_LABEL __attribute__((cleanup(label_clear))) struct label

static void take_label(void *context, const struct event *event)
{
    struct label *label = context;
    const struct event_origin *origin = &event->origin;
    if (event->type == EVENT_RUN && !label->job)
        label->job = g_strndup(event->run.command, strcspn(event->run.command, " "));
    if (event->type != EVENT_ORIGIN || !label->job)
        return;
    *label = (struct label){label->job, *origin->job, origin->rank, origin->ranks, origin->started};
    if (label->named) {
        g_free(label->job);
        label->job = g_strdup(origin->job);
    }
}

static struct label label_of(const char *path)
{
    struct label label = {0};
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        error_destroy(recording_read_start(path, &(struct event_sink){take_label, &label}));
    return label;
}

struct sibling {
    const char *path;
    uint32_t rank;
    uint64_t apart_ns; /* from the start of the one that is known */
};

static int compare_siblings(const void *left, const void *right)
{
    const struct sibling *a = left, *b = right;
    return rising(a->rank, b->rank) ?: rising(a->apart_ns, b->apart_ns);
}

/** One file for each rank of the job that `path` is of. */
static GPtrArray *job_among(const GPtrArray *candidates, const char *path)
{
    AUTO_LABEL known = label_of(path);
    g_autoptr(GArray) siblings = g_array_new(false, false, sizeof(struct sibling));
    g_array_append_val(siblings, ((struct sibling){path, known.rank, 0}));
    for (unsigned i = 0; known.rank && i < candidates->len; i++) {
        AUTO_LABEL other = label_of(candidates->pdata[i]);
        uint64_t apart = MAX(known.started, other.started) - MIN(known.started, other.started);
        if (other.rank && other.rank != known.rank && other.ranks == known.ranks &&
            g_str_equal(other.job, known.job) && (known.named || apart < SAME_START_NS))
            g_array_append_val(siblings,
                               ((struct sibling){candidates->pdata[i], other.rank, apart}));
    }
    g_array_sort(siblings, compare_siblings);
    const struct sibling *all = (const struct sibling *)siblings->data;
    GPtrArray *paths = list_create();
    for (unsigned i = 0; i < siblings->len; i++)
        if (!i || all[i].rank != all[i - 1].rank)
            g_ptr_array_add(paths, g_strdup(all[i].path));
    return paths;
}

static bool differ_only_in_digits(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, G_CSET_DIGITS);
        b += strspn(b, G_CSET_DIGITS);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/** The files in the folder of `path` that have a name like its own, or else any recording's. */
static GPtrArray *list_beside(const char *path, bool any_recording)
{
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autoptr(GPtrArray) all = list_folder(folder) ?: list_create();
    GPtrArray *paths = list_create();
    for (unsigned i = 0; i < all->len; i++) {
        g_autofree char *other = g_path_get_basename(all->pdata[i]);
        if (differ_only_in_digits(name, other) ||
            (any_recording && g_str_has_suffix(other, SUFFIX)))
            g_ptr_array_add(paths, g_strdup(all->pdata[i]));
    }
    return paths;
}

static const char *newest_of(const GPtrArray *paths)
{
    const char *newest = NULL;
    uint64_t latest = 0;
    for (unsigned i = 0; i < paths->len; i++) {
        struct stat file;
        const char *path = paths->pdata[i];
        if (stat(path, &file) == 0 && (S_ISREG(file.st_mode) || is_perf_folder(path)) &&
            clock_ns(file.st_mtim) >= latest) {
            latest = clock_ns(file.st_mtim);
            newest = path;
        }
    }
    return newest;
}

static struct error *list_newest(GPtrArray **out)
{
    g_autoptr(GPtrArray) paths = list_folder(".");
    if (!paths)
        return error_from_errno("cannot look for a recording in this folder");
    for (unsigned i = paths->len; i-- > 0;)
        if (!g_str_has_suffix(paths->pdata[i], SUFFIX) &&
            !g_str_equal(paths->pdata[i], "perf.data"))
            g_ptr_array_remove_index_fast(paths, i);
    const char *newest = newest_of(paths);
    if (!newest)
        return error_create("no *.stallmap recording in this folder; name one, or make one with "
                            "'stallmap record PROGRAM'");
    *out = job_among(paths, newest);
    return NULL;
}

char *inputs_rank_name(const char *path, const char *rank)
{
    size_t stem = strlen(path) - (g_str_has_suffix(path, SUFFIX) ? strlen(SUFFIX) : 0);
    return g_strdup_printf("%.*s.rank%s%s", (int)stem, path, rank, path + stem);
}

/** The newest job that was given this name for its output, or else the name itself. */
static void add_ranks(GPtrArray *paths, const char *name)
{
    g_autofree char *model = inputs_rank_name(name, ""), *base = g_path_get_basename(name);
    g_autoptr(GPtrArray) ranks = list_beside(model, false);
    g_autofree char *start = inputs_rank_name(base, "/");
    *strrchr(start, '/') = '\0';
    for (unsigned i = ranks->len; i-- > 0;) {
        g_autofree char *other = g_path_get_basename(ranks->pdata[i]);
        if (!g_str_has_prefix(other, start))
            g_ptr_array_remove_index_fast(ranks, i);
    }
    const char *newest = newest_of(ranks);
    if (newest)
        g_ptr_array_extend_and_steal(paths, job_among(ranks, newest));
    else
        g_ptr_array_add(paths, g_strdup(name));
}

static struct error *add_folder(GPtrArray *paths, const char *folder)
{
    g_autoptr(GPtrArray) all = list_folder(folder);
    if (!all)
        return error_from_errno("cannot read %s", folder);
    unsigned before = paths->len;
    for (unsigned i = 0; i < all->len; i++)
        if (has_magic(all->pdata[i]) || is_perf_folder(all->pdata[i]))
            g_ptr_array_add(paths, g_strdup(all->pdata[i]));
    if (paths->len == before)
        return error_create("the folder %s holds no recording and no perf.data", folder);
    return NULL;
}

static GPtrArray *without_repeats(const GPtrArray *paths)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *once = list_create();
    for (unsigned i = 0; i < paths->len; i++)
        if (g_hash_table_add(seen, realpath(paths->pdata[i], NULL) ?: g_strdup(paths->pdata[i])))
            g_ptr_array_add(once, g_strdup(paths->pdata[i]));
    return once;
}

struct error *inputs_list(const char *const *names, GPtrArray **out)
{
    if (!names || !*names)
        return list_newest(out);
    g_autoptr(GPtrArray) paths = list_create();
    for (; *names; names++) {
        bool is_input = g_str_equal(*names, "-");
        if (!is_input && !g_file_test(*names, G_FILE_TEST_EXISTS))
            add_ranks(paths, *names);
        else if (!is_input && g_file_test(*names, G_FILE_TEST_IS_DIR) && !is_perf_folder(*names))
            TRY(add_folder(paths, *names));
        else
            g_ptr_array_add(paths, g_strdup(*names));
    }
    *out = without_repeats(paths);
    return NULL;
}

static void take_end(void *ended, const struct event *event)
{
    *(bool *)ended |= event->type == EVENT_END;
}

static bool all_have_ended(const GPtrArray *paths, GHashTable *known)
{
    for (unsigned i = 0; i < paths->len; i++) {
        bool ended = g_hash_table_contains(known, paths->pdata[i]), damaged;
        if (!ended)
            error_destroy(
                recording_read(paths->pdata[i], &(struct event_sink){take_end, &ended}, &damaged));
        if (!ended)
            return false;
        g_hash_table_add(known, g_strdup(paths->pdata[i]));
    }
    return true;
}

GPtrArray *inputs_await_job(const char *path, double seconds)
{
    AUTO_LABEL label = label_of(path);
    g_autoptr(GHashTable) ended = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint64_t limit = clock_now() + (uint64_t)(seconds * 1e9);; g_usleep(POLL_US)) {
        g_autoptr(GPtrArray) candidates = list_beside(path, true);
        g_autoptr(GPtrArray) paths = job_among(candidates, path);
        if ((paths->len >= label.ranks && all_have_ended(paths, ended)) || clock_now() >= limit)
            return g_steal_pointer(&paths);
    }
}
