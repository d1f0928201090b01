/* The layout of each event, for both directions. Keep docs/format.md in step. */
#include "recording/codec.h"

#include "recording/data_fields.h"
#include "recording/fields.h"
#include "recording/meter_fields.h"
#include "recording/region_fields.h"

#include <string.h>

static void thread_fields(struct codec *codec, uint32_t *pid, uint32_t *tid)
{
    field_delta32(codec, pid, &codec->last.pid);
    field_delta32(codec, tid, &codec->last.tid);
}

/** A reference to an id, as its distance from the last one defined. */
static void reference_field(struct codec *codec, uint32_t *id, enum id_kind kind)
{
    uint64_t newest = codec->last.id[kind];
    field_delta32(codec, id, &newest);
}

static void run_fields(struct codec *codec, struct event *event)
{
    struct event_run *run = &event->run;
    field_string(codec, &run->command);
    field_string(codec, &run->architecture);
    field_string(codec, &run->sample_event);
    field_u64(codec, &run->time);
    field_u32(codec, &run->frequency);
    field_bool(codec, &run->kernel_sampled);
    if (codec->decoding ? reader_left(&codec->in) > 0 : run->exact || run->traits)
        field_bool(codec, &run->exact);
    if (codec->decoding ? reader_left(&codec->in) > 0 : run->traits)
        field_u32(codec, &run->traits);
}

static void origin_fields(struct codec *codec, struct event *event)
{
    field_string(codec, &event->origin.host);
    field_string(codec, &event->origin.job);
    field_u64(codec, &event->origin.started);
    field_u32(codec, &event->origin.rank);
    field_u32(codec, &event->origin.ranks);
}

static void machine_fields(struct codec *codec, struct event *event)
{
    field_string(codec, &event->machine.cpu_name);
    field_string(codec, &event->machine.core_name);
    field_stats(codec, event->machine.stat, MACHINE_STAT_COUNT);
}

static void module_fields(struct codec *codec, struct event *event)
{
    struct event_module *module = &event->module;
    field_delta32(codec, &module->id, &codec->last.id[ID_MODULE]);
    field_string(codec, &module->path);
    field_string(codec, &module->build_id);
    field_bool(codec, &module->kernel);
    field_u64(codec, &module->modified);
}

static void function_fields(struct codec *codec, struct event *event)
{
    struct event_function *function = &event->function;
    field_delta32(codec, &function->id, &codec->last.id[ID_FUNCTION]);
    field_u32(codec, &function->module);
    field_string(codec, &function->name);
    field_delta(codec, &function->address, &codec->last.address);
    field_u64(codec, &function->size);
}

static void location_fields(struct codec *codec, struct event *event)
{
    struct event_location *location = &event->location;
    field_delta32(codec, &location->id, &codec->last.id[ID_LOCATION]);
    reference_field(codec, &location->function, ID_FUNCTION);
    field_delta(codec, &location->address, &codec->last.address);
    struct source_frame *frames =
        field_array(codec, location->frames, &location->frame_count, sizeof *frames);
    for (size_t i = 0; i < location->frame_count; i++) {
        field_string(codec, &frames[i].function);
        field_string(codec, &frames[i].file);
        field_u32(codec, &frames[i].line);
    }
    location->frames = frames;
}

static void late_name_fields(struct codec *codec, struct event *event)
{
    field_u32(codec, &event->late_name.location);
    field_u32(codec, &event->late_name.function);
}

static void stack_fields(struct codec *codec, struct event *event)
{
    field_delta32(codec, &event->stack.id, &codec->last.id[ID_STACK]);
    reference_field(codec, &event->stack.caller, ID_STACK);
    field_u32(codec, &event->stack.location);
}

static void thread_name_fields(struct codec *codec, struct event *event)
{
    thread_fields(codec, &event->thread.pid, &event->thread.tid);
    field_string(codec, &event->thread.name);
}

