#include "report/json_values.h"
#include "report/stat.h"

#include <math.h>

#define LARGEST_EXACT 1e18

static void put_event(json_object *object, const struct breakdown *breakdown,
                      const struct pmu_reading *reading)
{
    double value = reading->count.value;
    json_put_text(object, "name", reading->name);
    if (value < LARGEST_EXACT && (!reading->unit || value == round(value)))
        json_put_count(object, "count", (uint64_t)round(value));
    else if (value < LARGEST_EXACT)
        json_object_object_add(object, "count", json_object_new_double(value));
    else
        json_put_number(object, "count", value);
    json_put_text(object, "unit", reading->unit);
    json_put_text(object, "state", stat_state_name(reading->state));
    json_put_text(object, "reason", reading->reason);
    json_put_number(object, "coverage", reading->count.coverage);
    json_put_text(object, "cores",
                  reading->kind < 0 ? NULL : breakdown->parts[reading->kind].pmu->name);
    json_put_count(object, "group", reading->count.group);
}

static void put_topdown(json_object *parent, const struct breakdown_part *part)
{
    static const char *const always[] = {"retiring", "bad_speculation", "frontend_bound",
                                         "backend_bound"};
    json_object *object = json_put_object(parent, "topdown");
    bool any = false;
    for (size_t i = 0; i < G_N_ELEMENTS(always); i++)
        json_put_null(object, always[i]);
    for (unsigned i = 0; i < part->rows->len && breakdown_row(part, i)->level; i++) {
        const struct breakdown_row *row = breakdown_row(part, i);
        json_put_number(object, row->metric->name, row->figure.value);
        any |= !isnan(row->figure.value);
    }
    if (!any)
        json_put_null(parent, "topdown");
}

static void put_metric(json_object *object, const struct breakdown_row *row)
{
    json_put_text(object, "name", row->metric->name);
    json_put_number(object, "value", row->figure.value);
    json_put_number(object, "level", row->level ? (double)row->level : NAN);
    json_put_text(object, "parent", row->metric->parent);
    json_put_number(object, "coverage", row->figure.coverage);
    json_put_flag(object, "high", row->high);
    json_put_flag(object, "impossible", row->figure.impossible);
    json_put_flag(object, "approximate", row->figure.approximate);
    json_put_flag(object, "mixed", row->figure.mixed);
}

static void put_part(json_object *object, const struct breakdown_part *part)
{
    json_put_text(object, "name", part->pmu->name);
    json_put_number(object, "time_share", part->time_share);
    put_topdown(object, part);
    json_put_text(object, "verdict", part->verdict ? part->verdict->metric->name : NULL);
    json_object *metrics = json_put_list(object, "metrics");
    for (unsigned i = 0; i < part->rows->len; i++)
        put_metric(json_append_object(metrics), breakdown_row(part, i));
}

void stat_put_cores(json_object *document, const struct breakdown *breakdown)
{
    json_put_text(document, "cpu", breakdown->model);
    json_object *list = json_put_list(document, "cores");
    for (unsigned kind = 0; kind < breakdown->count; kind++)
        if (breakdown->parts[kind].rows->len)
            put_part(json_append_object(list), &breakdown->parts[kind]);
}

char *stat_json(const struct breakdown *breakdown)
{
    const struct pmu_run *run = breakdown->run;
    json_object *document = json_object_new_object();
    json_put_text(document, "command", run->command);
    json_put_number(document, "wall_seconds", run->wall_seconds);
    json_put_number(document, "user_seconds", run->user_seconds);
    json_put_number(document, "system_seconds", run->system_seconds);
    json_object *list = json_put_list(document, "events");
    for (unsigned i = 0; i < run->readings->len; i++)
        put_event(json_append_object(list), breakdown, pmu_run_reading(run, i));
    put_topdown(document, breakdown->main);
    stat_put_cores(document, breakdown);
    json_put_texts(document, "notices", run->notices);
    return json_finish(document);
}
