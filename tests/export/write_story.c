/* Writes the recording that test_export.py reads to the standard output. */
#include "fake_events.h"
#include "recording/writer.h"

#define HOSTILE "<img src=x onerror=alert(1)>"
#define AWKWARD_PATH "/src/a \"b\";=c\nfn=(9) d.c"

int main(void)
{
    AUTO(writer) writer = writer_create(STDOUT_FILENO, "the standard output");
    AUTO(fake) run = fake_create();
    run->copy = writer_sink(writer);
    run->run.command = "./app '\"\nsummary: 1'";
    fake_emit(run, (struct event){EVENT_MODULE,
                                  .module = {1, "/bin/app", "0123456789abcdef0011223344556677ff"}});
    g_hash_table_insert(run->ids, g_strdup("module /bin/app"),
                        GUINT_TO_POINTER(++run->module_count));
    fake_source(run, "main", "/src/main.c", 3, NULL);
    fake_source(run, "parse", "/src/main.c", 10, NULL);
    fake_source(run, "parse+16", "/src/hash.h", 7, "hash");
    fake_source(run, HOSTILE, AWKWARD_PATH, 5, NULL);

    fake_thread(run, FAKE_PID, FAKE_PID, "app");
    fake_samples(run, "main;parse", 20);
    fake_samples(run, "main;parse+16", 30);
    fake_samples(run, "main;walk;visit;walk;visit", 9);
    fake_samples(run, "main;" HOSTILE, 7);
    fake_kernel_samples(run, SAMPLE_SYSCALL, "main;/lib/libc.so!read;[kernel]!vfs_read", 11);
    fake_kernel_samples(run, SAMPLE_TRAP, "main;parse", 2);
    fake_faults(run, "main;parse", 1000);
    fake_kernel_samples(run, SAMPLE_USER, "", 1);

    fake_thread(run, FAKE_PID, FAKE_PID + 1, "w;\"1\"");
    run->now = 0;
    fake_samples(run, "(2) start;parse", 3000);
    fake_samples(run, "(2) start;=HYPERLINK(\"x\")", 5);
    fake_finish(run);
    AUTO(error) error = writer_finish(writer);
    return error != NULL;
}
