#include "plan.h"

#include "native.h"

#include <stdlib.h>
#include <string.h>

static int folded(char letter)
{
    return letter == '-' ? '_' : letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

static bool is_spelled(const char *a, const char *b)
{
    while (*a && folded(*a) == folded(*b))
        a++, b++;
    return !*a && !*b;
}

static bool look_up(const struct table_event *table, const char *name, struct term *terms)
{
    for (; table && table->name; table++) {
        if (is_spelled(table->name, name)) {
            memcpy(terms, table->terms, table->term_count * sizeof *terms);
            return true;
        }
    }
    return false;
}

static bool parse_code(const char *name, struct term *term)
{
    size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (!digits || digits > 16 || name[1 + digits])
        return false;
    *term = (struct term){PERF_TYPE_RAW, 1, strtoull(name + 1, NULL, 16), 0};
    return true;
}

static bool is_generic(const struct term *term)
{
    return term->type == PERF_TYPE_HARDWARE || term->type == PERF_TYPE_HW_CACHE;
}

static void aim_at_core(const struct cores *cores, unsigned kind, struct term *term)
{
    uint32_t type = cores->kinds[kind].type;
    if (term->type == PERF_TYPE_RAW)
        term->type = type;
    if (is_generic(term) && cores->count > 1)
        term->config |= (uint64_t)type << 32;
    term->config1 |= cores->user_access;
}

static enum source source_of(const struct term *term)
{
    static const enum source software[] = {
        [PERF_COUNT_SW_CPU_CLOCK] = SOURCE_CLOCK,
        [PERF_COUNT_SW_TASK_CLOCK] = SOURCE_CLOCK,
        [PERF_COUNT_SW_PAGE_FAULTS] = SOURCE_FAULTS,
        [PERF_COUNT_SW_CONTEXT_SWITCHES] = SOURCE_SWITCHES,
        [PERF_COUNT_SW_CPU_MIGRATIONS] = SOURCE_PERF,
        [PERF_COUNT_SW_PAGE_FAULTS_MIN] = SOURCE_MINOR_FAULTS,
        [PERF_COUNT_SW_PAGE_FAULTS_MAJ] = SOURCE_MAJOR_FAULTS,
    };
    if (term->type == PERF_TYPE_SOFTWARE && term->config < sizeof software / sizeof *software)
        return software[term->config];
    return is_generic(term) || term->type == PERF_TYPE_RAW ? SOURCE_CORE : SOURCE_PERF;
}

/** libpfm4 encodes for one kind of core. What is not a core's goes with the first. */
static void ask_library(const struct cores *cores, const char *name, struct planned *event)
{
    struct term term;
    if (!native_encode(name, &term))
        return;
    event->source = source_of(&term);
    for (unsigned kind = 0; kind < cores->count; kind++) {
        bool its_own = term.type == cores->kinds[kind].type;
        if (its_own)
            event->source = SOURCE_CORE;
        if (its_own || is_generic(&term) || (cores->count == 1 && term.type == PERF_TYPE_RAW))
            event->terms[kind][0] = term;
    }
    if (event->source != SOURCE_CORE)
        event->terms[0][0] = term;
}

/** Cuts off an ending of :u, :k or :uk. False if there is none. */
static bool take_modes(char *name, struct planned *event)
{
    char *colon = strrchr(name, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "uk")])
        return false;
    event->user = strchr(colon, 'u');
    event->kernel = strchr(colon, 'k');
    *colon = '\0';
    return true;
}

static void resolve(const struct plan *plan, struct planned *event)
{
    const struct cores *cores = &plan->cores;
    char name[BOARD_NAME_SIZE];
    memcpy(name, event->name, sizeof name);
    bool has_modes = take_modes(name, event), is_preset = strncasecmp(name, "PAPI_", 5) == 0;
    for (unsigned kind = 0; kind < cores->count; kind++) {
        struct term *terms = event->terms[kind];
        if (look_up(tables_portable, name, terms) ||
            look_up(cores->kinds[kind].table, name, terms) || parse_code(name, terms) ||
            cores_find_event(&cores->kinds[kind], plan->kernel, name, terms))
            event->source = source_of(terms);
    }
    if (!event->source && !is_preset)
        ask_library(cores, name, event);
    if (!event->source)
        event->obstacle = is_preset ? "this preset has no definition for this CPU"
                                    : "no event has this name here; `stallmap events` lists them";
    if (has_modes && event->source > SOURCE_PERF)
        event->source = SOURCE_PERF;
    if (!has_modes) {
        event->user = true;
        // Without the kernel's mode, an event of the kernel's would open and stay at 0.
        event->kernel = event->source != SOURCE_CORE;
    }
    for (unsigned kind = 0; event->source == SOURCE_CORE && kind < cores->count; kind++)
        for (unsigned i = 0; i < MAX_TERMS; i++)
            aim_at_core(cores, kind, &event->terms[kind][i]);
}

void plan_init(struct plan *plan, const struct kernel *kernel)
{
    memset(plan, 0, sizeof *plan);
    plan->kernel = kernel;
    cores_init(&plan->cores, kernel);
}

bool plan_add(struct plan *plan, const char *list)
{
    static const char separators[] = ", \t\n";
    while (*(list += strspn(list, separators))) {
        size_t length = strcspn(list, separators);
        char name[BOARD_NAME_SIZE] = "";
        memcpy(name, list, length < sizeof name ? length : sizeof name - 1);
        list += length;
        if (is_spelled(name, "time") || plan_find(plan, name) >= 0)
            continue;
        if (plan->count == BOARD_EVENTS)
            return false;
        struct planned *event = &plan->events[plan->count++];
        memcpy(event->name, name, sizeof name);
        resolve(plan, event);
    }
    return true;
}

int plan_find(const struct plan *plan, const char *name)
{
    for (unsigned i = 0; i < plan->count; i++)
        if (is_spelled(plan->events[i].name, name))
            return (int)i;
    return -1;
}
