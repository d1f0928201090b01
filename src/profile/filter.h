/* Which part of a recording a profile covers. A zeroed filter covers all of it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** As an `event`: the run's own, whatever its name. */
#define FILTER_TIME "time"

/** Where both hardware and bursts saw branches or accesses, which a view is to show. */
enum filter_basis {
    BASIS_ANY,
    BASIS_MEASURED,
    BASIS_ESTIMATED
};

struct filter {
    /* Lists with commas, or NULL. Each item is an id, or a name in which * and ? are wildcards. */
    const char *threads, *processes;
    const char *regions;     /* likewise, of names or paths */
    uint64_t from_ns, to_ns; /* since the start of the recording; a `to_ns` of 0 is its end */
    const char *event;       /* whose samples to weigh, or NULL for the first that was asked for */
    enum filter_basis basis;
};

static inline bool filter_is_set(const struct filter *filter)
{
    return filter->threads || filter->processes || filter->regions || filter->from_ns ||
           filter->to_ns;
}

/** Whether a list, which may be NULL, takes in a thread or process. */
bool filter_lists(const char *list, uint32_t id, const char *name);

/** Whether it takes in a time since the start. */
bool filter_covers(const struct filter *filter, uint64_t time);

/** How much it takes in of the `duration` that ends at a time since the start. */
uint64_t filter_overlap(const struct filter *filter, uint64_t end, uint64_t duration);
