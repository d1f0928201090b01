#include "analysis/client.h"

#include "base/system_path.h"
#include "base/table.h"

bool client_is_library(const struct profile_module *module)
{
    // Programs such as a compiler's passes are installed beside the libraries.
    return g_str_equal(module->path, "[vdso]") ||
           (is_system_path(module->path) && strstr(module->name, ".so"));
}

/** The outermost of the library frames that lead to a node, or 0 if its function is among them. */
static uint32_t way_in(const struct profile *profile, uint32_t id)
{
    const struct profile_function *function = profile_leaf(profile, id)->function;
    for (uint32_t caller; (caller = profile_stack_at(profile, id)->caller); id = caller) {
        if (profile_leaf(profile, caller)->function == function)
            return 0;
        if (!client_is_library(profile_leaf(profile, caller)->function->module))
            break;
    }
    return id;
}

struct client client_of(const struct profile *profile, const struct profile_function *function)
{
    struct client main = {0};
    struct table times = {0}; /* by site and callee */
    uint64_t most = 0;
    for (uint32_t id = 1; id <= profile->stacks->len; id++) {
        uint32_t entry = profile_leaf(profile, id)->function == function ? way_in(profile, id) : 0;
        uint32_t site = entry ? profile_stack_at(profile, entry)->caller : 0;
        // A thread's entry code is nobody's choice.
        if (!site || !profile_stack_at(profile, site)->caller)
            continue;
        const struct profile_function *callee = profile_leaf(profile, entry)->function;
        uint64_t *time = table_at(
            &times, (uint64_t)profile_stack_at(profile, site)->location << 32 | callee->id);
        *time += profile_stack_at(profile, id)->total_ns;
        if (*time > most) {
            most = *time;
            main = (struct client){profile_leaf(profile, site), callee,
                                   (double)most / (double)function->total_ns};
        }
    }
    table_deinit(&times);
    return main;
}
