#include "analysis/data_names.h"

#include "base/system_path.h"
#include "profile/signature.h"

#include <inttypes.h>

GPtrArray *data_stack(const struct profile *profile, uint32_t stack)
{
    GPtrArray *locations = g_ptr_array_new();
    while (stack) {
        const struct profile_stack *node = profile_stack_at(profile, stack);
        g_ptr_array_add(locations, profile_location_at(profile, node->location));
        stack = node->caller;
    }
    return locations;
}

const struct source_frame *data_own_source(const struct profile_location *location)
{
    for (size_t i = 0; i < location->frame_count; i++)
        if (location->frames[i].line && !is_system_path(location->frames[i].file))
            return &location->frames[i];
    return NULL;
}

/** The first line of the program's own, and its caller, as the first is often a mere wrapper. */
static void append_site(GString *name, const GPtrArray *stack)
{
    unsigned given = 0;
    for (unsigned i = 0; i < stack->len && given < 2; i++) {
        const struct profile_location *location = stack->pdata[i];
        const struct source_frame *frame = data_own_source(location);
        if (!frame || is_system_path(location->function->module->path))
            continue;
        for (; frame < location->frames + location->frame_count && given < 2; frame++)
            if (!is_system_path(frame->file))
                g_string_append_printf(name, "%s %s:%u", given++ ? " from" : "allocated at",
                                       path_base(frame->file), frame->line);
    }
    if (!given)
        g_string_append_printf(name, "allocated in %s",
                               ((const struct profile_location *)stack->pdata[0])->function->name);
}

/** The kernel gives made-up paths to shared memory that has no file. */
static const char *mapping_name(const char *path)
{
    return g_str_equal(path, "/dev/zero (deleted)") ? "[shared memory]"
           : g_str_has_prefix(path, "/SYSV")        ? "[System V shared memory]"
                                                    : path_base(path);
}

char *data_name(const struct profile *profile, const struct event_object *object,
                const struct event_data_type *type)
{
    if (object && object->single && !object->stack)
        return g_strdup(object->name);
    GString *name = g_string_new(NULL);
    g_autofree char *type_name = type ? signature_brief(type->name) : NULL;
    if (type)
        g_string_printf(name, "%s %s", type_name, object && object->stack ? "" : "in ");
    if (!object) {
        g_string_append(name, "[unknown]");
    } else if (object->stack) {
        g_autoptr(GPtrArray) stack = data_stack(profile, object->stack);
        g_string_append(name, type ? "" : "block ");
        append_site(name, stack);
    } else if (*object->name) {
        g_string_append(name, mapping_name(object->name));
    } else {
        g_string_append_printf(name, "mapping %#" PRIx64, object->address);
    }
    return g_string_free(name, false);
}
