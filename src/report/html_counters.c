#include "analysis/catalogue.h"
#include "analysis/metered.h"
#include "report/html.h"

#include <math.h>

enum {
    MOST_FUNCTIONS = 100
};

static void append_part(json_object *parts, uint32_t id, const struct breakdown_part *part)
{
    json_object *object = json_append_object(parts);
    json_put_count(object, "id", id);
    json_object *list = json_put_list(object, "classes");
    for (unsigned i = 0; i < part->rows->len && breakdown_row(part, i)->level; i++) {
        const struct breakdown_row *row = breakdown_row(part, i);
        json_object *class = json_append_object(list);
        json_put_text(class, "name", row->metric->name);
        json_put_number(class, "share", row->figure.impossible ? NAN : row->figure.value);
        json_put_flag(class, "high", row->high);
    }
}

/** In the table's order, which is the same for every function. */
static void append_classes(json_object *list, const struct breakdown_part *part)
{
    const GPtrArray *metrics = part->pmu->table->metrics;
    for (unsigned i = 0; i < metrics->len; i++) {
        const struct pmu_metric *metric = metrics->pdata[i];
        if (!metric->parent)
            continue;
        g_autofree char *meaning = catalogue_meaning(metric);
        json_object *class = json_append_object(list);
        json_put_text(class, "name", metric->name);
        json_put_text(class, "parent", metric->parent);
        json_put_text(class, "meaning", meaning);
    }
}

void html_put_counters(json_object *data, const struct report *report)
{
    const struct diagnosis *diagnosis = report->diagnosis;
    json_object *counters = json_put_object(data, "counters");
    json_object *tree = json_put_list(counters, "tree"), *parts = json_put_list(counters, "parts");
    if (!diagnosis->metered)
        return;
    append_classes(tree, diagnosis->metered->whole->breakdown->main);
    if (diagnosis->topdown.measured)
        append_part(parts, 0, diagnosis->metered->whole->breakdown->main);
    g_autoptr(GPtrArray) functions = profile_hottest_functions(report->profile);
    for (unsigned i = 0; i < MIN(functions->len, MOST_FUNCTIONS); i++) {
        const struct profile_function *function = functions->pdata[i];
        AUTO(metered_part)
        own = diagnosis->functions[function->id - 1].topdown.measured
                  ? metered_part_create(diagnosis->metered, function)
                  : NULL;
        if (own)
            append_part(parts, function->id, own->breakdown->main);
    }
}
