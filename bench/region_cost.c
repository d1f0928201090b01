/* Times empty regions of libstallmap and of PAPI's high-level interface, in turns. Prints the
 * median nanoseconds for a begin and an end with each. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    ROUNDS = 41,
    CALLS = 500
};

struct library {
    int (*begin)(const char *name), (*end)(const char *name);
    double ns[ROUNDS];
};

static struct library load(const char *path, const char *begin, const char *end)
{
    void *handle = dlopen(path, RTLD_NOW);
    if (!handle) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return (struct library){.begin = dlsym(handle, begin), .end = dlsym(handle, end)};
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_calls(const struct library *library)
{
    double start = now_ns();
    for (int i = 0; i < CALLS; i++) {
        if (!library->begin || !library->end || library->begin("empty") != 0 ||
            library->end("empty") != 0) {
            fputs("a region failed\n", stderr);
            exit(1);
        }
    }
    return (now_ns() - start) / CALLS;
}

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/** The arguments are the path of libstallmap and, to time it too, that of libpapi. */
int main(int argc, char **argv)
{
    struct library libraries[2] = {load(argv[1], "stallmap_begin", "stallmap_end")};
    int count = argc > 2 ? 2 : 1;
    if (count == 2)
        libraries[1] = load(argv[2], "PAPI_hl_region_begin", "PAPI_hl_region_end");
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < count; i++)
            libraries[i].ns[round] = time_calls(&libraries[i]);
    for (int i = 0; i < count; i++) {
        qsort(libraries[i].ns, ROUNDS, sizeof(double), compare);
        printf("%.0f\n", libraries[i].ns[ROUNDS / 2]);
    }
    return 0;
}
