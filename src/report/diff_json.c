#include "report/diff.h"

#include "report/json_values.h"

static void put_pair(json_object *object, const char *key, const double values[SIDES])
{
    json_object *pair = json_put_object(object, key);
    json_put_number(pair, "a", values[SIDE_A]);
    json_put_number(pair, "b", values[SIDE_B]);
}

static void put_change(json_object *object, const struct change *change)
{
    json_put_number(object, "a", change->amount[SIDE_A]);
    json_put_number(object, "b", change->amount[SIDE_B]);
    json_put_number(object, "change", change->difference);
    json_put_number(object, "ratio", change_ratio(change->amount));
    json_put_number(object, "noise", change->noise);
    json_put_text(object, "verdict", diff_verdict_name(change->verdict));
}

static void put_side(json_object *object, const struct diff_report *report, enum diff_side side)
{
    const struct diff *diff = report->diff;
    const struct profile *profile = diff->input[side].profile;
    json_put_text(object, "file", report->paths[side]);
    json_put_text(object, "command", profile->run.command);
    json_put_text(object, "cpu", profile->machine.cpu_name);
    json_put_text(object, "event", diff_event(diff, side));
    json_put_count(object, "samples", profile->time_samples);
    json_put_flag(object, "complete", profile->complete);
    json_put_number(object, "total", diff->total.amount[side]);
    json_put_number(object, "wall_seconds", profile_wall_seconds(profile));
    json_put_number(object, "ghz", diff->ghz[side]);
    json_put_number(object, "cycles", diff->cycles[side]);
    json_put_number(object, "instructions", diff->input[side].diagnosis->instructions);
}

static void fill_function(json_object *object, const struct diff_function *function)
{
    json_put_text(object, "name", function->name);
    json_put_text(object, "former_name", function->former_name);
    json_put_text(object, "module", function->module);
    put_change(object, &function->self);
    json_put_text(object, "only_in",
                  !function->hottest[SIDE_B]   ? "a"
                  : !function->hottest[SIDE_A] ? "b"
                                               : NULL);
    json_put_texts(object, "absorbed", function->absorbed);
    put_pair(object, "samples", function->samples);
    put_pair(object, "cycles", function->cycles);
    put_pair(object, "instructions", function->instructions);
    json_object *classes = json_put_object(object, "topdown");
    for (enum topdown_class class = 0; class < CLASS_COUNT; class ++)
        put_pair(classes, class_name(class),
                 (double[]){function->classes[SIDE_A][class], function->classes[SIDE_B][class]});
}

static void fill_finding(json_object *object, const struct diff_finding *pair)
{
    const struct finding *latest = pair->finding[SIDE_B] ?: pair->finding[SIDE_A];
    json_put_text(object, "function",
                  pair->function ? pair->function->name : finding_scope(latest));
    json_put_text(object, "module", pair->function ? pair->function->module : NULL);
    json_put_text(object, "cause", cause_name(pair->cause));
    json_put_text(object, "status", diff_finding_status(pair));
    put_change(object, &pair->cost);
    json_put_position(object, latest->located ? latest->source : NULL);
    json_put_text(object, "evidence", latest->evidence);
    json_put_text(object, "advice", latest->advice);
}

char *diff_json(const struct diff_report *report)
{
    const struct diff *diff = report->diff;
    json_object *document = json_object_new_object();
    json_put_text(document, "unit", diff_unit_name(diff->unit));
    put_side(json_put_object(document, "a"), report, SIDE_A);
    put_side(json_put_object(document, "b"), report, SIDE_B);
    json_put_number(document, "ratio", change_ratio(diff->total.amount));
    json_put_number(document, "drift", diff->drift);
    json_put_flag(document, "other_machines", diff->other_machines);

    json_object *list = json_put_list(document, "findings");
    for (unsigned i = 0; i < diff->findings->len; i++)
        fill_finding(json_append_object(list),
                     &g_array_index(diff->findings, struct diff_finding, i));
    json_object *classes = json_put_object(document, "topdown");
    for (enum topdown_class class = 0; class < CLASS_COUNT; class ++)
        put_change(json_put_object(classes, class_name(class)), &diff->classes[class]);
    put_change(json_put_object(document, "kernel"), &diff->kernel);
    list = json_put_list(document, "functions");
    for (unsigned i = 0; i < diff->functions->len; i++)
        if (diff_function_has_time(diff->functions->pdata[i]))
            fill_function(json_append_object(list), diff->functions->pdata[i]);
    g_autoptr(GPtrArray) notices = diff_notices(report);
    json_put_texts(document, "notices", notices);
    return json_finish(document);
}
