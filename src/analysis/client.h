/* Finds the program's own code behind time that is spent in the system's libraries. */
#pragma once

#include "profile/profile.h"

struct client {
    const struct profile_location *site;   /* the program's call into the libraries, or NULL */
    const struct profile_function *callee; /* what it calls */
    double part;                           /* of the function's time that comes from there */
};

bool client_is_library(const struct profile_module *module);

/** The call that leads to most of a library function's time. */
struct client client_of(const struct profile *profile, const struct profile_function *function);
