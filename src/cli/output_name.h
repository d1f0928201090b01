/* Where a recording goes, so that the ranks of a parallel job never share a file. */
#pragma once

#include "host/launcher.h"
#include "recording/output.h"

/** Opens `pattern`, in which %r is the rank, %h the host, %p is `pid` and %% is %. Where that could
 * be another rank's name too, the rank is added. With a final / or NULL, the name is made from
 * `program`. */
struct error *output_name_open(const char *pattern, const char *program, pid_t pid,
                               const struct launcher *launcher, struct output **out);
