#include "recording/examples.h"

enum {
    LAST_TOTAL = FUNCTION_TOTAL + INSN_TARGET_MISSES
};

static const struct source_frame FRAMES[] = {{"next", "/src/list.h", 7},
                                             {"walk", "/src/größe.c", 16}};
static const uint64_t VALUES[] = {3000000, 5000000000};
static const struct region_count REGION_COUNTS[] = {{"cycles", {5000000000, 900, 300}}};
static const uint8_t CODE[] = {0x48, 0x03, 0x47, 0x08, 0x75, 0xfa, 0xc3};
static const struct code_line LINES[] = {
    {0, {"walk", "/src/größe.c", 16}, {0}},
    {4, {"walk", "/src/größe.c", 15}, {0}},
    {6, {"next", "/usr/include/list.h", 7}, {NULL, "/src/größe.c", 17}}};
static const struct function_count COUNTS[] = {{2, 900000}, {1, 50}};
static const struct insn_behaviour INSNS[] = {
    {0, {[INSN_COUNTED] = 300000, [INSN_MODELLED... INSN_CODE_MISSES] = 1000}},
    {4, {[INSN_PREDICTED] = 1000, [INSN_MISPREDICTED] = 3, [INSN_TARGET_MISSES] = 1}}};
static const struct edge EDGES[] = {{4, 2, 0, 299999, 3}, {6, 1, 21, 1, 0}};

static const struct offset_run RUNS[] = {{0, 4}, {9, 9}};

static const struct data_field FIELDS[] = {{0, 8, "next"}, {8, 8, "value"}};
static const struct sampled_access ACCESSES[] = {
    {0x7f0000001048, 5000, -64, 8, 2, 4, 1, 1, 8, ACCESS_READS | ACCESS_STRIDED, 91000, 16,
     LEVEL_MEMORY, 2, 0},
    {0x7f0000001000, 70, 0, 0, 1, 0, 1, 0, 4, ACCESS_WRITES, 0, 0, LEVEL_L1, 0, 5}};
static const struct touched_line TOUCHED[] = {{0x1fc0000040, 1, 2}, {0x1fc0000041, 1, 1}};
static const struct function_bytes HOLDERS[] = {{2, 600}, {0, 40}};

static const struct branch_record BRANCH_RECORDS[] = {{1, 2, 7, OUTCOME_MISPREDICTED},
                                                      {2, 1, 0, OUTCOME_UNKNOWN}};

