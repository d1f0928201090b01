/* The views of a comparison of two commands. */
#pragma once

#include "analysis/comparison.h"
#include "report/page.h"

void comparison_print(struct page *page, const struct comparison *comparison);

/** The caller frees each. */
char *comparison_markdown(const struct comparison *comparison);
char *comparison_json(const struct comparison *comparison);

/** Sentences that qualify the result. The caller frees the array. */
GPtrArray *comparison_notes(const struct comparison *comparison);
