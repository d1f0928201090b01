/* The stacks by function, for views of the whole run at once. Each result takes a pass over the
 * stacks and a sort. */
#pragma once

#include "profile/profile.h"

/** A node of the tree of stacks, with the places within each function merged. */
struct call_node {
    uint32_t parent; /* one more than its index, or 0 */
    uint32_t function;
    uint64_t total_ns;
    uint64_t own_ns; /* of the stacks that end here */
};

/** struct call_node, heaviest first, and each after its parent: any first part is a tree. */
GArray *call_graph_tree(const struct profile *profile);

struct call_pair {
    uint32_t caller, callee;             /* functions; a caller of 0 is where stacks end */
    uint64_t total_ns;                   /* as calls_into gives it */
    uint64_t count;                      /* in an exact run, else 0 */
    const struct profile_location *site; /* in the heaviest stack; or NULL */
};

/** struct call_pair, heaviest first. */
GArray *call_graph_pairs(const struct profile *profile);
