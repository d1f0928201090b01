/* The kernel's perf records, parsed and copied out of their ring; and records of our own, which
 * travel with them. */
#pragma once

#include "binary/expression.h"
#include "collect/perf_fields.h"
#include "recording/events.h"

#include <linux/perf_event.h>

/** What perf_record_parse expects of an event, besides sample_id_all. */
#define PERF_RECORD_SAMPLE_TYPE                                                                    \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN |                                                    \
     (ARCH_UNWINDS ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0))

struct call_chain {
    const uint64_t *addresses; /* innermost first */
    size_t depth;
};

/** An entry as a stack holds it: in a caller, the return address less one. */
static inline uint64_t call_chain_site(const struct call_chain *chain, size_t index)
{
    return chain->addresses[index] - (index > 0);
}

struct perf_sample {
    uint64_t event_id, ip;
    uint64_t address; /* that faulted */
    bool in_kernel;
    bool is_fault;      /* set by the sampler, like the weight */
    bool only_for_data; /* a fault whose time is sampled too */
    bool is_asked;      /* of an event that the user named */
    uint32_t meter;     /* that event's, or the clock of its kind of core; or 0 */
    uint64_t weight;    /* nanoseconds, faults, or events of that meter */
    uint64_t abi;       /* PERF_SAMPLE_REGS_ABI_*: whether there are registers, and how wide */
    struct registers registers;
    struct stack_copy stack;
    struct call_chain kernel, user;
};

static inline bool perf_sample_is_time(const struct perf_sample *sample)
{
    return !sample->is_fault && !sample->is_asked;
}

/** A sample of a meter that runs in one thread. */
struct perf_metered {
    const struct meter *meter;
    struct perf_fields fields;
    uint64_t since;         /* the start of the time that it tells of */
    const uint64_t *values; /* what a group counted in that time */
};

struct perf_mapping {
    uint64_t start, size, offset;
    uint64_t inode; /* given when the build id is not */
    uint8_t build_id[20], build_id_size;
    const char *path;
    int fd;                /* the file, if it was opened in time, or -1 */
    struct module *module; /* if the record's source has found it already */
    bool is_data;          /* it is not executable, and has a `module` */
};

enum {
    RECORD_WAIT = 1000,
    RECORD_METER, /* defines `metered.meter` */
    RECORD_METERED,
    RECORD_NOTICE
};

enum wait_stage {
    WAIT_BEGINS, /* only this stage has a place */
    WAIT_GOES_ON,
    WAIT_ENDS
};

struct perf_wait {
    struct perf_sample place; /* with no frame pointer, and an `ip` of 0 if it is unknown */
    enum wait_reason reason;
    enum wait_stage stage;
    bool in_syscall;
};

struct perf_record {
    uint32_t type; /* PERF_RECORD_ SAMPLE, MMAP2, COMM, FORK, EXIT or LOST; or one of ours */
    uint32_t pid, tid;
    uint64_t time;
    size_t footprint; /* bytes of memory */
    uint32_t region;  /* see collect/region_recorder.h */
    bool outside;     /* of the regions that the recording is limited to */
    union {
        struct perf_sample sample;
        struct perf_mapping mapping;
        struct {
            const char *name;
            bool exec;
        } comm;
        struct {
            uint32_t pid, tid;
        } parent;
        uint64_t lost;
        struct perf_wait wait;
        struct perf_metered metered;
        const char *notice;
    };
    uint64_t storage[];
};

/** Parses one whole record, header included. NULL for another type, or a malformed one. A sample
 * that has PERF_SAMPLE_PERIOD too gets that as its weight. */
struct perf_record *perf_record_parse(struct reader bytes, bool has_period);

/** Points `sample->kernel` and `sample->user` into the entries of a call chain. */
void perf_record_split_chain(struct perf_sample *sample, const uint64_t *entries, size_t count);

/** Parses the body of a MMAP, MMAP2, COMM, FORK or EXIT record, whose type is set. Its text stays
 * in `in`. False for another type, or a malformed one. */
bool perf_record_parse_change(struct reader *in, uint16_t misc, struct perf_record *fields);

/** A record with its own copy of the text or stack that `fields` points to. Not for call chains. */
struct perf_record *perf_record_copy(const struct perf_record *fields);

void perf_record_destroy(struct perf_record *record);
