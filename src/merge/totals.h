/* Events that a profile keeps one by one, but that many recordings repeat. These are summed as
 * they come, so that memory does not grow with the number of recordings. */
#pragma once

#include "base/scope.h"
#include "recording/events.h"

struct totals *totals_create(void);
void totals_destroy(struct totals *totals);
DEFINE_AUTO(totals)

void totals_add_path(struct totals *totals, const struct event_path *path);
void totals_add_calls(struct totals *totals, const struct event_calls *calls);
void totals_add_untraced(struct totals *totals, const struct event_untraced *untraced);

/** Notices that differ only in their figures are one. `file` must outlive the totals. */
void totals_add_notice(struct totals *totals, const struct event_notice *notice, const char *file);

/** In the order in which they first came. A notice that is not the same in all `recordings` says
 * where it is from. */
void totals_emit(const struct totals *totals, unsigned recordings, const struct event_sink *sink);
