#include "cli/terminal.h"

#include "base/printable.h"

#include <stdlib.h>
#include <sys/ioctl.h>

static unsigned width_of(FILE *stream)
{
    guint64 columns;
    if (g_ascii_string_to_unsigned(g_getenv("COLUMNS") ?: "", 10, 1, PAGE_WIDEST, &columns, NULL))
        return columns;
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : PAGE_USUAL;
}

bool terminal_is_smart(FILE *stream)
{
    return isatty(fileno(stream)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

struct page *terminal_page(FILE *stream, const struct output_options *output)
{
    bool welcome = terminal_is_smart(stream) && !*(g_getenv("NO_COLOR") ?: "");
    return page_create(output->width ?: width_of(stream),
                       output->colour == COLOUR_AUTO ? welcome : output->colour == COLOUR_ALWAYS);
}

struct error *terminal_write(const char *text)
{
    if (fputs(text, stdout) == EOF || fflush(stdout) == EOF || ferror(stdout))
        return error_from_errno("cannot write to the standard output");
    return NULL;
}

void terminal_complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = printable_copy(message);
    fprintf(stderr, "stallmap: %s\n", printable);
}

int terminal_finish(struct error *error)
{
    if (!error)
        return EXIT_SUCCESS;
    terminal_complain("%s", error->message);
    error_destroy(error);
    return EXIT_FAILURE;
}
