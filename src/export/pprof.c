/* pprof's profile.proto, in gzip. The elements of a repeated field may lie anywhere in a message,
 * so each string, function and location is written when it is first needed. */
#include "base/numbering.h"
#include "export/export.h"

#include <math.h>
#include <zlib.h>

/* Field numbers. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
};
enum {
    TYPE_NAME = 1,
    TYPE_UNIT
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUE,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT,
    LABEL_NUMBER
};
enum {
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_PATH = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINING,
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_FILE = 4
};

enum {
    WIRE_NUMBER = 0,
    WIRE_BYTES = 2,
    GZIP_WINDOW = MAX_WBITS + 16,
    GZIP_MEMORY = 8,
    CHUNK_BYTES = 1 << 16,
};

struct writer {
    struct export *export;
    FILE *file;
    z_stream gzip;
    GString *pending;
    struct table strings, functions, places, modules; /* those written */
};

static void put_varint(GString *message, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(message, (char)(value | 0x80));
    g_string_append_c(message, (char)value);
}

static void put_number(GString *message, unsigned field, uint64_t value)
{
    put_varint(message, field << 3 | WIRE_NUMBER);
    put_varint(message, value);
}

/** Consumes `part`. */
static void put_part(GString *message, unsigned field, GString *part)
{
    put_varint(message, field << 3 | WIRE_BYTES);
    put_varint(message, part->len);
    g_string_append_len(message, part->str, (gssize)part->len);
    g_string_free(part, true);
}

static void compress_pending(struct writer *writer, int flush)
{
    unsigned char chunk[CHUNK_BYTES];
    writer->gzip.next_in = (unsigned char *)writer->pending->str;
    writer->gzip.avail_in = writer->pending->len;
    do {
        writer->gzip.next_out = chunk;
        writer->gzip.avail_out = sizeof chunk;
        deflate(&writer->gzip, flush);
        fwrite(chunk, 1, sizeof chunk - writer->gzip.avail_out, writer->file);
    } while (!writer->gzip.avail_out);
    g_string_truncate(writer->pending, 0);
}

static bool is_new(struct table *written, uint64_t key)
{
    size_t before = written->count;
    return table_number(written, key) > before;
}

static uint64_t string_index(struct writer *writer, const char *text)
{
    uint64_t key = *text ? (uintptr_t)text : 0;
    if (is_new(&writer->strings, key))
        put_part(writer->pending, PROFILE_STRING, g_string_new(text));
    return table_get(&writer->strings, key) - 1;
}

static void write_type(struct writer *writer, unsigned field, const char *name, const char *unit)
{
    GString *type = g_string_new(NULL);
    put_number(type, TYPE_NAME, string_index(writer, name));
    put_number(type, TYPE_UNIT, string_index(writer, unit));
    put_part(writer->pending, field, type);
}

static void need_module(struct writer *writer, const struct export_module *module)
{
    if (!is_new(&writer->modules, module->id))
        return;
    GString *mapping = g_string_new(NULL);
    put_number(mapping, MAPPING_ID, module->id);
    // To pprof, a mapping of all memory holds link-time addresses.
    put_number(mapping, MAPPING_LIMIT, UINT64_MAX);
    put_number(mapping, MAPPING_PATH, string_index(writer, module->path));
    put_number(mapping, MAPPING_BUILD_ID, string_index(writer, module->build_id));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINING; field++)
        put_number(mapping, field, true);
    put_part(writer->pending, PROFILE_MAPPING, mapping);
}

/* It gets no system name, or pprof would shorten its name as it does a demangled one. */
static void need_function(struct writer *writer, const struct export_function *function)
{
    if (!is_new(&writer->functions, function->id))
        return;
    GString *message = g_string_new(NULL);
    put_number(message, FUNCTION_ID, function->id);
    put_number(message, FUNCTION_NAME, string_index(writer, function->name));
    put_number(message, FUNCTION_FILE, string_index(writer, function->file));
    put_part(writer->pending, PROFILE_FUNCTION, message);
}

