/* From a command as the user typed it to the arguments of a program. */
#pragma once

#include <stdbool.h>

/** False for a program and its arguments, quoted or not. Starting a shell takes time, which would
 * blur the difference between short commands. */
bool command_line_needs_shell(const char *text);

/** With a `shell` of NULL, the command must need none. Free the result with g_strfreev. */
char **command_line_split(const char *text, const char *shell);
