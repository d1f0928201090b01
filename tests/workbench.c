#include "workbench.h"

#include "recording/file.h"

#include <sys/wait.h>

static GPtrArray *texts, *profiles;

static const char *keep(char *text)
{
    g_ptr_array_add(texts, text);
    return text;
}

int workbench_enter(void **state)
{
    texts = g_ptr_array_new_with_free_func(g_free);
    profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_destroy);
    g_setenv("PROGRAMS", text_of("%s/tests/programs", g_getenv("SOURCE_ROOT")), true);
    g_setenv("LC_ALL", "C", true);
    g_unsetenv("DEBUGINFOD_URLS");
    *state = (void *)keep(g_dir_make_tmp("stallmap-XXXXXX", NULL));
    return chdir(*state);
}

int workbench_leave(void **state)
{
    int status = shell_try("rm -r '%s'", (const char *)*state).status;
    g_ptr_array_unref(profiles);
    g_ptr_array_unref(texts);
    return status;
}

static struct shell_result run(const char *script)
{
    char *argv[] = {"/bin/bash", "-ec", (char *)script, NULL};
    char *out = NULL, *err = NULL;
    int status = 0;
    assert_true(g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, &out, &err, &status, NULL));
    return (struct shell_result){keep(out), keep(err),
                                 WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status)};
}

struct shell_result shell_try(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *script = keep(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    return run(script);
}

const char *shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *script = keep(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    struct shell_result result = run(script);
    if (result.status)
        fail_msg("status %d from: %s\n%s", result.status, script, result.err);
    return g_strchomp((char *)result.out);
}

const char *text_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = keep(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    return text;
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' is not in:\n%s", part, text);
}

const struct profile *profile_of(const char *recording)
{
    struct profile *profile = profile_create();
    g_ptr_array_add(profiles, profile);
    struct event_sink sink = profile_sink(profile);
    bool damaged = false;
    assert_ok(recording_read(recording, &sink, &damaged));
    profile_finish(profile, damaged);
    return profile;
}

const char *from_main(const char *stack)
{
    const char *found = strstr(stack, ";main;");
    return found ? found + 1 : g_str_has_suffix(stack, ";main") ? "main" : stack;
}

const char *hottest_stack(const struct profile *profile)
{
    const struct profile_function *hottest = NULL;
    g_autoptr(GPtrArray) functions = profile_hottest_functions(profile);
    for (unsigned i = functions->len; i-- > 0;)
        if (!((struct profile_function *)functions->pdata[i])->module->kernel)
            hottest = functions->pdata[i];
    uint32_t leaf = 0;
    for (uint32_t id = 1; id <= profile->stacks->len; id++)
        if (profile_function_at(profile, profile_stack_at(profile, id)->location) == hottest &&
            (!leaf ||
             profile_stack_at(profile, id)->total_ns > profile_stack_at(profile, leaf)->total_ns))
            leaf = id;
    GString *text = g_string_new("");
    for (uint32_t id = leaf; id; id = profile_stack_at(profile, id)->caller) {
        g_string_prepend(text, id == leaf ? "" : ";");
        g_string_prepend(
            text, profile_function_at(profile, profile_stack_at(profile, id)->location)->name);
    }
    return from_main(keep(g_string_free(text, false)));
}

const struct profile_function *function_named(const struct profile *profile, const char *name)
{
    const struct profile_function *found = NULL;
    unsigned count = 0;
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct profile_function *function = profile->functions->pdata[i];
        if (g_str_equal(function->name, name)) {
            found = function;
            count++;
        }
    }
    if (count != 1)
        fail_msg("%u functions are named %s", count, name);
    return found;
}

const char *notices_of(const struct profile *profile)
{
    GString *text = g_string_new("");
    for (unsigned i = 0; i < profile->notices->len; i++)
        g_string_append_printf(text, "%s\n",
                               g_array_index(profile->notices, struct event_notice, i).text);
    return keep(g_string_free(text, false));
}
