#include "analysis/sharing.h"

#include "analysis/shared_lines.h"

struct sharing sharing_find(const struct profile *profile, const struct profile_function *function)
{
    g_autoptr(GArray) lines = shared_lines_traced(profile, function);
    struct sharing worst = {0};
    for (unsigned i = 0; i < lines->len; i++) {
        struct line_pair pair =
            shared_line_pair(&g_array_index(lines, struct shared_line, i), function);
        if (pair.other->write && (!worst.victim || pair.own->loss->lost > worst.victim->lost))
            worst = (struct sharing){pair.own->loss, pair.other->write, pair.is_false};
    }
    return worst;
}
