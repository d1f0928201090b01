#include "report/ranks.h"

#include "analysis/imbalance.h"

#include <math.h>

static void put_seconds(json_object *object, const char *key, const struct profile *profile,
                        double ns)
{
    json_put_number(object, key, profile->run.traits & RUN_WEIGHS_EVENTS ? NAN : ns * 1e-9);
}

static void fill_origin(json_object *object, const struct event_origin *origin)
{
    json_put_count_if(object, "rank", origin->rank, origin->rank - 1);
    json_put_nonzero(object, "job_ranks", origin->ranks);
    json_put_text(object, "job", *origin->job ? origin->job : NULL);
    json_put_text(object, "host", *origin->host ? origin->host : NULL);
}

static void put_parts(json_object *list, const struct report *report)
{
    const struct profile *profile = report->profile;
    g_autofree double *work = imbalance_work(profile, report->function);
    for (unsigned i = 0; i < parts_count(profile); i++) {
        const struct profile_part *part = parts_at(profile, i);
        json_object *object = json_append_object(list);
        fill_origin(object, &part->origin);
        json_put_text(object, "file", part->origin.file);
        json_put_nonzero(object, "pid", part->pid);
        json_put_count(object, "samples", part->samples);
        json_put_number(object, "self", profile_share(profile, part->sampled_ns));
        json_put_number(object, "wall_seconds", (double)part->origin.wall_ns * 1e-9);
        put_seconds(object, "cpu_seconds", profile, (double)part->sampled_ns);
        put_seconds(object, "mpi_seconds", profile, (double)part->mpi_ns);
        put_seconds(object, "work_seconds", profile, (double)part->work_ns);
        if (report->function)
            put_seconds(object, "function_seconds", profile, work[i]);
    }
}

static void fill_spread(json_object *object, const struct profile *profile,
                        const struct spread *spread)
{
    json_put_number(object, "imbalance", spread->imbalance);
    json_put_flag(object, "matters", spread->matters);
    put_seconds(object, "excess_seconds", profile, spread->excess);
    put_seconds(object, "least_seconds", profile, spread->least);
    put_seconds(object, "mean_seconds", profile, spread->mean);
    put_seconds(object, "most_seconds", profile, spread->most);
    json_put_count(object, "idlest", spread->idlest);
    json_put_count(object, "busiest", spread->busiest);
}

void ranks_put_json(json_object *document, const struct report *report)
{
    const struct profile *profile = report->profile;
    AUTO(imbalance) imbalance = imbalance_create(profile);
    json_object *list = json_put_list(document, "ranks");
    if (!imbalance) {
        if (profile->parts)
            fill_origin(json_append_object(list), &parts_at(profile, 0)->origin);
        json_put_null(document, "imbalance");
        return;
    }
    put_parts(list, report);
    json_object *whole = json_put_object(document, "imbalance");
    json_put_flag(whole, "one_job", parts_are_one_job(profile));
    json_put_number(whole, "mpi", imbalance->mpi_share);
    fill_spread(whole, profile, &imbalance->whole);
    list = json_put_list(whole, "functions");
    for (unsigned i = 0; i < imbalance->functions->len; i++) {
        const struct spread *spread = &g_array_index(imbalance->functions, struct spread, i);
        json_object *object = json_append_object(list);
        json_put_count(object, "id", spread->function->id);
        json_put_text(object, "name", spread->function->name);
        json_put_text(object, "module", spread->function->module->name);
        fill_spread(object, profile, spread);
    }
}
