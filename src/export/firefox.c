/* The Firefox Profiler's processed format, whose every version the profiler can read. Each thread
 * has tables of its own, stored by column, and is written before the next is built. */
#include "base/numbering.h"
#include "export/export.h"
#include "profile/sums.h"

#include <json.h>

enum {
    PROCESSED_VERSION = 56,
    GECKO_VERSION = 31,
    RESOURCE_LIBRARY = 1,
    GUID_DIGITS = 32,
};

enum category {
    CATEGORY_OTHER,
    CATEGORY_USER,
    CATEGORY_KERNEL
};

enum sheet_id {
    SAMPLES,
    STACKS,
    FRAMES,
    FUNCTIONS,
    RESOURCES,
    SYMBOLS,
    MARKERS,
    SHEETS
};

enum {
    MOST_COLUMNS = 9
};

static const struct layout {
    const char *name;
    const char *columns[MOST_COLUMNS];
} LAYOUTS[SHEETS] = {
    [SAMPLES] = {"samples", {"stack", "time", "weight", "threadCPUDelta"}},
    [STACKS] = {"stackTable", {"frame", "prefix"}},
    [FRAMES] = {"frameTable",
                {"address", "inlineDepth", "category", "subcategory", "func", "nativeSymbol",
                 "innerWindowID", "line", "column"}},
    [FUNCTIONS] = {"funcTable",
                   {"name", "isJS", "relevantForJS", "resource", "fileName", "lineNumber",
                    "columnNumber"}},
    [RESOURCES] = {"resourceTable", {"lib", "name", "host", "type"}},
    [SYMBOLS] = {"nativeSymbols", {"libIndex", "address", "name", "functionSize"}},
    [MARKERS] = {"markers", {"data", "name", "startTime", "endTime", "phase", "category"}},
};

/** A table, as the text of its columns: a json_object for each cell would take ten times more. */
struct sheet {
    GString *columns[MOST_COLUMNS];
    struct table rows; /* numbers, by what each stands for */
    size_t length;
};

struct cell {
    char text[32];
};

struct writer {
    struct export *export;
    FILE *file;
    uint64_t start;
    GPtrArray *strings, *libraries;
    struct table string_numbers, library_numbers;
    struct sheet sheets[SHEETS]; /* of one thread */
};

static const struct cell NONE = {"null"}, NO = {"false"}, ZERO = {"0"};

static struct cell whole(uint64_t number)
{
    struct cell cell;
    g_snprintf(cell.text, sizeof cell.text, "%" G_GUINT64_FORMAT, number);
    return cell;
}

static struct cell milliseconds(uint64_t ns)
{
    struct cell cell;
    g_snprintf(cell.text, sizeof cell.text, "%" G_GUINT64_FORMAT ".%06u", ns / 1000000,
               (unsigned)(ns % 1000000));
    return cell;
}

/** JavaScript cannot hold the kernel's addresses, and the format wants small ones. */
static struct cell address_cell(uint64_t address)
{
    return whole(address & UINT32_MAX);
}

static struct cell index_in(GPtrArray *list, struct table *numbers, const void *element)
{
    uint32_t number = table_number(numbers, (uintptr_t)element);
    if (number > list->len)
        g_ptr_array_add(list, (void *)element);
    return whole(number - 1);
}

static struct cell string_cell(struct writer *writer, const char *text)
{
    return index_in(writer->strings, &writer->string_numbers, text);
}

static struct cell library_cell(struct writer *writer, const struct export_module *module)
{
    return index_in(writer->libraries, &writer->library_numbers, module);
}

static void add_row(struct sheet *sheet, const struct cell cells[static MOST_COLUMNS])
{
    for (size_t i = 0; i < MOST_COLUMNS && sheet->columns[i]; i++) {
        if (sheet->length)
            g_string_append_c(sheet->columns[i], ',');
        g_string_append(sheet->columns[i], cells[i].text);
    }
    sheet->length++;
}

#define ADD_ROW(sheet, ...) add_row(sheet, (struct cell[MOST_COLUMNS]){__VA_ARGS__})

/* Each of these returns the index of a row, and adds the row if it is new. */

static uint32_t resource_row(struct writer *writer, const struct export_module *module)
{
    struct sheet *sheet = &writer->sheets[RESOURCES];
    uint32_t row = table_number(&sheet->rows, module->id) - 1;
    if (row == sheet->length)
        ADD_ROW(sheet, library_cell(writer, module), string_cell(writer, module->name), NONE,
                whole(RESOURCE_LIBRARY));
    return row;
}

