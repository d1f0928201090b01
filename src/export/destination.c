#include "export/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

const struct export_format EXPORT_FORMATS[] = {
    {"folded", false, false, "draw them with: flamegraph.pl", {{NULL, folded_write}}},
    {"pprof", false, true, "view them with: go tool pprof -http=:", {{NULL, pprof_write}}},
    {"firefox", true, false, "at profiler.firefox.com, load", {{NULL, firefox_write}}},
    {"callgrind", false, false, "view them with: kcachegrind", {{NULL, callgrind_write}}},
    {"ctf",
     true,
     true,
     "list them with: babeltrace2",
     {{"metadata", ctf_write_metadata}, {"stallmap_samples", ctf_write_stream}}},
    {0},
};

static const int ENDING_SIGNALS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};

static bool is_folder(const struct export_format *format)
{
    return format->files[0].name;
}

static struct error *cannot_write(const char *path)
{
    return error_advise(error_from_errno("cannot write %s", path), "choose another place with -o");
}

/** Whether a file starts as a recording, a perf.data or a program does. That knows an input under
 * another name too, and one that comes on the standard input. */
static bool is_precious(const char *path)
{
    static const char *const magics[] = {"STALLMAP", "PERFILE2", "2ELIFREP", "PERFFILE", "\177ELF"};
    char start[sizeof "STALLMAP"] = "";
    bool regular = g_file_test(path, G_FILE_TEST_IS_REGULAR);
    AUTO_FD int fd = regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    bool readable = fd >= 0 && read(fd, start, sizeof start - 1) > 0;
    for (size_t i = 0; readable && i < G_N_ELEMENTS(magics); i++)
        if (g_str_has_prefix(start, magics[i]))
            return true;
    return false;
}

struct error *destination_check_file(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    g_autofree char *target = realpath(path, NULL);
    if (!target || access(target, R_OK | W_OK) != 0)
        return cannot_write(path);
    // In a perf.data that is a folder, data.0 and the rest have only `data` to tell them by.
    char *number = strrchr(target, '.');
    if (number && g_str_has_prefix(path_base(target), "data.") && g_ascii_isdigit(number[1]))
        *number = '\0';
    if (is_precious(path) || is_precious(target))
        return error_create("will not write over %s, which is a recording or a program; give -o "
                            "another name",
                            path);
    return NULL;
}

/** Only an empty folder or an earlier export may be replaced. The last file tells ours apart. */
static struct error *check_folder(const char *path, const struct export_format *format)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder)
        return cannot_write(path);
    size_t all = 0, ours = 0;
    for (const char *name; (name = g_dir_read_name(folder)); all++)
        for (size_t i = 0; i < MOST_EXPORT_FILES; i++)
            ours += g_strcmp0(name, format->files[i].name) == 0;
    if (all && (all != ours || ours != MOST_EXPORT_FILES))
        return error_create("will not replace the folder %s, which holds other files; give -o "
                            "another name",
                            path);
    return NULL;
}

struct error *destination_check(const char *path, const struct export_format *format)
{
    bool is_standard = g_str_equal(path, "-");
    struct stat status;
    if (!is_standard && stat(path, &status) != 0)
        return errno == ENOENT ? NULL : cannot_write(path);
    if (is_folder(format))
        return !is_standard && S_ISDIR(status.st_mode)
                   ? check_folder(path, format)
                   : error_create("a %s export is a folder, which '%s' is not; give -o a new name",
                                  format->name, path);
    if (is_standard && format->binary && isatty(STDOUT_FILENO))
        return error_create("a %s export is not text; give -o a file's name", format->name);
    if (!is_standard && S_ISDIR(status.st_mode))
        return error_create("%s is a folder; give -o a file's name", path);
    return is_standard ? NULL : destination_check_file(path);
}

/** Takes over `fd`, which may be -1. On failure errno says why. */
static bool fill(int fd, const struct export_file *part, struct export *export)
{
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file)
        return false;
    part->write(export, file);
    bool whole = fflush(file) == 0 && !ferror(file);
    return fclose(file) == 0 && whole;
}

static bool fill_folder(const char *folder, const struct export_format *format,
                        struct export *export)
{
    for (const struct export_file *part = format->files; part < format->files + MOST_EXPORT_FILES;
         part++) {
        g_autofree char *path = g_build_filename(folder, part->name, NULL);
        if (!fill(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), part, export))
            return false;
    }
    return true;
}

static void empty_folder(const char *folder, const struct export_format *format)
{
    for (size_t i = 0; is_folder(format) && i < MOST_EXPORT_FILES; i++) {
        g_autofree char *path = g_build_filename(folder, format->files[i].name, NULL);
        unlink(path);
    }
}

static bool is_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < G_N_ELEMENTS(ENDING_SIGNALS); i++) {
        struct sigaction action;
        sigaction(ENDING_SIGNALS[i], NULL, &action);
        if (sigismember(&pending, ENDING_SIGNALS[i]) && action.sa_handler != SIG_IGN) {
            errno = EINTR;
            return true;
        }
    }
    return false;
}

static struct error *write_and_rename(const char *path, const struct export_format *format,
                                      struct export *export)
{
    // A symbolic link stays as it is, and leads to the new export.
    g_autofree char *target = realpath(path, NULL) ?: g_canonicalize_filename(path, NULL);
    g_autofree char *parent = g_path_get_dirname(target);
    g_autofree char *draft = g_build_filename(parent, ".stallmap-XXXXXX", NULL);
    bool written = is_folder(format) ? mkdtemp(draft) && fill_folder(draft, format, export)
                                     : fill(mkostemp(draft, O_CLOEXEC), format->files, export);
    if (written && !is_interrupted()) {
        empty_folder(target, format);
        if (rename(draft, target) == 0)
            return NULL;
    }
    struct error *error = cannot_write(path);
    empty_folder(draft, format);
    remove(draft);
    return error;
}

struct error *destination_write(const char *path, const struct export_format *format,
                                struct export *export)
{
    struct stat status;
    if (g_str_equal(path, "-"))
        return fill(dup(STDOUT_FILENO), format->files, export)
                   ? NULL
                   : error_from_errno("cannot write to the standard output");
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return fill(open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY), format->files, export)
                   ? NULL
                   : cannot_write(path);

    sigset_t held, before;
    sigemptyset(&held);
    for (size_t i = 0; i < G_N_ELEMENTS(ENDING_SIGNALS); i++)
        sigaddset(&held, ENDING_SIGNALS[i]);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    struct error *error = write_and_rename(path, format, export);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}
