#include "base/table.h"
#include "host/source_file.h"
#include "report/annotate.h"
#include "report/branches.h"
#include "report/html.h"
#include "report/html_page.h"
#include "report/pipeline.h"
#include "report/recorded_branches.h"

#include <math.h>

enum {
    CODE_BYTES = 3 << 20, /* of all functions, with their source */
    MOST_FUNCTIONS = 200,
    STUDIED_FUNCTIONS = 50, /* that also get their loops and their data */
    MOST_ROWS = 4000,       /* of a function; a longer one keeps only its hottest parts */
    ROW_CONTEXT = 3,
    LINE_CONTEXT = 4,
    LONGEST_LINE = 240,
    FLOW_BYTES = 40 << 10,
    LOOP_BYTES = 200 << 10,
    MOST_LOOPS = 4,
    MEMORY_BYTES = 30 << 10,
};

struct writer {
    const struct html_options *options;
    json_object *code, *sources;
    GHashTable *files;   /* by path: one more than the index in `sources` */
    struct table quoted; /* such an index, and a line's number */
    size_t bytes, room;
};

/** A figure that is unavailable counts as 0. */
static int compare_falling(double a, double b)
{
    return (fmax(a, 0) < fmax(b, 0)) - (fmax(a, 0) > fmax(b, 0));
}

static int compare_times(const void *left, const void *right)
{
    const struct insn_diagnosis *const *a = left, *const *b = right;
    return compare_falling((*a)->time, (*b)->time)
               ?: compare_falling((*a)->executions, (*b)->executions);
}

/** Keeps the hottest rows and their neighbours. `gaps` gets the offsets that follow a cut. */
static void keep_hottest(GArray *figures, struct table *gaps)
{
    struct insn_diagnosis *rows = (struct insn_diagnosis *)figures->data;
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (unsigned i = 0; i < figures->len; i++)
        g_ptr_array_add(order, &rows[i]);
    g_ptr_array_sort(order, compare_times);
    g_autofree bool *wanted = g_new0(bool, figures->len);
    for (unsigned i = 0, count = 0; count < MOST_ROWS; i++) {
        size_t at = (struct insn_diagnosis *)order->pdata[i] - rows;
        for (size_t near = at - MIN(at, ROW_CONTEXT);
             near <= at + ROW_CONTEXT && near < figures->len; near++) {
            count += !wanted[near];
            wanted[near] = true;
        }
    }
    unsigned kept = 0;
    for (unsigned i = 0; i < figures->len; i++) {
        if (wanted[i] && i && !wanted[i - 1])
            *table_at(gaps, rows[i].offset) = 1;
        if (wanted[i])
            rows[kept++] = rows[i];
    }
    g_array_set_size(figures, kept);
}

