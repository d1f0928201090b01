/* The file that an HTML page goes to. */
#pragma once

#include "base/error.h"

/** Refuses a file that holds anything but an earlier page, as `--html FILE` is easily mistaken for
 * a flag and the recording to read. */
struct error *page_file_check(const char *path);

/** A `path` of "-" is the standard output. Otherwise it says on stderr what it wrote, and adds
 * `remark`. */
struct error *page_file_write(const char *path, const char *page, const char *remark);