static void sample_fields(struct codec *codec, struct event *event)
{
    struct event_sample *sample = &event->sample;
    thread_fields(codec, &sample->pid, &sample->tid);
    field_delta(codec, &sample->time, &codec->last.time);
    field_delta(codec, &sample->weight, &codec->last.weight);
    reference_field(codec, &sample->stack, ID_STACK);
    sample->kind = field_choice(codec, sample->kind, SAMPLE_KIND_COUNT);
    field_bool(codec, &sample->whole);
    if (codec->decoding ? reader_left(&codec->in) > 0 : sample->meter)
        field_u32(codec, &sample->meter);
}

/** A string that is mostly the same as `*last`. */
static void repeated_string_field(struct codec *codec, const char **value, const char **last)
{
    bool changed = !codec->decoding && strcmp(*value, *last) != 0;
    field_bool(codec, &changed);
    if (changed) {
        field_string(codec, value);
        *last = *value;
    } else if (codec->decoding) {
        *value = *last;
    }
}

static void code_fields(struct codec *codec, struct event *event)
{
    struct event_code *code = &event->code;
    field_u32(codec, &code->function);
    field_bytes(codec, &code->bytes, &code->size);
    struct code_line *lines = field_array(codec, code->lines, &code->line_count, sizeof *lines);
    uint64_t offset = 0;
    uint64_t line = 0;
    struct source_frame last = {.function = "", .file = ""};
    const char *last_own_file = "";
    for (size_t i = 0; i < code->line_count; i++) {
        field_delta32(codec, &lines[i].offset, &offset);
        repeated_string_field(codec, &lines[i].source.function, &last.function);
        repeated_string_field(codec, &lines[i].source.file, &last.file);
        field_delta32(codec, &lines[i].source.line, &line);
        field_u32(codec, &lines[i].own.line);
        if (lines[i].own.line)
            repeated_string_field(codec, &lines[i].own.file, &last_own_file);
    }
    code->lines = lines;
}

static void notice_fields(struct codec *codec, struct event *event)
{
    event->notice.topic = field_choice(codec, event->notice.topic, NOTICE_HEAP + 1);
    field_string(codec, &event->notice.text);
}

static void end_fields(struct codec *codec, struct event *event)
{
    struct event_end *end = &event->end;
    field_u64(codec, &end->time);
    field_u64(codec, &end->user_ns);
    field_u64(codec, &end->system_ns);
    field_u64(codec, &end->lost);
    field_u32(codec, &end->status);
    field_bool(codec, &end->detached);
    if (codec->decoding ? reader_left(&codec->in) > 0 : end->delayed)
        field_bool(codec, &end->delayed);
}

static void rate_fields(struct codec *codec, struct event *event)
{
    struct event_rate *rate = &event->rate;
    thread_fields(codec, &rate->pid, &rate->tid);
    field_delta(codec, &rate->time, &codec->last.time);
    field_u64(codec, &rate->duration_ns);
    field_u64(codec, &rate->instructions);
    field_u64(codec, &rate->hidden);
    struct function_count *counts = field_array(codec, rate->counts, &rate->count, sizeof *counts);
    for (size_t i = 0; i < rate->count; i++) {
        field_u32(codec, &counts[i].function);
        field_u64(codec, &counts[i].instructions);
    }
    rate->counts = counts;
    field_u32(codec, &rate->weight);
}

static void edge_fields(struct codec *codec, struct edge *edge, uint64_t *last_offset)
{
    field_delta32(codec, &edge->offset, last_offset);
    field_u32(codec, &edge->to_function);
    field_u32(codec, &edge->to_offset);
    field_u64(codec, &edge->count);
    field_u64(codec, &edge->mispredicted);
}

static void behaviour_fields(struct codec *codec, struct event *event)
{
    struct event_behaviour *behaviour = &event->behaviour;
    field_u32(codec, &behaviour->function);
    field_stats(codec, behaviour->stat, FUNCTION_STAT_COUNT);

    struct insn_behaviour *insns =
        field_array(codec, behaviour->insns, &behaviour->insn_count, sizeof *insns);
    uint64_t offset = 0;
    for (size_t i = 0; i < behaviour->insn_count; i++) {
        field_delta32(codec, &insns[i].offset, &offset);
        field_stats(codec, insns[i].stat, INSN_STAT_COUNT);
    }
    behaviour->insns = insns;

    struct edge *edges =
        field_array(codec, behaviour->edges, &behaviour->edge_count, sizeof *edges);
    offset = 0;
    for (size_t i = 0; i < behaviour->edge_count; i++)
        edge_fields(codec, &edges[i], &offset);
    behaviour->edges = edges;
}