static uint32_t symbol_row(struct writer *writer, const struct export_function *function)
{
    struct sheet *sheet = &writer->sheets[SYMBOLS];
    uint32_t row = table_number(&sheet->rows, function->id) - 1;
    if (row == sheet->length)
        ADD_ROW(sheet, library_cell(writer, function->module), address_cell(function->address),
                string_cell(writer, function->name), function->size ? whole(function->size) : NONE);
    return row;
}

static uint32_t function_row(struct writer *writer, const struct export_function *function)
{
    struct sheet *sheet = &writer->sheets[FUNCTIONS];
    uint32_t row = table_number(&sheet->rows, function->id) - 1;
    if (row == sheet->length)
        ADD_ROW(sheet, string_cell(writer, function->name), NO, NO,
                whole(resource_row(writer, function->module)),
                *function->file ? string_cell(writer, function->file) : NONE, NONE, NONE);
    return row;
}

static uint32_t frame_row(struct writer *writer, const struct export_place *place, size_t depth)
{
    const struct export_frame *frame = &place->frames[depth];
    struct sheet *sheet = &writer->sheets[FRAMES];
    uint32_t row = table_number(&sheet->rows, frame->id) - 1;
    if (row == sheet->length)
        ADD_ROW(sheet, address_cell(place->address), whole(depth),
                whole(frame->function->module->kernel ? CATEGORY_KERNEL : CATEGORY_USER), ZERO,
                whole(function_row(writer, frame->function)),
                whole(symbol_row(writer, place->frames[0].function)), ZERO,
                frame->line ? whole(frame->line) : NONE, NONE);
    return row;
}

static uint32_t stack_row(struct writer *writer, const GPtrArray *stack)
{
    struct sheet *sheet = &writer->sheets[STACKS];
    uint32_t caller = 0; // one more than its row
    for (unsigned i = 0; i < stack->len; i++) {
        const struct export_place *place = stack->pdata[i];
        for (size_t depth = 0; depth < place->frame_count; depth++) {
            uint32_t number =
                table_number(&sheet->rows, table_pair(caller, place->frames[depth].id));
            if (number > sheet->length)
                ADD_ROW(sheet, whole(frame_row(writer, place, depth)),
                        caller ? whole(caller - 1) : NONE);
            caller = number;
        }
    }
    return caller - 1;
}

static void add_sample(struct writer *writer, const struct export_sample *sample)
{
    bool timed = writer->export->weighs_time;
    ADD_ROW(&writer->sheets[SAMPLES],
            whole(stack_row(writer, export_stack(writer->export, sample))),
            milliseconds(sample->time - writer->start),
            timed ? milliseconds(sample->weight) : whole(sample->weight),
            timed ? whole(sample->weight) : NONE);
}

