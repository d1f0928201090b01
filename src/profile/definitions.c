#include "profile/definitions.h"

#include "base/order.h"
#include "profile/intake.h"

static void keep_frame_strings(struct profile *profile, struct source_frame *frame)
{
    frame->function = intake_keep_string(profile, frame->function);
    frame->file = intake_keep_string(profile, frame->file);
}

static bool take_module(struct profile *profile, const struct event_module *event)
{
    if (event->id != profile->modules->len + 1)
        return false;
    struct profile_module *module = g_new0(struct profile_module, 1);
    module->id = event->id;
    module->path = intake_keep_string(profile, event->path);
    module->name = path_base(module->path);
    module->build_id = intake_keep_string(profile, event->build_id);
    module->kernel = event->kernel;
    module->modified = event->modified;
    g_ptr_array_add(profile->modules, module);
    return true;
}

static bool take_function(struct profile *profile, const struct event_function *event)
{
    if (event->id != profile->functions->len + 1 || !event->module ||
        event->module > profile->modules->len)
        return false;
    struct profile_function *function = g_new(struct profile_function, 1);
    *function = (struct profile_function){
        .id = event->id,
        .name = intake_keep_string(profile, event->name),
        .module = profile->modules->pdata[event->module - 1],
        .address = event->address,
        .size = event->size,
        .insns = g_array_new(false, false, sizeof(struct profile_insn)),
        .edges = g_array_new(false, false, sizeof(struct edge)),
        .paths = g_array_new(false, false, sizeof(struct event_path)),
        .lines = g_array_new(false, false, sizeof(struct code_line)),
    };
    g_ptr_array_add(profile->functions, function);
    return true;
}

static bool take_location(struct profile *profile, const struct event_location *event)
{
    struct profile_function *function = definitions_function(profile, event->function);
    if (event->id != profile->locations->len + 1 || !function)
        return false;
    struct source_frame *frames =
        intake_keep_block(profile, event->frames, event->frame_count * sizeof *frames);
    for (size_t i = 0; i < event->frame_count; i++)
        keep_frame_strings(profile, &frames[i]);
    if (!function->source && event->frame_count && *frames[event->frame_count - 1].file)
        function->source = &frames[event->frame_count - 1];
    struct profile_location location = {function, event->address, frames, event->frame_count, {0}};
    g_array_append_val(profile->locations, location);
    return true;
}

static bool take_late_name(struct profile *profile, const struct event_late_name *event)
{
    struct profile_function *function = definitions_function(profile, event->function);
    if (!function || !event->location || event->location > profile->locations->len)
        return false;
    struct profile_location *location = profile_location_at(profile, event->location);
    if (function->module->kernel || location->function->module->kernel)
        return false;
    location->function = function;
    return true;
}

static bool take_stack(struct profile *profile, const struct event_stack *event)
{
    if (event->id != profile->stacks->len + 1 || event->caller >= event->id || !event->location ||
        event->location > profile->locations->len)
        return false;
    struct profile_stack stack = {.caller = event->caller, .location = event->location};
    if (!profile_function_at(profile, event->location)->module->kernel)
        stack.user_location = event->location;
    else if (event->caller)
        stack.user_location = profile_stack_at(profile, event->caller)->user_location;
    g_array_append_val(profile->stacks, stack);
    return true;
}

static int compare_code_lines(const void *left, const void *right)
{
    const struct code_line *a = left, *b = right;
    return rising(a->offset, b->offset);
}

static bool take_code(struct profile *profile, const struct event_code *code)
{
    struct profile_function *function = definitions_function(profile, code->function);
    if (!function || code->size > UINT32_MAX)
        return false;
    if (function->code || !code->size)
        return true;
    function->code = intake_keep_block(profile, code->bytes, code->size);
    function->code_size = code->size;
    for (size_t i = 0; i < code->line_count; i++) {
        struct code_line line = code->lines[i];
        keep_frame_strings(profile, &line.source);
        line.own.function = line.source.function;
        line.own.file = intake_keep_string(profile, line.own.line ? line.own.file : "");
        if (line.offset < code->size)
            g_array_append_val(function->lines, line);
    }
    g_array_sort(function->lines, compare_code_lines);
    return true;
}

bool definitions_take(struct profile *profile, const struct event *event)
{
    switch (event->type) {
    case EVENT_MODULE:
        return take_module(profile, &event->module);
    case EVENT_FUNCTION:
        return take_function(profile, &event->function);
    case EVENT_LOCATION:
        return take_location(profile, &event->location);
    case EVENT_LATE_NAME:
        return take_late_name(profile, &event->late_name);
    case EVENT_STACK:
        return take_stack(profile, &event->stack);
    default:
        return take_code(profile, &event->code);
    }
}
