/* What a perf.data file says of its events and its machine: in its header and feature sections, or
 * in the records that a pipe has in their place. */
#pragma once

#include "base/table.h"
#include "import/perf_stream.h"

#include <linux/perf_event.h>

enum {
    PERF_MAGIC_SIZE = 8
};

struct perf_event {
    struct perf_event_attr attr;
    char *name;       /* printable; never NULL */
    uint64_t samples; /* for the reader to count, like the next two */
    bool copies_stacks;
    uint32_t meter;
};

struct perf_header {
    uint64_t data_start, data_end; /* where the records lie */
    bool is_pipe;
    bool damaged;
    struct timespec written;
    GPtrArray *events;     /* struct perf_event */
    struct table event_of; /* by sample id: 1 + the index of its event */
    GHashTable *build_ids; /* hex, by path */
    GHashTable *described; /* struct simpleperf_file, by path */
    /* Each is printable, or NULL if it was not recorded. */
    char *architecture, *release, *hostname, *cpu_name, *command;
};

/** Whether a file that starts with these bytes is a perf.data, of either byte order. */
bool perf_header_has_magic(struct reader start);

/** `name` is for errors. Fails only if no record could be read; other harm sets `damaged`. */
struct error *perf_header_create(int fd, const char *name, struct perf_header **out);

/** Takes a record if it is one that stands for a part of the header. */
void perf_header_take(struct perf_header *header, struct raw_record record);

/** The event that a record of the kernel's belongs to, or NULL. */
struct perf_event *perf_header_event_of(const struct perf_header *header,
                                        const struct raw_record *record);

void perf_header_destroy(struct perf_header *header);
DEFINE_AUTO(perf_header)
