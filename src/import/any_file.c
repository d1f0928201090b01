#include "import/any_file.h"

#include "import/perf_data.h"
#include "recording/file.h"

#include <fcntl.h>

enum {
    BLOCK_SIZE = 1 << 16
};

/** Fewer only at the end. -1 on failure. */
static ssize_t read_fully(int fd, uint8_t *bytes, size_t size)
{
    size_t held = 0;
    for (ssize_t got = 1; held < size && got; held += got)
        if ((got = TEMP_FAILURE_RETRY(read(fd, bytes + held, size - held))) < 0)
            return -1;
    return (ssize_t)held;
}

/** A perf.data has at its end what its start needs, so a pipe is kept in a file with no name. */
static struct error *spool(int pipe, struct reader start, const char *name, int *out)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "stallmap-XXXXXX", NULL);
    AUTO_FD int fd = mkostemp(path, O_CLOEXEC);
    bool written = fd >= 0 && unlink(path) == 0 &&
                   write(fd, start.at, reader_left(&start)) == (ssize_t)reader_left(&start);
    g_autofree uint8_t *block = g_malloc(BLOCK_SIZE);
    ssize_t got = 0;
    while (written && (got = read_fully(pipe, block, BLOCK_SIZE)) > 0)
        for (ssize_t at = 0, put = 0; written && at < got; at += put)
            written = (put = write(fd, block + at, got - at)) > 0;
    if (got < 0)
        return error_from_errno("cannot read %s", name);
    if (!written)
        return error_advise(
            error_from_errno("cannot keep a copy of %s in %s", name, g_get_tmp_dir()),
            "set TMPDIR to a folder with room");
    *out = take_fd(&fd);
    return NULL;
}

static struct error *read_perf_data(int fd, const char *name, const char *symfs,
                                    const struct event_sink *sink, bool *damaged)
{
    if (symfs && !g_file_test(symfs, G_FILE_TEST_IS_DIR))
        return error_create("--symfs takes a folder, and %s is none", symfs);
    struct host host = *host_real();
    g_autofree char *root = symfs ? g_canonicalize_filename(symfs, NULL) : NULL;
    if (root && !g_str_equal(root, "/"))
        host.root = root;
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".debug", NULL);
    struct perf_places places = {&host, .cache = g_getenv("PERF_BUILDID_DIR") ?: usual};
    return perf_data_read(fd, name, &places, sink, damaged);
}

struct error *any_file_read(const char *path, const char *symfs, const struct event_sink *sink,
                            bool *damaged)
{
    bool is_input = g_str_equal(path, "-");
    const char *name = is_input ? "standard input" : path;
    AUTO_FD int fd =
        is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_from_errno("cannot read %s", name);
    if (S_ISDIR(status.st_mode))
        return read_perf_data(fd, name, symfs, sink, damaged);
    uint8_t magic[PERF_MAGIC_SIZE];
    ssize_t got = read_fully(fd, magic, sizeof magic);
    if (got < 0)
        return error_from_errno("cannot read %s", name);
    struct reader start = reader_over(magic, got);
    if (!perf_header_has_magic(start))
        return recording_read_rest(fd, start, name, sink, damaged);
    AUTO_FD int copy = -1;
    if (!S_ISREG(status.st_mode))
        TRY(spool(fd, start, name, &copy));
    return read_perf_data(copy < 0 ? fd : copy, name, symfs, sink, damaged);
}
