#include "cli/core_choice.h"

struct error *core_choice_make(const char *asked, const struct profile *profile, struct core **core,
                               char **cpu)
{
    const struct event_machine *machine = &profile->machine;
    if (asked ? g_str_equal(asked, "native") : !machine->core_name) {
        struct error *error = core_create_for_host(host_real(), core, cpu);
        return error ? error_advise(error, "name a core with --cpu") : NULL;
    }
    *cpu = g_strdup(asked ?: machine->cpu_name);
    TRY(core_create(asked ?: machine->core_name, core));
    if (!asked && machine->stat[MACHINE_RELATIVE])
        (*core)->exact = false;
    return NULL;
}
