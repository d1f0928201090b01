/* The fields of a sample record, in whichever layout its event asked for. */
#pragma once

#include "base/reader.h"

#include <linux/perf_event.h>

struct raw_record {
    uint32_t type;
    uint16_t misc;
    struct reader body; /* what follows the 8 bytes of the header; not aligned */
};

/** A field that the layout lacks is 0 or empty. Readers point into the record. */
struct perf_fields {
    unsigned mode; /* PERF_RECORD_MISC_KERNEL, _USER and so on */
    uint32_t pid, tid;
    uint64_t time, ip, address, period;
    uint64_t counter_id, counter_value; /* of the first counter that was read with the sample */
    struct reader counters;             /* of a group: each one's words, as read_format has them */
    struct reader chain;                /* words */
    struct reader branches;             /* struct perf_branch_entry, newest first */
    uint64_t abi;                       /* PERF_SAMPLE_REGS_ABI_* */
    struct reader registers;            /* a word for each bit of sample_regs_user */
    struct reader stack;
    uint32_t latency; /* cycles */
    uint64_t source;  /* union perf_mem_data_src */
};

/** False if the record is too short for the layout. */
bool perf_fields_parse(const struct perf_event_attr *attr, const struct raw_record *record,
                       struct perf_fields *fields);

/** The time of any record of the kernel's, or 0 if it has none. */
uint64_t perf_fields_time(const struct perf_event_attr *attr, const struct raw_record *record);