static unsigned index_of_file(struct writer *writer, const char *path)
{
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(writer->files, path));
    if (!number) {
        json_object *source = json_append_object(writer->sources);
        json_put_text(source, "path", path);
        json_put_list(source, "lines");
        writer->bytes += html_size(source);
        number = json_object_array_length(writer->sources);
        g_hash_table_insert(writer->files, (void *)path, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

static void quote_around(struct writer *writer, unsigned index, const struct source_file *file,
                         uint32_t line)
{
    json_object *lines =
        json_object_object_get(json_object_array_get_idx(writer->sources, index), "lines");
    for (uint64_t number = line - MIN(line, LINE_CONTEXT);
         number <= (uint64_t)line + LINE_CONTEXT && writer->bytes < writer->room; number++) {
        const char *text = source_file_line(file, (uint32_t)number);
        if (!text || (*table_at(&writer->quoted, (uint64_t)index << 32 | number))++)
            continue;
        g_autofree char *start = g_strndup(text, LONGEST_LINE);
        json_object *entry = json_append_object(lines);
        json_put_count(entry, "line", number);
        json_put_text(entry, "text", start);
        writer->bytes += html_size(entry);
    }
}

/** Each row refers to its file by an index, and its source goes where all functions share it. */
static void move_source(struct writer *writer, const struct annotation *annotation,
                        const struct table *gaps, json_object *rows)
{
    for (unsigned i = 0; i < annotation->rows->len; i++) {
        const struct annotation_row *row =
            &g_array_index(annotation->rows, struct annotation_row, i);
        json_object *entry = json_object_array_get_idx(rows, i);
        json_object_object_del(entry, "path");
        json_object_object_del(entry, "source");
        json_put_count(entry, "after_gap", table_get(gaps, row->figures.offset));
        if (!row->source)
            continue;
        unsigned index = index_of_file(writer, row->source->file);
        json_put_count(entry, "file", index);
        if (row->source_text && !writer->options->no_source)
            quote_around(writer, index, g_hash_table_lookup(annotation->files, row->source->file),
                         row->source->line);
    }
}

static void put_listing(struct writer *writer, json_object *object, const struct report *report)
{
    g_autoptr(GArray) figures =
        diagnosis_listing(report->diagnosis, report->profile, report->function);
    json_put_count(object, "length", figures->len);
    struct table gaps = {0};
    if (figures->len > MOST_ROWS)
        keep_hottest(figures, &gaps);
    AUTO(annotation)
    annotation = annotation_create(report, figures, writer->options->source_folder);
    json_object *view = html_parse(annotate_json(report, annotation));
    json_object *rows = html_take(view, "instructions");
    json_object_put(view);
    move_source(writer, annotation, &gaps, rows);
    table_deinit(&gaps);
    json_object_object_add(object, "instructions", rows);
    json_object *problems = json_put_list(object, "problems");
    for (unsigned i = 0; i < annotation->problems->len && !writer->options->no_source; i++)
        json_put_text(json_append_object(problems), "text", annotation->problems->pdata[i]);
    html_fit(object, "problems", FLOW_BYTES / 8);
}

/** NULL if there is none. */
static char *flow_view(const struct report *report, bool decoded)
{
    if (report->profile->branches.recorded && !report->diagnosis->counts) {
        AUTO(recorded_flow) flow = recorded_flow_create(report->profile, report->function);
        return recorded_branches_json(report, flow);
    }
    if (!decoded)
        return NULL;
    AUTO(flow_summary)
    flow = flow_summary_create(report->diagnosis, report->profile, report->function);
    return branches_json(report, flow);
}

/** Takes from each element of a list what the page has elsewhere. */
static void drop_members(json_object *list, const char *const *keys)
{
    for (size_t i = 0; list && i < json_object_array_length(list); i++)
        for (const char *const *key = keys; *key; key++)
            json_object_object_del(json_object_array_get_idx(list, i), *key);
}

static void put_flow(json_object *object, const struct report *report, bool decoded)
{
    static const char *const known[] = {"function", "file", "path", "line", "lines", NULL};
    static const char *const lists[] = {"branches", "loops", "blocks", "paths"};
    json_object *view = html_parse(flow_view(report, decoded)),
                *flow = json_put_object(object, "flow");
    json_object_object_add(flow, "basis", html_take(view, "basis"));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        json_object *list = html_take(view, lists[i]) ?: json_object_new_array();
        drop_members(list, known);
        json_object_object_add(flow, lists[i], list);
    }
    json_object_put(view);
    html_fit_all(flow, FLOW_BYTES);
}

static void put_loops(json_object *object, const struct report *report,
                      const struct html_options *options)
{
    AUTO(pipeline)
    pipeline = pipeline_create(report->profile, report->diagnosis, report->function, options->core);
    json_put_count(object, "loop_count", pipeline->loops->len);
    g_autoptr(GArray) hottest = g_array_copy(pipeline->loops);
    struct pipeline shown = *pipeline;
    shown.loops = g_array_set_size(hottest, MIN(hottest->len, MOST_LOOPS));
    json_object *view =
        html_parse(pipeline_json(&(struct pipeline_view){report, &shown, options->cpu, true, 0}));
    json_object *loops = json_object_object_get(view, "loops");
    for (size_t i = 0; i < json_object_array_length(loops); i++)
        drop_members(json_object_object_get(json_object_array_get_idx(loops, i), "instructions"),
                     (const char *const[]){"file", "path", "line", "instruction", NULL});
    json_object_object_del(view, "function");
    json_object_object_del(view, "findings");
    html_fit_all(view, LOOP_BYTES);
    json_object_object_add(object, "pipeline", view);
}

static void append_function(struct writer *writer, const struct report *report)
{
    AUTO(error) unlisted = annotation_check(report);
    if (unlisted)
        return;
    json_object *object = json_object_new_object();
    json_put_count(object, "id", report->function->id);
    put_listing(writer, object, report);
    AUTO(error) undecoded = annotation_check_decoded(report);
    put_flow(object, report, !undecoded);
    if (json_object_array_length(writer->code) < STUDIED_FUNCTIONS) {
        if (writer->options->core && !undecoded)
            put_loops(object, report, writer->options);
        html_put_memory(object, report, MEMORY_BYTES);
    }
    object = html_pack(object);
    writer->bytes += html_size(object);
    if (writer->bytes < writer->room)
        json_object_array_add(writer->code, object);
    else
        json_object_put(object);
}

/** The one asked for, then those with findings, then the hottest. Some come twice. */
static GPtrArray *by_interest(const struct report *report)
{
    GPtrArray *functions = g_ptr_array_new();
    g_ptr_array_add(functions, (void *)report->function);
    const GArray *findings = report->diagnosis->findings;
    for (unsigned i = 0; i < findings->len; i++)
        g_ptr_array_add(functions, (void *)g_array_index(findings, struct finding, i).function);
    g_ptr_array_extend_and_steal(functions, profile_hottest_functions(report->profile));
    return functions;
}

void html_put_code(json_object *data, const struct report *report,
                   const struct html_options *options, size_t room)
{
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    struct writer writer = {.options = options, .files = files, .room = MIN(room, CODE_BYTES)};
    writer.code = json_put_list(data, "code");
    writer.sources = json_put_list(data, "sources");
    g_autoptr(GPtrArray) functions = by_interest(report);
    for (unsigned i = 0; i < functions->len && writer.bytes < writer.room &&
                         json_object_array_length(writer.code) < MOST_FUNCTIONS;
         i++) {
        struct report narrowed = *report;
        narrowed.function = functions->pdata[i];
        if (narrowed.function && narrowed.function->code &&
            g_hash_table_add(done, functions->pdata[i]))
            append_function(&writer, &narrowed);
    }
    table_deinit(&writer.quoted);
}
