/* The instruction of a function that suffers most from a line that another thread writes. */
#pragma once

#include "profile/profile.h"

struct sharing {
    const struct event_line *victim, *writer; /* NULL when no other thread was seen writing */
    bool is_false;                            /* they use different bytes of the line */
};

struct sharing sharing_find(const struct profile *profile, const struct profile_function *function);
