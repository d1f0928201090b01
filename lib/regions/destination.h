/* Where the report at exit goes, as STALLMAP_REPORT says. */
#pragma once

#include "results.h"

/** The setting, with a path made absolute, since the program may change its folder; or NULL. The
 * caller frees it. */
char *destination_choose(void);

/** Never replaces a file. A failure is told on stderr. */
void destination_write(const char *destination, const struct results *results);
