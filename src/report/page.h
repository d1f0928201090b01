/* Text on its way to a terminal. All that is written passes through here and is made printable, so
 * no view can let a name from the recording control the terminal. */
#pragma once

#include "base/scope.h"

#include <stdbool.h>

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_HOT,
    STYLE_CODE,
    STYLE_WARNING
};

enum {
    PAGE_NARROWEST = 40,
    PAGE_USUAL = 100,
    PAGE_WIDEST = 10000
};

struct page {
    GString *text;
    size_t width;
    bool colour;
    size_t column; /* where the next character goes */
    size_t spaces; /* the part of `column` not yet written: lines end with no spaces */
    size_t lines;  /* ended so far */
};

struct page *page_create(size_t width, bool colour);
void page_destroy(struct page *page);
DEFINE_AUTO(page)

/** Adds to the current line, however long that makes it. */
void page_put(struct page *page, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/** Adds words, and goes on at `indent` on new lines when they do not fit. */
void page_wrap(struct page *page, size_t indent, enum style style, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/** Adds a function's name, shortened to `width`. */
void page_symbol(struct page *page, enum style style, const char *name, size_t width);

/** Wrapped words on lines of their own. */
void page_paragraph(struct page *page, size_t indent, enum style style, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/** Moves right to a column, unless the line is already past it. */
void page_tab(struct page *page, size_t column);

/** The columns left on the current line. */
size_t page_room(const struct page *page);

void page_end_line(struct page *page);

/** Leaves one empty line, except at the top. */
void page_gap(struct page *page);

/** A strong line, after a gap. */
void page_heading(struct page *page, const char *title);
