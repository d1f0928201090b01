/* The order is that of perf_output_sample, in Linux's kernel/events/core.c. */
#include "collect/perf_fields.h"

#include <glib.h>

enum {
    WORD = sizeof(uint64_t),
    BRANCH_COUNTERS = 1 << 19, /* of branch_sample_type, since Linux 6.8 */
    FORMAT_LOST = 1 << 4,      /* of read_format, since 6.0 */
};

static size_t words_for(uint64_t bits)
{
    // Few are ever set, and without popcnt the builtin is a call.
    size_t count = 0;
    for (; bits; bits &= bits - 1)
        count++;
    return count;
}

static uint64_t word_if(struct reader *in, uint64_t present)
{
    return present ? reader_u64(in) : 0;
}

static struct reader take_array(struct reader *in, uint64_t count, size_t each)
{
    return reader_part(in, MIN(count, UINT32_MAX) * each);
}

static void read_counters(struct reader *in, uint64_t format, struct perf_fields *fields)
{
    size_t times =
        words_for(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    bool group = format & PERF_FORMAT_GROUP;
    uint64_t count = group ? reader_u64(in) : 1;
    take_array(in, group ? times : 0, WORD);
    size_t each = 1 + (group ? 0 : times) + words_for(format & (PERF_FORMAT_ID | FORMAT_LOST));
    struct reader first = take_array(in, count, each * WORD);
    fields->counters = first;
    fields->counter_value = reader_u64(&first);
    take_array(&first, group ? 0 : times, WORD);
    fields->counter_id = word_if(&first, format & PERF_FORMAT_ID);
}

static void read_branches(struct reader *in, uint64_t kinds, struct perf_fields *fields)
{
    uint64_t count = reader_u64(in);
    word_if(in, kinds & PERF_SAMPLE_BRANCH_HW_INDEX);
    fields->branches = take_array(in, count, sizeof(struct perf_branch_entry));
    take_array(in, kinds & BRANCH_COUNTERS ? count : 0, WORD);
}

static void read_user_state(struct reader *in, const struct perf_event_attr *attr,
                            struct perf_fields *fields)
{
    fields->abi = word_if(in, attr->sample_type & PERF_SAMPLE_REGS_USER);
    if (fields->abi)
        fields->registers = take_array(in, words_for(attr->sample_regs_user), WORD);
    uint64_t room = word_if(in, attr->sample_type & PERF_SAMPLE_STACK_USER);
    if (!room)
        return;
    struct reader stack = take_array(in, room, 1);
    uint64_t copied = reader_u64(in);
    fields->stack = take_array(&stack, MIN(copied, room), 1);
}

bool perf_fields_parse(const struct perf_event_attr *attr, const struct raw_record *record,
                       struct perf_fields *fields)
{
    struct reader in = record->body;
    uint64_t has = attr->sample_type;
    *fields = (struct perf_fields){.mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK};
    word_if(&in, has & PERF_SAMPLE_IDENTIFIER);
    fields->ip = word_if(&in, has & PERF_SAMPLE_IP);
    uint64_t task = word_if(&in, has & PERF_SAMPLE_TID);
    fields->pid = (uint32_t)task;
    fields->tid = (uint32_t)(task >> 32);
    fields->time = word_if(&in, has & PERF_SAMPLE_TIME);
    fields->address = word_if(&in, has & PERF_SAMPLE_ADDR);
    word_if(&in, has & PERF_SAMPLE_ID);
    word_if(&in, has & PERF_SAMPLE_STREAM_ID);
    word_if(&in, has & PERF_SAMPLE_CPU);
    fields->period = word_if(&in, has & PERF_SAMPLE_PERIOD);
    if (has & PERF_SAMPLE_READ)
        read_counters(&in, attr->read_format, fields);
    if (has & PERF_SAMPLE_CALLCHAIN)
        fields->chain = take_array(&in, reader_u64(&in), WORD);
    if (has & PERF_SAMPLE_RAW)
        take_array(&in, reader_u32(&in), 1);
    if (has & PERF_SAMPLE_BRANCH_STACK)
        read_branches(&in, attr->branch_sample_type, fields);
    read_user_state(&in, attr, fields);
    uint64_t weight = word_if(&in, has & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
    fields->latency = (uint32_t)(has & PERF_SAMPLE_WEIGHT ? MIN(weight, UINT32_MAX) : weight);
    fields->source = word_if(&in, has & PERF_SAMPLE_DATA_SRC);
    return !in.failed;
}

uint64_t perf_fields_time(const struct perf_event_attr *attr, const struct raw_record *record)
{
    uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    uint64_t from_end = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                        PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    struct reader in = record->body;
    if (record->type == PERF_RECORD_SAMPLE)
        reader_bytes(&in, words_for(attr->sample_type & before) * WORD);
    else if (attr->sample_id_all)
        reader_bytes(&in, reader_left(&in) - words_for(attr->sample_type & from_end) * WORD);
    else
        return 0;
    uint64_t time = word_if(&in, attr->sample_type & PERF_SAMPLE_TIME);
    return time == UINT64_MAX ? 0 : time;
}
