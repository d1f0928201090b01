/* The modules, functions, code, locations and stacks that other events refer to by id. */
#pragma once

#include "profile/profile.h"

/** For intake.c. False, with nothing changed, if the event makes no sense. */
bool definitions_take(struct profile *profile, const struct event *event);

/** NULL if no function has that id. */
static inline struct profile_function *definitions_function(const struct profile *profile,
                                                            uint32_t id)
{
    return id && id <= profile->functions->len ? profile->functions->pdata[id - 1] : NULL;
}
