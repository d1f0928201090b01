#include "merge/plan.h"

#include "import/any_file.h"
#include "profile/sums.h"

#include <math.h>
#include <sys/stat.h>

/* Each is some tens of megabytes, and far more than the estimates need. */
static const double MOST_COUNTS = 1e6, MOST_ACCESSES = 5e5, MOST_TOUCHED_LINES = 4e6;

struct survey {
    struct plan *plan;
    struct plan_part part;
    const struct event_sink *tick;
};

static const char *keep(struct plan *plan, const char *text)
{
    return g_string_chunk_insert_const(plan->strings, text);
}

static void survey_description(struct plan *plan, struct plan_part *part, const struct event *event)
{
    if (event->type == EVENT_RUN && !part->run.command) {
        part->run = event->run;
        part->run.command = keep(plan, event->run.command);
        part->run.architecture = keep(plan, event->run.architecture);
        part->run.sample_event = keep(plan, event->run.sample_event);
    } else if (event->type == EVENT_ORIGIN) {
        const char *file = part->origin.file;
        part->origin = event->origin;
        part->origin.host = keep(plan, event->origin.host);
        part->origin.job = keep(plan, event->origin.job);
        part->origin.file = file;
    } else if (event->type == EVENT_REGION_LIMIT) {
        part->regions = keep(plan, event->region_limit.list);
    } else if (event->type == EVENT_MACHINE) {
        part->machine = event->machine;
        part->machine.cpu_name = keep(plan, event->machine.cpu_name);
        part->machine.core_name = keep(plan, event->machine.core_name);
    }
}

static void survey_take(void *context, const struct event *event)
{
    struct survey *survey = context;
    struct plan_part *part = &survey->part;
    event_emit(survey->tick, event);
    switch (event->type) {
    case EVENT_SAMPLE:
        part->user_ns += event->sample.kind == SAMPLE_USER ? (double)event->sample.weight : 0;
        part->last_time = MAX(part->last_time, event->sample.time);
        break;
    case EVENT_END:
        part->complete = true;
        part->last_time = MAX(part->last_time, event->end.time);
        break;
    case EVENT_RATE:
        part->bursts++;
        part->weights += event->rate.weight;
        part->counts += (double)event->rate.count;
        break;
    case EVENT_ACCESSES:
        part->accesses += (double)event->accesses.count;
        break;
    case EVENT_FOOTPRINT:
        part->touched_lines += (double)event->footprint.count;
        break;
    case EVENT_METER:
        part->meters += g_str_hash(event->meter.name);
        break;
    case EVENT_HEAP:
        part->has_heap = true;
        break;
    default:
        survey_description(survey->plan, part, event);
    }
}

static struct error *add_part(struct plan *plan, const char *path, const char *symfs,
                              const struct event_sink *tick)
{
    struct stat file;
    if (g_str_equal(path, "-") ||
        (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode)))
        return error_create("a merge reads each file twice, and cannot read %s so; save it first",
                            g_str_equal(path, "-") ? "standard input" : path);
    struct survey survey = {
        plan, {.origin = {.host = "", .job = "", .file = keep(plan, path)}}, tick};
    struct plan_part *part = &survey.part;
    bool damaged = false;
    TRY(any_file_read(path, symfs, &(struct event_sink){survey_take, &survey}, &damaged));
    part->complete &= part->run.command && !damaged;
    part->origin.wall_ns = part->last_time - MIN(part->last_time, part->run.time);
    g_array_append_vals(plan->parts, part, 1);
    return NULL;
}

static int compare_parts(const void *left, const void *right)
{
    const struct plan_part *a = left, *b = right;
    return strcmp(a->origin.job, b->origin.job) ?: rising(a->origin.rank, b->origin.rank);
}

/** The length of an event's name without perf's modifiers, as in "cycles:u". */
static size_t plain_length(const char *event)
{
    const char *colon = strrchr(event, ':');
    bool modified = colon && !colon[1 + strspn(colon + 1, "ukhpPGHSDIWeb")];
    return modified ? (size_t)(colon - event) : strlen(event);
}

static bool same_event(const char *a, const char *b)
{
    return plain_length(a) == plain_length(b) && strncmp(a, b, plain_length(a)) == 0;
}

static const char *measure_of(const struct event_run *run)
{
    return run->traits & RUN_WEIGHS_EVENTS ? run->sample_event : "CPU time";
}

