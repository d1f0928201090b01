#include "report/annotation.h"

#include "analysis/listing.h"
#include "base/order.h"
#include "host/source_file.h"
#include "report/findings.h"
#include "report/wording.h"

enum {
    MOST_SOURCE_BYTES = 128 << 20
};

struct error *annotation_check(const struct report *report)
{
    const struct profile_function *function = report->function;
    if (!g_str_equal(report->profile->run.architecture, "x86_64") &&
        !listing_is_arm64(report->profile))
        return error_create("only x86-64 and arm64 code can be listed; 'stallmap report --by line' "
                            "works for any architecture");
    if (function->code)
        return NULL;
    g_autofree char *command = wording_command(
        report, "report", function->module->kernel ? "--callers" : "--callees", function);
    return error_create("the recording holds no code for this function, as %s; try: %s",
                        function->module->kernel ? "it is in the kernel"
                        : function->size         ? "too few samples landed in it"
                        : report->profile->run.traits & RUN_IMPORTED
                            ? "its file was not found (see --symfs), or has no symbol for it"
                            : "its bounds are unknown",
                        command);
}

struct error *annotation_check_decoded(const struct report *report)
{
    if (listing_is_arm64(report->profile))
        return error_create("this was recorded on arm64, and only the branches and loops of x86-64 "
                            "code are analysed; 'stallmap annotate' shows where its time goes");
    return annotation_check(report);
}

static const struct source_file *open_source(struct annotation *annotation,
                                             const struct profile_module *module, const char *path,
                                             const char *folder)
{
    struct source_file *file = NULL;
    if (g_hash_table_lookup_extended(annotation->files, path, NULL, (void **)&file))
        return file;
    AUTO(error)
    error = annotation->source_bytes > MOST_SOURCE_BYTES
                ? error_create("did not read %s: there is too much source", path)
                : source_file_create(path, folder, &file);
    g_hash_table_insert(annotation->files, (void *)path, file);
    if (error) {
        const char *remedy = folder ? "" : "; if it is elsewhere, give --source-dir";
        g_ptr_array_add(annotation->problems, g_strconcat(error->message, remedy, NULL));
        return NULL;
    }
    annotation->source_bytes += file->size;
    if (module->modified && file->modified > module->modified)
        g_ptr_array_add(annotation->problems,
                        g_strdup_printf("the file %s is newer than %s, so its lines may not match",
                                        path_base(path), module->name));
    return file;
}

static void add_source(struct annotation *annotation, const struct profile_function *function,
                       const char *folder)
{
    for (unsigned i = 0; i < annotation->rows->len; i++) {
        struct annotation_row *row = &g_array_index(annotation->rows, struct annotation_row, i);
        row->source = profile_source_at(function, row->figures.offset);
        const struct source_file *file =
            row->source ? open_source(annotation, function->module, row->source->file, folder)
                        : NULL;
        row->source_text = file ? source_file_line(file, row->source->line) : NULL;
    }
    if (!function->lines->len)
        g_ptr_array_add(
            annotation->problems,
            g_strdup_printf("no debug information for %s could be read; build it with -g (and no "
                            "zstd compression), or install its debug package, and record again",
                            function->module->name));
}

static int compare_offset(const void *offset, const void *element)
{
    const struct annotation_row *row = element;
    uint32_t wanted = *(const uint32_t *)offset;
    return rising(wanted, row->figures.offset);
}

static struct annotation_row *row_at(const struct annotation *annotation, uint32_t offset)
{
    if (!annotation->rows->len)
        return NULL;
    return bsearch(&offset, annotation->rows->data, annotation->rows->len,
                   sizeof(struct annotation_row), compare_offset);
}

static void add_targets(struct annotation *annotation, const struct report *report)
{
    const GArray *edges = report->function->edges;
    uint64_t most = 0;
    for (unsigned i = 0; i < edges->len; i++) {
        const struct edge *edge = &g_array_index(edges, struct edge, i);
        struct annotation_row *row = row_at(annotation, edge->offset);
        bool enters = edge->to_function && edge->to_offset == 0;
        if (!row || !enters || edge->to_function == report->function->id ||
            (row->target && edge->count <= most))
            continue;
        row->target = report->profile->functions->pdata[edge->to_function - 1];
        most = edge->count;
    }
}

static void add_findings(struct annotation *annotation, const struct report *report)
{
    g_autoptr(GPtrArray) findings = findings_select(report);
    for (unsigned i = 0; i < findings->len; i++) {
        struct finding *finding = findings->pdata[i];
        struct annotation_row *row = finding->located ? row_at(annotation, finding->offset) : NULL;
        if (row)
            row->findings = g_slist_append(row->findings, finding);
    }
}

static void row_clear(void *element)
{
    struct annotation_row *row = element;
    g_free(row->instruction);
    g_slist_free(row->findings);
}

static void file_destroy(void *file)
{
    if (file)
        source_file_destroy(file);
}

struct annotation *annotation_create(const struct report *report, const GArray *figures,
                                     const char *source_folder)
{
    const struct profile_function *function = report->function;
    struct annotation *annotation = g_new0(struct annotation, 1);
    annotation->rows = g_array_new(false, false, sizeof(struct annotation_row));
    g_array_set_clear_func(annotation->rows, row_clear);
    annotation->problems = g_ptr_array_new_with_free_func(g_free);
    annotation->files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, file_destroy);
    for (unsigned i = 0; i < figures->len; i++) {
        struct annotation_row row = {.figures = g_array_index(figures, struct insn_diagnosis, i)};
        uint32_t offset = row.figures.offset;
        row.address = function->address + offset;
        row.instruction = listing_instruction_at(report->profile, function, offset);
        g_array_append_val(annotation->rows, row);
    }
    const char *shortfall = listing_shortfall(report->profile);
    if (shortfall)
        g_ptr_array_add(annotation->problems, g_strdup(shortfall));
    add_source(annotation, function, source_folder);
    add_targets(annotation, report);
    add_findings(annotation, report);
    return annotation;
}

void annotation_destroy(struct annotation *annotation)
{
    g_array_unref(annotation->rows);
    g_ptr_array_unref(annotation->problems);
    g_hash_table_unref(annotation->files);
    g_free(annotation);
}
