/* The views of `stallmap heap`. */
#pragma once

#include "profile/heap.h"
#include "report/json_values.h"
#include "report/report.h"

enum heap_order {
    HEAP_BY_BYTES,
    HEAP_BY_ALLOCATIONS,
    HEAP_BY_PEAK,
    HEAP_BY_LEAKS,
    HEAP_BY_SHORT_LIVED,
    HEAP_ORDER_COUNT
};

/** As `--sort` takes them. */
extern const char *const HEAP_ORDER_NAMES[HEAP_ORDER_COUNT];

/** Whether the program was recorded with --heap, even if in vain. The views need that. */
bool heap_was_asked_for(const struct profile *profile);

/** What the reader must know to trust the figures, as borrowed strings. */
GPtrArray *heap_notices(const struct profile *profile);

/** With `report->function`, shows only the stacks that pass through it. */
void heap_print(struct page *page, const struct report *report, enum heap_order order);

/** One line for the summary, if the heap was seen. */
report_view heap_print_lead;

/** The caller frees the result. */
char *heap_json(const struct report *report);

/** The same document, with only the largest sites, and the largest stacks of each. */
json_object *heap_json_first(const struct report *report, unsigned sites, unsigned stacks);
