/* Callgrind's format, as Valgrind's manual specifies it. It has functions with symbols, and gives
 * inlined code as lines of other files within them. */
#include "base/numbering.h"
#include "export/export.h"
#include "profile/sums.h"

#include <inttypes.h>

/** The samples that end at a place, or that pass from it into a callee. */
struct cost {
    const struct export_place *place; /* NULL in the root, which calls every outermost frame */
    const struct export_function *callee;
    uint64_t samples, weight;
};

struct writer {
    FILE *file;
    GArray *costs;
    struct table places;  /* in `costs`, from 1 */
    struct table entered; /* by function: the last sample whose stack held it */
    struct table objects, files, functions;
};

static const struct export_module ROOT_MODULE = {.path = "???"};
static const struct export_function ROOT = {.name = "[all]", .file = "", .module = &ROOT_MODULE};

static const struct export_function *owner_of(const struct export_place *place)
{
    return place ? place->frames[0].function : &ROOT;
}

static void add_cost(struct writer *writer, struct cost cost)
{
    uint32_t at = table_number(&writer->places, table_pair(cost.place ? cost.place->id : 0,
                                                           cost.callee ? cost.callee->id : 0));
    if (at > writer->costs->len) {
        g_array_append_val(writer->costs, cost);
    } else {
        struct cost *sum = &g_array_index(writer->costs, struct cost, at - 1);
        sum->samples += cost.samples;
        sum_add(&sum->weight, cost.weight);
    }
}

/* Readers sum the calls into a function for its total, so one that re-enters it costs nothing. */
static void add_sample(struct writer *writer, const GPtrArray *stack,
                       const struct export_sample *sample)
{
    const struct export_place *caller = NULL;
    for (unsigned i = 0; i < stack->len; caller = stack->pdata[i++]) {
        const struct export_function *callee = owner_of(stack->pdata[i]);
        uint64_t *entered = table_at(&writer->entered, callee->id);
        uint64_t weight = *entered == (uintptr_t)sample ? 0 : sample->weight;
        *entered = (uintptr_t)sample;
        add_cost(writer, (struct cost){caller, callee, sample->count, weight});
    }
    add_cost(writer, (struct cost){caller, NULL, sample->count, sample->weight});
}

/** Always numbered, so that a name which starts with "(1)" is not taken for a number. */
static void write_name(struct writer *writer, const char *key, struct table *known,
                       const char *name)
{
    name = *name ? name : ROOT_MODULE.path;
    size_t before = known->count;
    uint32_t number = table_number(known, (uintptr_t)name);
    if (number > before)
        fprintf(writer->file, "%s=(%u) %s\n", key, number, name);
    else
        fprintf(writer->file, "%s=(%u)\n", key, number);
}

static void write_function(struct writer *writer, const struct export_function *function)
{
    fputc('\n', writer->file);
    write_name(writer, "ob", &writer->objects, function->module->path);
    write_name(writer, "fl", &writer->files, function->file);
    write_name(writer, "fn", &writer->functions, function->name);
}

static void write_call(struct writer *writer, const struct cost *cost)
{
    write_name(writer, "cob", &writer->objects, cost->callee->module->path);
    write_name(writer, "cfi", &writer->files, cost->callee->file);
    write_name(writer, "cfn", &writer->functions, cost->callee->name);
    fprintf(writer->file, "calls=%" PRIu64 " 0x%" PRIx64 " 0\n", cost->samples,
            cost->callee->address);
}

static void write_costs(struct writer *writer)
{
    const struct export_function *function = NULL;
    const char *file = NULL;
    for (unsigned i = 0; i < writer->costs->len; i++) {
        const struct cost *cost = &g_array_index(writer->costs, struct cost, i);
        const struct export_place *place = cost->place;
        const struct export_frame *frame = place ? &place->frames[place->frame_count - 1] : NULL;
        if (!function || owner_of(place) != function) {
            function = owner_of(place);
            file = function->file;
            write_function(writer, function);
        }
        const char *text = frame && *frame->file ? frame->file : function->file;
        if (text != file)
            write_name(writer, text == function->file ? "fe" : "fi", &writer->files, text);
        file = text;
        if (cost->callee)
            write_call(writer, cost);
        fprintf(writer->file, "0x%" PRIx64 " %u %" PRIu64 "\n", place ? place->address : 0,
                frame ? frame->line : 0, cost->weight);
    }
}

static int compare_costs(const void *left, const void *right)
{
    const struct export_place *a = ((const struct cost *)left)->place;
    const struct export_place *b = ((const struct cost *)right)->place;
    return rising(owner_of(a)->id, owner_of(b)->id) ?: a && b ? rising(a->address, b->address) : 0;
}

void callgrind_write(struct export *export, FILE *file)
{
    struct writer writer = {.file = file, .costs = g_array_new(false, false, sizeof(struct cost))};
    for (unsigned i = 0; i < export->samples->len; i++) {
        const struct export_sample *sample =
            &g_array_index(export->samples, struct export_sample, i);
        add_sample(&writer, export_stack(export, sample), sample);
    }
    g_array_sort(writer.costs, compare_costs);

    const char *event = export->weighs_time ? "ns" : "events";
    fprintf(file,
            "# callgrind format\nversion: 1\ncreator: stallmap " STALLMAP_VERSION "\ncmd: %s\n"
            "desc: Sampled: %s. The count of a call is that of its samples\n"
            "positions: instr line\nevent: %s : %s\nevents: %s\nsummary: %" PRIu64 "\n",
            export->command, export->event, event,
            export->weighs_time ? "Nanoseconds of CPU time" : export->event, event,
            export->profile->sampled_ns);
    write_costs(&writer);
    g_array_unref(writer.costs);
    struct table *tables[] = {&writer.places, &writer.entered, &writer.objects, &writer.files,
                              &writer.functions};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        table_deinit(tables[i]);
}
