#include "report/json_values.h"
#include "report/machine.h"

static void put_speed(json_object *object, struct speed speed)
{
    json_put_number(object, "latency_ns", speed.latency_ns);
    json_put_number(object, "bytes_per_second", speed.bytes_per_second);
}

static void put_abilities(json_object *object, const struct abilities *abilities)
{
    static const char *const keys[ABILITY_COUNT] = {
        "perf_events", "kernel_samples", "ptrace",  "attach",         "bursts",
        "counters",    "topdown",        "precise", "branch_records", "access_samples"};
    for (int i = 0; i < ABILITY_COUNT; i++) {
        json_object *ability = json_put_object(object, keys[i]);
        json_put_flag(ability, "available", !abilities->remedy[i]);
        json_put_text(ability, "remedy", abilities->remedy[i]);
    }
}

static void put_topology(json_object *object, const struct topology *topology)
{
    json_put_text(object, "cpu_name", topology->name);
    json_put_count(object, "packages", topology->package_count);
    json_put_count(object, "cores", topology->core_count);
    json_put_count(object, "cpus", topology->cpu_count);
    json_put_count(object, "usable_cpus", topology->usable_count);
    json_object *nodes = json_put_list(object, "nodes");
    for (unsigned i = 0; i < topology->node_count; i++) {
        json_object *node = json_append_object(nodes);
        json_put_count(node, "id", topology->nodes[i].id);
        json_put_nonzero(node, "bytes", topology->nodes[i].bytes);
        json_put_text(node, "cpus", topology->nodes[i].cpus);
    }
}

static void put_levels(json_object *document, const struct survey *survey)
{
    json_object *caches = json_put_list(document, "caches");
    for (unsigned i = 0; i < survey->topology->cache_count; i++) {
        const struct topology_cache *cache = &survey->topology->caches[i];
        json_object *object = json_append_object(caches);
        json_put_count(object, "level", cache->level);
        json_put_count(object, "bytes", cache->bytes);
        json_put_nonzero(object, "line_bytes", cache->line_bytes);
        json_put_count(object, "count", cache->count);
        json_put_count(object, "cpus_each", cache->cpus);
        put_speed(object, survey->caches[i].speed);
        json_put_nonzero(object, "tested_bytes", survey->caches[i].tested_bytes);
    }
    json_object *memory = json_put_object(document, "memory");
    put_speed(memory, survey->memory.speed);
    json_put_nonzero(memory, "tested_bytes", survey->memory.tested_bytes);
    if (survey->memory.tested_bytes)
        json_put_flag(memory, "huge_pages", survey->huge_pages);
    else
        json_put_null(memory, "huge_pages");
    json_put_number(memory, "node_bytes_per_second", survey->node_bytes_per_second);
    json_put_nonzero(memory, "node_readers", survey->node_readers);
}

static void put_links(json_object *list, const struct survey *survey)
{
    static const char *const names[KINSHIP_COUNT] = {"same_core", "same_cache", "same_node",
                                                     "same_package", "other_package"};
    for (int i = 0; i < KINSHIP_COUNT; i++) {
        const struct survey_link *link = &survey->links[i];
        if (!link->pair_count)
            continue;
        json_object *object = json_append_object(list);
        json_put_text(object, "between", names[i]);
        json_put_number(object, "latency_ns", link->mean_ns);
        json_object *pairs = json_put_list(object, "pairs");
        for (unsigned j = 0; j < link->pair_count; j++) {
            json_object *pair = json_append_object(pairs);
            json_put_count(pair, "from", link->pairs[j].a);
            json_put_count(pair, "to", link->pairs[j].b);
            json_put_number(pair, "latency_ns", link->pairs[j].ns);
        }
    }
}

static void put_matrix(json_object *object, const struct survey *survey)
{
    const struct topology *topology = survey->topology;
    json_put_number(object, "remote_to_local", survey->remote_ratio);
    json_put_number(object, "worst_remote_to_local", survey->worst_ratio);
    json_put_number(object, "remote_to_local_bandwidth", survey->remote_bandwidth_ratio);
    json_object *matrix = json_put_list(object, "matrix");
    for (unsigned i = 0; i < topology->node_count * topology->node_count; i++) {
        json_object *cell = json_append_object(matrix);
        json_put_count(cell, "from", topology->nodes[i / topology->node_count].id);
        json_put_count(cell, "to", topology->nodes[i % topology->node_count].id);
        put_speed(cell, survey->matrix[i]);
        json_put_number(cell, "distance", topology->distances[i]);
    }
}

char *machine_json(const struct abilities *abilities, const struct survey *survey,
                   const struct machine_noise *noise)
{
    json_object *document = json_object_new_object();
    put_abilities(json_put_object(document, "abilities"), abilities);
    put_topology(json_put_object(document, "topology"), survey->topology);
    json_put_text(document, "basis", "measured");
    put_levels(document, survey);
    put_links(json_put_list(document, "core_to_core"), survey);
    put_matrix(json_put_object(document, "numa"), survey);
    noise_put_machine(json_put_object(document, "noise"), noise);
    json_put_texts(document, "notes", survey->notes);
    return json_finish(document);
}
