/* Tells, without reading them, which pages of a mapped file cannot have changed. */
#pragma once

#include "process/regions.h"

#include <time.h>

/** For each page of a private mapping, whether it is still the file's own. NULL if the file has
 * changed after `since`, or either cannot be told. The caller frees the result. */
bool *pristine_pages(const struct regions *regions, const struct region *region, time_t since);
