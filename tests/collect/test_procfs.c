/* What is learnt from procfs, on a host whose /proc the test writes. */
#include "collect/census.h"
#include "collect/sampler.h"
#include "collect/wait_sampler.h"
#include "host/perf_access.h"
#include "process/bystanders.h"
#include "process/fault_mark.h"
#include "workbench.h"

#include <errno.h>
#include <sys/syscall.h>

enum {
    MS = 1000000,
    PID = 5000001, /* beyond any real one */
};

static int refuse_perf(G_GNUC_UNUSED const struct host *host,
                       G_GNUC_UNUSED struct perf_event_attr *attr, G_GNUC_UNUSED pid_t pid,
                       G_GNUC_UNUSED int cpu)
{
    errno = EACCES;
    return -1;
}

static const struct host HOST = {.root = ".", .perf_open = refuse_perf};

static void put(const char *path, const char *text)
{
    shell("mkdir -p $(dirname proc/%s); printf '%s' >proc/%s", path, text, path);
}

static GPtrArray *records_create(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)perf_record_destroy);
}

/** Empties the array. */
static const char *describe(GPtrArray *records)
{
    static const char *const stages[] = {"begins", "goes on", "ends"};
    const char *text = "";
    for (unsigned i = 0; i < records->len; i++) {
        const struct perf_record *r = records->pdata[i];
        if (r->type == PERF_RECORD_COMM)
            text = text_of("%s%s %s;", text, r->comm.exec ? "exec" : "name", r->comm.name);
        else if (r->type == PERF_RECORD_MMAP2)
            text = text_of("%s%x %s;", text, (unsigned)r->mapping.start, r->mapping.path);
        else
            text = text_of("%s%s %u;", text,
                           r->wait.reason == WAIT_CPU ? "queued" : stages[r->wait.stage],
                           (unsigned)(r->wait.place.weight / MS));
    }
    g_ptr_array_set_size(records, 0);
    return text;
}

TEST(a_family_has_the_children_of_every_thread_but_not_the_recorder)
{
    put("10/task/10/children", text_of("%d ", getpid()));
    put("10/task/11/children", "20 30 ");
    put("20/task/20/children", "");
    put("40/task/40/children", "");
    put(text_of("%d/task/%d/children", getpid(), getpid()), "40 ");
    put("10/stat", "10 (a) b) S 1 1 1 0 -1 0 5 0 2 0 100 20 7 3 20 0 2 0 900");
    put("20/stat", "20 (c) R 1 1 1 0 -1 0 5 0 2 0 1 2 0 0 20 0 1 0 950");
    g_autoptr(GArray) threads = family_list(&HOST, (pid_t[]){10, 20}, 2);
    assert_int_equal(threads->len, 3);
    assert_int_equal(g_array_index(threads, struct thread_id, 2).tid, 20);
    struct cpu_time time = family_cpu_time(&HOST, threads);
    assert_int_equal(time.user_ns, 1080 * MS);
    assert_int_equal(time.system_ns, 250 * MS);
}

TEST(a_census_gives_new_code_once_and_notices_an_exec)
{
    const char *app = "1000-2000 r-xp 0 8:1 11 /bin/app\n2000-3000 rw-p 0 8:1 11 /bin/app\n";
    const char *stack = "8000-9000 rw-p 0 0:0 0 [stack]\n";
    const char *maps[] = {
        text_of("%s%s", app, stack),
        text_of("%s4000-5000 r-xp 0 8:1 12 /lib/a.so\n%s", app, stack),
        text_of("%s4000-5000 r-xp 0 8:1 13 /lib/b c.so\n%s", app, stack),
        "",
        text_of("%sa000-b000 rw-p 0 0:0 0 [stack]\n", app),
    };
    const char *expected[] = {"exec app;1000 /bin/app;", "4000 /lib/a.so;", "4000 /lib/b c.so;", "",
                              "exec app;1000 /bin/app;"};
    struct census census = {0};
    g_autoptr(GPtrArray) records = records_create();
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++) {
        put("10/maps", maps[i]);
        census_take(&census, &HOST, (struct thread_id){10, 10}, "app", i, records);
        assert_string_equal(describe(records), expected[i]);
    }
    census_deinit(&census);
}

static bool shows_sanitizer(const char *maps)
{
    struct regions regions;
    put("10/maps", maps);
    assert_true(regions_init(&regions, &HOST, 10));
    bool shown = regions_show_sanitizer(&regions);
    regions_deinit(&regions);
    return shown;
}

