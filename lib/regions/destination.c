#include "destination.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_TRIES = 1000
};

static FILE *standard_stream(const char *name)
{
    return strcmp(name, "stderr") == 0 || strcmp(name, "1") == 0 ? stderr
           : strcmp(name, "stdout") == 0                         ? stdout
                                                                 : NULL;
}

char *destination_choose(void)
{
    const char *setting = secure_getenv("STALLMAP_REPORT");
    if (!setting || !*setting || strcmp(setting, "0") == 0)
        return NULL;
    char *folder = *setting == '/' || standard_stream(setting) ? NULL : getcwd(NULL, 0), *path;
    if (asprintf(&path, "%s%s%s", folder ?: "", folder ? "/" : "", setting) < 0)
        path = NULL;
    free(folder);
    return path;
}

/** Tries NAME.EXT, NAME.PID.EXT, NAME.PID.2.EXT and so on, from the `first` of those. */
static FILE *create_fresh(const char *wanted, int first, char *path)
{
    const char *base = strrchr(wanted, '/') ?: wanted, *dot = strrchr(base, '.');
    int stem = (int)(dot && dot > base + 1 ? (size_t)(dot - wanted) : strlen(wanted));
    for (int try = first; try < MOST_TRIES; try++) {
        char tag[32] = "";
        if (try)
            snprintf(tag, sizeof tag, try == 1 ? ".%d" : ".%d.%d", getpid(), try);
        errno = ENAMETOOLONG;
        if (snprintf(path, PATH_MAX, "%.*s%s%s", stem, wanted, tag, wanted + stem) >= PATH_MAX)
            break;
        FILE *file = fopen(path, "wxe");
        if (file || errno != EEXIST)
            return file;
    }
    return NULL;
}

static FILE *open_path(const char *destination, char *path)
{
    struct stat there = {0};
    if (destination[strlen(destination) - 1] == '/')
        mkdir(destination, 0777);
    if (stat(destination, &there) == 0 && !S_ISREG(there.st_mode) && !S_ISDIR(there.st_mode))
        return fopen(destination, "ae");
    if (!S_ISDIR(there.st_mode)) {
        FILE *file = create_fresh(destination, 0, path);
        if (file && strcmp(path, destination) != 0)
            fprintf(stderr, "libstallmap: %s exists, so the report is in %s\n", destination, path);
        return file;
    }
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "%s/%s.json", destination, program_invocation_short_name);
    return create_fresh(inside, 1, path);
}

/** In one piece, so that the reports of several processes on one stream do not mix. */
static bool write_whole(FILE *stream, const struct results *results, bool json)
{
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return false;
    (json ? results_print_json : results_print_text)(results, memory);
    bool written = fclose(memory) == 0 && fwrite(text, 1, size, stream) == size;
    free(text);
    return fflush(stream) == 0 && written;
}

void destination_write(const char *destination, const struct results *results)
{
    char path[PATH_MAX] = "";
    FILE *standard = standard_stream(destination);
    FILE *stream = standard ?: open_path(destination, path);
    bool json = strcmp(strrchr(path, '.') ?: "", ".json") == 0;
    if (!stream || !write_whole(stream, results, json))
        fprintf(stderr, "libstallmap: cannot write the report to %s: %m\n", destination);
    if (stream && !standard)
        fclose(stream);
}
