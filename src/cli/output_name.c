#include "cli/output_name.h"

#include "merge/inputs.h"

struct expansion {
    GString *path;
    bool rank, host, pid; /* which it holds */
};

static struct expansion expand(const char *pattern, const char *rank, pid_t pid)
{
    struct expansion result = {.path = g_string_new(NULL)};
    for (const char *at = pattern; *at; at++) {
        char sign = at[0] == '%' && at[1] && strchr("rhp%", at[1]) ? *++at : '\0';
        if (sign == 'r')
            g_string_append(result.path, rank);
        else if (sign == 'h')
            g_string_append(result.path, g_get_host_name());
        else if (sign == 'p')
            g_string_append_printf(result.path, "%d", pid);
        else
            g_string_append_c(result.path, *at);
        result.rank |= sign == 'r';
        result.host |= sign == 'h';
        result.pid |= sign == 'p';
    }
    return result;
}

static struct error *open_in(const char *folder, const char *program, const char *rank,
                             const struct launcher *launcher, struct output **out)
{
    g_autofree char *job = *launcher->job ? g_strconcat("job", launcher->job, NULL) : NULL;
    g_autofree char *ending =
        launcher->ranked ? inputs_rank_name(".stallmap", rank) : g_strdup(".stallmap");
    return output_create_fresh(folder, program, job, ending, out);
}

struct error *output_name_open(const char *pattern, const char *program, pid_t pid,
                               const struct launcher *launcher, struct output **out)
{
    g_autofree char *rank = g_strdup_printf("%u", launcher->rank);
    if (!pattern)
        return open_in(NULL, program, rank, launcher, out);
    struct expansion expansion = expand(pattern, rank, pid);
    g_autofree char *path = g_string_free(expansion.path, false);
    if (g_str_has_suffix(path, "/"))
        return g_mkdir_with_parents(path, 0777) == 0
                   ? open_in(path, program, rank, launcher, out)
                   : error_from_errno("cannot make the folder %s", path);
    bool is_own = !launcher->ranked || expansion.rank || (expansion.host && expansion.pid);
    g_autofree char *real = realpath(path, NULL);
    if (is_own || g_strcmp0(real, "/dev/null") == 0)
        return output_create(path, out);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return error_create(
            "ranks cannot share %s; give -o a file's name, or a folder's with a final /", path);
    g_autofree char *own = inputs_rank_name(path, rank);
    return output_create(own, out);
}
