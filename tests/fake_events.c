#include "fake_events.h"

#include <stdlib.h>

enum {
    FUNCTION_BYTES = 0x1000
};

struct fake_function {
    char *name;
    GArray *lines; /* struct code_line */
};

struct frame {
    uint32_t function, offset;
};

static void function_destroy(void *pointer)
{
    struct fake_function *function = pointer;
    g_free(function->name);
    g_array_unref(function->lines);
    g_free(function);
}

struct fake *fake_create(void)
{
    struct fake *fake = g_new(struct fake, 1);
    *fake = (struct fake){
        .pid = FAKE_PID,
        .tid = FAKE_PID,
        .whole = true,
        .run = {"./app", "x86_64", "cpu-clock", .frequency = 1000, .kernel_sampled = true},
        .profile = profile_create(),
        .ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .functions = g_ptr_array_new_with_free_func(function_destroy),
    };
    return fake;
}

void fake_destroy(struct fake *fake)
{
    profile_destroy(fake->profile);
    g_hash_table_unref(fake->ids);
    g_ptr_array_unref(fake->functions);
    g_free(fake);
}

static void send_event(struct fake *fake, struct event event)
{
    struct event_sink sink = profile_sink(fake->profile);
    event_emit(&sink, &event);
    if (fake->copy.take)
        event_emit(&fake->copy, &event);
}

void fake_emit(struct fake *fake, struct event event)
{
    if (!fake->begun)
        send_event(fake, (struct event){EVENT_RUN, .run = fake->run});
    fake->begun = true;
    send_event(fake, event);
}

/** Finds the id for a description, which it frees. Returns true if the id is new: `next`. */
static bool intern(struct fake *fake, char *description, uint32_t next, uint32_t *id)
{
    *id = GPOINTER_TO_UINT(g_hash_table_lookup(fake->ids, description)) ?: next;
    return g_hash_table_insert(fake->ids, description, GUINT_TO_POINTER(*id));
}

static uint32_t module_id(struct fake *fake, const char *path)
{
    uint32_t id;
    if (intern(fake, g_strdup_printf("module %s", path), fake->module_count + 1, &id)) {
        fake->module_count++;
        bool kernel = strcmp(path, "[kernel]") == 0;
        fake_emit(fake, (struct event){EVENT_MODULE, .module = {id, path, "", .kernel = kernel}});
    }
    return id;
}

uint32_t fake_function(struct fake *fake, const char *function)
{
    const char *bang = strchr(function, '!');
    const char *name = bang ? bang + 1 : function;
    g_autofree char *path = bang ? g_strndup(function, bang - function) : g_strdup("/bin/app");
    uint32_t module = module_id(fake, path);
    uint32_t id;
    if (intern(fake, g_strdup_printf("function %u %s", module, name), fake->functions->len + 1,
               &id)) {
        struct fake_function *added = g_new(struct fake_function, 1);
        added->name = g_strdup(name);
        added->lines = g_array_new(false, false, sizeof(struct code_line));
        g_ptr_array_add(fake->functions, added);
        struct event_function event = {id, module, name, (uint64_t)id * FUNCTION_BYTES,
                                       FUNCTION_BYTES};
        fake_emit(fake, (struct event){EVENT_FUNCTION, .function = event});
    }
    return id;
}

static struct frame parse_frame(struct fake *fake, const char *text)
{
    const char *plus = strrchr(text, '+');
    if (!plus || !g_ascii_isdigit(plus[1]))
        return (struct frame){fake_function(fake, text), 0};
    g_autofree char *function = g_strndup(text, plus - text);
    return (struct frame){fake_function(fake, function), (uint32_t)strtoul(plus + 1, NULL, 0)};
}

static uint32_t location_id(struct fake *fake, struct frame frame)
{
    uint32_t id;
    if (!intern(fake, g_strdup_printf("location %u %u", frame.function, frame.offset),
                fake->location_count + 1, &id))
        return id;
    fake->location_count++;
    const struct fake_function *function = fake->functions->pdata[frame.function - 1];
    struct source_frame frames[2];
    uint64_t address = (uint64_t)frame.function * FUNCTION_BYTES + frame.offset;
    struct event_location event = {id, frame.function, address, frames, 0};
    for (unsigned i = 0; i < function->lines->len; i++) {
        const struct code_line *row = &g_array_index(function->lines, struct code_line, i);
        if (row->offset > frame.offset)
            break;
        frames[0] = row->source;
        frames[1] = g_array_index(function->lines, struct code_line, 0).source;
        frames[1].function = function->name;
        event.frame_count = row->source.function == function->name ? 1 : 2;
    }
    fake_emit(fake, (struct event){EVENT_LOCATION, .location = event});
    return id;
}

uint32_t fake_stack(struct fake *fake, const char *stack)
{
    g_auto(GStrv) frames = g_strsplit(stack, ";", -1);
    uint32_t id = 0;
    for (char **frame = frames; *frame; frame++) {
        uint32_t caller = id, location = location_id(fake, parse_frame(fake, *frame));
        if (intern(fake, g_strdup_printf("stack %u %u", caller, location), fake->stack_count + 1,
                   &id)) {
            fake->stack_count++;
            fake_emit(fake, (struct event){EVENT_STACK, .stack = {id, caller, location}});
        }
    }
    return id;
}

