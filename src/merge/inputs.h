/* From what a user names to the files to read. Each list is of paths, which it owns. */
#pragma once

#include "base/error.h"

/** Each of `names`, which ends with NULL, is a file, "-", a folder of recordings, or the name that
 * `record -o` was given under a launcher. A file that comes twice is listed once. With no names, it
 * is the newest recording in the working folder, with the other ranks of its job. */
struct error *inputs_list(const char *const *names, GPtrArray **out);

/** A recording, and those of its job's other ranks that lie beside it. Waits up to `seconds` for
 * all to be complete. */
GPtrArray *inputs_await_job(const char *path, double seconds);

/** "a.stallmap" becomes "a.rank3.stallmap", and "a" becomes "a.rank3". The caller frees it. */
char *inputs_rank_name(const char *path, const char *rank);
