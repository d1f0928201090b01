/* `stallmap diff --html`. */
#pragma once

#include "report/diff.h"

/** The whole page, which holds no source text. The caller frees it. */
char *html_diff(const struct diff_report *report);
