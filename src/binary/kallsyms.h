/* The kernel's functions, from the text of /proc/kallsyms. */
#pragma once

#include "binary/symbols.h"

/** A sealed table, or NULL if the text hides the addresses. Overwrites the text. */
struct symbols *kallsyms_parse(char *text);