static const struct event EXAMPLES[] = {
    {EVENT_RUN, .run = {"./app 'a b'", "x86_64", "cpu-clock", 5000000000, 997, true}},
    {EVENT_MACHINE,
     .machine = {"A CPU", "znver4", {[MACHINE_KHZ] = 3700000, [MACHINE_FAULT_PS] = 250000}}},
    {EVENT_MODULE, .module = {1, "/bin/app", "0a1b", false, 1700000000123456789}},
    {EVENT_MODULE, .module = {2, "[kernel]", "", true, 0}},
    {EVENT_FUNCTION, .function = {1, 1, "main", 0x2000, 64}},
    {EVENT_FUNCTION, .function = {2, 1, "walk", 0x1000, 7}},
    {EVENT_FUNCTION, .function = {3, 2, "do_fault", 0xffffffff81000000, 4096}},
    {EVENT_LOCATION, .location = {1, 1, 0x2014, NULL, 0}},
    {EVENT_LOCATION, .location = {2, 2, 0x1004, FRAMES, 2}},
    {EVENT_LOCATION, .location = {3, 3, 0xffffffff81000010, NULL, 0}},
    {EVENT_STACK, .stack = {1, 0, 1}},
    {EVENT_STACK, .stack = {2, 1, 2}},
    {EVENT_STACK, .stack = {3, 2, 3}},
    {EVENT_THREAD, .thread = {4000, 4001, "worker"}},
    {EVENT_SAMPLE, .sample = {4000, 4001, 5002000000, 900000000, 2, SAMPLE_USER, true, 0}},
    {EVENT_SAMPLE, .sample = {4000, 4000, 5001000000, 1003009, 3, SAMPLE_SYSCALL, false, 0}},
    {EVENT_SAMPLE, .sample = {UINT32_MAX, 1, UINT64_MAX, 1003009, 3, SAMPLE_TRAP, true, 0}},
    {EVENT_SAMPLE, .sample = {4000, 4001, 5003000000, 251, 0, SAMPLE_FAULT, false, 0}},
    {EVENT_CODE, .code = {2, CODE, sizeof CODE, LINES, 3}},
    {EVENT_NOTICE, .notice = {NOTICE_TRACING, "one thread was not traced"}},
    {EVENT_RATE, .rate = {4000, 4001, 5004000000, 4000000, 900100, 2000000, COUNTS, 2, 150}},
    {EVENT_BEHAVIOUR, .behaviour = {2,
                                    {[AS_IS] = 640000,
                                     [NO_MISPREDICTS... SLOWEST_FETCH] = 320000,
                                     [FUNCTION_TOTAL... LAST_TOTAL] = 2000},
                                    INSNS,
                                    2,
                                    EDGES,
                                    2}},
    {EVENT_LINE, .line = {4000, 4001, 0x7f0000001040, 0xff, 0xff00000000000000, 2, 4, 9}},
    {EVENT_WAIT, .wait = {4000, 4001, 5005000000, 900000000, 2, WAIT_DISK}},
    {EVENT_FUNCTION, .function = {4, 1, "JS:*render app.js:12", 0x7f0000002000, 0}},
    {EVENT_LOCATION, .location = {4, 1, 0x7f0000002010, NULL, 0}},
    {EVENT_LATE_NAME, .late_name = {4, 4}},
    {EVENT_END, .end = {6000000000, 800000000, 100000000, 2, 130, true}},
    {EVENT_PATH, .path = {2, 700, RUNS, 2}},
    {EVENT_CALLS, .calls = {1, 2, 5000000000}},
    {EVENT_UNTRACED, .untraced = {0, "gdb", "it uses ptrace itself", 2, 30000000}},
    {EVENT_OBJECT, .object = {1, REGION_STATIC, "nodes", 0x7f0000001000, 4096, 2, true}},
    {EVENT_DATA_TYPE, .data_type = {1, "struct node", 64, FIELDS, 2}},
    {EVENT_ACCESSES, .accesses = {4000, 4001, 5004000000, true, ACCESSES, 2, 100, 1, 2}},
    {EVENT_FOOTPRINT, .footprint = {4000, 4001, 5004000000, 1500000, 3, TOUCHED, 2, 100}},
    {EVENT_FAULT, .fault = {4000, 4001, 5003000000, 0x7f0000001000, 1, 2, 251}},
    {EVENT_HEAP, .heap = {5500000000, 640, 700, 800, 5400000000, true, true, HOLDERS, 2}},
    {EVENT_HEAP_STACK, .heap_stack = {2, 5, 5000000000, 30, 3, 640, 1, 160}},
    {EVENT_BRANCHES,
     .branches = {300, 301, 5000, true, BRANCH_RECORDS, G_N_ELEMENTS(BRANCH_RECORDS)}},
    {EVENT_METER, .meter = {1, METER_GROUP, "cycles instructions", "znver4", "", 1, .smt = true}},
    {EVENT_METER,
     .meter = {2, METER_LOCATOR, "L3_MISS", "", "dram_bound", 0, false, true, true, true}},
    {EVENT_READING, .reading = {300, 301, 5000, 1000000, 1, 1, COURSE_STAYED, VALUES, 2}},
    {EVENT_SAMPLE, .sample = {300, 301, 5000, 2003, 1, SAMPLE_OTHER, false, 2}},
    {EVENT_ORIGIN, .origin = {"node7", "4711.0", 1700000000000000000, 3, 4}},
    {EVENT_REGION_LIMIT, .region_limit = {"solve,io*"}},
    {EVENT_REGION, .region = {1, 0, "solve"}},
    {EVENT_REGION, .region = {2, 1, "sweep"}},
    {EVENT_REGION_SWITCH, .region_switch = {300, 302, 6000, 2}},
    {EVENT_REGION_TOTALS, .region_totals = {2, 40, 1000, REGION_COUNTS, 1}},
};

