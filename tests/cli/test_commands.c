/* The program itself, run in an empty folder on recordings that the test writes. */
#include "recording/writer.h"
#include "report/scene.h"
#include "test.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <pty.h>
#include <sys/wait.h>
#include <utime.h>

struct outcome {
    char *out, *err;
    int status;
};

static void outcome_destroy(struct outcome *outcome)
{
    g_free(outcome->out);
    g_free(outcome->err);
    g_free(outcome);
}
DEFINE_AUTO(outcome)

/** `arguments` goes through the shell, so it may redirect. */
static struct outcome *stallmap(const char *arguments)
{
    struct outcome *outcome = g_new0(struct outcome, 1);
    g_autofree char *script = g_strconcat("exec \"$STALLMAP\" ", arguments, NULL);
    char *argv[] = {"/bin/sh", "-c", script, NULL};
    int status = 0;
    assert_true(g_spawn_sync(NULL, argv, NULL, G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL,
                             &outcome->out, &outcome->err, &status, NULL));
    assert_true(WIFEXITED(status));
    outcome->status = WEXITSTATUS(status);
    return outcome;
}

static void assert_prints(const char *arguments, const char *expected)
{
    AUTO(outcome) outcome = stallmap(arguments);
    assert_string_equal(outcome->err, "");
    assert_int_equal(outcome->status, 0);
    assert_shows(outcome->out, expected);
}

static void assert_fails(const char *arguments, int status, const char *complaint)
{
    AUTO(outcome) outcome = stallmap(arguments);
    assert_shows(outcome->err, complaint);
    assert_int_equal(outcome->status, status);
    assert_string_equal(outcome->out, "");
}

static void write_recording(const char *path, const char *command, time_t when)
{
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    AUTO(writer) writer = writer_create(fd, path);
    AUTO(fake) run = fake_create();
    run->copy = writer_sink(writer);
    run->run.command = command;
    fake_code(run, "parse", "48 03 47 08 c3");
    fake_samples(run, "main;parse+4", 60);
    writer_flush(writer);
    fake_samples(run, "main;init", 30);
    fake_samples(run, "main;/lib/libz.so!init", 10);
    fake_finish(run);
    assert_ok(writer_finish(writer));
    assert_int_equal(utime(path, &(struct utimbuf){when, when}), 0);
}

static int enter_empty_folder(void **state)
{
    g_unsetenv("COLUMNS");
    g_unsetenv("NO_COLOR");
    g_setenv("TERM", "xterm", true);
    *state = g_dir_make_tmp("stallmap-XXXXXX", NULL);
    return chdir(*state);
}

static int remove_folder(void **state)
{
    g_autofree char *path = *state;
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));)
        g_remove(name);
    return g_rmdir(path);
}

TEST(with_no_file_the_newest_recording_is_read)
{
    assert_fails("report", 1, "no *.stallmap recording in this folder");
    write_recording("a.stallmap", "./old", 1000);
    write_recording("b.stallmap", "./new", 3000);
    write_recording("c.stallmap", "./older", 500);
    assert_prints("report", "./new\n");
    assert_prints("report a.stallmap", "./old\n");
}

TEST(options_choose_views)
{
    write_recording("a.stallmap", "./app", 1000);
    assert_prints("report --by module", "10.0% 10.0% 10.0 ms libz.so");
    assert_prints("report --by function -n 1", "and 3 more");
    assert_prints("report --callers pars --callees pars", "Callees of parse");
    assert_prints("report -f parse", "Top-down of parse");
    assert_prints("annotate -f parse", "1000 add rax, [rdi+0x8]");
    assert_prints("explain store forwarding", "What to do");
    AUTO(outcome) outcome = stallmap("report --json --callers init@libz.so");
    assert_json(outcome->out, "/callers/0/name", "\"main\"");
    assert_json(outcome->out, "/function/self", "0.1");
}

TEST(an_unclear_function_gets_candidates)
{
    write_recording("a.stallmap", "./app", 1000);
    assert_fails("annotate -f init", 1, "30.0% 30.0% init@app app\n10.0% 10.0% init@libz.so");
    assert_fails("annotate -f prase", 1, "these are close");
    assert_fails("report --callers nothing", 1, "the hottest are");
}

