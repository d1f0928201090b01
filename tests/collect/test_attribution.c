/* Which name an address gets, as a story of the kernel's records, on a machine that is a folder. */
#include "base/clock.h"
#include "collect/names_owner.h"
#include "workbench.h"

enum {
    PID = 100,
    CHILD = 200,
    BASE = 0x10000000
};

struct machine {
    struct host host;
    struct profile *profile;
    struct modules *modules;
    struct processes *processes;
    struct names *names;
};

static struct machine *machine_create(void)
{
    struct machine *machine = g_new0(struct machine, 1);
    machine->host.root = shell("mkdir -p tmp proc; pwd");
    machine->profile = profile_create();
    struct event_sink sink = profile_sink(machine->profile);
    machine->modules = modules_create(&machine->host);
    machine->processes = processes_create(&machine->host, machine->modules, &sink);
    machine->names = names_create(&machine->host, machine->modules, machine->processes, &sink);
    return machine;
}

static void machine_destroy(struct machine *machine)
{
    names_destroy(machine->names);
    processes_destroy(machine->processes);
    modules_destroy(machine->modules);
    profile_destroy(machine->profile);
    g_free(machine);
}
DEFINE_AUTO(machine)

static void tell(struct machine *machine, uint32_t type, uint32_t pid, struct perf_record *record)
{
    record->type = type;
    record->pid = record->tid = pid;
    record->time = clock_now();
    processes_apply(machine->processes, record);
}

static void tell_exec(struct machine *machine, uint32_t pid)
{
    tell(machine, PERF_RECORD_COMM, pid, &(struct perf_record){.comm = {"app", true}});
}

static void tell_fork(struct machine *machine)
{
    tell(machine, PERF_RECORD_FORK, CHILD, &(struct perf_record){.parent = {PID, PID}});
}

static struct perf_mapping mapping_of(const char *path)
{
    return (struct perf_mapping){.start = BASE, .size = 1 << 20, .path = path, .fd = -1};
}

static void tell_mapping(struct machine *machine, uint32_t pid, struct perf_mapping mapping)
{
    tell(machine, PERF_RECORD_MMAP2, pid, &(struct perf_record){.mapping = mapping});
}

static uint32_t sample(struct machine *machine, uint32_t pid, uint64_t offset)
{
    return names_location(machine->names, processes_find(machine->processes, pid), BASE + offset,
                          clock_now());
}

static const char *name_of(const struct machine *machine, uint32_t location)
{
    return profile_function_at(machine->profile, location)->name;
}

static const char *name_at(struct machine *machine, uint32_t pid, uint64_t offset)
{
    return name_of(machine, sample(machine, pid, offset));
}

struct library {
    struct perf_mapping mapping;
    uint64_t function; /* its offset */
};

static struct library build_library(const char *function, uint8_t build_id)
{
    shell(
        "gcc -O2 -shared -fPIC -DNAME=%s -Wl,--build-id=0x%02x000000 $PROGRAMS/plugin.c -o lib.so",
        function, build_id);
    struct library library = {mapping_of(shell("echo $PWD/lib.so")),
                              g_ascii_strtoull(shell("nm lib.so | grep %s", function), NULL, 16)};
    library.mapping.build_id[0] = build_id;
    library.mapping.build_id_size = 4;
    return library;
}

TEST(a_fork_inherits_mappings_and_an_exec_drops_them)
{
    AUTO(machine) machine = machine_create();
    struct library library = build_library("first", 1);
    tell_exec(machine, PID);
    tell_mapping(machine, PID, library.mapping);
    tell_fork(machine);
    tell_exec(machine, PID);
    assert_string_equal(name_at(machine, CHILD, library.function), "first");
    assert_string_equal(name_at(machine, PID, library.function), "[unknown]");
}

TEST(a_file_replaced_before_it_was_opened_gives_no_names)
{
    AUTO(machine) machine = machine_create();
    struct library library = build_library("first", 1);
    build_library("other", 2);
    tell_mapping(machine, PID, library.mapping);
    assert_string_equal(name_at(machine, PID, library.function), "[lib.so]");
    assert_contains(notices_of(machine->profile), "lib.so could not be read as it was when it ran");
}

TEST(a_deleted_file_is_read_through_its_process)
{
    AUTO(machine) machine = machine_create();
    struct library library = build_library("first", 1);
    shell("mkdir proc/100; mv lib.so proc/100/exe");
    library.mapping.path = text_of("%s (deleted)", library.mapping.path);
    tell_mapping(machine, PID, library.mapping);
    assert_string_equal(name_at(machine, PID, library.function), "first");
    assert_string_equal(function_named(machine->profile, "first")->module->name, "lib.so");
}

TEST(debug_files_come_from_usr_lib_debug)
{
    AUTO(machine) machine = machine_create();
    struct library library = build_library("first", 0xab);
    shell("to=usr/lib/debug/.build-id/ab; mkdir -p $to; cp lib.so $to/000000.debug; strip lib.so");
    tell_mapping(machine, PID, library.mapping);
    assert_string_equal(name_at(machine, PID, library.function), "first");
}