static void write_text(FILE *file, const char *before, const char *text)
{
    json_object *string = json_object_new_string(text);
    fprintf(file, "%s%s", before,
            json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(string);
}

static void write_sheet(struct writer *writer, enum sheet_id id)
{
    struct sheet *sheet = &writer->sheets[id];
    fprintf(writer->file, ",\n\"%s\":{", LAYOUTS[id].name);
    for (size_t i = 0; i < MOST_COLUMNS && sheet->columns[i]; i++) {
        fprintf(writer->file, "\"%s\":[%s],", LAYOUTS[id].columns[i], sheet->columns[i]->str);
        g_string_free(sheet->columns[i], true);
    }
    if (id == SAMPLES)
        fprintf(writer->file, "\"weightType\":\"%s\",",
                writer->export->weighs_time ? "tracing-ms" : "samples");
    fprintf(writer->file, "\"length\":%zu}", sheet->length);
    table_deinit(&sheet->rows);
    *sheet = (struct sheet){0};
}

static void write_thread(struct writer *writer, const struct export_sample *first,
                         const struct export_sample *end)
{
    for (enum sheet_id id = 0; id < SHEETS; id++)
        for (size_t i = 0; i < MOST_COLUMNS && LAYOUTS[id].columns[i]; i++)
            writer->sheets[id].columns[i] = g_string_new(NULL);
    for (const struct export_sample *sample = first; sample < end; sample++)
        add_sample(writer, sample);
    FILE *file = writer->file;
    write_text(file, "{\"name\":", export_thread_name(writer->export, first->pid, first->tid));
    write_text(file,
               ",\"processName\":", export_thread_name(writer->export, first->pid, first->pid));
    fprintf(file,
            ",\"pid\":\"%u\",\"tid\":%u,\"isMainThread\":%s,\"processType\":\"default\","
            "\"processStartupTime\":0,\"processShutdownTime\":null,\"registerTime\":0,"
            "\"unregisterTime\":null,\"pausedRanges\":[]",
            first->pid, first->tid, first->pid == first->tid ? "true" : "false");
    for (enum sheet_id id = 0; id < SHEETS; id++)
        write_sheet(writer, id);
    fputc('}', file);
}

/** The build id's first 16 bytes as a GUID, whose three leading fields are swapped, and an age. */
static char *breakpad_id(const char *build_id)
{
    static const uint8_t order[GUID_DIGITS / 2] = {3, 2, 1,  0,  5,  4,  7,  6,
                                                   8, 9, 10, 11, 12, 13, 14, 15};
    char *id = g_strnfill(GUID_DIGITS + 1, '0');
    size_t length = strspn(build_id, "0123456789abcdefABCDEF");
    for (size_t digit = 0; digit < GUID_DIGITS; digit++) {
        size_t from = (size_t)order[digit / 2] * 2 + digit % 2;
        if (from < length)
            id[digit] = g_ascii_toupper(build_id[from]);
    }
    return id;
}

static void write_library(const struct writer *writer, const struct export_module *module)
{
    FILE *file = writer->file;
    g_autofree char *id = breakpad_id(module->build_id);
    write_text(file, "{\"arch\":", writer->export->architecture);
    write_text(file, ",\"name\":", module->name);
    write_text(file, ",\"path\":", module->path);
    write_text(file, ",\"debugName\":", module->name);
    write_text(file, ",\"debugPath\":", module->path);
    write_text(file, ",\"breakpadId\":", id);
    if (*module->build_id)
        write_text(file, ",\"codeId\":", module->build_id);
    fputs(*module->build_id ? "}" : ",\"codeId\":null}", file);
}

static void write_meta(const struct writer *writer)
{
    const struct export *export = writer->export;
    uint64_t interval = export->weighs_time ? export_period(export)
                                            : 1000000000 / (export->profile->run.frequency ?: 1000);
    write_text(writer->file, "{\"meta\":{\"product\":", export->command);
    fprintf(writer->file,
            ",\"importedFrom\":\"stallmap\",\"version\":%d,\"preprocessedProfileVersion\":%d,"
            "\"interval\":%s,\"startTime\":0,\"processType\":0,\"stackwalk\":1,"
            "\"symbolicated\":true,\"symbolicationNotSupported\":true,"
            "\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,\"markerSchema\":[],"
            "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"},"
            "\"categories\":["
            "{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},"
            "{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
            "{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]}]}",
            GECKO_VERSION, PROCESSED_VERSION, milliseconds(MAX(interval, 1)).text);
}

static int compare_threads(const struct export_sample *a, const struct export_sample *b)
{
    return rising(a->pid, b->pid) ?: rising(a->tid, b->tid);
}

static int compare_samples(const void *left, const void *right)
{
    const struct export_sample *a = left, *b = right;
    return compare_threads(a, b) ?: rising(a->time, b->time);
}

static void write_threads(struct writer *writer)
{
    GArray *list = writer->export->samples;
    g_array_sort(list, compare_samples);
    const struct export_sample *samples = (const struct export_sample *)list->data;
    for (unsigned i = 0; i < list->len; i++)
        writer->start = MIN(writer->start, samples[i].time);
    for (unsigned first = 0, end = 0; first < list->len; first = end) {
        while (end < list->len && compare_threads(&samples[first], &samples[end]) == 0)
            end++;
        fputs(first ? ",\n" : "", writer->file);
        write_thread(writer, samples + first, samples + end);
    }
}

void firefox_write(struct export *export, FILE *file)
{
    g_autoptr(GPtrArray) strings = g_ptr_array_new(), libraries = g_ptr_array_new();
    struct writer writer = {.export = export,
                            .file = file,
                            .start = export->profile->run.time,
                            .strings = strings,
                            .libraries = libraries};
    write_meta(&writer);
    fputs(",\n\"threads\":[", file);
    write_threads(&writer);
    fputs("],\n\"libs\":[", file);
    for (unsigned i = 0; i < libraries->len; i++) {
        fputs(i ? "," : "", file);
        write_library(&writer, libraries->pdata[i]);
    }
    fputs("],\n\"shared\":{\"stringArray\":[", file);
    for (unsigned i = 0; i < strings->len; i++)
        write_text(file, i ? "," : "", strings->pdata[i]);
    fputs("]}}\n", file);
    table_deinit(&writer.string_numbers);
    table_deinit(&writer.library_numbers);
}
