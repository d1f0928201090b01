#include "host/abilities.h"
#include "workbench.h"

#include <errno.h>
#include <sys/eventfd.h>

struct kernel {
    struct host host;
    int paranoia;
    bool has_counters;
};

static int open_event(const struct host *host, struct perf_event_attr *attr,
                      G_GNUC_UNUSED pid_t pid, G_GNUC_UNUSED int cpu)
{
    const struct kernel *kernel = (const struct kernel *)host;
    errno = kernel->paranoia > 1 + attr->exclude_kernel                 ? EACCES
            : attr->type == PERF_TYPE_HARDWARE && !kernel->has_counters ? ENOENT
                                                                        : 0;
    return errno ? -1 : eventfd(1000000, 0);
}

static struct abilities *abilities_of(int paranoia, bool has_counters, int yama, const char *held,
                                      const struct error *ptrace_refusal)
{
    shell("mkdir -p proc/self proc/sys/kernel/yama; cd proc; echo 'CapEff:\t%s' >self/status;"
          "echo 'flags : fpu hypervisor' >cpuinfo; echo %d >sys/kernel/perf_event_paranoid;"
          "echo %d >sys/kernel/yama/ptrace_scope",
          held, paranoia, yama);
    struct kernel kernel = {{.root = ".", .perf_open = open_event}, paranoia, has_counters};
    return abilities_create(&kernel.host, ptrace_refusal);
}

TEST(root_on_bare_metal_lacks_nothing)
{
    AUTO(abilities) abilities = abilities_of(1, true, 1, "000001ffffffffff", NULL);
    for (int i = 0; i < ABILITY_COUNT; i++)
        assert_int_equal(abilities->remedy[i] != NULL, i == ABILITY_BURSTS && !ABILITIES_MAY_BURST);
}

TEST(a_user_in_a_vm_lacks_the_kernel_and_counters)
{
    AUTO(abilities) abilities = abilities_of(2, false, 0, "0", NULL);
    assert_null(abilities->remedy[ABILITY_PERF_EVENTS]);
    assert_null(abilities->remedy[ABILITY_ATTACH]);
    assert_contains(abilities->remedy[ABILITY_KERNEL_SAMPLES], "perf_event_paranoid=1");
    assert_contains(abilities->remedy[ABILITY_COUNTERS], "hypervisor");
}

TEST(a_user_on_ubuntu_is_told_both_settings)
{
    AUTO(abilities) abilities = abilities_of(4, true, 1, "0", NULL);
    assert_contains(abilities->remedy[ABILITY_PERF_EVENTS], "perf_event_paranoid is 4");
    assert_string_equal(abilities->remedy[ABILITY_COUNTERS], "needs perf events");
    assert_null(abilities->remedy[ABILITY_PTRACE]);
    assert_contains(abilities->remedy[ABILITY_ATTACH], "ptrace_scope=0");
}

TEST(a_sandbox_without_ptrace_is_told_the_capability)
{
    AUTO(abilities) abilities = abilities_of(1, true, 0, "0", &(struct error){"ptrace", EPERM});
    assert_contains(abilities->remedy[ABILITY_PTRACE], "SYS_PTRACE");
    assert_string_equal(abilities->remedy[ABILITY_ATTACH], "needs ptrace");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(root_on_bare_metal_lacks_nothing),
        ON_WORKBENCH(a_user_in_a_vm_lacks_the_kernel_and_counters),
        ON_WORKBENCH(a_user_on_ubuntu_is_told_both_settings),
        ON_WORKBENCH(a_sandbox_without_ptrace_is_told_the_capability),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