static struct error *check_alike(const struct plan_part *first, const struct plan_part *other)
{
    const struct event_run *a = &first->run, *b = &other->run;
    const char *path = first->origin.file, *other_path = other->origin.file;
    if (*a->architecture && *b->architecture && !g_str_equal(a->architecture, b->architecture))
        return error_create("%s is from %s and %s from %s; merge each architecture's apart", path,
                            a->architecture, other_path, b->architecture);
    if (a->exact != b->exact)
        return error_create("%s is an exact run and %s is not, so their times do not add up; give "
                            "the exact one with --counts",
                            a->exact ? path : other_path, a->exact ? other_path : path);
    if (g_strcmp0(first->regions, other->regions) != 0)
        return error_create("%s and %s were not recorded with the same --region, so they do not "
                            "add up; merge each kind apart",
                            path, other_path);
    if (!same_event(measure_of(a), measure_of(b)))
        return error_create("%s measures %s and %s measures %s, which do not add up; merge each "
                            "kind apart",
                            path, measure_of(a), other_path, measure_of(b));
    return NULL;
}

static struct error *join_runs(struct plan *plan)
{
    const struct plan_part *first = NULL;
    struct event_run *run = &plan->run;
    *run = (struct event_run){.command = "", .architecture = "", .sample_event = ""};
    for (unsigned i = 0; i < plan->parts->len; i++) {
        const struct plan_part *part = plan_part(plan, i);
        if (!part->run.command)
            continue;
        if (!first)
            *run = (first = part)->run;
        TRY(check_alike(first, part));
        if (!same_event(run->sample_event, part->run.sample_event))
            run->sample_event = "mixed";
        run->frequency = run->frequency == part->run.frequency ? run->frequency : 0;
        run->kernel_sampled &= part->run.kernel_sampled;
        run->traits |= part->run.traits;
        plan->wall_ns = MAX(plan->wall_ns, part->origin.wall_ns);
    }
    return NULL;
}

static void choose_core(struct plan *plan)
{
    g_autoptr(GHashTable) times = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    double most = -1;
    for (unsigned i = 0; i < plan->parts->len; i++) {
        const struct plan_part *part = plan_part(plan, i);
        const char *core = part->machine.core_name;
        if (!core)
            continue;
        if (!g_hash_table_contains(times, core))
            g_hash_table_insert(times, (void *)core, g_new0(double, 1));
        double *time = g_hash_table_lookup(times, core);
        *time += *core ? part->user_ns : 0;
        if (*time > most) {
            most = *time;
            plan->machine = part->machine;
        }
    }
}

static void average_machines(struct plan *plan)
{
    for (enum machine_stat stat = 0; stat < MACHINE_STAT_COUNT; stat++) {
        double sum = 0, time = 0;
        for (unsigned i = 0; i < plan->parts->len; i++) {
            const struct plan_part *part = plan_part(plan, i);
            sum += part->user_ns * (double)part->machine.stat[stat];
            time += part->machine.stat[stat] ? part->user_ns : 0;
        }
        if (time > 0 && stat != MACHINE_WIDTH && stat != MACHINE_RELATIVE)
            plan->machine.stat[stat] = (uint64_t)fmin(round(sum / time), 0x1p63);
    }
}

static void weigh_bursts(struct plan *plan)
{
    struct plan_part all = {0};
    for (unsigned i = 0; i < plan->parts->len; i++) {
        const struct plan_part *part = plan_part(plan, i);
        all.user_ns += part->bursts > 0 ? part->user_ns : 0;
        all.bursts += part->bursts;
        all.weights += part->weights;
        all.counts += part->counts;
        all.accesses += part->accesses;
        all.touched_lines += part->touched_lines;
    }
    for (unsigned i = 0; i < plan->parts->len; i++) {
        struct plan_part *part = plan_part(plan, i);
        bool weighed = part->weights > 0 && all.user_ns > 0;
        part->sum_scale = weighed ? part->user_ns / all.user_ns * all.bursts / part->bursts : 1;
        part->weight_scale =
            weighed ? part->user_ns / all.user_ns * all.weights / part->weights : 1;
    }
    plan->rates_kept = MOST_COUNTS / MAX(all.counts, MOST_COUNTS);
    plan->accesses_kept = MOST_ACCESSES / MAX(all.accesses, MOST_ACCESSES);
    plan->footprints_kept = all.touched_lines <= MOST_TOUCHED_LINES;
}

struct error *plan_create(const GPtrArray *paths, const char *symfs, const struct event_sink *tick,
                          struct plan **out)
{
    AUTO(plan) plan = g_new0(struct plan, 1);
    plan->parts = g_array_new(false, false, sizeof(struct plan_part));
    plan->strings = g_string_chunk_new(1 << 12);
    for (unsigned i = 0; i < paths->len; i++)
        TRY(add_part(plan, paths->pdata[i], symfs, tick));
    g_array_sort(plan->parts, compare_parts);
    TRY(join_runs(plan));
    choose_core(plan);
    average_machines(plan);
    weigh_bursts(plan);
    *out = g_steal_pointer(&plan);
    return NULL;
}

void plan_destroy(struct plan *plan)
{
    g_array_unref(plan->parts);
    g_string_chunk_free(plan->strings);
    g_free(plan);
}
