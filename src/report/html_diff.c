#include "report/html_diff.h"

#include "report/html_page.h"

#include <math.h>

enum {
    LIST_BYTES = 1500 << 10,
    SYMBOL_BYTES = 1500 << 10,
    MOST_NODES = 30000,
};

static int compare_stacks(const void *left, const void *right)
{
    const struct diff_stack *const *a = left, *const *b = right;
    double first = fmax((*a)->total[SIDE_A], (*a)->total[SIDE_B]);
    double second = fmax((*b)->total[SIDE_A], (*b)->total[SIDE_B]);
    return (first < second) - (first > second);
}

/** Its index in `symbols`, where it is added if it is new. */
static unsigned symbol_of(json_object *symbols, GHashTable *numbers,
                          const struct diff_function *function)
{
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, function));
    if (!number) {
        json_object *symbol = json_append_object(symbols);
        json_put_text(symbol, "name", function->name);
        json_put_text(symbol, "module", function->module);
        json_put_text(symbol, "verdict", diff_verdict_name(function->self.verdict));
        number = json_object_array_length(symbols);
        g_hash_table_insert(numbers, (void *)function, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

/** The heaviest frames of either side. The sort is stable, so each stays after its caller. */
static void put_stacks(json_object *data, const GArray *stacks)
{
    struct diff_stack *all = (struct diff_stack *)stacks->data;
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (unsigned i = 0; i < stacks->len; i++)
        g_ptr_array_add(order, &all[i]);
    g_ptr_array_sort(order, compare_stacks);
    g_autofree uint32_t *moved = g_new0(uint32_t, (size_t)stacks->len + 1);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    json_object *nodes = json_put_list(data, "nodes"), *symbols = json_put_list(data, "symbols");
    for (unsigned i = 0; i < MIN(order->len, MOST_NODES); i++) {
        const struct diff_stack *stack = order->pdata[i];
        moved[stack - all + 1] = i + 1;
        json_object *node = json_append_object(nodes);
        json_put_count(node, "parent", moved[stack->caller]);
        json_put_count(node, "symbol", symbol_of(symbols, numbers, stack->function));
        json_put_number(node, "a", stack->total[SIDE_A]);
        json_put_number(node, "b", stack->total[SIDE_B]);
        json_put_number(node, "own_a", stack->self[SIDE_A]);
        json_put_number(node, "own_b", stack->self[SIDE_B]);
    }
    json_put_count(data, "left_out", order->len - MIN(order->len, MOST_NODES));
    html_fit(data, "symbols", SYMBOL_BYTES);
}

char *html_diff(const struct diff_report *report)
{
    json_object *data = json_object_new_object(), *view = html_parse(diff_json(report));
    html_fit_all(view, LIST_BYTES);
    json_object_object_add(data, "diff", view);
    put_stacks(data, report->diff->stacks);
    return html_page(data);
}
