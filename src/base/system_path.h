/* Telling the system's headers and libraries from the program's own files. */
#pragma once

#include <glib.h>
#include <stdbool.h>

static inline bool is_system_path(const char *path)
{
    return g_str_has_prefix(path, "/usr/include/") || g_str_has_prefix(path, "/usr/lib/") ||
           g_str_has_prefix(path, "/usr/lib64/") || g_str_has_prefix(path, "/lib/") ||
           g_str_has_prefix(path, "/lib64/") || strstr(path, "/include/c++/") ||
           g_str_has_prefix(path, "/rustc/");
}
