/* The views of what was sampled and counted besides time. */
#pragma once

#include "report/json_values.h"
#include "report/report.h"

/** Each sampled event, with the functions that it falls in most. */
report_view report_events;

/** The same in brief, if the user named any event that the report does not weigh. */
report_view meters_print_lead;

/** The vendor's tree, of `function` if it is set. False if there is none to show. */
bool meters_print_tree(struct page *page, const struct report *report);

/** The members "events" and "counters". */
void meters_put_json(json_object *document, const struct report *report);
