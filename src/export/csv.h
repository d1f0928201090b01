/* A list of a command's JSON document, as a table that is safe to open in a spreadsheet. */
#pragma once

#include "base/error.h"

/** `table` names the list by the members that lead to it, with dots: "loops.instructions". The
 * error for any other name says which there are. The caller frees the text. */
struct error *csv_from_json(const char *document, const char *table, char **out);
