#include "report/scene.h"

#include "base/printable.h"
#include "report/fit.h"
#include "test.h"

#include <math.h>

const char SCENE_LONG_NAME[] =
    "void store::Index<std::basic_string<char, std::char_traits<char>, std::allocator<char> >, "
    "long>::lookup<true>(std::vector<int, std::allocator<int> > const&, unsigned long) const";

struct scene *scene_create(struct fake *run)
{
    const struct profile *profile = fake_finish(run);
    struct scene *scene = g_new0(struct scene, 1);
    scene->run = run;
    scene->texts = g_ptr_array_new_with_free_func(g_free);
    scene->report = (struct report){.profile = profile, .diagnosis = &scene->diagnosis};
    scene->diagnosis = (struct diagnosis){
        .cpu_seconds = (double)profile->sampled_ns * 1e-9,
        .kernel_share = NAN,
        .instructions = NAN,
        .cpi = NAN,
        .functions = g_new(struct function_diagnosis, profile->functions->len),
        .findings = g_array_sized_new(false, false, sizeof(struct finding), 100),
    };
    for (unsigned i = 0; i < profile->functions->len; i++)
        scene->diagnosis.functions[i] = (struct function_diagnosis){
            .instructions = NAN, .cpi = NAN, .cpi_low = NAN, .cpi_high = NAN};
    return scene;
}

void scene_destroy(struct scene *scene)
{
    g_free(scene->diagnosis.functions);
    g_array_unref(scene->diagnosis.findings);
    g_ptr_array_unref(scene->texts);
    fake_destroy(scene->run);
    g_free(scene);
}

struct finding *scene_finding(struct scene *scene, const char *function, uint32_t offset,
                              enum cause cause, double cost)
{
    GArray *findings = scene->diagnosis.findings;
    struct finding finding = {
        .function = fake_find(scene->run, function),
        .cause = cause,
        .cost = cost,
        .located = true,
        .offset = offset,
        .source = profile_source_at(fake_find(scene->run, function), offset),
        .evidence = "waits about 230 ns for memory on each step of a dependent chain",
        .advice = "keep the nodes contiguous, or walk several lists at once",
    };
    g_array_append_val(findings, finding);
    return &g_array_index(findings, struct finding, findings->len - 1);
}

static struct fake *typical_run(const char *source)
{
    struct fake *run = fake_create();
    fake_thread(run, 100, 100, "app");
    fake_source(run, "walk", source, 2, NULL);
    fake_source(run, "walk+2", source, 4, NULL);
    fake_source(run, "walk+6", source, 7, "next");
    fake_source(run, "walk+9", source, 3, NULL);
    fake_code(run, "walk", "31 c0  48 03 47 08  48 8b 3f  48 85 ff  75 f4  c3");
    fake_source(run, "main", "/src/main.c", 40, NULL);
    fake_samples(run, "main;walk+6", 700);
    fake_rate(run, "walk", 50000, 5000000);
    fake_thread(run, 100, 101, "indexer");
    g_autofree char *stack = g_strconcat("main;", SCENE_LONG_NAME, NULL);
    fake_samples(run, stack, 200);
    fake_kernel_samples(run, SAMPLE_SYSCALL, "main;/lib/libc.so.6!read+9;[kernel]!copy_to_user",
                        100);
    return run;
}

static struct topdown mostly(enum cause cause, double share)
{
    struct topdown topdown = {.available = true};
    topdown.share[cause_class(cause)] = topdown.cause_share[cause] = share;
    topdown.matters[cause_class(cause)] = true;
    topdown.share[CLASS_UNEXPLAINED] = 1 - share;
    return topdown;
}

struct scene *scene_create_typical(const char *source)
{
    struct scene *scene = scene_create(typical_run(source));
    struct diagnosis *diagnosis = &scene->diagnosis;
    diagnosis->kernel_share = 0.1;
    diagnosis->instructions = 3.1e8;
    diagnosis->cpi = 10.2;
    diagnosis->topdown = mostly(CAUSE_MEMORY_LATENCY, 0.75);
    diagnosis->functions[fake_function(scene->run, "walk") - 1] = (struct function_diagnosis){
        1.6e7, 210.4, 180, 250, mostly(CAUSE_MEMORY_LATENCY, 0.98), NULL, false};
    diagnosis->functions[fake_function(scene->run, SCENE_LONG_NAME) - 1] =
        (struct function_diagnosis){2.9e8, 2.5,  2, 3, mostly(CAUSE_BRANCH_MISPREDICT, 0.6),
                                    NULL,  false};
    scene_finding(scene, "walk", 2, CAUSE_MEMORY_LATENCY, 0.68)->instruction = "add rax, [rdi+0x8]";
    scene_finding(scene, SCENE_LONG_NAME, 0, CAUSE_BRANCH_MISPREDICT, 0.12)->located = false;
    scene_finding(scene, "/lib/libc.so.6!read", 9, CAUSE_KERNEL, 0.1)->measured = true;
    return scene;
}

const char *scene_show(struct scene *scene, report_view *view, size_t width)
{
    AUTO(page) page = page_create(width, false);
    view(page, &scene->report);
    char *text = g_strdup(page->text->str);
    g_ptr_array_add(scene->texts, text);
    return text;
}

static bool shows(const char *text, const char *part)
{
    g_autoptr(GRegex) spaces = g_regex_new("(?m)^ +|(?<= ) +", G_REGEX_RAW, 0, NULL);
    g_autofree char *squeezed = g_regex_replace_literal(spaces, text, -1, 0, "", 0, NULL);
    return strstr(squeezed, part);
}

void assert_shows(const char *text, const char *expected)
{
    if (!shows(text, expected))
        fail_msg("'%s' is not in:\n%s", expected, text);
}

void assert_lacks(const char *text, const char *unexpected)
{
    if (shows(text, unexpected))
        fail_msg("'%s' is in:\n%s", unexpected, text);
}

void assert_tidy(const char *text, size_t width)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (!printable_is(*line) || g_str_has_suffix(*line, " ") ||
            (fit_width(*line) > width && !g_str_has_prefix(*line, "Next: ")))
            fail_msg("at width %zu, this line is untidy:\n%s", width, *line);
}

void assert_json(const char *document, const char *pointer, const char *expected)
{
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    json_object *root = json_tokener_parse_ex(tokener, document, -1), *value = NULL;
    json_tokener_free(tokener);
    assert_non_null(root);
    if (json_pointer_get(root, pointer, &value) != 0)
        fail_msg("%s is not in:\n%s", pointer, document);
    assert_string_equal(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE),
                        expected);
    json_object_put(root);
}
