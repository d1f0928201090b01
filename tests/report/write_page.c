/* Prints the page of the typical scene, for test_browser.py: write_page SOURCE */
#include "report/html.h"
#include "report/scene.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    AUTO(scene) scene = scene_create_typical(argv[argc - 1]);
    struct html_options options = {.cpu = "skylake"};
    AUTO(error) error = core_create(options.cpu, &options.core);
    if (error)
        return 1;
    g_autofree char *page = html_report(&scene->report, &options, &(unsigned){0});
    core_destroy(options.core);
    return fputs(page, stdout) == EOF;
}