TEST(a_sanitizer_shows_even_when_linked_statically)
{
    assert_true(shows_sanitizer("4000-5000 r-xp 0 8:1 12 /lib/libasan.so.8\n"));
    assert_true(shows_sanitizer("4000-5000 r-xp 0 8:1 12 /lib/libclang_rt.asan-x86_64.so\n"));
    assert_false(shows_sanitizer("4000-5000 r-xp 0 8:1 12 /lib/libartisan.so\n"));
    assert_true(shows_sanitizer("7fff7000-8fff7000 rw-p 0 0:0 0\n"
                                "8fff7000-2008fff7000 ---p 0 0:0 0\n"));
    assert_false(shows_sanitizer("600000000000-600000100000 rw-p 0 0:0 0\n"));
    assert_true(shows_sanitizer("600000000000-640000000000 ---p 0 0:0 0\n"));
    assert_false(shows_sanitizer("5fff00000000-640000000000 rw-p 0 0:0 0 [heap]\n"));
}

static bool is_fault(enum fault_mark mark, unsigned faults_so_far, uint64_t *faults)
{
    put("10/task/10/stat",
        text_of("10 (app) t 1 1 1 0 0 0 %u 0 0 0 0 0 0 0 0 0 0 0 0", faults_so_far));
    return fault_mark_holds(mark, &HOST, (struct thread_id){10, 10}, faults);
}

TEST(a_string_instruction_is_in_a_fault_only_while_faults_keep_coming)
{
    uint64_t faults = 0;
    assert_true(is_fault(FAULT_MARKED, 5, &faults));
    assert_false(is_fault(FAULT_OR_REPEAT, 6, &faults));
    assert_true(is_fault(FAULT_OR_REPEAT, 9, &faults));
    assert_false(is_fault(FAULT_OR_REPEAT, 9, &faults));
    assert_false(is_fault(FAULT_UNMARKED, 20, &faults));
}

static struct glance glance(char state, uint64_t run_ms, uint64_t arrivals, uint64_t sleeps,
                            uint64_t preemptions)
{
    return (struct glance){
        {.run_ns = run_ms * MS, .arrivals = arrivals},
        {.state = state, .running = state == 'R', .sleeps = sleeps, .preemptions = preemptions}};
}

TEST(a_thread_that_was_only_woken_is_not_at_work)
{
    struct glance asleep = glance('S', 10, 5, 5, 0), woken = glance('R', 10, 5, 5, 0),
                  on_cpu = glance('R', 10, 6, 5, 0), pushed_off = glance('R', 11, 6, 5, 1),
                  woken_again = glance('R', 11, 6, 6, 0);
    assert_false(glance_is_working(&asleep, &woken));
    assert_false(glance_is_working(&asleep, &woken_again));
    assert_true(glance_is_working(&asleep, &on_cpu));
    assert_true(glance_is_working(&asleep, &pushed_off));
    assert_false(glance_is_working(&pushed_off, &pushed_off));
}

static const char *look(struct wait_sampler *sampler, struct glance glance, uint64_t ms)
{
    g_autoptr(GPtrArray) records = records_create();
    wait_sampler_look(sampler, &HOST, -1, &glance, ms * MS, records);
    return describe(records);
}

TEST(a_long_wait_is_read_once_and_reported_each_second)
{
    struct wait_sampler sampler;
    wait_sampler_init(&sampler, (struct thread_id){PID, PID}, 0, 0);
    assert_string_equal(look(&sampler, glance('R', 1, 1, 0, 0), 10), "");
    assert_string_equal(look(&sampler, glance('S', 2, 1, 1, 0), 20), "begins 10;");
    assert_string_equal(look(&sampler, glance('S', 2, 1, 1, 0), 500), "");
    assert_string_equal(look(&sampler, glance('S', 2, 1, 1, 0), 1000), "goes on 980;");
    assert_string_equal(look(&sampler, glance('S', 2, 1, 1, 0), 1030), "");
    assert_string_equal(look(&sampler, glance('D', 3, 2, 2, 0), 1040), "ends 30;begins 10;");
    struct glance crowded = glance('R', 4, 3, 2, 1);
    crowded.activity.queued_ns = 700 * MS;
    assert_string_equal(look(&sampler, crowded, 2000), "ends 0;queued 700;");
    assert_string_equal(look(&sampler, glance('t', 5, 4, 3, 1), 2010), "");
}

