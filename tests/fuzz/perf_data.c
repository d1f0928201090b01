/* Reads a perf.data, and prints the views that it feeds. */
#include "import/perf_data.h"
#include "base/printable.h"
#include "fuzz.h"
#include "report/json_report.h"
#include "report/memory.h"
#include "report/recorded_branches.h"

#include <sys/mman.h>

static void show(const struct profile *profile)
{
    AUTO(diagnosis) diagnosis = diagnosis_create(profile);
    struct report report = {.profile = profile, .diagnosis = diagnosis};
    AUTO(page) page = page_create(PAGE_USUAL, false);
    report_summary(page, &report);
    report_by_thread(page, &report);
    g_free(json_report(&report));
    AUTO(recorded_flow) flow = recorded_flow_create(profile, NULL);
    recorded_branches_print(page, &report, flow);
    g_free(recorded_branches_json(&report, flow));
    AUTO(memory_summary) memory = memory_summary_create(diagnosis, profile, NULL, 0);
    memory_print(page, &report, memory);
    g_free(memory_json(&report, memory));
    g_assert_true(printable_is(g_strdelimit(page->text->str, "\n", ' ')));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    AUTO_FD int fd = memfd_create("input", 0);
    g_assert_true(write(fd, bytes, size) == (ssize_t)size);
    struct perf_places nowhere = {&(struct host){.root = "/nonexistent"}, .cache = NULL};
    AUTO(profile) profile = profile_create();
    struct event_sink sink = profile_sink(profile);
    bool damaged = false;
    AUTO(error) error = perf_data_read(fd, "input", &nowhere, &sink, &damaged);
    if (!error) {
        profile_finish(profile, damaged);
        show(profile);
    }
    return 0;
}