static struct machine *machine_with_generated_code(void)
{
    struct machine *machine = machine_create();
    tell_exec(machine, PID);
    tell_mapping(machine, PID, mapping_of("//anon"));
    return machine;
}

TEST(a_map_is_followed_as_it_grows_or_starts_over)
{
    AUTO(machine) machine = machine_with_generated_code();
    shell("printf '10000000 10 first\\n10000000 1' >tmp/perf-100.map");
    assert_string_equal(name_at(machine, PID, 0), "first");
    shell("printf '0 second\\n10000010 10 unfinished' >>tmp/perf-100.map");
    assert_string_equal(name_at(machine, PID, 0), "second");
    shell("echo 10000000 10 third >tmp/perf-100.map");
    assert_string_equal(name_at(machine, PID, 0), "third");
}

TEST(a_map_written_at_exit_names_earlier_samples)
{
    AUTO(machine) machine = machine_with_generated_code();
    uint32_t locations[] = {sample(machine, PID, 1), sample(machine, PID, 2),
                            sample(machine, PID, 0x10), sample(machine, PID, 0x20)};
    shell("printf '10000000 10 first\\n10000010 10 no newline' >tmp/perf-100.map");
    tell(machine, PERF_RECORD_EXIT, PID, &(struct perf_record){0});
    assert_string_equal(name_of(machine, locations[0]), "first");
    assert_string_equal(name_of(machine, locations[1]), "first");
    assert_string_equal(name_of(machine, locations[2]), "no newline");
    assert_string_equal(name_of(machine, locations[3]), "[anonymous]");
    function_named(machine->profile, "first");
}

TEST(a_process_that_outlives_the_recording_gets_late_names_too)
{
    AUTO(machine) machine = machine_with_generated_code();
    uint32_t location = sample(machine, PID, 0);
    shell("echo 10000000 10 late >tmp/perf-100.map");
    processes_finish(machine->processes);
    assert_string_equal(name_of(machine, location), "late");
}

TEST(a_child_falls_back_on_the_map_of_its_parent)
{
    AUTO(machine) machine = machine_with_generated_code();
    tell_fork(machine);
    shell("echo 10000000 20 inherited >tmp/perf-100.map; echo 10000010 10 own >tmp/perf-200.map");
    assert_int_equal(sample(machine, CHILD, 0), sample(machine, PID, 0));
    assert_string_equal(name_at(machine, CHILD, 0), "inherited");
    assert_string_equal(name_at(machine, CHILD, 0x10), "own");
    assert_string_equal(name_at(machine, PID, 0x10), "inherited");
}

TEST(an_old_map_counts_only_for_a_process_as_old)
{
    AUTO(machine) machine = machine_with_generated_code();
    tell_exec(machine, CHILD);
    tell_mapping(machine, CHILD, mapping_of("//anon"));
    shell("echo 10000000 10 old | tee tmp/perf-{100,200}.map; touch -d '2 seconds ago' tmp/*;"
          "mkdir proc/200; echo '200 (a) b) S' {4..21} 0 999999999999 >proc/200/stat");
    assert_string_equal(name_at(machine, PID, 0), "[anonymous]");
    assert_string_equal(name_at(machine, CHILD, 0), "old");
}

TEST(the_map_of_a_container_is_inside_it)
{
    AUTO(machine) machine = machine_with_generated_code();
    shell("mkdir -p proc/100/root/tmp; cd proc/100; echo 10000000 10 inside >root/tmp/perf-7.map;"
          "printf 'Name:\\tapp\\nNSpid:\\t100\\t7\\nNSpgid:\\t100\\t1\\n' >status");
    assert_string_equal(name_at(machine, PID, 0), "inside");
}

TEST(a_link_or_a_pipe_is_no_map)
{
    AUTO(machine) machine = machine_with_generated_code();
    shell("echo 10000000 10 linked >tmp/other; ln -s other tmp/perf-100.map");
    assert_string_equal(name_at(machine, PID, 0), "[anonymous]");
    shell("rm tmp/perf-100.map; mkfifo tmp/perf-100.map");
    assert_string_equal(name_at(machine, PID, 0), "[anonymous]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(a_fork_inherits_mappings_and_an_exec_drops_them),
        ON_WORKBENCH(a_file_replaced_before_it_was_opened_gives_no_names),
        ON_WORKBENCH(a_deleted_file_is_read_through_its_process),
        ON_WORKBENCH(debug_files_come_from_usr_lib_debug),
        ON_WORKBENCH(a_map_is_followed_as_it_grows_or_starts_over),
        ON_WORKBENCH(a_map_written_at_exit_names_earlier_samples),
        ON_WORKBENCH(a_process_that_outlives_the_recording_gets_late_names_too),
        ON_WORKBENCH(a_child_falls_back_on_the_map_of_its_parent),
        ON_WORKBENCH(an_old_map_counts_only_for_a_process_as_old),
        ON_WORKBENCH(the_map_of_a_container_is_inside_it),
        ON_WORKBENCH(a_link_or_a_pipe_is_no_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