TEST(a_blocked_thread_gives_its_place_and_a_running_one_none)
{
    struct blockage place;
    put("10/syscall", "0 0x3 0x2 0x1 0x0 0x0 0x0 0x7ff0 0x401002\n");
    assert_true(blockage_read(&HOST, 10, &place));
    assert_true(place.in_syscall);
    assert_int_equal(place.sp, 0x7ff0);
    assert_int_equal(place.pc, 0x401002);
    put("10/syscall", "\\0551 0x7ff0 0x401000\n");
    assert_true(blockage_read(&HOST, 10, &place));
    assert_false(place.in_syscall);
    put("10/syscall", "running\n");
    assert_false(blockage_read(&HOST, 10, &place));
}

TEST(a_parent_is_left_alone_while_another_thread_is_in_epoll)
{
    struct bystanders bystanders = {0};
    struct thread_status status = {.threads = 2},
                         handling = {.threads = 2, .caught = 1 << (SIGCHLD - 1)};
    struct thread_id parent = {10, 10};
    put("10/task/10/children", "20 ");
    put("10/task/11/children", "");
    put("11/syscall", text_of("%d 0x3 0x2 0x1 0x0 0x0 0x0 0x7ff0 0x401002", SYS_read));
    assert_false(bystanders_at_risk(&bystanders, &HOST, parent, &status, 0));
    put("11/syscall", text_of("%d 0x3 0x2 0x1 0x0 0x0 0x0 0x7ff0 0x401002", SYS_epoll_pwait));
    assert_false(bystanders_at_risk(&bystanders, &HOST, parent, &handling, 0));
    assert_true(bystanders_at_risk(&bystanders, &HOST, parent, &status, 0));
    put("10/task/10/children", "");
    assert_true(bystanders_at_risk(&bystanders, &HOST, parent, &status, 900 * MS));
    assert_false(bystanders_at_risk(&bystanders, &HOST, parent, &status, 1100 * MS));
}

TEST(a_thread_is_first_only_watched_once_its_process_has_had_children)
{
    struct bystanders bystanders = {0};
    struct thread_status status = {.threads = 2};
    struct thread_id thread = {10, 10};
    const char *stat = "10 (app) R 1 10 10 0 -1 0 500 %d 0 0 9 1 0 0 20 0 2 0 777";
    put("10/task/10/children", "");
    put("10/task/11/children", "");
    put("11/syscall", text_of("%d 0x3 0x2 0x1 0x0 0x0 0x0 0x7ff0 0x401002", SYS_epoll_pwait));
    put("10/task/10/stat", text_of(stat, 0));
    assert_false(bystanders_at_risk(&bystanders, &HOST, thread, &status, MS));
    put("10/task/10/stat", text_of(stat, 35));
    assert_true(bystanders_at_risk(&bystanders, &HOST, thread, &status, 100 * MS));
    assert_true(bystanders_at_risk(&bystanders, &HOST, thread, &status, 120 * MS));
    assert_false(bystanders_at_risk(&bystanders, &HOST, thread, &status, 200 * MS));
}

TEST(a_refusal_names_the_setting_to_change)
{
    put("sys/kernel/perf_event_paranoid", "4\n");
    put("sys/kernel/yama/ptrace_scope", "2\n");
    struct sampler *sampler = NULL;
    AUTO(meter_plan) plan = NULL;
    assert_ok(meter_plan_create(&HOST, NULL, 1000, &plan));
    AUTO(error) refusal = sampler_create(&HOST, PID, 1000, plan, &sampler);
    g_autofree char *paranoid = perf_access_remedy(&HOST, refusal->code);
    g_autofree char *filtered = perf_access_remedy(&HOST, EPERM);
    g_autofree char *yama = perf_access_ptrace_remedy(&HOST);
    assert_contains(paranoid, "is 4: `sudo sysctl kernel.perf_event_paranoid=2`");
    assert_contains(filtered, "--cap-add PERFMON");
    assert_contains(yama, "is 2: `sudo sysctl kernel.yama.ptrace_scope=0`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(a_family_has_the_children_of_every_thread_but_not_the_recorder),
        ON_WORKBENCH(a_census_gives_new_code_once_and_notices_an_exec),
        ON_WORKBENCH(a_thread_that_was_only_woken_is_not_at_work),
        ON_WORKBENCH(a_long_wait_is_read_once_and_reported_each_second),
        ON_WORKBENCH(a_blocked_thread_gives_its_place_and_a_running_one_none),
        ON_WORKBENCH(a_parent_is_left_alone_while_another_thread_is_in_epoll),
        ON_WORKBENCH(a_refusal_names_the_setting_to_change),
        ON_WORKBENCH(a_thread_is_first_only_watched_once_its_process_has_had_children),
        ON_WORKBENCH(a_sanitizer_shows_even_when_linked_statically),
        ON_WORKBENCH(a_string_instruction_is_in_a_fault_only_while_faults_keep_coming),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
