#include "report/page.h"

#include "base/printable.h"
#include "report/fit.h"

struct page *page_create(size_t width, bool colour)
{
    struct page *page = g_new0(struct page, 1);
    page->text = g_string_new(NULL);
    page->width = CLAMP(width, PAGE_NARROWEST, PAGE_WIDEST);
    page->colour = colour;
    return page;
}

void page_destroy(struct page *page)
{
    g_string_free(page->text, true);
    g_free(page);
}

static void set_style(struct page *page, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0",  [STYLE_STRONG] = "1", [STYLE_FAINT] = "2",
        [STYLE_HOT] = "1;31", [STYLE_CODE] = "36",  [STYLE_WARNING] = "33",
    };
    g_string_append_printf(page->text, "\033[%sm", codes[style]);
}

static void put_printable(struct page *page, enum style style, const char *text)
{
    if (!*text)
        return;
    for (; page->spaces; page->spaces--)
        g_string_append_c(page->text, ' ');
    bool styled = page->colour && style != STYLE_PLAIN;
    if (styled)
        set_style(page, style);
    g_string_append(page->text, text);
    if (styled)
        set_style(page, STYLE_PLAIN);
    page->column += fit_width(text);
}

static G_GNUC_PRINTF(1, 0) char *format_printable(const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    return printable_copy(raw);
}

void page_put(struct page *page, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = format_printable(format, arguments);
    va_end(arguments);
    put_printable(page, style, text);
}

/** The bytes of `text` to put on the current line. Long lines are hard to read, however wide the
 * terminal. */
static size_t words_that_fit(const struct page *page, size_t indent, const char *text)
{
    size_t margin = MAX(MIN(page->width, MAX(PAGE_USUAL, indent + PAGE_NARROWEST)), indent + 2);
    size_t fitting = fit_prefix(text, margin - MIN(page->column, margin));
    size_t length = fitting;
    while (length && text[length] && text[length] != ' ')
        length--;
    return length || page->column > indent ? length : fitting;
}

static void wrap_printable(struct page *page, size_t indent, enum style style, const char *text)
{
    while (*text) {
        if (!page->column)
            page_tab(page, indent);
        size_t length = words_that_fit(page, indent, text);
        g_autofree char *words = g_strndup(text, length);
        put_printable(page, style, words);
        text += length + strspn(text + length, " ");
        if (*text)
            page_end_line(page);
    }
}

void page_wrap(struct page *page, size_t indent, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = format_printable(format, arguments);
    va_end(arguments);
    wrap_printable(page, indent, style, text);
}

void page_paragraph(struct page *page, size_t indent, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = format_printable(format, arguments);
    va_end(arguments);
    wrap_printable(page, indent, style, text);
    page_end_line(page);
}

void page_symbol(struct page *page, enum style style, const char *name, size_t width)
{
    g_autofree char *printable = printable_copy(name);
    g_autofree char *shortened = fit_symbol(printable, width);
    put_printable(page, style, shortened);
}

void page_tab(struct page *page, size_t column)
{
    if (column > page->column) {
        page->spaces += column - page->column;
        page->column = column;
    }
}

size_t page_room(const struct page *page)
{
    return page->width - MIN(page->column, page->width);
}

void page_end_line(struct page *page)
{
    g_string_append_c(page->text, '\n');
    page->column = page->spaces = 0;
    page->lines++;
}

void page_gap(struct page *page)
{
    const GString *text = page->text;
    if (text->len > 1 && text->str[text->len - 2] != '\n')
        page_end_line(page);
}

void page_heading(struct page *page, const char *title)
{
    page_gap(page);
    page_paragraph(page, 0, STYLE_STRONG, "%s", title);
}
