/* The core that a recording's loops are predicted for. */
#pragma once

#include "cpu/core.h"
#include "profile/profile.h"

/** The one `asked` for; if that is NULL, the recording's, else this machine's. Also gives the name
 * of the CPU that the core stands for. */
struct error *core_choice_make(const char *asked, const struct profile *profile, struct core **core,
                               char **cpu);
