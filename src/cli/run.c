/* `stallmap PROGRAM`: record, then print the summary. */
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/record.h"
#include "cli/terminal.h"
#include "host/launcher.h"
#include "merge/inputs.h"

#include <signal.h>

enum {
    EXIT_OWN_FAILURE = 125,
    MOST_RANKS = 64, /* merging more would keep a large job's nodes idle */
    SECONDS_FOR_OTHER_RANKS = 5
};

static struct error *summarise(const char *path, bool with_job)
{
    g_autoptr(GPtrArray) job = with_job ? inputs_await_job(path, SECONDS_FOR_OTHER_RANKS) : NULL;
    AUTO(reading) reading = NULL;
    const struct reading_options options = {0};
    if (job)
        g_ptr_array_add(job, NULL);
    TRY(job ? reading_create_merged((const char *const *)job->pdata, &options, &reading)
            : reading_create(path, &options, &reading));
    // With no name, a command finds the newest job in this folder.
    if (job && !strchr(path, '/') && g_str_has_suffix(path, ".stallmap"))
        reading->report.path = NULL;
    AUTO(page) page = terminal_page(stderr, &(struct output_options){0});
    report_summary(page, &reading->report);
    fprintf(stderr, "\n%s", page->text->str);
    return NULL;
}

int run_command(int argc, char **argv)
{
    g_autofree char *path = NULL;
    int status = record_command(argc, argv, &path);
    struct launcher launcher = launcher_find();
    if (!path || launcher.rank)
        return status;
    // A closed stderr must not replace the program's status.
    signal(SIGPIPE, SIG_IGN);
    if (launcher.ranks > MOST_RANKS) {
        terminal_complain("recorded %u ranks, the first to %s; 'stallmap report' merges them",
                          launcher.ranks, path);
        return status;
    }
    return terminal_finish(summarise(path, launcher.ranked)) ? EXIT_OWN_FAILURE : status;
}