static void need_place(struct writer *writer, const struct export_place *place)
{
    if (!is_new(&writer->places, place->id))
        return;
    const struct export_module *module = place->frames[0].function->module;
    need_module(writer, module);
    GString *location = g_string_new(NULL);
    put_number(location, LOCATION_ID, place->id);
    put_number(location, LOCATION_MAPPING, module->id);
    put_number(location, LOCATION_ADDRESS, place->address);
    for (size_t depth = place->frame_count; depth--;) {
        const struct export_frame *frame = &place->frames[depth];
        need_function(writer, frame->function);
        GString *line = g_string_new(NULL);
        put_number(line, LINE_FUNCTION, frame->function->id);
        put_number(line, LINE_NUMBER, frame->line);
        put_part(location, LOCATION_LINE, line);
    }
    put_part(writer->pending, PROFILE_LOCATION, location);
}

static void put_label(struct writer *writer, GString *sample, const char *key, unsigned field,
                      uint64_t value)
{
    GString *label = g_string_new(NULL);
    put_number(label, LABEL_KEY, string_index(writer, key));
    put_number(label, field, value);
    put_part(sample, SAMPLE_LABEL, label);
}

static void write_sample(struct writer *writer, const struct export_sample *sample)
{
    GString *message = g_string_new(NULL), *locations = g_string_new(NULL);
    const GPtrArray *stack = export_stack(writer->export, sample);
    for (unsigned i = stack->len; i--;) {
        const struct export_place *place = stack->pdata[i];
        need_place(writer, place);
        put_varint(locations, place->id);
    }
    put_part(message, SAMPLE_LOCATIONS, locations);
    put_number(message, SAMPLE_VALUE, sample->count);
    put_number(message, SAMPLE_VALUE, MIN(sample->weight, INT64_MAX));
    const char *thread = export_thread_name(writer->export, sample->pid, sample->tid);
    if (*thread)
        put_label(writer, message, "thread", LABEL_TEXT, string_index(writer, thread));
    put_label(writer, message, "pid", LABEL_NUMBER, sample->pid);
    put_label(writer, message, "tid", LABEL_NUMBER, sample->tid);
    put_part(writer->pending, PROFILE_SAMPLE, message);
    if (writer->pending->len >= CHUNK_BYTES)
        compress_pending(writer, Z_NO_FLUSH);
}

/** pprof takes the first mapping for the program's. */
static void write_program(struct writer *writer)
{
    g_autoptr(GPtrArray) modules = profile_hottest_modules(writer->export->profile);
    for (unsigned i = 0; i < modules->len && !writer->modules.count; i++) {
        const struct profile_module *module = modules->pdata[i];
        if (!module->kernel && *module->path != '[' && !strstr(module->name, ".so"))
            need_module(writer, writer->export->modules->pdata[module->id - 1]);
    }
}

static void write_header(struct writer *writer)
{
    const struct export *export = writer->export;
    const char *name = export->weighs_time ? "cpu" : export->event;
    const char *unit = export->weighs_time ? "nanoseconds" : "count";
    string_index(writer, "");
    write_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count");
    write_type(writer, PROFILE_SAMPLE_TYPE, name, unit);
    write_type(writer, PROFILE_PERIOD_TYPE, name, unit);
    put_number(writer->pending, PROFILE_PERIOD, MIN(export_period(export), INT64_MAX));
    double wall_ns = profile_wall_seconds(export->profile) * 1e9;
    if (wall_ns < (double)INT64_MAX)
        put_number(writer->pending, PROFILE_DURATION, (uint64_t)llround(wall_ns));
    put_number(writer->pending, PROFILE_COMMENT, string_index(writer, export->command));
    write_program(writer);
}

void pprof_write(struct export *export, FILE *file)
{
    struct writer writer = {.export = export, .file = file, .pending = g_string_new(NULL)};
    if (deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    write_header(&writer);
    for (unsigned i = 0; i < export->samples->len; i++)
        write_sample(&writer, &g_array_index(export->samples, struct export_sample, i));
    compress_pending(&writer, Z_FINISH);
    deflateEnd(&writer.gzip);
    g_string_free(writer.pending, true);
    table_deinit(&writer.strings);
    table_deinit(&writer.functions);
    table_deinit(&writer.places);
    table_deinit(&writer.modules);
}
