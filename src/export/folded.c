/* Folded stacks, as Brendan Gregg's flamegraph.pl reads them: a line for each stack. */
#include "base/numbering.h"
#include "export/export.h"
#include "profile/sums.h"

#include <inttypes.h>

/** A node of the tree of names. */
struct node {
    uint32_t caller; /* from 1; 0 at a thread */
    const char *name, *mark;
    uint64_t weight;
};

struct tree {
    GArray *nodes;
    struct table labels, numbers;
};

enum mark {
    MARK_NONE,
    MARK_INLINED,
    MARK_KERNEL,
    MARKS
};

static struct node *node_at(const struct tree *tree, uint32_t number)
{
    return &g_array_index(tree->nodes, struct node, number - 1);
}

static uint32_t descend(struct tree *tree, uint32_t caller, const char *name, enum mark mark)
{
    static const char *const marks[MARKS] = {"", "_[i]", "_[k]"};
    uint32_t label = table_number(&tree->labels, (uintptr_t)name) * MARKS + mark;
    uint32_t number = table_number(&tree->numbers, table_pair(caller, label));
    if (number > tree->nodes->len) {
        struct node node = {caller, name, marks[mark], 0};
        g_array_append_val(tree->nodes, node);
    }
    return number;
}

static void add_sample(struct tree *tree, struct export *export, const struct export_sample *sample)
{
    const char *thread = export_thread_name(export, sample->pid, sample->tid);
    uint32_t number = descend(tree, 0, *thread ? thread : "[unnamed]", MARK_NONE);
    const GPtrArray *stack = export_stack(export, sample);
    for (unsigned i = 0; i < stack->len; i++) {
        const struct export_place *place = stack->pdata[i];
        for (size_t depth = 0; depth < place->frame_count; depth++) {
            const struct export_function *function = place->frames[depth].function;
            number = descend(tree, number, function->name,
                             function->module->kernel ? MARK_KERNEL
                             : depth                  ? MARK_INLINED
                                                      : MARK_NONE);
        }
    }
    sum_add(&node_at(tree, number)->weight, sample->weight);
}

static void write_line(const struct tree *tree, uint32_t leaf, FILE *file)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (uint32_t number = leaf; number; number = node_at(tree, number)->caller)
        g_ptr_array_add(path, node_at(tree, number));
    for (unsigned i = path->len; i--;) {
        const struct node *node = path->pdata[i];
        // The format has no escapes.
        g_autofree char *name = g_strdelimit(g_strdup(node->name), ";", ':');
        fprintf(file, "%s%s%c", name, node->mark, i ? ';' : ' ');
    }
    fprintf(file, "%" PRIu64 "\n", node_at(tree, leaf)->weight);
}

void folded_write(struct export *export, FILE *file)
{
    struct tree tree = {.nodes = g_array_new(false, false, sizeof(struct node))};
    for (unsigned i = 0; i < export->samples->len; i++)
        add_sample(&tree, export, &g_array_index(export->samples, struct export_sample, i));
    for (uint32_t number = 1; number <= tree.nodes->len; number++)
        if (node_at(&tree, number)->weight)
            write_line(&tree, number, file);
    g_array_unref(tree.nodes);
    table_deinit(&tree.labels);
    table_deinit(&tree.numbers);
}