void fake_thread(struct fake *fake, uint32_t pid, uint32_t tid, const char *name)
{
    fake->pid = pid;
    fake->tid = tid;
    fake_emit(fake, (struct event){EVENT_THREAD, .thread = {pid, tid, name}});
}

static void emit_sample(struct fake *fake, enum sample_kind kind, uint32_t stack, uint64_t weight)
{
    struct event_sample sample = {fake->pid, fake->tid, fake->now,   weight,
                                  stack,     kind,      fake->whole, 0};
    fake_emit(fake, (struct event){EVENT_SAMPLE, .sample = sample});
}

void fake_kernel_samples(struct fake *fake, enum sample_kind kind, const char *stack,
                         unsigned count)
{
    uint32_t id = fake_stack(fake, stack);
    for (unsigned i = 0; i < count; i++) {
        fake->now += FAKE_SAMPLE_NS;
        emit_sample(fake, kind, id, FAKE_SAMPLE_NS);
    }
}

void fake_samples(struct fake *fake, const char *stack, unsigned count)
{
    fake_kernel_samples(fake, SAMPLE_USER, stack, count);
}

void fake_faults(struct fake *fake, const char *stack, uint64_t faults)
{
    emit_sample(fake, SAMPLE_FAULT, fake_stack(fake, stack), faults);
}

void fake_source(struct fake *fake, const char *frame, const char *file, uint32_t line,
                 const char *inlined)
{
    struct frame at = parse_frame(fake, frame);
    struct fake_function *function = fake->functions->pdata[at.function - 1];
    struct code_line row = {at.offset, .source = {inlined ?: function->name, file, line}};
    g_array_append_val(function->lines, row);
}

void fake_code(struct fake *fake, const char *function, const char *hex)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (const char *at = hex; *at; at++) {
        if (*at == ' ')
            continue;
        uint8_t byte = g_ascii_xdigit_value(at[0]) * 16 + g_ascii_xdigit_value(at[1]);
        g_byte_array_append(bytes, &byte, 1);
        at++;
    }
    uint32_t id = fake_function(fake, function);
    const GArray *lines = ((struct fake_function *)fake->functions->pdata[id - 1])->lines;
    struct event_code code = {id, bytes->data, bytes->len, (void *)lines->data, lines->len};
    fake_emit(fake, (struct event){EVENT_CODE, .code = code});
}

void fake_insn_stat(struct fake *fake, const char *frame, enum insn_stat stat, uint64_t amount)
{
    struct frame at = parse_frame(fake, frame);
    struct insn_behaviour insn = {.offset = at.offset};
    insn.stat[stat] = amount;
    struct event_behaviour behaviour = {.function = at.function, .insns = &insn, .insn_count = 1};
    fake_emit(fake, (struct event){EVENT_BEHAVIOUR, .behaviour = behaviour});
}

void fake_function_stat(struct fake *fake, const char *function, enum function_stat stat,
                        uint64_t amount)
{
    struct event_behaviour behaviour = {.function = fake_function(fake, function)};
    behaviour.stat[stat] = amount;
    fake_emit(fake, (struct event){EVENT_BEHAVIOUR, .behaviour = behaviour});
}

void fake_edge(struct fake *fake, const char *from_frame, const char *to_frame, uint64_t count,
               uint64_t mispredicted)
{
    struct frame from = parse_frame(fake, from_frame), to = parse_frame(fake, to_frame);
    struct edge edge = {from.offset, to.function, to.offset, count, mispredicted};
    struct event_behaviour behaviour = {.function = from.function, .edges = &edge, .edge_count = 1};
    fake_emit(fake, (struct event){EVENT_BEHAVIOUR, .behaviour = behaviour});
}

void fake_rate(struct fake *fake, const char *function, uint64_t instructions, uint64_t duration_ns)
{
    struct function_count count = {fake_function(fake, function), instructions};
    struct event_rate rate = {.weight = 1,
                              .pid = fake->pid,
                              .tid = fake->tid,
                              .time = fake->now,
                              .duration_ns = duration_ns,
                              .instructions = instructions,
                              .counts = &count,
                              .count = 1};
    fake_emit(fake, (struct event){EVENT_RATE, .rate = rate});
}

void fake_notice(struct fake *fake, enum notice_topic topic, const char *text)
{
    fake_emit(fake, (struct event){EVENT_NOTICE, .notice = {topic, text}});
}

const struct profile *fake_finish(struct fake *fake)
{
    struct event_end end = fake->end;
    end.time = end.time ?: fake->now;
    end.user_ns = end.user_ns ?: fake->profile->sampled_ns - fake->profile->kernel_ns;
    end.system_ns = end.system_ns ?: fake->profile->kernel_ns;
    if (!fake->cut)
        fake_emit(fake, (struct event){EVENT_END, .end = end});
    profile_finish(fake->profile, false);
    return fake->profile;
}

const struct profile_function *fake_find(struct fake *fake, const char *function)
{
    uint32_t id = fake_function(fake, function);
    return fake->profile->functions->pdata[id - 1];
}