TEST(a_file_that_is_no_recording_gives_one_line)
{
    assert_true(g_file_set_contents("notes.txt", "These are notes, and no recording.", -1, NULL));
    const char *commands[] = {"report notes.txt", "report .", "report --json missing",
                              "annotate -f main /dev/null", "report 'two\nlines'"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        AUTO(outcome) outcome = stallmap(commands[i]);
        assert_int_equal(outcome->status, 1);
        assert_string_equal(outcome->out, "");
        assert_true(g_regex_match_simple("\\Astallmap: .+\n\\z", outcome->err, 0, 0));
    }
}

TEST(a_cut_recording_shows_what_is_left)
{
    write_recording("a.stallmap", "./app", 1000);
    struct stat file;
    assert_int_equal(stat("a.stallmap", &file), 0);
    assert_int_equal(truncate("a.stallmap", file.st_size - 5), 0);
    assert_prints("report", "100.0% 100.0% parse");
    assert_prints("report --by thread", "The recording is incomplete");
}

TEST(wrong_usage_exits_with_two)
{
    assert_fails("", 2, "Usage:");
    assert_fails("report --by colour", 2, "--by takes function, line");
    assert_fails("report -n -1", 2, "--limit takes");
    assert_fails("report --frobnicate", 2, "unrecognized option");
    assert_fails("report a b", 1, "cannot read a");
    assert_fails("annotate", 2, "name a function");
    assert_fails("diff a", 2, "name two recordings");
    assert_fails("reprot", 127, "did you mean 'stallmap report'");
}

TEST(help_has_examples)
{
    assert_prints("--help", "Examples:");
    assert_prints("help annotate", "Examples:");
    assert_prints("report -h", "Examples:");
    assert_prints("--version", "stallmap " STALLMAP_VERSION "\n");
}

TEST(output_that_cannot_be_written_is_a_failure)
{
    write_recording("a.stallmap", "./app", 1000);
    assert_fails("report >/dev/full", 1, "cannot write");
    assert_fails("report --json >&-", 1, "cannot write");
    assert_fails("report --help >/dev/full", 1, "cannot write");
    assert_fails("--version >/dev/full", 1, "cannot write");
}

/** What a short command writes to a terminal of some width. */
static char *on_terminal(const char *arguments, unsigned short width)
{
    AUTO_FD int master = -1;
    int slave = -1;
    assert_int_equal(openpty(&master, &slave, NULL, NULL, &(struct winsize){.ws_col = width}), 0);
    g_autofree char *redirected = g_strdup_printf("%s >%s", arguments, ttyname(slave));
    AUTO(outcome) outcome = stallmap(redirected);
    close(slave);
    GString *text = g_string_new(NULL);
    for (char byte; read(master, &byte, 1) == 1;)
        if (byte != '\r')
            g_string_append_c(text, byte);
    return g_string_free(text, false);
}

TEST(only_a_willing_terminal_gets_colour)
{
    AUTO(outcome) piped = stallmap("explain cpi");
    assert_tidy(piped->out, 100);
    g_autofree char *coloured = on_terminal("explain cpi", 50);
    assert_shows(coloured, "\033[1mcpi\033[0m");
    g_setenv("NO_COLOR", "1", true);
    g_autofree char *plain = on_terminal("explain cpi", 50);
    assert_shows(plain, "What to do");
    assert_tidy(plain, 50);
}

#define IN_EMPTY_FOLDER(test)                                                                      \
    cmocka_unit_test_setup_teardown(test, enter_empty_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_EMPTY_FOLDER(with_no_file_the_newest_recording_is_read),
        IN_EMPTY_FOLDER(options_choose_views),
        IN_EMPTY_FOLDER(an_unclear_function_gets_candidates),
        IN_EMPTY_FOLDER(a_file_that_is_no_recording_gives_one_line),
        IN_EMPTY_FOLDER(a_cut_recording_shows_what_is_left),
        IN_EMPTY_FOLDER(wrong_usage_exits_with_two),
        IN_EMPTY_FOLDER(help_has_examples),
        IN_EMPTY_FOLDER(output_that_cannot_be_written_is_a_failure),
        IN_EMPTY_FOLDER(only_a_willing_terminal_gets_colour),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