void examples_emit(const struct event_sink *sink)
{
    for (size_t i = 0; i < G_N_ELEMENTS(EXAMPLES); i++)
        event_emit(sink, &EXAMPLES[i]);
}

static void put_numbers(GString *text, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, " %" G_GUINT64_FORMAT, numbers[i]);
}

#define NUMBERS(...)                                                                               \
    put_numbers(text, (uint64_t[]){__VA_ARGS__},                                                   \
                sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
#define STRING(value) g_string_append_printf(text, " '%s'", value)

static void put_stats(GString *text, const uint64_t *stat, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (stat[i])
            g_string_append_printf(text, " %zu=%" G_GUINT64_FORMAT, i, stat[i]);
}

static void put_frame(GString *text, const struct source_frame *frame)
{
    g_string_append_printf(text, " %s@%s:%u", frame->function, frame->file, frame->line);
}

static void put_code(GString *text, const struct event_code *code)
{
    NUMBERS(code->function, code->size);
    for (size_t i = 0; i < code->size; i++)
        NUMBERS(code->bytes[i]);
    for (size_t i = 0; i < code->line_count; i++) {
        NUMBERS(code->lines[i].offset);
        put_frame(text, &code->lines[i].source);
    }
}

static void put_rate(GString *text, const struct event_rate *rate)
{
    NUMBERS(rate->pid, rate->tid, rate->time, rate->duration_ns, rate->instructions, rate->hidden,
            rate->weight);
    for (size_t i = 0; i < rate->count; i++)
        NUMBERS(rate->counts[i].function, rate->counts[i].instructions);
}

static void put_behaviour(GString *text, const struct event_behaviour *behaviour)
{
    NUMBERS(behaviour->function);
    put_stats(text, behaviour->stat, FUNCTION_STAT_COUNT);
    for (size_t i = 0; i < behaviour->insn_count; i++) {
        NUMBERS(behaviour->insns[i].offset);
        put_stats(text, behaviour->insns[i].stat, INSN_STAT_COUNT);
    }
    for (size_t i = 0; i < behaviour->edge_count; i++) {
        const struct edge *edge = &behaviour->edges[i];
        NUMBERS(edge->offset, edge->to_function, edge->to_offset, edge->count, edge->mispredicted);
    }
}

static void put_data_type(GString *text, const struct event_data_type *type)
{
    STRING(type->name);
    NUMBERS(type->id, type->size);
    for (size_t i = 0; i < type->field_count; i++) {
        STRING(type->fields[i].name);
        NUMBERS(type->fields[i].offset, type->fields[i].size);
    }
}

static void put_accesses(GString *text, const struct event_accesses *batch)
{
    NUMBERS(batch->pid, batch->tid, batch->time, batch->measured, batch->weight, batch->node,
            batch->node_count);
    for (const struct sampled_access *a = batch->accesses; a < batch->accesses + batch->count; a++)
        NUMBERS(a->address, a->weight, (uint64_t)a->stride, a->inner, a->function, a->offset,
                a->object, a->type, a->size, a->flags, a->latency_ps, a->latency_cycles,
                a->line_bytes, a->level, a->node);
}

static void put_footprint(GString *text, const struct event_footprint *print)
{
    NUMBERS(print->pid, print->tid, print->time, print->duration_ns, print->shift, print->weight);
    for (size_t i = 0; i < print->count; i++)
        NUMBERS(print->lines[i].number, print->lines[i].object, print->lines[i].function);
}

static void put_data_event(GString *text, const struct event *e)
{
    switch (e->type) {
    case EVENT_OBJECT:
        STRING(e->object.name);
        NUMBERS(e->object.id, e->object.region, e->object.address, e->object.bytes, e->object.stack,
                e->object.single);
        break;
    case EVENT_DATA_TYPE:
        put_data_type(text, &e->data_type);
        break;
    case EVENT_ACCESSES:
        put_accesses(text, &e->accesses);
        break;
    case EVENT_FOOTPRINT:
        put_footprint(text, &e->footprint);
        break;
    case EVENT_FAULT:
        NUMBERS(e->fault.pid, e->fault.tid, e->fault.time, e->fault.address, e->fault.object,
                e->fault.stack, e->fault.count);
        break;
    case EVENT_HEAP:
        NUMBERS(e->heap.time, e->heap.live_bytes, e->heap.high_bytes, e->heap.peak_bytes,
                e->heap.peak_time, e->heap.exact, e->heap.leaks_known);
        for (size_t i = 0; i < e->heap.holder_count; i++)
            NUMBERS(e->heap.holders[i].function, e->heap.holders[i].bytes);
        break;
    case EVENT_HEAP_STACK:
        NUMBERS(e->heap_stack.stack, e->heap_stack.allocations, e->heap_stack.bytes,
                e->heap_stack.bytes_error, e->heap_stack.short_lived, e->heap_stack.peak_bytes,
                e->heap_stack.leaked_blocks, e->heap_stack.leaked_bytes);
        break;
    default:
        g_error("describe has no case for event type %d", e->type);
    }
}

static void put_region_event(GString *text, const struct event *e)
{
    const struct event_region_switch *change = &e->region_switch;
    const struct event_region_totals *totals = &e->region_totals;
    if (e->type == EVENT_REGION) {
        STRING(e->region.name);
        NUMBERS(e->region.id, e->region.parent);
    } else if (e->type == EVENT_REGION_SWITCH) {
        NUMBERS(change->pid, change->tid, change->time, change->region);
    } else if (e->type == EVENT_REGION_LIMIT) {
        STRING(e->region_limit.list);
    } else {
        NUMBERS(totals->region, totals->calls, totals->wall_ns);
        for (const struct region_count *at = totals->counts; at < totals->counts + totals->count;
             at++) {
            STRING(at->event);
            NUMBERS(at->sum.count, at->sum.enabled_ns, at->sum.missed_ns);
        }
    }
}

static void put_meter(GString *text, const struct event_meter *meter)
{
    STRING(meter->name);
    STRING(meter->model);
    STRING(meter->locates);
    NUMBERS(meter->id, meter->role, meter->kind, meter->smt, meter->precise, meter->unwound,
            meter->leads);
}

static void put_branches(GString *text, const struct event_branches *branches)
{
    NUMBERS(branches->pid, branches->tid, branches->time, branches->consecutive);
    for (size_t i = 0; i < branches->count; i++)
        NUMBERS(branches->records[i].from, branches->records[i].to, branches->records[i].cycles,
                branches->records[i].outcome);
}

static void put_reading(GString *text, const struct event_reading *reading)
{
    NUMBERS(reading->pid, reading->tid, reading->time, reading->weight, reading->meter,
            reading->location, reading->course);
    for (size_t i = 0; i < reading->count; i++)
        NUMBERS(reading->values[i]);
}

static void put_path(GString *text, const struct event_path *path)
{
    NUMBERS(path->function, path->count);
    for (size_t i = 0; i < path->run_count; i++)
        NUMBERS(path->runs[i].first, path->runs[i].last);
}

static void put_location(GString *text, const struct event_location *location)
{
    NUMBERS(location->id, location->function, location->address);
    for (size_t i = 0; i < location->frame_count; i++)
        put_frame(text, &location->frames[i]);
}

static void describe(void *context, const struct event *e)
{
    GString *text = context;
    g_string_append_printf(text, "%d:", e->type);
    switch (e->type) {
    case EVENT_RUN:
        STRING(e->run.command);
        STRING(e->run.architecture);
        STRING(e->run.sample_event);
        NUMBERS(e->run.time, e->run.frequency, e->run.kernel_sampled);
        break;
    case EVENT_ORIGIN:
        STRING(e->origin.host);
        STRING(e->origin.job);
        NUMBERS(e->origin.started, e->origin.rank, e->origin.ranks);
        break;
    case EVENT_MACHINE:
        STRING(e->machine.cpu_name);
        STRING(e->machine.core_name);
        put_stats(text, e->machine.stat, MACHINE_STAT_COUNT);
        break;
    case EVENT_MODULE:
        STRING(e->module.path);
        STRING(e->module.build_id);
        NUMBERS(e->module.id, e->module.kernel, e->module.modified);
        break;
    case EVENT_FUNCTION:
        STRING(e->function.name);
        NUMBERS(e->function.id, e->function.module, e->function.address, e->function.size);
        break;
    case EVENT_LOCATION:
        put_location(text, &e->location);
        break;
    case EVENT_LATE_NAME:
        NUMBERS(e->late_name.location, e->late_name.function);
        break;
    case EVENT_STACK:
        NUMBERS(e->stack.id, e->stack.caller, e->stack.location);
        break;
    case EVENT_THREAD:
        STRING(e->thread.name);
        NUMBERS(e->thread.pid, e->thread.tid);
        break;
    case EVENT_SAMPLE:
        NUMBERS(e->sample.pid, e->sample.tid, e->sample.time, e->sample.weight, e->sample.stack,
                e->sample.kind, e->sample.whole, e->sample.meter);
        break;
    case EVENT_CODE:
        put_code(text, &e->code);
        break;
    case EVENT_NOTICE:
        STRING(e->notice.text);
        NUMBERS(e->notice.topic);
        break;
    case EVENT_END:
        NUMBERS(e->end.time, e->end.user_ns, e->end.system_ns, e->end.lost, e->end.status,
                e->end.detached);
        break;
    case EVENT_PATH:
        put_path(text, &e->path);
        break;
    case EVENT_RATE:
        put_rate(text, &e->rate);
        break;
    case EVENT_BEHAVIOUR:
        put_behaviour(text, &e->behaviour);
        break;
    case EVENT_LINE:
        NUMBERS(e->line.pid, e->line.tid, e->line.address, e->line.read_bytes,
                e->line.written_bytes, e->line.function, e->line.offset, e->line.lost);
        break;
    case EVENT_WAIT:
        NUMBERS(e->wait.pid, e->wait.tid, e->wait.time, e->wait.duration_ns, e->wait.stack,
                e->wait.reason);
        break;
    case EVENT_CALLS:
        NUMBERS(e->calls.caller, e->calls.callee, e->calls.count);
        break;
    case EVENT_UNTRACED:
        STRING(e->untraced.process);
        STRING(e->untraced.reason);
        NUMBERS(e->untraced.function, e->untraced.times, e->untraced.cpu_ns);
        break;
    case EVENT_BRANCHES:
        put_branches(text, &e->branches);
        break;
    case EVENT_METER:
        put_meter(text, &e->meter);
        break;
    case EVENT_READING:
        put_reading(text, &e->reading);
        break;
    case EVENT_REGION ... EVENT_REGION_LIMIT:
        put_region_event(text, e);
        break;
    default:
        put_data_event(text, e);
    }
    g_string_append_c(text, '\n');
}

struct event_sink describing_sink(GString *text)
{
    return (struct event_sink){describe, text};
}
