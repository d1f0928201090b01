#include "cores.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEVICES "/sys/bus/event_source/devices/"

enum {
    ARM_USER_ACCESS = 1 << 1
};

struct text {
    char start[1024];
};

/** The start of a file, or "". */
static struct text read_file(const struct kernel *kernel, const char *folder, const char *name,
                             const char *rest)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s%s", kernel->root, folder, name, rest);
    struct text text = {""};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, text.start, sizeof text.start - 1) < 0)
        *text.start = '\0';
    if (fd >= 0)
        close(fd);
    return text;
}

/** What follows the colon after a key of /proc/cpuinfo, or "". */
static const char *value_of(const struct text *cpuinfo, const char *key)
{
    const char *line = strstr(cpuinfo->start, key);
    const char *colon = line ? strchr(line, ':') : NULL;
    return colon ? colon + 1 : "";
}

static unsigned number_of(const struct text *cpuinfo, const char *key)
{
    return strtoul(value_of(cpuinfo, key), NULL, 0);
}

static const struct table_cpu *find_cpu(const struct kernel *kernel)
{
    struct text info = read_file(kernel, "/proc/", "cpuinfo", "");
    char id[64], vendor[16];
    if (sscanf(value_of(&info, "vendor_id"), "%15s", vendor) == 1)
        snprintf(id, sizeof id, "%s-%u-%X-%X", vendor, number_of(&info, "cpu family"),
                 number_of(&info, "model\t"), number_of(&info, "stepping"));
    else
        snprintf(id, sizeof id, "Arm-%X-%X-%X-%X", number_of(&info, "CPU implementer"),
                 number_of(&info, "CPU part"), number_of(&info, "CPU variant"),
                 number_of(&info, "CPU revision"));
    const struct table_cpu *cpu = tables_cpus;
    for (regex_t regex; cpu->pattern; cpu++) {
        if (regcomp(&regex, cpu->pattern, REG_EXTENDED | REG_NOSUB) != 0)
            continue;
        bool matches = regexec(&regex, id, 0, NULL, 0) == 0;
        regfree(&regex);
        if (matches)
            break;
    }
    return cpu;
}

/** A core's unit is called "cpu", or lists its CPUs in "cpus". */
static void add_unit(struct cores *cores, const struct kernel *kernel, const struct table_cpu *cpu,
                     const char *name)
{
    struct text cpus = read_file(kernel, DEVICES, name, "/cpus");
    if (strcmp(name, "cpu") != 0 && (*cpus.start < '0' || *cpus.start > '9'))
        return;
    unsigned kind = strcmp(name, "cpu_atom") == 0 ? 1 : strcmp(name, "cpu_lowpower") == 0 ? 2 : 0;
    struct text type = read_file(kernel, DEVICES, name, "/type");
    struct core_kind *unit = &cores->kinds[cores->count++];
    *unit = (struct core_kind){strtoul(type.start, NULL, 10),
                               cpu->tables[cpu->tables[1] ? kind : 0], ""};
    snprintf(unit->name, sizeof unit->name, "%.*s", (int)sizeof unit->name - 1, name);
}

void cores_init(struct cores *cores, const struct kernel *kernel)
{
    const struct table_cpu *cpu = find_cpu(kernel);
    struct text allowed = read_file(kernel, "/proc/sys/kernel/", "perf_user_access", "");
    *cores = (struct cores){.user_access = *allowed.start == '1' ? ARM_USER_ACCESS : 0};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s" DEVICES, kernel->root);
    struct dirent **units = NULL;
    int count = scandir(path, &units, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (cores->count < MAX_CORE_KINDS)
            add_unit(cores, kernel, cpu, units[i]->d_name);
        free(units[i]);
    }
    free(units);
    if (!cores->count)
        cores->kinds[cores->count++] = (struct core_kind){PERF_TYPE_RAW, cpu->tables[0], ""};
}

bool cores_find_event(const struct core_kind *kind, const struct kernel *kernel, const char *name,
                      struct term *term)
{
    static const char key[] = "event=";
    char rest[NAME_MAX];
    snprintf(rest, sizeof rest, "/events/%s", name);
    struct text text = read_file(kernel, DEVICES, kind->name, rest);
    if (strncmp(text.start, key, strlen(key)) != 0 || strchr(text.start, ','))
        return false;
    *term = (struct term){PERF_TYPE_RAW, 1, strtoull(text.start + strlen(key), NULL, 0), 0};
    return true;
}
