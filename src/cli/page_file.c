#include "cli/page_file.h"

#include "cli/terminal.h"
#include "report/figure.h"

#include <fcntl.h>
#include <sys/stat.h>

struct error *page_file_check(const char *path)
{
    struct stat status;
    if (g_str_equal(path, "-") || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !status.st_size)
        return NULL;
    char start[sizeof "<!doctype html"] = "";
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, start, sizeof start - 1) < 0)
        return error_from_errno("cannot tell what %s holds", path);
    if (g_ascii_strcasecmp(start, "<!doctype html") == 0)
        return NULL;
    return error_create("will not write over %s, which is not an HTML page; --html takes the name "
                        "to write, such as --html report.html",
                        path);
}

struct error *page_file_write(const char *path, const char *page, const char *remark)
{
    if (g_str_equal(path, "-"))
        return terminal_write(page);
    TRY(page_file_check(path));
    FILE *file = fopen(path, "we");
    bool written = file && fputs(page, file) != EOF;
    if (!file || fclose(file) != 0 || !written)
        return error_from_errno("cannot write %s", path);
    terminal_complain("wrote %s (%s)%s", path, figure_bytes((double)strlen(page)).text, remark);
    return NULL;
}
