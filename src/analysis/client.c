#include "analysis/client.h"

#include "base/system_path.h"
#include "base/table.h"
#include "profile/calls.h"

static const double MAIN_CLIENT = 0.4; /* of a function's time */

bool client_is_library(const struct profile_module *module)
{
    // Programs such as a compiler's passes are installed beside the libraries.
    return g_str_equal(module->path, "[vdso]") ||
           (is_system_path(module->path) && strstr(module->name, ".so"));
}

/** By node: the outermost of the library frames that lead to it, or 0 if it is no library's. */
static uint32_t *find_ways_in(const struct profile *profile)
{
    uint32_t *ways_in = g_new0(uint32_t, (size_t)profile->stacks->len + 1);
    for (uint32_t id = 1; id <= profile->stacks->len; id++)
        if (client_is_library(profile_leaf(profile, id)->function->module))
            ways_in[id] = ways_in[profile_stack_at(profile, id)->caller] ?: id;
    return ways_in;
}

struct client *clients_find(const struct profile *profile)
{
    struct client *clients = g_new0(struct client, (size_t)profile->functions->len + 1);
    g_autofree uint32_t *counted_until = g_new0(uint32_t, (size_t)profile->functions->len + 1);
    g_autofree uint32_t *ways_in = find_ways_in(profile);
    struct table calls = {0}; /* a number for each site and callee */
    struct table times = {0}; /* by that and a function */
    for (uint32_t at = 0; at < profile->stack_order->len; at++) {
        struct stack_visit visit = g_array_index(profile->stack_order, struct stack_visit, at);
        const struct profile_function *function = profile_leaf(profile, visit.stack)->function;
        uint32_t entry = ways_in[visit.stack];
        if (!entry || at < counted_until[function->id])
            continue;
        counted_until[function->id] = at + 1 + visit.descendants; // Recursion counts once.
        uint32_t site = profile_stack_at(profile, entry)->caller;
        // A thread's entry code is nobody's choice.
        if (!site || !profile_stack_at(profile, site)->caller)
            continue;
        const struct profile_function *callee = profile_leaf(profile, entry)->function;
        uint64_t *call = table_at(
            &calls, (uint64_t)profile_stack_at(profile, site)->location << 32 | callee->id);
        *call = *call ?: calls.count;
        uint64_t *time = table_at(&times, *call << 32 | function->id);
        *time += profile_stack_at(profile, visit.stack)->total_ns;
        double part = (double)*time / (double)function->total_ns;
        if (part >= MAIN_CLIENT && part > clients[function->id].part)
            clients[function->id] = (struct client){profile_leaf(profile, site), callee, part};
    }
    table_deinit(&calls);
    table_deinit(&times);
    return clients;
}
