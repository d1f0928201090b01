/* The events that libpfm4 knows for this machine. It is loaded only for a name that our tables
 * lack, so a program need not have it otherwise. */
#pragma once

#include "tables.h"

#include <stdbool.h>

bool native_encode(const char *name, struct term *term);