static void line_fields(struct codec *codec, struct event *event)
{
    struct event_line *line = &event->line;
    thread_fields(codec, &line->pid, &line->tid);
    field_u64(codec, &line->address);
    field_u64(codec, &line->read_bytes);
    field_u64(codec, &line->written_bytes);
    field_u32(codec, &line->function);
    field_u32(codec, &line->offset);
    field_u64(codec, &line->lost);
}

static void path_fields(struct codec *codec, struct event *event)
{
    struct event_path *path = &event->path;
    field_u32(codec, &path->function);
    field_u64(codec, &path->count);
    struct offset_run *runs = field_array(codec, path->runs, &path->run_count, sizeof *runs);
    uint64_t offset = 0;
    for (size_t i = 0; i < path->run_count; i++) {
        field_delta32(codec, &runs[i].first, &offset);
        field_delta32(codec, &runs[i].last, &offset);
    }
    path->runs = runs;
}

static void wait_fields(struct codec *codec, struct event *event)
{
    struct event_wait *wait = &event->wait;
    thread_fields(codec, &wait->pid, &wait->tid);
    field_delta(codec, &wait->time, &codec->last.time);
    field_u64(codec, &wait->duration_ns);
    field_u32(codec, &wait->stack);
    wait->reason = field_choice(codec, wait->reason, WAIT_REASON_COUNT);
}

static void calls_fields(struct codec *codec, struct event *event)
{
    field_u32(codec, &event->calls.caller);
    field_u32(codec, &event->calls.callee);
    field_u64(codec, &event->calls.count);
}

static void untraced_fields(struct codec *codec, struct event *event)
{
    struct event_untraced *untraced = &event->untraced;
    field_u32(codec, &untraced->function);
    field_string(codec, &untraced->process);
    field_string(codec, &untraced->reason);
    field_u64(codec, &untraced->times);
    field_u64(codec, &untraced->cpu_ns);
}

static void heap_fields(struct codec *codec, struct event *event)
{
    struct event_heap *heap = &event->heap;
    field_u64(codec, &heap->time);
    field_u64(codec, &heap->live_bytes);
    field_u64(codec, &heap->high_bytes);
    field_u64(codec, &heap->peak_bytes);
    field_u64(codec, &heap->peak_time);
    field_bool(codec, &heap->exact);
    field_bool(codec, &heap->leaks_known);
    struct function_bytes *holders =
        field_array(codec, heap->holders, &heap->holder_count, sizeof *holders);
    for (size_t i = 0; i < heap->holder_count; i++) {
        field_u32(codec, &holders[i].function);
        field_u64(codec, &holders[i].bytes);
    }
    heap->holders = holders;
}

static void heap_stack_fields(struct codec *codec, struct event *event)
{
    struct event_heap_stack *stack = &event->heap_stack;
    field_u32(codec, &stack->stack);
    field_u64(codec, &stack->allocations);
    field_u64(codec, &stack->bytes);
    field_u64(codec, &stack->bytes_error);
    field_u64(codec, &stack->short_lived);
    field_u64(codec, &stack->peak_bytes);
    field_u64(codec, &stack->leaked_blocks);
    field_u64(codec, &stack->leaked_bytes);
}

static void branches_fields(struct codec *codec, struct event *event)
{
    struct event_branches *branches = &event->branches;
    field_u32(codec, &branches->pid);
    field_u32(codec, &branches->tid);
    field_u64(codec, &branches->time);
    field_bool(codec, &branches->consecutive);
    struct branch_record *records =
        field_array(codec, branches->records, &branches->count, sizeof *records);
    for (size_t i = 0; i < branches->count; i++) {
        field_u32(codec, &records[i].from);
        field_u32(codec, &records[i].to);
        field_u32(codec, &records[i].cycles);
        unsigned outcome = field_choice(codec, records[i].outcome, OUTCOME_MISPREDICTED + 1);
        if (codec->decoding)
            records[i].outcome = outcome;
    }
    branches->records = records;
}

