#include "recording/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    MAX_STEM_LENGTH = 64
};

static struct error *cannot_write(const char *path)
{
    return error_advise(error_from_errno("cannot write the recording to %s", path),
                        "choose another place with -o");
}

static struct output *output_at(const char *path)
{
    struct output *output = g_new0(struct output, 1);
    output->fd = -1;
    output->path = g_strdup(path);
    return output;
}

static bool create_file(struct output *output, const char *path)
{
    output->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (output->fd >= 0)
        output->created = g_strdup(path);
    return output->fd >= 0;
}

static int rename_to_unused(const char *from, const char *to)
{
    int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
    if (result == 0 || (errno != EINVAL && errno != ENOSYS))
        return result;
    // Some file systems, NFS among them, lack the flag.
    struct stat status;
    if (lstat(to, &status) != 0)
        return rename(from, to);
    errno = EEXIST;
    return -1;
}

static struct error *replace_file(struct output *output)
{
    // A symbolic link stays as it is, and leads to the new recording.
    g_autofree char *target = realpath(output->path, NULL);
    if (!target)
        return cannot_write(output->path);
    for (unsigned number = 1; !output->backup; number++) {
        g_autofree char *backup = g_strdup_printf("%s.~%u~", target, number);
        if (rename_to_unused(target, backup) == 0)
            output->backup = g_steal_pointer(&backup);
        else if (errno != EEXIST)
            return cannot_write(output->path);
    }
    if (create_file(output, target))
        return NULL;
    struct error *error = cannot_write(output->path);
    rename_to_unused(output->backup, target);
    return error;
}

struct error *output_create(const char *path, struct output **out)
{
    AUTO(output) output = output_at(path);
    struct stat status;
    if (stat(path, &status) != 0)
        create_file(output, path);
    else if (S_ISREG(status.st_mode))
        TRY(replace_file(output));
    else
        output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (output->fd < 0)
        return cannot_write(path);
    *out = g_steal_pointer(&output);
    return NULL;
}

/** The program's name, cut down to what needs no quoting in a shell. */
static char *stem_for(const char *program)
{
    g_autofree char *name = g_path_get_basename(program);
    char *stem = g_strndup(name, MAX_STEM_LENGTH);
    g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-", '_');
    if (stem[0] == '-' || stem[0] == '.')
        stem[0] = '_';
    return stem;
}

struct error *output_create_fresh(const char *folder, const char *program, const char *label,
                                  const char *ending, struct output **out)
{
    g_autofree char *stem = stem_for(program);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%d-%H%M%S");
    for (unsigned number = 1;; number++) {
        g_autofree char *name =
            number == 1 ? g_strdup_printf("%s-%s%s", stem, label ?: stamp, ending)
                        : g_strdup_printf("%s-%s-%u%s", stem, label ?: stamp, number, ending);
        g_autofree char *path = g_build_filename(folder ?: "", name, NULL);
        AUTO(output) output = output_at(path);
        if (create_file(output, path)) {
            *out = g_steal_pointer(&output);
            return NULL;
        }
        if (errno != EEXIST)
            return cannot_write(path);
    }
}

void output_undo(struct output *output)
{
    if (output->backup)
        (void)rename(output->backup, output->created);
    else if (output->created)
        unlink(output->created);
}

struct error *output_close(struct output *output)
{
    return close(take_fd(&output->fd)) == 0 ? NULL : cannot_write(output->path);
}

void output_destroy(struct output *output)
{
    fd_release(&output->fd);
    g_free(output->path);
    g_free(output->created);
    g_free(output->backup);
    g_free(output);
}
