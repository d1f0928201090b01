/* The Common Trace Format 1.8: a text that declares the layout, and one stream of packets. */
#include "export/export.h"
#include "profile/sums.h"

enum {
    PACKET_BYTES = 1 << 18, /* a packet ends with the event that passes this */
    PACKET_HEAD_BYTES = 4 + 4 * 8,
};

enum {
    ID_RUN,
    ID_MODULE,
    ID_SAMPLE
};

static const uint32_t MAGIC = 0xc1fc1fc1;

/* No text of the user's goes in here. Readers drop the underscore that keeps a name from being a
 * keyword. */
static const char METADATA[] =
    "/* CTF 1.8 */\n"
    "typealias integer { size = 8; align = 8; signed = false; } := u8;\n"
    "typealias integer { size = 32; align = 8; signed = false; } := u32;\n"
    "typealias integer { size = 64; align = 8; signed = false; } := u64;\n"
    "typealias integer { size = 64; align = 8; signed = false; base = 16; } := x64;\n"
    "trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };\n"
    "env { tracer_name = \"stallmap\"; tracer_version = \"" STALLMAP_VERSION "\"; };\n"
    "clock { name = recording; freq = 1000000000; };\n"
    "typealias integer { size = 64; align = 8; signed = false; map = clock.recording.value; }\n"
    "    := stamp;\n"
    "stream {\n"
    "    packet.context := struct {\n"
    "        stamp timestamp_begin; stamp timestamp_end; u64 content_size; u64 packet_size;\n"
    "    };\n"
    "    event.header := struct { u8 id; stamp timestamp; };\n"
    "};\n"
    "event { id = 0; name = \"run\"; fields := struct {\n"
    "    string command; string _event; string unit;\n"
    "}; };\n"
    "event { id = 1; name = \"module\"; fields := struct { string path; string build_id; }; };\n"
    "event { id = 2; name = \"sample\"; fields := struct {\n"
    "    u32 pid; u32 tid; string thread; u64 weight;\n"
    "    string function; string module; string file; u32 line;\n"
    "    u32 depth; struct { x64 address; string function; u32 line; u8 inlined; } stack[depth];\n"
    "}; };\n";

struct packet {
    GString *events;
    uint64_t begin, end;
};

void ctf_write_metadata(G_GNUC_UNUSED struct export *export, FILE *file)
{
    fputs(METADATA, file);
}

static void put_number(GString *bytes, uint64_t value, size_t size)
{
    uint64_t little = GUINT64_TO_LE(value);
    g_string_append_len(bytes, (const char *)&little, (gssize)size);
}

/* For an empty string, babeltrace 2.0 shows the same field of an earlier event. */
static void put_text(GString *bytes, const char *text)
{
    text = *text ? text : "?";
    g_string_append_len(bytes, text, (gssize)strlen(text) + 1);
}

static void begin_event(struct packet *packet, unsigned id, uint64_t time)
{
    packet->end = MIN(time, INT64_MAX - 1); // Readers keep times signed.
    if (!packet->events->len)
        packet->begin = packet->end;
    put_number(packet->events, id, sizeof(uint8_t));
    put_number(packet->events, packet->end, sizeof(uint64_t));
}

static void end_packet(struct packet *packet, FILE *file)
{
    g_autoptr(GString) head = g_string_new(NULL);
    uint64_t bits = (PACKET_HEAD_BYTES + packet->events->len) * 8;
    const uint64_t context[] = {packet->begin, packet->end, bits, bits};
    put_number(head, MAGIC, sizeof MAGIC);
    for (size_t i = 0; i < G_N_ELEMENTS(context); i++)
        put_number(head, context[i], sizeof *context);
    fwrite(head->str, 1, head->len, file);
    fwrite(packet->events->str, 1, packet->events->len, file);
    g_string_truncate(packet->events, 0);
}

static void put_stack(GString *bytes, const GPtrArray *stack)
{
    size_t frames = 0;
    for (unsigned i = 0; i < stack->len; i++)
        frames += ((const struct export_place *)stack->pdata[i])->frame_count;
    put_number(bytes, frames, sizeof(uint32_t));
    for (unsigned i = stack->len; i--;) {
        const struct export_place *place = stack->pdata[i];
        for (size_t depth = place->frame_count; depth--;) {
            put_number(bytes, place->address, sizeof(uint64_t));
            put_text(bytes, place->frames[depth].function->name);
            put_number(bytes, place->frames[depth].line, sizeof(uint32_t));
            put_number(bytes, depth > 0, sizeof(uint8_t));
        }
    }
}

static void put_sample(struct packet *packet, struct export *export,
                       const struct export_sample *sample)
{
    const GPtrArray *stack = export_stack(export, sample);
    const struct export_place *leaf = stack->pdata[stack->len - 1];
    const struct export_frame *innermost = &leaf->frames[leaf->frame_count - 1];
    GString *bytes = packet->events;
    begin_event(packet, ID_SAMPLE, sample->time);
    put_number(bytes, sample->pid, sizeof(uint32_t));
    put_number(bytes, sample->tid, sizeof(uint32_t));
    put_text(bytes, export_thread_name(export, sample->pid, sample->tid));
    put_number(bytes, sample->weight, sizeof(uint64_t));
    put_text(bytes, leaf->frames[0].function->name);
    put_text(bytes, innermost->function->module->name);
    put_text(bytes, innermost->file);
    put_number(bytes, innermost->line, sizeof(uint32_t));
    put_stack(bytes, stack);
}

static void put_preamble(struct packet *packet, const struct export *export, uint64_t time)
{
    begin_event(packet, ID_RUN, time);
    put_text(packet->events, export->command);
    put_text(packet->events, export->event);
    put_text(packet->events, export->weighs_time ? "nanoseconds" : "events");
    g_autoptr(GPtrArray) modules = profile_hottest_modules(export->profile);
    for (unsigned i = 0; i < modules->len; i++) {
        uint32_t id = ((const struct profile_module *)modules->pdata[i])->id;
        const struct export_module *module = export->modules->pdata[id - 1];
        begin_event(packet, ID_MODULE, time);
        put_text(packet->events, module->path);
        put_text(packet->events, module->build_id);
    }
}

static int compare_times(const void *left, const void *right)
{
    const struct export_sample *a = left, *b = right;
    return rising(a->time, b->time);
}

void ctf_write_stream(struct export *export, FILE *file)
{
    g_array_sort(export->samples, compare_times);
    const struct export_sample *samples = (const struct export_sample *)export->samples->data;
    struct packet packet = {.events = g_string_new(NULL)};
    uint64_t start = export->profile->run.time;
    put_preamble(&packet, export, export->samples->len ? MIN(samples[0].time, start) : start);
    for (unsigned i = 0; i < export->samples->len; i++) {
        if (packet.events->len >= PACKET_BYTES)
            end_packet(&packet, file);
        put_sample(&packet, export, &samples[i]);
    }
    end_packet(&packet, file);
    g_string_free(packet.events, true);
}
