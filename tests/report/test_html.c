/* The writing of the page. test_browser.py looks at what it shows. */
#include "report/html.h"
#include "report/html_diff.h"
#include "report/html_page.h"
#include "report/scene.h"
#include "test.h"

static const char DATA_START[] = "id=\"data\">";

static char *page_of(const struct scene *scene, bool no_source, unsigned *files)
{
    return html_report(&scene->report, &(struct html_options){.no_source = no_source}, files);
}

/** All up to the next tag. */
static char *data_of(const char *page)
{
    const char *start = strstr(page, DATA_START) + strlen(DATA_START);
    return g_strndup(start, strcspn(start, "<"));
}

TEST(no_name_can_end_the_data)
{
    struct fake *run = fake_create();
    fake_samples(run, "</script><script>\xff\"\n", 3);
    AUTO(scene) scene = scene_create(run);
    g_autofree char *page = page_of(scene, false, &(unsigned){0}), *data = data_of(page);
    assert_true(g_utf8_validate(page, -1, NULL));
    assert_json(data, "/report/functions/0/name", "\"</script><script>\uFFFD\\\"\\n\"");
}

TEST(source_is_quoted_only_near_code_and_only_if_wanted)
{
    g_autofree char *source = g_build_filename(g_getenv("SOURCE_ROOT"), "LICENSE", NULL);
    AUTO(scene) scene = scene_create_typical(source);
    unsigned files = 0;
    g_autofree char *with = page_of(scene, false, &files);
    assert_int_equal(files, 1);
    assert_non_null(strstr(with, "Permission is hereby granted"));
    assert_null(strstr(with, "WITHOUT WARRANTY"));
    g_autofree char *without = page_of(scene, true, &files);
    assert_int_equal(files, 0);
    assert_null(strstr(without, "Permission is hereby granted"));
}

TEST(a_page_without_source_has_no_hidden_host_or_complaint)
{
    AUTO(scene) scene = scene_create_typical("/absent/walk.c");
    struct html_options options = {.no_source = true};
    g_autofree char *page = html_report(&scene->report, &options, &(unsigned){0});
    assert_null(strstr(page, "cannot read"));

    struct fake *run = fake_create();
    fake_emit(run,
              (struct event){EVENT_ORIGIN, .origin = {.host = "vault7", .job = "", .file = ""}});
    fake_samples(run, "main", 3);
    AUTO(scene) lone = scene_create(run);
    g_autofree char *other = page_of(lone, false, &(unsigned){0});
    assert_null(strstr(other, "vault7"));
}

TEST(code_takes_only_the_room_that_is_left)
{
    AUTO(scene) scene = scene_create_typical("/absent/walk.c");
    for (size_t room = 0; room < 40000; room += 1000) {
        json_object *data = json_object_new_object();
        html_put_code(data, &scene->report, &(struct html_options){0}, room);
        assert_in_range(html_size(data), 0, room + 100);
        json_object_put(data);
    }
}

TEST(a_list_that_is_cut_says_by_how_much)
{
    json_object *object = json_tokener_parse("{\"list\": [1000, 2000, 3000, 4000], \"few\": [1]}");
    html_fit_all(object, 10);
    g_autofree char *text = json_finish(object);
    assert_json(text, "/list/1", "2000");
    assert_json(text, "/omitted/list", "2");
    assert_json(text, "/few/0", "1");
}

TEST(the_size_is_bounded_whatever_the_names)
{
    struct fake *run = fake_create();
    g_autofree char *filler = g_strnfill(1000, '<'); // each takes six bytes in the page
    for (unsigned i = 0; i < 2500; i++) {
        g_autofree char *stack = g_strdup_printf("main;f%u%s", i, filler);
        fake_samples(run, stack, 1);
    }
    AUTO(scene) scene = scene_create(run);
    g_autofree char *page = page_of(scene, false, &(unsigned){0}), *data = data_of(page);
    assert_in_range(strlen(page), 1 << 20, 3 << 20);
    assert_json(data, "/function_count", "2501");
    assert_json(data, "/symbols/$columns/name/0", "\"main\"");
}

TEST(a_diff_keeps_each_frame_after_its_caller)
{
    struct fake *runs[SIDES] = {fake_create(), fake_create()};
    fake_samples(runs[SIDE_A], "main;old", 10);
    fake_samples(runs[SIDE_B], "main;new;leaf", 30);
    AUTO(scene) a = scene_create(runs[SIDE_A]);
    AUTO(scene) b = scene_create(runs[SIDE_B]);
    a->diagnosis.burst_scale = b->diagnosis.burst_scale = 1;
    AUTO(diff)
    diff = diff_create((struct diff_input){a->report.profile, &a->diagnosis},
                       (struct diff_input){b->report.profile, &b->diagnosis});
    g_autofree char *page = html_diff(&(struct diff_report){diff, {"a", "b"}, 0});
    assert_non_null(strstr(page, "\"parent\":[0,1,2,1]"));
    assert_non_null(strstr(page, "\"name\":[\"main\",\"new\",\"leaf\",\"old\"]"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_name_can_end_the_data),
        cmocka_unit_test(source_is_quoted_only_near_code_and_only_if_wanted),
        cmocka_unit_test(a_page_without_source_has_no_hidden_host_or_complaint),
        cmocka_unit_test(code_takes_only_the_room_that_is_left),
        cmocka_unit_test(a_list_that_is_cut_says_by_how_much),
        cmocka_unit_test(the_size_is_bounded_whatever_the_names),
        cmocka_unit_test(a_diff_keeps_each_frame_after_its_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
