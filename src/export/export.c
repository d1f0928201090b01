#include "export/export.h"

#include "base/numbering.h"
#include "base/printable.h"

enum stand_in {
    STAND_IN_UNKNOWN, /* for a sample with no stack */
    STAND_IN_KERNEL,  /* for kernel time with none of the kernel's frames */
    STAND_INS
};

struct export_private {
    GStringChunk *strings;
    GHashTable *functions; /* struct export_function, by what tells it from others */
    GPtrArray *places;     /* at location id - 1, then the stand-ins; NULL until needed */
    GPtrArray *stack;
    struct table threads; /* names, by pid and tid */
    uint32_t place_count, frame_count;
};

static const char *keep(struct export *export, const char *text)
{
    g_autofree char *printable = printable_copy(text);
    return g_string_chunk_insert_const(export->private->strings, printable);
}

static void add_module(struct export *export, const char *path, const char *build_id, bool kernel)
{
    struct export_module *module = g_new(struct export_module, 1);
    *module = (struct export_module){export->modules->len + 1, keep(export, path),
                                     keep(export, path_base(path)), keep(export, build_id), kernel};
    g_ptr_array_add(export->modules, module);
}

struct export *export_create(const struct profile *profile, const struct samples *samples)
{
    struct export_private *private = g_new(struct export_private, 1);
    *private = (struct export_private){
        .strings = g_string_chunk_new(1 << 16),
        .functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .places = g_ptr_array_new_with_free_func(g_free),
        .stack = g_ptr_array_new(),
    };
    g_ptr_array_set_size(private->places, (int)profile->locations->len + STAND_INS);
    struct export *export = g_new(struct export, 1);
    *export = (struct export){.profile = profile,
                              .weighs_time = !(profile->run.traits & RUN_WEIGHS_EVENTS),
                              .samples = samples_list(samples),
                              .modules = g_ptr_array_new_with_free_func(g_free),
                              .private = private};
    export->command = keep(export, profile->run.command);
    export->event = keep(export, profile->run.sample_event);
    export->architecture = keep(export, profile->run.architecture);
    for (unsigned i = 0; i < profile->modules->len; i++) {
        const struct profile_module *module = profile->modules->pdata[i];
        add_module(export, module->path, module->build_id, module->kernel);
    }
    add_module(export, "[unknown]", "", false);
    add_module(export, "[kernel]", "", true);
    for (unsigned i = 0; i < profile->threads->len; i++) {
        const struct profile_task *task = &g_array_index(profile->threads, struct profile_task, i);
        *table_at(&private->threads, table_pair(task->pid, task->tid)) =
            (uintptr_t)keep(export, task->name);
    }
    return export;
}

void export_destroy(struct export *export)
{
    struct export_private *private = export->private;
    g_string_chunk_free(private->strings);
    g_hash_table_unref(private->functions);
    g_ptr_array_unref(private->places);
    g_ptr_array_unref(private->stack);
    table_deinit(&private->threads);
    g_free(private);
    g_ptr_array_unref(export->modules);
    g_free(export);
}

const char *export_thread_name(const struct export *export, uint32_t pid, uint32_t tid)
{
    const char *name = GSIZE_TO_POINTER(table_get(&export->private->threads, table_pair(pid, tid)));
    return name ?: g_string_chunk_insert_const(export->private->strings, "");
}

static const struct export_function *function_like(struct export *export,
                                                   struct export_function like)
{
    GHashTable *functions = export->private->functions;
    like.name = keep(export, *like.name ? like.name : "[unknown]");
    like.file = keep(export, like.file);
    g_autofree char *key =
        g_strdup_printf("%u %" G_GUINT64_FORMAT " %p %p", like.module->id, like.address,
                        (const void *)like.name, (const void *)like.file);
    struct export_function *function = g_hash_table_lookup(functions, key);
    if (!function) {
        like.id = g_hash_table_size(functions) + 1;
        function = g_memdup2(&like, sizeof like);
        g_hash_table_insert(functions, g_steal_pointer(&key), function);
    }
    return function;
}

static struct export_place *place_create(struct export *export, uint64_t address, size_t count)
{
    struct export_private *private = export->private;
    struct export_place *place = g_malloc(sizeof *place + count * sizeof *place->frames);
    *place = (struct export_place){++private->place_count, address, count};
    for (uint32_t depth = 0; depth < count; depth++)
        place->frames[depth] = (struct export_frame){
            .id = ++private->frame_count, .file = keep(export, ""), .depth = depth};
    return place;
}

static struct export_place *place_of(struct export *export, const struct profile_location *location)
{
    const struct profile_function *own = location->function;
    const struct export_module *module = export->modules->pdata[own->module->id - 1];
    size_t count = location->frame_count;
    struct export_place *place = place_create(export, location->address, MAX(count, 1));
    place->frames[0].function = function_like(
        export, (struct export_function){0, own->name, own->source ? own->source->file : "", module,
                                         own->address, own->size});
    for (size_t depth = 0; depth < count; depth++) {
        const struct source_frame *source = &location->frames[count - 1 - depth];
        struct export_frame *frame = &place->frames[depth];
        frame->file = keep(export, source->file);
        frame->line = source->line;
        if (depth)
            frame->function = function_like(
                export, (struct export_function){0, source->function, source->file, module, 0, 0});
    }
    return place;
}

static void push_stand_in(struct export *export, enum stand_in which)
{
    void **slot = &export->private->places->pdata[export->profile->locations->len + which];
    if (!*slot) {
        const struct export_module *module =
            export->modules->pdata[export->profile->modules->len + which];
        struct export_place *place = *slot = place_create(export, 0, 1);
        place->frames[0].function =
            function_like(export, (struct export_function){0, module->name, "", module, 0, 0});
    }
    g_ptr_array_add(export->private->stack, *slot);
}

const GPtrArray *export_stack(struct export *export, const struct export_sample *sample)
{
    const struct profile_stack *nodes = (const struct profile_stack *)export->profile->stacks->data;
    const GArray *locations = export->profile->locations;
    GPtrArray *stack = export->private->stack;
    unsigned depth = 0;
    for (uint32_t id = sample->stack; id; id = nodes[id - 1].caller)
        depth++;
    g_ptr_array_set_size(stack, (int)depth);
    for (uint32_t id = sample->stack; id; id = nodes[id - 1].caller) {
        uint32_t index = nodes[id - 1].location - 1;
        void **slot = &export->private->places->pdata[index];
        if (!*slot)
            *slot = place_of(export, &g_array_index(locations, struct profile_location, index));
        stack->pdata[--depth] = *slot;
    }
    const struct export_place *leaf = stack->len ? stack->pdata[stack->len - 1] : NULL;
    if (sample->in_kernel && !(leaf && leaf->frames[0].function->module->kernel))
        push_stand_in(export, STAND_IN_KERNEL);
    else if (!leaf)
        push_stand_in(export, STAND_IN_UNKNOWN);
    return stack;
}