static void (*const layouts[])(struct codec *, struct event *) = {
    [EVENT_RUN] = run_fields,
    [EVENT_ORIGIN] = origin_fields,
    [EVENT_MACHINE] = machine_fields,
    [EVENT_MODULE] = module_fields,
    [EVENT_FUNCTION] = function_fields,
    [EVENT_LOCATION] = location_fields,
    [EVENT_LATE_NAME] = late_name_fields,
    [EVENT_STACK] = stack_fields,
    [EVENT_THREAD] = thread_name_fields,
    [EVENT_SAMPLE] = sample_fields,
    [EVENT_CODE] = code_fields,
    [EVENT_NOTICE] = notice_fields,
    [EVENT_END] = end_fields,
    [EVENT_RATE] = rate_fields,
    [EVENT_BEHAVIOUR] = behaviour_fields,
    [EVENT_LINE] = line_fields,
    [EVENT_WAIT] = wait_fields,
    [EVENT_PATH] = path_fields,
    [EVENT_CALLS] = calls_fields,
    [EVENT_UNTRACED] = untraced_fields,
    [EVENT_OBJECT] = data_fields_object,
    [EVENT_DATA_TYPE] = data_fields_type,
    [EVENT_ACCESSES] = data_fields_accesses,
    [EVENT_FOOTPRINT] = data_fields_footprint,
    [EVENT_FAULT] = data_fields_fault,
    [EVENT_HEAP] = heap_fields,
    [EVENT_HEAP_STACK] = heap_stack_fields,
    [EVENT_BRANCHES] = branches_fields,
    [EVENT_METER] = meter_fields_meter,
    [EVENT_READING] = meter_fields_reading,
    [EVENT_REGION] = region_fields_region,
    [EVENT_REGION_SWITCH] = region_fields_switch,
    [EVENT_REGION_TOTALS] = region_fields_totals,
    [EVENT_REGION_LIMIT] = region_fields_limit,
};

static bool is_known(uint64_t type)
{
    return type < G_N_ELEMENTS(layouts) && layouts[type];
}

void codec_init(struct codec *codec, bool decoding)
{
    *codec = (struct codec){.out = g_byte_array_new(),
                            .owned = g_ptr_array_new_with_free_func(g_free),
                            .decoding = decoding};
}

void codec_deinit(struct codec *codec)
{
    g_byte_array_unref(codec->out);
    g_ptr_array_unref(codec->owned);
}

void codec_encode_start(struct codec *codec, GByteArray *chunk)
{
    struct codec_history fresh = {0};
    for (int kind = 0; kind < ID_KIND_COUNT; kind++) {
        fresh.id[kind] = codec->last.id[kind];
        field_put_varint(chunk, fresh.id[kind]);
    }
    codec->last = fresh;
}

void codec_encode(struct codec *codec, const struct event *event, GByteArray *chunk)
{
    g_assert(is_known(event->type));
    struct event copy = *event;
    g_byte_array_set_size(codec->out, 0);
    layouts[event->type](codec, &copy);
    field_put_varint(chunk, event->type);
    field_put_varint(chunk, codec->out->len);
    g_byte_array_append(chunk, codec->out->data, codec->out->len);
}

void codec_decode_start(struct codec *codec, struct reader *chunk)
{
    codec->last = (struct codec_history){0};
    for (int kind = 0; kind < ID_KIND_COUNT; kind++)
        codec->last.id[kind] = reader_varint(chunk);
}

bool codec_decode(struct codec *codec, struct reader *chunk, struct event *event)
{
    uint64_t type = reader_varint(chunk);
    uint64_t size = reader_varint(chunk);
    const void *fields = reader_bytes(chunk, size);
    if (!fields || !is_known(type))
        return false;
    g_ptr_array_set_size(codec->owned, 0);
    codec->in = reader_over(fields, size);
    memset(event, 0, sizeof *event);
    event->type = (enum event_type)type;
    layouts[type](codec, event);
    chunk->failed = codec->in.failed;
    return !chunk->failed;
}
