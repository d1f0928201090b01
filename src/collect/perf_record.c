#include "collect/perf_record.h"

#include "base/scope.h"

#include <string.h>

enum {
    TRAILER_SIZE = 24 /* sample_id_all: pid and tid, time, identifier */
};

/** A copy of `fields`, followed by room for `size` bytes. */
static struct perf_record *allocate(const struct perf_record *fields, size_t size)
{
    struct perf_record *record = g_malloc(sizeof *record + size);
    *record = *fields;
    record->footprint = sizeof *record + size;
    return record;
}

static const char **text_of(struct perf_record *record)
{
    return record->type == PERF_RECORD_MMAP2  ? &record->mapping.path
           : record->type == PERF_RECORD_COMM ? &record->comm.name
           : record->type == RECORD_NOTICE    ? &record->notice
                                              : NULL;
}

static struct stack_copy *stack_of(struct perf_record *record)
{
    return record->type == PERF_RECORD_SAMPLE ? &record->sample.stack
           : record->type == RECORD_WAIT      ? &record->wait.place.stack
                                              : NULL;
}

struct perf_record *perf_record_copy(const struct perf_record *fields)
{
    struct perf_record given = *fields;
    const char **text = text_of(&given);
    const struct stack_copy *stack = stack_of(&given);
    size_t size = text ? strlen(*text) + 1 : stack ? stack->size : 0;
    struct perf_record *record = allocate(fields, size);
    if (text)
        *text_of(record) = memcpy(record->storage, *text, size);
    else if (size)
        stack_of(record)->bytes = memcpy(record->storage, stack->bytes, size);
    return record;
}

void perf_record_split_chain(struct perf_sample *sample, const uint64_t *entries, size_t count)
{
    struct call_chain *part = sample->in_kernel ? &sample->kernel : &sample->user;
    *part = (struct call_chain){.addresses = entries};
    for (size_t i = 0; i < count; i++) {
        if (entries[i] < (uint64_t)PERF_CONTEXT_MAX) {
            if (part)
                part->depth++;
            continue;
        }
        part = entries[i] == (uint64_t)PERF_CONTEXT_KERNEL ? &sample->kernel
               : entries[i] == (uint64_t)PERF_CONTEXT_USER ? &sample->user
                                                           : NULL;
        if (part)
            *part = (struct call_chain){.addresses = &entries[i + 1]};
    }
}

static void read_user_state(struct reader *in, struct perf_sample *sample)
{
    sample->abi = reader_u64(in);
    if (sample->abi != PERF_SAMPLE_REGS_ABI_NONE)
        arch_read_registers(in, &sample->registers);
    uint64_t room = reader_u64(in);
    sample->stack.address = sample->registers.value[ARCH_SP];
    sample->stack.bytes = reader_bytes(in, room);
    uint64_t copied = room ? reader_u64(in) : 0;
    sample->stack.size = MIN(copied, room);
}

static struct perf_record *parse_sample(struct reader *in, struct perf_record *fields,
                                        bool has_period)
{
    struct perf_sample *sample = &fields->sample;
    sample->event_id = reader_u64(in);
    sample->ip = reader_u64(in);
    fields->pid = reader_u32(in);
    fields->tid = reader_u32(in);
    fields->time = reader_u64(in);
    sample->address = reader_u64(in);
    sample->weight = has_period ? reader_u64(in) : 0;
    uint64_t depth = reader_u64(in);
    size_t chain_size = MIN(depth, UINT16_MAX) * sizeof depth;
    const void *chain = reader_bytes(in, chain_size);
    if (ARCH_UNWINDS)
        read_user_state(in, sample);
    if (in->failed)
        return NULL;

    struct perf_record *record = allocate(fields, chain_size + sample->stack.size);
    memcpy(record->storage, chain, chain_size);
    perf_record_split_chain(&record->sample, record->storage, depth);
    record->sample.stack.bytes = (const uint8_t *)(record->storage + depth);
    if (sample->stack.size)
        memcpy(record->storage + depth, sample->stack.bytes, sample->stack.size);
    return record;
}

static void parse_identity(struct reader *in, struct perf_mapping *mapping, bool has_build_id)
{
    if (has_build_id) {
        uint8_t size = (uint8_t)reader_u32(in);
        mapping->build_id_size = MIN(size, sizeof mapping->build_id);
        for (size_t i = 0; i < sizeof mapping->build_id; i++)
            mapping->build_id[i] = reader_u8(in);
    } else {
        reader_u64(in); // the device, which overlayfs and btrfs give differently to stat
        mapping->inode = reader_u64(in);
        reader_u64(in); // the inode's generation
    }
    reader_u64(in); // protection and flags
}

static void parse_mapping(struct reader *in, uint16_t misc, struct perf_record *fields)
{
    struct perf_mapping *mapping = &fields->mapping;
    fields->pid = reader_u32(in);
    fields->tid = reader_u32(in);
    mapping->start = reader_u64(in);
    mapping->size = reader_u64(in);
    mapping->offset = reader_u64(in);
    mapping->fd = -1;
    if (fields->type == PERF_RECORD_MMAP2)
        parse_identity(in, mapping, misc & PERF_RECORD_MISC_MMAP_BUILD_ID);
    mapping->path = reader_string(in);
    fields->type = PERF_RECORD_MMAP2;
}

bool perf_record_parse_change(struct reader *in, uint16_t misc, struct perf_record *fields)
{
    switch (fields->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        parse_mapping(in, misc, fields);
        break;
    case PERF_RECORD_COMM:
        fields->pid = reader_u32(in);
        fields->tid = reader_u32(in);
        fields->comm.name = reader_string(in);
        fields->comm.exec = misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        fields->pid = reader_u32(in);
        fields->parent.pid = reader_u32(in);
        fields->tid = reader_u32(in);
        fields->parent.tid = reader_u32(in);
        break;
    default:
        return false;
    }
    return !in->failed;
}

struct perf_record *perf_record_parse(struct reader bytes, bool has_period)
{
    struct perf_record fields = {.type = reader_u32(&bytes)};
    uint16_t misc = reader_u16(&bytes);
    reader_u16(&bytes);
    if (fields.type == PERF_RECORD_SAMPLE) {
        fields.sample.in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
        return parse_sample(&bytes, &fields, has_period);
    }
    if (reader_left(&bytes) < TRAILER_SIZE)
        return NULL;
    bytes.end -= TRAILER_SIZE;
    struct reader trailer = reader_over(bytes.end, TRAILER_SIZE);
    reader_u64(&trailer);
    fields.time = reader_u64(&trailer);

    if (fields.type != PERF_RECORD_LOST)
        return perf_record_parse_change(&bytes, misc, &fields) ? perf_record_copy(&fields) : NULL;
    reader_u64(&bytes);
    fields.lost = reader_u64(&bytes);
    return allocate(&fields, 0);
}

void perf_record_destroy(struct perf_record *record)
{
    if (record->type == PERF_RECORD_MMAP2)
        fd_release(&record->mapping.fd);
    g_free(record);
}
