/* Finds the program's own code behind time that is spent in the system's libraries. */
#pragma once

#include "profile/profile.h"

struct client {
    const struct profile_location *site;   /* the program's call into the libraries, or NULL */
    const struct profile_function *callee; /* what it calls */
    double part;                           /* of the function's time that comes from there */
};

bool client_is_library(const struct profile_module *module);

/** By function id, the call that leads to much of a library function's time, or zeros. Takes time
 * linear in the tree of stacks. The caller frees it. */
struct client *clients_find(const struct profile *profile);
