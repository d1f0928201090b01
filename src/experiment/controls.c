#include "experiment/controls.h"

#include "host/cpu_times.h"

#include <sched.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
    HIGHEST_PRIORITY = -20,
    WATCH_US = 100000
};

static bool raise_priority(void)
{
    int now = getpriority(PRIO_PROCESS, 0);
    for (int nice = HIGHEST_PRIORITY; nice < now; nice++)
        if (setpriority(PRIO_PROCESS, 0, nice) == 0)
            return true;
    return now == HIGHEST_PRIORITY;
}

static bool apply(enum control control, int cpu)
{
    cpu_set_t one = {0};
    switch (control) {
    case CONTROL_PIN:
        CPU_SET(cpu, &one);
        return sched_setaffinity(0, sizeof one, &one) == 0;
    case CONTROL_NO_ASLR:
        return personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE) >= 0;
    case CONTROL_PRIORITY:
        return raise_priority();
    default:
        return prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0;
    }
}

unsigned controls_apply(unsigned controls, int cpu)
{
    unsigned refused = 0;
    for (int control = 0; control < CONTROL_COUNT; control++)
        if (controls & 1U << control && !apply(control, cpu))
            refused |= 1U << control;
    return refused;
}

const char *controls_refusal(enum control control)
{
    static const char *const sentences[CONTROL_COUNT] = {
        [CONTROL_PIN] = "Pinning to a CPU was refused.",
        [CONTROL_NO_ASLR] =
            "Turning ASLR off was refused, as Docker's default seccomp profile does.",
        [CONTROL_PRIORITY] = "A higher priority was refused: it needs root or CAP_SYS_NICE.",
        [CONTROL_NO_HUGE_PAGES] = "Turning huge pages off was refused.",
    };
    return sentences[control];
}

int controls_choose_cpu(const struct host *host)
{
    cpu_set_t allowed = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    g_autoptr(GArray) before = cpu_times_read(host);
    g_usleep(WATCH_US);
    g_autoptr(GArray) after = cpu_times_read(host);
    int best = sched_getcpu();
    double most = 0;
    // Among equals the last wins, as the first CPU tends to take the interrupts.
    for (unsigned cpu = 0; cpu < MIN(before->len, after->len); cpu++) {
        double idle = g_array_index(after, struct cpu_times, cpu).idle -
                      g_array_index(before, struct cpu_times, cpu).idle;
        if (CPU_ISSET(cpu, &allowed) && idle >= most) {
            most = idle;
            best = (int)cpu;
        }
    }
    return best;
}
